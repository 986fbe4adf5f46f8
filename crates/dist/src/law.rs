//! What one scalar distribution, with its parameters given, must say about itself.

use crate::{Rng, invert, parameter::is_whole};
use polya_math::ln_1m_exp;

/// The derivatives of a log density: by the value, then by each parameter.
pub(crate) type Slopes = [f64; 5];

/// Pads a law's derivatives to the common length.
#[inline(always)]
pub(crate) fn slopes<const N: usize>(known: [f64; N]) -> Slopes {
    std::array::from_fn(|i| if i < N { known[i] } else { 0.0 })
}

/// `x / y`, which is 0 whenever `x` is: the derivative of `x_ln_y`.
#[inline(always)]
pub(crate) fn over(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x / y }
}

/// A point of a cdf, as the logs of the mass at or below it and of the mass above it. The smaller
/// of the two carries the digits.
#[derive(Clone, Copy)]
pub(crate) struct Tails {
    pub lower: f64,
    pub upper: f64,
}

impl Tails {
    pub fn from_lower(lower: f64) -> Self {
        let lower = if lower > 0.0 { 0.0 } else { lower };
        Self { lower, upper: ln_1m_exp(lower) }
    }

    pub fn from_upper(upper: f64) -> Self {
        Self::from_lower(upper).swapped()
    }

    /// Keeps the smaller of two tails that were computed separately.
    pub fn from_smaller(lower: f64, upper: f64) -> Self {
        if lower < upper { Self::from_lower(lower) } else { Self::from_upper(upper) }
    }

    /// For a law symmetric about 0, given the log of the mass further from 0 than `z`.
    pub fn symmetric(z: f64, ln_outside: f64) -> Self {
        let left = Self::from_lower(ln_outside - std::f64::consts::LN_2);
        if z < 0.0 { left } else { left.swapped() }
    }

    pub fn swapped(self) -> Self {
        Self { lower: self.upper, upper: self.lower }
    }

    /// The log of the smaller tail, and its side: -1 for the lower, 1 for the upper.
    pub fn smaller(self) -> (f64, f64) {
        if self.lower < self.upper { (self.lower, -1.0) } else { (self.upper, 1.0) }
    }
}

impl From<(f64, f64)> for Tails {
    fn from((lower, upper): (f64, f64)) -> Self {
        Self { lower, upper }
    }
}

pub(crate) const REAL_LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// Except in `support`, the parameters are valid; `x` is finite and in the support.
pub(crate) trait Law {
    fn is_discrete(&self) -> bool {
        false
    }

    /// The closed hull; the widest possible if some parameters are NaN.
    fn support(&self) -> (f64, f64) {
        (0.0, f64::INFINITY)
    }

    fn ln_density(&self, x: f64) -> f64;

    /// Derivatives by whole numbers are 0.
    fn slopes(&self, x: f64) -> Slopes;

    /// `x` is below the top of the support and, if the law is continuous, above the bottom.
    fn tails(&self, x: f64) -> Tails;

    /// Minus the derivative of the cdf by a parameter, over the density, if it has a closed form.
    /// For a continuous law, this is how fast the quantile at `x` moves.
    fn drift(&self, _x: f64, _parameter: usize) -> Option<f64> {
        None
    }

    /// Neither tail of `target` is empty.
    fn quantile(&self, target: Tails) -> f64 {
        if self.is_discrete() { invert::discrete(self, target) } else { invert::continuous(self, target) }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.quantile(Tails::from_lower(-crate::draw::exponential(rng)))
    }

    fn typical(&self) -> f64;

    /// `ln_density` for any `x`.
    #[inline]
    fn ln_density_anywhere(&self, x: f64) -> f64 {
        let (bottom, top) = self.support();
        let possible = bottom <= x && x <= top && if self.is_discrete() { is_whole(x) } else { x.is_finite() };
        // `max` turns the NaN of an overflow into zero density.
        if possible { self.ln_density(x).max(f64::NEG_INFINITY) } else { f64::NEG_INFINITY }
    }

    /// `tails` for any `x`.
    fn tails_anywhere(&self, x: f64) -> Tails {
        let (bottom, top) = self.support();
        if x.is_nan() {
            Tails::from_lower(x)
        } else if x >= top {
            Tails::from_lower(0.0)
        } else if x < bottom || (x == bottom && !self.is_discrete()) {
            Tails::from_upper(0.0)
        } else {
            self.tails(if self.is_discrete() { x.floor() } else { x })
        }
    }

    /// The nearest value strictly inside a continuous support, or within a discrete one.
    #[inline]
    fn inside(&self, x: f64) -> f64 {
        let (mut bottom, mut top) = self.support();
        if !self.is_discrete() && bottom.next_up() < top {
            // The reciprocal of a subnormal overflows, so those are avoided too.
            bottom = if bottom == 0.0 && top > 1e-300 { f64::MIN_POSITIVE } else { bottom.next_up() };
            top = top.next_down();
        }
        if x.is_nan() { x } else { x.max(bottom).min(top).min(f64::MAX) }
    }
}
