//! The log densities of families with an array for a value or a parameter.

use std::f64::consts::TAU;

use polya_dist::{ArrayFamily, Family};
use polya_math::{ArrayFn, dense};

use super::Writer;
use crate::functions::constants;
use crate::{Binary, Site, Term, Unary};

/// Above this size a full precision matrix is better left to one call.
const LARGEST_SPELT_OUT: usize = 16;

impl Writer<'_> {
    pub(super) fn array(&mut self, family: ArrayFamily, x: Term, parameters: &[Term]) {
        if self.spelt_out_array(family, x, parameters).is_none() {
            let whole = self.graph.array_log_density(family, x, parameters);
            self.add(1.0, whole);
        }
    }

    fn spelt_out_array(&mut self, family: ArrayFamily, x: Term, parameters: &[Term]) -> Option<()> {
        match (family, parameters) {
            (ArrayFamily::Categorical, &[weights]) => {
                let (weight, log_total) = (self.graph.pick(x, weights), self.graph.log_total(weights));
                self.log(1.0, weight);
                self.add(-1.0, log_total);
            }
            (ArrayFamily::Multinomial, &[weights, size]) => self.multinomial(x, weights, size),
            (ArrayFamily::Dirichlet, &[concentrations]) => self.dirichlet(x, concentrations)?,
            (ArrayFamily::MvNormal, &[mean, precision]) => {
                let precision = self.graph.elements(precision);
                self.multivariate_normal(x, mean, &precision)?;
            }
            (ArrayFamily::MvNormalCovariance, &[mean, covariance]) if self.graph.length(x) <= LARGEST_SPELT_OUT => {
                let covariance = self.graph.elements(covariance);
                let precision = self.graph.apply(ArrayFn::Inverse, &covariance);
                self.multivariate_normal(x, mean, &precision)?;
            }
            (ArrayFamily::Wishart, &[scale, freedom]) => self.wishart(x, scale, freedom.as_constant()?)?,
            (ArrayFamily::NormalMixture, &[means, precisions, weights]) => {
                self.normal_mixture(x, means, precisions, weights)
            }
            (ArrayFamily::OrderedLogit, &[location, cuts]) => self.ordered_logit(x.as_constant()?, location, cuts)?,
            _ => return None,
        }
        Some(())
    }

    /// Between cuts `a` and `b`: `sigmoid(b - location) * sigmoid(location - a) * (1 - exp(a - b))`.
    fn ordered_logit(&mut self, category: f64, location: Term, cuts: Term) -> Option<()> {
        let cuts = self.graph.elements(cuts);
        let gap = (0..=cuts.len()).find(|&gap| category == (gap + 1) as f64)?;
        let (below, above) = (gap.checked_sub(1).map(|last| cuts[last]), cuts.get(gap).copied());
        cuts.windows(2).for_each(|pair| self.require_above(Unary::Positive, pair[1], pair[0]));
        for (low, high) in [below.zip(Some(location)), Some(location).zip(above)].into_iter().flatten() {
            let excess = self.graph.sub(low, high);
            self.function(-1.0, Unary::Softplus, excess);
        }
        if let Some((below, above)) = below.zip(above) {
            let log_ratio = self.graph.sub(below, above);
            let ratio = self.graph.exp(log_ratio);
            self.log_complement(Term::ONE, ratio);
        }
        Some(())
    }

    fn multinomial(&mut self, x: Term, weights: Term, size: Term) {
        for position in 0..self.graph.length(x) {
            let count = self.graph.element(x, position);
            if count != Term::ZERO {
                let weight = self.graph.element(weights, position);
                self.log(count, weight);
                self.log_factorial(-1.0, count);
            }
        }
        let (total, log_total) = (self.graph.total(x), self.graph.log_total(weights));
        let adds_up = self.graph.binary(Binary::Equal, total, size);
        self.positive(adds_up);
        self.log_factorial(1.0, size);
        self.product(-1.0, size, log_total);
    }

    fn dirichlet(&mut self, x: Term, concentrations: Term) -> Option<()> {
        let (shares, all) = (self.graph.elements(x), self.graph.elements(concentrations));
        let is_plain = |(&share, &concentration): (&Term, &Term)| match concentration {
            Term::ZERO => share == Term::ZERO,
            _ => share != Term::ZERO && self.graph.facts(concentration).is_positive(),
        };
        shares.iter().zip(&all).all(is_plain).then_some(())?;
        for (share, concentration) in shares.into_iter().zip(all).filter(|pair| pair.1 != Term::ZERO) {
            let power = self.graph.affine(-1.0, 1.0, concentration);
            self.log(power, share);
            self.function(-1.0, Unary::LogGamma, concentration);
        }
        let total = self.graph.total(concentrations);
        self.function(1.0, Unary::LogGamma, total);
        Some(())
    }

    fn multivariate_normal(&mut self, x: Term, mean: Term, precision: &[Term]) -> Option<()> {
        let (x, mean) = (self.graph.elements(x), self.graph.elements(mean));
        let size = x.len();
        if precision.iter().enumerate().all(|(cell, &entry)| cell % (size + 1) == 0 || entry == Term::ZERO) {
            (0..size).for_each(|i| self.normal(x[i], mean[i], precision[i * (size + 1)]));
            return Some(());
        }
        if let Some(mut factor) = constants(precision) {
            dense::cholesky(&mut factor, size).then_some(())?;
            // With precision L L', the elements of L'(x - mean) are standard normal.
            for (i, column) in factor.chunks_exact(size).enumerate() {
                let parts: Vec<(f64, Term)> =
                    (i..size).flat_map(|j| [(column[j], x[j]), (-column[j], mean[j])]).collect();
                let whitened = self.graph.linear(0.0, &parts);
                self.normal(whitened, Term::ZERO, Term::ONE);
                self.constant(column[i].ln());
            }
            return Some(());
        }
        (size <= LARGEST_SPELT_OUT).then_some(())?;
        let log_determinant = self.graph.apply(ArrayFn::LogDet, precision)[0];
        self.add(0.5, log_determinant);
        self.constant(-0.5 * size as f64 * TAU.ln());
        let residuals: Vec<Term> = x.iter().zip(&mean).map(|(&x, &mean)| self.graph.sub(x, mean)).collect();
        for i in 0..size {
            self.square(precision[i * (size + 1)], x[i], mean[i]);
            for j in 0..i {
                let cross = self.graph.mul(residuals[i], residuals[j]);
                self.density.multiple_of(precision[i + j * size]).1.add(2.0, cross);
            }
        }
        Some(())
    }

    fn wishart(&mut self, x: Term, scale: Term, freedom: f64) -> Option<()> {
        let scale = constants(&self.graph.elements(scale))?;
        let (x, size) = (self.graph.elements(x), scale.len().isqrt());
        let identity: Vec<f64> = (0..scale.len()).map(|cell| f64::from(cell % (size + 1) == 0)).collect();
        // The density at the identity gives the normaliser.
        self.constant(ArrayFamily::Wishart.log_density(&identity, &[&scale[..], &[freedom]]));
        for ((&entry, &weight), &unit) in x.iter().zip(&scale).zip(&identity) {
            self.add(-0.5 * weight, entry);
            self.constant(0.5 * weight * unit);
        }
        let log_determinant = self.graph.apply(ArrayFn::LogDet, &x)[0];
        self.add(0.5 * (freedom - size as f64 - 1.0), log_determinant);
        Some(())
    }

    fn normal_mixture(&mut self, x: Term, means: Term, precisions: Term, weights: Term) {
        let mut components = Vec::new();
        for position in 0..self.graph.length(weights) {
            let [mean, precision, weight] =
                [means, precisions, weights].map(|array| self.graph.element(array, position));
            let component = Site::of(Family::Normal, x, &[mean, precision]).log_density(self.graph);
            let log_weight = self.graph.log(weight);
            components.push(self.graph.add(component, log_weight));
            self.positive(precision);
        }
        let (mixture, log_total) = (self.graph.log_sum_exp(&components), self.graph.log_total(weights));
        self.add(1.0, mixture);
        self.add(-1.0, log_total);
    }
}
