//! The counts of a chain, and the update of a label with any number of draws.

use polya_dist::{Rng, draw};
use polya_graph::LARGEST_SHAPE;
use polya_math::ln_gamma;

use super::scheme::{Category, Draw, Place, Scheme};

/// More equal draws than this are taken at once, by the gamma function.
const MOST_MULTIPLIED: u32 = 6;
/// A running product is moved into its log when it falls below this.
const SMALL: f64 = 1e-100;

#[derive(Clone, Default)]
pub struct Counts {
    pub labels: Vec<u32>,
    pub cells: Vec<i32>,
    pub weights: Vec<f64>,
    /// Of each vector's cells.
    pub totals: Vec<i32>,
    pub total_weights: Vec<f64>,
    /// Whether some weights are initial values, and not the scheme's.
    pub is_pinned: bool,
}

/// `ln(x (x + 1) ... (x + count - 1))`
fn log_rising(x: f64, count: f64) -> f64 {
    if x > LARGEST_SHAPE { count * (x + 0.5 * (count - 1.0)).ln() } else { ln_gamma(x + count) - ln_gamma(x) }
}

impl Counts {
    /// Starts afresh from the labels in `state`.
    pub fn recount(&mut self, scheme: &Scheme, state: &[f64]) {
        self.is_pinned = false;
        self.labels.clear();
        self.labels.extend(scheme.labels.iter().map(|label| state[label.id as usize] as u32 - label.least));
        (self.cells, self.weights) = (vec![0; scheme.cells], vec![0.0; scheme.cells]);
        (self.totals, self.total_weights) = (vec![0; scheme.places.len()], vec![0.0; scheme.places.len()]);
        for token in scheme.runs.iter().flat_map(|run| &run.tokens) {
            let value = self.labels[token.label as usize];
            self.cells[(token.own + value) as usize] += 1;
            self.cells[(token.word + value) as usize] += 1;
        }
        scheme.draws.iter().for_each(|draw| self.add(scheme, draw, 1));
        for (number, (vector, place)) in scheme.vectors.iter().zip(&scheme.places).enumerate() {
            self.totals[number] = place.cells().map(|cell| self.cells[cell]).sum();
            place.cells().zip(&vector.weights).for_each(|(cell, &weight)| self.weights[cell] = weight);
        }
        self.add_up_weights(scheme, |_| true);
    }

    pub fn set_weights(&mut self, scheme: &Scheme, varying: &[f64]) {
        scheme.varying.iter().zip(varying).for_each(|(&cell, &weight)| self.weights[cell as usize] = weight);
        self.add_up_weights(scheme, |place| place.varies);
    }

    pub fn add_up_weights(&mut self, scheme: &Scheme, has_changed: impl Fn(&Place) -> bool) {
        for (total, place) in self.total_weights.iter_mut().zip(&scheme.places).filter(|entry| has_changed(entry.1)) {
            *total = place.cells().map(|cell| self.weights[cell]).sum();
        }
    }

    /// Of all the draws.
    pub fn log_probability(&self, scheme: &Scheme) -> f64 {
        let of_vector = |(vector, place): (usize, &Place)| {
            let log = |weight: f64, count: i32| match count {
                0 => 0.0,
                _ if place.is_collapsed => log_rising(weight, count.into()),
                _ => f64::from(count) * weight.ln(),
            };
            let parts: f64 = place.cells().map(|cell| log(self.weights[cell], self.cells[cell])).sum();
            parts - log(self.total_weights[vector], self.totals[vector])
        };
        scheme.places.iter().enumerate().map(of_vector).sum()
    }

    /// A draw's vector and cell under the present labels, and how many times it is made.
    #[inline]
    fn locate(&self, scheme: &Scheme, draw: &Draw) -> (usize, usize, u32) {
        let choice = draw.by.iter().fold(draw.first, |sum, by| sum + by.1 * self.labels[by.0 as usize]);
        let vector = scheme.choices[choice as usize] as usize;
        let (category, times) = match draw.category {
            Category::Known { category, times } => (category, times),
            Category::Label(label) => (self.labels[label as usize], 1),
        };
        (vector, scheme.places[vector].cell(category), times)
    }

    #[inline]
    fn add(&mut self, scheme: &Scheme, draw: &Draw, sign: i32) {
        let (vector, cell, times) = self.locate(scheme, draw);
        self.cells[cell] += sign * times as i32;
        self.totals[vector] += sign * times as i32;
    }

    /// The log probability of some draws given all the others. They are counted one by one, as they may share cells.
    fn log_predictive<'a>(&mut self, scheme: &Scheme, draws: impl Iterator<Item = &'a Draw> + Clone) -> f64 {
        let (mut log, mut product) = (0.0, 1.0);
        for draw in draws.clone() {
            let (vector, cell, times) = self.locate(scheme, draw);
            let gain = f64::from(scheme.places[vector].is_collapsed);
            let part = self.weights[cell] + gain * f64::from(self.cells[cell]);
            let whole = self.total_weights[vector] + gain * f64::from(self.totals[vector]);
            if times <= MOST_MULTIPLIED {
                (0..times)
                    .map(|made| gain * f64::from(made))
                    .for_each(|more| product *= (part + more) / (whole + more));
            } else if gain == 0.0 {
                log += f64::from(times) * (part / whole).ln();
            } else {
                let rising = |x: f64| log_rising(x, times.into());
                log += if part > 0.0 { rising(part) - rising(whole) } else { f64::NEG_INFINITY };
            }
            if product < SMALL {
                log += std::mem::replace(&mut product, 1.0).ln();
            }
            self.cells[cell] += times as i32;
            self.totals[vector] += times as i32;
        }
        draws.for_each(|draw| self.add(scheme, draw, -1));
        log + product.ln()
    }

    /// Updates each label that is not a token.
    pub fn sweep_linked(&mut self, scheme: &Scheme, rng: &mut Rng) {
        let mut weights = Vec::new();
        for links in scheme.links.chunk_by(|a, b| a.0 == b.0) {
            let (label, draws) = (links[0].0 as usize, links.iter().map(|link| &scheme.draws[link.1 as usize]));
            let old = self.labels[label];
            draws.clone().for_each(|draw| self.add(scheme, draw, -1));
            weights.clear();
            for value in 0..scheme.labels[label].count {
                self.labels[label] = value;
                weights.push(self.log_predictive(scheme, draws.clone()));
            }
            let largest = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            weights.iter_mut().for_each(|weight| *weight = (*weight - largest).exp());
            self.labels[label] = if largest.is_finite() { draw::categorical(&weights, rng) as u32 } else { old };
            draws.for_each(|draw| self.add(scheme, draw, 1));
        }
    }
}
