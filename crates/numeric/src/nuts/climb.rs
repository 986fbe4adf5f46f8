//! Tells when a chain has stopped climbing towards the bulk of its target.

use serde::{Deserialize, Serialize};

/// The climb is over after this many transitions without a clear rise in the log density.
const CALM: u32 = 5;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Climb {
    best: Option<f64>,
    calm: u32,
}

impl Climb {
    /// Takes in the log density at the next draw.
    pub fn is_over_at(&mut self, log_density: f64, dim: usize) -> bool {
        let rose = self.best.is_none_or(|best| log_density > best + 1.0 + (0.25 * dim as f64).sqrt());
        (self.best, self.calm) = if rose { (Some(log_density), 0) } else { (self.best, self.calm + 1) };
        self.calm >= CALM
    }
}
