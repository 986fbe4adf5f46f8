//! Draws from standard distributions. Continuous draws lie strictly inside their support, and
//! invalid parameters give NaN.

use crate::Rng;
use polya_math::sigmoid;
use rand::RngCore;
use rand_distr::{Distribution, Exp1, StandardNormal};

/// Uniform on the open interval from 0 to 1.
#[inline]
pub fn uniform(rng: &mut Rng) -> f64 {
    f64::from_bits(rng.next_u64() >> 12 | 1f64.to_bits()) - (1.0 - 0.5 * f64::EPSILON)
}

/// Uniform on `0..count`, or 0 if that is empty.
#[inline]
pub fn index(count: usize, rng: &mut Rng) -> usize {
    (uniform(rng) * count as f64) as usize
}

/// Standard normal.
#[inline]
pub fn normal(rng: &mut Rng) -> f64 {
    StandardNormal.sample(rng)
}

/// Exponential with rate 1.
#[inline]
pub fn exponential(rng: &mut Rng) -> f64 {
    positive(Exp1.sample(rng))
}

#[inline]
fn positive(x: f64) -> f64 {
    x.clamp(f64::MIN_POSITIVE, f64::MAX)
}

/// Gamma with scale 1.
#[inline]
pub fn gamma(shape: f64, rng: &mut Rng) -> f64 {
    if shape >= 1.0 { marsaglia_tsang(shape, rng) } else { positive(ln_gamma_variate(shape, rng).exp()) }
}

/// The log of a gamma draw with scale 1, which does not underflow at small shapes.
pub fn ln_gamma_variate(shape: f64, rng: &mut Rng) -> f64 {
    if shape >= 1.0 {
        marsaglia_tsang(shape, rng).ln()
    } else if shape > 0.0 {
        (marsaglia_tsang(shape + 1.0, rng).ln() - exponential(rng) / shape).max(f64::MIN)
    } else {
        f64::NAN
    }
}

/// Marsaglia and Tsang's gamma, for a shape of 1 or more.
#[inline]
fn marsaglia_tsang(shape: f64, rng: &mut Rng) -> f64 {
    let d = shape - 1.0 / 3.0;
    let c = 1.0 / (3.0 * d.sqrt());
    loop {
        let z = normal(rng);
        let cube = (1.0 + c * z).powi(3);
        let u = uniform(rng);
        if cube > 0.0 && (u < 1.0 - 0.0331 * z.powi(4) || u.ln() < 0.5 * z * z + d * (1.0 - cube + cube.ln())) {
            return d * cube;
        }
    }
}

/// Beta.
pub fn beta(a: f64, b: f64, rng: &mut Rng) -> f64 {
    let x = if a >= 1.0 && b >= 1.0 {
        let first = gamma(a, rng);
        first / (first + gamma(b, rng))
    } else {
        sigmoid(ln_gamma_variate(a, rng) - ln_gamma_variate(b, rng))
    };
    x.clamp(f64::MIN_POSITIVE, 1f64.next_down())
}

/// Poisson.
pub fn poisson(mean: f64, rng: &mut Rng) -> f64 {
    if !(0.0..f64::INFINITY).contains(&mean) {
        f64::NAN
    } else if mean < 10.0 {
        search_upwards((-mean).exp(), |k| mean / (k + 1.0), rng)
    } else if mean > 1e20 {
        (mean + mean.sqrt() * normal(rng)).round()
    } else {
        // Hörmann's transformed rejection, PTRS.
        let b = 0.931 + 2.53 * mean.sqrt();
        let hat =
            Hat { a: 0.02483 * b - 0.059, b, centre: mean + 0.43, sure: 0.9277 - 3.6224 / (b - 2.0), top: f64::MAX };
        let height = 1.1239 + 1.1328 / (b - 3.4);
        hat.draw(height, |k| polya_math::ln_poisson_term(k, mean), rng)
    }
}

/// Binomial: the successes in `n` trials.
pub fn binomial(n: f64, p: f64, rng: &mut Rng) -> f64 {
    let q = 1.0 - p;
    if !((0.0..=1.0).contains(&p) && n >= 0.0 && crate::parameter::is_whole(n)) {
        f64::NAN
    } else if p > 0.5 {
        n - binomial(n, q, rng)
    } else if n * p < 10.0 {
        let odds = p / q;
        search_upwards((n * (-p).ln_1p()).exp(), |k| odds * (n - k) / (k + 1.0), rng)
    } else if n * p > 1e20 {
        (n * p + (n * p * q).sqrt() * normal(rng)).round()
    } else {
        // Hörmann's transformed rejection, BTRS.
        let sd = (n * p * q).sqrt();
        let b = 1.15 + 2.53 * sd;
        let hat = Hat { a: 0.0248 * b + 0.01 * p - 0.0873, b, centre: n * p + 0.5, sure: 0.92 - 4.2 / b, top: n };
        let ln_mass = |k| polya_math::ln_binomial_term(k, n - k, p, q);
        let mode = ((n + 1.0) * p).floor();
        hat.draw((2.83 + 5.1 / b) * sd, |k| ln_mass(k) - ln_mass(mode), rng)
    }
}

