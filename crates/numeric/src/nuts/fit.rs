//! Fits a metric to a window of secants.
//!
//! The covariance `C` that solves `C (sum y y') C = sum s s'` is the geometric mean of the moves'
//! covariance and the inverse of the falls'. It is exact for a Gaussian, and otherwise brings the
//! target closest to a standard normal in Fisher divergence. It is solved after scaling each
//! coordinate, in the whole space if that is affordable, or else in the span of the longest moves
//! and the steepest falls. Only the directions that pay for their upkeep are kept.

use super::metric::{MOST_DIRECTIONS, Metric, leapfrog_cost};
use super::rows::{
    POWER_ITERATIONS, Rows, geometric_mean, gram, leading_directions, orthonormalise, times, times_transposed,
};
use super::secants::Secants;
use crate::lanes::{add_scaled, inner};

/// Rough nanoseconds for one multiply-add in a matrix product.
const PRODUCT_COST: f64 = 0.12;
/// A direction whose log variance is this far from the rest is set aside when scales are measured.
const EXTREME: f64 = 1.5;

/// What the sampler pays for gradients, and may pay for this fit, in rough nanoseconds.
pub struct Budget {
    pub gradient_cost: f64,
    pub allowance: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Whole,
    /// This many directions from the moves, and as many from the falls.
    Leading(usize),
}

impl Space {
    fn cost(self, dim: usize, rows: usize) -> f64 {
        let (size, products) = match self {
            Space::Whole => (dim, 0),
            Space::Leading(count) => (2 * count, (4 * POWER_ITERATIONS + 4) * count * rows * dim),
        };
        let products = products + 2 * rows * size * size;
        PRODUCT_COST * products as f64 + (3 * rows * dim + 4 * size * size * (size + 30)) as f64
    }

    fn largest_affordable(dim: usize, rows: usize, allowance: f64) -> Option<Self> {
        let whole = (dim <= MOST_DIRECTIONS && dim <= 2 * rows).then_some(Space::Whole);
        let counts = [32, 24, 16, 12, 8, 6, 4, 3, 2].into_iter();
        let leading = counts.filter(|&count| 2 * count < dim && count <= rows).map(Space::Leading);
        whole.into_iter().chain(leading).find(|space| space.cost(dim, rows) <= allowance)
    }
}

/// The window's moves and falls, in coordinates divided by `scale`.
fn scaled_rows(secants: &Secants, scale: &[f64]) -> (Rows, Rows) {
    let (dim, rows) = (scale.len(), secants.rows());
    let (mut moves, mut falls) = (Rows::zeros(rows, dim), Rows::zeros(rows, dim));
    let inverse: Vec<f64> = scale.iter().map(|s| s.recip()).collect();
    for age in 0..rows {
        let (s, y) = secants.row(age);
        for (out, from, by) in [(&mut moves, s, &inverse[..]), (&mut falls, y, scale)] {
            out.row_mut(age).iter_mut().zip(from).zip(by).for_each(|((out, x), by)| *out = x * by);
        }
    }
    (moves, falls)
}

/// Each column's sum of squares, outside the span of `basis` and with a little from inside it.
fn squares_outside(data: &Rows, basis: &Rows) -> Vec<f64> {
    let inside = times(&times_transposed(data, basis), basis);
    let mut squares = vec![0.0; data.stride];
    for i in 0..data.count {
        for ((sum, x), part) in squares.iter_mut().zip(data.row(i)).zip(inside.row(i)) {
            *sum += (x - part).powi(2) + 1e-12 * x * x;
        }
    }
    squares
}

/// A metric, and the rough nanoseconds that it took; `None` if a correction is not affordable.
pub fn corrected(secants: &Secants, scale: &[f64], budget: &Budget) -> Option<(Metric, f64)> {
    let (dim, rows) = (scale.len(), secants.rows());
    let space = Space::largest_affordable(dim, rows, budget.allowance).filter(|_| rows >= 3)?;
    let (mut scale, mut cost) = (scale.to_vec(), space.cost(dim, rows));
    let (mut moves, mut falls) = scaled_rows(secants, &scale);
    let noise = secants.roughness();
    // A few extreme directions distort the scales of the coordinates that they involve.
    if space != Space::Whole && dim >= 16 && rows >= 16 {
        let first = Space::Leading(3);
        let extreme = Spectrum::new(&moves, &falls, dim, first, noise)?.extreme_directions();
        cost += first.cost(dim, rows);
        if extreme.count > 0 {
            let (moved, fell) = (squares_outside(&moves, &extreme), squares_outside(&falls, &extreme));
            for ((scale, moved), fell) in scale.iter_mut().zip(moved).zip(fell) {
                let factor = (moved / fell).sqrt().sqrt();
                *scale *= if factor.is_normal() { factor.clamp(1e-2, 1e2) } else { 1.0 };
            }
            (moves, falls) = scaled_rows(secants, &scale);
        }
    }
    let spectrum = Spectrum::new(&moves, &falls, dim, space, noise)?;
    Some((spectrum.metric(&scale, budget.gradient_cost), cost))
}

