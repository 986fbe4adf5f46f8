//! The distances from a position to eight components at once, each in a lane of its own.
//!
//! A triangular solve waits for each entry before the next, so one alone cannot fill the registers.

use multiversion::multiversion;

use super::Component;
use crate::lanes::{Lane, Padded, WIDTH, lane_by_lane, lanes, lanes_mut, plus_times, times};

/// For each row of the factors: minus the centre, minus the entries before the diagonal, and the diagonal's reciprocal.
#[derive(Clone, Debug)]
pub struct Bank(Padded);

impl Bank {
    /// Of one to [`WIDTH`] components.
    pub fn new(components: &[Component]) -> Bank {
        let dim = components[0].dim();
        let mut cells = Padded::zeros(WIDTH * dim * (dim + 3) / 2);
        for (lane, Component { centre, factor, .. }) in components.iter().enumerate() {
            let row = |i: usize| {
                let before = (0..i).map(move |j| -factor[i + j * dim]);
                [-centre[i]].into_iter().chain(before).chain([factor[i * (dim + 1)].recip()])
            };
            lanes_mut(&mut cells).iter_mut().zip((0..dim).flat_map(row)).for_each(|(cell, value)| cell[lane] = value);
        }
        Bank(cells)
    }

    /// What [`Component::standardise`] returns, for each. `room` is to work in.
    pub fn squares(&self, position: &[f64], room: &mut Vec<f64>) -> Lane {
        room.resize(room.len().max(WIDTH * position.len()), 0.0);
        solve(lanes(&self.0), position, lanes_mut(room))
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn solve(mut cells: &[Lane], position: &[f64], standard: &mut [Lane]) -> Lane {
    let mut squares = [0.0; WIDTH];
    for (i, &x) in position.iter().enumerate() {
        let Some([centre, row @ .., reciprocal]) = cells.split_off(..i + 2) else { break };
        // Two sums, since each addition waits for the last.
        let (mut even, mut odd) = (plus_times(*centre, [x; WIDTH], [1.0; WIDTH]), [0.0; WIDTH]);
        let ((pairs, last), (solved, solved_last)) = (row.as_chunks::<2>(), standard[..i].as_chunks::<2>());
        for (pair, solved) in pairs.iter().zip(solved) {
            (even, odd) = (plus_times(even, pair[0], solved[0]), plus_times(odd, pair[1], solved[1]));
            lane_by_lane();
        }
        if let ([last], [solved]) = (last, solved_last) {
            even = plus_times(even, *last, *solved);
        }
        standard[i] = times(plus_times(even, odd, [1.0; WIDTH]), *reciprocal);
        squares = plus_times(squares, standard[i], standard[i]);
        lane_by_lane();
    }
    squares
}
