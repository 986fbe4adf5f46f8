//! Fits a metric to a window of secants.
//!
//! The covariance `C` that solves `C (sum y y') C = sum s s'` is the geometric mean of the moves'
//! covariance and the inverse of the falls'. It is exact for a Gaussian, and otherwise brings the
//! target closest to a standard normal in Fisher divergence. It is solved after scaling each
//! coordinate, in the whole space if that is affordable, or else in the span of the longest moves
//! and the steepest falls. Only the directions that pay for their upkeep are kept.

use multiversion::multiversion;
use polya_math::dense::{cholesky, solve_lower_transposed, symmetric_eigen};

use super::metric::{MOST_DIRECTIONS, Metric, leapfrog_cost};
use super::secants::Secants;
use crate::lanes::{Padded, add_rows, add_scaled, dot, dot_rows, padded};

/// Rough nanoseconds for one multiply-add in a matrix product.
const PRODUCT_COST: f64 = 0.12;
const POWER_ITERATIONS: usize = 2;

/// A matrix of padded rows.
struct Rows {
    values: Padded,
    count: usize,
    stride: usize,
}

impl Rows {
    fn zeros(count: usize, len: usize) -> Self {
        Self { values: Padded::zeros(count * padded(len)), count, stride: padded(len) }
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.stride..][..self.stride]
    }

    fn squares(&self) -> f64 {
        dot(&self.values, &self.values)
    }
}

/// `a b'`
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn times_transposed(a: &Rows, b: &Rows) -> Rows {
    let mut product = Rows::zeros(a.count, b.count);
    for i in 0..a.count {
        dot_rows(&mut product.row_mut(i)[..b.count], &b.values, a.row(i));
    }
    product
}

/// `a b`
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn times(a: &Rows, b: &Rows) -> Rows {
    let mut product = Rows::zeros(a.count, b.stride);
    for i in 0..a.count {
        add_rows(product.row_mut(i), &a.row(i)[..b.count], &b.values);
    }
    product
}

fn transposed(a: &Rows, columns: usize) -> Rows {
    let mut out = Rows::zeros(columns, a.count);
    for i in 0..a.count {
        for (j, &x) in a.row(i)[..columns].iter().enumerate() {
            out.values[j * out.stride + i] = x;
        }
    }
    out
}

/// Gram-Schmidt, twice over for accuracy. Rows that depend on earlier ones are dropped.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn orthonormalise(rows: &mut Rows) {
    let (stride, mut kept) = (rows.stride, 0);
    for index in 0..rows.count {
        rows.values.copy_within(index * stride..(index + 1) * stride, kept * stride);
        let (basis, rest) = rows.values.split_at_mut(kept * stride);
        let row = &mut rest[..stride];
        let before = dot(row, row);
        for earlier in basis.chunks(stride).chain(basis.chunks(stride)) {
            add_scaled(row, -dot(row, earlier), earlier);
        }
        let after = dot(row, row);
        if after > 1e-20 * before {
            let factor = after.sqrt().recip();
            row.iter_mut().for_each(|x| *x *= factor);
            kept += 1;
        }
    }
    rows.count = kept;
}

/// A basis close to the `count` leading principal directions of `data`.
fn leading_directions(data: &Rows, count: usize) -> Rows {
    let mut basis = Rows::zeros(count, data.stride);
    for k in 0..count {
        basis.row_mut(k).copy_from_slice(data.row(k * data.count / count));
    }
    for _ in 0..POWER_ITERATIONS {
        basis = times(&times_transposed(&basis, data), data);
        orthonormalise(&mut basis);
    }
    basis
}

/// `data' data`, with `ridge` added to the diagonal.
fn gram(data: &Rows, size: usize, ridge: f64) -> Rows {
    let mut gram = times(&transposed(data, size), data);
    (0..size).for_each(|i| gram.row_mut(i)[i] += ridge);
    gram
}

fn unpadded(square: &Rows) -> Vec<f64> {
    (0..square.count).flat_map(|i| &square.row(i)[..square.count]).copied().collect()
}

/// Ascending eigenvalues, and the eigenvectors as rows.
fn eigen(square: &Rows) -> Option<(Vec<f64>, Rows)> {
    let size = square.count;
    let (mut values, mut vectors) = (vec![0.0; size], unpadded(square));
    symmetric_eigen(&mut vectors, size, &mut values).then_some(())?;
    let mut rows = Rows::zeros(size, size);
    for (k, vector) in vectors.chunks(size).enumerate() {
        rows.row_mut(k)[..size].copy_from_slice(vector);
    }
    Some((values, rows))
}

