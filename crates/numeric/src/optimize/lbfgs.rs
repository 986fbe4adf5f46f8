//! L-BFGS, with orthant-wise steps where coordinates have an L1 penalty.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::hessian;
use super::line::{Found, Objective, Point};
use super::memory::{Memory, Stored, direction, remember};
use crate::Target;
use crate::lanes::{Padded, inner};

/// From this many coordinates, the memory is short and kept in single precision.
const LARGE: usize = 20_000;
/// Up to this many coordinates, the search is restarted once from the measured curvature.
const CHECKED: usize = 500;
/// The iterations over which [`Settings::relative_gain`] is measured.
const PERIOD: usize = 10;
/// How many iterations in a row must expect next to no gain.
const QUIET: usize = 3;
/// A search that fails with less than this to gain has met rounding, and is at the top.
const NEGLIGIBLE_GAIN: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub most_iterations: usize,
    /// Converged once the curvature promises less than this gain in log density. A gain of `g`
    /// lies `sqrt(2 g)` standard errors away.
    pub expected_gain: f64,
    /// Converged also once ten iterations have gained less than this share of the objective's size.
    pub relative_gain: f64,
    /// The objective is the log density less the sum of `weight * |coordinate|`. No weight is negative.
    pub l1_weights: Option<&'a [f64]>,
    /// A guess at each coordinate's posterior variance, up to a common factor.
    pub variances: Option<&'a [f64]>,
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self { most_iterations: 10_000, expected_gain: 1e-13, relative_gain: 0.0, l1_weights: None, variances: None }
    }
}

/// Why the search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Converged,
    IterationLimit,
    /// No step rises though the slope promises one: the edge of the support, a kink or a jump.
    Stalled,
    /// The objective has no top.
    Unbounded,
    /// The log density or its gradient is not finite at the start.
    BadStart,
    Cancelled,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub iterations: usize,
    /// Calls of the target.
    pub evaluations: usize,
    /// The log density less the penalty.
    pub objective: f64,
    /// The length of the direction of steepest ascent.
    pub gradient_norm: f64,
    /// What the curvature seen so far promises is left to gain.
    pub expected_gain: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub stop: Stop,
    pub progress: Progress,
}

