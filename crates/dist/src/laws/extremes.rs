//! Laws of maxima and of excesses over a threshold.

use crate::law::{Law, Slopes, Tails, slopes};
use std::f64::consts::LN_2;

pub(crate) struct Pareto {
    pub shape: f64,
    pub minimum: f64,
}

impl Pareto {
    fn ln_ratio(&self, x: f64) -> f64 {
        let excess = (x - self.minimum) / self.minimum;
        if excess.is_finite() { excess.ln_1p() } else { x.ln() - self.minimum.ln() }
    }
}

impl Law for Pareto {
    fn support(&self) -> (f64, f64) {
        (self.minimum.max(0.0), f64::INFINITY)
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.shape.ln() - x.ln() - self.shape * self.ln_ratio(x)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { shape, minimum } = *self;
        slopes([-(shape + 1.0) / x, 1.0 / shape - self.ln_ratio(x), shape / minimum])
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from_upper(-self.shape * self.ln_ratio(x))
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some([-x * self.ln_ratio(x) / self.shape, x / self.minimum][parameter])
    }

    fn quantile(&self, target: Tails) -> f64 {
        self.minimum * (-target.upper / self.shape).exp()
    }

    fn typical(&self) -> f64 {
        self.quantile(Tails::from_lower(-LN_2))
    }
}

/// `y = ln(1 + shape z) / shape`, where `z = (x - location) / scale`. It is exponential under the
/// generalised Pareto law, and Gumbel under the extreme-value law.
struct Reduction {
    location: f64,
    scale: f64,
    shape: f64,
}

impl Reduction {
    fn standardise(&self, x: f64) -> (f64, f64) {
        let z = (x - self.location) / self.scale;
        (z, (self.shape * z).max(-1.0))
    }

    fn reduce(&self, x: f64) -> f64 {
        let (z, w) = self.standardise(x);
        if w.abs() < 1e-17 || self.shape == 0.0 { z } else { w.ln_1p() / self.shape }
    }

    fn restore(&self, y: f64) -> f64 {
        self.location + self.scale * if self.shape == 0.0 { y } else { (self.shape * y).exp_m1() / self.shape }
    }

    /// Where `1 + shape z` is 0: the top of the support for a negative shape, or else the bottom.
    fn end(&self) -> f64 {
        self.location - self.scale / self.shape
    }

    fn top(&self) -> f64 {
        if self.shape < 0.0 { self.end().min(f64::INFINITY) } else { f64::INFINITY }
    }

    /// The log density that `x` has if `y` is exponential.
    fn ln_density(&self, y: f64) -> f64 {
        -self.scale.ln() - if self.shape == -1.0 { 0.0 } else { (1.0 + self.shape) * y }
    }

    /// The derivatives of `y` by `x` and by each parameter.
    fn slopes_of_reduced(&self, x: f64) -> [f64; 4] {
        let (z, w) = self.standardise(x);
        let by_x = 1.0 / (self.scale * (1.0 + w));
        let by_shape = if w.abs() < 1e-3 {
            z * z * (-0.5 + w * (2.0 / 3.0 + w * (-0.75 + w * 0.8)))
        } else {
            (z / (1.0 + w) - self.reduce(x)) / self.shape
        };
        [by_x, -by_x, -z * by_x, by_shape]
    }

    /// The derivatives of `ln_density` plus a term whose derivative by `y` is `extra`.
    fn slopes(&self, x: f64, extra: f64) -> Slopes {
        let mut all = self.slopes_of_reduced(x).map(|slope| slope * (extra - 1.0 - self.shape));
        all[2] -= 1.0 / self.scale;
        all[3] -= self.reduce(x);
        slopes(all)
    }

    fn drift(&self, x: f64, parameter: usize) -> f64 {
        let slopes = self.slopes_of_reduced(x);
        -slopes[1 + parameter] / slopes[0]
    }
}

pub(crate) struct GeneralizedExtremeValue {
    pub location: f64,
    pub scale: f64,
    pub shape: f64,
}

impl GeneralizedExtremeValue {
    fn reduction(&self) -> Reduction {
        Reduction { location: self.location, scale: self.scale, shape: self.shape }
    }
}

impl Law for GeneralizedExtremeValue {
    fn support(&self) -> (f64, f64) {
        let bottom = if self.shape > 0.0 { self.reduction().end() } else { f64::NEG_INFINITY };
        (bottom.max(f64::NEG_INFINITY), self.reduction().top())
    }

    fn ln_density(&self, x: f64) -> f64 {
        let y = self.reduction().reduce(x);
        self.reduction().ln_density(y) - (-y).exp()
    }

    fn slopes(&self, x: f64) -> Slopes {
        self.reduction().slopes(x, (-self.reduction().reduce(x)).exp())
    }

    fn tails(&self, x: f64) -> Tails {
        let y = self.reduction().reduce(x);
        if y > 40.0 { Tails::from_upper(-y) } else { Tails::from_lower(-(-y).exp()) }
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some(self.reduction().drift(x, parameter))
    }

    fn quantile(&self, target: Tails) -> f64 {
        self.reduction().restore(if target.upper < -40.0 { -target.upper } else { -(-target.lower).ln() })
    }

    fn typical(&self) -> f64 {
        self.location
    }
}

pub(crate) struct GeneralizedPareto {
    pub location: f64,
    pub scale: f64,
    pub shape: f64,
}

impl GeneralizedPareto {
    fn reduction(&self) -> Reduction {
        Reduction { location: self.location, scale: self.scale, shape: self.shape }
    }
}

impl Law for GeneralizedPareto {
    fn support(&self) -> (f64, f64) {
        (self.location.max(f64::NEG_INFINITY), self.reduction().top())
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.reduction().ln_density(self.reduction().reduce(x))
    }

    fn slopes(&self, x: f64) -> Slopes {
        self.reduction().slopes(x, 0.0)
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from_upper(-self.reduction().reduce(x))
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some(self.reduction().drift(x, parameter))
    }

    fn quantile(&self, target: Tails) -> f64 {
        self.reduction().restore(-target.upper)
    }

    fn typical(&self) -> f64 {
        self.reduction().restore(LN_2)
    }
}
