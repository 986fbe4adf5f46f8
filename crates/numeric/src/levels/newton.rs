//! A Metropolis-Hastings step for each level of a colour, proposed around the end of a Newton step.
//!
//! On a normal conditional that is nearly an exact draw. The noise is Student's t, so that a level in a far tail is
//! never kept there by the improbability of the way back.

use polya_dist::{Rng, draw};

use super::Separable;

/// What a step costs, counting both its evaluations of the conditionals as one.
pub const GRADIENTS: u32 = 3;
/// With seven degrees of freedom, the density of the noise is a fourth power.
const FREEDOM: f64 = 7.0;
/// A Newton step overshoots where the curvature grows, so it is cut at a random length of at least this many scales.
const LEAST_REACH: f64 = 2.5;

/// A level's proposal. All but `start` and `log_density` are in units of its scale.
struct Proposal {
    start: f64,
    log_density: f64,
    scale: f64,
    reach: f64,
    noise: f64,
    jump: f64,
}

fn drift(scaled_slope: f64, reach: f64) -> f64 {
    if scaled_slope.is_nan() { 0.0 } else { scaled_slope.clamp(-reach, reach) }
}

/// Returns the levels that refused their steps.
pub fn step(
    target: &mut impl Separable,
    (colour, levels): (usize, &[usize]),
    precisions: &[f64],
    position: &mut [f64],
    rng: &mut Rng,
) -> Vec<usize> {
    let (mut slopes, mut refused) = (vec![0.0; position.len()], Vec::new());
    target.log_density_gradient(position, &mut slopes);
    let log_densities = target.conditionals(colour, position);
    let propose = |(&level, &log_density): (&usize, &f64)| {
        let (start, scale) = (position[level], precisions[level].sqrt().recip());
        let reach = LEAST_REACH / draw::uniform(rng).powi(2);
        let noise = draw::normal(rng) * (0.5 * FREEDOM / draw::gamma(0.5 * FREEDOM, rng)).sqrt();
        let jump = drift(scale * slopes[level], reach) + noise;
        position[level] += scale * jump;
        Proposal { start, log_density, scale, reach, noise, jump }
    };
    let proposals: Vec<Proposal> = levels.iter().zip(log_densities).map(propose).collect();
    target.log_density_gradient(position, &mut slopes);
    for ((&level, proposal), &log_density) in levels.iter().zip(proposals).zip(target.conditionals(colour, position)) {
        let noise_back = proposal.jump + drift(proposal.scale * slopes[level], proposal.reach);
        let odds_back = ((FREEDOM + proposal.noise.powi(2)) / (FREEDOM + noise_back.powi(2))).powi(4);
        let odds = (log_density - proposal.log_density).exp() * odds_back;
        let is_accepted = log_density.is_finite() && slopes[level].is_finite() && draw::uniform(rng) < odds;
        if !is_accepted {
            position[level] = proposal.start;
            refused.push(level);
        }
    }
    refused
}