/// Moves `position` to a mode, or to the best point found. `watch` is called before each iteration,
/// and may cancel.
pub fn maximize(
    target: &mut dyn Target,
    position: &mut [f64],
    settings: &Settings<'_>,
    watch: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Report {
    let dim = position.len();
    for each in [settings.l1_weights, settings.variances].into_iter().flatten() {
        assert_eq!(each.len(), dim, "one number is needed for each coordinate");
    }
    let mut objective = Objective { target, dim, l1_weights: settings.l1_weights, evaluations: 0 };
    let mut point = Point { position: Padded::of(position), gradient: Padded::zeros(dim), value: 0.0 };
    objective.evaluate(&mut point);
    let mut report = if dim < LARGE {
        climb(Memory::<f64>::long(dim), &mut objective, &mut point, settings, 0, watch)
    } else {
        climb(Memory::<f32>::new(8, dim), &mut objective, &mut point, settings, 0, watch)
    };
    // A coordinate on a far larger scale than the others can go unnoticed until its curvature is measured.
    if dim <= CHECKED
        && matches!(report.stop, Stop::Converged | Stop::Stalled)
        && let Some(variances) = conditional_variances(&mut objective, &point)
    {
        let (settings, before) = (Settings { variances: Some(&variances), ..*settings }, report.progress);
        let again = climb(Memory::<f64>::long(dim), &mut objective, &mut point, &settings, before.iterations, watch);
        if again.stop == Stop::Cancelled || point.value - before.objective > NEGLIGIBLE_GAIN {
            report = again;
        }
        report.progress.objective = point.value;
    }
    report.progress.evaluations = objective.evaluations;
    position.copy_from_slice(&point.position[..dim]);
    report
}

fn conditional_variances(objective: &mut Objective<'_>, point: &Point) -> Option<Vec<f64>> {
    let dim = objective.dim;
    let mut counted = |position: &[f64], gradient: &mut [f64]| {
        objective.evaluations += 1;
        objective.target.log_density_gradient(position, gradient)
    };
    let matrix = hessian(&mut counted, &point.position[..dim]).ok()?;
    Some(matrix.iter().step_by(dim + 1).map(|h| if *h < 0.0 { -h.recip() } else { 1.0 }).collect())
}

/// A diagonal with which the first step has length one, in the caller's variances.
fn first_diagonal(slope: &[f64], variances: Option<&[f64]>) -> impl Iterator<Item = f64> {
    let variance = move |i: usize| variances.and_then(|all| all.get(i).copied()).unwrap_or(1.0);
    let squares: f64 = slope.iter().enumerate().map(|(i, g)| g * g * variance(i)).sum();
    (0..slope.len()).map(move |i| variance(i) / squares.sqrt().clamp(1e-90, 1e150))
}

fn climb<T: Stored>(
    mut memory: Memory<T>,
    objective: &mut Objective<'_>,
    point: &mut Point,
    settings: &Settings<'_>,
    iterations: usize,
    watch: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Report {
    let dim = objective.dim;
    // Between searches, `other` holds the latest step and its fall.
    let mut other = point.clone();
    let (mut heading, mut scratch) = (Padded::zeros(dim), Padded::zeros(settings.l1_weights.map_or(0, <[f64]>::len)));
    let (mut recent, mut quiet) = (VecDeque::from([point.value]), 0);
    let mut progress = Progress { iterations, evaluations: 0, objective: 0.0, gradient_norm: 0.0, expected_gain: 0.0 };
    // What the curvature promised when a search first failed, until one succeeds with a real gain.
    let mut failed_promise = None;
    let stop = loop {
        let slope = objective.slope(point, &mut scratch);
        progress.evaluations = objective.evaluations;
        progress.objective = point.value;
        progress.gradient_norm = inner(slope, slope).sqrt();
        if !point.value.is_finite() || !progress.gradient_norm.is_finite() && slope.iter().any(|g| !g.is_finite()) {
            break Stop::BadStart;
        }
        if memory.is_empty() {
            memory.reset(first_diagonal(slope, settings.variances));
        }
        let mut rate = direction(&mut memory, slope, &other.gradient, &mut heading);
        rate = objective.align(&mut heading, point, slope).unwrap_or(rate);
        progress.expected_gain = failed_promise.unwrap_or(0.5 * rate);
        quiet = if 0.5 * rate.abs() <= settings.expected_gain && !memory.is_empty() { quiet + 1 } else { 0 };
        let has_levelled = recent.len() > PERIOD
            && point.value - recent[0] <= point.noise().max(settings.relative_gain * point.value.abs());
        let is_near =
            settings.relative_gain > 0.0 || progress.expected_gain <= NEGLIGIBLE_GAIN.max(100.0 * point.noise());
        if progress.gradient_norm == 0.0 || quiet >= QUIET {
            break Stop::Converged;
        } else if has_levelled {
            break if is_near { Stop::Converged } else { Stop::Stalled };
        } else if progress.iterations >= settings.most_iterations {
            break Stop::IterationLimit;
        } else if watch(&progress).is_break() {
            break Stop::Cancelled;
        }
        match if rate > 0.0 { objective.search(point, &heading, rate, &mut other) } else { Found::Nothing } {
            Found::NoTop => break Stop::Unbounded,
            Found::Nothing if memory.is_empty() => break if is_near { Stop::Converged } else { Stop::Stalled },
            Found::Nothing => {
                failed_promise = Some(progress.expected_gain.abs());
                memory.reset(std::iter::empty());
            }
            Found::Step => {
                failed_promise = failed_promise.filter(|_| other.value - point.value <= point.noise());
                std::mem::swap(point, &mut other);
                to_secant(&mut other, point, settings.l1_weights.is_some());
                remember(&mut memory, &other.position, &mut other.gradient);
                progress.iterations += 1;
                recent.push_back(point.value);
                recent.drain(..recent.len().saturating_sub(PERIOD + 1));
            }
        }
    };
    Report { stop, progress }
}

/// Turns the point before a step into the step and the fall of the gradient.
fn to_secant(before: &mut Point, after: &Point, has_kinks: bool) {
    let befores = before.position.iter_mut().zip(before.gradient.iter_mut());
    for ((step, fall), (&x, g)) in befores.zip(after.position.iter().zip(after.gradient.iter())) {
        // Leaving out what a kink holds gives the curvature among the coordinates that are free.
        let is_held = has_kinks & (x == 0.0) & (*step == 0.0);
        (*step, *fall) = (x - *step, if is_held { 0.0 } else { *fall - g });
    }
}
