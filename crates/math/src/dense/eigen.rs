//! The symmetric eigenproblem: Householder reduction, then implicit QR steps.

use super::{add_scaled, dot, mat_mul, scratch, set_identity};

/// Replaces the symmetric `a` (both triangles are read) by its eigenvectors, one a column, and
/// fills `values` in ascending order. Returns false if `a` is not finite.
pub fn symmetric_eigen(a: &mut [f64], n: usize, values: &mut [f64]) -> bool {
    if !a.iter().all(|x| x.is_finite()) {
        return false;
    }
    let scale = a.iter().fold(f64::MIN_POSITIVE, |most, x| x.abs().max(most));
    let mut reduced: super::Scratch = a.iter().map(|x| x / scale).collect();
    let mut below = scratch(n);
    tridiagonalise(&mut reduced, n, a, &mut below);
    (0..n).for_each(|j| values[j] = reduced[j + j * n]);

    let mut last = n.saturating_sub(1);
    let mut steps_left = 60 * n;
    while last > 0 {
        let negligible =
            |i: usize| below[i].abs() <= 0.5 * f64::EPSILON * (values[i].abs() + values[i + 1].abs()) + 1e-100;
        let first = (0..last).rev().find(|&i| negligible(i)).map_or(0, |i| i + 1);
        if first == last {
            last -= 1;
        } else if steps_left == 0 {
            return false;
        } else {
            steps_left -= 1;
            qr_step(&mut values[first..=last], &mut below[first..last], &mut a[first * n..], n);
        }
    }
    for j in 0..n {
        let least = (j..n).min_by(|&p, &q| values[p].total_cmp(&values[q])).unwrap_or(j);
        values.swap(j, least);
        (0..n).for_each(|i| a.swap(i + j * n, i + least * n));
        values[j] *= scale;
    }
    true
}

/// Finds `basis` such that `basis' a basis` is tridiagonal. Its diagonal is left on that of `a`.
fn tridiagonalise(a: &mut [f64], n: usize, basis: &mut [f64], below: &mut [f64]) {
    set_identity(basis, n);
    let mut work = scratch(n);
    for next in 1..n {
        let (head, later) = a.split_at_mut(next * n);
        let v = &mut head[(next - 1) * n + next..];
        let norm = dot(v, v).sqrt().copysign(v[0]);
        below[next - 1] = -norm;
        if norm.abs() < 1e-100 {
            continue;
        }
        // The reflection is I - beta v v'; it takes a to a - v w' - w v'.
        v[0] += norm;
        let beta = 1.0 / (norm * v[0]);
        let w = &mut work[next..];
        for (w, column) in w.iter_mut().zip(later.chunks_exact(n)) {
            *w = beta * dot(&column[next..], v);
        }
        let along = 0.5 * beta * dot(w, v);
        add_scaled(w, -along, v);
        for (k, column) in later.chunks_exact_mut(n).enumerate() {
            add_scaled(&mut column[next..], -w[k], v);
            add_scaled(&mut column[next..], -v[k], w);
        }
        mat_mul(&basis[next * n..], v, n, n - next, 1, &mut work);
        for (column, v) in basis[next * n..].chunks_exact_mut(n).zip(v.iter()) {
            add_scaled(column, -beta * v, &work);
        }
    }
}

/// One step with Wilkinson's shift, chasing the bulge down an unreduced tridiagonal block.
fn qr_step(diagonal: &mut [f64], below: &mut [f64], vectors: &mut [f64], n: usize) {
    let last = below.len();
    let (half_gap, corner) = (0.5 * (diagonal[last - 1] - diagonal[last]), below[last - 1]);
    let shift = diagonal[last] - corner * corner / (half_gap + half_gap.hypot(corner).copysign(half_gap));
    let (mut x, mut bulge) = (diagonal[0] - shift, below[0]);
    for k in 0..last {
        let r = x.hypot(bulge);
        let (c, s) = if r == 0.0 { (1.0, 0.0) } else { (x / r, bulge / r) };
        if k > 0 {
            below[k - 1] = r;
        }
        let (p, q, e) = (diagonal[k], diagonal[k + 1], below[k]);
        let moved = s * (s * (q - p) + 2.0 * c * e);
        (diagonal[k], diagonal[k + 1]) = (p + moved, q - moved);
        below[k] = c * s * (q - p) + (c * c - s * s) * e;
        x = below[k];
        if k + 1 < last {
            bulge = s * below[k + 1];
            below[k + 1] *= c;
        }
        let (left, right) = vectors[k * n..][..2 * n].split_at_mut(n);
        for (u, v) in left.iter_mut().zip(right) {
            (*u, *v) = (c * *u + s * *v, c * *v - s * *u);
        }
    }
}
