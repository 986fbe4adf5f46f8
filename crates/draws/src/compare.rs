//! PSIS-LOO, WAIC and DIC from the pointwise log likelihood, with the definitions of R's `loo` package.

use std::fmt;

use polya_math::ln_sum_exp;

use crate::ess::{Centred, moments};
use crate::pareto::smooth_tail;
use crate::{Warning, WarningKind};

/// Above this Pareto k, an observation's leave-one-out estimate cannot be trusted.
const PARETO_K_LIMIT: f64 = 0.7;
/// Above this variance of its log likelihood, neither can its WAIC.
const P_WAIC_LIMIT: f64 = 0.4;

/// What is kept of one observation's draws.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub elpd_loo: f64,
    /// The log of the mean likelihood.
    pub lpd: f64,
    pub p_waic: f64,
    /// NaN if the largest weights are all equal, so that there is no tail.
    pub pareto_k: f64,
    /// The effective share of the draws, for the likelihood.
    pub r_eff: f64,
}

/// Works through the observations in pieces of any size, so that the whole log likelihood is never in memory.
#[derive(Default)]
pub struct Pointwise {
    observations: Vec<Observation>,
    /// The deviance of each draw, over the observations so far.
    deviances: Vec<f64>,
    draws: Vec<f64>,
    scratch: Vec<f64>,
    centred: Centred,
}

impl Pointwise {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `width` observations, given for each chain as a row of log likelihoods for each draw.
    pub fn add_rows(&mut self, chains: &[impl AsRef<[f64]>], width: usize) {
        for_each_column(chains, width, |column| self.add(column));
    }

    /// Adds one observation, from its log likelihood at each draw of each chain. Chains are cut to the shortest.
    pub fn add(&mut self, chains: &[impl AsRef<[f64]>]) {
        let length = chains.iter().map(|chain| chain.as_ref().len()).min().unwrap_or(0);
        self.draws.clear();
        for chain in chains {
            self.draws.extend(&chain.as_ref()[..length]);
        }
        self.deviances.resize(self.draws.len(), 0.0);
        for (deviance, log_likelihood) in self.deviances.iter_mut().zip(&self.draws) {
            *deviance -= 2.0 * log_likelihood;
        }
        let observation = self.observe(length);
        self.observations.push(observation);
    }

    fn observe(&mut self, length: usize) -> Observation {
        let count = self.draws.len() as f64;
        let (mean, p_waic) = moments(&self.draws);
        let lpd = ln_sum_exp(&self.draws) - count.ln();
        if !mean.is_finite() {
            return Observation { elpd_loo: mean, lpd, p_waic, pareto_k: f64::INFINITY, r_eff: f64::NAN };
        }
        self.scratch.clear();
        self.scratch.extend(self.draws.iter().map(|x| (x - lpd).exp()));
        let ess = self.centred.load(&self.scratch, length, |x| x).ess();
        let r_eff = if ess.is_nan() { 1.0 } else { ess / count };

        // The weights are 1 / likelihood, so the tail is the draws of least likelihood. They go last.
        let tail = (0.2 * count).min(3.0 * (count / r_eff).sqrt()).ceil() as usize;
        let start = self.draws.len().saturating_sub(tail + 1);
        self.draws.select_nth_unstable_by(start, |a, b| b.total_cmp(a));
        self.draws[start..].sort_unstable_by(|a, b| b.total_cmp(a));
        let least = self.draws[self.draws.len() - 1];
        self.scratch.clear();
        self.scratch.extend(self.draws.iter().map(|x| least - x));
        let pareto_k = smooth_tail(&mut self.scratch[start..]);
        let total_weight = ln_sum_exp(&self.scratch);
        for (weight, log_likelihood) in self.scratch.iter_mut().zip(&self.draws) {
            *weight += log_likelihood;
        }
        Observation { elpd_loo: ln_sum_exp(&self.scratch) - total_weight, lpd, p_waic, pareto_k, r_eff }
    }

    pub fn finish(self) -> Criteria {
        let total = |term: fn(&Observation) -> f64| Estimate::of_sum(self.observations.iter().map(term));
        let (mean_deviance, variance) = moments(&self.deviances);
        Criteria {
            elpd_loo: total(|one| one.elpd_loo),
            p_loo: total(|one| one.lpd - one.elpd_loo),
            elpd_waic: total(|one| one.lpd - one.p_waic),
            p_waic: total(|one| one.p_waic),
            mean_deviance,
            p_dic: variance / 2.0,
            observations: self.observations,
        }
    }
}

/// A sum over observations, with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub se: f64,
}

impl Estimate {
    fn of_sum(terms: impl Iterator<Item = f64>) -> Self {
        let terms: Vec<f64> = terms.collect();
        Self { value: terms.iter().sum(), se: (terms.len() as f64 * moments(&terms).1).sqrt() }
    }
}

