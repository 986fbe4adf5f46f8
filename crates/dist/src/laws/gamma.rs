//! The gamma law and its powers.

use crate::law::{Law, Slopes, Tails, over, slopes};
use crate::{Rng, draw};
use polya_math::{digamma, ln_factorial, ln_gamma, ln_incomplete_gamma, ln_poisson_term, x_ln_y};

/// Below this logarithm a number nears underflow, and a cdf there is the first term of its series.
pub(super) const LN_TINY: f64 = -700.0;

pub(crate) struct Gamma {
    pub shape: f64,
    pub rate: f64,
}

impl Gamma {
    /// The tails at `exp(ln_x)`, which may underflow.
    pub(super) fn tails_at_log(&self, ln_x: f64) -> Tails {
        let ln_scaled = ln_x + self.rate.ln();
        if ln_scaled < LN_TINY {
            Tails::from_lower(self.shape * ln_scaled - ln_factorial(self.shape))
        } else {
            ln_incomplete_gamma(self.shape, ln_scaled.exp()).into()
        }
    }

    pub(super) fn ln_quantile(&self, target: Tails) -> f64 {
        let if_tiny = (target.lower + ln_factorial(self.shape)) / self.shape;
        let ln_scaled =
            if if_tiny < -40.0 { if_tiny } else { Self { shape: self.shape, rate: 1.0 }.quantile(target).ln() };
        ln_scaled - self.rate.ln()
    }

    pub(super) fn ln_draw(&self, rng: &mut Rng) -> f64 {
        draw::ln_gamma_variate(self.shape, rng) - self.rate.ln()
    }
}

impl Law for Gamma {
    fn ln_density(&self, x: f64) -> f64 {
        let Self { shape, rate } = *self;
        if shape > 1e3 {
            rate.ln() + ln_poisson_term(shape - 1.0, rate * x)
        } else {
            shape * rate.ln() + x_ln_y(shape - 1.0, x) - rate * x - ln_gamma(shape)
        }
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { shape, rate } = *self;
        slopes([over(shape - 1.0, x) - rate, rate.ln() + x.ln() - digamma(shape), shape / rate - x])
    }

    fn tails(&self, x: f64) -> Tails {
        if (self.rate * x).is_normal() {
            ln_incomplete_gamma(self.shape, self.rate * x).into()
        } else {
            self.tails_at_log(x.ln())
        }
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        (parameter == 1).then(|| -x / self.rate)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        if self.shape >= 1.0 { draw::gamma(self.shape, rng) / self.rate } else { self.ln_draw(rng).exp() }
    }

    fn typical(&self) -> f64 {
        self.shape / self.rate
    }
}

pub(crate) struct ChiSquare {
    pub df: f64,
}

impl ChiSquare {
    fn as_gamma(&self) -> Gamma {
        Gamma { shape: 0.5 * self.df, rate: 0.5 }
    }
}

impl Law for ChiSquare {
    fn ln_density(&self, x: f64) -> f64 {
        self.as_gamma().ln_density(x)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let [by_x, by_shape, ..] = self.as_gamma().slopes(x);
        slopes([by_x, 0.5 * by_shape])
    }

    fn tails(&self, x: f64) -> Tails {
        self.as_gamma().tails(x)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.as_gamma().draw(rng)
    }

    fn typical(&self) -> f64 {
        self.df
    }
}

pub(crate) struct Exponential {
    pub rate: f64,
}

impl Law for Exponential {
    fn ln_density(&self, x: f64) -> f64 {
        self.rate.ln() - self.rate * x
    }

    fn slopes(&self, x: f64) -> Slopes {
        slopes([-self.rate, 1.0 / self.rate - x])
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from_upper(-self.rate * x)
    }

    fn drift(&self, x: f64, _parameter: usize) -> Option<f64> {
        Some(-x / self.rate)
    }

    fn quantile(&self, target: Tails) -> f64 {
        -target.upper / self.rate
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        draw::exponential(rng) / self.rate
    }

    fn typical(&self) -> f64 {
        1.0 / self.rate
    }
}

pub(crate) struct Weibull {
    pub shape: f64,
    pub rate: f64,
}

impl Weibull {
    /// The law of `x^shape`.
    fn of_power(&self) -> Gamma {
        Gamma { shape: 1.0, rate: self.rate }
    }
}

impl Law for Weibull {
    fn ln_density(&self, x: f64) -> f64 {
        let Self { shape, rate } = *self;
        shape.ln() + rate.ln() + x_ln_y(shape - 1.0, x) - rate * x.powf(shape)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { shape, rate } = *self;
        let power = x.powf(shape);
        let hazard = rate * power;
        slopes([
            over(shape - 1.0, x) - shape * rate * x.powf(shape - 1.0),
            1.0 / shape + (1.0 - hazard) * x.ln(),
            1.0 / rate - power,
        ])
    }

    fn tails(&self, x: f64) -> Tails {
        let hazard = self.rate * x.powf(self.shape);
        if hazard.is_normal() { Tails::from_upper(-hazard) } else { self.of_power().tails_at_log(self.shape * x.ln()) }
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some(-x / self.shape * [x.ln(), 1.0 / self.rate][parameter])
    }

    fn quantile(&self, target: Tails) -> f64 {
        let ln_hazard = if target.lower < LN_TINY { target.lower } else { (-target.upper).ln() };
        ((ln_hazard - self.rate.ln()) / self.shape).exp()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        (draw::exponential(rng) / self.rate).powf(1.0 / self.shape)
    }

    fn typical(&self) -> f64 {
        self.rate.powf(-1.0 / self.shape)
    }
}

pub(crate) struct GeneralizedGamma {
    pub shape: f64,
    pub rate: f64,
    pub power: f64,
}

impl GeneralizedGamma {
    /// The law of `(rate x)^power`.
    fn of_power(&self) -> Gamma {
        Gamma { shape: self.shape, rate: 1.0 }
    }
}

impl Law for GeneralizedGamma {
    fn ln_density(&self, x: f64) -> f64 {
        let Self { shape, rate, power } = *self;
        (power * rate).ln() + x_ln_y(power * shape - 1.0, rate * x) - (rate * x).powf(power) - ln_gamma(shape)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { shape, rate, power } = *self;
        let ln_scaled = (rate * x).ln();
        let shortfall = shape - (power * ln_scaled).exp();
        slopes([
            (power * shortfall - 1.0) / x,
            power * ln_scaled - digamma(shape),
            power * shortfall / rate,
            1.0 / power + shortfall * ln_scaled,
        ])
    }

    fn tails(&self, x: f64) -> Tails {
        self.of_power().tails_at_log(self.power * (self.rate * x).ln())
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        [None, Some(-x / self.rate), Some(-x * (self.rate * x).ln() / self.power)][parameter]
    }

    fn quantile(&self, target: Tails) -> f64 {
        (self.of_power().ln_quantile(target) / self.power).exp() / self.rate
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        (self.of_power().ln_draw(rng) / self.power).exp() / self.rate
    }

    fn typical(&self) -> f64 {
        self.shape.powf(1.0 / self.power) / self.rate
    }
}
