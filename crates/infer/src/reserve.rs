//! Slice sampling of a NUTS block's coordinates, held in reserve for a density that NUTS finds hard.
//!
//! One step size cannot suit a funnel, a heavy tail or a wall, but a slice finds its own scale. If warm-up shows such
//! trouble, both moves are tried in turn, and the mix that needs the fewest operations for an effective draw is kept.

use std::sync::{Arc, LazyLock};

use polya_dist::Rng;
use polya_numeric::{Nuts, Transition};
use serde::{Deserialize, Serialize};

use crate::{Colour, Kernel, SingleSite, decode, encode};

/// NUTS is in trouble if an effective draw takes more gradients than this, or if this share of trajectories fail.
const TROUBLE: (f64, f64) = (150.0, 0.015);
/// A block of at most so many coordinates is also suspect if its tuning took so many transitions, as on a curved ridge.
const SMALL_AND_ROUGH: (usize, u32) = (12, 80);
/// Tuning is cut short for a trial once it has had this many transitions and this many gradients.
const LONG_TUNING: (u32, u64) = (200, 40_000);
/// A trial's sweeps to tune the slices, and in all.
const TRIAL: (u32, u32) = (20, 120);
/// Operations spent on a draw whatever the moves are.
const DRAW_COST: f64 = 8_000.0;
/// Jumps overrate slices where many coordinates drift together, so NUTS keeps this share of the work.
const LEAST_NUTS_SHARE: f64 = 0.3;

type Compile = Box<dyn FnOnce() -> SingleSite + Send>;

#[derive(Clone)]
pub struct Reserve {
    /// Compiled when the first chain needs them.
    fresh: Arc<LazyLock<SingleSite, Compile>>,
    slices: Option<SingleSite>,
    stage: Stage,
}

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    Watching { transitions: u32, gradients: u64, failures: u32 },
    Trial(Trial),
    Settled { mix: Mix, sweeps: u32 },
}

/// A sweep has so many passes of slices, and one sweep in every `period` has a transition of NUTS.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Mix {
    period: u32,
    passes: u32,
}

const NUTS_ALONE: Mix = Mix { period: 1, passes: 0 };

/// Sums over the measured sweeps. Pairs are for NUTS and for the slices.
#[derive(Clone, Serialize, Deserialize)]
struct Trial {
    sweeps: u32,
    /// Whether there are regions where NUTS would stick, which the jumps of a short trial do not show.
    is_rough: bool,
    costs: [f64; 2],
    coordinates: Vec<Movement>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Movement {
    mean: f64,
    spread: f64,
    jumps: [f64; 2],
}

impl Reserve {
    pub fn new(compile: impl FnOnce() -> Vec<Colour> + Send + 'static) -> Reserve {
        let compile: Compile = Box::new(|| SingleSite { chart: None, colours: compile() });
        let stage = Stage::Watching { transitions: 0, gradients: 0, failures: 0 };
        Reserve { fresh: Arc::new(LazyLock::new(compile)), slices: None, stage }
    }

    pub(crate) fn nuts_is_due(&self) -> bool {
        !matches!(self.stage, Stage::Settled { mix, sweeps } if sweeps % mix.period != 0)
    }

    pub(crate) fn is_adapted(&self) -> bool {
        !matches!(self.stage, Stage::Trial(_))
    }

    /// Notes a transition of NUTS from `from` to `to`, and starts a trial if that is called for.
    pub(crate) fn watch(&mut self, nuts: &mut Nuts, transition: &Transition, from: &[f64], to: &[f64], cost: f64) {
        match &mut self.stage {
            Stage::Watching { transitions, gradients, failures } if nuts.has_arrived() => {
                *transitions += 1;
                *gradients += u64::from(transition.gradients);
                *failures += u32::from(transition.divergent || transition.left_support);
                let is_rough = f64::from(*failures) > 1.0 + TROUBLE.1 * f64::from(*transitions)
                    || (to.len() <= SMALL_AND_ROUGH.0 && *transitions >= SMALL_AND_ROUGH.1);
                let is_tuned = nuts.is_adapted() || (*transitions >= LONG_TUNING.0 && *gradients >= LONG_TUNING.1);
                if is_tuned && (is_rough || nuts.gradients_per_effective_draw().is_some_and(|g| g > TROUBLE.0)) {
                    let coordinates = vec![Movement::default(); to.len()];
                    self.stage = Stage::Trial(Trial { sweeps: 0, is_rough, costs: [0.0; 2], coordinates });
                    self.slices = Some(SingleSite::clone(&self.fresh));
                }
            }
            Stage::Trial(trial) => trial.note(0, from, to.iter().copied(), cost * f64::from(transition.gradients)),
            _ => {}
        }
    }

