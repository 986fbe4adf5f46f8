//! A chain that draws all the discrete choices at once, exactly, from a chart, and moves the
//! continuous ones between such draws. With no continuous choice its samples are independent.

use std::ops::Add;

use polya_dist::{Rng, draw};

use super::Query;
use super::chart::{self, Chart, Goal};
use super::circuit::{Derivation, Weights};
use super::exact::unsatisfiable;
use super::mh::{Chain, Effort};
use super::parameters::{Parameters, redraw_all};
use super::weight::Weight;
use crate::error::{Result, decline};
use crate::machine::Machine;
use crate::value::Value;

/// A sweep moves every choice, and stands for this many steps of the lag.
const STEPS_IN_A_SWEEP: usize = 10;
/// Sweeps beyond one a sample are made only within this many evaluations of nodes.
const MOST_WORK: usize = 400_000_000;
const STARTS: usize = 4;
const MOST_PRIOR_DRAWS: usize = 2_000;

pub(super) struct Collapsed {
    chart: Chart,
    parameters: Parameters,
    weights: Weights,
    spare: Weights,
    derivation: Derivation,
    sweeps: usize,
}

impl Collapsed {
    pub fn new(m: &mut Machine, query: &Query, rng: &mut Rng) -> Result<Collapsed> {
        let chart = chart::build(m, query, Goal::Sampling, rng)?;
        let parameters = Parameters::new(&chart.tape)?;
        let (weights, spare, derivation) = Default::default();
        let mut chain = Collapsed { chart, parameters, weights, spare, derivation, sweeps: 1 };
        if chain.evaluate()?.is_zero() && chain.is_exact() {
            return Err(unsatisfiable());
        }
        Ok(chain)
    }

    pub fn is_exact(&self) -> bool {
        !self.chart.tape.is_recording()
    }

    pub fn describe(&self) -> String {
        let (all, conjugate) = (self.chart.tape.parameters.len(), self.parameters.conjugate());
        let discrete = format!("drawn exactly from a chart ({})", self.chart.summary());
        let continuous =
            format!("continuous choices: {conjugate} drawn from exact conditionals, {} slice sampled", all - conjugate);
        match (all, self.chart.circuit.has_alternatives()) {
            (0, _) => format!("independent samples, {discrete}"),
            (_, true) => format!("discrete choices {discrete}; {continuous}"),
            (_, false) => continuous,
        }
    }

    fn evaluate(&mut self) -> Result<Weight> {
        self.chart.circuit.evaluate(&self.chart.tape, &mut self.weights, Weight::add)?;
        Ok(self.chart.total(&self.weights))
    }

    /// Draws the continuous choices from their priors, and returns the sum over the discrete ones.
    pub fn draw_from_prior(&mut self, rng: &mut Rng) -> Result<Weight> {
        redraw_all(&mut self.chart.tape, rng)?;
        self.evaluate()
    }

    /// A Metropolis-Hastings step with the discrete choices summed out.
    fn jump(&mut self, rng: &mut Rng) -> Result<()> {
        let mut undo = Vec::new();
        let mut log_ratio = self.parameters.propose(&mut self.chart.tape, &mut undo, rng)?;
        if log_ratio > f64::NEG_INFINITY {
            self.chart.circuit.evaluate(&self.chart.tape, &mut self.spare, Weight::add)?;
            log_ratio += self.chart.total(&self.spare).log_ratio(self.chart.total(&self.weights));
        }
        if log_ratio > -draw::exponential(rng) {
            std::mem::swap(&mut self.weights, &mut self.spare);
        } else {
            self.parameters.restore(&mut self.chart.tape, undo);
        }
        Ok(())
    }

    fn sweep(&mut self, m: &mut Machine, rng: &mut Rng) -> Result<()> {
        m.poll()?;
        self.jump(rng)?;
        self.chart.circuit.derive(self.chart.root, &self.weights, Some(rng), &mut self.derivation);
        self.parameters.sweep(&mut self.chart.tape, &self.derivation.terms, rng)?;
        if self.evaluate()?.is_zero() { decline("its weights are too small to compute") } else { Ok(()) }
    }

    /// Runs briefly from several starts, since hidden sequences have poor local modes, and then
    /// carries on from the best.
    pub fn warm_up(&mut self, m: &mut Machine, effort: Effort, rng: &mut Rng) -> Result<()> {
        if self.is_exact() {
            return Ok(());
        }
        let tape = &self.chart.tape;
        let affordable = MOST_WORK / (2 * self.chart.circuit.size() + self.parameters.cost(tape));
        let is_independent =
            !self.chart.circuit.has_alternatives() && self.parameters.conjugate() == tape.parameters.len();
        let wanted = if is_independent { 1 } else { 1 + effort.lag / STEPS_IN_A_SWEEP };
        self.sweeps = wanted.min(affordable / effort.samples.max(1)).max(1);
        let length = if is_independent { 1 } else { (effort.samples * self.sweeps / 20).max(30) };
        let mut best = (Weight::ZERO, Vec::new());
        for start in 1..=STARTS {
            let mut draws = (0..MOST_PRIOR_DRAWS).map(|_| m.poll().and_then(|()| self.draw_from_prior(rng)));
            let Some(found) = draws.find(|weight| !matches!(weight, Ok(weight) if weight.is_zero())) else { continue };
            found?;
            for _ in 0..length {
                self.sweep(m, rng)?;
                m.report(|| format!("warming up: start {start} of {STARTS}"));
            }
            if self.chart.total(&self.weights).ratio(best.0) > 1.0 {
                let coordinates = self.chart.tape.parameters.iter().map(|parameter| parameter.coordinates.clone());
                best = (self.chart.total(&self.weights), coordinates.enumerate().collect());
            }
        }
        if best.0.is_zero() {
            return decline("few values of its continuous choices meet the conditions");
        }
        self.parameters.restore(&mut self.chart.tape, best.1);
        self.evaluate()?;
        (0..2 * length).try_for_each(|_| self.sweep(m, rng))?;
        self.parameters.adapts = false;
        Ok(())
    }

    /// The value of an execution drawn given the continuous choices as they stand.
    pub fn draw(&mut self, m: &mut Machine, query: &Query, rng: &mut Rng) -> Result<Value> {
        self.chart.circuit.derive(self.chart.root, &self.weights, Some(rng), &mut self.derivation);
        self.chart.replay(m, query, &self.derivation, rng)
    }
}

impl Chain for Collapsed {
    fn next(&mut self, m: &mut Machine, query: &Query, rng: &mut Rng) -> Result<Value> {
        if !self.is_exact() {
            (0..self.sweeps).try_for_each(|_| self.sweep(m, rng))?;
        }
        self.draw(m, query, rng)
    }

    fn densities(&self) -> u32 {
        self.chart.total(&self.weights).densities
    }
}
