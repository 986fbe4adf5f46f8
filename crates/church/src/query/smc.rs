//! `smc-query`: a particle filter. Each particle runs to its next observation, and then the
//! particles are resampled if their weights have become uneven.

use polya_dist::{Rng, draw};

use super::weight::Weight;
use super::{Ending, Query, advance, check_rank};
use crate::error::{Result, limit_error, runtime_error};
use crate::law::uniform_index;
use crate::machine::Machine;
use crate::machine::state::State;
use crate::value::{Value, holds};

struct Particle {
    state: State,
    ending: Option<Ending>,
    weight: Weight,
    ancestor: usize,
}

/// Particles may be part of the way through their densities, so rank counts only at the end.
fn unranked(weight: Weight) -> Weight {
    let mut weight = weight;
    weight.densities = 0;
    weight
}

/// Systematic resampling: the index of the parent of each new particle, in order.
fn parents(shares: &[f64], rng: &mut Rng) -> Vec<usize> {
    let (count, mut parents) = (shares.len(), Vec::with_capacity(shares.len()));
    let mut reach = -draw::uniform(rng);
    for (index, share) in shares.iter().enumerate() {
        reach += share * count as f64;
        parents.resize((reach.ceil() as usize).clamp(parents.len(), count), index);
    }
    parents.resize(count, parents[parents.len() - 1]);
    parents
}

/// The mean weight, and each weight's share of the total.
fn shares(m: &Machine, weights: Vec<Weight>) -> Result<(f64, Vec<f64>)> {
    let total = weights.iter().fold(Weight::ZERO, |total, &weight| total + weight);
    if total.is_zero() {
        check_rank(m, u32::MAX)?;
        return Err(limit_error(format!(
            "all {} particles failed a condition. Use more particles, or see `polya explain` for how the conditions are treated",
            weights.len()
        )));
    }
    Ok((total.log() - (weights.len() as f64).ln(), weights.iter().map(|weight| weight.ratio(total)).collect()))
}

fn resample(m: &mut Machine, particles: &mut Vec<Particle>, parents: Vec<usize>) {
    let child = |parent: usize| {
        let parent = &mut particles[parent];
        let mut weight = Weight::ONE;
        weight.densities = parent.weight.densities;
        Particle { state: m.fork(&mut parent.state), ending: parent.ending.clone(), weight, ancestor: parent.ancestor }
    };
    *particles = parents.into_iter().map(child).collect();
}

/// `(samples log-evidence)`.
pub(super) fn filter(m: &mut Machine, query: &Query, count: usize, rng: &mut Rng) -> Result<Value> {
    if count == 0 {
        return Err(runtime_error("`smc-query` needs at least one particle"));
    }
    m.context_mut().pauses = true;
    m.note_method(|| "a particle filter, resampled between observations".into());
    let particle = |ancestor| Ok(Particle { state: query.start(m)?, ending: None, weight: Weight::ONE, ancestor });
    let mut particles = (0..count).map(particle).collect::<Result<Vec<_>>>()?;
    let is_running = |particle: &Particle| particle.ending.is_none() && !particle.weight.is_zero();
    let (mut log_evidence, mut rounds) = (0.0, 0_u64);
    while particles.iter().any(is_running) {
        let (log_mean, shares) = shares(m, particles.iter().map(|particle| unranked(particle.weight)).collect())?;
        if shares.iter().map(|share| share * share).sum::<f64>() * count as f64 > 2.0 {
            log_evidence += log_mean;
            resample(m, &mut particles, parents(&shares, rng));
        }
        for particle in particles.iter_mut().filter(|particle| is_running(particle)) {
            particle.ending = advance(m, query, &mut particle.state, &mut particle.weight, rng)?;
        }
        rounds += 1;
        m.report(|| format!("filtering: step {rounds}"));
    }
    let (log_mean, shares) = shares(m, particles.iter().map(|particle| particle.weight).collect())?;
    let mut chosen = parents(&shares, rng);
    check_rank(m, particles[chosen[0]].weight.densities)?;
    warn_if_collapsed(m, &particles, &chosen);
    (1..count).for_each(|index| chosen.swap(index, uniform_index(index + 1, rng)));
    let value = |index: usize| particles[index].ending.as_ref().map_or(Ok(Value::Void), |ending| ending.value(m, rng));
    let samples = chosen.into_iter().map(value).collect::<Result<Vec<_>>>()?;
    Ok(Value::list([Value::list(samples), Value::Num(log_evidence + log_mean)]))
}

/// A filter never moves a choice once it is made, so early ones are left with few distinct values.
fn warn_if_collapsed(m: &mut Machine, particles: &[Particle], chosen: &[usize]) {
    let ancestors = chosen.chunk_by(|&a, &b| particles[a].ancestor == particles[b].ancestor).count();
    let has_parameter = particles[chosen[0]].state.stack.iter().any(|value| value.holds() & holds::REAL != 0);
    if ancestors < 10.min(chosen.len() / 10) {
        let advice = if has_parameter { "; `mh-query` is better at continuous parameters" } else { "" };
        let message = format!(
            "fewer than 10 of the first particles have descendants, so the samples say little about the earliest choices{advice}"
        );
        m.warn(Some(m.context().span), &message);
    }
}
