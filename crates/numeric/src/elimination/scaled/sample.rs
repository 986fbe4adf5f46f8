//! After a forward pass, draws each variable given those that were eliminated later.

use std::array::from_fn;

use polya_dist::{Rng, draw};

use crate::elimination::schedule::{Block, Buckets, Schedule};
use crate::elimination::workspace::{Workspace, by_size, small};
use crate::lanes::padded;

pub fn sample(work: &mut Workspace, schedule: &Schedule, block: &Block, states: &mut [u32], rng: &mut Rng) {
    for run in schedule.runs[block.runs.clone()].iter().rev() {
        let buckets = schedule.buckets(run);
        by_size!(buckets.shape, work.sample_small, sample_general, schedule, buckets, states, rng);
    }
}

/// The first state whose running total exceeds a uniform share of the whole.
#[inline(always)]
pub fn pick(weights: &[f64], rng: &mut Rng) -> usize {
    let threshold = draw::uniform(rng) * weights[1..].iter().fold(weights[0], |sum, weight| sum + weight);
    let (mut state, mut running) = (0, 0.0);
    for weight in &weights[..weights.len() - 1] {
        running += weight;
        state += usize::from(running <= threshold);
    }
    state
}

impl Workspace {
    #[inline(always)]
    fn sample_small<const K: usize>(
        &mut self,
        schedule: &Schedule,
        buckets: Buckets<'_>,
        states: &mut [u32],
        rng: &mut Rng,
    ) {
        let (potentials, matrices) = (&*self.potentials, &*self.matrices);
        for at in (0..buckets.count).rev() {
            let bucket = buckets.get(at);
            let mut weights = small::<K>(potentials, bucket.potential);
            if let [next] = bucket.separator {
                let matrix = &matrices[schedule.matrices[bucket.matrix].start..][..K * K];
                let column = (states[*next as usize] as usize).min(K - 1);
                weights = from_fn(|x| weights[x] * matrix[x * K + column]);
            }
            states[bucket.variable as usize] = pick(&weights, rng) as u32;
        }
    }

    #[inline(always)]
    fn sample_general(&mut self, schedule: &Schedule, buckets: Buckets<'_>, states: &mut [u32], rng: &mut Rng) {
        let shape = buckets.shape;
        for at in (0..buckets.count).rev() {
            let bucket = buckets.get(at);
            let column = bucket.column(shape, states);
            let weights = &mut self.potentials[bucket.potential..][..shape.states];
            if shape.has_matrix {
                let entries = self.matrices[schedule.matrices[bucket.matrix].start + column..].iter();
                weights.iter_mut().zip(entries.step_by(padded(shape.width))).for_each(|(w, entry)| *w *= entry);
            }
            for (map, offset) in schedule.wide_of(shape, &bucket) {
                for (x, weight) in weights.iter_mut().enumerate() {
                    *weight *= self.messages[offset + map[x * shape.width + column] as usize];
                }
            }
            bucket.assign(states, pick(weights, rng));
        }
    }
}
