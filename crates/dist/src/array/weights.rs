//! Laws given by a vector of weights.

use super::{ArrayLaw, Gradient, check_each, draw_label, position, total_weight};
use crate::law::over;
use crate::parameter::{Checked, Domain, is_whole, require};
use crate::{Rng, draw};
use polya_math::dense::scratch;
use polya_math::{digamma, ln_add_exp, ln_factorial, ln_gamma, x_ln_y};

pub(super) struct Categorical;

impl ArrayLaw for Categorical {
    fn check(&self, params: &[&[f64]]) -> Checked {
        total_weight(params, 0).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        let (weights, total) = (params[0], total_weight(params, 0).ok()?);
        let chosen = position(x[0], weights.len())?;
        if let Some([_, by_weight, ..]) = gradient {
            by_weight.fill(-1.0 / total);
            by_weight[chosen] += 1.0 / weights[chosen];
        }
        Some((weights[chosen] / total).ln())
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        out[0] = draw_label(params[0], rng);
        Some(())
    }
}

pub(super) struct Multinomial;

impl ArrayLaw for Multinomial {
    fn check(&self, params: &[&[f64]]) -> Checked {
        Domain::Count.check(1, params[1][0])?;
        // With no trials the weights are never used, and may all be zero.
        if params[1][0] == 0.0 { check_each(params, 0, Domain::NonNegative) } else { total_weight(params, 0).map(drop) }
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let (weights, trials) = (params[0], params[1][0]);
        (x.iter().all(|&count| count >= 0.0 && is_whole(count)) && x.iter().sum::<f64>() == trials).then_some(())?;
        let total: f64 = weights.iter().sum();
        if let Some([_, by_weight, ..]) = gradient {
            for ((slope, &count), &weight) in by_weight.iter_mut().zip(x).zip(weights) {
                *slope = over(count, weight) - over(trials, total);
            }
        }
        let terms = x.iter().zip(weights).map(|(&count, weight)| x_ln_y(count, weight / total) - ln_factorial(count));
        Some(ln_factorial(trials) + terms.sum::<f64>())
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        // Running totals are built upwards and used downwards, so that none comes from a subtraction.
        let (weights, mut left, mut total) = (params[0], params[1][0], 0.0);
        for (cell, weight) in out.iter_mut().zip(weights) {
            total += weight;
            *cell = total;
        }
        for (cell, &weight) in out.iter_mut().zip(weights).rev() {
            *cell = if left == 0.0 { 0.0 } else { draw::binomial(left, over(weight, *cell), rng) };
            left -= *cell;
        }
        Some(())
    }
}

pub(super) struct Dirichlet;

impl ArrayLaw for Dirichlet {
    fn check(&self, params: &[&[f64]]) -> Checked {
        total_weight(params, 0).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        let (alpha, total) = (params[0], total_weight(params, 0).ok()?);
        // Observed shares are often rounded to two decimals.
        let slack = 0.0051 * x.len().min(10) as f64;
        let is_possible = x.iter().zip(alpha).all(|(&x, &a)| x == 0.0 || (x > 0.0 && a > 0.0));
        (is_possible && (x.iter().sum::<f64>() - 1.0).abs() <= slack).then_some(())?;
        let free = || (0..x.len()).filter(|&i| alpha[i] > 0.0);
        if let Some([by_x, by_alpha, ..]) = gradient {
            let shared = digamma(total);
            for i in free() {
                by_x[i] = over(alpha[i] - 1.0, x[i]);
                by_alpha[i] = shared - digamma(alpha[i]) + x[i].ln();
            }
        }
        Some(ln_gamma(total) + free().map(|i| x_ln_y(alpha[i] - 1.0, x[i]) - ln_gamma(alpha[i])).sum::<f64>())
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok().map(|()| draw::dirichlet(params[0], out, rng))
    }
}

/// Marks a subset of a given size, with probability proportional to the product of its weights.
pub(super) struct Sample;

impl ArrayLaw for Sample {
    fn check(&self, params: &[&[f64]]) -> Checked {
        check_each(params, 0, Domain::Positive)?;
        Domain::Count.check(1, params[1][0])?;
        require(params[1][0] <= params[0].len() as f64, 1, "at most the number of weights")
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        (x.iter().all(|&mark| mark == 0.0 || mark == 1.0) && x.iter().sum::<f64>() == params[1][0]).then_some(())?;
        let (weights, size) = (params[0], params[1][0] as usize);
        let subsets = Subsets::new(weights, size);
        if let Some([_, by_weight, ..]) = gradient {
            // The chance that so many places are still to fill, carried along the items.
            let mut chances = scratch(size + 1);
            chances[size] = 1.0;
            for (item, slope) in by_weight.iter_mut().enumerate() {
                let mut included = 0.0;
                for places in 1..=size.min(weights.len() - item) {
                    let taken = chances[places] * subsets.chance_to_take(item, places);
                    chances[places] -= taken;
                    chances[places - 1] += taken;
                    included += taken;
                }
                *slope = (x[item] - included) / weights[item];
            }
        }
        Some(
            x.iter().zip(weights).map(|(&mark, &weight)| x_ln_y(mark, weight)).sum::<f64>() - subsets.ln_total(0, size),
        )
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let mut places = params[1][0] as usize;
        let subsets = Subsets::new(params[0], places);
        for (item, mark) in out.iter_mut().enumerate() {
            let is_taken = places > 0 && draw::uniform(rng) < subsets.chance_to_take(item, places);
            places -= usize::from(is_taken);
            *mark = f64::from(is_taken);
        }
        Some(())
    }
}

/// The elementary symmetric polynomials of each suffix of the weights, in logs.
struct Subsets {
    table: Vec<f64>,
    width: usize,
}

impl Subsets {
    fn new(weights: &[f64], size: usize) -> Self {
        let width = size + 1;
        let mut table = vec![f64::NEG_INFINITY; (weights.len() + 1) * width];
        table.iter_mut().step_by(width).for_each(|empty| *empty = 0.0);
        for (item, ln_weight) in weights.iter().map(|w| w.ln()).enumerate().rev() {
            for at in item * width + 1..(item + 1) * width {
                table[at] = ln_add_exp(table[at + width], ln_weight + table[at + width - 1]);
            }
        }
        Self { table, width }
    }

    /// The total weight of the ways to fill `places` from `item` onwards.
    fn ln_total(&self, item: usize, places: usize) -> f64 {
        self.table[item * self.width + places]
    }

    fn chance_to_take(&self, item: usize, places: usize) -> f64 {
        -(self.ln_total(item + 1, places) - self.ln_total(item, places)).exp_m1()
    }
}
