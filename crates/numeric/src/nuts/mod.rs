//! The No-U-Turn sampler, with a warm-up that ends when more would not pay.

mod climb;
mod fit;
mod leapfrog;
mod metric;
mod mixing;
mod rows;
mod secants;
mod step_size;
mod survey;
mod trajectory;
mod warmup;
mod whitening;

use std::sync::Arc;

use polya_dist::Rng;
use serde::{Deserialize, Serialize};

use crate::Target;
use crate::curvature::{Sparsity, WIDEST_CLIQUE};
pub(crate) use climb::Climb;
use leapfrog::{Step, Stop};
use metric::Metric;
use mixing::Mixing;
use secants::Recorder;
use step_size::StepSize;
use survey::{MOST_UNSURVEYED, Survey};
use trajectory::{Dynamics, Outcome, State, Workspace};
use warmup::{Tuning, Warmup};
use whitening::Whitening;

/// The depth at which a trajectory is cut short after warm-up.
pub const MOST_DEPTH: u32 = trajectory::MOST_DEPTH;
/// A step that changes the energy by more than this is split. A well-tuned one seldom reaches a third of it.
const TOLERANCE: f64 = 3.5;
/// How often a transition that is approaching the bulk tries again with a smaller step.
const RETRIES: u32 = 12;

/// What happened in one transition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transition {
    /// Calls of the target.
    pub gradients: u32,
    /// The integrator's error in the energy blew up, however finely the step was split.
    pub divergent: bool,
    /// The trajectory was stopped by a log density that was not finite.
    pub left_support: bool,
    /// Completed doublings.
    pub depth: u32,
    pub accept: f64,
    pub step_size: f64,
    /// The Hamiltonian at the draw.
    pub energy: f64,
    /// At the draw. It is not finite only if the starting position was outside the support.
    pub log_density: f64,
}

/// One chain's sampler for one block of coordinates. It adapts until [`Nuts::finish_adaptation`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Nuts {
    dim: usize,
    gradient_cost: f64,
    state: State,
    /// Whether `state` holds the target's answer at its position.
    evaluated: bool,
    tuning: Tuning,
    warmup: Option<Box<Warmup>>,
    mixing: Mixing,
    /// With one, the state, the tuning and the mixing are in its coordinates.
    whitening: Option<Whitening>,
    survey: Option<Survey>,
    #[serde(skip)]
    sparsity: Option<Arc<Sparsity>>,
    #[serde(skip)]
    work: Workspace,
}

impl Nuts {
    /// For a target whose gradient costs a few operations a coordinate.
    pub fn new(dim: usize) -> Self {
        Self::with_gradient_cost(dim, 200.0 + 10.0 * dim as f64)
    }

    /// `gradient_cost` is a count of operations in rough nanoseconds. The dearer the gradient, the
    /// more is spent on the metric.
    pub fn with_gradient_cost(dim: usize, gradient_cost: f64) -> Self {
        Self {
            dim,
            gradient_cost,
            state: State::new(dim),
            evaluated: false,
            tuning: Tuning { metric: Metric::diagonal(&vec![1.0; dim]), step: StepSize::new(0.5), is_fitted: false },
            warmup: Some(Box::new(Warmup::new(dim, gradient_cost))),
            mixing: Mixing::new(dim),
            whitening: None,
            survey: None,
            sparsity: None,
            work: Workspace::default(),
        }
    }

    /// For a chain that is in the bulk of a target which is about standard normal.
    pub fn for_round_target(dim: usize) -> Self {
        let mut nuts = Self::new(dim);
        nuts.change_coordinates(None, Tuning::round(dim));
        nuts.warmup.iter_mut().for_each(|warmup| warmup.expect_round_target());
        nuts
    }

    /// Lets warm-up measure the curvature. With no `sparsity` it is taken as dense, if the dimension allows.
    pub fn with_curvature(self, sparsity: Option<Arc<Sparsity>>) -> Self {
        let dense = || (self.dim <= WIDEST_CLIQUE).then(|| Arc::new(Sparsity::dense(self.dim)));
        let sparsity = sparsity.or_else(dense).filter(|_| self.dim > MOST_UNSURVEYED);
        Self { survey: sparsity.is_some().then(Survey::default), sparsity, ..self }
    }

    /// Becomes a sampler that was saved, and keeps what saving leaves out. `None` if it has another dimension.
    pub fn restore(&mut self, saved: Self) -> Option<()> {
        (saved.dim == self.dim).then(|| *self = Self { sparsity: self.sparsity.take(), ..saved })
    }

