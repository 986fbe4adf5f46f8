//! Vectors padded to whole groups of eight, and the loops over them.
//!
//! Every sum runs in eight fixed lanes without fused multiply-adds, so that each instruction set
//! gives the same bits. The loops are inlined into callers that `multiversion` compiles for each.

use std::array::from_fn;
use std::ops::{Deref, DerefMut};

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

pub const WIDTH: usize = 8;
pub type Lane = [f64; WIDTH];

pub fn padded(len: usize) -> usize {
    len.next_multiple_of(WIDTH)
}

/// Numbers that start on a cache line and are padded with zeros to whole lanes.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<f64>", into = "Vec<f64>")]
pub struct Padded {
    storage: Vec<f64>,
    start: usize,
}

impl Padded {
    pub fn zeros(len: usize) -> Self {
        if len == 0 {
            return Self::default();
        }
        let mut storage = vec![0.0; padded(len) + WIDTH - 1];
        let start = (storage.as_ptr().addr() / size_of::<f64>()).wrapping_neg() % WIDTH;
        storage.truncate(start + padded(len));
        Self { storage, start }
    }

    /// Makes room for `len` numbers. Growing sets all to zero.
    pub fn reserve(&mut self, len: usize) {
        if self.len() < len {
            *self = Self::zeros(len);
        }
    }

    pub fn of(values: &[f64]) -> Self {
        let mut copy = Self::zeros(values.len());
        copy[..values.len()].copy_from_slice(values);
        copy
    }
}

impl Clone for Padded {
    fn clone(&self) -> Self {
        Self::of(self)
    }
}

impl From<Vec<f64>> for Padded {
    fn from(values: Vec<f64>) -> Self {
        Self::of(&values)
    }
}

impl From<Padded> for Vec<f64> {
    fn from(values: Padded) -> Self {
        values.to_vec()
    }
}

impl Deref for Padded {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Padded {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..]
    }
}

#[inline(always)]
pub fn lanes(values: &[f64]) -> &[Lane] {
    values.as_chunks().0
}

#[inline(always)]
pub fn lanes_mut(values: &mut [f64]) -> &mut [Lane] {
    values.as_chunks_mut().0
}

/// `a * b`
#[inline(always)]
pub fn times(mut a: Lane, b: Lane) -> Lane {
    for i in 0..WIDTH {
        a[i] *= b[i];
    }
    a
}

/// `a + b * c`
#[inline(always)]
pub fn plus_times(mut a: Lane, b: Lane, c: Lane) -> Lane {
    for i in 0..WIDTH {
        a[i] += b[i] * c[i];
    }
    a
}

/// Ends the body of a loop over lanes. It keeps the compiler from vectorising across the lanes too,
/// which takes gathers and shuffles, and it costs no instruction.
#[inline(always)]
pub fn lane_by_lane() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
}

/// Hides what is done next with a lane's numbers. Seeing them added in pairs, the compiler would
/// split the loop that made them into registers of two.
#[inline(always)]
pub fn whole(x: Lane) -> Lane {
    std::hint::black_box(x)
}

#[inline(always)]
pub fn total(x: Lane) -> f64 {
    let x = whole(x);
    let half: [f64; 4] = from_fn(|i| x[i] + x[i + 4]);
    (half[0] + half[2]) + (half[1] + half[3])
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = [0.0; WIDTH];
    for (a, b) in lanes(a).iter().zip(lanes(b)) {
        sum = plus_times(sum, *a, *b);
    }
    total(sum)
}

/// [`dot`], for callers that are not compiled for each instruction set.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn inner(a: &[f64], b: &[f64]) -> f64 {
    dot(a, b)
}

/// Spares the call of `memcpy` for a single lane.
#[inline(always)]
pub fn copy(out: &mut [f64], from: &[f64]) {
    match (lanes_mut(out), lanes(from)) {
        ([out], [from]) => *out = *from,
        (out, from) => out.copy_from_slice(from),
    }
}