/// The covariance in scaled coordinates, so far as it was measured.
struct Spectrum {
    dim: usize,
    /// Ascending.
    variances: Vec<f64>,
    directions: Rows,
    /// The variance in the directions that were not measured, if any.
    elsewhere: f64,
    /// The error of a log variance.
    error: f64,
}

impl Spectrum {
    fn new(moves: &Rows, falls: &Rows, dim: usize, space: Space, noise: f64) -> Option<Self> {
        let (all_moves, all_falls) = (moves.squares(), falls.squares());
        let basis = match space {
            Space::Whole => None,
            Space::Leading(count) => {
                // What the falls leave unexplained of the moves is free of the directions that are
                // already right, so a slow one stands out before the chain has gone far along it.
                let mut residual = moves.clone();
                add_scaled(&mut residual.values, -inner(&moves.values, &falls.values) / all_falls, &falls.values);
                let (long, steep) = (leading_directions(&residual, count), leading_directions(falls, count));
                let mut basis = Rows::collect(long.rows().chain(steep.rows()), dim);
                orthonormalise(&mut basis);
                Some(basis)
            }
        };
        let projected = basis.as_ref().map(|basis| (times_transposed(moves, basis), times_transposed(falls, basis)));
        let (moves, falls) = projected.as_ref().map_or((moves, falls), |(moves, falls)| (moves, falls));
        let size = basis.as_ref().map_or(dim, |basis| basis.count);
        if size == 0 || !(all_moves * all_falls).is_normal() {
            return None;
        }
        let left = |all: f64, inside: &Rows| (all - inside.squares()).max(0.0) + 1e-9 * all;
        let elsewhere = (left(all_moves, moves) / left(all_falls, falls)).sqrt();
        let crowding = dim as f64 / moves.count as f64;
        let ridge = (1e-7 + 0.1 * noise * crowding.min(2.0)) / dim as f64;
        let (variances, vectors) =
            geometric_mean(&gram(moves, size, ridge * all_moves), &gram(falls, size, ridge * all_falls))?;
        let sound = variances.iter().all(|v| v.is_normal() && *v > 0.0);
        sound.then(|| Self {
            dim,
            variances,
            directions: match &basis {
                Some(basis) => times(&vectors, basis),
                None => vectors,
            },
            elsewhere,
            error: 1.5 * (noise * crowding).sqrt().min(1.0),
        })
    }

    fn extreme_directions(&self) -> Rows {
        let is_extreme = |k: &usize| (self.variances[*k] / self.elsewhere).ln().abs() > EXTREME + self.error;
        Rows::collect((0..self.variances.len()).filter(is_extreme).map(|k| self.directions.row(k)), self.dim)
    }

    /// Chooses how many of the stiffest and of the slowest directions to correct. A draw takes
    /// about `sqrt(largest variance) * (sum of variance^-2)^(1/4)` leapfrog steps.
    fn metric(&self, scale: &[f64], gradient_cost: f64) -> Metric {
        let size = self.variances.len();
        let unmeasured = (self.dim - size) as f64;
        let level = if unmeasured > 0.0 { self.elsewhere } else { self.variances[size / 2] };
        // Whatever is within the error of the common level is taken to be at it.
        let shrunk = |variance: &f64| {
            let log = (variance / level).ln();
            (log * (1.0 - (self.error / log).powi(2)).max(0.0)).exp().clamp(1e-10, 1e10)
        };
        let variances: Vec<f64> = self.variances.iter().map(shrunk).collect();
        let blur = 1.1 + 0.3 * self.error;
        let mut best = (f64::INFINITY, 0, size);
        for stiff in 0..=size {
            let mut stiffness = 0.0;
            for end in stiff..=size {
                let mut largest = blur;
                if end > stiff {
                    stiffness += variances[end - 1].powi(-2);
                    largest = largest.max(variances[end - 1]);
                }
                let rank = size - (end - stiff);
                let steps = (largest * (stiffness + unmeasured + rank as f64 * blur).sqrt()).sqrt();
                let cost = steps * (gradient_cost + leapfrog_cost(self.dim, rank));
                if cost < best.0 {
                    best = (cost, stiff, end);
                }
            }
        }
        let kept: Vec<usize> = (0..best.1).chain(best.2..size).collect();
        if kept.is_empty() {
            return Metric::diagonal(scale);
        }
        let directions: Vec<f64> = kept.iter().flat_map(|&k| self.directions.row(k)).copied().collect();
        let variances: Vec<f64> = kept.iter().map(|&k| variances[k]).collect();
        let scale: Vec<f64> = scale.iter().map(|s| s * level.sqrt()).collect();
        Metric::corrected(&scale, &directions, &variances)
    }
}