/// The eigenvalues and eigenvectors of the `C` that solves `C falls C = moves`.
fn geometric_mean(moves: &Rows, falls: &Rows) -> Option<(Vec<f64>, Rows)> {
    // With falls = L L', C = L'^-1 (L' moves L)^(1/2) L^-1.
    let size = moves.count;
    let mut lower = unpadded(falls);
    cholesky(&mut lower, size).then_some(())?;
    let mut upper = Rows::zeros(size, size);
    for i in 0..size {
        (i..size).for_each(|j| upper.row_mut(i)[j] = lower[i * size + j]);
    }
    let (values, mut roots) = eigen(&times_transposed(&times(&upper, moves), &upper))?;
    let floor = 1e-15 * values[size - 1];
    for (k, value) in values.iter().enumerate() {
        let root = &mut roots.row_mut(k)[..size];
        solve_lower_transposed(&lower, size, root);
        let factor = value.max(floor).sqrt().sqrt();
        root.iter_mut().for_each(|x| *x *= factor);
    }
    eigen(&gram(&roots, size, 0.0))
}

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

/// A metric, and the rough nanoseconds that it took; `None` if a correction is not affordable.
pub fn corrected(secants: &Secants, scale: &[f64], budget: &Budget) -> Option<(Metric, f64)> {
    let (dim, rows) = (scale.len(), secants.rows());
    let space = Space::largest_affordable(dim, rows, budget.allowance).filter(|_| rows >= 3)?;
    let (mut moves, mut falls) = (Rows::zeros(rows, dim), Rows::zeros(rows, dim));
    let inverse: Vec<f64> = scale.iter().map(|s| s.recip()).collect();
    for age in 0..rows {
        let (s, y) = secants.row(age);
        for (out, from, by) in [(&mut moves, s, &inverse[..]), (&mut falls, y, scale)] {
            out.row_mut(age).iter_mut().zip(from).zip(by).for_each(|((out, x), by)| *out = x * by);
        }
    }
    let noise = secants.roughness();
    let spectrum = Spectrum::new(moves, falls, dim, space, noise)?;
    Some((spectrum.metric(scale, budget.gradient_cost), space.cost(dim, rows)))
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
    fn new(mut moves: Rows, mut falls: Rows, dim: usize, space: Space, noise: f64) -> Option<Self> {
        let (all_moves, all_falls) = (moves.squares(), falls.squares());
        let basis = match space {
            Space::Whole => None,
            Space::Leading(count) => {
                let (long, steep) = (leading_directions(&moves, count), leading_directions(&falls, count));
                let mut basis = Rows::zeros(long.count + steep.count, dim);
                let sources = (0..long.count).map(|k| long.row(k)).chain((0..steep.count).map(|k| steep.row(k)));
                sources.enumerate().for_each(|(k, row)| basis.row_mut(k).copy_from_slice(row));
                orthonormalise(&mut basis);
                (moves, falls) = (times_transposed(&moves, &basis), times_transposed(&falls, &basis));
                Some(basis)
            }
        };
        let size = basis.as_ref().map_or(dim, |basis| basis.count);
        if size == 0 || !(all_moves * all_falls).is_normal() {
            return None;
        }
        let left = |all: f64, inside: &Rows| (all - inside.squares()).max(0.0) + 1e-9 * all;
        let elsewhere = (left(all_moves, &moves) / left(all_falls, &falls)).sqrt();
        let crowding = dim as f64 / moves.count as f64;
        let ridge = (1e-7 + tune("RIDGE", 0.1) * noise * crowding.min(2.0)) / dim as f64;
        let (variances, vectors) =
            geometric_mean(&gram(&moves, size, ridge * all_moves), &gram(&falls, size, ridge * all_falls))?;
        let sound = variances.iter().all(|v| v.is_normal() && *v > 0.0);
        sound.then(|| Self {
            dim,
            variances,
            directions: match &basis {
                Some(basis) => times(&vectors, basis),
                None => vectors,
            },
            elsewhere,
            error: tune("ERROR", 1.5) * (noise * crowding).sqrt().min(1.0),
        })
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

pub fn tune(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}
