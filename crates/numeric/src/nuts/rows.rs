//! The linear algebra of fitting a metric, on matrices of padded rows.

use multiversion::multiversion;
use polya_math::dense::{cholesky, solve_lower_transposed, symmetric_eigen};

use crate::lanes::{Padded, add_rows, add_scaled, dot, dot_rows, inner, padded};

pub const POWER_ITERATIONS: usize = 2;

#[derive(Clone)]
pub struct Rows {
    pub values: Padded,
    pub count: usize,
    pub stride: usize,
}

impl Rows {
    pub fn zeros(count: usize, len: usize) -> Self {
        Self { values: Padded::zeros(count * padded(len)), count, stride: padded(len) }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.stride..][..self.stride]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.stride).take(self.count)
    }

    pub fn collect<'a>(rows: impl Iterator<Item = &'a [f64]>, len: usize) -> Self {
        let values: Vec<f64> = rows.flatten().copied().collect();
        Self { count: values.len() / padded(len), values: values.into(), stride: padded(len) }
    }

    pub fn squares(&self) -> f64 {
        inner(&self.values, &self.values)
    }
}

/// `a b'`
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn times_transposed(a: &Rows, b: &Rows) -> Rows {
    let mut product = Rows::zeros(a.count, b.count);
    for i in 0..a.count {
        dot_rows(&mut product.row_mut(i)[..b.count], &b.values, a.row(i));
    }
    product
}

/// `a b`
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn times(a: &Rows, b: &Rows) -> Rows {
    let mut product = Rows::zeros(a.count, b.stride);
    for i in 0..a.count {
        add_rows(product.row_mut(i), &a.row(i)[..b.count], &b.values);
    }
    product
}

fn transposed(a: &Rows, columns: usize) -> Rows {
    let mut out = Rows::zeros(columns, a.count);
    for i in 0..a.count {
        for (j, &x) in a.row(i)[..columns].iter().enumerate() {
            out.values[j * out.stride + i] = x;
        }
    }
    out
}

/// Gram-Schmidt, twice over for accuracy. Rows that depend on earlier ones are dropped.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn orthonormalise(rows: &mut Rows) {
    let (stride, mut kept) = (rows.stride, 0);
    for index in 0..rows.count {
        rows.values.copy_within(index * stride..(index + 1) * stride, kept * stride);
        let (basis, rest) = rows.values.split_at_mut(kept * stride);
        let row = &mut rest[..stride];
        let before = dot(row, row);
        for earlier in basis.chunks(stride).chain(basis.chunks(stride)) {
            add_scaled(row, -dot(row, earlier), earlier);
        }
        let after = dot(row, row);
        if after > 1e-20 * before {
            let factor = after.sqrt().recip();
            row.iter_mut().for_each(|x| *x *= factor);
            kept += 1;
        }
    }
    rows.count = kept;
}

/// A basis close to the `count` leading principal directions of `data`.
pub fn leading_directions(data: &Rows, count: usize) -> Rows {
    let mut basis = Rows::zeros(count, data.stride);
    for k in 0..count {
        basis.row_mut(k).copy_from_slice(data.row(k * data.count / count));
    }
    for _ in 0..POWER_ITERATIONS {
        basis = times(&times_transposed(&basis, data), data);
        orthonormalise(&mut basis);
    }
    basis
}

/// `data' data`, with `ridge` added to the diagonal.
pub fn gram(data: &Rows, size: usize, ridge: f64) -> Rows {
    let mut gram = times(&transposed(data, size), data);
    (0..size).for_each(|i| gram.row_mut(i)[i] += ridge);
    gram
}

fn unpadded(square: &Rows) -> Vec<f64> {
    (0..square.count).flat_map(|i| &square.row(i)[..square.count]).copied().collect()
}

/// Ascending eigenvalues, and the eigenvectors as rows.
fn eigen(square: &Rows) -> Option<(Vec<f64>, Rows)> {
    let size = square.count;
    let (mut values, mut vectors) = (vec![0.0; size], unpadded(square));
    symmetric_eigen(&mut vectors, size, &mut values).then_some(())?;
    let mut rows = Rows::zeros(size, size);
    for (k, vector) in vectors.chunks(size).enumerate() {
        rows.row_mut(k)[..size].copy_from_slice(vector);
    }
    Some((values, rows))
}

/// The eigenvalues and eigenvectors of the `C` that solves `C falls C = moves`.
pub fn geometric_mean(moves: &Rows, falls: &Rows) -> Option<(Vec<f64>, Rows)> {
    // With falls = L L', C = L'^-1 (L' moves L)^(1/2) L^-1.
    let size = moves.count;
    let mut lower = unpadded(falls);
    cholesky(&mut lower, size).then_some(())?;
    let mut upper = Rows::zeros(size, size);
    for i in 0..size {
        (i..size).for_each(|j| upper.row_mut(i)[j] = lower[i * size + j]);
    }
    let (values, mut roots) = eigen(&times_transposed(&times(&upper, moves), &upper))?;
    let floor = 1e-15 * values[size - 1];
    for (k, value) in values.iter().enumerate() {
        let root = &mut roots.row_mut(k)[..size];
        solve_lower_transposed(&lower, size, root);
        let factor = value.max(floor).sqrt().sqrt();
        root.iter_mut().for_each(|x| *x *= factor);
    }
    eigen(&gram(&roots, size, 0.0))
}
