//! NUTS on a block of continuous unknowns.

use polya_dist::Rng;
use polya_graph::UnknownId;
use polya_numeric::{Nuts, Target};
use polya_tile::Evaluator;

use crate::{Chart, Kernel, Statistics, decode, encode};

/// A program with a gradient, as a target.
#[derive(Clone)]
pub struct LogDensity(pub Evaluator);

impl Target for LogDensity {
    fn log_density_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let value = self.0.gradient(position, gradient);
        if value.is_finite() { value } else { f64::NEG_INFINITY }
    }
}

#[derive(Clone)]
pub struct Hamiltonian {
    chart: Chart,
    coordinates: Vec<UnknownId>,
    density: LogDensity,
    /// Whether other kernels change the density between steps.
    shares_sweep: bool,
    position: Vec<f64>,
    nuts: Nuts,
}

impl Hamiltonian {
    /// `density` varies in `coordinates`.
    pub fn new(chart: Chart, coordinates: Vec<UnknownId>, density: Evaluator, shares_sweep: bool) -> Hamiltonian {
        let nuts = Nuts::with_gradient_cost(coordinates.len(), density.program().cost() / 4.0);
        Hamiltonian {
            chart,
            position: vec![0.0; coordinates.len()],
            coordinates,
            density: LogDensity(density),
            shares_sweep,
            nuts,
        }
    }
}

impl Kernel for Hamiltonian {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        self.chart.enter(state);
        self.density.0.load(state);
        self.position.iter_mut().zip(&self.coordinates).for_each(|(value, &id)| *value = state[id as usize]);
        let transition = self.nuts.transition(&mut self.density, &mut self.position, self.shares_sweep, rng);
        self.position.iter().zip(&self.coordinates).for_each(|(&value, &id)| state[id as usize] = value);
        self.chart.leave(state);
        *statistics = Statistics {
            divergent: statistics.divergent || transition.divergent,
            left_support: statistics.left_support || transition.left_support,
            gradients: statistics.gradients + transition.gradients,
            depth: statistics.depth.max(transition.depth),
            step_size: transition.step_size,
            accept: transition.accept,
            energy: transition.energy,
            log_density: transition.log_density,
        };
    }

    fn plan_warmup(&mut self, steps: usize) {
        self.nuts.plan_warmup(steps);
    }

    fn is_adapted(&self) -> bool {
        self.nuts.is_adapted()
    }

    fn finish_adaptation(&mut self) {
        self.nuts.finish_adaptation();
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.nuts)
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        self.nuts = decode(saved).filter(|nuts: &Nuts| nuts.gradient().len() == self.position.len())?;
        Some(())
    }
}
