//! Ratios of gammas.

use super::gamma::{Gamma, LN_TINY};
use crate::Rng;
use crate::law::{Law, Slopes, Tails, slopes};
use polya_math::{digamma, ln_beta, ln_incomplete_beta, sigmoid, softplus, x_ln_y};

pub(crate) struct F {
    pub df1: f64,
    pub df2: f64,
}

impl F {
    /// The log odds of the beta variable that `x` maps to.
    fn log_odds(&self, x: f64) -> f64 {
        x.ln() + (self.df1 / self.df2).ln()
    }

    pub(super) fn tails_at_log_odds(&self, t: f64) -> Tails {
        let (a, b) = (0.5 * self.df1, 0.5 * self.df2);
        if t < LN_TINY {
            Tails::from_lower(a * t - a.ln() - ln_beta(a, b))
        } else if t > -LN_TINY {
            Tails::from_upper(-b * t - b.ln() - ln_beta(a, b))
        } else {
            ln_incomplete_beta(a, b, sigmoid(t), sigmoid(-t)).into()
        }
    }
}

impl Law for F {
    fn ln_density(&self, x: f64) -> f64 {
        let (a, b) = (0.5 * self.df1, 0.5 * self.df2);
        a * (a / b).ln() + x_ln_y(a - 1.0, x) - (a + b) * softplus(self.log_odds(x)) - ln_beta(a, b)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let (a, b, t) = (0.5 * self.df1, 0.5 * self.df2, self.log_odds(x));
        let by_t = a * sigmoid(-t) - b * sigmoid(t);
        let shared = digamma(a + b);
        slopes([
            (by_t - 1.0) / x,
            0.5 * (by_t / a - softplus(-t) + shared - digamma(a)),
            0.5 * (-by_t / b - softplus(t) + shared - digamma(b)),
        ])
    }

    fn tails(&self, x: f64) -> Tails {
        self.tails_at_log_odds(self.log_odds(x))
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        let mut ln_mean_square = |df: f64| Gamma { shape: 0.5 * df, rate: 0.5 * df }.ln_draw(rng);
        (ln_mean_square(self.df1) - ln_mean_square(self.df2)).exp()
    }

    fn typical(&self) -> f64 {
        1.0
    }
}

/// A precision whose standard deviation is half-t.
pub(crate) struct ScaledGamma {
    pub scale: f64,
    pub df: f64,
}

impl ScaledGamma {
    /// The law of `scale^2 x`.
    fn of_scaled(&self) -> F {
        F { df1: self.df, df2: 1.0 }
    }
}

impl Law for ScaledGamma {
    fn ln_density(&self, x: f64) -> f64 {
        self.of_scaled().ln_density(self.scale.powi(2) * x) + 2.0 * self.scale.ln()
    }

    fn slopes(&self, x: f64) -> Slopes {
        let square = self.scale * self.scale;
        let [by_scaled, by_df, ..] = self.of_scaled().slopes(square * x);
        slopes([square * by_scaled, 2.0 * (self.scale * x * by_scaled + 1.0 / self.scale), by_df])
    }

    fn tails(&self, x: f64) -> Tails {
        self.of_scaled().tails(self.scale.powi(2) * x)
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        (parameter == 0).then(|| -2.0 * x / self.scale)
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.of_scaled().draw(rng) / self.scale.powi(2)
    }

    fn typical(&self) -> f64 {
        self.scale.powi(-2)
    }
}
