//! Keeps constrained unknowns and their unconstrained coordinates in step.

use polya_graph::UnknownId;
use polya_tile::Evaluator;

/// Both are in the state. Coordinates are the finer record: a probability may round to 1 while its logit is exact.
#[derive(Clone)]
pub struct Chart {
    /// The unknowns that are not their own coordinates, each with its range.
    pub unknowns: Vec<(UnknownId, f64, f64)>,
    /// The coordinates that are not unknowns of the model.
    pub coordinates: Vec<UnknownId>,
    pub to_unknowns: Evaluator,
    pub to_coordinates: Evaluator,
}

/// The nearest number that is strictly inside a range, and whose reciprocal is finite.
#[inline]
pub fn inside(value: f64, lower: f64, upper: f64) -> f64 {
    const TINY: f64 = 1e-300;
    value.max(lower.next_up().max(lower + TINY)).min(upper.next_down().min(upper - TINY))
}

impl Chart {
    /// Brings the coordinates up to date, if something else has moved the unknowns.
    pub fn enter(&mut self, state: &mut [f64]) {
        let values = self.to_unknowns.run(state);
        let agrees = |(&(id, lower, upper), &value): (&(UnknownId, f64, f64), &f64)| {
            !value.is_nan() && state[id as usize] == inside(value, lower, upper)
        };
        if self.unknowns.iter().zip(values).all(agrees) {
            return;
        }
        // An unknown that has been rounded onto a bound keeps its finer coordinate, unless it is one that moved.
        let is_rounded = |(&(id, lower, upper), &value): (&(UnknownId, f64, f64), &f64)| {
            let is_near = |bound: f64| (value - bound).abs() <= 1e-9 * bound.abs() + 1e-290;
            state[id as usize] == inside(value, lower, upper)
                && [lower, upper].into_iter().any(|bound| bound.is_finite() && is_near(bound))
        };
        if !self.unknowns.iter().zip(values).any(is_rounded) {
            return self.place(state);
        }
        let mut unmoved = state.to_vec();
        self.leave(&mut unmoved);
        let before = self.to_coordinates.run(&unmoved).to_vec();
        for ((&id, &value), before) in self.coordinates.iter().zip(self.to_coordinates.run(state)).zip(before) {
            if value != before {
                state[id as usize] = value;
            }
        }
    }

    /// Whether the coordinates give the unknowns back, to eight digits.
    pub(crate) fn is_faithful(&mut self, state: &[f64]) -> bool {
        let is_close = |(&(id, lower, upper), &value): (&(UnknownId, f64, f64), &f64)| {
            let held = state[id as usize];
            !value.is_nan() && (inside(value, lower, upper) - held).abs() <= 1e-8 * held.abs()
        };
        self.unknowns.iter().zip(self.to_unknowns.run(state)).all(is_close)
    }

    /// Whether the unknowns' last digits would visibly move a coordinate, as when an effect is within rounding of its mean.
    pub(crate) fn is_finer_than_values(&mut self, state: &[f64]) -> bool {
        let mut nudged = state.to_vec();
        // Unlike factors, so that they do not cancel in a difference.
        self.unknowns.iter().for_each(|&(id, ..)| nudged[id as usize] *= 1.0 + f64::EPSILON * f64::from(1 + id % 3));
        let before = self.to_coordinates.run(state).to_vec();
        !before.iter().zip(self.to_coordinates.run(&nudged)).all(|(before, after)| (after - before).abs() < 1e-3)
    }

    /// Computes the coordinates from the unknowns.
    pub fn place(&mut self, state: &mut [f64]) {
        for (&id, &value) in self.coordinates.iter().zip(self.to_coordinates.run(state)) {
            state[id as usize] = value;
        }
    }

    /// Computes the unknowns from the coordinates.
    pub fn leave(&mut self, state: &mut [f64]) {
        for (&(id, lower, upper), &value) in self.unknowns.iter().zip(self.to_unknowns.run(state)) {
            state[id as usize] = inside(value, lower, upper);
        }
    }
}
