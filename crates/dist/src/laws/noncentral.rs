//! The non-central chi-square and t, as mixtures summed or integrated in logs.

use super::{ChiSquare, inverse_root_mean_square};
use crate::law::{Law, REAL_LINE, Slopes, Tails, slopes};
use crate::numerics::{ln_integral, ln_series, slope};
use crate::{Rng, draw, invert};
use polya_math::{LN_SQRT_2PI, ln_phi, ln_poisson_term};

pub(crate) struct NoncentralChiSquare {
    pub df: f64,
    pub noncentrality: f64,
}

impl NoncentralChiSquare {
    /// The log of the mean of `exp(f)` over the central laws that this is a Poisson mixture of.
    fn mix(&self, f: impl Fn(ChiSquare) -> f64) -> f64 {
        ln_series(|j| ln_poisson_term(j, 0.5 * self.noncentrality) + f(ChiSquare { df: self.df + 2.0 * j }))
    }
}

impl Law for NoncentralChiSquare {
    fn ln_density(&self, x: f64) -> f64 {
        self.mix(|central| central.ln_density(x))
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { df, noncentrality } = *self;
        let with_df = |df| Self { df, ..*self }.ln_density(x);
        let raised = (with_df(df + 2.0) - with_df(df)).exp();
        slopes([
            0.5 * ((df - 2.0 + noncentrality * raised) / x - 1.0),
            slope(with_df, df, 1e-3 * df.min(df.sqrt())),
            0.5 * (raised - 1.0),
        ])
    }

    fn tails(&self, x: f64) -> Tails {
        let lower = self.mix(|central| central.tails(x).lower);
        if lower < -0.7 {
            Tails::from_lower(lower)
        } else {
            Tails::from_upper(self.mix(|central| central.tails(x).upper))
        }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        let df = self.df + 2.0 * draw::poisson(0.5 * self.noncentrality, rng);
        ChiSquare { df }.draw(rng)
    }

    fn typical(&self) -> f64 {
        self.df + self.noncentrality
    }
}

/// A normal with this location and precision, over the root mean square `s` of `df` standard ones.
pub(crate) struct NoncentralT {
    pub location: f64,
    pub precision: f64,
    pub df: f64,
}

impl NoncentralT {
    /// The log of the mean of `exp(f(z, ln s))`, where `z` is the standard normal that gives `x`.
    fn mix(&self, x: f64, f: impl Fn(f64, f64) -> f64) -> f64 {
        let (half, root) = (0.5 * self.df, self.precision.sqrt());
        let at_one = self.df.ln() + ln_poisson_term(half, half);
        let integrand = |u: f64| half * (2.0 * u - (2.0 * u).exp_m1()) + f((x * u.exp() - self.location) * root, u);
        at_one + ln_integral(integrand, -(x.abs() * root).ln().max(0.0))
    }
}

impl Law for NoncentralT {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.mix(x, |z, ln_s| ln_s - 0.5 * z * z) + 0.5 * self.precision.ln() - LN_SQRT_2PI
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { location, precision, df } = *self;
        let mean = |f: fn(f64, f64) -> f64| self.mix(x, f);
        let total = mean(|z, ln_s| ln_s - 0.5 * z * z);
        let s = (mean(|z, ln_s| 2.0 * ln_s - 0.5 * z * z) - total).exp();
        let square = (mean(|z, ln_s| 3.0 * ln_s - 0.5 * z * z) - total).exp();
        let by_x = precision * (location * s - x * square);
        let by_location = precision * (x * s - location);
        // Scaling x and the location together is the same as changing the precision.
        let by_precision = 0.5 * (1.0 + x * by_x + location * by_location) / precision;
        let by_df = slope(|df| Self { df, ..*self }.ln_density(x), df, 1e-3 * df);
        slopes([by_x, by_location, by_precision, by_df])
    }

    fn tails(&self, x: f64) -> Tails {
        let side = (x - self.location).signum();
        let beyond = Tails::from_upper(self.mix(x, |z, _| ln_phi(-side * z)));
        if side > 0.0 { beyond } else { beyond.swapped() }
    }

    fn quantile(&self, target: Tails) -> f64 {
        let root = self.precision.sqrt();
        invert::continuous(&Self { location: self.location * root, precision: 1.0, df: self.df }, target) / root
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        (self.location + draw::normal(rng) / self.precision.sqrt()) * inverse_root_mean_square(self.df, rng)
    }

    fn typical(&self) -> f64 {
        self.location
    }
}
