//! The numbers of one elimination, and the first step of each: gathering and exponentiating tables.

use multiversion::multiversion;
use polya_math::lanes::exp;

use super::schedule::{Block, Buckets, Schedule};
use crate::lanes::{Lane, Padded, WIDTH, lane_by_lane, lanes, lanes_mut, padded, whole};

/// No factor but a structural zero is taken to be smaller than this, so that no product of two
/// underflows and a zero always means "impossible".
pub const TINY: f64 = 1e-150;
const LOG_TINY: f64 = -345.0;

/// Buffers that serve any schedule, and grow to the largest that they meet.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    /// For the whole schedule: each matrix's logs less their largest, that largest, their
    /// exponentials, and the derivative of the log sum by those.
    pub(super) matrix_logs: Padded,
    pub(super) matrix_shifts: Padded,
    pub(super) matrices: Padded,
    pub(super) matrix_slopes: Padded,
    /// The padded matrices again, as one row for each state of the separator.
    pub(super) transposes: Padded,
    /// A component's sum is `exp(log_sums[c]) * root_sums[c]` until the two are merged.
    pub(super) log_sums: Padded,
    pub(super) root_sums: Padded,
    pub(super) components: usize,
    /// For the block in hand.
    pub(super) potentials: Padded,
    pub(super) messages: Padded,
    /// The factor by which each bucket's message was rescaled.
    pub(super) scales: Padded,
    /// The posterior of each message's separator.
    pub(super) beliefs: Padded,
    /// For the bucket in hand.
    pub(super) table: Padded,
    pub(super) row: Padded,
    pub(super) column: Padded,
}

/// The largest of whole lanes, ignoring NaN, and finite if all are minus infinity.
#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    let mut most: Lane = [f64::MIN; WIDTH];
    for lane in lanes(values) {
        for i in 0..WIDTH {
            most[i] = larger(most[i], lane[i]);
        }
    }
    let most = whole(most);
    let half: [f64; 4] = std::array::from_fn(|i| larger(most[i], most[i + 4]));
    larger(larger(half[0], half[2]), larger(half[1], half[3]))
}

/// One instruction, where `f64::max` is three. It returns `a` if `b` is NaN.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// Keeps NaN, and gives zero only for minus infinity.
#[inline(always)]
fn exponentiate(values: &mut [f64]) {
    for x in values {
        let power = exp(if *x < LOG_TINY { LOG_TINY } else { *x });
        *x = if *x == f64::NEG_INFINITY { 0.0 } else { power };
    }
}

/// Calls `$small::<K>` for buckets with unrolled loops, and `$general` for the others.
macro_rules! by_size {
    ($shape:expr, $self:ident . $small:ident, $general:ident, $($argument:expr),*) => {
        match ($shape.is_small(), $shape.states) {
            (true, 2) => $self.$small::<2>($($argument),*),
            (true, 3) => $self.$small::<3>($($argument),*),
            (true, _) => $self.$small::<4>($($argument),*),
            (false, _) => $self.$general($($argument),*),
        }
    };
}
pub(super) use by_size;

/// The `K` numbers from `start`.
#[inline(always)]
pub fn small<const K: usize>(values: &[f64], start: usize) -> [f64; K] {
    let values = &values[start..start + K];
    std::array::from_fn(|i| values[i])
}

/// How far a forward pass has come through the components, and the log scale of the one in hand.
pub struct Progress {
    pub component: usize,
    pub log_scale: f64,
}

impl Workspace {
    pub fn new() -> Self {
        Self::default()
    }

    /// The log sum of each component, after [`Schedule::log_sum`] or [`Schedule::marginals`].
    pub fn component_log_sums(&self) -> &[f64] {
        &self.log_sums[..self.components]
    }

    pub(super) fn reserve(&mut self, schedule: &Schedule) {
        self.components = schedule.components();
        let largest = &schedule.largest;
        self.matrix_logs.reserve(schedule.matrix_room);
        self.matrices.reserve(schedule.matrix_room);
        self.matrix_shifts.reserve(schedule.matrices.len());
        self.log_sums.reserve(self.components);
        self.root_sums.reserve(self.components);
        self.potentials.reserve(largest.potentials);
        self.messages.reserve(largest.messages);
        self.scales.reserve(largest.buckets);
        for buffer in [&mut self.table, &mut self.row, &mut self.column] {
            buffer.reserve(schedule.table_room);
        }
    }

    pub(super) fn prepare_marginals(&mut self, schedule: &Schedule) {
        self.beliefs.reserve(schedule.largest.messages);
        self.matrix_slopes.reserve(schedule.matrix_room);
        self.matrix_slopes[..schedule.matrix_room].fill(0.0);
        self.transposes.reserve(schedule.transpose_room);
        self.transposes[..schedule.transpose_room].fill(0.0);
        for matrix in &schedule.matrices {
            let shape = &schedule.shapes[matrix.shape as usize];
            let (height, stride) = shape.strides();
            for x in (0..shape.states).filter(|_| !shape.is_small()) {
                for (m, &entry) in self.matrices[matrix.start + x * stride..][..shape.width].iter().enumerate() {
                    self.transposes[matrix.transpose + m * height + x] = entry;
                }
            }
        }
    }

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
