//! Block Gibbs sampling of unknowns that are jointly normal given the rest, by a sparse Cholesky factor (Rue, 2001).
//! A linear mixed model needs it.

mod accuracy;
mod form;
mod gram;

use std::sync::Arc;

use polya_dist::{Family, Rng, draw};
use polya_graph::UnknownId;
use polya_tile::Evaluator;

pub use accuracy::FixedRow;
pub use form::{Bundle, Entry, Form, Input};
pub use gram::{LANES, Observation};
pub use polya_numeric::sparse::Pattern;

use crate::unimodal::slice_step;
use crate::{Kernel, Statistics, inside};
use accuracy::Factoriser;
use form::Filler;

/// Joint draws that may fall out of range before the unknowns are drawn one at a time.
const MOST_ATTEMPTS: usize = 8;
/// A standard deviation below this share of its value is held to under five digits.
const LEAST_SPREAD: f64 = 1e-11;

/// A normal distribution of some unknowns, cut to their ranges.
#[derive(Clone)]
pub struct NormalBlock {
    form: Arc<Form>,
    /// By position, as are `ranges` and `values`.
    unknowns: Vec<UnknownId>,
    /// Empty if no unknown has a limit.
    ranges: Vec<(f64, f64)>,
    filler: Filler,
    factoriser: Factoriser,
    /// The factor of `Q`, then `L \ h`.
    pub(crate) factor: Vec<f64>,
    values: Vec<f64>,
    scratch: Vec<f64>,
    /// Whether some draw had a spread that its last digits barely hold, so that no smaller one could be reached.
    is_at_rounding: bool,
}

impl NormalBlock {
    /// Each of the form's variables is an unknown with a range.
    pub fn new(form: Form, variables: &[(UnknownId, f64, f64)]) -> NormalBlock {
        let ordered = || form.pattern.order.iter().map(|&variable| variables[variable as usize]);
        let is_bounded = variables.iter().any(|variable| variable.1.is_finite() || variable.2.is_finite());
        NormalBlock {
            unknowns: ordered().map(|variable| variable.0).collect(),
            ranges: ordered().filter(|_| is_bounded).map(|(_, lower, upper)| (lower, upper)).collect(),
            form: Arc::new(form),
            filler: Filler::default(),
            factoriser: Factoriser::default(),
            factor: Vec::new(),
            values: vec![0.0; variables.len()],
            scratch: Vec::new(),
            is_at_rounding: false,
        }
    }

    pub fn form(&self) -> &Form {
        &self.form
    }

    pub(crate) fn is_bounded(&self) -> bool {
        !self.ranges.is_empty()
    }

    pub(crate) fn read(&mut self, state: &[f64]) {
        self.values.iter_mut().zip(&self.unknowns).for_each(|(value, &id)| *value = state[id as usize]);
    }

    fn write(&self, state: &mut [f64]) {
        self.values.iter().zip(&self.unknowns).for_each(|(&value, &id)| state[id as usize] = value);
    }

    /// Factors the form at these values of its coefficients. False if rounding does not allow it.
    pub(crate) fn prepare(&mut self, computed: &[f64]) -> bool {
        self.filler.set_inputs(&self.form, computed);
        self.filler.fill(&self.form, &mut self.factor);
        self.factoriser.factor(&self.form, &self.filler.inputs, &mut self.factor)
    }

    /// The log density of the values last read, with no regard to ranges, up to a constant.
    pub(crate) fn log_density(&self) -> f64 {
        let (pattern, values) = (&self.form.pattern, &self.values);
        let (mut total, mut product) = (0.0, 1.0);
        for (j, (&variance, &solved)) in self.factor.iter().zip(&self.factor[pattern.cell_count()..]).enumerate() {
            let mean = pattern.entries(&self.factor, j).fold(variance * solved, |sum, (i, l)| sum - l * values[i]);
            total += (values[j] - mean).powi(2) / variance;
            // One log serves many variances.
            if (1e-100..1e100).contains(&(product * variance)) {
                product *= variance;
            } else {
                total += product.ln();
                product = variance;
            }
        }
        -0.5 * (total + product.ln())
    }

    /// Turns values that are independent and standard normal into ones from the prepared distribution.
    fn correlate(&mut self) {
        let (pattern, values) = (&self.form.pattern, &mut self.values[..]);
        let (matrix, solved) = self.factor.split_at(pattern.cell_count());
        for ((value, variance), solved) in values.iter_mut().zip(matrix).zip(solved) {
            *value = variance * solved + variance.sqrt() * *value;
        }
        pattern.solve_back(matrix, values);
    }

