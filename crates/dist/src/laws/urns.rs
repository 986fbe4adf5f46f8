//! Counts of dependent draws, whose cdfs are sums.

use crate::law::{Law, Slopes, Tails, slopes};
use crate::{Rng, draw};
use polya_math::{digamma, ln_beta, ln_choose};

pub(crate) struct BetaBinomial {
    pub a: f64,
    pub b: f64,
    pub trials: f64,
}

impl BetaBinomial {
    /// The log of the mass from 0 to `x`, by the ratio of each term to the last.
    fn ln_lower_tail(&self, x: f64) -> f64 {
        let Self { a, b, trials } = *self;
        let (mut ln_unit, mut term, mut sum) = (self.ln_density(0.0), 1.0, 1.0);
        for k in (0..x as u64).map(|k| k as f64) {
            term *= (trials - k) / (k + 1.0) * (a + k) / (b + (trials - k - 1.0));
            sum += term;
            if sum > 1e50 {
                (ln_unit, term, sum) = (ln_unit + f64::ln(sum), term / sum, 1.0);
            }
        }
        ln_unit + f64::ln(sum)
    }
}

impl Law for BetaBinomial {
    fn is_discrete(&self) -> bool {
        true
    }

    fn support(&self) -> (f64, f64) {
        (0.0, self.trials.min(f64::INFINITY))
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { a, b, trials } = *self;
        ln_choose(trials, x) + ln_beta(a + x, b + (trials - x)) - ln_beta(a, b)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { a, b, trials } = *self;
        let shared = digamma(a + b) - digamma(a + b + trials);
        slopes([0.0, shared + digamma(a + x) - digamma(a), shared + digamma(b + (trials - x)) - digamma(b)])
    }

    fn tails(&self, x: f64) -> Tails {
        let Self { a, b, trials } = *self;
        let lower = self.ln_lower_tail(x);
        let mirrored = Self { a: b, b: a, trials };
        if lower < -0.01 {
            Tails::from_lower(lower)
        } else {
            Tails::from_upper(mirrored.ln_lower_tail(trials - x - 1.0))
        }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        draw::binomial(self.trials, draw::beta(self.a, self.b, rng), rng)
    }

    fn typical(&self) -> f64 {
        let Self { a, b, trials } = *self;
        (trials * a / (a + b)).round()
    }
}

/// Fisher's non-central law: of `drawn` items, how many are among the first `n1`, at odds `psi`.
pub(crate) struct Hypergeometric {
    pub n1: f64,
    pub n2: f64,
    pub drawn: f64,
    pub psi: f64,
}

impl Hypergeometric {
    fn ln_weight(&self, k: f64) -> f64 {
        ln_choose(self.n1, k) + ln_choose(self.n2, self.drawn - k) + k * self.psi.ln()
    }

    /// The weight of `k + 1` over that of `k`, which falls as `k` grows.
    fn ratio(&self, k: f64) -> f64 {
        self.psi * ((self.n1 - k) / (k + 1.0)) * ((self.drawn - k) / (self.n2 - self.drawn + k + 1.0))
    }

    fn mode(&self) -> f64 {
        let (mut least, mut most) = self.support();
        while most - least > f64::EPSILON * most {
            let middle = (0.5 * (least + most)).floor();
            if self.ratio(middle) > 1.0 {
                least = middle + 1.0;
            } else {
                most = middle;
            }
        }
        least
    }

    /// The values from `start` in one direction, with weights relative to its own, while they count.
    fn walk(&self, start: f64, upwards: bool) -> impl Iterator<Item = (f64, f64)> {
        let next = move |&(k, weight): &(f64, f64)| {
            let (neighbour, ratio) =
                if upwards { (k + 1.0, self.ratio(k)) } else { (k - 1.0, 1.0 / self.ratio(k - 1.0)) };
            (weight * ratio > 1e-20 && neighbour != k).then_some((neighbour, weight * ratio))
        };
        std::iter::successors(Some((start, 1.0)), next)
    }

    /// Every value that counts, with its weight relative to the mode's.
    fn weights(&self) -> impl Iterator<Item = (f64, f64)> {
        let mode = self.mode();
        self.walk(mode, true).chain(self.walk(mode, false).skip(1))
    }

    /// The log of the mass at `k` times `factor`.
    fn ln_mass(&self, k: f64, factor: f64) -> f64 {
        self.ln_weight(k) - self.ln_weight(self.mode()) + (factor / total(self.weights())).ln()
    }
}

impl Law for Hypergeometric {
    fn is_discrete(&self) -> bool {
        true
    }

    fn support(&self) -> (f64, f64) {
        let Self { n1, n2, drawn, .. } = *self;
        ((drawn - n2).max(0.0), n1.min(drawn).min(f64::INFINITY))
    }

    fn ln_density(&self, x: f64) -> f64 {
        self.ln_mass(x, 1.0)
    }

    fn slopes(&self, x: f64) -> Slopes {
        let gap: f64 = self.weights().map(|(k, weight)| (x - k) * weight).sum();
        slopes([0.0, 0.0, 0.0, 0.0, gap / total(self.weights()) / self.psi])
    }

    fn tails(&self, x: f64) -> Tails {
        if x < self.mode() {
            Tails::from_lower(self.ln_mass(x, total(self.walk(x, false))))
        } else {
            Tails::from_upper(self.ln_mass(x + 1.0, total(self.walk(x + 1.0, true))))
        }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        let mut left = draw::uniform(rng) * total(self.weights());
        let found = self.weights().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        found.map_or_else(|| self.mode(), |(k, _)| k)
    }

    fn typical(&self) -> f64 {
        self.mode()
    }
}

fn total(weights: impl Iterator<Item = (f64, f64)>) -> f64 {
    weights.map(|(_, weight)| weight).sum()
}
