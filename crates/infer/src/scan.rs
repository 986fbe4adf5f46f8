//! Solves `s = b + L s` for a sparse, strictly lower triangle `L`. The adjoint is the same loop on the transpose.

use std::ops::Range;
use std::sync::Arc;

use multiversion::multiversion;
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

/// Where a row is among `len`, if the rows run `BACKWARD` or not.
#[inline(always)]
fn place<const BACKWARD: bool>(row: usize, len: usize) -> usize {
    if BACKWARD { len - 1 - row } else { row }
}

/// `x[t] += factor * x[t - 1]`. Only one step in four waits for the last.
#[inline(always)]
fn first_order<const BACKWARD: bool>(x: &mut [f64], factor: f64, mut last: f64) {
    let square = factor * factor;
    let (powers, at) = ([factor, square, factor * square, square * square], |i| place::<BACKWARD>(i, 4));
    let (rest, blocks) = if BACKWARD { x.as_rchunks_mut::<4>() } else { swapped(x.as_chunks_mut::<4>()) };
    for number in 0..blocks.len() {
        let number = place::<BACKWARD>(number, blocks.len());
        let (block, mut own) = (&mut blocks[number], 0.0);
        for i in 0..4 {
            own = if i == 0 { block[at(0)] } else { block[at(i)] + factor * own };
            block[at(i)] = own + powers[i] * last;
        }
        last = block[at(3)];
    }
    for row in 0..rest.len() {
        let x = &mut rest[place::<BACKWARD>(row, rest.len())];
        *x += factor * last;
        last = *x;
    }
}

fn swapped<A, B>((a, b): (A, B)) -> (B, A) {
    (b, a)
}

#[inline(always)]
fn filter<const BACKWARD: bool>(x: &mut [f64], rows: Range<usize>, links: &[Link], coefficients: &[f64]) {
    let (len, (near, far)) = (x.len(), links.split_at(links.partition_point(|link| link.lag == 1)));
    let at = |row| place::<BACKWARD>(row, len);
    let (factor, mut last) = (near.iter().map(|link| link.factor(coefficients)).sum(), x[at(rows.start - 1)]);
    if far.is_empty() {
        let places = if BACKWARD { len - rows.end..len - rows.start } else { rows };
        return first_order::<BACKWARD>(&mut x[places], factor, last);
    }
    // The nearest lag is added last, since the next row waits for it.
    let far: SmallVec<[(usize, f64); 8]> =
        far.iter().rev().map(|link| (link.lag as usize, link.factor(coefficients))).collect();
    let far = &far[..];
    for row in rows {
        last = far.iter().fold(x[at(row)], |sum, &(lag, factor)| sum + factor * x[at(row - lag)]) + factor * last;
        x[at(row)] = last;
    }
}

/// Turns `b` into `s`.
#[inline(always)]
fn solve<const BACKWARD: bool>(pieces: &[Piece], coefficients: &[f64], x: &mut [f64]) {
    let len = x.len();
    let at = |row: u32| place::<BACKWARD>(row as usize, len);
    for piece in pieces {
        match piece {
            Piece::Filter(rows, links) => filter::<BACKWARD>(x, rows.clone(), links, coefficients),
            Piece::Links(links) => {
                links.iter().for_each(|link| x[at(link.to)] += link.factor(coefficients) * x[at(link.to - link.lag)])
            }
        }
    }
}

/// Turns the states' adjoints into those of `b`, and adds to the input's.
#[multiversion(targets("x86_64+avx2+fma"))]
fn pull_back(scan: &Scan, coefficients: &[f64], states: &[f64], adjoints: &mut [f64], input_adjoint: &mut [f64]) {
    solve::<true>(&scan.backward, coefficients, adjoints);
    let (of_inputs, of_coefficients) = input_adjoint.split_at_mut(scan.len);
    add_scaled(of_inputs, 1.0, adjoints);
    for piece in &scan.forward {
        let (Piece::Filter(_, links) | Piece::Links(links)) = piece;
        for link in links {
            let earlier = &states[(link.to - link.lag) as usize..];
            of_coefficients[link.coefficient as usize] += link.weight
                * match piece {
                    Piece::Filter(rows, _) => dot(&adjoints[rows.clone()], earlier),
                    Piece::Links(_) => adjoints[link.to as usize] * earlier[0],
                };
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
        solve::<false>(&self.scan.forward, coefficients, output);
    }

    fn pull_back(&mut self, input: &[f64], states: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]) {
        output_adjoint.clone_into(&mut self.adjoints);
        pull_back(&self.scan, &input[self.scan.len..], states, &mut self.adjoints, input_adjoint);
    }
}
