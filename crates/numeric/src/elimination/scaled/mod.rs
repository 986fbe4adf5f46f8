//! The quick passes, in multiplies and adds on rescaled numbers.
//!
//! Every factor is at most about one, and is raised to [`TINY`] if it is smaller but not zero. A
//! message is therefore right to rounding wherever it is zero or far above `TINY`. If an entry is
//! neither, the forward pass says so, and the block is done again in logs.

mod backward;
mod forward;
mod sample;

pub use backward::{backward, flush_matrices};
pub use forward::{forward, merge_sums};
pub use sample::{pick, sample};

use super::schedule::{Bucket, Schedule, Shape};
use super::workspace::TINY;
use crate::lanes::{WIDTH, add_rows, lane_by_lane, lanes, lanes_mut, padded, times};

#[inline(always)]
fn product(a: f64, b: f64) -> f64 {
    let product = a * b;
    if (product < TINY) & (product > 0.0) { TINY } else { product }
}

/// A bucket's matrix times its wide messages, in `table` if there are any.
#[inline(always)]
fn joint<'a>(
    schedule: &Schedule,
    shape: &Shape,
    bucket: &Bucket<'_>,
    work: [&'a [f64]; 2],
    table: &'a mut [f64],
) -> &'a [f64] {
    let [matrices, messages] = work;
    let (width, stride) = (shape.width, padded(shape.width));
    let table = &mut table[..shape.states * stride];
    if shape.has_matrix {
        let matrix = &matrices[schedule.matrices[bucket.matrix].start..][..table.len()];
        if shape.wide.is_empty() {
            return matrix;
        }
        table.copy_from_slice(matrix);
    } else {
        for row in table.chunks_mut(stride) {
            row[..width].fill(1.0);
            row[width..].fill(0.0);
        }
    }
    for (map, offset) in schedule.wide_of(shape, bucket) {
        for (row, map) in table.chunks_mut(stride).zip(map.chunks(width)) {
            for (entry, &place) in row.iter_mut().zip(map) {
                *entry = product(*entry, messages[offset + place as usize]);
            }
        }
    }
    table
}

#[inline(always)]
fn set_rows(out: &mut [f64], weights: &[f64], rows: &[f64]) {
    for (out, first) in lanes_mut(out).iter_mut().zip(lanes(rows)) {
        *out = times([weights[0]; WIDTH], *first);
        lane_by_lane();
    }
    add_rows(out, &weights[1..], &rows[out.len()..]);
}