/// `out = a * b`
#[inline(always)]
pub fn multiply(out: &mut [f64], a: &[f64], b: &[f64]) {
    for ((out, a), b) in lanes_mut(out).iter_mut().zip(lanes(a)).zip(lanes(b)) {
        *out = times(*a, *b);
        lane_by_lane();
    }
}

/// `out += factor * x`
#[inline(always)]
pub fn add_scaled(out: &mut [f64], factor: f64, x: &[f64]) {
    for (out, x) in lanes_mut(out).iter_mut().zip(lanes(x)) {
        *out = plus_times(*out, [factor; WIDTH], *x);
        lane_by_lane();
    }
}

/// `out += sum of weights[i] * row i`, for rows as long as `out`.
#[inline(always)]
pub fn add_rows(out: &mut [f64], weights: &[f64], rows: &[f64]) {
    let (out, rows) = (lanes_mut(out), lanes(rows));
    let stride = out.len();
    let mut at = 0;
    while at + 4 <= stride {
        add_rows_block::<4>(out, at, weights, rows);
        at += 4;
    }
    match stride - at {
        3 => add_rows_block::<3>(out, at, weights, rows),
        2 => add_rows_block::<2>(out, at, weights, rows),
        1 => add_rows_block::<1>(out, at, weights, rows),
        _ => {}
    }
}

/// Keeps `N` lanes of the sum in registers while all the rows go by.
#[inline(always)]
fn add_rows_block<const N: usize>(out: &mut [Lane], at: usize, weights: &[f64], rows: &[Lane]) {
    let stride = out.len();
    let mut sums: [Lane; N] = from_fn(|i| out[at + i]);
    for (index, &weight) in weights.iter().enumerate() {
        let row = &rows[index * stride + at..][..N];
        for i in 0..N {
            sums[i] = plus_times(sums[i], [weight; WIDTH], row[i]);
        }
    }
    out[at..at + N].copy_from_slice(&sums);
}

/// `row i += weights[i] * x`, for rows as long as `x`.
#[inline(always)]
pub fn add_outer_product(rows: &mut [f64], weights: &[f64], x: &[f64]) {
    match x.len() / WIDTH {
        1 => add_short_outer_product::<1>(rows, weights, x),
        2 => add_short_outer_product::<2>(rows, weights, x),
        3 => add_short_outer_product::<3>(rows, weights, x),
        4 => add_short_outer_product::<4>(rows, weights, x),
        _ => {
            for (row, &weight) in rows.chunks_mut(x.len()).zip(weights) {
                add_scaled(row, weight, x);
            }
        }
    }
}

#[inline(always)]
fn add_short_outer_product<const N: usize>(rows: &mut [f64], weights: &[f64], x: &[f64]) {
    let x: [Lane; N] = from_fn(|i| lanes(x)[i]);
    for (row, &weight) in lanes_mut(rows).as_chunks_mut::<N>().0.iter_mut().zip(weights) {
        for i in 0..N {
            row[i] = plus_times(row[i], [weight; WIDTH], x[i]);
        }
        lane_by_lane();
    }
}

/// `out[i] = row i . x`, for rows as long as `x`.
#[inline(always)]
pub fn dot_rows(out: &mut [f64], rows: &[f64], x: &[f64]) {
    let len = x.len();
    let (fours, rest) = out.as_chunks_mut::<4>();
    for (index, out) in fours.iter_mut().enumerate() {
        let four: [&[Lane]; 4] = from_fn(|i| lanes(&rows[(4 * index + i) * len..][..len]));
        let mut sums = [[0.0; WIDTH]; 4];
        for (at, x) in lanes(x).iter().enumerate() {
            for i in 0..4 {
                sums[i] = plus_times(sums[i], *x, four[i][at]);
            }
        }
        for i in 0..4 {
            out[i] = total(sums[i]);
        }
    }
    for (index, out) in rest.iter_mut().enumerate() {
        *out = dot(&rows[(4 * fours.len() + index) * len..][..len], x);
    }
}
