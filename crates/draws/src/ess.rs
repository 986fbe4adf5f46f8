//! Effective sample size and R-hat of chains of equal length, laid end to end.
//!
//! The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use crate::fourier::Fourier;

/// Most chains forget within a few lags. Past this many, one transform is cheaper than a product for each lag.
const DIRECT_LAGS: usize = 96;

const LANES: usize = 8;

/// The sum of `term(x)`, in independent lanes that the compiler can vectorise.
#[inline]
pub(crate) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for block in blocks {
        for (lane, &x) in lanes.iter_mut().zip(block) {
            *lane += term(x);
        }
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|&x| term(x)).sum::<f64>()
}

/// The mean, and the variance with divisor n - 1.
pub(crate) fn moments(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    // Summing differences from the first value gives a constant exactly its own mean and no variance.
    let origin = values.first().copied().filter(|first| first.is_finite()).unwrap_or(0.0);
    let mean = origin + sum_of(values, |x| x - origin) / count;
    (mean, sum_of(values, |x| (x - mean) * (x - mean)) / (count - 1.0))
}

/// Chains whose means have been taken out.
#[derive(Default)]
pub(crate) struct Centred {
    values: Vec<f64>,
    length: usize,
    pub means: Vec<f64>,
    /// The mean of the chains' variances.
    pub within: f64,
    /// The variance of the chains' means.
    between: f64,
    lagged_sums: Vec<f64>,
    fourier: Fourier,
}

impl Centred {
    /// Takes `transform` of each value, in chains of `length`, which must not be zero.
    #[inline]
    pub fn load(&mut self, values: &[f64], length: usize, transform: impl Fn(f64) -> f64) -> &mut Self {
        self.length = length;
        self.values.clear();
        self.means.clear();
        self.lagged_sums.clear();
        for chain in values.chunks_exact(length) {
            let origin = transform(chain[0]);
            let mean = origin + sum_of(chain, |x| transform(x) - origin) / length as f64;
            self.values.extend(chain.iter().map(|&x| transform(x) - mean));
            self.means.push(mean);
        }
        self.within = sum_of(&self.values, |x| x * x) / (self.values.len() - self.means.len()) as f64;
        self.between = if self.means.len() > 1 { moments(&self.means).1 } else { 0.0 };
        self
    }

    /// An estimate of the posterior variance that is too large until the chains agree.
    fn pooled_variance(&self) -> f64 {
        self.within * (1.0 - 1.0 / self.length as f64) + self.between
    }

    pub fn rhat(&self) -> f64 {
        (self.pooled_variance() / self.within).sqrt()
    }

    /// Sums autocorrelations in pairs while the pairs are positive, and forces them to fall (Geyer, 1992).
    pub fn ess(&mut self) -> f64 {
        if self.length < 3 || !self.pooled_variance().is_normal() {
            return f64::NAN;
        }
        let (mut lag, mut even, mut odd) = (0, 1.0, self.autocorrelation(1));
        let (mut sum, mut ceiling) = (0.0, f64::INFINITY);
        while lag + 5 < self.length && even + odd > 0.0 {
            ceiling = ceiling.min(even + odd);
            sum += ceiling;
            lag += 2;
            (even, odd) = (self.autocorrelation(lag), self.autocorrelation(lag + 1));
        }
        let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
        // With no pair to go on, half the draws count.
        let time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };
        let draws = self.values.len() as f64;
        draws / time.max(1.0 / draws.log10())
    }

    fn autocorrelation(&mut self, lag: usize) -> f64 {
        let sum = if lag < DIRECT_LAGS {
            self.values
                .chunks_exact(self.length)
                .map(|chain| polya_math::dense::dot(&chain[..self.length - lag], &chain[lag..]))
                .sum()
        } else {
            if self.lagged_sums.is_empty() {
                self.fourier.lagged_sums(&self.values, self.length, &mut self.lagged_sums);
            }
            self.lagged_sums[lag]
        };
        1.0 - (self.within - sum / self.values.len() as f64) / self.pooled_variance()
    }
}
