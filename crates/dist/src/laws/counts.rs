//! Counts of independent events.

use crate::law::{Law, Slopes, Tails, over, slopes};
use crate::{Rng, draw};
use polya_math::{
    digamma, ln_binomial_term, ln_incomplete_beta, ln_incomplete_gamma, ln_poisson_term, x_ln_1p_y, x_ln_y,
};

pub(crate) struct Bernoulli {
    pub probability: f64,
}

impl Law for Bernoulli {
    fn is_discrete(&self) -> bool {
        true
    }

    fn support(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn ln_density(&self, x: f64) -> f64 {
        if x == 1.0 { self.probability.ln() } else { (-self.probability).ln_1p() }
    }

    fn slopes(&self, x: f64) -> Slopes {
        slopes([0.0, 1.0 / (self.probability - (1.0 - x))])
    }

    fn tails(&self, _x: f64) -> Tails {
        Tails::from_upper(self.probability.ln())
    }

    fn drift(&self, _x: f64, _parameter: usize) -> Option<f64> {
        Some(1.0 / (1.0 - self.probability))
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        f64::from(draw::uniform(rng) < self.probability)
    }

    fn typical(&self) -> f64 {
        self.probability.round()
    }
}

pub(crate) struct Binomial {
    pub probability: f64,
    pub trials: f64,
}

impl Law for Binomial {
    fn is_discrete(&self) -> bool {
        true
    }

    fn support(&self) -> (f64, f64) {
        (0.0, self.trials.min(f64::INFINITY))
    }

    fn ln_density(&self, x: f64) -> f64 {
        ln_binomial_term(x, self.trials - x, self.probability, 1.0 - self.probability)
    }

    fn slopes(&self, x: f64) -> Slopes {
        slopes([0.0, over(x, self.probability) - over(self.trials - x, 1.0 - self.probability)])
    }

    fn tails(&self, x: f64) -> Tails {
        ln_incomplete_beta(self.trials - x, x + 1.0, 1.0 - self.probability, self.probability).into()
    }

    fn drift(&self, x: f64, _parameter: usize) -> Option<f64> {
        Some((self.trials - x) / (1.0 - self.probability))
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        draw::binomial(self.trials, self.probability, rng)
    }

    fn typical(&self) -> f64 {
        (self.trials * self.probability).round()
    }
}

pub(crate) struct Poisson {
    pub mean: f64,
}

impl Law for Poisson {
    fn is_discrete(&self) -> bool {
        true
    }

    fn ln_density(&self, x: f64) -> f64 {
        ln_poisson_term(x, self.mean)
    }

    fn slopes(&self, x: f64) -> Slopes {
        slopes([0.0, over(x, self.mean) - 1.0])
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from(ln_incomplete_gamma(x + 1.0, self.mean)).swapped()
    }

    fn drift(&self, _x: f64, _parameter: usize) -> Option<f64> {
        Some(1.0)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        draw::poisson(self.mean, rng)
    }

    fn typical(&self) -> f64 {
        self.mean.floor()
    }
}

/// The failures before `size` successes.
pub(crate) struct NegativeBinomial {
    pub probability: f64,
    pub size: f64,
}

impl Law for NegativeBinomial {
    fn is_discrete(&self) -> bool {
        true
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { probability, size } = *self;
        if x == 0.0 {
            x_ln_y(size, probability)
        } else {
            (size / (size + x)).ln() + ln_binomial_term(size, x, probability, 1.0 - probability)
        }
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { probability, size } = *self;
        let rise = if x == 0.0 { 0.0 } else { digamma(size + x) - digamma(size) };
        slopes([0.0, size / probability - over(x, 1.0 - probability), probability.ln() + rise])
    }

    fn tails(&self, x: f64) -> Tails {
        let Self { probability, size } = *self;
        if size == 0.0 {
            Tails::from_lower(0.0)
        } else {
            ln_incomplete_beta(size, x + 1.0, probability, 1.0 - probability).into()
        }
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        (parameter == 0).then(|| -(x + self.size) / self.probability)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        let Self { probability, size } = *self;
        if size == 0.0 {
            return 0.0;
        }
        let mean = draw::gamma(size, rng) * (1.0 - probability) / probability;
        draw::poisson(mean.min(f64::MAX), rng)
    }

    fn typical(&self) -> f64 {
        (self.size * (1.0 - self.probability) / self.probability).floor()
    }
}

/// The failures before the first success.
pub(crate) struct Geometric0 {
    pub probability: f64,
}

impl Law for Geometric0 {
    fn is_discrete(&self) -> bool {
        true
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.probability.ln() + x_ln_1p_y(x, -self.probability)
    }

    fn slopes(&self, x: f64) -> Slopes {
        slopes([0.0, 1.0 / self.probability - over(x, 1.0 - self.probability)])
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from_upper(x_ln_1p_y(x + 1.0, -self.probability))
    }

    fn drift(&self, x: f64, _parameter: usize) -> Option<f64> {
        Some(-(x + 1.0) / self.probability)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        (draw::exponential(rng) / -(-self.probability).ln_1p()).floor()
    }

    fn typical(&self) -> f64 {
        (1.0 / self.probability - 1.0).floor()
    }
}

/// The trials up to the first success.
pub(crate) struct Geometric {
    pub probability: f64,
}

impl Geometric {
    fn failures(&self) -> Geometric0 {
        Geometric0 { probability: self.probability }
    }
}

impl Law for Geometric {
    fn is_discrete(&self) -> bool {
        true
    }

    fn support(&self) -> (f64, f64) {
        (1.0, f64::INFINITY)
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.failures().ln_density(x - 1.0)
    }

    fn slopes(&self, x: f64) -> Slopes {
        self.failures().slopes(x - 1.0)
    }

    fn tails(&self, x: f64) -> Tails {
        self.failures().tails(x - 1.0)
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        self.failures().drift(x - 1.0, parameter)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.failures().draw(rng) + 1.0
    }

    fn typical(&self) -> f64 {
        self.failures().typical() + 1.0
    }
}
