//! Targets with the shapes that real posteriors have.

use polya_dist::{Rng, draw, rng};

type Density = Box<dyn FnMut(&[f64], &mut [f64]) -> f64>;

pub struct Case {
    pub name: &'static str,
    pub density: Density,
    /// Chains start within this distance of zero in each coordinate.
    pub start: Vec<f64>,
    /// The exact mean and standard deviation of the leading coordinates, where known.
    pub moments: Vec<(f64, f64)>,
    pub gradient_cost: f64,
}

impl Case {
    fn new(name: &'static str, dim: usize, density: impl FnMut(&[f64], &mut [f64]) -> f64 + 'static) -> Self {
        let gradient_cost = 300.0 + 8.0 * dim as f64;
        Self { name, density: Box::new(density), start: vec![2.0; dim], moments: Vec::new(), gradient_cost }
    }

    fn with_moments(self, moments: Vec<(f64, f64)>) -> Self {
        Self { moments, ..self }
    }

    fn with_cost(self, gradient_cost: f64) -> Self {
        Self { gradient_cost, ..self }
    }

    pub fn first_position(&self, rng: &mut Rng) -> Vec<f64> {
        self.start.iter().map(|reach| reach * (2.0 * draw::uniform(rng) - 1.0)).collect()
    }
}

/// Scales from `10^-decades` to `10^decades`, and equal correlations; chains start `far` sds away.
pub fn equicorrelated(name: &'static str, dim: usize, decades: f64, rho: f64, far: f64) -> Case {
    let sd: Vec<f64> =
        (0..dim).map(|i| 10f64.powf(decades * (2.0 * i as f64 / (dim.max(2) - 1) as f64 - 1.0))).collect();
    let start = sd.iter().map(|sd| far * sd).collect();
    let moments = sd.iter().map(|&sd| (0.0, sd)).collect();
    let shared = rho / (1.0 + (dim - 1) as f64 * rho);
    let case = Case::new(name, dim, move |x, g| {
        let sum: f64 = x.iter().zip(&sd).map(|(x, sd)| x / sd).sum();
        for i in 0..dim {
            g[i] = (shared * sum - x[i] / sd[i]) / ((1.0 - rho) * sd[i]);
        }
        0.5 * x.iter().zip(g).map(|(x, g)| x * *g).sum::<f64>()
    });
    Case { start, moments, ..case }
}

pub fn autoregression(name: &'static str, dim: usize, rho: f64) -> Case {
    let precision = 1.0 / (1.0 - rho * rho);
    Case::new(name, dim, move |x, g| {
        g[0] = -x[0];
        let mut sum = x[0] * x[0];
        for i in 1..dim {
            let shock = x[i] - rho * x[i - 1];
            sum += precision * shock * shock;
            g[i] = -precision * shock;
            g[i - 1] += precision * rho * shock;
        }
        -0.5 * sum
    })
    .with_moments(vec![(0.0, 1.0); dim])
}

/// `x[0] ~ N(0, sd)` is the log variance of the others.
pub fn funnel(name: &'static str, dim: usize, sd: f64) -> Case {
    Case::new(name, dim, move |x, g| {
        let precision = (-x[0]).exp();
        let squares: f64 = x[1..].iter().map(|x| x * x).sum();
        (1..dim).for_each(|i| g[i] = -precision * x[i]);
        g[0] = -x[0] / (sd * sd) + 0.5 * (precision * squares - (dim - 1) as f64);
        -0.5 * ((x[0] / sd).powi(2) + precision * squares + (dim - 1) as f64 * x[0])
    })
    .with_moments(vec![(0.0, sd)])
}

pub fn student(name: &'static str, dim: usize, df: f64) -> Case {
    let moments = if df > 4.0 { vec![(0.0, (df / (df - 2.0)).sqrt()); dim] } else { Vec::new() };
    Case::new(name, dim, move |x, g| {
        x.iter().zip(g).fold(0.0, |sum, (x, g)| {
            *g = -(df + 1.0) * x / (df + x * x);
            sum - 0.5 * (df + 1.0) * (x * x / df).ln_1p()
        })
    })
    .with_moments(moments)
}