    /// Makes this sweep's passes over the coordinates, whose values are `position`.
    pub(crate) fn step(&mut self, nuts: &mut Nuts, state: &mut [f64], ids: &[u32], position: &[f64], rng: &mut Rng) {
        let mut pass = |state: &mut [f64]| self.slices.as_mut().map_or(0.0, |slices| slices.pass(state, rng));
        match &mut self.stage {
            Stage::Watching { .. } => {}
            Stage::Settled { mix, sweeps } => {
                (0..mix.passes).for_each(|_| _ = pass(state));
                *sweeps = (*sweeps + 1) % mix.period;
            }
            Stage::Trial(trial) => {
                let cost = pass(state);
                trial.note(1, position, ids.iter().map(|&id| state[id as usize]), cost);
                trial.sweeps += 1;
                let is_hopeless = trial.sweeps == TRIAL.0 + 3 && trial.costs[1] > 30.0 * trial.costs[0];
                if trial.sweeps == TRIAL.1 || is_hopeless {
                    self.finish_adaptation();
                    if !is_hopeless {
                        nuts.finish_adaptation();
                    }
                }
            }
        }
    }

    pub(crate) fn finish_adaptation(&mut self) {
        let mix = match &self.stage {
            Stage::Settled { .. } => return,
            Stage::Trial(trial) if trial.sweeps > 2 * TRIAL.0 => trial.best_mix(),
            _ => NUTS_ALONE,
        };
        self.stage = Stage::Settled { mix, sweeps: 0 };
        self.slices.iter_mut().for_each(Kernel::finish_adaptation);
    }

    pub(crate) fn save(&self) -> Vec<u8> {
        encode(&(&self.stage, self.slices.as_ref().map(Kernel::save)))
    }

    pub(crate) fn restore(&mut self, saved: &[u8], state: &[f64]) -> Option<()> {
        let slices: Option<Vec<u8>>;
        (self.stage, slices) = decode(saved)?;
        self.slices = None;
        slices.map_or(Some(()), |saved| self.slices.insert(SingleSite::clone(&self.fresh)).restore(&saved, state))
    }
}

impl Trial {
    fn note(&mut self, mover: usize, from: &[f64], to: impl Iterator<Item = f64>, cost: f64) {
        let Some(earlier) = self.sweeps.checked_sub(TRIAL.0) else { return };
        self.costs[mover] += cost;
        let count = f64::from(2 * earlier) + mover as f64 + 1.0;
        for ((movement, from), to) in self.coordinates.iter_mut().zip(from).zip(to) {
            let deviation = to - movement.mean;
            movement.mean += deviation / count;
            movement.spread += deviation * (to - movement.mean);
            movement.jumps[mover] += (to - from).powi(2);
        }
    }

    fn best_mix(&self) -> Mix {
        let costs = self.costs.map(|cost| cost / f64::from(self.sweeps - TRIAL.0));
        // A move leaves an autocorrelation of 1 - jumps / spread, since the spread is summed over both moves.
        let decays = |movement: &Movement| movement.jumps.map(|jumps| -(1.0 - (jumps / movement.spread).min(0.9)).ln());
        let decays: Vec<[f64; 2]> = self.coordinates.iter().map(decays).collect();
        let cost_of_effective_draw = |&Mix { period, passes }: &Mix| {
            let counts = [1.0 / f64::from(period), f64::from(passes)];
            let (of_nuts, of_slices) = (counts[0] * costs[0], counts[1] * costs[1]);
            let lacks_slices = self.is_rough && passes == 0 && costs[1] < 4.0 * costs[0];
            let decay = decays.iter().map(|of| counts[0] * of[0] + counts[1] * of[1]).fold(f64::INFINITY, f64::min);
            let is_least_mix = period == 1 && passes == 1 && self.is_rough;
            let starves_nuts = !is_least_mix && of_nuts < LEAST_NUTS_SHARE * (of_nuts + of_slices);
            let is_ruled_out = lacks_slices || starves_nuts;
            if is_ruled_out { f64::INFINITY } else { (of_nuts + of_slices + DRAW_COST) / (0.5 * decay).tanh() }
        };
        let mixes = [1, 2, 4, 8, 16].into_iter().flat_map(|period| [1, 2, 4].map(|passes| Mix { period, passes }));
        let cheaper = |a: &Mix, b: &Mix| cost_of_effective_draw(a).total_cmp(&cost_of_effective_draw(b));
        std::iter::once(NUTS_ALONE).chain(mixes).min_by(cheaper).unwrap_or(NUTS_ALONE)
    }
}
