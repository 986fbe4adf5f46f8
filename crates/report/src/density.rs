//! Smooth densities of draws.

use polya_draws::quantile;

/// The finite ones of `values`, ascending.
pub fn sorted_finite(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut sorted: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The span worth drawing: that of all the ascending values, unless a long tail would squash the rest.
pub fn bulk(sorted: &[f64]) -> (f64, f64) {
    let (Some(&least), Some(&greatest)) = (sorted.first(), sorted.last()) else { return (0.0, 1.0) };
    let (low, high) = (quantile(sorted, 0.025), quantile(sorted, 0.975));
    if low == high {
        (least, greatest)
    } else {
        (least.max(low - (high - low) / 2.0), greatest.min(high + (high - low) / 2.0))
    }
}

/// Points along a Gaussian kernel estimate of the density of the ascending values, from `low` to `high`.
///
/// The kernel is reflected at the ends, so that a density that piles up against a bound is seen to.
pub fn density(sorted: &[f64], (low, high): (f64, f64)) -> Vec<(f64, f64)> {
    const BINS: usize = 120;
    let step = (high - low) / BINS as f64;
    if sorted.len() < 2 || !step.is_normal() {
        return Vec::new();
    }
    let mut counts = [0.0; BINS];
    for value in sorted.iter().filter(|value| (low..=high).contains(value)) {
        counts[(((value - low) / step) as usize).min(BINS - 1)] += 1.0;
    }
    // Silverman's rule, in bins, with the sd judged from quantiles so that outliers cannot widen it.
    let sd_from = |tail: f64, z: f64| (quantile(sorted, 1.0 - tail) - quantile(sorted, tail)) / (2.0 * z);
    let sd = sd_from(0.25, 0.674).min(sd_from(0.05, 1.645));
    let bandwidth = (0.9 * sd * (sorted.len() as f64).powf(-0.2) / step).clamp(1.0, BINS as f64 / 4.0);
    let kernel: Vec<f64> = (0..2 * BINS).map(|distance| (-0.5 * (distance as f64 / bandwidth).powi(2)).exp()).collect();
    let mass = (2.0 * kernel.iter().sum::<f64>() - 1.0) * sorted.len() as f64 * step;
    let height = |at: usize| {
        let weight = |bin: usize| kernel[at.abs_diff(bin)] + kernel[at + bin + 1] + kernel[2 * BINS - 1 - at - bin];
        counts.iter().enumerate().map(|(bin, count)| count * weight(bin)).sum::<f64>() / mass
    };
    (0..BINS).map(|at| (low + (at as f64 + 0.5) * step, height(at))).collect()
}

/// The span of the ascending values, if they are whole numbers and few enough for a bar each.
pub fn whole_span(sorted: &[f64]) -> Option<(f64, f64)> {
    const MOST_BARS: f64 = 40.0;
    let (low, high) = bulk(sorted);
    (high - low <= MOST_BARS && sorted.iter().all(|value| value.fract() == 0.0)).then(|| (low.floor(), high.ceil()))
}

/// Each whole number of the span, with its share of the ascending values.
pub fn masses(sorted: &[f64], (low, high): (f64, f64)) -> Vec<(f64, f64)> {
    let count = |value: f64| sorted.partition_point(|&x| x <= value) - sorted.partition_point(|&x| x < value);
    (0..=(high - low) as usize)
        .map(|i| low + i as f64)
        .map(|value| (value, count(value) as f64 / sorted.len() as f64))
        .collect()
}
