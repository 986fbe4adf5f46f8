//! The course of warm-up: when to refit the metric, and when to stop.
//!
//! Warm-up runs in stages, and the metric is refitted to the last two at the end of each. While the
//! chain *approaches* the bulk, stages are a few transitions long and trees are shallow. Once it
//! *settles* they grow by half each time, until the slowest coordinate has had enough effective
//! draws for the metric and for any trouble to show.

use serde::{Deserialize, Serialize};

use super::climb::Climb;
use super::fit::{self, Budget};
use super::leapfrog::Stop;
use super::metric::{Metric, leapfrog_cost};
use super::mixing::Mixing;
use super::secants::Secants;
use super::step_size::StepSize;
use super::trajectory::{MOST_DEPTH, Outcome, State};

const FIRST_DEPTH: u32 = 3;
const LONGEST_APPROACH: u32 = 300;
const FIRST_SETTLED_STAGE: u32 = 10;
/// The transitions that the step size needs after a refit.
const TAIL: u32 = 12;
/// The effective draws that warm-up waits for on a Gaussian; a rough target needs up to 14 times more.
const EFFECTIVE_DRAWS: f64 = 15.0;
/// Settled transitions that warm-up takes at least, for each doubling of the dimension past the second number. The spread
/// of many effects creeps, and over a shorter stretch it passes for a coordinate that mixes well in a narrow range.
const LEAST_SETTLED: (f64, f64) = (16.0, 16.0);
/// In comparing the means of two stages, each coordinate is allowed this autocorrelation time.
const ALLOWED_TIME: f64 = 3.0;
/// In a hurry, these stand for the effective draws, the allowed time and the most doublings that count.
const HURRIED: (f64, f64, f64) = (5.0, 10.0, 2.0);
/// Beyond this many transitions, even a hard target counts as adapted.
const LONGEST: u32 = 1000;

/// What one stage has seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Stage {
    length: u32,
    done: u32,
    leapfrogs: f64,
    /// Trajectories cut short by the limit on depth.
    cut: u32,
    divergences: u32,
    /// The mean of the log density, and its sum of squared deviations.
    mean: f64,
    spread: f64,
    /// The same for each coordinate.
    moments: Vec<(f64, f64)>,
}

impl Stage {
    fn observe(&mut self, position: &[f64]) {
        self.moments.resize(position.len(), (0.0, 0.0));
        let share = f64::from(self.done).recip();
        for ((mean, spread), x) in self.moments.iter_mut().zip(position) {
            let deviation = x - *mean;
            *mean += share * deviation;
            *spread += deviation * (x - *mean);
        }
    }

    /// Whether some coordinate's mean has moved since an earlier stage by more than chance explains among them all.
    fn has_crept_from(&self, earlier: &Stage, allowed_time: f64) -> bool {
        let counts = [self.done, earlier.done].map(f64::from);
        let squared_errors = 9.0 + 2.0 * (self.moments.len() as f64).ln();
        let allowed = squared_errors * allowed_time / (counts[0] * counts[1]);
        let mut pairs = self.moments.iter().zip(&earlier.moments);
        pairs.any(|(now, before)| (now.0 - before.0).powi(2) > allowed * (now.1 + before.1))
    }

