//! The standard normal cdf and its inverse.

use crate::{LN_SQRT_2PI, ln_1m_exp};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, SQRT_2};

/// Below this, `phi` nears underflow and its asymptotic series is exact.
const FAR_LEFT: f64 = -30.0;

/// The standard normal cdf.
#[inline]
pub fn phi(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// `phi(x)` over the normal density, for `x < FAR_LEFT`.
fn far_mills_ratio(x: f64) -> f64 {
    let w = 1.0 / (x * x);
    (1..=8)
        .rev()
        .fold(1.0, |sum, k| 1.0 - f64::from(2 * k - 1) * w * sum)
        / -x
}

/// The log of the standard normal cdf.
pub fn ln_phi(x: f64) -> f64 {
    if x > 0.0 {
        (-phi(-x)).ln_1p()
    } else if x < FAR_LEFT {
        far_mills_ratio(x).ln() - 0.5 * x * x - LN_SQRT_2PI
    } else {
        phi(x).ln()
    }
}

/// The standard normal quantile; NaN outside 0 to 1.
pub fn probit(p: f64) -> f64 {
    if (0.4..=0.6).contains(&p) {
        // Halley's method on erf, which keeps the relative accuracy near one half.
        let mut x = (p - 0.5) * LN_SQRT_2PI.exp();
        for _ in 0..2 {
            let step = (0.5 * libm::erf(x * FRAC_1_SQRT_2) - (p - 0.5))
                * (0.5 * x * x + LN_SQRT_2PI).exp();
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
    if ln_p < -LN_2 {
        left_quantile(ln_p)
    } else {
        -left_quantile(ln_1m_exp(ln_p))
    }
}

fn left_quantile(ln_p: f64) -> f64 {
    let t = SQRT_2 * (-ln_p).sqrt();
    if t > 1e9 {
        return -t;
    }
    // Hastings' approximation, right to 0.003, then Halley's method on ln_phi.
    let mut x = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..if t > 6.0 { 3 } else { 2 } {
        let value = ln_phi(x);
        let ratio = if x < FAR_LEFT {
            far_mills_ratio(x)
        } else {
            (value + 0.5 * x * x + LN_SQRT_2PI).exp()
        };
        let step = (value - ln_p) * ratio;
        x -= step / (1.0 + 0.5 * step * (x + 1.0 / ratio));
    }
    x
}
