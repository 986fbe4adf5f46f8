//! The queries that a chart answers exactly, and the replay of an execution drawn from one.

use std::ops::Add;

use polya_dist::Rng;

use super::Query;
use super::chart::{self, Chart, Goal};
use super::circuit::{Derivation, Weights};
use super::weight::Weight;
use crate::error::{Result, decline, runtime_error};
use crate::machine::{ChartMode, Event, Machine, Mode};
use crate::value::Value;

fn evaluated(
    m: &mut Machine,
    query: &Query,
    goal: Goal,
    combine: impl Fn(Weight, Weight) -> Weight + Copy,
) -> Result<(Chart, Weights)> {
    // No exact query draws anything.
    let chart = chart::build(m, query, goal, &mut polya_dist::rng(0, 0))?;
    m.note_method(|| format!("exact enumeration: {}", chart.summary()));
    let mut weights = Weights::default();
    chart.circuit.evaluate(m, &chart.tape, &mut weights, combine)?;
    super::check_rank(m, chart.total(&weights).densities)?;
    Ok((chart, weights))
}

/// `((values...) (probabilities...))`, with any whole numbers first and in order.
pub(super) fn distribution(m: &mut Machine, query: &Query) -> Result<Value> {
    let (mut chart, weights) = evaluated(m, query, Goal::Distribution, Weight::add)?;
    let total = chart.total(&weights);
    chart.values.retain(|_| !total.is_zero());
    let index =
        |value: &Value| value.as_number().filter(|x| *x >= 0.0 && x.fract() == 0.0).map_or(u64::MAX, |x| x as u64);
    chart.values.sort_by_key(|(value, _)| index(value));
    let probabilities =
        Value::list(chart.values.iter().map(|(_, node)| Value::Num(weights.nodes[*node as usize].ratio(total))));
    Ok(Value::list([Value::list(chart.values.into_iter().map(|(value, _)| value)), probabilities]))
}

/// The log of the probability, or density, of the conditions.
pub(super) fn evidence(m: &mut Machine, query: &Query) -> Result<Value> {
    let (chart, weights) = evaluated(m, query, Goal::Executions, Weight::add)?;
    Ok(Value::Num(chart.total(&weights).log()))
}

/// The value of the most probable execution, and the log of that execution's weight.
pub(super) fn best(m: &mut Machine, query: &Query) -> Result<Value> {
    let (chart, weights) = evaluated(m, query, Goal::Executions, Weight::max)?;
    if chart.total(&weights).is_zero() {
        return Err(unsatisfiable());
    }
    let mut derivation = Derivation::default();
    chart.circuit.derive(chart.root, &weights, None, &mut derivation);
    let value = chart.replay(m, query, &derivation, &mut polya_dist::rng(0, 0))?;
    Ok(Value::list([value, Value::Num(chart.total(&weights).log())]))
}

pub(super) fn unsatisfiable() -> Box<crate::error::Signal> {
    runtime_error("the conditions cannot be met: every execution of this query has probability 0")
}

impl Chart {
    pub fn total(&self, weights: &Weights) -> Weight {
        weights.nodes[self.root as usize]
    }

    pub fn summary(&self) -> String {
        format!("{} branches, {} tabulated calls", self.circuit.len(), self.calls)
    }

    /// Runs the query with the choices of a derivation and the tape's parameters, for its value.
    pub fn replay(&self, m: &mut Machine, query: &Query, derivation: &Derivation, rng: &mut Rng) -> Result<Value> {
        m.context_mut().mode = Mode::Chart(ChartMode::default());
        let mut state = query.start(m)?;
        let mut outcomes = derivation.outcomes.iter().rev();
        let parameter = |draw: &crate::law::Draw| self.tape.outcome(&draw.law, draw.address);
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