/// The log of a gamma variable beside two standard normals.
pub fn log_gamma(name: &'static str, shape: f64) -> Case {
    // Digamma and trigamma: the recurrence, then the first asymptotic terms.
    let (steps, far) = ((0..100).map(|k| 1.0 / (shape + f64::from(k))), shape + 99.5);
    let mean = far.ln() - steps.clone().sum::<f64>();
    let sd = (1.0 / far + steps.map(|x| x * x).sum::<f64>()).sqrt();
    Case::new(name, 3, move |x, g| {
        g.copy_from_slice(&[shape - x[0].exp(), -x[1], -x[2]]);
        shape * x[0] - x[0].exp() - 0.5 * (x[1] * x[1] + x[2] * x[2])
    })
    .with_moments(vec![(mean, sd), (0.0, 1.0)])
}

pub fn banana(name: &'static str, bend: f64) -> Case {
    Case::new(name, 2, move |x, g| {
        let off = x[1] - bend * (x[0] * x[0] - 1.0);
        g.copy_from_slice(&[-x[0] + 2.0 * bend * x[0] * off, -off]);
        -0.5 * (x[0] * x[0] + off * off)
    })
    .with_moments(vec![(0.0, 1.0), (0.0, (1.0 + 2.0 * bend * bend).sqrt())])
}

/// Standard normals, of which the first is cut off below -0.5 with no change of variable.
pub fn walled(name: &'static str) -> Case {
    let case = Case::new(name, 3, |x, g| {
        (0..3).for_each(|i| g[i] = -x[i]);
        if x[0] < -0.5 { f64::NEG_INFINITY } else { -0.5 * x.iter().map(|x| x * x).sum::<f64>() }
    });
    Case { start: vec![0.4; 3], ..case.with_moments(vec![(0.509_160, 0.697_263), (0.0, 1.0)]) }
}

/// Covariates have unequal scales, and means of `offset` times their sd.
pub fn logistic(name: &'static str, rows: usize, dim: usize, offset: f64) -> Case {
    let rng = &mut rng(1, 0);
    let mut design = Vec::new();
    let mut outcomes = Vec::new();
    for _ in 0..rows {
        let z: Vec<f64> = (1..dim).map(|_| draw::normal(rng)).collect();
        let eta = z.iter().sum::<f64>() / (dim as f64).sqrt();
        outcomes.push(f64::from(draw::uniform(rng) * (1.0 + (-eta).exp()) < 1.0));
        design.push(1.0);
        design.extend(z.iter().enumerate().map(|(j, z)| (z + offset) * 4f64.powi(j as i32 % 3)));
    }
    Case::new(name, dim, move |x, g| {
        (0..dim).for_each(|j| g[j] = -1e-4 * x[j]);
        let mut sum = -0.5e-4 * x.iter().map(|x| x * x).sum::<f64>();
        for (row, y) in design.chunks(dim).zip(&outcomes) {
            let eta: f64 = row.iter().zip(x).map(|(a, b)| a * b).sum();
            let small = (-eta.abs()).exp();
            sum += y * eta - eta.max(0.0) - small.ln_1p();
            let residual = y - if eta > 0.0 { 1.0 } else { small } / (1.0 + small);
            g.iter_mut().zip(row).for_each(|(g, a)| *g += residual * a);
        }
        sum
    })
    .with_cost((rows * (5 + dim)) as f64)
}

/// Counts with an intercept, a slope and two crossed sets of centred effects, whose precisions have
/// vague gamma priors. The coordinates are intercept, slope, two log precisions, then the effects.
pub fn poisson_mixed(name: &'static str, sizes: [usize; 2], rows: usize, level: f64) -> Case {
    let rng = &mut rng(2, 0);
    let dim = 4 + sizes[0] + sizes[1];
    let truth: Vec<f64> = (0..dim).map(|_| 0.6 * draw::normal(rng)).collect();
    let mut row = |i: usize| {
        let (a, b) = (4 + i % sizes[0], 4 + sizes[0] + (draw::uniform(rng) * sizes[1] as f64) as usize);
        let covariate = 2.0 + draw::normal(rng);
        let mut left = (level + 0.2 * covariate + truth[a] + truth[b]).exp();
        let mut count = -1.0;
        while left > 0.0 {
            left -= draw::exponential(rng);
            count += 1.0;
        }
        (a, b, covariate, count)
    };
    let data: Vec<_> = (0..rows).map(&mut row).collect();
    Case::new(name, dim, move |x, g| {
        let mut sum = -0.5e-4 * (x[0] * x[0] + x[1] * x[1]);
        (g[0], g[1]) = (-1e-4 * x[0], -1e-4 * x[1]);
        for (k, effects) in [(2, 4..4 + sizes[0]), (3, 4 + sizes[0]..dim)] {
            let (precision, shape) = (x[k].exp(), 0.001 + 0.5 * effects.len() as f64);
            let rate = 0.001 + 0.5 * x[effects.clone()].iter().map(|x| x * x).sum::<f64>();
            effects.for_each(|i| g[i] = -precision * x[i]);
            g[k] = shape - rate * precision;
            sum += shape * x[k] - rate * precision;
        }
        for &(a, b, covariate, count) in &data {
            let eta = x[0] + x[1] * covariate + x[a] + x[b];
            let residual = count - eta.exp();
            sum += count * eta + residual;
            for (i, slope) in [(0, 1.0), (1, covariate), (a, 1.0), (b, 1.0)] {
                g[i] += residual * slope;
            }
        }
        sum
    })
    .with_cost(300.0 + 5.0 * rows as f64)
}