    /// Moves `position` by one transition. `target_changed` says that the target may differ from
    /// that of the last call, as in a Gibbs sweep; a changed position is noticed without it.
    pub fn transition(
        &mut self,
        target: &mut dyn Target,
        position: &mut [f64],
        target_changed: bool,
        rng: &mut Rng,
    ) -> Transition {
        let mut transition = match self.whitening.take() {
            Some(mut whitening) => {
                let advance =
                    |target: &mut dyn Target, white: &mut [f64]| self.advance(target, white, target_changed, rng);
                let transition = whitening.around(target, position, advance);
                self.whitening = Some(whitening);
                transition
            }
            None => self.advance(target, position, target_changed, rng),
        };
        transition.gradients += self.survey(target, position, transition.gradients, rng);
        transition
    }

    /// Goes on with warm-up in other coordinates, from a tuning that suits them.
    fn change_coordinates(&mut self, whitening: Option<Whitening>, tuning: Tuning) {
        (self.whitening, self.tuning, self.evaluated) = (whitening, tuning, false);
        self.mixing = Mixing::new(self.dim);
        self.warmup.iter_mut().for_each(|warmup| warmup.settle_afresh(self.dim));
    }

    fn advance(
        &mut self,
        target: &mut dyn Target,
        position: &mut [f64],
        target_changed: bool,
        rng: &mut Rng,
    ) -> Transition {
        let dim = self.dim;
        let mut gradients = 0;
        // Jumps are measured from the last draw, so that other moves in a sweep get their credit.
        self.mixing.depart(if self.evaluated { &self.state.position[..dim] } else { position });
        let was_moved = !self.evaluated || self.state.position[..dim] != *position;
        if target_changed || was_moved {
            gradients += 1;
            let log_density = self.evaluate(target, position);
            if !self.evaluated || dim == 0 {
                let left_support = !self.evaluated;
                return Transition { gradients, left_support, log_density, ..Transition::default() };
            }
        }
        self.work.prepare(dim);
        let (outcome, step_size) = self.trajectory(target, target_changed || was_moved, rng, &mut gradients);
        if outcome.moved {
            std::mem::swap(&mut self.state, self.work.chosen());
        }
        self.mixing.arrive(&self.state.position, gradients);
        position.copy_from_slice(&self.state.position[..dim]);
        if let Some(warmup) = &mut self.warmup {
            warmup.learn(&outcome, &self.state, &mut self.tuning, &mut self.mixing);
        }
        Transition {
            gradients,
            divergent: outcome.stop == Stop::Diverged,
            left_support: outcome.stop == Stop::LeftSupport,
            depth: outcome.depth,
            accept: outcome.accept,
            step_size,
            energy: outcome.energy,
            log_density: self.state.log_density,
        }
    }

    fn evaluate(&mut self, target: &mut dyn Target, position: &[f64]) -> f64 {
        let gradient = &mut self.state.gradient[..self.dim];
        let log_density = target.log_density_gradient(position, gradient);
        self.evaluated = log_density.is_finite() && gradient.iter().all(|g| g.is_finite());
        if self.evaluated {
            self.state.position[..self.dim].copy_from_slice(position);
            self.state.log_density = log_density;
        } else {
            gradient.fill(0.0);
        }
        log_density
    }