/// How well one fit is expected to predict new data.
#[derive(Clone, Debug)]
pub struct Criteria {
    pub elpd_loo: Estimate,
    pub p_loo: Estimate,
    pub elpd_waic: Estimate,
    pub p_waic: Estimate,
    pub mean_deviance: f64,
    /// Half the variance of the deviance, which needs no point estimate and so suits discrete parameters too.
    pub p_dic: f64,
    pub observations: Vec<Observation>,
}

impl Criteria {
    pub fn waic(&self) -> f64 {
        -2.0 * self.elpd_waic.value
    }

    pub fn dic(&self) -> f64 {
        self.mean_deviance + self.p_dic
    }

    /// The positions of the observations whose Pareto k is too high, the worst first.
    pub fn unreliable(&self) -> Vec<usize> {
        let k = |&i: &usize| self.observations[i].pareto_k;
        let mut positions: Vec<usize> = (0..self.observations.len()).filter(|i| k(i) > PARETO_K_LIMIT).collect();
        positions.sort_by(|a, b| k(b).total_cmp(&k(a)));
        positions
    }

    /// `name_of` names the observation at a position, as in `y[17]`.
    pub fn warnings(&self, name_of: impl Fn(usize) -> String) -> Vec<Warning> {
        let (mut warnings, count) = (Vec::new(), self.observations.len());
        let unreliable = self.unreliable();
        if !unreliable.is_empty() {
            let worst: Vec<String> = unreliable
                .iter()
                .take(3)
                .map(|&i| format!("`{}` at {:.2}", name_of(i), self.observations[i].pareto_k))
                .collect();
            warnings.push(Warning::new(
                WarningKind::HighParetoK,
                format!("Pareto k is above {PARETO_K_LIMIT} for {} of {count} observations (worst {}), so LOO probably flatters this model", unreliable.len(), worst.join(", ")),
                "check those observations for errors; use a likelihood with heavier tails; or refit without each and predict it",
            ));
        }
        let variable = self.observations.iter().filter(|one| one.p_waic > P_WAIC_LIMIT).count();
        if variable > 0 {
            let message =
                format!("p_waic is above {P_WAIC_LIMIT} for {variable} of {count} observations, so WAIC is unreliable");
            warnings.push(Warning::new(WarningKind::UnreliableWaic, message, "go by LOO"));
        }
        warnings
    }
}

/// One fit's place in a comparison.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranked {
    /// Its position among the fits that were given.
    pub fit: usize,
    /// Its `elpd_loo` less that of the best fit, with the standard error of the paired differences.
    pub loo_difference: Estimate,
    /// The same for `elpd_waic`, against the same fit.
    pub waic_difference: Estimate,
}

/// Fits to different numbers of observations, which cannot be compared.
#[derive(Clone, Debug, PartialEq)]
pub struct UnequalObservations(pub Vec<usize>);

impl fmt::Display for UnequalObservations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<String> = self.0.iter().map(usize::to_string).collect();
        write!(
            f,
            "the runs have different numbers of observations ({}); only fits to the same data can be compared",
            counts.join(", ")
        )
    }
}

impl std::error::Error for UnequalObservations {}

/// Orders fits to the same observations by `elpd_loo`, the best first.
pub fn rank(fits: &[Criteria]) -> Result<Vec<Ranked>, UnequalObservations> {
    let counts: Vec<usize> = fits.iter().map(|fit| fit.observations.len()).collect();
    if counts.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err(UnequalObservations(counts));
    }
    // `max` turns a NaN into the worst score.
    let score = |&fit: &usize| fits[fit].elpd_loo.value.max(f64::NEG_INFINITY);
    let mut order: Vec<usize> = (0..fits.len()).collect();
    order.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let place = |&fit: &usize| {
        let pairs = fits[fit].observations.iter().zip(&fits[order[0]].observations);
        let difference =
            |term: fn(&Observation) -> f64| Estimate::of_sum(pairs.clone().map(|(this, best)| term(this) - term(best)));
        Ranked {
            fit,
            loo_difference: difference(|one| one.elpd_loo),
            waic_difference: difference(|one| one.lpd - one.p_waic),
        }
    };
    Ok(order.iter().map(place).collect())
}

/// Hands `visit` each column of chains stored by rows, as a vector for each chain.
fn for_each_column(chains: &[impl AsRef<[f64]>], width: usize, mut visit: impl FnMut(&[Vec<f64>])) {
    /// Columns are gathered a cache line at a time.
    const BLOCK: usize = 8;
    let mut columns = vec![vec![Vec::new(); chains.len()]; BLOCK.min(width)];
    for first in (0..width).step_by(BLOCK) {
        let columns = &mut columns[..BLOCK.min(width - first)];
        for (c, chain) in chains.iter().map(AsRef::as_ref).enumerate() {
            for (offset, column) in columns.iter_mut().enumerate() {
                column[c].clear();
                column[c].extend(chain.chunks_exact(width).map(|row| row[first + offset]));
            }
        }
        columns.iter().for_each(|column| visit(column));
    }
}