    /// The mean is that of the prepared distribution, with no regard to ranges.
    pub(crate) fn move_to_mean(&mut self, state: &mut [f64]) {
        self.values.fill(0.0);
        self.correlate();
        self.write(state);
    }

    /// Draws from the prepared distribution. False, with the state unchanged, if the draw is out of range.
    pub(crate) fn draw(&mut self, state: &mut [f64], rng: &mut Rng) -> bool {
        self.values.fill_with(|| draw::normal(rng));
        self.correlate();
        let values = &self.values;
        self.is_at_rounding |=
            self.factor.iter().zip(values).any(|(&variance, x)| variance < (LEAST_SPREAD * x).powi(2));
        let is_inside = values.iter().zip(&self.ranges).all(|(&x, &(lower, upper))| lower < x && x < upper);
        let is_valid = is_inside && values.iter().all(|value| value.is_finite());
        if is_valid {
            self.write(state);
        }
        is_valid
    }

    /// Draws each unknown given the others, at the coefficients last set. It needs no factor, and respects ranges.
    fn sweep(&mut self, state: &mut [f64], rng: &mut Rng) {
        self.read(state);
        self.filler.fill(&self.form, &mut self.scratch);
        let (pattern, values) = (&self.form.pattern, &mut self.values);
        let (matrix, linear) = self.scratch.split_at_mut(pattern.cell_count());
        for j in 0..values.len() {
            let slope = pattern.entries(matrix, j).fold(linear[j], |sum, (i, q)| sum - q * values[i]);
            let (precision, x) = (matrix[j], values[j]);
            self.is_at_rounding |= precision * (LEAST_SPREAD * x).powi(2) > 1.0;
            let (lower, upper) = self.ranges.get(j).copied().unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            let drawn = if precision > 0.0 {
                Family::Normal.draw_between(lower, upper, &[slope / precision, precision], rng)
            } else {
                slice_step(x, (lower, upper), |x| x * (slope - 0.5 * precision * x), rng)
            };
            values[j] = if drawn.is_finite() { inside(drawn, lower, upper) } else { x };
            pattern.entries(matrix, j).for_each(|(i, q)| linear[i] -= q * values[j]);
        }
        self.write(state);
    }
}

#[derive(Clone)]
pub struct Gaussian {
    pub(crate) block: NormalBlock,
    coefficients: Evaluator,
    jointly: bool,
    /// Whether the block's factor is that of the coefficients last loaded, if that is known.
    pub(crate) is_factored: Option<bool>,
}

impl Gaussian {
    /// Unless `jointly`, the unknowns are drawn one at a time.
    pub fn new(block: NormalBlock, coefficients: Evaluator, jointly: bool) -> Gaussian {
        Gaussian { block, coefficients, jointly, is_factored: None }
    }

    /// The conditional log density at the state, up to a term that is free of the block.
    pub fn log_density(&mut self, state: &[f64]) -> f64 {
        self.is_factored = None;
        self.block.read(state);
        if self.block.prepare(self.coefficients.run(state)) { self.block.log_density() } else { f64::NAN }
    }
}

impl Kernel for Gaussian {
    fn cost(&self) -> f64 {
        200.0 + self.coefficients.program().cost() + self.block.form.work() + 30.0 * self.block.values.len() as f64
    }

    fn step(&mut self, state: &mut [f64], rng: &mut Rng, _: &mut Statistics) {
        if self.coefficients.load(state) || self.is_factored.is_none() {
            let computed = self.coefficients.evaluate(&[]);
            if !self.jointly {
                self.block.filler.set_inputs(&self.block.form, computed);
            }
            self.is_factored = Some(self.jointly && self.block.prepare(computed));
        }
        // Whether the joint draw fails does not depend on the block's values, so the mixture of moves is valid.
        let is_diagonal = self.block.form.pattern.cell_count() == self.block.values.len();
        let attempts = if is_diagonal { 1 } else { MOST_ATTEMPTS };
        if !(self.is_factored == Some(true) && (0..attempts).any(|_| self.block.draw(state, rng))) {
            self.block.sweep(state, rng);
        }
    }

    fn withdraws(&self) -> bool {
        self.block.is_at_rounding
    }
}
