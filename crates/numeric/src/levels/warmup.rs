//! The course of warm-up: an approach to the bulk, then a trial that decides whether this sampler is kept.

use serde::{Deserialize, Serialize};

use super::Partition;
use crate::Transition;
use crate::nuts::{Climb, Mixing};

/// The subspace is fitted after this many transitions, and again at each doubling until the chain arrives.
const FIRST_FIT: u32 = 4;
/// The transitions of a trial, and the fewest that can tell anything where a planned warm-up is short.
const TRIAL: (u32, u32) = (50, 20);
const SHORTEST: u64 = 100;
/// Shared coordinates that seem slow may still have been drifting in, so the subspace is fitted again for another trial.
const MOST_TRIALS: u32 = 3;
/// With a longer autocorrelation time, a run of the usual length would have too few effective draws.
const LONGEST_TIME: f64 = 6.0;
/// A level that refuses this share of its steps is frozen.
const MOST_REFUSED: f64 = 0.95;
/// On an easy target, NUTS takes about this many gradients for an effective draw, times the fourth root of the dimension.
const NUTS_GRADIENTS: f64 = 7.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Warmup {
    /// The transitions still to come, if the caller has said.
    pub remaining: Option<u64>,
    done: u32,
    since_arrival: u32,
    trials: u32,
    phase: Phase,
}

#[derive(Clone, Serialize, Deserialize)]
enum Phase {
    Approach(Climb),
    /// The shared coordinates are also watched apart, since a slow one could pass for the unluckiest of the many levels.
    Trial {
        done: u32,
        shared: Box<Mixing>,
        all: Box<Mixing>,
        /// The steps refused at each coordinate. NUTS stirs a frozen level enough to hide it from `all`.
        refusals: Vec<u8>,
    },
    Judged {
        is_kept: bool,
    },
}

impl Default for Phase {
    fn default() -> Phase {
        Phase::Approach(Climb::default())
    }
}

impl Warmup {
    /// Whether a planned warm-up leaves no time for an approach, a trial, and the tuning of NUTS if that fails.
    pub fn is_too_short(&self) -> bool {
        self.remaining.is_some_and(|left| u64::from(self.done) + left < SHORTEST)
    }

    pub fn has_arrived(&self) -> bool {
        self.since_arrival > 0
    }

    /// The share of the latest measurement in a mean that forgets the approach.
    pub fn weight_of_latest(&self) -> f64 {
        if self.has_arrived() { 1.0 / f64::from(1 + self.since_arrival) } else { 1.0 }
    }

    pub fn refit_is_due(&self) -> bool {
        match self.phase {
            Phase::Approach(_) => !self.has_arrived() && self.done >= FIRST_FIT && self.done.is_power_of_two(),
            Phase::Trial { done, .. } => done == 0,
            Phase::Judged { .. } => false,
        }
    }

    pub fn start_trial(&mut self, shared: usize, dim: usize) {
        self.since_arrival = self.since_arrival.max(1);
        self.phase = Phase::Trial {
            done: 0,
            shared: Mixing::new(shared).into(),
            all: Mixing::new(dim).into(),
            refusals: vec![0; dim],
        };
    }

    /// Whether the sampler is kept, once the trial is over.
    pub fn verdict(&self) -> Option<bool> {
        if let Phase::Judged { is_kept } = self.phase { Some(is_kept) } else { None }
    }

    pub fn count_refusals(&mut self, levels: &[usize]) {
        if let Phase::Trial { refusals, .. } = &mut self.phase {
            levels.iter().for_each(|&level| refusals[level] += 1);
        }
    }

    pub fn watch(&mut self, partition: &Partition, position: &[f64], transition: &Transition) {
        self.done = self.done.saturating_add(1);
        self.remaining = self.remaining.map(|left| left.saturating_sub(1));
        match &mut self.phase {
            Phase::Approach(climb) => {
                // Until the first fit, a chain that creeps looks like one that has arrived.
                let is_calm = self.done > FIRST_FIT && climb.is_over_at(transition.log_density, position.len());
                self.since_arrival += u32::from(is_calm || self.since_arrival > 0);
            }
            Phase::Trial { done, shared, all, refusals } => {
                let own: Vec<f64> = partition.shared.iter().map(|&place| position[place]).collect();
                for (mixing, draw) in [(&mut *shared, &own[..]), (&mut *all, position)] {
                    if *done > 0 {
                        mixing.arrive(draw, transition.gradients);
                    }
                    mixing.depart(draw);
                }
                (*done, self.since_arrival) = (*done + 1, self.since_arrival + 1);
                let is_urgent = *done >= TRIAL.1 && self.remaining.is_some_and(|left| left <= u64::from(self.done));
                if *done < TRIAL.0 && !is_urgent {
                    return;
                }
                self.trials += 1;
                if shared.autocorrelation_time() > LONGEST_TIME && self.trials < MOST_TRIALS && !is_urgent {
                    return self.start_trial(own.len(), position.len());
                }
                let time = shared.autocorrelation_time().max(all.autocorrelation_time());
                // What slows alternate draws slows NUTS too, by about the square root.
                let cost = all.mean_gradients() * time.sqrt();
                let all_move = refusals.iter().all(|&refused| f64::from(refused) < MOST_REFUSED * f64::from(*done));
                let is_kept =
                    all_move && time <= LONGEST_TIME && cost <= NUTS_GRADIENTS * (position.len() as f64).powf(0.25);
                self.phase = Phase::Judged { is_kept };
            }
            Phase::Judged { .. } => {}
        }
    }
}
