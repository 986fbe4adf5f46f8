//! Laws symmetric about a location, and the log-normal.

use super::{F, Gamma};
use crate::law::{Law, REAL_LINE, Slopes, Tails, over, slopes};
use crate::{Rng, draw, invert};
use polya_math::{LN_SQRT_2PI, digamma, ln_beta, ln_factorial, ln_phi, probit_of_ln, softplus};
use std::f64::consts::LN_2;

pub(crate) struct Normal {
    pub mean: f64,
    pub precision: f64,
}

impl Law for Normal {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { mean, precision } = *self;
        0.5 * (precision.ln() - precision * (x - mean) * (x - mean)) - LN_SQRT_2PI
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { mean, precision } = *self;
        let gap = x - mean;
        slopes([-precision * gap, precision * gap, 0.5 * (1.0 / precision - gap * gap)])
    }

    fn tails(&self, x: f64) -> Tails {
        let z = (x - self.mean) * self.precision.sqrt();
        Tails::symmetric(z, ln_phi(-z.abs()) + LN_2)
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some([1.0, 0.5 * (self.mean - x) / self.precision][parameter])
    }

    fn quantile(&self, target: Tails) -> f64 {
        let (tail, side) = target.smaller();
        self.mean - side * probit_of_ln(tail) / self.precision.sqrt()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.mean + draw::normal(rng) / self.precision.sqrt()
    }

    fn typical(&self) -> f64 {
        self.mean
    }
}

pub(crate) struct LogNormal {
    pub meanlog: f64,
    pub precision: f64,
}

impl LogNormal {
    fn of_log(&self) -> Normal {
        Normal { mean: self.meanlog, precision: self.precision }
    }
}

impl Law for LogNormal {
    fn ln_density(&self, x: f64) -> f64 {
        if x == 0.0 { f64::NEG_INFINITY } else { self.of_log().ln_density(x.ln()) - x.ln() }
    }

    fn slopes(&self, x: f64) -> Slopes {
        let mut slopes = self.of_log().slopes(x.ln());
        slopes[0] = (slopes[0] - 1.0) / x;
        slopes
    }

    fn tails(&self, x: f64) -> Tails {
        self.of_log().tails(x.ln())
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some(x * self.of_log().drift(x.ln(), parameter)?)
    }

    fn quantile(&self, target: Tails) -> f64 {
        self.of_log().quantile(target).exp()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.of_log().draw(rng).exp()
    }

    fn typical(&self) -> f64 {
        self.meanlog.exp()
    }
}

pub(crate) struct DoubleExponential {
    pub location: f64,
    pub rate: f64,
}

impl Law for DoubleExponential {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.rate.ln() - LN_2 - self.rate * (x - self.location).abs()
    }

    fn slopes(&self, x: f64) -> Slopes {
        let gap = x - self.location;
        let pull = self.rate * over(gap, gap.abs());
        slopes([-pull, pull, 1.0 / self.rate - gap.abs()])
    }

    fn tails(&self, x: f64) -> Tails {
        let z = (x - self.location) * self.rate;
        Tails::symmetric(z, -z.abs())
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some([1.0, (self.location - x) / self.rate][parameter])
    }

    fn quantile(&self, target: Tails) -> f64 {
        let (tail, side) = target.smaller();
        self.location - side * (tail + LN_2) / self.rate
    }

    fn typical(&self) -> f64 {
        self.location
    }
}

pub(crate) struct Logistic {
    pub location: f64,
    pub rate: f64,
}

impl Law for Logistic {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        let z = (x - self.location).abs() * self.rate;
        self.rate.ln() - z - 2.0 * softplus(-z)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { location, rate } = *self;
        let gap = x - location;
        let pull = (0.5 * gap * rate).tanh();
        slopes([-rate * pull, rate * pull, 1.0 / rate - gap * pull])
    }

    fn tails(&self, x: f64) -> Tails {
        let z = (x - self.location) * self.rate;
        Tails { lower: -softplus(-z), upper: -softplus(z) }
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some([1.0, (self.location - x) / self.rate][parameter])
    }

    fn quantile(&self, target: Tails) -> f64 {
        self.location + (target.lower - target.upper) / self.rate
    }

    fn typical(&self) -> f64 {
        self.location
    }
}

