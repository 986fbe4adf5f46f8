//! Puts classes in the order that known labels or unequal priors ask for.
//!
//! Gibbs sampling finds the classes in any order, and cannot change it afterwards.

use std::collections::BTreeSet;

use super::counts::Counts;
use super::scheme::Scheme;

/// Warm-up looks for a better order at each power of two between these sweeps.
pub const SWEEPS: (u32, u32) = (16, 256);
/// The most classes among which every pair is tried, and every three. Each costs a count of all the draws.
const MOST_CLASSES: (u32, u32) = (30, 8);
/// The gain in log probability for which classes change places.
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

/// The pairs of classes, and the cycles of three if those are few.
fn cycles(size: u32) -> Vec<Vec<u32>> {
    let pairs = (0..size).flat_map(|a| (0..a).map(move |b| (a, b)));
    let thirds =
        |(a, b): (u32, u32)| (0..a).filter(move |&c| c != b && size <= MOST_CLASSES.1).map(move |c| vec![a, b, c]);
    pairs.clone().map(|(a, b)| vec![a, b]).chain(pairs.flat_map(thirds)).collect()
}

/// Exchanges values in all the labels of a size, wherever that clearly gains. `varying` are the weights that vary.
pub fn improve(scheme: &Scheme, varying: &[f64], state: &mut [f64]) {
    let mut counts = Counts::default();
    let mut score = |state: &[f64]| {
        counts.recount(scheme, state);
        counts.set_weights(scheme, varying);
        counts.log_probability(scheme)
    };
    let sizes: BTreeSet<u32> = scheme.labels.iter().map(|label| label.count).collect();
    let (mut best, mut trial) = (score(state), state.to_vec());
    for &size in sizes.range(..=MOST_CLASSES.0) {
        for cycle in cycles(size) {
            trial.copy_from_slice(state);
            for label in scheme.labels.iter().filter(|label| label.count == size) {
                let value = &mut trial[label.id as usize];
                if let Some(place) = cycle.iter().position(|&class| f64::from(label.least + class) == *value) {
                    *value = f64::from(label.least + cycle[(place + 1) % cycle.len()]);
                }
            }
            let reached = score(&trial);
            if reached > best + LEAST_GAIN {
                best = reached;
                state.copy_from_slice(&trial);
            }
        }
    }
}
