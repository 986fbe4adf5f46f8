//! A normal approximation to the model with every coefficient on. It says how the others make room for a new one.

use std::cmp::Reverse;

use polya_math::dense::add_scaled;
use serde::{Deserialize, Serialize};

/// A pivot this far below its diagonal entry is noise, and its variable is left where it is.
const LEAST_PIVOT: f64 = 1e-10;
/// Only so many of the other coefficients make room, the most alike first.
const MOST_KEPT: usize = 20;

/// Its variables are the unknowns that are always on, then the switched coefficients, which are numbered from 0.
#[derive(Clone, Serialize, Deserialize)]
pub struct Quadratic {
    /// Minus the Hessian of all but the coefficients' priors.
    curvatures: Vec<f64>,
    /// The precisions of those priors.
    precisions: Vec<f64>,
    size: usize,
    /// The curvatures, with the unknowns that are always on eliminated.
    reduced: Vec<f64>,
}

/// How every variable moves for a unit of one coefficient.
pub struct Direction {
    pub coefficient: usize,
    pub vector: Vec<f64>,
    /// The curvature along it, without the coefficient's own prior.
    pub information: f64,
}

/// The first `count` steps of `L D L'`, in place. The rest of the matrix becomes the Schur complement.
fn eliminate(matrix: &mut [f64], size: usize, count: usize) {
    let diagonal: Vec<f64> = (0..count).map(|j| matrix[j * size + j]).collect();
    for j in 0..count {
        let (above, below) = matrix.split_at_mut((j + 1) * size);
        let (pivot, rest) = (above[j * size + j], &above[j * size + j + 1..]);
        for row in below.chunks_mut(size) {
            let ratio = if pivot > LEAST_PIVOT * diagonal[j].abs() { row[j] / pivot } else { 0.0 };
            row[j] = ratio;
            add_scaled(&mut row[j + 1..], -ratio, rest);
        }
    }
}

/// Fills in the first `count` entries of `vector`, which are zero, so that they best make up for the later ones.
fn make_up(eliminated: &[f64], count: usize, vector: &mut [f64]) {
    for (i, row) in eliminated.chunks(vector.len()).enumerate().rev() {
        let (amount, earlier) = (vector[i], i.min(count));
        if amount != 0.0 {
            add_scaled(&mut vector[..earlier], -amount, &row[..earlier]);
        }
    }
}

impl Quadratic {
    pub fn new(size: usize, coefficients: usize) -> Quadratic {
        let curvatures = vec![0.0; size * size];
        Quadratic { reduced: curvatures.clone(), curvatures, precisions: vec![0.0; coefficients], size }
    }

    pub fn has_size_of(&self, other: &Quadratic) -> bool {
        (self.size, self.precisions.len(), self.reduced.len())
            == (other.size, other.precisions.len(), other.reduced.len())
    }

    fn always_on(&self) -> usize {
        self.size - self.precisions.len()
    }

    /// A small step for a finite difference in a variable whose value is `x`.
    pub fn step(&self, variable: usize, x: f64) -> f64 {
        let scale = self.curvatures[variable * (self.size + 1)].abs().sqrt().recip();
        (1e-4 * scale).clamp(1e-11 * x.abs() + 1e-20, 1e-6 * (1.0 + x.abs()))
    }

    /// Moves by `weight` towards a measurement, unless that is not finite.
    pub fn learn(&mut self, curvatures: &[f64], precisions: &[f64], weight: f64) {
        if curvatures.iter().chain(precisions).all(|x| x.is_finite()) {
            for (cell, mean) in self.curvatures.iter_mut().enumerate() {
                let mirror = cell % self.size * self.size + cell / self.size;
                *mean = (1.0 - weight) * *mean + 0.5 * weight * (curvatures[cell] + curvatures[mirror]);
            }
            self.precisions.iter_mut().zip(precisions).for_each(|(mean, new)| *mean += weight * (new - *mean));
            self.reduced.clone_from(&self.curvatures);
            let count = self.always_on();
            eliminate(&mut self.reduced, self.size, count);
        }
    }

    fn between(&self, k: usize, l: usize) -> f64 {
        let first = self.always_on();
        self.reduced[(first + k) * self.size + first + l] + if k == l { self.precisions[k] } else { 0.0 }
    }

    /// How nearly one coefficient can stand in for another, from 0 to 1.
    pub fn likeness(&self, k: usize, l: usize) -> f64 {
        self.between(k, l).abs() / (self.between(k, k) * self.between(l, l)).sqrt()
    }

    /// A direction for each `added` coefficient, in which the `kept` ones and those added before it make room. The
    /// amounts of these directions are about independent.
    pub fn directions(&self, kept: &[usize], added: &[usize]) -> Vec<Direction> {
        if added.is_empty() {
            return Vec::new();
        }
        let mut order = kept.to_vec();
        if order.len() > MOST_KEPT {
            let closeness = |k: usize| added.iter().map(|&l| self.likeness(k, l)).sum::<f64>();
            order.sort_by_cached_key(|&k| Reverse(closeness(k).max(0.0).to_bits()));
            order.truncate(MOST_KEPT);
        }
        order.extend(added);
        let mut matrix: Vec<f64> = order.iter().flat_map(|&k| order.iter().map(move |&l| self.between(k, l))).collect();
        eliminate(&mut matrix, order.len(), order.len());
        let direction = |(place, &coefficient): (usize, &usize)| {
            let (mut amounts, mut vector) = (vec![0.0; order.len()], vec![0.0; self.size]);
            amounts[place] = 1.0;
            make_up(&matrix, place, &mut amounts);
            order.iter().zip(amounts).for_each(|(&k, amount)| vector[self.always_on() + k] = amount);
            make_up(&self.reduced, self.always_on(), &mut vector);
            let information = (matrix[place * (order.len() + 1)] - self.precisions[coefficient]).max(0.0);
            Direction { coefficient, vector, information }
        };
        order.iter().enumerate().skip(order.len() - added.len()).map(direction).collect()
    }
}
