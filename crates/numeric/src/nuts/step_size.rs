//! Finds the step size that gives a wanted acceptance rate, by stochastic approximation.

use serde::{Deserialize, Serialize};

/// The rate of rejection at which a well-behaved target mixes best for its gradients.
const USUAL_REJECTION: f64 = 0.13;
const LEAST_REJECTION: f64 = 0.015;
/// Any step suits a normal target. Three of this size pass half of an orbit, and longer ones would come back round.
const LONGEST: f64 = 1.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepSize {
    pub value: f64,
    /// The rate of rejection aimed at.
    rejection: f64,
    /// The inverse of the gain. It grows only once the search has gone both ways, so a step that is
    /// far off is corrected at full speed.
    confidence: f64,
    /// How many updates in a row went up (positive) or down.
    run: i32,
}

impl StepSize {
    pub fn new(value: f64) -> Self {
        Self { value, rejection: USUAL_REJECTION, confidence: 1.0, run: 0 }
    }

    pub fn scale(&mut self, factor: f64) {
        self.value = (self.value * factor).clamp(1e-30, LONGEST);
    }

    /// Far from the bulk, a leaf is either surely accepted or surely not.
    pub fn approach(&mut self, accept: f64) {
        self.scale((1.5 * (accept - 0.7)).exp());
    }

    pub fn update(&mut self, accept: f64) {
        // Rejection grows with the square of the step, which gives Newton's step in its log.
        let error = 0.5 * (1.0 - (1.0 - accept) / self.rejection);
        let sign = if error > 0.0 { 1 } else { -1 };
        self.run = if self.run.signum() == sign { self.run + sign } else { sign };
        // Rejections come in rare bursts when few are wanted, so a long rise is then no surprise.
        let surprising = if sign > 0 { (0.8 / self.rejection) as i32 } else { 4 };
        if self.run.abs() <= surprising || (sign > 0 && self.value == LONGEST) {
            self.confidence += 1.0;
        } else {
            self.confidence = (0.8 * self.confidence).max(1.5);
        }
        self.scale((1.3 * error / self.confidence).clamp(-0.7, 0.5).exp());
    }

    /// Lets the step move again after the metric has changed, from the trust of so many updates.
    pub fn loosen(&mut self, confidence: f64) {
        self.confidence = self.confidence.min(confidence).max(1.0);
        self.run = 0;
    }

    pub fn is_settled(&self) -> bool {
        self.confidence >= 8.0
    }

    /// Aims at fewer rejections after a divergence.
    pub fn take_care(&mut self) {
        let rejection = (0.7 * self.rejection).max(LEAST_REJECTION);
        self.scale((rejection / self.rejection).sqrt());
        self.rejection = rejection;
    }

    /// From zero, before any divergence, to one when the step is as careful as it gets.
    pub fn care(&self) -> f64 {
        (self.rejection / USUAL_REJECTION).ln() / (LEAST_REJECTION / USUAL_REJECTION).ln()
    }
}
