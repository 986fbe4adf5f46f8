//! The standard normal cdf and its inverse.

use crate::lanes::coefficients::{NORMAL_TAIL_BOTTOM, NORMAL_TAIL_TOP};
use crate::{LN_SQRT_2PI, ln_1m_exp};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, SQRT_2};

/// `exp(t^2 / 2) phi(-t)` for `t >= 0`.
#[inline]
fn scaled_tail(t: f64) -> f64 {
    if t > 1e10 {
        return (-LN_SQRT_2PI).exp() / t;
    }
    let polynomial = |coefficients: &[f64]| coefficients.iter().rev().fold(0.0, |sum, c| sum * t + c);
    polynomial(&NORMAL_TAIL_TOP) / polynomial(&NORMAL_TAIL_BOTTOM)
}

/// The standard normal cdf.
#[inline]
pub fn phi(x: f64) -> f64 {
    let tail = scaled_tail(x.abs()) * (-0.5 * x * x).exp();
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// The log of the standard normal cdf.
pub fn ln_phi(x: f64) -> f64 {
    if x > 0.0 { (-phi(-x)).ln_1p() } else { scaled_tail(-x).ln() - 0.5 * x * x }
}

/// The standard normal quantile; NaN outside 0 to 1.
pub fn probit(p: f64) -> f64 {
    if (0.4..=0.6).contains(&p) {
        // Halley's method on erf, which keeps the relative accuracy near one half.
        let mut x = (p - 0.5) * LN_SQRT_2PI.exp();
        for _ in 0..2 {
            let step = (0.5 * libm::erf(x * FRAC_1_SQRT_2) - (p - 0.5)) * (0.5 * x * x + LN_SQRT_2PI).exp();
            x -= step / (1.0 + 0.5 * x * step);
        }
        x
    } else if p < 0.5 {
        left_quantile(p.ln())
    } else {
        -left_quantile((1.0 - p).ln())
    }
}

/// The inverse of `ln_phi`.
pub fn probit_of_ln(ln_p: f64) -> f64 {
    if ln_p < -LN_2 { left_quantile(ln_p) } else { -left_quantile(ln_1m_exp(ln_p)) }
}

fn left_quantile(ln_p: f64) -> f64 {
    let t = SQRT_2 * (-ln_p).sqrt();
    if t > 1e9 {
        return -t;
    }
    // Hastings' approximation, right to 0.003, then Halley's method on ln_phi.
    let mut x = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..if t > 6.0 { 3 } else { 2 } {
        x = if x > 0.0 { 0.0 } else { x };
        let tail = scaled_tail(-x);
        let ratio = tail * LN_SQRT_2PI.exp();
        let step = (tail.ln() - 0.5 * x * x - ln_p) * ratio;
        x -= step / (1.0 + 0.5 * step * (x + 1.0 / ratio));
    }
    x
}
