//! The cheapest loops over a tile, on whole lanes. They are inlined into the code that runs a tile, since in a batch of a
//! few dozen rows a call would cost more than the loop.

use polya_graph::times;
use polya_math::lanes::MulAdd;

use crate::buffer::LANES;
use crate::lanes::{self, Rows};

type Lane = [f64; LANES];

/// Past this many rows, a sum gains more from several running totals than it loses by a call.
const LONGEST_INLINE_SUM: usize = 8 * LANES;
/// From place `LANES - n` on, a lane of this keeps the first `n` numbers.
const KEEPS: [u64; 2 * LANES] = [!0, !0, !0, !0, !0, !0, !0, !0, 0, 0, 0, 0, 0, 0, 0, 0];

/// Keeps the compiler from vectorising across the lanes too, and costs no instruction.
#[inline(always)]
fn lane_by_lane() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
}

#[inline(always)]
fn lanes_of(values: &[f64]) -> &[Lane] {
    values.as_chunks().0
}

/// `out[i] = step(out[i], a[i], b[i])`, for a `step` that is symmetric in `a` and `b`.
#[inline(always)]
fn update(out: &mut [f64], a: Rows, b: Rows, step: impl Fn(f64, f64, f64) -> f64 + Copy) {
    #[inline(always)]
    fn one(out: &mut Lane, a: Lane, b: Lane, step: impl Fn(f64, f64, f64) -> f64) {
        let mut lane = *out;
        for i in 0..LANES {
            lane[i] = step(lane[i], a[i], b[i]);
        }
        *out = lane;
        lane_by_lane();
    }
    let out = out.as_chunks_mut().0;
    match (a, b) {
        (Rows::Each(a), Rows::Each(b)) => {
            for ((out, a), b) in out.iter_mut().zip(lanes_of(a)).zip(lanes_of(b)) {
                one(out, *a, *b, step);
            }
        }
        (Rows::Same(a), Rows::Each(b)) | (Rows::Each(b), Rows::Same(a)) => {
            for (out, b) in out.iter_mut().zip(lanes_of(b)) {
                one(out, [a; LANES], *b, step);
            }
        }
        (Rows::Same(a), Rows::Same(b)) => {
            for out in out {
                one(out, [a; LANES], [b; LANES], step);
            }
        }
    }
}

#[inline(always)]
pub fn copy(out: &mut [f64], from: &[f64]) {
    for (out, from) in out.as_chunks_mut().0.iter_mut().zip(lanes_of(from)) {
        *out = *from;
        lane_by_lane();
    }
}

/// `out = a * b`
#[inline(always)]
pub fn multiply(out: &mut [f64], a: Rows, b: Rows) {
    update(out, a, b, |_, a, b| times(a, b));
}

/// `out = offset + a * b`
#[inline(always)]
pub fn set_product(out: &mut [f64], offset: f64, a: Rows, b: Rows) {
    update(out, a, b, |_, a, b| offset + times(a, b));
}

/// `out += a * b`
#[inline(always)]
pub fn add_product(out: &mut [f64], a: Rows, b: Rows) {
    update(out, a, b, |old, a, b| old + times(a, b));
}

/// The lane in which `rows` rows end, with zeros after them.
#[inline(always)]
fn last_lane(values: Rows, rows: usize) -> Lane {
    let whole = (rows - 1) / LANES;
    let keeps = &KEEPS[LANES * (whole + 1) - rows..][..LANES];
    let mut lane = match values {
        Rows::Same(value) => [value; LANES],
        Rows::Each(values) => lanes_of(values)[whole],
    };
    for i in 0..LANES {
        lane[i] = f64::from_bits(lane[i].to_bits() & keeps[i]);
    }
    lane
}

/// As [`add_product`] for the first `rows` rows. The rest of their last lane is left as it is.
#[inline(always)]
pub fn add_product_of_rows(out: &mut [f64], rows: usize, a: Rows, b: Rows) {
    let (first, last) = out.split_at_mut((rows - 1) / LANES * LANES);
    add_product(first, a, b);
    add_product(&mut last[..LANES], Rows::Each(&last_lane(a, rows)), Rows::Each(&last_lane(b, rows)));
}

/// As [`lanes::sum_of_products`], for operands that are padded to whole lanes.
#[inline(always)]
pub fn sum_of_products(rows: usize, a: Rows, b: Rows) -> f64 {
    let quick = match (a, b) {
        _ if rows > LONGEST_INLINE_SUM => f64::NAN,
        (Rows::Each(a), Rows::Each(b)) => dot(rows, a, Some(b)),
        (Rows::Same(weight), Rows::Each(values)) | (Rows::Each(values), Rows::Same(weight)) => {
            weight * dot(rows, values, None)
        }
        _ => f64::NAN,
    };
    if quick.is_nan() { lanes::sum_of_products(rows, a, b) } else { quick }
}

/// With no `b`, the sum of `a`.
#[inline(always)]
fn dot(rows: usize, a: &[f64], b: Option<&[f64]>) -> f64 {
    let mut sums = last_lane(Rows::Each(a), rows);
    if let Some(b) = b {
        let last = last_lane(Rows::Each(b), rows);
        for i in 0..LANES {
            sums[i] *= last[i];
        }
    }
    for (place, a) in lanes_of(a)[..(rows - 1) / LANES].iter().enumerate() {
        let b = b.map_or([1.0; LANES], |b| lanes_of(b)[place]);
        for i in 0..LANES {
            sums[i] = a[i].times_plus(b[i], sums[i]);
        }
        lane_by_lane();
    }
    // Seeing them added in pairs, the compiler would split the loop into registers of two.
    lanes::total(std::hint::black_box(sums))
}
