//! Solves `s = b + L s` for a sparse, strictly lower triangle `L`. The adjoint is the same loop on the transpose.

use std::ops::Range;
use std::sync::Arc;

use polya_graph::{ArrayEvaluator, ArrayOperation};
use polya_math::dense::{add_scaled, dot};
use smallvec::SmallVec;

/// Fewer rows with the same links are not worth a loop of their own.
const SHORTEST_FILTER: usize = 8;

/// `s[to] += weight * coefficients[coefficient] * s[to - lag]`
#[derive(Clone, Copy)]
pub struct Link {
    pub to: u32,
    pub lag: u32,
    pub coefficient: u32,
    pub weight: f64,
}

enum Piece {
    Links(Vec<Link>),
    /// Consecutive rows, which all have the links of the first.
    Filter(Range<usize>, Vec<Link>),
}

/// The input is `b`, then the coefficients.
pub struct Scan {
    len: usize,
    forward: Vec<Piece>,
    /// The transpose, with the rows in reverse.
    backward: Vec<Piece>,
}

impl Link {
    fn factor(&self, coefficients: &[f64]) -> f64 {
        self.weight * coefficients[self.coefficient as usize]
    }

    fn form(&self) -> (u32, u32, f64) {
        (self.lag, self.coefficient, self.weight)
    }
}

fn pieces(mut links: Vec<Link>) -> Vec<Piece> {
    links.sort_by_key(|link| (link.to, link.lag, link.coefficient));
    let rows: Vec<&[Link]> = links.chunk_by(|a, b| a.to == b.to).collect();
    let repeats =
        |a: &&[Link], b: &&[Link]| a[0].to + 1 == b[0].to && a.iter().map(Link::form).eq(b.iter().map(Link::form));
    let mut pieces = Vec::new();
    for rows in rows.chunk_by(repeats) {
        let first = rows[0][0].to as usize;
        match pieces.last_mut() {
            _ if rows.len() >= SHORTEST_FILTER => {
                pieces.push(Piece::Filter(first..first + rows.len(), rows[0].to_vec()))
            }
            Some(Piece::Links(links)) => links.extend(rows.iter().copied().flatten()),
            _ => pieces.push(Piece::Links(rows.concat())),
        }
    }
    pieces
}

/// `x[t] += factor * x[t - 1]`. Only one step in four waits for the last.
fn first_order(x: &mut [f64], factor: f64, mut last: f64) {
    let powers = [factor, factor.powi(2), factor.powi(3), factor.powi(4)];
    let (blocks, rest) = x.as_chunks_mut::<4>();
    for block in blocks {
        let mut own = *block;
        (1..4).for_each(|i| own[i] += factor * own[i - 1]);
        *block = std::array::from_fn(|i| own[i] + powers[i] * last);
        last = block[3];
    }
    for x in rest {
        *x += factor * last;
        last = *x;
    }
}

fn filter(x: &mut [f64], rows: Range<usize>, links: &[Link], coefficients: &[f64]) {
    let (near, far) = links.split_at(links.partition_point(|link| link.lag == 1));
    let (factor, mut last) = (near.iter().map(|link| link.factor(coefficients)).sum(), x[rows.start - 1]);
    if far.is_empty() {
        return first_order(&mut x[rows], factor, last);
    }
    // The nearest lag is added last, since the next row waits for it.
    let far: SmallVec<[(usize, f64); 8]> =
        far.iter().rev().map(|link| (link.lag as usize, link.factor(coefficients))).collect();
    let far = &far[..];
    for row in rows {
        last = far.iter().fold(x[row], |sum, &(lag, factor)| sum + factor * x[row - lag]) + factor * last;
        x[row] = last;
    }
}

/// Turns `b` into `s`.
fn solve(pieces: &[Piece], coefficients: &[f64], x: &mut [f64]) {
    for piece in pieces {
        match piece {
            Piece::Filter(rows, links) => filter(x, rows.clone(), links, coefficients),
            Piece::Links(links) => {
                for link in links {
                    x[link.to as usize] += link.factor(coefficients) * x[(link.to - link.lag) as usize];
                }
            }
        }
    }
}

impl Scan {
    pub fn new(len: usize, links: Vec<Link>) -> Scan {
        let transposed = links.iter().map(|link| Link { to: len as u32 - 1 - (link.to - link.lag), ..*link }).collect();
        Scan { len, forward: pieces(links), backward: pieces(transposed) }
    }
}

impl ArrayOperation for Scan {
    fn output_len(&self) -> usize {
        self.len
    }

    fn evaluator(self: Arc<Self>) -> Box<dyn ArrayEvaluator> {
        Box::new(Solver { scan: self, adjoints: Vec::new() })
    }

    fn cost(&self) -> f64 {
        let of_piece = |piece: &Piece| match piece {
            Piece::Links(links) => 30 * links.len(),
            Piece::Filter(rows, links) => 8 * rows.len() * links.len(),
        };
        (8 * self.len + self.forward.iter().map(of_piece).sum::<usize>()) as f64
    }
}

struct Solver {
    scan: Arc<Scan>,
    adjoints: Vec<f64>,
}

impl ArrayEvaluator for Solver {
    fn apply(&mut self, input: &[f64], output: &mut [f64]) {
        let (inputs, coefficients) = input.split_at(self.scan.len);
        output.copy_from_slice(inputs);
        solve(&self.scan.forward, coefficients, output);
    }

    fn pull_back(&mut self, input: &[f64], states: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]) {
        let Solver { scan, adjoints } = self;
        adjoints.clear();
        adjoints.extend(output_adjoint.iter().rev());
        solve(&scan.backward, &input[scan.len..], adjoints);
        adjoints.reverse();
        let (of_inputs, of_coefficients) = input_adjoint.split_at_mut(scan.len);
        add_scaled(of_inputs, 1.0, adjoints);
        let mut add = |link: &Link, sum: f64| of_coefficients[link.coefficient as usize] += link.weight * sum;
        for piece in &scan.forward {
            match piece {
                Piece::Filter(rows, links) => links.iter().for_each(|link| {
                    add(link, dot(&adjoints[rows.clone()], &states[rows.start - link.lag as usize..]))
                }),
                Piece::Links(links) => links
                    .iter()
                    .for_each(|link| add(link, adjoints[link.to as usize] * states[(link.to - link.lag) as usize])),
            }
        }
    }
}
