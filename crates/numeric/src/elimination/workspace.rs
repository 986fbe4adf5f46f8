//! The numbers of one elimination, and the helpers that its passes share.

use super::schedule::Schedule;
use crate::lanes::{Lane, Padded, WIDTH, lanes, whole};

/// No factor but a structural zero is taken to be smaller than this, so that no product of two
/// underflows and a zero always means "impossible".
pub const TINY: f64 = 1e-150;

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
}
