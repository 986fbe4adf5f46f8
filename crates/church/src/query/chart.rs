//! A chart: all of a query's executions as one [`Circuit`].
//!
//! It is built by [`tabulation`], which suits recursions that branch on their choices. If that is slow to
//! end, a [`network`] is tried, which suits programs of a fixed shape however they are written.

use polya_dist::Rng;

use super::circuit::{Circuit, Derivation, Factor, Weights};
use super::network::{self, Network};
use super::plan::Plan;
use super::readout::Readouts;
use super::tabulation::{self, Progress};
use super::weight::Weight;
use super::{Query, weight_of};
use crate::error::{ErrorKind, Result, Revision, Signal, decline, revise, runtime_error};
use crate::law::{Draw, Family, Term};
use crate::machine::{ChartMode, Event, Machine, Mode};
use crate::tape::Tape;
use crate::value::Value;

/// The branches that a sampler spends on trying for a chart: a base, and more for each observation.
const TRIAL_BRANCHES: [usize; 2] = [60_000, 2_500];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// The weight of each value.
    Distribution,
    /// The weight of each execution.
    Executions,
    /// The same, up to the query expression, with continuous choices on a tape, if that is cheap.
    Sampling,
}

pub(super) struct Chart {
    pub circuit: Circuit,
    pub root: u32,
    /// For [`Goal::Distribution`], each value with its node, in order of first appearance.
    pub values: Vec<(Value, u32)>,
    pub tape: Tape,
    pub calls: usize,
    /// Whether an execution ends with its conditions, before the query expression.
    pub stops_early: bool,
    pub readouts: Readouts,
    /// If it was built by elimination and not by tabulation.
    pub network: Option<Network>,
}

pub(super) fn build(m: &mut Machine, query: &Query, goal: Goal, rng: &mut Rng) -> Result<Chart> {
    let (speculative, tabulates) = (goal == Goal::Sampling, m.settings.rules.tabulate);
    let mut plan = Plan::new(ChartMode { speculative, tabulates, ..ChartMode::default() }, goal == Goal::Distribution);
    let id = query.proto().id;
    plan.may_try_network = tabulates && !m.context().guesses && !m.answers.without_network.contains(&id);
    let outer_tape = std::mem::take(&mut m.tape);
    let result = loop {
        let (chart, progress) = tabulation::explore(m, query, goal, &mut plan, rng);
        match progress.map_err(|signal| *signal) {
            Ok(Progress::Going) => break Ok(chart.scheduled()),
            Ok(Progress::Again) => {}
            Ok(Progress::Large) => match network::build(m, query, goal, rng).transpose() {
                Some(result) => break result,
                None => m.answers.without_network.push(id),
            },
            Err(Signal::Revise(level, revision)) if level == m.level() => plan.revise(revision),
            Err(Signal::Fault(fault)) if fault.kind == ErrorKind::Cancelled => {
                break Err(Box::new(Signal::Fault(fault)));
            }
            Err(Signal::Fault(_)) if speculative => break decline("some of its executions end in an error"),
            // What goes wrong with probability 0 is no error.
            Err(Signal::Fault(_)) if plan.saw_impossible && plan.keeps_impossible => plan.keeps_impossible = false,
            Err(signal) => break Err(Box::new(signal)),
        }
    };
    m.tape = outer_tape;
    m.context_mut().mode = Mode::Sampling;
    result
}

/// The most branches of a chart. A sampler, which has another method, spends fewer.
pub(super) fn budget(m: &Machine, goal: Goal, observations: usize) -> usize {
    let (limit, trial) = (m.settings.limits.branches, TRIAL_BRANCHES[1].saturating_mul(observations));
    if goal == Goal::Sampling { (limit / 2).min(trial.saturating_add(TRIAL_BRANCHES[0])) } else { limit }
}

pub(super) fn factor(m: &mut Machine, term: &Term) -> Result<Factor> {
    Ok(match (m.tape.term(term), term) {
        (Some(node), _) => Factor::Recorded { node, densities: term.dimensions() },
        (None, Term::Mass(law, k)) if matches!(law.family, Family::Flip | Family::Choice) => {
            Factor::Fixed(Weight::new(law.mass(*k)))
        }
        (None, _) => Factor::Fixed(weight_of(term)?),
    })
}

/// The value of a choice with infinitely many outcomes.
pub(super) fn parameter(m: &mut Machine, goal: Goal, draw: &Draw, rng: &mut Rng) -> Result<Value> {
    let level = m.level();
    match (goal, draw.law.family.is_continuous()) {
        (Goal::Sampling, true) if draw.address == 0 => Err(revise(level, Revision::Untable)),
        (Goal::Sampling, true) if m.tape.ops.len() > m.settings.limits.branches => {
            decline("it makes too many continuous choices to record")
        }
        (Goal::Sampling, true) => Ok(m.tape.parameter(&draw.law, draw.address, level, rng)),
        (Goal::Sampling, false) => decline("a Poisson choice has infinitely many outcomes"),
        _ => super::rank::try_guessing(m).and(Err(runtime_error(
            "this choice has infinitely many outcomes, and no observed value reaches it, so it cannot be \
                 enumerated. Use `mh-query`, or draw from a grid with `uniform-draw`",
        ))),
    }
}

impl Chart {
    /// With no executions yet.
    pub fn new(mut circuit: Circuit, stops_early: bool) -> Chart {
        let (values, tape, readouts) = Default::default();
        Chart { root: circuit.sum(), circuit, values, tape, calls: 0, stops_early, readouts, network: None }
    }

    pub fn scheduled(mut self) -> Chart {
        self.circuit.schedule(self.root);
        self
    }

    pub fn total(&self, weights: &Weights) -> Weight {
        weights.nodes[self.root as usize]
    }

    pub fn summary(&self) -> String {
        match &self.network {
            Some(network) => format!("{} branches, {} variables eliminated", self.circuit.len(), network.unknowns()),
            None => format!("{} branches, {} tabulated calls", self.circuit.len(), self.calls),
        }
    }

    /// Runs the query with the choices of a derivation and the tape's parameters, for its value.
    pub fn replay(&self, m: &mut Machine, query: &Query, derivation: &Derivation, rng: &mut Rng) -> Result<Value> {
        if let Some(network) = &self.network {
            return network.value(m, derivation, &self.tape, rng);
        }
        m.context_mut().mode = Mode::Chart(ChartMode::default());
        let mut state = query.start(m)?;
        let mut outcomes = derivation.outcomes.iter().rev();
        let parameter = |draw: &Draw| self.tape.outcome(&draw.law, draw.address);
        loop {
            match m.run(&mut state)? {
                Event::Done(value) => return m.export(&value, &state.world),
                Event::Conditioned if self.stops_early => return super::predict(m, state, rng, parameter),
                Event::Draw(draw) if draw.law.family.is_continuous() => {
                    let point = parameter(&draw).unwrap_or_else(|| draw.sample(rng));
                    state.stack.push(draw.law.value(&point, m.level()));
                }
                Event::Draw(draw) => match outcomes.next().filter(|&&k| Some(k as usize) < draw.law.size()) {
                    Some(&k) => state.stack.push(draw.law.outcome(k.into())),
                    None => break,
                },
                Event::Failed => break,
                _ => {}
            }
        }
        decline("it does not do the same thing when it is run again with the same choices")
    }
}
