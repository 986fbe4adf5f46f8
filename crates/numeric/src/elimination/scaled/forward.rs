//! The forward pass: each bucket sends its message.

use std::array::from_fn;
use std::f64::consts::LN_2;

use multiversion::multiversion;

use super::{joint, product, set_rows};
use crate::elimination::schedule::{Block, Buckets, SMALL, Schedule};
use crate::elimination::workspace::{Progress, TINY, Workspace, by_size, larger, largest, small};
use crate::lanes::{WIDTH, lane_by_lane, lanes, lanes_mut, padded, plus_times, times, total};

/// Below this, what was raised to `TINY` may show in a message.
const TRUSTED: f64 = 1e-125;

/// Sends a block's messages, and returns whether all can be trusted.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn forward(work: &mut Workspace, schedule: &Schedule, block: &Block) -> bool {
    let mut progress = Progress { component: block.components.start, log_scale: 0.0 };
    for run in &schedule.runs[block.runs.clone()] {
        let buckets = schedule.buckets(run);
        if !by_size!(buckets.shape, work.forward_small, forward_general, schedule, buckets, &mut progress) {
            return false;
        }
    }
    true
}

/// Takes the root sums of a block into its log sums.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn merge_sums(work: &mut Workspace, block: &Block) {
    let range = block.components.clone();
    for (log, sum) in work.log_sums[range.clone()].iter_mut().zip(&work.root_sums[range]) {
        *log += polya_math::lanes::ln(*sum);
    }
}

#[inline(always)]
fn is_trusted(entry: f64) -> bool {
    (entry >= TRUSTED) | (entry == 0.0)
}

/// The power of two that brings `most` between a half and one, and minus its exponent.
#[inline(always)]
fn rescaling(most: f64) -> (f64, f64) {
    let biased = most.to_bits() >> 52 & 0x7ff;
    (f64::from_bits(2045u64.wrapping_sub(biased) << 52), f64::from(biased as i32 - 1022))
}

impl Progress {
    /// Here the scale counts powers of two. Returns whether the sum can be trusted.
    #[inline(always)]
    fn end_root(&mut self, log_sums: &mut [f64], root_sums: &mut [f64], sum: f64) -> bool {
        log_sums[self.component] += LN_2 * std::mem::take(&mut self.log_scale);
        root_sums[self.component] = sum;
        self.component += 1;
        sum >= TRUSTED
    }
}

impl Workspace {
    #[inline(always)]
    fn forward_small<const K: usize>(
        &mut self,
        schedule: &Schedule,
        buckets: Buckets<'_>,
        progress: &mut Progress,
    ) -> bool {
        let (potentials, messages, scales) = (&mut *self.potentials, &mut *self.messages, &mut *self.scales);
        let (log_sums, root_sums, matrices) = (&mut *self.log_sums, &mut *self.root_sums, &*self.matrices);
        let (mut trusted, is_root) = (true, buckets.shape.is_root());
        for at in 0..buckets.count {
            let bucket = buckets.get(at);
            let mut potential = small::<K>(potentials, bucket.potential);
            for &offset in bucket.messages {
                let message = small::<K>(messages, offset as usize);
                potential = from_fn(|x| product(potential[x], message[x]));
                potentials[bucket.potential..][..K].copy_from_slice(&potential);
            }
            if is_root {
                trusted &= progress.end_root(log_sums, root_sums, potential.iter().sum());
                continue;
            }
            let matrix = &matrices[schedule.matrices[bucket.matrix].start..][..K * K];
            let mut message: [f64; K] = from_fn(|m| potential[0] * matrix[m]);
            for x in 1..K {
                message = from_fn(|m| message[m] + potential[x] * matrix[x * K + m]);
            }
            trusted &= message.iter().fold(true, |all, &entry| all & is_trusted(entry));
            let (scale, exponent) = rescaling(message.into_iter().fold(TINY, larger));
            messages[bucket.message..][..K].copy_from_slice(&message.map(|entry| entry * scale));
            scales[bucket.index] = scale;
            progress.log_scale += exponent;
        }
        trusted
    }

    #[inline(always)]
    fn forward_general(&mut self, schedule: &Schedule, buckets: Buckets<'_>, progress: &mut Progress) -> bool {
        let shape = buckets.shape;
        let (states, stride) = (shape.states, padded(shape.width));
        let mut trusted = true;
        for at in 0..buckets.count {
            let bucket = buckets.get(at);
            let potential = &mut self.potentials[bucket.potential..][..padded(states)];
            for &offset in bucket.messages {
                let message = &self.messages[offset as usize..];
                if states > SMALL {
                    for (potential, message) in lanes_mut(potential).iter_mut().zip(lanes(message)) {
                        *potential = from_fn(|i| product(potential[i], message[i]));
                        lane_by_lane();
                    }
                } else {
                    potential[..states].iter_mut().zip(message).for_each(|(p, &m)| *p = product(*p, m));
                }
            }
            let (received, message) = self.messages.split_at_mut(bucket.message);
            let message = &mut message[..stride];
            if shape.is_root() && !shape.has_matrix {
                let sum = lanes(potential).iter().fold([0.0; WIDTH], |sum, lane| plus_times(sum, [1.0; WIDTH], *lane));
                trusted &= progress.end_root(&mut self.log_sums, &mut self.root_sums, total(sum));
                continue;
            }
            let table = joint(schedule, shape, &bucket, [&self.matrices, received], &mut self.table);
            set_rows(message, &potential[..states], table);
            if shape.is_root() {
                trusted &= progress.end_root(&mut self.log_sums, &mut self.root_sums, message[0]);
                continue;
            }
            let (scale, exponent) = rescaling(larger(TINY, largest(message)));
            for lane in lanes_mut(message) {
                trusted &= lane.iter().fold(true, |all, &entry| all & is_trusted(entry));
                *lane = times(*lane, [scale; WIDTH]);
                lane_by_lane();
            }
            self.scales[bucket.index] = scale;
            progress.log_scale += exponent;
        }
        trusted
    }
}
