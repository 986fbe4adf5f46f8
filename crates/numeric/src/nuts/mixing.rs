//! A running estimate of how slowly the slowest coordinate mixes, from its squared jumps.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixing {
    /// Draws seen, less what has been forgotten.
    count: f64,
    gradients: f64,
    mean: Vec<f64>,
    /// Sums of squared deviations from the mean, and of squared jumps.
    spread: Vec<f64>,
    jumps: Vec<f64>,
    origin: Vec<f64>,
}

impl Mixing {
    pub fn new(dim: usize) -> Self {
        let zeros = vec![0.0; dim];
        Self {
            count: 0.0,
            gradients: 0.0,
            mean: zeros.clone(),
            spread: zeros.clone(),
            jumps: zeros.clone(),
            origin: zeros,
        }
    }

    pub fn depart(&mut self, from: &[f64]) {
        self.origin.copy_from_slice(from);
    }

    pub fn arrive(&mut self, to: &[f64], gradients: u32) {
        self.count += 1.0;
        self.gradients += f64::from(gradients);
        let share = self.count.recip();
        let sums = self.mean.iter_mut().zip(&mut self.spread).zip(&mut self.jumps);
        for (((mean, spread), jumps), (from, to)) in sums.zip(self.origin.iter().zip(to)) {
            let deviation = to - *mean;
            *mean += share * deviation;
            *spread += (1.0 - share) * deviation * deviation;
            *jumps += (to - from) * (to - from);
        }
    }

    /// Keeps this share of the weight of the past.
    pub fn fade(&mut self, share: f64) {
        self.count *= share;
        self.gradients *= share;
        self.spread.iter_mut().chain(&mut self.jumps).for_each(|sum| *sum *= share);
    }

    pub fn count(&self) -> f64 {
        self.count
    }

    /// Transitions per effective draw, taking each coordinate as a first-order autoregression.
    pub fn autocorrelation_time(&self) -> f64 {
        // jumps / spread = 2 (1 - rho), and the time is (1 + rho) / (1 - rho).
        let ratio = |(spread, jumps): (&f64, &f64)| if *jumps > 0.0 { spread / jumps } else { self.count };
        let slowest = self.spread.iter().zip(&self.jumps).map(ratio).fold(0.0, f64::max);
        // The largest of many noisy estimates is too large by about this factor.
        let luck = ((2.0 * (self.mean.len().max(1) as f64).ln()) / self.count.max(1.0)).sqrt();
        (4.0 * slowest / (1.0 + luck.min(1.0) * 1.5) - 1.0).max(0.5)
    }

    pub fn mean_gradients(&self) -> f64 {
        self.gradients / self.count
    }

    pub fn gradients_per_effective_draw(&self) -> f64 {
        self.autocorrelation_time() * self.mean_gradients()
    }
}