    /// Runs a trajectory from the state, and returns it with its step size. A start `is_apart` from the earlier ones if it
    /// may lie in another mode or under another density, so that a secant from those would overstate the scales.
    fn trajectory(
        &mut self,
        target: &mut dyn Target,
        is_apart: bool,
        rng: &mut Rng,
        gradients: &mut u32,
    ) -> (Outcome, f64) {
        let Self { tuning, state, work, .. } = self;
        let Some(warmup) = &mut self.warmup else {
            let (metric, step) = (&tuning.metric, Step::new(tuning.step.value, tuning.is_fitted));
            let dynamics = Dynamics { metric, step, most_depth: MOST_DEPTH, tolerance: TOLERANCE };
            let outcome = trajectory::run(work, &dynamics, state, target, None, rng);
            *gradients += outcome.gradients;
            return (outcome, tuning.step.value);
        };
        if warmup.is_fresh() {
            // A unit away from the centre of a Gaussian, the gradient is the inverse variance.
            let scale = |g: &f64| g.abs().clamp(1.0, 1e100).sqrt().recip();
            tuning.metric = Metric::diagonal(&state.gradient[..self.dim].iter().map(scale).collect::<Vec<_>>());
        }
        let tolerance = if warmup.is_approaching() { f64::INFINITY } else { TOLERANCE };
        let mut retries = if warmup.is_approaching() { RETRIES } else { 0 };
        let (stride, most_depth) = (warmup.stride(), warmup.most_depth);
        let unit = warmup.is_approaching().then(|| tuning.metric.variance());
        warmup.secants.anchor(state, is_apart || warmup.is_approaching());
        let mut recorder = Recorder { secants: &mut warmup.secants, stride, unit };
        loop {
            let step = tuning.step.value;
            let dynamics =
                Dynamics { metric: &tuning.metric, step: Step::new(step, tuning.is_fitted), most_depth, tolerance };
            let outcome = trajectory::run(work, &dynamics, state, target, Some(&mut recorder), rng);
            *gradients += outcome.gradients;
            if outcome.moved {
                recorder.draw(work.chosen());
            }
            if outcome.moved || outcome.accept > 0.05 || retries == 0 {
                return (outcome, step);
            }
            retries -= 1;
            tuning.step.scale(0.3);
        }
    }

    /// Says that [`Nuts::finish_adaptation`] will come after this many more transitions.
    pub fn plan_warmup(&mut self, transitions: usize) {
        if let Some(warmup) = &mut self.warmup {
            warmup.remaining = Some(u32::try_from(transitions).unwrap_or(u32::MAX));
        }
    }

    /// Makes warm-up wait only until the tuning holds and nothing drifts.
    pub fn hurry(&mut self) {
        self.warmup.iter_mut().for_each(|warmup| warmup.is_hurried = true);
    }

    /// Whether more warm-up would not pay. It becomes true within about 1,200 transitions.
    pub fn is_adapted(&self) -> bool {
        self.dim == 0 || self.warmup.as_ref().is_none_or(|warmup| warmup.is_adapted() && self.survey.is_none())
    }

    /// Whether the chain has stopped climbing towards the bulk of the target.
    pub fn has_arrived(&self) -> bool {
        self.dim == 0 || self.warmup.as_ref().is_none_or(|warmup| !warmup.is_approaching())
    }

    /// Fixes the metric and the step size. Only later transitions leave the target invariant.
    pub fn finish_adaptation(&mut self) {
        self.survey = None;
        if let Some(earlier) = self.warmup.take().and_then(|warmup| warmup.finish(&self.tuning)) {
            self.tuning = earlier;
        }
    }

    /// Forgets all that was learnt, for when the coordinates change their meaning. A planned end of
    /// warm-up stands.
    pub fn restart_adaptation(&mut self) {
        let remaining = self.warmup.as_ref().and_then(|warmup| warmup.remaining);
        let sparsity = self.sparsity.take();
        let survey = sparsity.is_some().then(Survey::default);
        *self = Self { survey, sparsity, ..Self::with_gradient_cost(self.dim, self.gradient_cost) };
        if let Some(transitions) = remaining {
            self.plan_warmup(transitions as usize);
        }
    }

    /// Whether warm-up has chosen coordinates by the curvature.
    pub fn is_whitened(&self) -> bool {
        self.whitening.is_some()
    }

    /// Rough nanoseconds that a leapfrog step takes besides its gradient.
    pub fn overhead(&self) -> f64 {
        self.whitening.as_ref().map_or(0.0, Whitening::cost) + metric::leapfrog_cost(self.dim, self.metric_rank())
    }

    pub fn step_size(&self) -> f64 {
        self.tuning.step.value
    }

    /// How many directions the metric corrects beside the scale of each coordinate.
    pub fn metric_rank(&self) -> usize {
        self.tuning.metric.rank()
    }

    /// The transitions for an effective draw of the slowest coordinate, as roughly as the next function's cost.
    pub fn autocorrelation_time(&self) -> Option<f64> {
        (self.mixing.count() >= 8.0 && self.has_arrived()).then(|| self.mixing.autocorrelation_time())
    }

    /// A rough cost of the slowest coordinate, from its recent jumps; `None` until some ten draws
    /// have come from the bulk. It is too low when mixing is slower than the run is long.
    pub fn gradients_per_effective_draw(&self) -> Option<f64> {
        (self.mixing.count() >= 8.0 && self.has_arrived()).then(|| self.mixing.gradients_per_effective_draw())
    }
}