/// Rubin's eight schools, with `mu ~ N(0, 5)` and a half-Cauchy(5) scale; coordinates are the log
/// scale, the mean, then the effects.
pub fn eight_schools(name: &'static str, centred: bool) -> Case {
    const EFFECTS: [f64; 8] = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    const ERRORS: [f64; 8] = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    // The moments of the log scale, by quadrature with everything else integrated out.
    let mut sums = [0.0; 3];
    for log_tau in (-3000..1000).map(|k| 0.01 * f64::from(k)) {
        let tau2 = (2.0 * log_tau).exp();
        let (mut precision, mut shift, mut log) = (1.0 / 25.0, 0.0, log_tau - (tau2 / 25.0).ln_1p());
        for (y, error) in EFFECTS.iter().zip(ERRORS) {
            let variance = tau2 + error * error;
            (precision, shift) = (precision + 1.0 / variance, shift + y / variance);
            log -= 0.5 * (variance.ln() + y * y / variance);
        }
        let weight = (log + 0.5 * (shift * shift / precision - precision.ln())).exp();
        (0..3).for_each(|power| sums[power] += weight * log_tau.powi(power as i32));
    }
    let mean = sums[1] / sums[0];
    Case::new(name, 10, move |x, g| {
        let (tau, mu) = (x[0].exp(), x[1]);
        let mut sum = x[0] - (tau * tau / 25.0).ln_1p() - mu * mu / 50.0;
        (g[0], g[1]) = (1.0 - 2.0 * tau * tau / (25.0 + tau * tau), -mu / 25.0);
        for j in 0..8 {
            let (theta, z) = if centred { (x[2 + j], (x[2 + j] - mu) / tau) } else { (mu + tau * x[2 + j], x[2 + j]) };
            let pull = (EFFECTS[j] - theta) / ERRORS[j].powi(2);
            sum -= 0.5 * (z * z + pull * (EFFECTS[j] - theta));
            if centred {
                sum -= x[0];
                (g[0], g[1], g[2 + j]) = (g[0] + z * z - 1.0, g[1] + z / tau, pull - z / tau);
            } else {
                (g[0], g[1], g[2 + j]) = (g[0] + pull * tau * z, g[1] + pull, pull * tau - z);
            }
        }
        sum
    })
    .with_moments(vec![(mean, (sums[2] / sums[0] - mean * mean).sqrt())])
}

