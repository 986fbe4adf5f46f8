//! Scatter plots of the most correlated elements.

use super::{Plotted, gallery};
use crate::chart::{Axis, Chart, colour};
use crate::density::{bulk, sorted_finite};
use crate::html::figure;

const MOST_PAIRS: usize = 8;
/// So that one cluster of correlated elements does not take every plot.
const MOST_PLOTS_OF_AN_ELEMENT: usize = 3;
/// A weaker correlation is shown only if it is the strongest there is.
const WEAKEST: f64 = 0.2;
const MOST_POINTS: usize = 1200;

pub(super) fn section(elements: &[Plotted<'_>]) -> String {
    let directions: Vec<Vec<f64>> = elements.iter().map(direction).collect();
    let correlation = |a: usize, b: usize| directions[a].iter().zip(&directions[b]).map(|(x, y)| x * y).sum::<f64>();
    let mut pairs: Vec<_> = (0..elements.len())
        .flat_map(|b| (0..b).map(move |a| (a, b, correlation(a, b))))
        .filter(|pair| pair.2.is_finite())
        .collect();
    pairs.sort_by(|p, q| q.2.abs().total_cmp(&p.2.abs()));
    pairs.truncate(pairs.partition_point(|pair| pair.2.abs() >= WEAKEST).max(1));
    let mut plots = vec![0; elements.len()];
    pairs.retain(|&(a, b, _)| {
        let has_room = plots[a].max(plots[b]) < MOST_PLOTS_OF_AN_ELEMENT;
        plots[a] += usize::from(has_room);
        plots[b] += usize::from(has_room);
        has_room
    });
    let figures: String =
        pairs.iter().take(MOST_PAIRS).map(|&(a, b, r)| scatter(&elements[a], &elements[b], r)).collect();
    let about = format!(
        "The most correlated among {} elements, coloured by chain. A narrow ridge means that the data fix only a combination of the two.",
        elements.len()
    );
    gallery(&about, &figures)
}

/// The draws, centred and scaled to unit length.
fn direction(element: &Plotted<'_>) -> Vec<f64> {
    let deviations = || element.chains.iter().flatten().map(|x| x - element.summary.mean);
    let length = deviations().map(|x| x * x).sum::<f64>().sqrt();
    deviations().map(|x| x / length).collect()
}

fn scatter(across: &Plotted<'_>, up: &Plotted<'_>, correlation: f64) -> String {
    let axis = |element: &Plotted<'_>| {
        Axis::over(<[f64; 2]>::from(bulk(&sorted_finite(element.chains.iter().flatten().copied()))))
    };
    let mut chart = Chart::new(264.0, 230.0, axis(across), axis(up));
    let stride = across.chains.iter().map(Vec::len).sum::<usize>().div_ceil(MOST_POINTS).max(1);
    for (c, (xs, ys)) in across.chains.iter().zip(&up.chains).enumerate() {
        chart.points(xs.iter().zip(ys).step_by(stride).map(|(&x, &y)| (x, y)), colour(c), 3.0, 0.55);
    }
    let caption = format!("{} (up) against {}, r = {correlation:.2}", up.name, across.name);
    figure(&caption, &chart.finish(&caption))
}
