//! The No-U-Turn sampler (Hoffman and Gelman, 2014) on a block of continuous unknowns. A logistic regression needs it.

mod block;
mod levels;

use polya_dist::Rng;
use polya_graph::UnknownId;
use polya_numeric::{Nuts, Transition};
use polya_tile::Evaluator;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use self::block::{LogDensity, NutsBlock};
pub use self::levels::ByLevels;
use crate::{Centring, Chart, Kernel, Statistics, decode, encode};

/// Centrings average over this many draws from the bulk of the posterior.
const CENTRING_DRAWS: u32 = 12;
/// Among several blocks, a slow one repeats its transition until a step has about this autocorrelation time, up to the
/// second many times.
const REPEATS: (f64, f64) = (2.0, 10.0);

#[derive(Clone)]
pub struct Hamiltonian {
    chart: Chart,
    /// They are independent of each other.
    blocks: Vec<NutsBlock>,
    /// Whether other kernels change the density between steps.
    shares_sweep: bool,
    centrings: Vec<Centring>,
    learning: Learning,
    /// The operations of the latest step's trajectories.
    operations: f64,
}

/// How far the centrings have come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Learning {
    steps: u32,
    steps_since_arrival: u32,
    /// The step at which learning must end, to leave the rest of a planned warm-up to the metric.
    deadline: Option<u32>,
    finished: bool,
    /// Whether the blocks have their repeats for good.
    is_balanced: bool,
}

impl Hamiltonian {
    /// `density` varies in `coordinates`.
    pub fn new(chart: Chart, coordinates: Vec<UnknownId>, density: Evaluator, shares_sweep: bool) -> Hamiltonian {
        Hamiltonian::of(chart, NutsBlock::new(coordinates, density), shares_sweep)
    }

    pub fn of(chart: Chart, block: NutsBlock, shares_sweep: bool) -> Hamiltonian {
        let learning = Learning { finished: true, ..Learning::default() };
        Hamiltonian { chart, blocks: vec![block], shares_sweep, centrings: Vec::new(), learning, operations: 0.0 }
    }

    pub fn with_centrings(self, centrings: Vec<Centring>) -> Hamiltonian {
        Hamiltonian { learning: Learning { finished: centrings.is_empty(), ..Learning::default() }, centrings, ..self }
    }

    /// The same move by `blocks`, which share out its coordinates and whose densities add up to its own.
    pub fn in_blocks(&self, blocks: Vec<NutsBlock>) -> Hamiltonian {
        Hamiltonian { blocks, ..self.clone() }
    }

    /// The operations of one leapfrog step in every block.
    pub fn gradient_cost(&self) -> f64 {
        self.blocks.iter().map(NutsBlock::gradient_cost).sum()
    }

    /// Adds the transitions that the blocks have just made to a sweep's statistics.
    fn report(&mut self, transitions: &[Transition], statistics: &mut Statistics) {
        let sum = |of: fn(&Transition) -> f64| transitions.iter().map(of).sum::<f64>();
        let total = |cost: fn(&NutsBlock) -> f64| -> f64 {
            self.blocks.iter().zip(transitions).map(|(block, of)| cost(block) * f64::from(of.gradients)).sum()
        };
        let gradients = total(NutsBlock::gradient_cost) / self.gradient_cost();
        self.operations = total(NutsBlock::tuned_cost);
        *statistics = Statistics {
            divergent: statistics.divergent || transitions.iter().any(|of| of.divergent),
            left_support: statistics.left_support || transitions.iter().any(|of| of.left_support),
            gradients: statistics.gradients + gradients.round() as u32,
            depth: transitions.iter().map(|of| of.depth).fold(statistics.depth, u32::max),
            step_size: transitions.iter().map(|of| of.step_size).fold(f64::INFINITY, f64::min),
            accept: sum(|of| of.accept) / transitions.len() as f64,
            energy: sum(|of| of.energy),
            log_density: sum(|of| of.log_density),
        };
    }

