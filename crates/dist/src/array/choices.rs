//! Laws of one number that choose among several alternatives.

use super::{ArrayLaw, Gradient, check_each, draw_label, position, total_weight};
use crate::parameter::{Checked, Domain, require};
use crate::{Family, Rng, draw};
use polya_math::dense::{Scratch, dot, expm, scratch};
use polya_math::{ArrayFn, ln_sum_exp};

pub(super) struct NormalMixture;

impl ArrayLaw for NormalMixture {
    fn check(&self, params: &[&[f64]]) -> Checked {
        check_each(params, 0, Domain::Real)?;
        check_each(params, 1, Domain::Positive)?;
        total_weight(params, 2).map(drop)
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let (weights, total) = (params[2], params[2].iter().sum::<f64>());
        let component = |k: usize| [params[0][k], params[1][k]];
        let terms: Scratch =
            (0..weights.len()).map(|k| weights[k].ln() + Family::Normal.log_density(x[0], &component(k))).collect();
        let ln_sum = ln_sum_exp(&terms);
        if let Some([by_x, by_mean, by_precision, by_weight, _]) = gradient {
            for k in 0..weights.len() {
                let mut slopes = [0.0; 3];
                let ln_density = Family::Normal.log_density_gradient(x[0], &component(k), &mut slopes);
                let share = (terms[k] - ln_sum).exp();
                by_x[0] += share * slopes[0];
                by_mean[k] = share * slopes[1];
                by_precision[k] = share * slopes[2];
                by_weight[k] = (ln_density - ln_sum).exp() - 1.0 / total;
            }
        }
        Some(ln_sum - total.ln())
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let k = draw::categorical(params[2], rng);
        out[0] = Family::Normal.draw(&[params[0][k], params[1][k]], rng);
        Some(())
    }
}

/// The state of a continuous-time Markov chain, some time after a known one.
pub(super) struct MultiState;

impl MultiState {
    /// The intensities times the time, and the transition matrix that is their exponential.
    fn transitions(params: &[&[f64]]) -> (Scratch, Scratch) {
        let scaled: Scratch = params[2].iter().map(|rate| rate * params[1][0]).collect();
        let mut transitions = scratch(scaled.len());
        expm(&scaled, scaled.len().isqrt(), &mut transitions);
        (scaled, transitions)
    }
}

impl ArrayLaw for MultiState {
    fn check(&self, params: &[&[f64]]) -> Checked {
        let (rates, n) = (params[2], params[2].len().isqrt());
        require(position(params[0][0], n).is_some(), 0, "a whole number from 1 to the number of states")?;
        Domain::NonNegative.check(1, params[1][0])?;
        check_each(params, 2, Domain::Real)?;
        for i in 0..n {
            let leaving = || (0..n).filter(|&j| j != i).map(|j| rates[i + j * n]);
            require(leaving().all(|rate| rate >= 0.0), 2, "zero or more off the diagonal")?;
            let total: f64 = leaving().sum();
            require((total + rates[i + i * n]).abs() <= 1e-6 * total.max(1.0), 2, "a matrix whose rows sum to zero")?;
        }
        Ok(())
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let n = params[2].len().isqrt();
        let cell = position(params[0][0], n)? + n * position(x[0], n)?;
        let (scaled, transitions) = Self::transitions(params);
        if let Some([_, _, by_time, by_rate, _]) = gradient {
            let mut adjoint = scratch(n * n);
            adjoint[cell] = 1.0 / transitions[cell];
            ArrayFn::MatrixExp.pull_back(&scaled, &transitions, &adjoint, by_rate);
            by_time[0] = dot(by_rate, params[2]);
            by_rate.iter_mut().for_each(|slope| *slope *= params[1][0]);
        }
        Some(transitions[cell].ln())
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let n = params[2].len().isqrt();
        let (_, transitions) = Self::transitions(params);
        let row: Scratch = transitions[position(params[0][0], n)?..].iter().step_by(n).map(|p| p.max(0.0)).collect();
        out[0] = draw_label(&row, rng);
        Some(())
    }
}

/// Which gap between cutpoints holds a latent value of this family, with scale 1.
pub(super) struct Ordered(pub Family);

impl ArrayLaw for Ordered {
    fn check(&self, params: &[&[f64]]) -> Checked {
        check_each(params, 0, Domain::Real)?;
        check_each(params, 1, Domain::Real)?;
        require(params[1].is_sorted_by(|a, b| a < b), 1, "in increasing order")
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let (latent, cuts) = ([params[0][0], 1.0], params[1]);
        let gap = position(x[0], cuts.len() + 1)?;
        let lo = if gap == 0 { f64::NEG_INFINITY } else { cuts[gap - 1] };
        let hi = cuts.get(gap).copied().unwrap_or(f64::INFINITY);
        let Some([_, by_location, by_cut, ..]) = gradient else {
            return Some(self.0.log_interval(lo, hi, &latent));
        };
        let mut slopes = [0.0; 4];
        let value = self.0.log_interval_gradient(lo, hi, &latent, &mut slopes);
        // An infinite end has no slope, so it may be added anywhere.
        by_cut[gap.saturating_sub(1)] += slopes[0];
        by_cut[gap.min(cuts.len() - 1)] += slopes[1];
        by_location[0] = slopes[2];
        Some(value)
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let latent = self.0.draw(&[params[0][0], 1.0], rng);
        out[0] = (params[1].partition_point(|&cut| cut < latent) + 1) as f64;
        Some(())
    }
}
