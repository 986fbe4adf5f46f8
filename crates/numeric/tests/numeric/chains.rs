//! Runs chains on a target of the shelf, and measures them.

use polya_dist::rng;
use polya_numeric::Nuts;

use crate::shelf::Case;

#[derive(Default)]
pub struct Run {
    /// Each coordinate's draws, one chain after another.
    pub draws: Vec<Vec<f64>>,
    pub chains: usize,
    pub warmups: Vec<usize>,
    pub warmup_gradients: f64,
    pub gradients: f64,
    pub divergences: usize,
    pub samplers: Vec<Nuts>,
}

/// Warm-up is open-ended unless `planned` gives its length.
pub fn run(case: &mut Case, seed: u64, chains: usize, planned: Option<usize>, draws: usize) -> Run {
    let dim = case.start.len();
    let mut run = Run { draws: vec![Vec::new(); dim], chains, ..Run::default() };
    for chain in 0..chains {
        let rng = &mut rng(seed, chain as u64);
        let mut position = case.first_position(rng);
        let mut nuts = Nuts::with_gradient_cost(dim, case.gradient_cost);
        if let Some(length) = planned {
            nuts.plan_warmup(length);
        }
        let mut done = 0;
        while planned.map_or(!nuts.is_adapted(), |length| done < length) {
            let transition = nuts.transition(&mut case.density, &mut position, false, rng);
            run.warmup_gradients += f64::from(transition.gradients);
            done += 1;
        }
        nuts.finish_adaptation();
        for _ in 0..draws {
            let transition = nuts.transition(&mut case.density, &mut position, false, rng);
            run.gradients += f64::from(transition.gradients);
            run.divergences += usize::from(transition.divergent);
            run.draws.iter_mut().zip(&position).for_each(|(draws, x)| draws.push(*x));
        }
        run.warmups.push(done);
        run.samplers.push(nuts);
    }
    run
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Geyer's initial positive sequence. Centring on the mean of all chains makes their disagreement
/// count as autocorrelation.
pub fn effective_size(values: &[f64], chains: usize) -> f64 {
    let (centre, length) = (mean(values), values.len() / chains);
    let centred: Vec<f64> = values.iter().map(|x| x - centre).collect();
    let covariance = |lag: usize| {
        let one = |chain: &[f64]| chain.iter().zip(&chain[lag..]).map(|(a, b)| a * b).sum::<f64>();
        centred.chunks(length).map(one).sum::<f64>()
    };
    let pairs = (0..length / 2).map(|k| covariance(2 * k) + covariance(2 * k + 1));
    let time = 2.0 * pairs.take_while(|&pair| pair > 0.0).sum::<f64>() / covariance(0) - 1.0;
    values.len() as f64 / time.max(0.25)
}

/// How many Monte Carlo errors the mean of `values` lies from `expected`.
pub fn errors_away(values: &[f64], chains: usize, expected: f64) -> f64 {
    let centre = mean(values);
    let variance = values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / values.len() as f64;
    (centre - expected) / (variance / effective_size(values, chains)).sqrt()
}

impl Run {
    /// The largest error, in Monte Carlo errors, among the means and variances that are known.
    pub fn worst_error(&self, moments: &[(f64, f64)]) -> f64 {
        let errors = self.draws.iter().zip(moments).flat_map(|(draws, &(mean, sd))| {
            let squares: Vec<f64> = draws.iter().map(|x| (x - mean).powi(2)).collect();
            [errors_away(draws, self.chains, mean), errors_away(&squares, self.chains, sd * sd)]
        });
        errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The least effective size among the coordinates' ranks, and among the ranks' squared
    /// distances from the middle.
    pub fn least_effective_sizes(&self) -> [f64; 2] {
        self.draws.iter().fold([f64::INFINITY; 2], |least, draws| {
            let mut order: Vec<usize> = (0..draws.len()).collect();
            order.sort_unstable_by(|&a, &b| draws[a].total_cmp(&draws[b]));
            let mut ranks = vec![0.0; draws.len()];
            for (rank, &index) in order.iter().enumerate() {
                ranks[index] = rank as f64 - 0.5 * draws.len() as f64;
            }
            let squares: Vec<f64> = ranks.iter().map(|rank| rank * rank).collect();
            [least[0].min(effective_size(&ranks, self.chains)), least[1].min(effective_size(&squares, self.chains))]
        })
    }
}
