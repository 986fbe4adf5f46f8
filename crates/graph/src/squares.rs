//! Sums of squared residuals, reduced to as few squares as there are unknown parts in them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Graph, Sum, Term};

/// `weight * (value - mean)^2`
#[derive(Clone, Copy)]
pub(crate) struct Square {
    pub weight: f64,
    pub value: Term,
    pub mean: Term,
}

const MOST_COLUMNS: usize = 256;

impl Square {
    fn residual(self, graph: &Graph) -> (f64, impl Iterator<Item = (f64, Term)> + '_) {
        let ((value_offset, value), (mean_offset, mean)) = (graph.parts(self.value), graph.parts(self.mean));
        (value_offset - mean_offset, value.chain(mean.map(|(weight, part)| (-weight, part))))
    }
}

/// Adds the squares to `sum`.
pub(crate) fn add_squares(graph: &mut Graph, squares: &[Square], sum: &mut Sum) {
    if squares.len() == 1 {
        return add_reduced(graph, squares, &[], sum);
    }
    if let Some(columns) = few_columns(graph, squares) {
        return add_reduced(graph, squares, &columns, sum);
    }
    let mut numbers = FxHashMap::<SmallVec<[Term; 4]>, usize>::default();
    let mut numbered = Vec::with_capacity(squares.len());
    for &square in squares {
        let next = numbers.len();
        let number = *numbers.entry(square.residual(graph).1.map(|part| part.1).collect()).or_insert(next);
        numbered.push((number, square));
    }
    numbered.sort_by_key(|entry| entry.0);
    for group in numbered.chunk_by(|a, b| a.0 == b.0) {
        let alike: SmallVec<[Square; 8]> = group.iter().map(|entry| entry.1).collect();
        let mut columns: SmallVec<[Term; 8]> = alike[0].residual(graph).1.map(|part| part.1).collect();
        columns.sort_unstable();
        columns.dedup();
        add_reduced(graph, &alike, if alike.len() > columns.len() { &columns } else { &[] }, sum);
    }
}

/// Every part of any residual, if one dense triangle over them is far less work than the residuals.
fn few_columns(graph: &Graph, squares: &[Square]) -> Option<Vec<Term>> {
    let (mut columns, mut entries) = (Vec::new(), 0);
    for (_, part) in squares.iter().flat_map(|square| square.residual(graph).1) {
        entries += 1;
        if let Err(position) = columns.binary_search(&part) {
            columns.insert(position, part);
            if columns.len() > MOST_COLUMNS {
                return None;
            }
        }
    }
    let per_row = entries / squares.len();
    (columns.len().pow(2) <= entries && columns.len() <= 4 * per_row).then_some(columns)
}

/// With `columns`, the rows are first rotated into a triangle: `|A x + b|^2 = |R x + c|^2 + rest`.
fn add_reduced(graph: &mut Graph, squares: &[Square], columns: &[Term], sum: &mut Sum) {
    if columns.is_empty() {
        for square in squares {
            let residual = graph.sub(square.value, square.mean);
            sum.add(square.weight, graph.power(residual, 2.0));
        }
        return;
    }
    let width = columns.len() + 1;
    let (mut triangle, mut row) = (vec![0.0; width * width], vec![0.0; width]);
    for square in squares {
        let (scale, (offset, parts)) = (square.weight.sqrt(), square.residual(graph));
        row.fill(0.0);
        row[width - 1] = scale * offset;
        for (weight, part) in parts {
            row[columns.partition_point(|&column| column < part)] += scale * weight;
        }
        rotate_in(&mut triangle, &mut row);
    }
    for row in triangle.chunks_exact(width) {
        let parts: Vec<(f64, Term)> = row.iter().copied().zip(columns.iter().copied()).collect();
        let residual = graph.linear(row[width - 1], &parts);
        sum.add(1.0, graph.power(residual, 2.0));
    }
}

/// Givens rotations, which lose none of the precision that forming `A'A` would.
fn rotate_in(triangle: &mut [f64], row: &mut [f64]) {
    for (pivot, upper) in triangle.chunks_exact_mut(row.len()).enumerate() {
        if row[pivot] == 0.0 {
            continue;
        }
        let norm = (upper[pivot].powi(2) + row[pivot].powi(2)).sqrt();
        let norm = if norm.is_normal() { norm } else { upper[pivot].hypot(row[pivot]) };
        let (cos, sin) = (upper[pivot] / norm, row[pivot] / norm);
        for (kept, new) in upper[pivot..].iter_mut().zip(&mut row[pivot..]) {
            (*kept, *new) = (cos * *kept + sin * *new, cos * *new - sin * *kept);
        }
    }
}
