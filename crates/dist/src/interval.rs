//! A law restricted to `lo < X <= hi`: its mass, the derivatives of that, and draws.

use crate::law::{Law, Tails};
use crate::{Family, Rng, draw, numerics};
use polya_math::{ln_add_exp, ln_sub_exp, ln_sum_exp};

/// The logs of the tail that holds the interval and of the part of that tail beyond the interval.
/// Of the two ways to see an interval so, this is the one with the smaller tail.
struct NestedTails {
    outer: f64,
    inner: f64,
    is_lower: bool,
}

impl NestedTails {
    fn new(law: &dyn Law, lo: f64, hi: f64) -> Self {
        let (lo, hi) = (law.tails_anywhere(lo), law.tails_anywhere(hi));
        let is_lower = hi.lower < lo.upper;
        let (outer, inner) = if is_lower { (hi.lower, lo.lower) } else { (lo.upper, hi.upper) };
        Self { outer, inner, is_lower }
    }
}

fn ln_mass(law: &dyn Law, lo: f64, hi: f64) -> f64 {
    if law.is_discrete() && hi.floor() - lo.floor() == 1.0 {
        return law.ln_density_anywhere(hi.floor());
    }
    let NestedTails { outer, inner, .. } = NestedTails::new(law, lo, hi);
    let (bottom, top) = law.support();
    if !law.is_discrete() && outer - inner < 1e-5 && hi - lo < 1e-2 * (lo - bottom).min(top - hi) {
        // The difference would lose five digits or more, so integrate by Gauss's two-point rule.
        let (middle, half) = (0.5 * (lo + hi), 0.5 * (hi - lo));
        let heights = [-1.0, 1.0].map(|side| law.ln_density_anywhere(middle + side * half / 3f64.sqrt()));
        if (heights[0] - heights[1]).abs() < 1e-3 {
            return half.ln() + ln_sum_exp(&heights);
        }
    }
    ln_sub_exp(outer, inner)
}

fn draw_by_inversion(law: &dyn Law, lo: f64, hi: f64, rng: &mut Rng) -> f64 {
    let NestedTails { outer, inner, is_lower } = NestedTails::new(law, lo, hi);
    if outer > inner {
        let target = Tails::from_lower(ln_add_exp(inner, ln_sub_exp(outer, inner) + draw::uniform(rng).ln()));
        law.quantile(if is_lower { target } else { target.swapped() })
    } else if ln_mass(law, lo, hi) > f64::NEG_INFINITY {
        // Too narrow for the cdf to resolve.
        if law.is_discrete() { hi.floor() } else { lo + (hi - lo) * draw::uniform(rng) }
    } else {
        f64::NAN
    }
}

impl Family {
    /// `ln P(lo < X <= hi)`, accurate in both tails; the ends may be infinite. Never NaN.
    ///
    /// `Flat` gives the log of the length, or 0 if that is infinite.
    pub fn log_interval(self, lo: f64, hi: f64, params: &[f64]) -> f64 {
        if lo >= hi || lo.is_nan() || hi.is_nan() {
            f64::NEG_INFINITY
        } else if self == Self::Flat {
            if (hi - lo).is_finite() { (hi - lo).ln() } else { 0.0 }
        } else {
            self.with_law(params, |law| ln_mass(law, lo, hi)).unwrap_or(f64::NAN).max(f64::NEG_INFINITY)
        }
    }

    /// `log_interval`, writing its derivatives by `lo`, by `hi`, then by each parameter. They are 0
    /// where the interval has no mass, and for whole numbers.
    pub fn log_interval_gradient(self, lo: f64, hi: f64, params: &[f64], gradient: &mut [f64]) -> f64 {
        let gradient = &mut gradient[..2 + self.arity()];
        gradient.fill(0.0);
        let value = self.log_interval(lo, hi, params);
        if !value.is_finite() {
            return value;
        } else if self == Self::Flat {
            gradient.copy_from_slice(&[-1.0 / (hi - lo), 1.0 / (hi - lo)]);
            return value;
        }
        self.with_law(params, |law| {
            let (bottom, top) = law.support();
            // Each end, with the signed density there over the mass; 0 if it cuts nothing off.
            let ends = [(lo, -1.0), (hi, 1.0)].map(|(end, sign)| {
                let x = if law.is_discrete() { end.floor() } else { end };
                let cuts = x < top && (x > bottom || law.is_discrete());
                (x, if cuts { sign * (law.ln_density_anywhere(x) - value).exp() } else { 0.0 })
            });
            if !law.is_discrete() {
                (gradient[0], gradient[1]) = (ends[0].1, ends[1].1);
            }
            for index in (0..self.arity()).filter(|&index| !self.is_count(index)) {
                let cutting = ends.iter().filter(|(_, weight)| *weight != 0.0);
                let exact: Option<f64> = cutting.map(|&(x, weight)| Some(-weight * law.drift(x, index)?)).sum();
                gradient[2 + index] = exact.unwrap_or_else(|| self.interval_slope(lo, hi, params, index));
            }
        });
        value
    }

    /// The derivative of `log_interval` by one parameter, by differences.
    fn interval_slope(self, lo: f64, hi: f64, params: &[f64], index: usize) -> f64 {
        let at = params[index];
        let f = |value| {
            let mut moved = [0.0; 4];
            moved[..params.len()].copy_from_slice(params);
            moved[index] = value;
            self.log_interval(lo, hi, &moved[..params.len()])
        };
        let size = if self.check_parameter(index, -1.0).is_ok() { at.abs().max(1.0) } else { at };
        // A large shape moves the distribution by its own width in a step of about its square root.
        let central = numerics::slope(f, at, 1e-3 * size.min(5.0 * size.sqrt()));
        if central.is_finite() { central } else { (f(at + 1e-7) - f(at)) / 1e-7 }
    }

    /// A draw given `lo < X <= hi`, however far into a tail; NaN if the interval has no mass.
    pub fn draw_between(self, lo: f64, hi: f64, params: &[f64], rng: &mut Rng) -> f64 {
        if lo >= hi || lo.is_nan() || hi.is_nan() {
            return f64::NAN;
        }
        let draw = |law: &dyn Law| {
            let x = match (self, params) {
                (Self::Flat, _) if (hi - lo).is_finite() => lo + (hi - lo) * draw::uniform(rng),
                (Self::Flat, _) => f64::NAN,
                (Self::Normal, &[mean, precision]) => draw::normal_between(mean, precision, (lo, hi), rng),
                // A few plain draws cost less than one inversion, and either way the law is right.
                _ => (0..4)
                    .map(|_| law.draw(rng))
                    .find(|&x| lo < x && x <= hi)
                    .unwrap_or_else(|| draw_by_inversion(law, lo, hi, rng)),
            };
            let (least, most) = if law.is_discrete() { (lo.floor() + 1.0, hi.floor()) } else { (lo.next_up(), hi) };
            if x.is_nan() { x } else { law.inside(x).max(least).min(most) }
        };
        self.with_law(params, draw).unwrap_or(f64::NAN)
    }
}
