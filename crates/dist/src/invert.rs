//! Quantiles by search, for laws that have no closed form.

use crate::law::{Law, Tails};
use polya_math::{logit, sigmoid};

/// How far `tails` is past `target`, in the log of the target's smaller tail, and that log.
fn excess(tails: Tails, target: Tails) -> (f64, f64) {
    if target.lower < target.upper {
        (tails.lower - target.lower, tails.lower)
    } else {
        (target.upper - tails.upper, tails.upper)
    }
}

/// The least whole number whose cdf reaches the target, give or take rounding.
pub(crate) fn discrete(law: &(impl Law + ?Sized), target: Tails) -> f64 {
    let slack = 1e-13 * target.smaller().0.abs();
    let reaches = |k: f64| excess(law.tails_anywhere(k), target).0 >= -slack;
    let start = law.inside(law.typical());
    let (mut below, mut above, mut step) = (start - 1.0, start, 1.0);
    while above < f64::MAX && !reaches(above) {
        (below, above, step) = (above, (above + step).min(f64::MAX), 2.0 * step);
    }
    while below >= 0.0 && reaches(below) {
        (below, above, step) = (below - step, below, 2.0 * step);
    }
    loop {
        let middle = (0.5 * below + 0.5 * above).floor();
        if !(below < middle && middle < above) {
            return above;
        }
        *(if reaches(middle) { &mut above } else { &mut below }) = middle;
    }
}

/// Newton's method on the log of the smaller tail, kept within a bracket, in a coordinate that
/// covers the line. The support is the line, the positive numbers or the unit interval.
pub(crate) fn continuous(law: &(impl Law + ?Sized), target: Tails) -> f64 {
    type Map = fn(f64) -> f64;
    let (bottom, top) = law.support();
    let (coordinate, value, stretch): (Map, Map, Map) = if top == 1.0 {
        (logit, sigmoid, |x| x * (1.0 - x))
    } else if bottom == 0.0 {
        (f64::ln, f64::exp, |x| x)
    } else {
        (f64::asinh, f64::sinh, |x| x.hypot(1.0))
    };
    let mut u = coordinate(law.inside(law.typical()));
    let (mut below, mut above, mut reach) = (-746.0, 746.0, 1.0);
    let mut last_excess = f64::INFINITY;
    for _ in 0..300 {
        let x = value(u);
        let (excess, ln_tail) = excess(law.tails_anywhere(x), target);
        *(if excess < 0.0 { &mut below } else { &mut above }) = u;
        let step = -excess * (ln_tail - law.ln_density_anywhere(x) - stretch(x).ln()).exp();
        if excess.abs() < 1e-8 && step.abs() < 1e-8 {
            return value(u + step);
        }
        let next = u + step.abs().min(reach).copysign(-excess);
        let has_stalled = above - below < reach && excess.abs() > 0.5 * last_excess;
        u = if below < next && next < above && !has_stalled { next } else { 0.5 * (below + above) };
        if u == below || u == above {
            break;
        }
        (last_excess, reach) = (excess.abs(), 2.0 * reach);
    }
    value(u)
}
