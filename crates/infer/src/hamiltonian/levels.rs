//! Metropolis-within-Gibbs for thousands of random effects, as in a Poisson regression with crossed effects.
//!
//! Each level takes a step proposed around a Newton step (Gamerman, 1997), and NUTS moves the rest.

use std::sync::Arc;

use polya_dist::Rng;
use polya_numeric::Target;
use polya_numeric::levels::{Levels, Partition, Separable};
use polya_tile::Evaluator;

use super::{Hamiltonian, Learning, LogDensity};
use crate::{Kernel, Statistics, decode, encode};

#[derive(Clone)]
pub struct ByLevels {
    whole: Hamiltonian,
    partition: Arc<Partition>,
    conditionals: Vec<Evaluator>,
    sampler: Levels,
}

struct Separated<'a> {
    density: &'a mut LogDensity,
    conditionals: &'a mut [Evaluator],
}

impl Target for Separated<'_> {
    fn log_density_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.density.log_density_gradient(position, gradient)
    }
}

impl Separable for Separated<'_> {
    fn conditionals(&mut self, colour: usize, position: &[f64]) -> &[f64] {
        self.conditionals[colour].evaluate(position)
    }
}

impl ByLevels {
    /// `whole` has one block. Each colour has a program that varies in all the coordinates, with an output for each of its levels.
    pub fn new(whole: Hamiltonian, partition: Partition, conditionals: Vec<Evaluator>) -> ByLevels {
        let sampler = Levels::new(&partition, whole.blocks[0].density.nanoseconds());
        // The last fit waits for the end of learning, even if there are no centrings to learn.
        let whole = Hamiltonian { learning: Learning::default(), ..whole };
        ByLevels { whole, partition: Arc::new(partition), conditionals, sampler }
    }
}

impl Kernel for ByLevels {
    fn cost(&self) -> f64 {
        self.whole.cost()
    }

    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        let ByLevels { whole, sampler, .. } = self;
        if !whole.learning.finished && whole.learn_centrings(sampler.has_arrived(), state, rng) {
            sampler.settle();
        }
        whole.chart.enter(state);
        let block = &mut whole.blocks[0];
        block.load(state);
        self.conditionals.iter_mut().for_each(|conditionals| _ = conditionals.load(state));
        let mut target = Separated { density: &mut block.density, conditionals: &mut self.conditionals };
        let transition = sampler.transition(&self.partition, &mut target, &mut block.position, rng);
        block.store(state);
        whole.report(&[transition], statistics);
        whole.chart.leave(state);
    }

    fn score_start(&mut self, state: &mut [f64]) -> Option<f64> {
        self.whole.score_start(state)
    }

    fn plan_warmup(&mut self, steps: usize) {
        self.whole.plan_warmup(steps);
        self.sampler.plan_warmup(steps);
    }

    fn is_adapted(&self) -> bool {
        self.sampler.is_adapted()
    }

    fn withdraws(&self) -> bool {
        self.sampler.gives_way()
    }

    fn is_ready(&self) -> bool {
        !self.sampler.is_untried()
    }

    fn is_finer_than_values(&mut self, state: &[f64]) -> bool {
        self.whole.is_finer_than_values(state)
    }

    fn finish_adaptation(&mut self) {
        self.whole.finish_adaptation();
        self.sampler.finish_adaptation();
    }

    fn save(&self) -> Vec<u8> {
        encode(&(self.whole.save(), &self.sampler))
    }

    fn restore(&mut self, saved: &[u8], state: &[f64]) -> Option<()> {
        let (whole, sampler): (Vec<u8>, Levels) = decode(saved)?;
        (sampler.dim() == self.whole.blocks[0].position.len()).then_some(())?;
        self.sampler = sampler;
        self.whole.restore(&whole, state)
    }
}
