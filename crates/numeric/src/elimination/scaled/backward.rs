//! After a forward pass, finds the marginals: the derivatives of the log sum by each table.

use std::array::from_fn;

use multiversion::multiversion;

use super::{joint, set_rows};
use crate::elimination::schedule::{Block, Buckets, Schedule};
use crate::elimination::sink::{Sink, scatter};
use crate::elimination::workspace::{TINY, Workspace, by_size, larger, small};
use crate::lanes::{WIDTH, add_outer_product, dot_rows, lane_by_lane, lanes, lanes_mut, padded, times};

/// Adds a block's marginals to the sink, but leaves those of most matrices in their slopes.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn backward(work: &mut Workspace, schedule: &Schedule, block: &Block, sink: &mut Sink) {
    for run in schedule.runs[block.runs.clone()].iter().rev() {
        let buckets = schedule.buckets(run);
        by_size!(buckets.shape, work.backward_small, backward_general, schedule, buckets, sink);
    }
}

/// Adds the marginals that [`backward`] left in the matrices' slopes.
pub fn flush_matrices(work: &mut Workspace, schedule: &Schedule, gradient: &mut [f64]) {
    let marginals = &mut work.matrix_slopes[..schedule.matrix_room];
    marginals.iter_mut().zip(work.matrices.iter()).for_each(|(slope, entry)| *slope *= entry);
    for (index, matrix) in schedule.matrices.iter().enumerate() {
        for (map, offset) in schedule.tables_of(index) {
            scatter(&schedule.shapes[matrix.shape as usize], &marginals[matrix.start..], map, &mut gradient[offset..]);
        }
    }
}

/// The derivative of a rescaled message's log by the sum that made it.
#[inline(always)]
fn message_slope(message: f64, scale: f64) -> f64 {
    let slope = scale / larger(TINY, message);
    if message > 0.0 { slope } else { 0.0 }
}

impl Workspace {
    #[inline(always)]
    fn backward_small<const K: usize>(&mut self, schedule: &Schedule, buckets: Buckets<'_>, sink: &mut Sink<'_>) {
        let (potentials, messages, beliefs) = (&*self.potentials, &*self.messages, &mut *self.beliefs);
        let (matrices, slopes, is_root) = (&*self.matrices, &mut *self.matrix_slopes, buckets.shape.is_root());
        for at in (0..buckets.count).rev() {
            let bucket = buckets.get(at);
            let potential = small::<K>(potentials, bucket.potential);
            let ahead: [f64; K] = if is_root {
                [sink.next_weight() / self.root_sums[sink.component]; K]
            } else {
                let (belief, message) = (small::<K>(beliefs, bucket.message), small::<K>(messages, bucket.message));
                let scale = self.scales[bucket.index];
                let slope: [f64; K] = from_fn(|m| belief[m] * message_slope(message[m], scale));
                let start = schedule.matrices[bucket.matrix].start;
                let (matrix, slopes) = (&matrices[start..][..K * K], &mut slopes[start..][..K * K]);
                for x in 0..K {
                    (0..K).for_each(|m| slopes[x * K + m] += potential[x] * slope[m]);
                }
                from_fn(|x| (1..K).fold(matrix[x * K] * slope[0], |sum, m| sum + matrix[x * K + m] * slope[m]))
            };
            sink.spread(&bucket, &from_fn::<_, K, _>(|x| potential[x] * ahead[x]), beliefs);
        }
    }

    #[inline(always)]
    fn backward_general(&mut self, schedule: &Schedule, buckets: Buckets<'_>, sink: &mut Sink<'_>) {
        let shape = buckets.shape;
        let (states, width, stride) = (shape.states, shape.width, padded(shape.width));
        for at in (0..buckets.count).rev() {
            let bucket = buckets.get(at);
            let potential = &self.potentials[bucket.potential..][..padded(states)];
            let (slope, posterior) = (&mut self.row[..stride], &mut self.column[..padded(states)]);
            if shape.is_root() {
                slope[..WIDTH].fill(0.0);
                slope[0] = sink.next_weight() / self.root_sums[sink.component];
            } else {
                let scale = self.scales[bucket.index];
                let inputs = lanes(&self.beliefs[bucket.message..]).iter().zip(lanes(&self.messages[bucket.message..]));
                for (slope, (belief, message)) in lanes_mut(slope).iter_mut().zip(inputs) {
                    *slope = from_fn(|i| belief[i] * message_slope(message[i], scale));
                    lane_by_lane();
                }
            }
            if shape.is_root() && !shape.has_matrix {
                lanes_mut(posterior).fill([slope[0]; WIDTH]);
            } else if shape.wide.is_empty() {
                set_rows(posterior, &slope[..width], &self.transposes[schedule.matrices[bucket.matrix].transpose..]);
            } else {
                let table = joint(schedule, shape, &bucket, [&self.matrices, &self.messages], &mut self.table);
                dot_rows(&mut posterior[..states], table, slope);
            }
            for (posterior, potential) in lanes_mut(posterior).iter_mut().zip(lanes(potential)) {
                *posterior = times(*posterior, *potential);
                lane_by_lane();
            }
            sink.spread(&bucket, &posterior[..states], &mut self.beliefs);
            if !shape.wide.is_empty() {
                for (row, weight) in self.table.chunks_mut(stride).zip(&potential[..states]) {
                    row[..width].iter_mut().zip(&*slope).for_each(|(entry, slope)| *entry *= weight * slope);
                }
                sink.spread_table(schedule, shape, &bucket, &self.table, &mut self.beliefs);
            } else if shape.has_matrix {
                let slopes = &mut self.matrix_slopes[schedule.matrices[bucket.matrix].start..];
                add_outer_product(slopes, &potential[..states], slope);
            }
        }
    }
}
