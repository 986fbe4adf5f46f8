//! Proposals for the amount of a direction. Each depends only on the point that the two sides of a jump share.

use polya_dist::{Family, Rng, draw};
use polya_math::dense::{add_scaled, dot};

use super::Jumps;
use super::quadratic::Direction;

/// The degrees of freedom of a proposal.
const FREEDOM: f64 = 7.0;
/// The share of jumps that propose from the prior, in case the fit has missed.
const SHARE_WIDE: f64 = 0.1;
/// A Newton step of more standard deviations than this is checked by a search along its line. One rare event gives 1.
const LONGEST_TRUSTED: f64 = 0.9;
const MOST_PROBES: usize = 40;
/// A search raises the precision by at most this factor, which bounds the density of a proposal.
const SHARPEST: f64 = 1e6;

/// It is taken with every indicator on.
pub struct Slopes {
    /// With the priors of the coefficients taken as normal.
    pub gradient: Vec<f64>,
    /// Each prior's centre and precision, when it is on and when it is off.
    pub slabs: Vec<[f64; 2]>,
    pub spikes: Vec<[f64; 2]>,
}

/// A mixture of two t distributions, each a centre and a precision.
pub struct Proposal {
    fitted: [f64; 2],
    wide: [f64; 2],
    share_wide: f64,
}

impl Proposal {
    pub fn draw(&self, rng: &mut Rng) -> f64 {
        let [centre, precision] = if draw::uniform(rng) < self.share_wide { self.wide } else { self.fitted };
        Family::StudentT.draw(&[centre, precision, FREEDOM], rng)
    }

    pub fn log_density(&self, amount: f64) -> f64 {
        let parts = [(1.0 - self.share_wide, self.fitted), (self.share_wide, self.wide)];
        polya_math::ln_sum_exp(&parts.map(|(share, [centre, precision])| {
            share.ln() + Family::StudentT.log_density(amount, &[centre, precision, FREEDOM])
        }))
    }

    /// No proposal has a greater log density, if its prior's precision is at most `precision`.
    pub fn bound(direction: &Direction, precision: f64) -> f64 {
        0.5 * (SHARPEST * (direction.information + precision)).ln()
    }
}

/// The top of a function in `range`, and minus its curvature there, from a guess at both. Its `slope` is NaN past an edge.
fn search(mut slope: impl FnMut(f64) -> f64, range: (f64, f64), [guess, mut precision]: [f64; 2]) -> [f64; 2] {
    let start = 0f64.clamp(range.0, range.1);
    let (mut near, mut far, mut next) = ((start, slope(start)), None, guess);
    let (sign, guessed) = (near.1.signum(), precision);
    if (next - start) * sign <= 0.0 {
        next = start + near.1 / precision;
    }
    for _ in 0..MOST_PROBES {
        let at = next.clamp(range.0, range.1);
        if at == near.0 || at.is_nan() {
            // At a limit, the density falls off like an exponential.
            return [near.0, precision.max(near.1 * near.1)];
        }
        let probe = (at, slope(at));
        let secant = (near.1 - probe.1) / (at - near.0);
        if probe.1 * probe.1 < secant.min(guessed) && (0.5..2.0).contains(&(secant / guessed)) {
            return [at + probe.1 / secant, secant];
        }
        if probe.1 * sign > 0.0 {
            near = probe
        } else {
            far = Some(probe)
        }
        let Some(far) = far else {
            next = 2.0 * at - start;
            continue;
        };
        if (near.1 - far.1) * (far.0 - near.0) < 2.0 {
            precision = (near.1 - far.1) / (far.0 - near.0);
            return [near.0 + near.1 / precision, precision];
        }
        next = 0.5 * (near.0 + far.0);
    }
    [near.0, precision]
}

impl Jumps {
    pub(super) fn slopes(&mut self, position: &[f64]) -> Slopes {
        let slabs = self.programs.slabs.evaluate(position).as_chunks().0.to_vec();
        let mut gradient = self.gradient(position, &slabs);
        gradient.iter_mut().filter(|slope| !slope.is_finite()).for_each(|slope| *slope = 0.0);
        Slopes { gradient, slabs, spikes: self.spikes.evaluate(position).as_chunks().0.to_vec() }
    }

    fn gradient(&mut self, position: &[f64], slabs: &[[f64; 2]]) -> Vec<f64> {
        let (mut gradient, first) = (vec![0.0; position.len()], self.board.always_on());
        self.programs.slopes.gradient(position, &mut gradient);
        for ((slope, x), [centre, precision]) in gradient[first..].iter_mut().zip(&position[first..]).zip(slabs) {
            *slope += precision * (centre - x);
        }
        gradient
    }

    /// The proposals for one side of a jump, whose indicators are `is_on`. `slopes` are those at `shared`.
    pub(super) fn proposals(
        &mut self,
        directions: &[Direction],
        is_on: &[bool],
        shared: &[f64],
        slopes: &Slopes,
    ) -> Vec<Proposal> {
        let proposal = |direction: &Direction| {
            let (k, vector) = (direction.coefficient, &direction.vector);
            let (slab, (_, lower, upper)) = (slopes.slabs[k], self.board.unknowns[self.board.always_on() + k]);
            let wide = if self.board.is_active(k, is_on) { slab } else { slopes.spikes[k] };
            let change_of_prior = |amount: f64| wide[1] * (wide[0] - amount) - slab[1] * (slab[0] - amount);
            let precision = direction.information + wide[1];
            let mut fitted = [(dot(vector, &slopes.gradient) + change_of_prior(0.0)) / precision, precision];
            if fitted[0].abs() * precision.sqrt() > LONGEST_TRUSTED || lower > 0.0 || upper < 0.0 {
                let slope = |amount: f64| {
                    let mut position = shared.to_vec();
                    add_scaled(&mut position, amount, vector);
                    dot(vector, &self.gradient(&position, &slopes.slabs)) + change_of_prior(amount)
                };
                fitted = search(slope, (lower, upper), fitted);
            }
            let is_usable = fitted[0].is_finite() && fitted[1] > 0.0;
            let fitted =
                if is_usable { [fitted[0].clamp(lower, upper), fitted[1].min(SHARPEST * precision)] } else { wide };
            Proposal { fitted, wide, share_wide: SHARE_WIDE / directions.len() as f64 }
        };
        directions.iter().map(proposal).collect()
    }
}