/// Inversion from 0, given the mass there and the ratio of the mass at `k + 1` to that at `k`.
#[inline]
fn search_upwards(at_zero: f64, ratio: impl Fn(f64) -> f64, rng: &mut Rng) -> f64 {
    loop {
        let (mut left, mut mass, mut k) = (uniform(rng), at_zero, 0.0);
        while mass > 0.0 {
            if left <= mass {
                return k;
            }
            left -= mass;
            mass *= ratio(k);
            k += 1.0;
        }
    }
}

/// The proposal `(2 a / (1/2 - |u|) + b) u + centre` of transformed rejection, on 0 to `top`.
struct Hat {
    a: f64,
    b: f64,
    centre: f64,
    /// Below this share of the hat, a central proposal is accepted without its mass.
    sure: f64,
    top: f64,
}

impl Hat {
    fn draw(&self, height: f64, ln_mass: impl Fn(f64) -> f64, rng: &mut Rng) -> f64 {
        loop {
            let (u, v) = (uniform(rng) - 0.5, uniform(rng));
            let edge = 0.5 - u.abs();
            let k = ((2.0 * self.a / edge + self.b) * u + self.centre).floor();
            if (0.0..=self.top).contains(&k)
                && ((edge >= 0.07 && v <= self.sure)
                    || (v * height / (self.a / (edge * edge) + self.b)).ln() <= ln_mass(k))
            {
                return k;
            }
        }
    }
}

/// A position from 0, with probability proportional to its weight. Some weight must be positive.
#[inline]
pub fn categorical(weights: &[f64], rng: &mut Rng) -> usize {
    let target = uniform(rng) * weights.iter().sum::<f64>();
    let mut sum = 0.0;
    let found = weights.iter().position(|weight| {
        sum += weight;
        sum > target
    });
    found.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}

/// Dirichlet. An element is exactly 0 if, and only if, its concentration is.
pub fn dirichlet(alpha: &[f64], out: &mut [f64], rng: &mut Rng) {
    if alpha.iter().any(|&a| a >= 0.5) {
        // The total cannot underflow.
        for (x, &a) in out.iter_mut().zip(alpha) {
            *x = if a == 0.0 { 0.0 } else { gamma(a, rng) };
        }
    } else {
        for (x, &a) in out.iter_mut().zip(alpha) {
            *x = if a == 0.0 { f64::NEG_INFINITY } else { ln_gamma_variate(a, rng) };
        }
        let largest = out.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        out.iter_mut().for_each(|x| *x = (*x - largest).exp());
    }
    let total: f64 = out.iter().sum();
    for (x, &a) in out.iter_mut().zip(alpha) {
        *x = if a == 0.0 { 0.0 } else { positive(*x / total) };
    }
}

/// Normal, given that it lies between `lo` and `hi`, which must be in that order.
///
/// By rejection from whichever of a uniform, the normal or an exponential fits (Robert, 1995).
pub(crate) fn normal_between(mean: f64, precision: f64, (lo, hi): (f64, f64), rng: &mut Rng) -> f64 {
    let root = precision.sqrt();
    let (below, above, width) = ((lo - mean) * root, (hi - mean) * root, (hi - lo) * root);
    // Measured from a far mean, the draw would lose its digits.
    if below >= 0.0 {
        return lo + normal_beyond(below, width, rng) / root;
    } else if above <= 0.0 {
        return hi - normal_beyond(-above, width, rng) / root;
    }
    let is_narrow = above.max(-below).powi(2) < 2.0;
    loop {
        let z = if is_narrow { below + width * uniform(rng) } else { normal(rng) };
        let accepted = if is_narrow { exponential(rng) > 0.5 * z * z } else { (below..=above).contains(&z) };
        if accepted {
            return mean + z / root;
        }
    }
}

/// How far a standard normal passes `limit`, which is not negative, given that it does so by at most `width`.
fn normal_beyond(limit: f64, width: f64, rng: &mut Rng) -> f64 {
    if !limit.is_finite() {
        return 0.0;
    }
    let is_narrow = width * (limit + 0.5 * width) < 1.0;
    loop {
        let (step, accepted) = if is_narrow {
            let step = width * uniform(rng);
            (step, exponential(rng) > step * (limit + 0.5 * step))
        } else if limit < 0.5 {
            (normal(rng).abs() - limit, true)
        } else {
            let excess = 2.0 / (limit + (limit * limit + 4.0).sqrt());
            let step = exponential(rng) / (limit + excess);
            (step, exponential(rng) > 0.5 * (step - excess).powi(2))
        };
        if accepted && (0.0..=width).contains(&step) {
            return step;
        }
    }
}