/// Straight growth curves with centred random intercepts and slopes, vague priors, and data in the
/// hundreds. Coordinates are three log precisions, two means, then the pairs of effects.
pub fn growth(name: &'static str, subjects: usize) -> Case {
    let rng = &mut rng(3, 0);
    let times = [-14.0, -7.0, 0.0, 7.0, 14.0];
    let mut subject = |_| {
        let (a, b) = (240.0 + 14.0 * draw::normal(rng), 6.0 + 0.5 * draw::normal(rng));
        times.map(|t| a + b * t + 6.0 * draw::normal(rng))
    };
    let data: Vec<[f64; 5]> = (0..subjects).map(&mut subject).collect();
    Case::new(name, 5 + 2 * subjects, move |x, g| {
        let precision = [x[0].exp(), x[1].exp(), x[2].exp()];
        let mut rate = [0.001; 3];
        (g[3], g[4]) = (-1e-6 * x[3], -1e-6 * x[4]);
        for (i, weights) in data.iter().enumerate() {
            let at = 5 + 2 * i;
            for k in 0..2 {
                let off = x[at + k] - x[3 + k];
                rate[1 + k] += 0.5 * off * off;
                g[at + k] = -precision[1 + k] * off;
                g[3 + k] += precision[1 + k] * off;
            }
            for (y, t) in weights.iter().zip(times) {
                let residual = y - x[at] - x[at + 1] * t;
                rate[0] += 0.5 * residual * residual;
                g[at] += precision[0] * residual;
                g[at + 1] += precision[0] * residual * t;
            }
        }
        (0..3).fold(-0.5e-6 * (x[3] * x[3] + x[4] * x[4]), |sum, k| {
            let shape = 0.001 + 0.5 * (subjects * if k == 0 { 5 } else { 1 }) as f64;
            g[k] = shape - rate[k] * precision[k];
            sum + shape * x[k] - rate[k] * precision[k]
        })
    })
}

/// A linear regression on uncentred covariates, with an unknown log precision as coordinate zero.
pub fn regression(name: &'static str, rows: usize, slopes: usize) -> Case {
    let rng = &mut rng(4, 0);
    let mut data = Vec::new();
    for _ in 0..rows {
        let shared = draw::normal(rng);
        let row: Vec<f64> =
            (0..slopes).map(|j| (30.0 + shared + 0.3 * draw::normal(rng)) * 10f64.powi(j as i32 % 4 - 2)).collect();
        data.extend([500.0 + row.iter().sum::<f64>() + 2.0 * draw::normal(rng), 1.0]);
        data.extend(row);
    }
    Case::new(name, slopes + 2, move |x, g| {
        let (precision, shape, mut rate) = (x[0].exp(), 0.001 + 0.5 * rows as f64, 0.001);
        (1..x.len()).for_each(|j| g[j] = -1e-6 * x[j]);
        for row in data.chunks(slopes + 2) {
            let residual = row[0] - row[1..].iter().zip(&x[1..]).map(|(a, b)| a * b).sum::<f64>();
            rate += 0.5 * residual * residual;
            (1..x.len()).for_each(|j| g[j] += precision * residual * row[j]);
        }
        g[0] = shape - rate * precision;
        shape * x[0] - rate * precision - 0.5e-6 * x[1..].iter().map(|x| x * x).sum::<f64>()
    })
}

/// Targets that warm-up should master quickly.
pub fn easy() -> Vec<Case> {
    vec![
        equicorrelated("normal 1", 1, 0.0, 0.0, 2.0),
        equicorrelated("normal 3", 3, 0.0, 0.0, 2.0),
        equicorrelated("normal 30", 30, 0.0, 0.0, 2.0),
        equicorrelated("far scales 10", 10, 4.0, 0.0, 1e4),
        equicorrelated("far scales 300", 300, 4.0, 0.0, 1e4),
        equicorrelated("far 0.999 2", 2, 4.0, 0.999, 1e4),
        equicorrelated("far 0.999 10", 10, 4.0, 0.999, 1e4),
        equicorrelated("far 0.999 100", 100, 4.0, 0.999, 1e4),
        autoregression("autoregression 20", 20, 0.99),
        regression("regression 3", 30, 1),
        regression("regression 10", 60, 8),
        logistic("logistic 11", 300, 11, 0.0).with_cost(5e4),
        logistic("logistic offset 5", 100, 5, 10.0),
        growth("growth 65", 30),
    ]
}

/// Targets that need a longer warm-up, a smaller step or long trajectories.
pub fn hard() -> Vec<Case> {
    vec![
        autoregression("autoregression 100", 100, 0.95),
        poisson_mixed("poisson 72", [60, 8], 240, 1.0),
        poisson_mixed("poisson 534", [500, 30], 3000, 1.0).with_cost(5e4),
        eight_schools("schools", false),
        eight_schools("schools centred", true),
        funnel("funnel 1", 10, 1.0),
        funnel("funnel 3", 10, 3.0),
        student("student 5", 10, 5.0),
        student("cauchy", 3, 1.0),
        log_gamma("log gamma 0.5", 0.5),
        log_gamma("log gamma 0.001", 0.001),
        banana("banana 1", 1.0),
        banana("banana 4", 4.0),
        walled("walled"),
    ]
}
