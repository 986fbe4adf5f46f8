//! The objective with its L1 penalty, and the search for a step along one direction.

use crate::Target;
use crate::lanes::{Padded, inner};

/// The share of the rise promised by the slope that a step must deliver.
const SUFFICIENT: f64 = 1e-4;
/// A step is too short while this share of the slope remains.
const CURVATURE: f64 = 0.9;
const MOST_TRIALS: u32 = 80;

#[derive(Clone)]
pub struct Point {
    pub position: Padded,
    /// Of the log density alone.
    pub gradient: Padded,
    /// The log density less the penalty.
    pub value: f64,
}

impl Point {
    /// Differences in the value below this may be rounding.
    pub fn noise(&self) -> f64 {
        1e-13 * self.value.abs()
    }
}

pub struct Objective<'a> {
    pub target: &'a mut dyn Target,
    pub dim: usize,
    pub l1_weights: Option<&'a [f64]>,
    pub evaluations: usize,
}

/// The slope of the steepest ascent in one coordinate: zero at a kink that holds it.
#[inline(always)]
fn ascent(x: f64, gradient: f64, weight: f64) -> f64 {
    let held = if gradient.abs() < weight { gradient.abs() } else { weight };
    gradient - if x == 0.0 { held.copysign(gradient) } else { weight.copysign(x) }
}

/// How a search ended.
#[derive(PartialEq)]
pub enum Found {
    Step,
    Nothing,
    /// The log density reached plus infinity, or rose along the whole line.
    NoTop,
}

impl Objective<'_> {
    pub fn evaluate(&mut self, point: &mut Point) {
        self.evaluations += 1;
        let position = &point.position[..self.dim];
        point.value = self.target.log_density_gradient(position, &mut point.gradient[..self.dim]);
        if let Some(weights) = self.l1_weights {
            point.value -= position.iter().zip(weights).map(|(x, weight)| x.abs() * weight).sum::<f64>();
        }
    }

    /// The direction of steepest ascent, in `scratch` if it is not the gradient.
    pub fn slope<'p>(&self, point: &'p Point, scratch: &'p mut [f64]) -> &'p [f64] {
        let Some(weights) = self.l1_weights else { return &point.gradient };
        let inputs = point.position.iter().zip(point.gradient.iter()).zip(weights);
        scratch.iter_mut().zip(inputs).for_each(|(out, ((&x, &g), &weight))| *out = ascent(x, g, weight));
        scratch
    }

    /// Stops penalised coordinates from leaving zero against their slope. Returns the new rate of rise.
    pub fn align(&self, direction: &mut [f64], from: &Point, slope: &[f64]) -> Option<f64> {
        let inputs = from.position.iter().zip(slope).zip(self.l1_weights?);
        for (d, ((&x, slope), &weight)) in direction.iter_mut().zip(inputs) {
            *d = if (weight > 0.0) & (x == 0.0) & (*d * slope <= 0.0) { 0.0 } else { *d };
        }
        Some(inner(direction, slope))
    }

    /// Evaluates the point at `length` along the line, where a penalised coordinate stops at zero.
    /// Returns the rate of rise there.
    fn try_step(&mut self, from: &Point, direction: &[f64], length: f64, to: &mut Point) -> f64 {
        let moves = to.position.iter_mut().zip(from.position.iter().zip(direction));
        let Some(weights) = self.l1_weights else {
            moves.for_each(|(to, (x, d))| *to = x + length * d);
            self.evaluate(to);
            return inner(&to.gradient, direction);
        };
        for ((to, (x, d)), &weight) in moves.zip(weights) {
            let moved = x + length * d;
            *to = if (weight > 0.0) & (moved * x < 0.0) { 0.0 } else { moved };
        }
        self.evaluate(to);
        let terms = to.position.iter().zip(to.gradient.iter()).zip(direction.iter().zip(weights));
        terms
            .map(|((&x, g), (d, &weight))| f64::from((x != 0.0) | (weight == 0.0)) * (g - weight.copysign(x)) * d)
            .sum()
    }

    /// Looks for a step that meets the weak Wolfe conditions, or failing that any good rise, and
    /// leaves it in `to`. `rate` is the slope along `direction` at `from`.
    pub fn search(&mut self, from: &Point, direction: &[f64], rate: f64, to: &mut Point) -> Found {
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..MOST_TRIALS {
            let rate_there = self.try_step(from, direction, length, to);
            let rise = to.value - from.value;
            if to.value == f64::INFINITY {
                return Found::NoTop;
            }
            let is_inside = rise.is_finite() && rate_there.is_finite();
            // When the rise is lost in rounding, the slopes still tell whether the top was passed.
            let is_hidden = rise.abs() <= from.noise() && rate_there.abs() < CURVATURE * rate;
            if is_inside && (rise >= SUFFICIENT * length * rate || is_hidden) {
                if rate_there <= CURVATURE * rate || length > 0.8 * long {
                    return Found::Step;
                }
                short = length;
            } else {
                long = length;
            }
            length = if long == f64::INFINITY {
                6.0 * length
            } else if short > 0.0 {
                (short * long).sqrt()
            } else if is_inside {
                // The top of the parabola through what is known, within reason.
                length * (0.5 * length * rate / (length * rate - rise)).clamp(0.02, 0.5)
            } else {
                0.2 * length
            };
            if short > 0.8 * long {
                self.try_step(from, direction, short, to);
                return Found::Step;
            }
        }
        if long == f64::INFINITY { Found::NoTop } else { Found::Nothing }
    }
}
