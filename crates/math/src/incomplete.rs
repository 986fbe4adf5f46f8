//! The regularised incomplete gamma and beta functions, in logs and for both tails.

use crate::gamma::half_deviance;
use crate::{ln_1m_exp, ln_binomial_term, ln_factorial, ln_phi, ln_poisson_term};

const NOTHING_BELOW: (f64, f64) = (f64::NEG_INFINITY, 0.0);
const NOTHING_ABOVE: (f64, f64) = (0.0, f64::NEG_INFINITY);
/// Near the mean the expansions take about `sqrt(shape)` terms. Above this shape, a saddle-point
/// formula, whose error is of order `shape^-1.5`, takes over.
const HUGE_SHAPE: f64 = 1e7;
const MOST_TERMS: u32 = 100_000;

fn from_lower(ln_lower: f64) -> (f64, f64) {
    let ln_lower = if ln_lower > 0.0 { 0.0 } else { ln_lower };
    (ln_lower, ln_1m_exp(ln_lower))
}

fn swapped((a, b): (f64, f64)) -> (f64, f64) {
    (b, a)
}

/// `first + a1 / (b1 + a2 / (b2 + ...))` by Lentz's method, where `term(n)` is `(an, bn)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let mut value = nonzero(first);
    let (mut c, mut d) = (value, 0.0);
    for n in 1..MOST_TERMS {
        let (a, b) = term(f64::from(n));
        d = 1.0 / nonzero(b + a * d);
        c = nonzero(b + a / c);
        value *= c * d;
        if (c * d - 1.0).abs() <= f64::EPSILON || value.is_nan() {
            break;
        }
    }
    value
}

/// Barndorff-Nielsen's `r* = r + ln(u / r) / r`, from the signed root `r` of the deviance and the
/// Wald statistic `u`. The correction tends to `at_mean` as both vanish.
fn saddle_point(half_deviance: f64, wald: f64, at_mean: f64) -> (f64, f64) {
    let root = (2.0 * half_deviance).sqrt().copysign(wald);
    let z = root + if root.abs() < 1e-3 { at_mean } else { (wald / root).ln() / root };
    (ln_phi(z), ln_phi(-z))
}

/// `(ln P, ln Q)`: the logs of the mass of a unit-scale gamma below `x`, and above it.
pub fn ln_incomplete_gamma(shape: f64, x: f64) -> (f64, f64) {
    if x <= 0.0 {
        NOTHING_BELOW
    } else if x == f64::INFINITY {
        NOTHING_ABOVE
    } else if shape > HUGE_SHAPE && (x / shape - 1.0).abs() < 0.01 {
        let sd = shape.sqrt();
        saddle_point(half_deviance(shape, x, shape - x), (x - shape) / sd, 1.0 / (3.0 * sd))
    } else if shape < 1.0 && x < 1.5 {
        // Every term is of the order of the shape, so Q is accurate however small that is.
        let (mut power, mut sum) = (1.0, 0.0);
        for n in (1..24).map(f64::from) {
            power *= -x / n;
            sum += power / (shape + n);
        }
        from_lower(shape * x.ln() - ln_factorial(shape) + (shape * sum).ln_1p())
    } else if x < shape + 1.0 {
        let (mut term, mut sum, mut n) = (1.0, 1.0, shape);
        while term > sum * 1e-17 {
            n += 1.0;
            term *= x / n;
            sum += term;
        }
        from_lower(ln_poisson_term(shape, x) + sum.ln())
    } else {
        let first = x - shape + 1.0;
        let fraction = continued_fraction(first, |n| (n * (shape - n), first + 2.0 * n));
        swapped(from_lower(ln_poisson_term(shape, x) + shape.ln() - fraction.ln()))
    }
}

/// The logs of the mass of a beta below `x`, and above it. The caller passes `y = 1 - x` too, which
/// it often knows more exactly than subtraction would give.
pub fn ln_incomplete_beta(a: f64, b: f64, x: f64, y: f64) -> (f64, f64) {
    if x <= 0.0 {
        return NOTHING_BELOW;
    } else if y <= 0.0 {
        return NOTHING_ABOVE;
    }
    let n = a + b;
    // How far x is below the mean, times n.
    let gap = a * y - b * x;
    if a.min(b) > HUGE_SHAPE && gap.abs() < 0.01 * a.min(b) {
        let sd = (a / n * b).sqrt();
        saddle_point(half_deviance(a, n * x, gap) + half_deviance(b, n * y, -gap), -gap / sd, (b - a) / n / (3.0 * sd))
    } else if gap > x - y {
        from_lower(ln_beta_tail(a, b, x, y, gap))
    } else {
        swapped(from_lower(ln_beta_tail(b, a, y, x, -gap)))
    }
}

/// The even part of the usual continued fraction (DiDonato and Morris), written in terms of `gap`
/// so that nothing cancels when `x` is nearly 1.
fn ln_beta_tail(a: f64, b: f64, x: f64, y: f64, gap: f64) -> f64 {
    let fraction = continued_fraction((gap + 1.0) * (a / (a + 1.0)), |m| {
        let middle = a + (2.0 * m - 1.0);
        let shared = m * (b - m) * x / middle;
        let top = (a + (m - 1.0)) / middle * (a + b + (m - 1.0)) * x * shared;
        (top, m + shared + (a + m) / (middle + 2.0) * (gap + 1.0 + m * (1.0 + y)))
    });
    ln_binomial_term(a, b, x, y) + (a / (a + b) * b / fraction).ln()
}
