//! What an effective draw costs, and how many sweeps to make for each draw that is kept.

use crate::limits::{CHEAP_CAUTION, DRAW_BUDGET, MOST_CHEAP_REPEATS, TRUSTED_TIME};

/// About how many operations it takes to store and summarise a draw of this many unknowns, if not all are monitored.
pub fn draw_cost(unknowns: usize) -> f64 {
    6000.0 + 400.0 * unknowns.min(200) as f64
}

/// A step that may be repeated for each draw.
#[derive(Clone, Copy)]
pub struct Repeatable {
    /// The operations of a draw with no steps, and of one step.
    pub fixed_cost: f64,
    pub cost: f64,
    /// The autocorrelation of draws with no steps between them, and the factor that each step puts on it.
    pub lag: f64,
    pub decay: f64,
}

impl Repeatable {
    /// A sweep with this autocorrelation time, taken as a first-order autoregression.
    pub fn sweep(draw_cost: f64, cost: f64, time: f64) -> Repeatable {
        Repeatable { fixed_cost: draw_cost, cost, lag: 1.0, decay: ((time - 1.0) / (time + 1.0)).max(0.0) }
    }

    /// The operations of an effective draw, with `count` steps for each draw.
    pub fn price(self, count: u32) -> f64 {
        let lag = self.lag * self.decay.powf(count.into());
        (self.fixed_cost + f64::from(count) * self.cost) * (1.0 + lag) / (1.0 - lag)
    }

    pub fn cheapest_count(self, most: u32) -> u32 {
        (1..=most).min_by(|&a, &b| self.price(a).total_cmp(&self.price(b))).unwrap_or(1)
    }

    pub fn least_price(self) -> f64 {
        self.price(self.cheapest_count(MOST_CHEAP_REPEATS))
    }

    /// The count that makes a run of the usual length worth trusting, as far as the budget allows.
    pub fn trusted_count(self) -> u32 {
        let count = |(time, budget): (f64, f64)| {
            let needed = (((time - 1.0) / (time + 1.0)).ln() / self.decay.ln()).ceil();
            needed.min(budget / self.cost).max(1.0) as u32
        };
        count((TRUSTED_TIME, DRAW_BUDGET)).max(count(CHEAP_CAUTION))
    }
}
