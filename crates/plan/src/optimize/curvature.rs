//! Standard errors from the curvature at a mode, carried to any quantity by the delta method.
//!
//! Coordinates that rest on a kink or at the end of a range are held where they are.

use polya_graph::{Term, UnknownId};
use polya_math::dense;
use polya_numeric::Target;
use polya_numeric::optimize::hessian;

use super::Finding;
use super::climber::{Climber, FAR, Summit};
use crate::planner::{Planner, Role, evaluator};

const MOST_COORDINATES: usize = 2_000;
/// The most operations spent on one gradient for each coordinate.
const MOST_COST: f64 = 5e9;
/// Differences cannot tell a smaller pivot of the Hessian, scaled to a unit diagonal, from zero.
const LEAST_PIVOT: f64 = 1e-4;
/// The step of the delta method's differences, in standard errors and at most in coordinates.
const STEP: f64 = 1e-4;

/// Fills in the standard errors of those `terms` that have one.
pub fn errors(
    climber: &mut Climber,
    planner: &Planner,
    summit: &Summit,
    terms: &[Term],
    errors: &mut [f64],
) -> Vec<Finding> {
    let mut is_free = vec![true; summit.position.len()];
    climber.objective.kinks.iter().for_each(|kink| is_free[kink.coordinate] = summit.position[kink.coordinate] != 0.0);
    let count = is_free.iter().filter(|&&is_free| is_free).count();
    if count > MOST_COORDINATES || count as f64 * climber.cost() > MOST_COST {
        return vec![Finding::TooLargeForErrors];
    }
    climber.objective.evaluator.load(&summit.state);
    climber.objective.weights.fill(0.0);
    let (mut findings, mut ends) = (Vec::new(), Vec::new());
    for coordinate in at_ends(climber, &summit.position) {
        is_free[coordinate] = false;
        ends.push(climber.origin(&planner.network, coordinate));
    }
    ends.dedup();
    findings.extend((!ends.is_empty()).then_some(Finding::Boundary(ends)));
    let free: Vec<usize> = (0..is_free.len()).filter(|&coordinate| is_free[coordinate]).collect();
    match directions(climber, &summit.position, &free) {
        Ok(directions) => spread(climber, planner, summit, (&free, &directions), terms, errors),
        Err(at) => findings.push(Finding::Flat(climber.origin(&planner.network, free[at]))),
    }
    findings
}

/// The constrained coordinates that are far out, and could go further at no cost.
fn at_ends(climber: &mut Climber, position: &[f64]) -> Vec<usize> {
    let (mut moved, mut gradient) = (position.to_vec(), vec![0.0; position.len()]);
    let top = climber.objective.log_density_gradient(position, &mut gradient);
    let is_at_end = |&at: &usize| {
        climber.is_transformed(at) && position[at].abs() > FAR / 2.0 && {
            moved[at] = position[at] + 3.0 * position[at].signum();
            let further = climber.objective.log_density_gradient(&moved, &mut gradient);
            moved[at] = position[at];
            further > top - 1e-9 * (1.0 + top.abs())
        }
    };
    (0..position.len()).filter(is_at_end).collect()
}

/// Columns whose outer products add up to the covariance of the free coordinates; or one of those that is not pinned.
fn directions(climber: &mut Climber, position: &[f64], free: &[usize]) -> Result<Vec<f64>, usize> {
    let (mut whole, mut slopes, size) = (position.to_vec(), vec![0.0; position.len()], free.len());
    let mut restricted = |moved: &[f64], gradient: &mut [f64]| {
        free.iter().zip(moved).for_each(|(&at, &value)| whole[at] = value);
        let value = climber.objective.log_density_gradient(&whole, &mut slopes);
        free.iter().zip(gradient).for_each(|(&at, slope)| *slope = slopes[at]);
        value
    };
    let mut matrix = hessian(&mut restricted, &free.iter().map(|&at| position[at]).collect::<Vec<f64>>())?;
    let scales: Vec<f64> = (0..size).map(|at| (-matrix[at * (size + 1)]).sqrt().recip()).collect();
    if let Some(at) = scales.iter().position(|scale| !scale.is_normal()) {
        return Err(at);
    }
    matrix.iter_mut().enumerate().for_each(|(cell, entry)| *entry *= -scales[cell / size] * scales[cell % size]);
    dense::cholesky(&mut matrix, size);
    if let Some(at) = (0..size).position(|at| !(LEAST_PIVOT..2.0).contains(&matrix[at * (size + 1)])) {
        return Err(at);
    }
    let mut columns = vec![0.0; size * size];
    for (at, column) in columns.chunks_mut(size.max(1)).enumerate() {
        column[at] = 1.0;
        dense::solve_lower_transposed(&matrix, size, column);
        column.iter_mut().zip(&scales).for_each(|(entry, scale)| *entry *= scale);
    }
    Ok(columns)
}

fn spread(
    climber: &mut Climber,
    planner: &Planner,
    summit: &Summit,
    (free, directions): (&[usize], &[f64]),
    terms: &[Term],
    errors: &mut [f64],
) {
    let decoded: Vec<UnknownId> = planner.with_role(Role::Removed).chain(planner.with_role(Role::Forward)).collect();
    let decoded = planner.marks(&decoded);
    let (places, smooth): (Vec<usize>, Vec<Term>) =
        terms.iter().copied().enumerate().filter(|&(_, term)| !term.is_constant() && !decoded.has(term)).unzip();
    let (mut quantities, mut state) = (evaluator(&planner.network.graph, &smooth), summit.state.clone());
    let mut variances = vec![0.0; smooth.len()];
    for direction in directions.chunks(free.len().max(1)) {
        let reach = |(&at, change): (&usize, &f64)| change.abs() / summit.position[at].abs().max(1.0);
        let step = STEP / free.iter().zip(direction).map(reach).fold(1.0, f64::max);
        let [above, below] = [step, -step].map(|step| {
            let mut moved = summit.position.clone();
            free.iter().zip(direction).for_each(|(&at, change)| moved[at] += step * change);
            climber.store(&moved, &mut state);
            quantities.run(&state).to_vec()
        });
        for (variance, (above, below)) in variances.iter_mut().zip(above.iter().zip(&below)) {
            *variance += ((above - below) / (2.0 * step)).powi(2);
        }
    }
    for (place, variance) in places.into_iter().zip(variances).filter(|entry| entry.1 > 0.0) {
        errors[place] = variance.sqrt();
    }
}
