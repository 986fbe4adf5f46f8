//! A long batch in parts, which spare threads share.
//!
//! The parts and the order in which they are added depend on the batch alone, so the result never depends on threads.

use rayon::prelude::*;

use crate::batch::{Batch, Destination, TILE};
use crate::buffer::{Buffer, LANES};
use crate::tape::Slot;

/// A part takes at least this many operations: some 50 microseconds, which repays waking a thread.
const LEAST_COST: f64 = 200_000.0;
const MOST_PARTS: usize = 32;

/// One part's total, adjoints and registers.
pub struct Part {
    total: f64,
    adjoints: Buffer,
    scratch: Buffer,
}

/// None, if the batch is too short, or would need too many adjoints of its own.
pub fn parts(batch: &Batch, table: &[Slot]) -> Vec<Part> {
    let count = ((batch.cost() / LEAST_COST) as usize).min(MOST_PARTS).min(batch.rows / TILE);
    if count < 4 || !matches!(batch.destination, Destination::Total(_)) {
        return Vec::new();
    }
    let reach = batch.adjoint_reach(table);
    let count = Some(count.min(batch.rows / (2 * reach.max(1)))).filter(|&count| count >= 2).unwrap_or(0);
    let part =
        |_| Part { total: 0.0, adjoints: Buffer::zeros(reach + LANES), scratch: Buffer::zeros(batch.scratch_len()) };
    (0..count).map(part).collect()
}

/// As [`Batch::add_up`] for every row. It uses the thread pool that it is called in, if there is one.
pub fn add_up(batch: &Batch, parts: &mut [Part], table: &[Slot], memory: &[f64], adjoints: &mut [f64]) -> f64 {
    let length = batch.rows.div_ceil(parts.len()).next_multiple_of(TILE);
    let run = |(number, part): (usize, &mut Part)| {
        part.adjoints.fill(0.0);
        let rows = number * length..batch.rows.min((number + 1) * length);
        part.total = batch.add_up(rows, table, memory, &mut part.adjoints, &mut part.scratch);
    };
    if rayon::current_thread_index().is_some() {
        parts.par_iter_mut().enumerate().for_each(run);
    } else {
        parts.iter_mut().enumerate().for_each(run);
    }
    for part in parts.iter() {
        adjoints.iter_mut().zip(part.adjoints.iter()).for_each(|(sum, share)| *sum += share);
    }
    parts.iter().map(|part| part.total).sum()
}
