//! Arithmetic on logarithms and log odds.

use std::f64::consts::LN_2;

/// `ln(p / (1 - p))`.
#[inline]
pub fn logit(p: f64) -> f64 {
    if (0.25..0.75).contains(&p) { ((2.0 * p - 1.0) / (1.0 - p)).ln_1p() } else { (p / (1.0 - p)).ln() }
}

/// `1 / (1 + e^-x)`.
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    let e = (-x.abs()).exp();
    (if x < 0.0 { e } else { 1.0 }) / (1.0 + e)
}

/// `ln(1 + e^x)`.
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// `ln(1 - e^x)` for `x <= 0`.
#[inline]
pub fn ln_1m_exp(x: f64) -> f64 {
    if x > -LN_2 { (-x.exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

/// `ln(e^a + e^b)`.
#[inline]
pub fn ln_add_exp(a: f64, b: f64) -> f64 {
    if a == b { a + LN_2 } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

/// `ln(e^a - e^b)`, or minus infinity unless `a > b`.
#[inline]
pub fn ln_sub_exp(a: f64, b: f64) -> f64 {
    if a <= b { f64::NEG_INFINITY } else { a + ln_1m_exp(b - a) }
}

/// The log of the sum of the exponentials: minus infinity for no terms, NaN if any is NaN.
pub fn ln_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let shift = if largest.is_finite() { largest } else { 0.0 };
    shift + terms.iter().map(|term| (term - shift).exp()).sum::<f64>().ln()
}

/// `x ln y`, which is 0 whenever `x` is.
#[inline]
pub fn x_ln_y(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * y.ln() }
}

/// `x ln(1 + y)`, which is 0 whenever `x` is.
#[inline]
pub fn x_ln_1p_y(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * y.ln_1p() }
}
