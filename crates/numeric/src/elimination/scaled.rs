//! The quick passes, in multiplies and adds on rescaled numbers.
//!
//! Every factor is at most about one, and is raised to [`TINY`] if it is smaller but not zero. A
//! message is therefore right to rounding wherever it is zero or far above `TINY`. If an entry is
//! neither, the forward pass says so, and the block is done again in logs.

use std::array::from_fn;
use std::f64::consts::LN_2;

use multiversion::multiversion;
use polya_dist::{Rng, draw};

use super::schedule::{Block, Bucket, Buckets, SMALL, Schedule, Shape};
use super::workspace::{Progress, TINY, Workspace, by_size, larger, largest, small};
use crate::lanes::{
    WIDTH, add_outer_product, add_rows, dot_rows, lane_by_lane, lanes, lanes_mut, padded, plus_times, times, total,
};

/// Below this, what was raised to `TINY` may show in a message.
const TRUSTED: f64 = 1e-125;

#[inline(always)]
fn product(a: f64, b: f64) -> f64 {
    let product = a * b;
    if (product < TINY) & (product > 0.0) { TINY } else { product }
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

/// What `marginals` adds to, and how many times each component counts.
pub struct Sink<'a> {
    pub gradient: &'a mut [f64],
    pub weights: Option<&'a [f64]>,
    /// One past the component whose root comes next, going backwards.
    pub component: usize,
}

impl Sink<'_> {
    #[inline(always)]
    pub fn next_weight(&mut self) -> f64 {
        self.component -= 1;
        self.weights.map_or(1.0, |weights| weights[self.component])
    }

    /// Hands the posterior of a bucket's variable to the inputs that mention it alone.
    #[inline(always)]
    pub fn spread(&mut self, bucket: &Bucket<'_>, posterior: &[f64], beliefs: &mut [f64]) {
        for &offset in bucket.tables {
            let gradient = &mut self.gradient[offset as usize..][..posterior.len()];
            let ((whole, rest), parts) = (gradient.as_chunks_mut::<WIDTH>(), posterior.as_chunks::<WIDTH>());
            for (sum, part) in whole.iter_mut().zip(parts.0) {
                *sum = plus_times(*sum, [1.0; WIDTH], *part);
                lane_by_lane();
            }
            rest.iter_mut().zip(parts.1).for_each(|(sum, part)| *sum += part);
        }
        for &offset in bucket.messages {
            beliefs[offset as usize..][..posterior.len()].copy_from_slice(posterior);
        }
    }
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

/// The derivative of a rescaled message's log by the sum that made it.
#[inline(always)]
fn message_slope(message: f64, scale: f64) -> f64 {
    let slope = scale / larger(TINY, message);
    if message > 0.0 { slope } else { 0.0 }
}

#[inline(always)]
fn set_rows(out: &mut [f64], weights: &[f64], rows: &[f64]) {
    for (out, first) in lanes_mut(out).iter_mut().zip(lanes(rows)) {
        *out = times([weights[0]; WIDTH], *first);
        lane_by_lane();
    }
    add_rows(out, &weights[1..], &rows[out.len()..]);
}

/// Adds each entry of a bucket's table to its place in a table or message.
pub fn scatter(shape: &Shape, table: &[f64], map: &[u32], out: &mut [f64]) {
    for (row, map) in table.chunks(shape.strides().1).zip(map.chunks(shape.width)) {
        row.iter().zip(map).for_each(|(entry, &place)| out[place as usize] += entry);
    }
}

impl Sink<'_> {
    /// Hands the joint posterior of a bucket's variable and separator to the inputs that span both.
    pub fn spread_table(
        &mut self,
        schedule: &Schedule,
        shape: &Shape,
        bucket: &Bucket<'_>,
        table: &[f64],
        beliefs: &mut [f64],
    ) {
        for (map, offset) in schedule.wide_of(shape, bucket) {
            let belief = &mut beliefs[offset..][..=map[map.len() - 1] as usize];
            belief.fill(0.0);
            scatter(shape, table, map, belief);
        }
        if shape.has_matrix {
            for (map, offset) in schedule.tables_of(bucket.matrix) {
                scatter(shape, table, map, &mut self.gradient[offset..]);
            }
        }
    }
}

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

pub fn sample(work: &mut Workspace, schedule: &Schedule, block: &Block, states: &mut [u32], rng: &mut Rng) {
    for run in schedule.runs[block.runs.clone()].iter().rev() {
        let buckets = schedule.buckets(run);
        by_size!(buckets.shape, work.sample_small, sample_general, schedule, buckets, states, rng);
    }
}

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
