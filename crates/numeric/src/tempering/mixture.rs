//! A mixture of multivariate t distributions, each with independent categorical labels.

use polya_dist::{Rng, draw};
use polya_math::{dense, ln_gamma};

use super::bank::Bank;
use crate::lanes::WIDTH;

/// Tails this heavy cover a skewed mode, and cost under one nat against a normal in 100 dimensions.
pub(super) const FREEDOM: f64 = 6.0;

#[derive(Clone, Debug)]
pub struct Component {
    pub weight: f64,
    pub centre: Vec<f64>,
    /// The lower Cholesky factor of the scale matrix, column-major.
    pub factor: Vec<f64>,
    /// For each label, the probabilities of its values.
    pub shares: Vec<Vec<f64>>,
    /// The mode that it helps to cover. A component without one spans the prior, and is never refitted.
    pub mode: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Mixture {
    components: Vec<Component>,
    banks: Vec<Bank>,
    weights: Vec<f64>,
    /// Each component's log weight and normaliser.
    constants: Vec<f64>,
    log_shares: Vec<Vec<Vec<f64>>>,
}

impl Component {
    /// One whose coordinates are uncorrelated.
    pub fn diagonal(centre: Vec<f64>, scales: &[f64], shares: Vec<Vec<f64>>, mode: Option<usize>) -> Component {
        let mut factor = vec![0.0; scales.len().pow(2)];
        factor.iter_mut().step_by(scales.len() + 1).zip(scales).for_each(|(cell, &scale)| *cell = scale);
        Component { weight: 1.0, centre, factor, shares, mode }
    }

    pub fn dim(&self) -> usize {
        self.centre.len()
    }

    /// The log of the product of its scales.
    pub fn log_volume(&self) -> f64 {
        0.5 * dense::log_det_from_cholesky(&self.factor, self.dim())
    }

    /// The marginal scale of one coordinate.
    pub fn scale(&self, axis: usize) -> f64 {
        self.factor[axis..].iter().step_by(self.dim()).map(|x| x * x).sum::<f64>().sqrt()
    }

    /// Sets `standard` to the real coordinates in the component's own units, and returns its squared length.
    pub fn standardise(&self, position: &[f64], standard: &mut Vec<f64>) -> f64 {
        standard.clear();
        standard.extend(position.iter().zip(&self.centre).map(|(x, centre)| x - centre));
        dense::solve_lower(&self.factor, self.dim(), standard);
        dense::dot(standard, standard)
    }

    /// Undoes [`standardise`](Self::standardise).
    pub fn place(&self, standard: &[f64], position: &mut [f64]) {
        let dim = self.dim();
        position[..dim].copy_from_slice(&self.centre);
        for (j, &z) in standard.iter().enumerate() {
            dense::add_scaled(&mut position[j..dim], z, &self.factor[j * dim + j..(j + 1) * dim]);
        }
    }

    /// Draws each label afresh with probability `chance`.
    pub(super) fn redraw_labels(&self, chance: f64, position: &mut [f64], rng: &mut Rng) {
        for (label, shares) in position[self.dim()..].iter_mut().zip(&self.shares) {
            if chance >= 1.0 || draw::uniform(rng) < chance {
                *label = draw::categorical(shares, rng) as f64;
            }
        }
    }

    pub fn draw(&self, position: &mut [f64], standard: &mut Vec<f64>, rng: &mut Rng) {
        let scale = (0.5 * FREEDOM / draw::gamma(0.5 * FREEDOM, rng)).sqrt();
        standard.clear();
        standard.extend((0..self.dim()).map(|_| scale * draw::normal(rng)));
        self.place(standard, position);
        self.redraw_labels(1.0, position, rng);
    }
}

impl Mixture {
    /// The weights need not add up to one.
    pub fn new(mut components: Vec<Component>) -> Mixture {
        let total: f64 = components.iter().map(|component| component.weight).sum();
        components.iter_mut().for_each(|component| component.weight /= total);
        let dim = components[0].dim() as f64;
        let normaliser = ln_gamma(0.5 * (FREEDOM + dim))
            - ln_gamma(0.5 * FREEDOM)
            - 0.5 * dim * (FREEDOM * std::f64::consts::PI).ln();
        let logs = |shares: &Vec<f64>| shares.iter().map(|share| share.ln()).collect();
        Mixture {
            banks: components.chunks(WIDTH).map(Bank::new).collect(),
            weights: components.iter().map(|one| one.weight).collect(),
            constants: components.iter().map(|one| normaliser + one.weight.ln() - one.log_volume()).collect(),
            log_shares: components.iter().map(|one| one.shares.iter().map(logs).collect()).collect(),
            components,
        }
    }

    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// The number of real coordinates.
    pub fn dim(&self) -> usize {
        self.components[0].dim()
    }

    /// The length of a position.
    pub fn width(&self) -> usize {
        self.dim() + self.components[0].shares.len()
    }

    /// About how many simple operations a draw and its density take.
    pub fn cost(&self) -> f64 {
        let (dim, width) = (self.dim() as f64, self.width() as f64);
        300.0 + 40.0 * width + (1 + self.components.len()) as f64 * (120.0 + 20.0 * dim + 4.0 * width + 0.5 * dim * dim)
    }

    /// Draws a component by its weight.
    pub fn choose(&self, rng: &mut Rng) -> usize {
        draw::categorical(&self.weights, rng)
    }

    /// Returns the log density, and sets `responsibilities` to each component's share of it.
    pub fn log_density(&self, position: &[f64], standard: &mut Vec<f64>, responsibilities: &mut Vec<f64>) -> f64 {
        let (power, labels) = (0.5 * (FREEDOM + self.dim() as f64), &position[self.dim()..]);
        responsibilities.clear();
        let squares = self.banks.iter().flat_map(|bank| bank.squares(&position[..self.dim()], standard));
        for ((constant, log_shares), square) in self.constants.iter().zip(&self.log_shares).zip(squares) {
            let of_labels: f64 = log_shares.iter().zip(labels).map(|(logs, &label)| logs[label as usize]).sum();
            let log = constant + of_labels - power * (1.0 + square / FREEDOM).ln();
            responsibilities.push(log.max(f64::MIN));
        }
        let largest = responsibilities.iter().copied().fold(f64::MIN, f64::max);
        responsibilities.iter_mut().for_each(|log| *log = (*log - largest).exp());
        let total: f64 = responsibilities.iter().sum();
        responsibilities.iter_mut().for_each(|share| *share /= total);
        largest + total.ln()
    }
}