    /// Returns whether learning has finished.
    fn learn_centrings(&mut self, has_arrived: bool, state: &mut [f64], rng: &mut Rng) -> bool {
        let learning = &mut self.learning;
        learning.steps += 1;
        learning.steps_since_arrival += u32::from(learning.steps_since_arrival > 0 || has_arrived);
        let weight = 1.0 / f64::from(learning.steps.min(2) + learning.steps_since_arrival);
        self.centrings.iter_mut().for_each(|centring| centring.learn(state, weight, rng));
        if learning.steps_since_arrival == CENTRING_DRAWS || learning.steps >= learning.deadline.unwrap_or(150) {
            learning.finished = true;
            self.blocks.iter_mut().for_each(|block| block.nuts.restart_adaptation());
        }
        learning.finished
    }

    fn balance(&mut self) {
        if self.blocks.len() > 1 {
            for block in &mut self.blocks {
                let time = block.nuts.autocorrelation_time().unwrap_or(1.0);
                block.repeats = (time / REPEATS.0).round().clamp(1.0, REPEATS.1) as u32;
            }
        }
        self.learning.is_balanced = true;
    }
}

impl Kernel for Hamiltonian {
    fn cost(&self) -> f64 {
        self.operations + self.gradient_cost()
    }

    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        let learns = !self.learning.finished;
        if learns {
            self.learn_centrings(self.blocks.iter().all(|block| block.nuts.has_arrived()), state, rng);
        }
        if !self.learning.is_balanced && self.is_adapted() {
            self.balance();
        }
        self.chart.enter(state);
        // Blocks that are tuned wait for the others, unless their density changes meanwhile.
        let target_changed = self.shares_sweep || learns;
        let may_wait = !(target_changed || self.learning.is_balanced);
        let advance = |block: &mut NutsBlock| match may_wait && block.nuts.is_adapted() {
            true => Transition { step_size: block.nuts.step_size(), ..Transition::default() },
            false => block.advance(state, target_changed, rng),
        };
        let transitions: SmallVec<[Transition; 1]> = self.blocks.iter_mut().map(advance).collect();
        self.report(&transitions, statistics);
        self.chart.leave(state);
    }

    fn score_start(&mut self, state: &mut [f64]) -> Option<f64> {
        self.chart.enter(state);
        Some(self.blocks.iter_mut().map(|block| block.log_density(state)).sum::<f64>()).filter(|log| log.is_finite())
    }

    fn plan_warmup(&mut self, steps: usize) {
        self.learning.deadline = Some(self.learning.steps + (steps / 3).min(150) as u32);
        self.blocks.iter_mut().for_each(|block| block.nuts.plan_warmup(steps));
    }

    fn hurry(&mut self) {
        // Among several blocks, a long warm-up also shows which of them need the repeats.
        if let [only] = &mut self.blocks[..] {
            only.nuts.hurry();
        }
    }

    fn is_adapted(&self) -> bool {
        let is_past_waiting = self.blocks.len() > 1 && self.learning.is_balanced;
        self.learning.finished && (is_past_waiting || self.blocks.iter().all(|block| block.nuts.is_adapted()))
    }

    fn is_finer_than_values(&mut self, state: &[f64]) -> bool {
        !self.centrings.is_empty() && self.chart.is_finer_than_values(state)
    }

    fn finish_adaptation(&mut self) {
        self.learning.finished = true;
        self.balance();
        self.blocks.iter_mut().for_each(|block| block.nuts.finish_adaptation());
    }

    fn save(&self) -> Vec<u8> {
        encode(&(Vec::from_iter(self.blocks.iter().map(|block| (&block.nuts, block.repeats))), self.learning))
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        let blocks: Vec<(Nuts, u32)>;
        (blocks, self.learning) = decode(saved)?;
        (blocks.len() == self.blocks.len()).then_some(())?;
        self.blocks.iter_mut().zip(blocks).try_for_each(|(block, (nuts, repeats))| {
            block.repeats = repeats;
            block.nuts.restore(nuts)
        })
    }
}
