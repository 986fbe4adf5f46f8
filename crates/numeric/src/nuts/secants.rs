//! What warm-up remembers of the target's curvature.
//!
//! A secant is a move `s` from an anchor, and the fall `y` of the gradient along it. For a Gaussian
//! `s = covariance * y`, wherever the chain is. Both ends always see the same target, so inside a
//! Gibbs sweep secants measure the conditional distribution, which is the one to be sampled.

use polya_math::dense::dot;
use serde::{Deserialize, Serialize};

use super::trajectory::State;
use crate::lanes::padded;

const MOST_ROWS: usize = 512;
/// The most numbers kept in the rows of moves.
const MOST_NUMBERS: usize = 1 << 21;
/// With room for fewer rows than this, none is kept and the metric stays diagonal.
const FEWEST_ROWS: usize = 32;
/// The share of the squared gradient added to the squared fall. Where the log density is a straight
/// line the fall is zero, and this bounds the scale.
const SLOPE_SHARE: f64 = 0.003;

/// Sums of squares over the secants of one stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Squares {
    count: usize,
    moves: Vec<f64>,
    falls: Vec<f64>,
}

impl Squares {
    fn clear(&mut self) {
        self.count = 0;
        self.moves.fill(0.0);
        self.falls.fill(0.0);
    }
}

/// The secants of a window of two stages: all as sums of squares, and the latest also in full.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secants {
    dim: usize,
    /// Where secants start, and the inverse of the latest start's share in it.
    anchor: State,
    anchored: f64,
    previous: Squares,
    current: Squares,
    capacity: usize,
    written: usize,
    /// Rings of `capacity` rows.
    moves: Vec<f64>,
    falls: Vec<f64>,
}

impl Secants {
    pub fn new(dim: usize) -> Self {
        let squares = Squares { count: 0, moves: vec![0.0; dim], falls: vec![0.0; dim] };
        let room = (MOST_NUMBERS / padded(dim).max(1)).min(MOST_ROWS);
        Self {
            dim,
            anchor: State::new(dim),
            anchored: 0.0,
            previous: squares.clone(),
            current: squares,
            capacity: if room < FEWEST_ROWS || dim < 2 { 0 } else { room },
            written: 0,
            moves: Vec::new(),
            falls: Vec::new(),
        }
    }

    /// Moves the anchor to a trajectory's start if `alone`, and otherwise to the mean of recent
    /// starts. Secants from that mean also show the directions in which the chain only creeps.
    pub fn anchor(&mut self, start: &State, alone: bool) {
        self.anchored = if alone { 1.0 } else { self.anchored + 0.5 };
        let share = self.anchored.recip();
        let State { position, gradient, .. } = &mut self.anchor;
        for (mean, latest) in [(position, &start.position), (gradient, &start.gradient)] {
            mean.iter_mut().zip(latest.iter()).for_each(|(mean, x)| *mean = x + (1.0 - share) * (*mean - x));
        }
    }

    /// Records the secant from the anchor. Given variances to measure it by, it is scaled to length
    /// one, since far from the bulk successive moves differ by orders of magnitude.
    fn push(&mut self, position: &[f64], gradient: &[f64], unit: Option<&[f64]>) {
        let (dim, start) = (self.dim, &self.anchor);
        let (q0, q1) = (&start.position[..dim], &position[..dim]);
        let (g0, g1) = (&start.gradient[..dim], &gradient[..dim]);
        let weight = unit.map_or(1.0, |variance| {
            let (mut moved, mut fell) = (0.0, 0.0);
            for i in 0..dim {
                moved += (q1[i] - q0[i]).powi(2) / variance[i];
                fell += ((g0[i] - g1[i]).powi(2) + SLOPE_SHARE * g1[i] * g1[i]) * variance[i];
            }
            (moved.sqrt() * fell.sqrt()).sqrt().recip()
        });
        if !weight.is_normal() {
            return;
        }
        let (moves, falls) = (&mut self.current.moves[..dim], &mut self.current.falls[..dim]);
        for i in 0..dim {
            moves[i] += (weight * (q1[i] - q0[i])).powi(2);
            falls[i] += (weight * (g0[i] - g1[i])).powi(2) + SLOPE_SHARE * (weight * g1[i]).powi(2);
        }
        self.current.count += 1;
        if self.capacity > 0 {
            let at = self.written % self.capacity * dim;
            for (ring, from, to) in [(&mut self.moves, q0, q1), (&mut self.falls, g1, g0)] {
                ring.resize(ring.len().max(at + dim), 0.0);
                for ((out, from), to) in ring[at..at + dim].iter_mut().zip(from).zip(to) {
                    *out = weight * (to - from);
                }
            }
            self.written += 1;
        }
    }

    /// Forgets the older stage, and starts a new one.
    pub fn next_stage(&mut self) {
        std::mem::swap(&mut self.previous, &mut self.current);
        self.current.clear();
    }

    pub fn forget_previous(&mut self) {
        self.previous.clear();
        self.anchored = self.anchored.min(1.0);
    }

    /// `(sum s^2 / sum y^2)^(1/4)` for each coordinate, or its old scale if the window says nothing.
    pub fn scales(&self, old_variance: &[f64]) -> Vec<f64> {
        let (a, b) = (&self.previous, &self.current);
        let scale = |i: usize| {
            let variance = ((a.moves[i] + b.moves[i]) / (a.falls[i] + b.falls[i])).sqrt();
            if variance > 0.0 {
                variance.min(1e4 * old_variance[i]).clamp(1e-100, 1e100).sqrt()
            } else {
                old_variance[i].sqrt()
            }
        };
        (0..self.dim).map(scale).collect()
    }

    /// How many secants of the window are kept in full.
    pub fn rows(&self) -> usize {
        (self.previous.count + self.current.count).min(self.capacity)
    }

    /// The move and the fall of the secant that is `age` older than the latest.
    pub fn row(&self, age: usize) -> (&[f64], &[f64]) {
        let at = (self.written - 1 - age) % self.capacity * self.dim;
        (&self.moves[at..at + self.dim], &self.falls[at..at + self.dim])
    }

    /// Zero for a Gaussian, and about one when the curvature varies as much as it is large. With a
    /// constant Hessian `s_a . y_b = s_b . y_a` for any two secants.
    pub fn roughness(&self) -> f64 {
        let rows = self.rows();
        let (mut unlike, mut alike) = (0.0, 0.0);
        for age in (0..rows / 2).step_by(1 + rows / 128) {
            let (a, b) = (self.row(age), self.row(age + rows / 2));
            let (ab, ba) = (dot(a.0, b.1), dot(b.0, a.1));
            unlike += (ab - ba).powi(2);
            alike += (ab + ba).powi(2);
        }
        if alike > 0.0 { (unlike / alike).min(1.0) } else { 0.0 }
    }
}

/// Picks secants out of one trajectory. A long one explores more directions than its draw shows.
pub struct Recorder<'a> {
    pub secants: &'a mut Secants,
    /// Every so many leaves, one is recorded.
    pub stride: u32,
    /// See [`Secants::push`].
    pub unit: Option<&'a [f64]>,
}

impl Recorder<'_> {
    /// Offers the trajectory's `count`th leaf, whose log weight is `gain`.
    #[inline]
    pub fn leaf(&mut self, count: u32, gain: f64, position: &[f64], gradient: &[f64]) {
        if count.is_multiple_of(self.stride) && gain > -3.0 {
            self.secants.push(position, gradient, self.unit);
        }
    }

    pub fn draw(&mut self, draw: &State) {
        self.secants.push(&draw.position, &draw.gradient, self.unit);
    }
}
