//! The gamma function and its relatives.

use crate::{LN_SQRT_2PI, x_ln_1p_y, x_ln_y};
use std::f64::consts::{EULER_GAMMA, PI};
use std::sync::LazyLock;

/// From here up, the asymptotic series below are right to the last digit.
const ASYMPTOTIC: f64 = 10.0;
/// Below this, terms of size `n ln n` cancel with an error under 1e-11.
const CANCELS: f64 = 1024.0;
/// The Bernoulli numbers B2, B4, ..., B16.
const BERNOULLI: [f64; 8] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0, -3617.0 / 510.0];

/// The sum over even `m` from 2 of `B_m / divisor(m) / x^(m - 2)`.
#[inline(always)]
fn bernoulli_series(x: f64, divisor: impl Fn(f64) -> f64) -> f64 {
    let w = 1.0 / (x * x);
    let terms = BERNOULLI.iter().enumerate().rev();
    terms.fold(0.0, |sum, (i, b)| sum * w + b / divisor(2.0 * (i + 1) as f64))
}

/// `ln |gamma(x)|`.
#[inline]
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// `ln gamma(n + 1)`, from a table for small whole numbers.
#[inline]
pub fn ln_factorial(n: f64) -> f64 {
    static TABLE: LazyLock<[f64; 1024]> = LazyLock::new(|| std::array::from_fn(|n| ln_gamma(n as f64 + 1.0)));
    let index = n as u32;
    match TABLE.get(index as usize) {
        Some(&value) if f64::from(index) == n => value,
        // The Taylor series, because 1 + n would round n away.
        _ if n.abs() < 1e-5 => n * (-EULER_GAMMA + n * (PI * PI / 12.0 - n * 0.400_685_634_386_531_4)),
        _ => ln_gamma(n + 1.0),
    }
}

/// The derivative of `ln_gamma`; NaN at its poles.
pub fn digamma(mut x: f64) -> f64 {
    if x <= 0.0 {
        let fraction = x - x.floor();
        return if fraction > 0.0 { digamma(1.0 - x) - PI / (PI * fraction).tan() } else { f64::NAN };
    }
    // The sum of 1 / x over the steps up is kept as a fraction, to divide only once.
    let (mut top, mut bottom) = (0.0, 1.0);
    while x < ASYMPTOTIC {
        (top, bottom) = (top * x + bottom, bottom * x);
        x += 1.0;
    }
    x.ln() - (0.5 + bernoulli_series(x, |m| m) / x) / x - top / bottom
}

/// The derivative of `digamma`.
pub fn trigamma(mut x: f64) -> f64 {
    if x <= 0.0 {
        return (PI / (PI * (x - x.floor())).sin()).powi(2) - trigamma(1.0 - x);
    }
    let mut steps = 0.0;
    while x < ASYMPTOTIC {
        steps += 1.0 / (x * x);
        x += 1.0;
    }
    steps + (1.0 + (0.5 + bernoulli_series(x, |_| 1.0) / x) / x) / x
}

/// `ln gamma(x)` less Stirling's `(x - 1/2) ln x - x + ln sqrt(2 pi)`.
fn stirling_error(x: f64) -> f64 {
    if x < ASYMPTOTIC {
        ln_gamma(x) - (x - 0.5) * x.ln() + x - LN_SQRT_2PI
    } else {
        bernoulli_series(x, |m| m * (m - 1.0)) / x
    }
}

/// The log of the beta function, for positive arguments of any size.
pub fn ln_beta(a: f64, b: f64) -> f64 {
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    let sum = a + b;
    if large < ASYMPTOTIC {
        return ln_gamma(a) + ln_gamma(b) - ln_gamma(sum);
    }
    let shared = stirling_error(large) - stirling_error(sum) - (large - 0.5) * (small / large).ln_1p();
    if small < ASYMPTOTIC {
        shared + ln_gamma(small) + small * (1.0 - sum.ln())
    } else {
        shared + stirling_error(small) + LN_SQRT_2PI + small * (small / sum).ln() - 0.5 * small.ln()
    }
}

/// The log of the binomial coefficient; minus infinity unless `0 <= k <= n`.
pub fn ln_choose(n: f64, k: f64) -> f64 {
    if k < 0.0 || k > n {
        f64::NEG_INFINITY
    } else if k == 0.0 || k == n {
        0.0
    } else if n < CANCELS {
        ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
    } else {
        -n.ln_1p() - ln_beta(n - k + 1.0, k + 1.0)
    }
}

/// `k ln(k / mean) + mean - k`, without cancellation when the two are close. `gap` is `k - mean`.
pub(crate) fn half_deviance(k: f64, mean: f64, gap: f64) -> f64 {
    let s = gap / (k + mean);
    if s.abs() < 0.1 {
        // ln(k / mean) = 2 atanh(s)
        let series = (1..=8).rev().fold(0.0, |sum, j| (sum + 1.0 / f64::from(2 * j + 1)) * s * s);
        s * (gap + 2.0 * k * series)
    } else if (k / mean).is_normal() {
        k * (k / mean).ln() + mean - k
    } else {
        k * (k.ln() - mean.ln()) + mean - k
    }
}

/// `ln(mean^k e^-mean / k!)` for real `k >= 0`, by Loader's saddle-point form when `k` is large.
#[inline]
pub fn ln_poisson_term(k: f64, mean: f64) -> f64 {
    if k < CANCELS {
        x_ln_y(k, mean) - mean - ln_factorial(k)
    } else {
        -half_deviance(k, mean, k - mean) - stirling_error(k) - LN_SQRT_2PI - 0.5 * k.ln()
    }
}

/// `ln((a + b)! / (a! b!) p^a q^b)` for real `a, b >= 0`. Both `p` and `q = 1 - p` are passed, and
/// the smaller is trusted.
#[inline]
pub fn ln_binomial_term(a: f64, b: f64, p: f64, q: f64) -> f64 {
    let n = a + b;
    if a.min(b) >= CANCELS {
        let gap = a * q - b * p;
        return stirling_error(n)
            - stirling_error(a)
            - stirling_error(b)
            - half_deviance(a, n * p, gap)
            - half_deviance(b, n * q, -gap)
            - LN_SQRT_2PI
            + 0.5 * (n / a / b).ln();
    }
    let powers = if p < q { x_ln_y(a, p) + x_ln_1p_y(b, -p) } else { x_ln_1p_y(a, -q) + x_ln_y(b, q) };
    ln_choose(n, a.min(b)) + powers
}
