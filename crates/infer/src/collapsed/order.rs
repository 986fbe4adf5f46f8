//! Puts classes in the order that known labels or unequal priors ask for.
//!
//! Gibbs sampling finds the classes in any order, and cannot change it afterwards.

use super::counts::Counts;
use super::scheme::Scheme;

/// Warm-up looks for a better order at each power of two between these sweeps.
pub const SWEEPS: (u32, u32) = (16, 256);
/// Every pair is tried, at about the cost of counting.
const MOST_CLASSES: u32 = 30;
/// The gain in log probability for which two classes change places.
const LEAST_GAIN: f64 = 5.0;

/// Whether the vectors that some label chooses among differ in their priors, or in the draws that they are known to give.
pub fn matters(scheme: &Scheme) -> bool {
    let mut has_known_draw = vec![false; scheme.vectors.len()];
    for draw in scheme.draws.iter().filter(|draw| draw.choosers().next().is_none()) {
        has_known_draw[scheme.choices[draw.first as usize] as usize] = true;
    }
    let chosen = scheme.draws.iter().map(|draw| draw.options(&scheme.labels)).filter(|options| options.len() > 1);
    let mut chosen = Vec::from_iter(chosen.map(|options| &scheme.choices[options]));
    chosen.extend(scheme.runs.iter().map(|run| &run.rows[..]));
    chosen.sort_unstable();
    chosen.dedup();
    let weights = |row: u32| scheme.vectors[row as usize].weights.iter().map(|weight| weight.to_bits());
    let differs = |rows: &[u32], row: u32| has_known_draw[row as usize] || weights(row).ne(weights(rows[0]));
    chosen.iter().any(|rows| rows.iter().any(|&row| differs(rows, row)))
}

/// Swaps two values in all the labels of a size, wherever that clearly gains. `varying` are the weights that vary.
pub fn improve(scheme: &Scheme, varying: &[f64], state: &mut [f64]) {
    let mut counts = Counts::default();
    let mut score = |state: &[f64]| {
        counts.recount(scheme, state);
        counts.set_weights(scheme, varying);
        counts.log_probability(scheme)
    };
    let mut sizes = Vec::from_iter(scheme.labels.iter().map(|label| label.count).filter(|&size| size <= MOST_CLASSES));
    sizes.sort_unstable();
    sizes.dedup();
    let mut best = score(state);
    for (size, a, b) in
        sizes.into_iter().flat_map(|size| (0..size).flat_map(move |a| (0..a).map(move |b| (size, a, b))))
    {
        let swap = |state: &mut [f64]| {
            for label in scheme.labels.iter().filter(|label| label.count == size) {
                let (value, pair) = (&mut state[label.id as usize], [a, b].map(|class| f64::from(label.least + class)));
                *value = if pair.contains(value) { pair[0] + pair[1] - *value } else { *value };
            }
        };
        swap(state);
        match score(state) {
            swapped if swapped > best + LEAST_GAIN => best = swapped,
            _ => swap(state),
        }
    }
}
