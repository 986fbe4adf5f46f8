//! The first step of each elimination: gathering the tables, and exponentiating them.

use multiversion::multiversion;
use polya_math::lanes::exp;

use super::schedule::{Block, Buckets, Schedule};
use super::workspace::{Progress, Workspace, by_size, larger, largest, small};
use crate::lanes::{Lane, WIDTH, lane_by_lane, lanes_mut, padded};

/// The log of [`TINY`](super::workspace::TINY), rounded up.
const LOG_TINY: f64 = -345.0;

/// Fills the matrices, as logs and as their exponentials.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn gather_matrices(work: &mut Workspace, schedule: &Schedule, values: &[f64]) {
    for (index, matrix) in schedule.matrices.iter().enumerate() {
        let shape = &schedule.shapes[matrix.shape as usize];
        let (width, stride) = (shape.width, shape.strides().1);
        let logs = &mut work.matrix_logs[matrix.start..][..shape.states * stride];
        logs.fill(0.0);
        if stride > width {
            logs.chunks_mut(stride).for_each(|row| row[width..].fill(f64::NEG_INFINITY));
        }
        for (map, offset) in schedule.tables_of(index) {
            for x in 0..shape.states {
                for (log, &place) in logs[x * stride..][..width].iter_mut().zip(&map[x * width..]) {
                    *log += values[offset + place as usize];
                }
            }
        }
        let shift = logs.iter().copied().fold(f64::MIN, larger);
        logs.iter_mut().for_each(|log| *log -= shift);
        work.matrix_shifts[index] = shift;
    }
    let room = padded(schedule.matrix_room);
    work.matrices[..room].copy_from_slice(&work.matrix_logs[..room]);
    exponentiate(&mut work.matrices[..room]);
}

/// Fills a block's potentials from their tables, each shifted to a largest entry of one, or with
/// `as_logs` of zero. Each component's `log_sums` gets the shifts of its potentials and matrices.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn gather_potentials(work: &mut Workspace, schedule: &Schedule, block: &Block, values: &[f64], as_logs: bool) {
    let mut progress = Progress { component: block.components.start, log_scale: 0.0 };
    for run in &schedule.runs[block.runs.clone()] {
        let buckets = schedule.buckets(run);
        by_size!(buckets.shape, work.gather_small, gather_general, buckets, values, &mut progress);
    }
    if !as_logs {
        exponentiate(&mut work.potentials[..padded(block.potentials)]);
    }
}

/// Keeps NaN, and gives zero only for minus infinity.
#[inline(always)]
fn exponentiate(values: &mut [f64]) {
    for x in values {
        let power = exp(if *x < LOG_TINY { LOG_TINY } else { *x });
        *x = if *x == f64::NEG_INFINITY { 0.0 } else { power };
    }
}

impl Workspace {
    #[inline(always)]
    fn gather_small<const K: usize>(&mut self, buckets: Buckets<'_>, values: &[f64], progress: &mut Progress) {
        let (potentials, log_sums) = (&mut *self.potentials, &mut *self.log_sums);
        let (shifts, is_root) = (&*self.matrix_shifts, buckets.shape.is_root());
        for at in 0..buckets.count {
            let bucket = buckets.get(at);
            let mut logs = [0.0; K];
            for &offset in bucket.tables {
                let table = small::<K>(values, offset as usize);
                logs = std::array::from_fn(|i| logs[i] + table[i]);
            }
            let shift = logs.into_iter().fold(f64::MIN, larger);
            potentials[bucket.potential..][..K].copy_from_slice(&logs.map(|log| log - shift));
            if is_root {
                progress.end_component(log_sums, shift);
            } else {
                progress.log_scale += shift + shifts[bucket.matrix];
            }
        }
    }

    #[inline(always)]
    fn gather_general(&mut self, buckets: Buckets<'_>, values: &[f64], progress: &mut Progress) {
        let shape = buckets.shape;
        let (states, stride) = (shape.states, padded(shape.states));
        let padding: Lane = std::array::from_fn(|i| if stride - WIDTH + i < states { 0.0 } else { f64::NEG_INFINITY });
        for at in 0..buckets.count {
            let bucket = buckets.get(at);
            let logs = &mut self.potentials[bucket.potential..][..stride];
            for (index, lane) in lanes_mut(logs).iter_mut().enumerate() {
                let blank = if (index + 1) * WIDTH == stride { padding } else { [0.0; WIDTH] };
                let mut sum = blank;
                for &offset in bucket.tables {
                    // Reading past the table's end and masking is quicker than a short loop.
                    let rest = &values[offset as usize + index * WIDTH..];
                    let part: Lane = match rest.first_chunk() {
                        Some(whole) => *whole,
                        None => std::array::from_fn(|i| if blank[i] == 0.0 { rest[i] } else { 0.0 }),
                    };
                    for i in 0..WIDTH {
                        sum[i] = if blank[i] == 0.0 { sum[i] + part[i] } else { blank[i] };
                    }
                }
                *lane = sum;
            }
            let mut shift = largest(logs);
            for lane in lanes_mut(logs) {
                *lane = std::array::from_fn(|i| lane[i] - shift);
                lane_by_lane();
            }
            if shape.has_matrix {
                shift += self.matrix_shifts[bucket.matrix];
            }
            if shape.is_root() {
                progress.end_component(&mut self.log_sums, shift);
            } else {
                progress.log_scale += shift;
            }
        }
    }
}

impl Progress {
    #[inline(always)]
    fn end_component(&mut self, log_sums: &mut [f64], shift: f64) {
        log_sums[self.component] = std::mem::take(&mut self.log_scale) + shift;
        self.component += 1;
    }
}
