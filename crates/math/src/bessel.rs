//! The modified Bessel function of the second kind.

use std::f64::consts::LN_2;

/// `ln K(order, x)` for `x > 0` and any real order, with its derivatives by the order and by `x`.
///
/// `2 K` is the integral over the line of `exp(order t - x cosh t)`. The integrand is analytic and
/// falls doubly exponentially, so the trapezoid rule about its peak is exact to rounding.
pub fn ln_bessel_k_and_slopes(order: f64, x: f64) -> (f64, f64, f64) {
    if x == 0.0 {
        return (f64::INFINITY, f64::NAN, f64::NEG_INFINITY);
    } else if x == f64::INFINITY {
        return (f64::NEG_INFINITY, 0.0, -1.0);
    } else if !(x > 0.0 && order.is_finite()) {
        return (f64::NAN, f64::NAN, f64::NAN);
    }
    let nu = order.abs();
    let curvature = x.hypot(nu);
    let peak = if (nu / x).is_finite() { (nu / x).asinh() } else { LN_2 + nu.ln() - x.ln() };
    // curvature - nu, which is x exp(-peak).
    let excess = x * (x / (curvature + nu));
    let step = (0.4 / curvature.sqrt()).min(0.16);
    let (mut mass, mut offset, mut height) = (1.0, 0.0, 0.0);
    for direction in [step, -step] {
        for u in (1..5000).map(|i| f64::from(i) * direction) {
            // x cosh(peak + u) - x cosh(peak)
            let up = u.exp_m1();
            let rise = nu * up + excess * 2.0 * (0.5 * u).sinh().powi(2).min(f64::MAX);
            let weight = (nu * u - rise).exp();
            if weight < 1e-20 || weight.is_nan() {
                break;
            }
            mass += weight;
            offset += weight * u;
            height += weight * rise;
        }
    }
    let value = nu * peak - curvature + (0.5 * step * mass).ln();
    (value, order.signum() * (peak + offset / mass), -(curvature + height / mass) / x)
}
