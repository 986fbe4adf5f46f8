//! The metric: the sampler's guess at the target's covariance, which turns momentum into velocity.

use serde::{Deserialize, Serialize};

use crate::lanes::{Padded, add_rows, dot, dot_rows, multiply};

/// The most directions that a correction holds, unless it is also kept as a dense matrix.
pub const MOST_DIRECTIONS: usize = 256;

/// `covariance = D (I + sum of (variance_k - 1) u_k u_k') D`, for a diagonal `D` of scales and
/// orthonormal directions `u_k`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metric {
    dim: usize,
    /// The diagonal of `D^2`.
    variance: Padded,
    /// The diagonal of `D^-1`, with zeros in the padding.
    inverse_scale: Padded,
    /// Rows `D u_k`.
    directions: Padded,
    /// `variance_k - 1`
    stretch: Vec<f64>,
    /// `1 / sqrt(variance_k) - 1`
    root_stretch: Vec<f64>,
    /// The whole covariance, when that is quicker to apply than the directions; else empty.
    dense: Padded,
}

/// Rough nanoseconds to apply a correction of this rank in its two forms: by directions, and dense.
fn correction_costs(dim: usize, rank: usize) -> (f64, f64) {
    let stride = crate::lanes::padded(dim) as f64;
    (rank as f64 * (0.1 * stride + 2.0), dim as f64 * (0.05 * stride + 0.5))
}

/// Rough nanoseconds that a leapfrog step costs beside the gradient.
pub fn leapfrog_cost(dim: usize, rank: usize) -> f64 {
    let (low_rank, dense) = correction_costs(dim, rank);
    60.0 + 1.5 * dim as f64 + 1.4 * low_rank.min(dense)
}

impl Metric {
    pub fn diagonal(scale: &[f64]) -> Self {
        Self::corrected(scale, &[], &[])
    }

    /// `directions` holds one padded row for each of `variances`.
    pub fn corrected(scale: &[f64], directions: &[f64], variances: &[f64]) -> Self {
        let dim = scale.len();
        let map = |values: &[f64], f: fn(f64) -> f64| values.iter().copied().map(f).collect::<Vec<_>>();
        let mut metric = Self {
            dim,
            variance: map(scale, |s| s * s).into(),
            inverse_scale: map(scale, f64::recip).into(),
            directions: Padded::of(directions),
            stretch: map(variances, |v| v - 1.0),
            root_stretch: map(variances, |v| v.sqrt().recip() - 1.0),
            dense: Padded::default(),
        };
        let stride = metric.variance.len();
        for row in metric.directions.chunks_mut(stride.max(1)) {
            row.iter_mut().zip(scale).for_each(|(x, s)| *x *= s);
        }
        let (low_rank, dense) = correction_costs(dim, variances.len());
        if dense < low_rank {
            metric.dense = Padded::zeros(dim * stride);
            let mut weights = vec![0.0; variances.len()];
            for (i, row) in metric.dense.chunks_mut(stride).enumerate() {
                for (k, weight) in weights.iter_mut().enumerate() {
                    *weight = metric.stretch[k] * metric.directions[k * stride + i];
                }
                row[i] = metric.variance[i];
                add_rows(row, &weights, &metric.directions);
            }
        }
        metric
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn rank(&self) -> usize {
        self.stretch.len()
    }

    /// The diagonal of `D^2`.
    pub fn variance(&self) -> &[f64] {
        &self.variance[..self.dim]
    }

    /// The largest factor by which this metric's variance exceeds that of `older`, among its
    /// coordinates and directions.
    pub fn widening(&self, older: &Self) -> f64 {
        let (stride, mut weights) = (self.variance.len(), [0.0; MOST_DIRECTIONS]);
        let (mut probe, mut image) = (Padded::zeros(stride), Padded::zeros(stride));
        let along = |(direction, stretch): (&[f64], &f64)| {
            multiply(&mut image, direction, &self.inverse_scale);
            multiply(&mut probe, &image, &self.inverse_scale);
            older.apply(&mut image, &probe, &mut weights);
            (1.0 + stretch) / dot(&probe, &image)
        };
        let directions =
            self.directions.chunks(stride).zip(&self.stretch).filter(|(_, stretch)| **stretch > 0.0).map(along);
        let coordinates = (0..self.dim).map(|i| self.marginal_variance(i) / older.marginal_variance(i));
        directions.chain(coordinates).fold(0.0, f64::max)
    }

    fn marginal_variance(&self, i: usize) -> f64 {
        let parts = self.directions.chunks(self.variance.len()).zip(&self.stretch);
        self.variance[i] + parts.map(|(direction, stretch)| stretch * direction[i] * direction[i]).sum::<f64>()
    }

    /// `out = covariance * x`. `weights` is scratch of [`MOST_DIRECTIONS`] numbers.
    #[inline(always)]
    pub fn apply(&self, out: &mut [f64], x: &[f64], weights: &mut [f64]) {
        if !self.dense.is_empty() {
            out.fill(0.0);
            return add_rows(out, &x[..self.dim], &self.dense);
        }
        multiply(out, &self.variance, x);
        if self.rank() > 0 {
            self.correct(out, x, &self.stretch, weights);
        }
    }

    /// Turns standard normal `noise`, which is spoilt, into a draw from `N(0, covariance^-1)`.
    #[inline(always)]
    pub fn momentum(&self, out: &mut [f64], noise: &mut [f64], weights: &mut [f64]) {
        multiply(out, &self.inverse_scale, noise);
        if self.rank() > 0 {
            // D^-1 (z + sum of c_k (u_k . z) u_k) = D^-2 (D z + sum of c_k (D u_k . D^-1 z) D u_k)
            multiply(noise, &self.variance, out);
            self.correct(noise, out, &self.root_stretch, weights);
            for ((out, x), inverse) in out.iter_mut().zip(&*noise).zip(self.inverse_scale.iter()) {
                *out = x * inverse * inverse;
            }
        }
    }

    /// `out += sum of factors[k] (D u_k . x) D u_k`
    #[inline(always)]
    fn correct(&self, out: &mut [f64], x: &[f64], factors: &[f64], weights: &mut [f64]) {
        let weights = &mut weights[..factors.len()];
        dot_rows(weights, &self.directions, x);
        weights.iter_mut().zip(factors).for_each(|(w, factor)| *w *= factor);
        add_rows(out, weights, &self.directions);
    }
}
