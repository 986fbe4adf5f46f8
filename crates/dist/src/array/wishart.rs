//! Laws of a precision matrix.

use super::{ArrayLaw, Gradient, check_each, factor, factor_parameter};
use crate::parameter::{Checked, Domain, require};
use crate::{InvalidParameter, Rng, draw};
use polya_math::dense::{self, Scratch, add_scaled, dot, scratch};
use polya_math::{digamma, ln_gamma};
use std::f64::consts::{LN_2, PI};

/// The part of an `n` by `n` Wishart's log density that leaves out its rate matrix.
struct Kernel {
    factor: Scratch,
    ln_det: f64,
    n: usize,
    df: f64,
}

impl Kernel {
    fn new(x: &[f64], df: f64) -> Option<Self> {
        let (factor, n) = (factor(x)?, x.len().isqrt());
        Some(Self { ln_det: dense::log_det_from_cholesky(&factor, n), factor, n, df })
    }

    fn sum_over_shapes(&self, f: fn(f64) -> f64) -> f64 {
        (0..self.n).map(|j| f(0.5 * (self.df - j as f64))).sum()
    }

    fn value(&self) -> f64 {
        let n = self.n as f64;
        0.5 * (self.df - n - 1.0) * self.ln_det - 0.25 * n * (n - 1.0) * PI.ln() - self.sum_over_shapes(ln_gamma)
    }

    /// Adds the derivatives by the matrix to `by_x`, and returns the one by `df`.
    fn slopes(&self, by_x: &mut [f64]) -> f64 {
        let mut inverse = self.factor.clone();
        dense::inverse_from_cholesky(&mut inverse, self.n);
        add_scaled(by_x, 0.5 * (self.df - self.n as f64 - 1.0), &inverse);
        0.5 * (self.ln_det - self.sum_over_shapes(digamma))
    }
}

/// Bartlett's decomposition, given the Cholesky factor of the rate matrix.
fn draw_wishart(rate_factor: &[f64], df: f64, out: &mut [f64], rng: &mut Rng) {
    let n = out.len().isqrt();
    out.fill(0.0);
    let mut column = scratch(n);
    for j in 0..n {
        column[..j].fill(0.0);
        column[j] = (2.0 * draw::gamma(0.5 * (df - j as f64), rng)).sqrt();
        column[j + 1..].fill_with(|| draw::normal(rng));
        dense::solve_lower_transposed(rate_factor, n, &mut column);
        for (out, &scale) in out.chunks_exact_mut(n).zip(&column) {
            add_scaled(out, scale, &column);
        }
    }
}

pub(super) struct Wishart;

impl Wishart {
    fn rate_factor(params: &[&[f64]]) -> Result<Scratch, InvalidParameter> {
        let (n, df) = (params[0].len().isqrt(), params[1][0]);
        require(df.is_finite() && df > n as f64 - 1.0, 1, "greater than the number of rows less 1")?;
        factor_parameter(params, 0)
    }
}

impl ArrayLaw for Wishart {
    fn check(&self, params: &[&[f64]]) -> Checked {
        Self::rate_factor(params).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        let (rate, df) = (params[0], params[1][0]);
        let (mut l, kernel) = (Self::rate_factor(params).ok()?, Kernel::new(x, df)?);
        let ln_det_half_rate = dense::log_det_from_cholesky(&l, kernel.n) - kernel.n as f64 * LN_2;
        if let Some([by_x, by_rate, by_df, ..]) = gradient {
            by_df[0] = kernel.slopes(by_x) + 0.5 * ln_det_half_rate;
            add_scaled(by_x, -0.5, rate);
            dense::inverse_from_cholesky(&mut l, kernel.n);
            add_scaled(by_rate, 0.5 * df, &l);
            add_scaled(by_rate, -0.5, x);
        }
        Some(kernel.value() + 0.5 * (df * ln_det_half_rate - dot(rate, x)))
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        Self::rate_factor(params).ok().map(|l| draw_wishart(&l, params[1][0], out, rng))
    }
}

/// Huang and Wand's prior: a Wishart with `df + n - 1` degrees of freedom and the diagonal rate
/// `2 df g`, where each `g` is gamma with shape 1/2 and rate `1 / scale^2`, and is integrated out.
pub(super) struct ScaledWishart;

impl ArrayLaw for ScaledWishart {
    fn check(&self, params: &[&[f64]]) -> Checked {
        check_each(params, 0, Domain::Positive)?;
        check_each(params, 1, Domain::Positive)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let (scales, df, n) = (params[0], params[1][0], params[0].len());
        let kernel = Kernel::new(x, df + n as f64 - 1.0)?;
        let power = 0.5 * (df + n as f64);
        let spread = |i: usize| x[i + i * n] + 1.0 / (df * scales[i] * scales[i]);
        if let Some([by_x, by_scale, by_df, ..]) = gradient {
            by_df[0] = kernel.slopes(by_x);
            for i in 0..n {
                by_x[i + i * n] -= power / spread(i);
                let pull = 2.0 * power / (spread(i) * df * scales[i] * scales[i]) - 1.0;
                by_scale[i] = pull / scales[i];
                by_df[0] += 0.5 * (pull / df + digamma(power) - spread(i).ln());
            }
        }
        let margins: f64 = (0..n).map(|i| -scales[i].ln() - power * spread(i).ln()).sum();
        Some(kernel.value() + margins + n as f64 * (ln_gamma(power) - 0.5 * (PI * df).ln()))
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let (scales, df, n) = (params[0], params[1][0], params[0].len());
        let mut rate_factor = scratch(n * n);
        for (i, scale) in scales.iter().enumerate() {
            rate_factor[i + i * n] = scale * (2.0 * df * draw::gamma(0.5, rng)).sqrt();
        }
        draw_wishart(&rate_factor, df + n as f64 - 1.0, out, rng);
        Some(())
    }
}