    fn mean_leapfrogs(&self) -> f64 {
        self.leapfrogs / f64::from(self.done.max(1))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Phase {
    Approach(Climb),
    Settled,
}

/// What warm-up tunes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuning {
    pub metric: Metric,
    pub step: StepSize,
    /// Whether the metric comes from the bulk, so that steps may take the target for a normal with that covariance.
    pub is_fitted: bool,
}

impl Tuning {
    /// For a target that is about standard normal.
    pub fn round(dim: usize) -> Tuning {
        Tuning {
            metric: Metric::diagonal(&vec![1.0; dim]),
            step: StepSize::new((dim as f64).powf(-0.25)),
            is_fitted: true,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warmup {
    pub secants: Secants,
    pub most_depth: u32,
    /// The transitions still to come, if the caller has said.
    pub remaining: Option<u32>,
    pub is_hurried: bool,
    gradient_cost: f64,
    done: u32,
    /// Those of the transitions that came from the bulk, in the present coordinates.
    settled: u32,
    phase: Phase,
    stage: Stage,
    last_stage: Stage,
    /// Rough nanoseconds spent on trajectories and not yet matched by fitting.
    allowance: f64,
    /// Whether the latest refit was the last that is needed.
    metric_is_final: bool,
    adapted: bool,
    /// The tuning before the latest refit, for a warm-up that ends before the step has caught up.
    fallback: Option<Tuning>,
}

impl Warmup {
    pub fn new(dim: usize, gradient_cost: f64) -> Self {
        Self {
            secants: Secants::new(dim),
            most_depth: FIRST_DEPTH,
            remaining: None,
            is_hurried: false,
            gradient_cost,
            done: 0,
            settled: 0,
            phase: Phase::Approach(Climb::default()),
            stage: Stage { length: 1, ..Stage::default() },
            last_stage: Stage::default(),
            allowance: 0.0,
            metric_is_final: false,
            adapted: false,
            fallback: None,
        }
    }

    /// Forgets what was seen, but not that the chain is in the bulk.
    pub fn settle_afresh(&mut self, dim: usize) {
        let Self { most_depth, remaining, done, allowance, .. } = *self;
        let stage = Stage { length: FIRST_SETTLED_STAGE, ..Stage::default() };
        let fresh = Self::new(dim, self.gradient_cost);
        *self = Self { most_depth, remaining, done, allowance, stage, phase: Phase::Settled, ..fresh };
    }

    /// Keeps the metric for a first stage of full trajectories, and waits for no spread to stop creeping.
    pub fn expect_round_target(&mut self) {
        (self.done, self.settled, self.most_depth) = (1, LONGEST, FIRST_DEPTH + 3);
        self.stage.length = 2 * FIRST_SETTLED_STAGE;
    }

    pub fn is_fresh(&self) -> bool {
        self.done == 0
    }

    pub fn is_approaching(&self) -> bool {
        matches!(self.phase, Phase::Approach(_))
    }

    pub fn is_adapted(&self) -> bool {
        self.adapted
    }

    /// How many leaves lie between recorded secants.
    pub fn stride(&self) -> u32 {
        let leapfrogs = self.last_stage.mean_leapfrogs() as u32;
        if self.is_approaching() { 2.max(leapfrogs / 6) } else { 4.max(leapfrogs / 3) }
    }

    /// The tuning to sample with, if it is not the current one.
    pub fn finish(self, tuning: &Tuning) -> Option<Tuning> {
        self.fallback.filter(|_| !tuning.step.is_settled())
    }

    pub fn learn(&mut self, outcome: &Outcome, state: &State, tuning: &mut Tuning, mixing: &mut Mixing) {
        let (dim, log_density) = (tuning.metric.variance().len(), state.log_density);
        self.done += 1;
        self.remaining = self.remaining.map(|left| left.saturating_sub(1));
        let leapfrogs = f64::from(outcome.leapfrogs);
        self.allowance +=
            f64::from(outcome.gradients) * (self.gradient_cost + leapfrog_cost(dim, tuning.metric.rank()));
        let stage = &mut self.stage;
        stage.done += 1;
        stage.leapfrogs += leapfrogs;
        stage.cut += u32::from(outcome.stop == Stop::DepthLimit);
        let deviation = log_density - stage.mean;
        stage.mean += deviation / f64::from(stage.done);
        stage.spread += deviation * (log_density - stage.mean);
        match &mut self.phase {
            Phase::Approach(climb) => {
                tuning.step.approach(outcome.accept);
                let out_of_time = self.remaining.is_some_and(|left| left <= self.done.min(3 * TAIL));
                tuning.is_fitted = climb.is_over_at(log_density, dim);
                let arrived = tuning.is_fitted || out_of_time || self.done >= LONGEST_APPROACH;
                if arrived || stage.done >= stage.length {
                    self.end_approach_stage(arrived, tuning, mixing);
                }
            }
            Phase::Settled => {
                stage.observe(&state.position[..dim]);
                self.settled += 1;
                self.settle(outcome, tuning, mixing);
            }
        }
    }

    fn end_approach_stage(&mut self, arrived: bool, tuning: &mut Tuning, mixing: &mut Mixing) {
        self.refit(tuning);
        self.next_stage(1 + self.done / 6);
        mixing.fade(0.0);
        if arrived {
            self.phase = Phase::Settled;
            self.stage.length = FIRST_SETTLED_STAGE;
            // Secants of length one do not mix with those of natural length.
            self.secants.forget_previous();
            self.last_stage.done = 0;
            self.last_stage.leapfrogs = 0.0;
        }
    }

    fn settle(&mut self, outcome: &Outcome, tuning: &mut Tuning, mixing: &mut Mixing) {
        if outcome.stop == Stop::Diverged && tuning.step.is_settled() {
            self.stage.divergences += 1;
            if tuning.step.care() < 1.0 && self.done < LONGEST {
                (self.metric_is_final, self.adapted) = (false, false);
            }
            tuning.step.take_care();
        }
        // The symmetric rate would take a fall towards the bulk for a bad step.
        let falling = outcome.accept > outcome.symmetric_accept + 0.5;
        tuning.step.update(if falling { outcome.accept } else { outcome.symmetric_accept });
        let tail = TAIL.max(self.done / 8);
        let caught_up = self.stage.done >= tail && tuning.step.is_settled();
        self.adapted |= self.metric_is_final && caught_up || self.done >= LONGEST + tail;
        let due = match self.remaining {
            Some(left) if left < tail => false,
            Some(left) if left == tail => 3 * self.stage.done >= self.stage.length,
            _ => self.stage.done >= self.stage.length,
        };
        if due {
            self.end_settled_stage(tuning, mixing);
        }
    }

    fn end_settled_stage(&mut self, tuning: &mut Tuning, mixing: &mut Mixing) {
        let (stage, last) = (&self.stage, &self.last_stage);
        let deviation = |stage: &Stage| (stage.spread / f64::from(stage.done)).sqrt();
        let dim = tuning.metric.variance().len() as f64;
        let usual = deviation(stage).min(deviation(last)).max((0.5 * dim).sqrt());
        let drifted = last.done == 0 || (stage.mean - last.mean).abs() > 2.5 * usual;
        let cramped = 4 * stage.cut > stage.done && self.most_depth < MOST_DEPTH;
        let speeding_up = stage.mean_leapfrogs() < 0.6 * last.mean_leapfrogs();
        let roughness = self.secants.roughness();
        let (draws, allowed_time, doublings) =
            if self.is_hurried { HURRIED } else { (EFFECTIVE_DRAWS, ALLOWED_TIME, 5.0) };
        let wanted = draws * (1.0 + 10.0 * roughness + 3.0 * tuning.step.care());
        let effective = mixing.count() / mixing.autocorrelation_time().max(1.0);
        let troubled = stage.divergences > 0 && tuning.step.care() < 1.0;
        let is_early = f64::from(self.settled) < LEAST_SETTLED.0 * (dim / LEAST_SETTLED.1).log2().min(doublings);
        let is_unsure = drifted || is_early || stage.has_crept_from(last, allowed_time);
        self.metric_is_final = effective >= wanted && !(is_unsure || cramped || speeding_up || troubled);
        let length = stage.length + stage.length / 2;
        let trust = f64::from(stage.done) / 5.0;
        if drifted && last.done > 0 {
            self.secants.forget_previous();
            self.adapted = false;
            mixing.fade(0.1);
        }
        let before = tuning.clone();
        tuning.is_fitted |= !drifted;
        self.refit(tuning);
        // A direction that has just turned out far wider may be wider still.
        self.metric_is_final &= tuning.metric.widening(&before.metric) < 4.0;
        self.fallback = before.step.is_settled().then_some(before);
        tuning.step.loosen(trust.min(6.0));
        mixing.fade(0.8);
        self.next_stage(length);
    }

    fn next_stage(&mut self, length: u32) {
        if 2 * self.stage.cut > self.stage.done && self.done > 2 || !self.is_approaching() && self.stage.cut > 0 {
            let more = if self.is_approaching() { 1 } else { 2 };
            let limit = if self.is_approaching() { 4 + self.done / 12 } else { MOST_DEPTH };
            self.most_depth = (self.most_depth + more).min(limit).min(MOST_DEPTH);
        }
        self.last_stage = std::mem::replace(&mut self.stage, Stage { length, ..Stage::default() });
        self.secants.next_stage();
    }

    fn refit(&mut self, tuning: &mut Tuning) {
        let scale = self.secants.scales(tuning.metric.variance());
        let budget = Budget { gradient_cost: self.gradient_cost, allowance: self.allowance };
        if let Some((metric, cost)) = fit::corrected(&self.secants, &scale, &budget) {
            tuning.metric = metric;
            self.allowance -= cost;
        } else if tuning.metric.rank() == 0 || self.is_approaching() {
            tuning.metric = Metric::diagonal(&scale);
        }
    }
}
