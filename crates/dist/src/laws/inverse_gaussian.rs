//! The generalised inverse Gaussian law, handled through `u = ln x`, whose density is log-concave.

use crate::law::{Law, Slopes, Tails, slopes};
use crate::{Rng, draw, numerics};
use polya_math::{digamma, ln_bessel_k_and_slopes, ln_gamma};
use std::f64::consts::LN_2;

/// With `b = 0` it is a gamma, and with `a = 0` an inverse gamma.
pub(crate) struct GeneralizedInverseGaussian {
    pub p: f64,
    pub a: f64,
    pub b: f64,
}

impl GeneralizedInverseGaussian {
    /// The log density of `u`, without its constant.
    fn kernel(&self, u: f64) -> f64 {
        self.p * u - 0.5 * ((self.a.ln() + u).exp() + (self.b.ln() - u).exp())
    }

    /// The curvature of `kernel` at its peak.
    fn curvature(&self) -> f64 {
        self.p.hypot(self.a.sqrt() * self.b.sqrt())
    }

    fn peak(&self) -> f64 {
        let ln_sum = (self.curvature() + self.p.abs()).ln();
        if self.p > 0.0 { ln_sum - self.a.ln() } else { self.b.ln() - ln_sum }
    }

    /// The log of the integral of the kernel, then its derivatives by `p`, `a` and `b`.
    fn ln_constant(&self) -> [f64; 4] {
        let Self { p, a, b } = *self;
        if a == 0.0 {
            let [value, by_p, by_b, by_a] = Self { p: -p, a: b, b: a }.ln_constant();
            [value, -by_p, by_a, by_b]
        } else if b == 0.0 {
            let ln_rate = (0.5 * a).ln();
            [ln_gamma(p) - p * ln_rate, digamma(p) - ln_rate, -p / a, -0.25 * a / (p - 1.0).max(0.0)]
        } else {
            let (omega, ln_scale) = (a.sqrt() * b.sqrt(), 0.5 * (b.ln() - a.ln()));
            let (ln_k, by_order, by_omega) = ln_bessel_k_and_slopes(p, omega);
            let pull = omega * by_omega;
            [LN_2 + ln_k + p * ln_scale, by_order + ln_scale, 0.5 * (pull - p) / a, 0.5 * (pull + p) / b]
        }
    }
}

impl Law for GeneralizedInverseGaussian {
    fn ln_density(&self, x: f64) -> f64 {
        let Self { p, a, b } = *self;
        if b == 0.0 {
            super::Gamma { shape: p, rate: 0.5 * a }.ln_density(x)
        } else {
            (p - 1.0) * x.ln() - 0.5 * (a * x + b / x) - self.ln_constant()[0]
        }
    }

    fn slopes(&self, x: f64) -> Slopes {
        let [_, by_p, by_a, by_b] = self.ln_constant();
        slopes([(self.p - 1.0 + 0.5 * self.b / x) / x - 0.5 * self.a, x.ln() - by_p, -0.5 * x - by_a, -0.5 / x - by_b])
    }

    fn tails(&self, x: f64) -> Tails {
        let u = x.ln();
        let side = (u - self.peak()).signum();
        // Outwards from u, over the log of the distance, beginning where the kernel has barely fallen.
        let steepness = 1.0 + self.p.abs() + self.a * x + self.b / x;
        let mass = numerics::ln_integral(|v| v + self.kernel(u + side * v.exp()), -steepness.ln());
        let beyond = Tails::from_upper(mass - self.ln_constant()[0]);
        if side > 0.0 { beyond } else { beyond.swapped() }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        // Rejection under a flat top, with tails along the chords from the peak to its two edges.
        let peak = self.peak();
        let height = self.kernel(peak);
        let fall = |offset: f64| height - self.kernel(peak + offset);
        let edges = [-1.0, 1.0].map(|side: f64| {
            let mut edge = side * (1.2 / self.curvature().sqrt()).min(1.0);
            while fall(edge) < 0.5 {
                edge *= 2.0;
            }
            (edge, fall(edge))
        });
        let tail_masses = edges.map(|(edge, fall)| edge.abs() / fall * (-fall).exp());
        let masses = [tail_masses[0], tail_masses[1], edges[1].0 - edges[0].0];
        if !masses.iter().sum::<f64>().is_finite() {
            return peak.exp();
        }
        loop {
            let (offset, envelope) = match edges.get(draw::categorical(&masses, rng)) {
                Some(&(edge, fall)) => {
                    let envelope = fall + draw::exponential(rng);
                    (edge * envelope / fall, envelope)
                }
                None => (edges[0].0 + masses[2] * draw::uniform(rng), 0.0),
            };
            if draw::exponential(rng) > fall(offset) - envelope {
                return (peak + offset).exp();
            }
        }
    }

    fn typical(&self) -> f64 {
        self.peak().exp()
    }
}
