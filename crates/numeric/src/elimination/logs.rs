//! The passes in logs, which lose nothing to underflow: for the best states, and for blocks whose
//! messages span too many orders of magnitude for the quick passes.

use super::Impossible;
use super::schedule::{Block, Bucket, Schedule, Shape};
use super::sink::Sink;
use super::workspace::{Workspace, larger};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Sum,
    Best,
}

/// Replaces logs by their exponentials relative to the largest.
pub fn relative_weights(logs: &mut [f64]) {
    let most = logs.iter().copied().fold(f64::MIN, larger);
    logs.iter_mut().for_each(|log| *log = relative(*log, most));
}

/// `exp(log - most)`, spared where it is plainly one or zero.
fn relative(log: f64, most: f64) -> f64 {
    match log - most {
        0.0 => 1.0,
        ..-700.0 => 0.0,
        difference => difference.exp(),
    }
}

impl Workspace {
    /// Fills `table` with the logs of a bucket's terms, a row for each state of its variable.
    fn log_table(&mut self, schedule: &Schedule, shape: &Shape, bucket: &Bucket<'_>) {
        let (width, stride) = (shape.width, shape.strides().1);
        let table = &mut self.table[..shape.states * stride];
        if shape.has_matrix {
            table.copy_from_slice(&self.matrix_logs[schedule.matrices[bucket.matrix].start..][..shape.states * stride]);
        } else {
            table.fill(0.0);
        }
        for (row, potential) in table.chunks_mut(stride).zip(&self.potentials[bucket.potential..]) {
            row.iter_mut().for_each(|log| *log += potential);
        }
        for (map, offset) in schedule.wide_of(shape, bucket) {
            for (row, map) in table.chunks_mut(stride).zip(map.chunks(width)) {
                row.iter_mut().zip(map).for_each(|(log, &place)| *log += self.messages[offset + place as usize]);
            }
        }
    }
}

/// Sends a block's messages, each shifted to a largest log of zero, and completes its log sums.
pub fn forward(work: &mut Workspace, schedule: &Schedule, block: &Block, combine: Combine) -> Result<(), Impossible> {
    let mut component = block.components.start;
    for (shape, bucket) in schedule.each_bucket(block) {
        for &offset in bucket.messages {
            let potential = &mut work.potentials[bucket.potential..][..shape.states];
            potential.iter_mut().zip(&work.messages[offset as usize..]).for_each(|(log, message)| *log += message);
        }
        work.log_table(schedule, shape, &bucket);
        let stride = shape.strides().1;
        let table = &work.table[..shape.states * stride];
        let message = &mut work.messages[bucket.message..][..shape.width];
        message.fill(f64::NEG_INFINITY);
        let mut is_number = true;
        for row in table.chunks(stride) {
            for (most, &log) in message.iter_mut().zip(row) {
                *most = larger(*most, log);
                is_number &= !log.is_nan();
            }
        }
        if combine == Combine::Sum {
            for (m, most) in message.iter_mut().enumerate().filter(|(_, most)| most.is_finite()) {
                *most += table[m..].iter().step_by(stride).map(|&log| relative(log, *most)).sum::<f64>().ln();
            }
        }
        let shift = message.iter().copied().fold(f64::NEG_INFINITY, larger);
        if !(is_number && shift.is_finite()) {
            return Err(Impossible { component });
        }
        message.iter_mut().for_each(|log| *log -= shift);
        work.scales[bucket.index] = shift;
        work.log_sums[component] += shift;
        component += usize::from(shape.is_root());
    }
    Ok(())
}

/// Gives each variable of a block the state that `choose` takes, from the logs of its weights.
pub fn assign(
    work: &mut Workspace,
    schedule: &Schedule,
    block: &Block,
    states: &mut [u32],
    mut choose: impl FnMut(&mut [f64]) -> usize,
) {
    for (shape, bucket) in schedule.each_bucket(block).rev() {
        let column = bucket.column(shape, states);
        let logs = &mut work.potentials[bucket.potential..][..shape.states];
        if shape.has_matrix {
            let entries = work.matrix_logs[schedule.matrices[bucket.matrix].start + column..].iter();
            logs.iter_mut().zip(entries.step_by(shape.strides().1)).for_each(|(log, entry)| *log += entry);
        }
        for (map, offset) in schedule.wide_of(shape, &bucket) {
            let places = map[column..].iter().step_by(shape.width);
            logs.iter_mut().zip(places).for_each(|(log, &place)| *log += work.messages[offset + place as usize]);
        }
        bucket.assign(states, choose(logs));
    }
}

/// Adds a block's marginals to the sink.
pub fn backward(work: &mut Workspace, schedule: &Schedule, block: &Block, sink: &mut Sink<'_>) {
    for (shape, bucket) in schedule.each_bucket(block).rev() {
        if shape.is_root() {
            work.beliefs[bucket.message] = sink.next_weight();
        }
        work.log_table(schedule, shape, &bucket);
        let (message, shift) = (&work.messages[bucket.message..][..shape.width], work.scales[bucket.index]);
        let posterior = &mut work.column[..shape.states];
        for (row, posterior) in work.table.chunks_mut(shape.strides().1).zip(&mut *posterior) {
            *posterior = 0.0;
            for ((entry, log), belief) in row.iter_mut().zip(message).zip(&work.beliefs[bucket.message..]) {
                *entry = if log.is_finite() { belief * relative(*entry, log + shift) } else { 0.0 };
                *posterior += *entry;
            }
        }
        sink.spread(&bucket, posterior, &mut work.beliefs);
        sink.spread_table(schedule, shape, &bucket, &work.table, &mut work.beliefs);
    }
}
