//! Square matrices that need not be symmetric.

use super::{Scratch, add_scaled, mat_mul, scratch};

/// Replaces each column of `b` by the solution of `a x = b`, by Gaussian elimination with partial
/// pivoting. Destroys `a`; returns false if it is singular.
pub fn solve(a: &mut [f64], n: usize, b: &mut [f64]) -> bool {
    for j in 0..n {
        let size = |i: &usize| a[i + j * n].abs();
        let row = (j..n).max_by(|p, q| size(p).total_cmp(&size(q))).unwrap_or(j);
        let (head, later) = a.split_at_mut((j + 1) * n);
        let pivot = &mut head[j * n..];
        pivot.swap(j, row);
        if !pivot[j].is_normal() {
            return false;
        }
        for column in later.chunks_exact_mut(n).chain(b.chunks_exact_mut(n)) {
            column.swap(j, row);
            let factor = column[j] / pivot[j];
            add_scaled(&mut column[j + 1..], -factor, &pivot[j + 1..]);
        }
    }
    for x in b.chunks_exact_mut(n.max(1)) {
        for j in (0..n).rev() {
            let solved = x[j] / a[j + j * n];
            x[j] = solved;
            add_scaled(&mut x[..j], -solved, &a[j * n..]);
        }
    }
    true
}

/// `out = exp(a)`, by scaling, the Padé approximant of degree 7, and squaring.
pub fn expm(a: &[f64], n: usize, out: &mut [f64]) {
    const PADE: [f64; 8] = [17_297_280.0, 8_648_640.0, 1_995_840.0, 277_200.0, 25_200.0, 1512.0, 56.0, 1.0];
    // The approximant is exact to rounding up to this 1-norm (Higham, 2005).
    const EXACT_NORM: f64 = 0.95;
    let column_sums = a.chunks_exact(n.max(1)).map(|column| column.iter().map(|x| x.abs()).sum());
    let norm: f64 = column_sums.max_by(f64::total_cmp).unwrap_or(0.0);
    if !norm.is_finite() {
        return out.fill(f64::NAN);
    }
    let squarings = (norm / EXACT_NORM).log2().ceil().clamp(0.0, 1025.0) as i32;
    let scaled: Scratch = a.iter().map(|x| x * 0.5f64.powi(squarings)).collect();
    let product = |a: &[f64], b: &[f64]| {
        let mut result = scratch(n * n);
        mat_mul(a, b, n, n, n, &mut result);
        result
    };
    let square = product(&scaled, &scaled);
    let fourth = product(&square, &square);
    let sixth = product(&fourth, &square);
    let alternate_terms = |first: usize| {
        let mut sum = scratch(n * n);
        sum.iter_mut().step_by(n + 1).for_each(|cell| *cell = PADE[first]);
        for (power, k) in [(&square, 2), (&fourth, 4), (&sixth, 6)] {
            add_scaled(&mut sum, PADE[first + k], power);
        }
        sum
    };
    let (mut even, odd) = (alternate_terms(0), product(&scaled, &alternate_terms(1)));
    out.copy_from_slice(&even);
    add_scaled(out, 1.0, &odd);
    add_scaled(&mut even, -1.0, &odd);
    // At this norm the denominator is close to a multiple of the identity, so never singular.
    solve(&mut even, n, out);
    for _ in 0..squarings {
        mat_mul(out, out, n, n, n, &mut even);
        out.copy_from_slice(&even);
    }
}