pub(crate) struct StudentT {
    pub location: f64,
    pub precision: f64,
    pub df: f64,
}

impl StudentT {
    /// `ln(z^2 / df)`, which does not overflow.
    fn ln_ratio(&self, x: f64) -> f64 {
        2.0 * (x - self.location).abs().ln() + self.precision.ln() - self.df.ln()
    }

    /// `ln(1 + z^2 / df)`.
    fn ln_spread(&self, x: f64) -> f64 {
        let ratio = self.precision * (x - self.location).powi(2) / self.df;
        if ratio.is_finite() { ratio.ln_1p() } else { softplus(self.ln_ratio(x)) }
    }
}

impl Law for StudentT {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { precision, df, .. } = *self;
        0.5 * ((precision / df).ln() - (df + 1.0) * self.ln_spread(x)) - ln_beta(0.5 * df, 0.5)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { location, precision, df } = *self;
        let gap = x - location;
        let pull = (df + 1.0) / (df / (precision * gap) + gap);
        let by_df = digamma(0.5 * (df + 1.0)) - digamma(0.5 * df) - self.ln_spread(x) + (pull * gap - 1.0) / df;
        slopes([-pull, pull, 0.5 * (1.0 - pull * gap) / precision, 0.5 * by_df])
    }

    fn tails(&self, x: f64) -> Tails {
        let square = F { df1: 1.0, df2: self.df };
        Tails::symmetric(x - self.location, square.tails_at_log_odds(self.ln_ratio(x)).upper)
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        [1.0, 0.5 * (self.location - x) / self.precision].get(parameter).copied()
    }

    fn quantile(&self, target: Tails) -> f64 {
        let standard = Self { location: 0.0, precision: 1.0, df: self.df };
        self.location + invert::continuous(&standard, target) / self.precision.sqrt()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.location + draw::normal(rng) * inverse_root_mean_square(self.df, rng) / self.precision.sqrt()
    }

    fn typical(&self) -> f64 {
        self.location
    }
}

/// A draw of `sqrt(df / chi-square)`, which turns a normal into a t.
pub(crate) fn inverse_root_mean_square(df: f64, rng: &mut Rng) -> f64 {
    (0.5 * ((0.5 * df).ln() - draw::ln_gamma_variate(0.5 * df, rng))).exp()
}

pub(crate) struct ExponentialPower {
    pub location: f64,
    pub precision: f64,
    pub power: f64,
}

impl ExponentialPower {
    /// The law of `|x - location|^power`.
    fn of_power(&self) -> Gamma {
        Gamma { shape: 1.0 / self.power, rate: 0.5 * self.precision }
    }
}

impl Law for ExponentialPower {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { location, precision, power } = *self;
        let rate = 0.5 * precision;
        rate.ln() / power - LN_2 - ln_factorial(1.0 / power) - rate * (x - location).abs().powf(power)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { location, precision, power } = *self;
        let gap = x - location;
        let energy = 0.5 * precision * gap.abs().powf(power);
        let pull = over(power * energy, gap);
        let by_power = (digamma(1.0 + 1.0 / power) - (0.5 * precision).ln()) / (power * power)
            - polya_math::x_ln_y(energy, gap.abs());
        slopes([-pull, pull, (1.0 / power - energy) / precision, by_power])
    }

    fn tails(&self, x: f64) -> Tails {
        let gap = x - self.location;
        Tails::symmetric(gap, self.of_power().tails_at_log(self.power * gap.abs().ln()).upper)
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        [1.0, (self.location - x) / (self.power * self.precision)].get(parameter).copied()
    }

    fn quantile(&self, target: Tails) -> f64 {
        let (tail, side) = target.smaller();
        let size = self.of_power().ln_quantile(Tails::from_upper(tail + LN_2));
        self.location + side * (size / self.power).exp()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        let size = (self.of_power().ln_draw(rng) / self.power).exp();
        self.location + size.copysign(draw::uniform(rng) - 0.5)
    }

    fn typical(&self) -> f64 {
        self.location
    }
}
