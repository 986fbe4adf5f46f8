//! Learns, during warm-up, how much the data say about each of a set of random effects.
//!
//! The likelihood of an effect `x` is taken to be about `exp(pull * x - information * x^2 / 2)`.

use polya_dist::{Rng, draw};
use polya_graph::UnknownId;
use polya_tile::Evaluator;

#[derive(Clone)]
pub struct Centring {
    pub effects: Vec<UnknownId>,
    pub informations: Vec<UnknownId>,
    pub pulls: Vec<UnknownId>,
    /// Varies in the effects.
    pub likelihood: Evaluator,
}

impl Centring {
    /// Moves the estimates by `weight` towards the likelihood's slope and curvature at the state.
    pub fn learn(&mut self, state: &mut [f64], weight: f64, rng: &mut Rng) {
        let here: Vec<f64> = self.effects.iter().map(|&id| state[id as usize]).collect();
        // With random signs, the effects' influence on each other's slopes averages out.
        let nudge = |&x: &f64| x + 1e-6 * (1.0 + x.abs()) * if draw::uniform(rng) < 0.5 { -1.0 } else { 1.0 };
        let nearby: Vec<f64> = here.iter().map(nudge).collect();
        let (mut slopes, mut nearby_slopes) = (vec![0.0; here.len()], vec![0.0; here.len()]);
        self.likelihood.load(state);
        self.likelihood.gradient(&here, &mut slopes);
        self.likelihood.gradient(&nearby, &mut nearby_slopes);
        for i in 0..here.len() {
            let curvature = (slopes[i] - nearby_slopes[i]) / (nearby[i] - here[i]);
            let (information, pull) = (self.informations[i] as usize, self.pulls[i] as usize);
            if curvature.is_finite() {
                let curvature = curvature.max(0.0);
                state[information] += weight * (curvature - state[information]);
                state[pull] += weight * (curvature * here[i] + slopes[i] - state[pull]);
            }
        }
    }
}
