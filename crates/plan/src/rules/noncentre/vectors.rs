//! Non-centring for a multivariate normal or t effect.
//!
//! With `L L' = precision + diag(h)`, its coordinates are `L'(x - mean) - inverse(L) (b - h * mean)`.

use polya_dist::ArrayFamily::MvNormalCovariance;
use polya_graph::{Graph, Law, Site, Term};
use polya_math::ArrayFn;

use crate::coordinates::Coordinates;

/// Each solve is spelt out, in terms that number the square of the length.
pub const LONGEST: usize = 120;
/// Up to this length the factor is spelt out too, so that many effects share one vectorised loop.
const LONGEST_SPELT_OUT: usize = 6;

/// `learnt` holds each element's information and pull. Returns the log of the Jacobian.
pub fn define(coordinates: &mut Coordinates, graph: &mut Graph, site: &Site, learnt: &[(Term, Term)]) -> Term {
    let (values, size) = (graph.elements(site.value), learnt.len());
    let (means, factor, shifts) = approximation(graph, site, learnt);
    let offsets: Vec<Term> = values.iter().zip(&means).map(|(&value, &mean)| graph.sub(value, mean)).collect();
    let coordinate = |i: usize| {
        let scaled = graph.dot(&factor[i * size..][i..size], &offsets[i..]);
        let inverse = graph.sub(scaled, shifts[i]);
        coordinates.coordinate(graph, inverse)
    };
    let mut offsets: Vec<Term> = (0..size).map(coordinate).collect();

    let in_coordinates = Site { value: Term::ZERO, ..site.clone() };
    let in_coordinates = coordinates.substitution.apply_to_site(graph, &in_coordinates);
    let (means, factor, shifts) = approximation(graph, &in_coordinates, learnt);
    for i in (0..size).rev() {
        let later = graph.dot(&factor[i * size..][i + 1..size], &offsets[i + 1..]);
        let rest = graph.linear(0.0, &[(1.0, offsets[i]), (1.0, shifts[i]), (-1.0, later)]);
        offsets[i] = graph.div(rest, factor[i * (size + 1)]);
    }
    for i in 0..size {
        let value = graph.add(means[i], offsets[i]);
        coordinates.define(graph, values[i], value);
    }
    let logs: Vec<(f64, Term)> = (0..size).map(|i| (-1.0, graph.log(factor[i * (size + 1)]))).collect();
    graph.linear(0.0, &logs)
}

/// The mean, `L` by columns, and `inverse(L) (b - h * mean)`.
fn approximation(graph: &mut Graph, site: &Site, learnt: &[(Term, Term)]) -> (Vec<Term>, Vec<Term>, Vec<Term>) {
    let (means, mut total, size) =
        (graph.elements(site.parameters[0]), graph.elements(site.parameters[1]), learnt.len());
    if site.law == Law::Array(MvNormalCovariance) {
        total = graph.apply(ArrayFn::Inverse, &total);
    }
    for (i, &(information, _)) in learnt.iter().enumerate() {
        total[i * (size + 1)] = graph.add(total[i * (size + 1)], information);
    }
    let factor =
        if size <= LONGEST_SPELT_OUT { cholesky(graph, total) } else { graph.apply(ArrayFn::Cholesky, &total) };
    let mut shifts = Vec::new();
    for (i, &(information, pull)) in learnt.iter().enumerate() {
        let (held, earlier) = (graph.mul(information, means[i]), graph.dot(&row(&factor, i, i), &shifts));
        let rest = graph.linear(0.0, &[(1.0, pull), (-1.0, held), (-1.0, earlier)]);
        shifts.push(graph.div(rest, factor[i * (size + 1)]));
    }
    (means, factor, shifts)
}

/// The first `count` entries of a square matrix's row.
fn row(matrix: &[Term], row: usize, count: usize) -> Vec<Term> {
    matrix[row..].iter().step_by(matrix.len().isqrt()).take(count).copied().collect()
}

/// Overwrites the lower triangle with the factor.
fn cholesky(graph: &mut Graph, mut matrix: Vec<Term>) -> Vec<Term> {
    let size = matrix.len().isqrt();
    for (i, j) in (0..size).flat_map(|j| (j..size).map(move |i| (i, j))) {
        let earlier = graph.dot(&row(&matrix, i, j), &row(&matrix, j, j));
        let rest = graph.sub(matrix[i + j * size], earlier);
        matrix[i + j * size] = if i == j { graph.power(rest, 0.5) } else { graph.div(rest, matrix[j * (size + 1)]) };
    }
    matrix
}
