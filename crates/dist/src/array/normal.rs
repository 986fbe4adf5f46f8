//! The multivariate normal and t.

use super::{ArrayLaw, Gradient, check_each, factor_parameter};
use crate::laws::inverse_root_mean_square;
use crate::parameter::{Checked, Domain};
use crate::{InvalidParameter, Rng, draw};
use polya_math::dense::{self, Scratch, add_scaled, dot, scratch};
use polya_math::{LN_SQRT_2PI, digamma, ln_beta, ln_gamma};

/// Checks the mean, the matrix and any degrees of freedom, and factors the matrix.
fn checked_factor(params: &[&[f64]]) -> Result<Scratch, InvalidParameter> {
    check_each(params, 0, Domain::Real)?;
    params.get(2).map_or(Ok(()), |df| Domain::Positive.check(2, df[0]))?;
    factor_parameter(params, 1)
}

fn difference(x: &[f64], mean: &[f64]) -> Scratch {
    x.iter().zip(mean).map(|(x, mean)| x - mean).collect()
}

/// Writes `sign (inverse(L L') - weight v v') / 2`.
fn write_matrix_slopes(l: &[f64], sign: f64, weight: f64, v: &[f64], slopes: &mut [f64]) {
    slopes.copy_from_slice(l);
    dense::inverse_from_cholesky(slopes, v.len());
    for (column, v_j) in slopes.chunks_exact_mut(v.len()).zip(v) {
        add_scaled(column, -weight * v_j, v);
    }
    slopes.iter_mut().for_each(|slope| *slope *= 0.5 * sign);
}

/// The normal or, given a third parameter, the t.
pub(super) struct ByPrecision;

impl ArrayLaw for ByPrecision {
    fn check(&self, params: &[&[f64]]) -> Checked {
        checked_factor(params).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        let (l, n) = (checked_factor(params).ok()?, x.len());
        let gap = difference(x, params[0]);
        let distance: f64 = (0..n).map(|j| dot(&gap[j..], &l[j * n + j..]).powi(2)).sum();
        let (df, half_n) = (params.get(2).map(|df| df[0]), 0.5 * n as f64);
        if let Some([by_x, by_mean, by_precision, by_df, _]) = gradient {
            let weight = df.map_or(1.0, |df| (df + n as f64) / (df + distance));
            for (j, column) in params[1].chunks_exact(n).enumerate() {
                by_mean[j] = weight * dot(column, &gap);
                by_x[j] = -by_mean[j];
            }
            write_matrix_slopes(&l, 1.0, weight, &gap, by_precision);
            if let Some(df) = df {
                by_df[0] =
                    0.5 * (digamma(0.5 * df + half_n) - digamma(0.5 * df) - (distance / df).ln_1p() + 1.0 - weight);
            }
        }
        let radial = df.map_or(-0.5 * distance, |df| {
            let half_df = 0.5 * df;
            ln_gamma(half_n)
                - ln_beta(half_df, half_n)
                - half_n * half_df.ln()
                - (half_df + half_n) * (distance / df).ln_1p()
        });
        Some(radial + 0.5 * dense::log_det_from_cholesky(&l, n) - n as f64 * LN_SQRT_2PI)
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        let l = checked_factor(params).ok()?;
        let scale = params.get(2).map_or(1.0, |df| inverse_root_mean_square(df[0], rng));
        out.fill_with(|| scale * draw::normal(rng));
        dense::solve_lower_transposed(&l, out.len(), out);
        add_scaled(out, 1.0, params[0]);
        Some(())
    }
}

pub(super) struct ByCovariance;

impl ArrayLaw for ByCovariance {
    fn check(&self, params: &[&[f64]]) -> Checked {
        checked_factor(params).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        let (l, n) = (checked_factor(params).ok()?, x.len());
        let mut solved = difference(x, params[0]);
        dense::solve_lower(&l, n, &mut solved);
        let distance = dot(&solved, &solved);
        if let Some([by_x, by_mean, by_covariance, ..]) = gradient {
            dense::solve_lower_transposed(&l, n, &mut solved);
            add_scaled(by_x, -1.0, &solved);
            by_mean.copy_from_slice(&solved);
            write_matrix_slopes(&l, -1.0, 1.0, &solved, by_covariance);
        }
        Some(-0.5 * (distance + dense::log_det_from_cholesky(&l, n)) - n as f64 * LN_SQRT_2PI)
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        let l = checked_factor(params).ok()?;
        out.copy_from_slice(params[0]);
        for column in l.chunks_exact(out.len()) {
            add_scaled(out, draw::normal(rng), column);
        }
        Some(())
    }
}

/// Draws the NaN cells of `x` from a multivariate normal, given its other cells. They stay NaN if
/// their block of the precision is not positive definite.
pub fn draw_mv_normal_given(mean: &[f64], precision: &[f64], x: &mut [f64], rng: &mut Rng) {
    let n = x.len();
    let missing: Vec<usize> = (0..n).filter(|&i| x[i].is_nan()).collect();
    let m = missing.len();
    let mut l: Scratch = missing.iter().flat_map(|j| missing.iter().map(move |i| precision[i + j * n])).collect();
    if !dense::cholesky(&mut l, m) {
        return;
    }
    // The block Q of the precision times the shift of the mean is minus the pull of the known cells.
    let mut known_gap = difference(x, mean);
    missing.iter().for_each(|&i| known_gap[i] = 0.0);
    let mut shift = scratch(m);
    for (shift, i) in shift.iter_mut().zip(&missing) {
        *shift = -dot(&known_gap, &precision[i * n..]);
    }
    dense::solve_lower(&l, m, &mut shift);
    shift.iter_mut().for_each(|shift| *shift += draw::normal(rng));
    dense::solve_lower_transposed(&l, m, &mut shift);
    missing.iter().zip(shift).for_each(|(&i, shift)| x[i] = mean[i] + shift);
}
