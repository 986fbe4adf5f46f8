//! The loops over a tile's rows, each compiled for several instruction sets.
//!
//! Sums run in a fixed order whatever the width of the registers. ARM needs no form of its own: all its processors
//! have NEON with fused multiply-add, which the default form uses.

use polya_graph::{Binary, Unary, times};
use polya_math::lanes::{self, MulAdd};

use crate::buffer::LANES;

/// A value for each row.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Same(f64),
    Each(&'a [f64]),
}

impl Rows<'_> {
    #[inline(always)]
    pub fn at(self, row: usize) -> f64 {
        match self {
            Rows::Same(value) => value,
            Rows::Each(values) => values[row],
        }
    }
}

macro_rules! simd {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw+avx2+fma", "x86_64+avx2+fma"))]
        $function
    )*};
}
pub(crate) use simd;

/// `out[i] = body`, which sees the old `out[i]` and the row of each operand. A macro, so that it is always inlined.
macro_rules! each {
    ($out:ident, |$old:pat_param, $a:ident| $body:expr) => {
        match $a {
            Rows::Same($a) => {
                for slot in $out.iter_mut() {
                    let $old = *slot;
                    *slot = $body;
                }
            }
            Rows::Each(values) => {
                for (slot, &$a) in $out.iter_mut().zip(values) {
                    let $old = *slot;
                    *slot = $body;
                }
            }
        }
    };
    ($out:ident, |$old:pat_param, $a:ident, $b:ident| $body:expr) => {
        match ($a, $b) {
            (Rows::Same($a), $b) => each!($out, |$old, $b| $body),
            ($a, Rows::Same($b)) => each!($out, |$old, $a| $body),
            (Rows::Each(first), Rows::Each(second)) => {
                for ((slot, &$a), &$b) in $out.iter_mut().zip(first).zip(second) {
                    let $old = *slot;
                    *slot = $body;
                }
            }
        }
    };
}

#[inline(always)]
pub fn total(sums: [f64; LANES]) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// How many running sums a long reduction keeps. WebAssembly's vectors hold two, and more would spill from its registers.
const SUMS: usize = if cfg!(target_family = "wasm") { 2 * LANES } else { 4 * LANES };

macro_rules! reduce {
    ($a:ident, $b:ident, |$sum:ident, $x:ident, $y:pat_param| $step:expr) => {{
        let len = $a.len().min($b.len());
        let ((blocks_a, rest_a), (blocks_b, rest_b)) = ($a[..len].as_chunks::<SUMS>(), $b[..len].as_chunks::<SUMS>());
        let mut sums = [0.0f64; LANES];
        if !blocks_a.is_empty() {
            let mut wide = [0.0f64; SUMS];
            for (block_a, block_b) in blocks_a.iter().zip(blocks_b) {
                for lane in 0..SUMS {
                    let ($sum, $x, $y) = (wide[lane], block_a[lane], block_b[lane]);
                    wide[lane] = $step;
                }
            }
            let wide = std::hint::black_box(wide);
            for lane in 0..LANES {
                let part = |block: usize| wide.get(block * LANES + lane).copied().unwrap_or(0.0);
                sums[lane] = (part(0) + part(1)) + (part(2) + part(3));
            }
        }
        let ((blocks_a, rest_a), (blocks_b, rest_b)) = (rest_a.as_chunks::<LANES>(), rest_b.as_chunks::<LANES>());
        for (block_a, block_b) in blocks_a.iter().zip(blocks_b) {
            for lane in 0..LANES {
                let ($sum, $x, $y) = (sums[lane], block_a[lane], block_b[lane]);
                sums[lane] = $step;
            }
        }
        let mut $sum = 0.0f64;
        for (&$x, &$y) in rest_a.iter().zip(rest_b) {
            $sum = $step;
        }
        $sum + total(sums)
    }};
}

/// [`add_product`], for callers that are compiled for each instruction set.
#[inline(always)]
pub fn add_product_inline(out: &mut [f64], a: Rows, b: Rows) {
    match (a, b) {
        (Rows::Same(a), b) | (b, Rows::Same(a)) if a.is_normal() => {
            each!(out, |old, b| old + a * b)
        }
        _ => each!(out, |old, a, b| old + times(a, b)),
    }
}

simd! {
    pub fn sum(a: &[f64]) -> f64 {
        reduce!(a, a, |sum, x, _| sum + x)
    }

    pub fn dot(a: &[f64], b: &[f64]) -> f64 {
        reduce!(a, b, |sum, x, y| x.times_plus(y, sum))
    }

    fn careful_dot(a: &[f64], b: &[f64]) -> f64 {
        reduce!(a, b, |sum, x, y| sum + times(x, y))
    }

    /// `out += a * b`
    pub fn add_product(out: &mut [f64], a: Rows, b: Rows) {
        add_product_inline(out, a, b);
    }

    /// `out += columns * weights`, for finite weights.
    pub fn add_columns(out: &mut [f64], columns: [&[f64]; 4], weights: [f64; 4]) {
        let [a, b, c, d] = columns.map(|column| &column[..out.len()]);
        for (row, slot) in out.iter_mut().enumerate() {
            let first = b[row].times_plus(weights[1], a[row].times_plus(weights[0], *slot));
            *slot = d[row].times_plus(weights[3], c[row].times_plus(weights[2], first));
        }
    }

    pub fn binary(op: Binary, out: &mut [f64], a: Rows, b: Rows) {
        match op {
            Binary::WrittenAdd => each!(out, |_, a, b| a + b),
            Binary::Mul | Binary::WrittenMul => each!(out, |_, a, b| times(a, b)),
            Binary::Div | Binary::WrittenDiv => each!(out, |_, a, b| a / b),
            Binary::Min => each!(out, |_, a, b| Binary::Min.apply(a, b)),
            Binary::Max => each!(out, |_, a, b| Binary::Max.apply(a, b)),
            Binary::Greater => each!(out, |_, a, b| Binary::Greater.apply(a, b)),
            Binary::GreaterEqual => each!(out, |_, a, b| Binary::GreaterEqual.apply(a, b)),
            Binary::Equal => each!(out, |_, a, b| Binary::Equal.apply(a, b)),
            Binary::Pow => out.iter_mut().enumerate().for_each(|(row, slot)| *slot = a.at(row).powf(b.at(row))),
        }
    }

    pub fn binary_slopes(op: Binary, slopes: [&mut [f64]; 2], a: Rows, b: Rows, values: &[f64]) {
        let [by_a, by_b] = slopes;
        if op == Binary::Div {
            each!(by_a, |_, b| 1.0 / b);
            let (value, reciprocal) = (Rows::Each(values), Rows::Each(by_a));
            return each!(by_b, |_, value, reciprocal| -value * reciprocal);
        }
        if matches!(op, Binary::Min | Binary::Max) {
            let value = Rows::Each(values);
            each!(by_a, |_, value, a| if value == a { 1.0 } else { 0.0 });
            let first = Rows::Each(by_a);
            return each!(by_b, |_, first| 1.0 - first);
        }
        for (row, &value) in values.iter().enumerate() {
            (by_a[row], by_b[row]) = op.slopes(a.at(row), b.at(row), value);
        }
    }

    /// `out = value` where the condition is not zero, and NaN where it is NaN.
    pub fn overwrite_where(out: &mut [f64], condition: Rows, value: Rows) {
        each!(out, |old, condition, value| {
            if condition.is_nan() { condition } else if condition != 0.0 { value } else { old }
        });
    }

    /// Fills `slopes` too, unless it is empty.
    pub fn unary(op: Unary, out: &mut [f64], slopes: &mut [f64], input: &[f64]) {
        macro_rules! map {
            (|$x:ident| $both:expr) => {
                if slopes.is_empty() {
                    for (slot, &$x) in out.iter_mut().zip(input) {
                        *slot = $both.0;
                    }
                } else {
                    for ((slot, slope), &$x) in out.iter_mut().zip(slopes.iter_mut()).zip(input) {
                        (*slot, *slope) = $both;
                    }
                }
            };
            (|$x:ident, $y:ident| $value:expr, $slope:expr) => {
                map!(|$x| { let $y = $value; ($y, $slope) })
            };
        }
        macro_rules! plain {
            ($op:expr) => {
                map!(|x, y| $op.apply(x), $op.slope(x, y))
            };
        }
        match op {
            Unary::Square => map!(|x, y| x * x, 2.0 * x),
            Unary::Sqrt => map!(|x, y| x.sqrt(), 0.5 / y),
            Unary::Recip => map!(|x, y| 1.0 / x, -y * y),
            Unary::RecipSquare => map!(|x, y| 1.0 / (x * x), -2.0 * y / x),
            Unary::RecipSqrt => map!(|x, y| 1.0 / x.sqrt(), -0.5 * y * y * y),
            Unary::Abs => map!(|x, y| x.abs(), 1f64.copysign(x)),
            Unary::Exp => map!(|x, y| lanes::exp(x), y),
            Unary::Expm1 => map!(|x, y| lanes::exp_m1(x), y + 1.0),
            Unary::Log => map!(|x, y| lanes::ln(x), 1.0 / x),
            Unary::Log1p => map!(|x, y| lanes::ln_1p(x), 1.0 / (1.0 + x)),
            Unary::Sigmoid => map!(|x, y| lanes::sigmoid(x), y * (1.0 - y)),
            Unary::Softplus => map!(|x| lanes::softplus_and_sigmoid(x)),
            Unary::LogGamma => map!(|x| lanes::ln_gamma_and_digamma(x)),
            Unary::LogPhi => map!(|x| lanes::ln_phi_and_slope(x)),
            Unary::Phi => map!(|x| {
                let (log, slope) = lanes::ln_phi_and_slope(x);
                let y = lanes::exp(log);
                (y, times(y, slope))
            }),
            Unary::Positive => map!(|x, y| if x > 0.0 { 0.0 } else { f64::NEG_INFINITY }, 0.0),
            Unary::NonNegative => map!(|x, y| if x >= 0.0 { 0.0 } else { f64::NEG_INFINITY }, 0.0),
            _ => plain!(op),
        }
    }

    /// The sum of `softplus` over the input, with one logarithm for all: `softplus(x) = max(x, 0) - ln(sigmoid(|x|))`.
    pub fn softplus_total(scratch: &mut [f64], slopes: &mut [f64], input: &[f64], rows: usize) -> f64 {
        for ((factor, slope), &x) in scratch.iter_mut().zip(slopes.iter_mut()).zip(input) {
            *slope = lanes::sigmoid(x);
            *factor = if *slope > 0.5 { *slope } else { 1.0 - *slope };
        }
        let input = &input[..rows];
        reduce!(input, input, |sum, x, _| sum + if x > 0.0 { x } else { 0.0 }) - log_product(&scratch[..rows])
    }

    /// `out = ln(sum(exp(terms)))`, with NaN as minus infinity. `shares` gets a sum for scratch, then each term's share.
    /// With `summed`, it returns the total over that many rows in place of filling `out`.
    pub fn log_sum_exp(out: &mut [f64], shares: &mut [f64], stride: usize, terms: &[Rows], summed: Option<usize>) -> f64 {
        let len = out.len();
        let (sums, shares) = shares.split_at_mut(stride);
        let sums = &mut sums[..len];
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let (first, second) = (terms[0], terms[terms.len() - 1]);
        each!(out, |_, first, second| larger(first, larger(second, f64::MIN)));
        if terms.len() == 2 {
            // The larger of two terms needs no exponential.
            let (of_first, of_second) = shares.split_at_mut(stride);
            let (of_first, of_second) = (&mut of_first[..len], &mut of_second[..len]);
            let exp = |x: f64| lanes::exp_of_negative(larger(x, f64::NEG_INFINITY));
            each!(sums, |_, first, second| exp(-(first - second).abs()));
            for (share, term) in [(&mut *of_first, first), (&mut *of_second, second)] {
                share.copy_from_slice(sums);
                let largest = Rows::Each(out);
                each!(share, |ratio, term, largest| if term == largest { 1.0 } else { ratio });
            }
            let (of_first, of_second) = (Rows::Each(of_first), Rows::Each(of_second));
            each!(sums, |_, of_first, of_second| of_first + of_second);
        } else {
            for &term in &terms[1..terms.len().max(2) - 1] {
                each!(out, |largest, term| larger(term, largest));
            }
            for (place, (&term, share)) in terms.iter().zip(shares.chunks_mut(stride)).enumerate() {
                let (share, largest) = (&mut share[..len], Rows::Each(out));
                each!(share, |_, term, largest| lanes::exp_of_negative(larger(term - largest, f64::NEG_INFINITY)));
                let share = Rows::Each(share);
                if place == 0 { each!(sums, |_, share| share) } else { each!(sums, |sum, share| sum + share) }
            }
        }
        let mut total = 0.0;
        if let Some(rows) = summed {
            total = sum(&out[..rows]) + log_product(&sums[..rows]);
        } else {
            for (slot, &sum) in out.iter_mut().zip(sums.iter()) {
                *slot += lanes::ln(sum);
            }
        }
        for sum in sums.iter_mut() {
            *sum = if *sum > 0.0 { 1.0 / *sum } else { 0.0 };
        }
        for share in shares.chunks_mut(stride).take(terms.len()) {
            for (share, scale) in share.iter_mut().zip(sums.iter()) {
                *share *= scale;
            }
        }
        total
    }
}

/// The log of the product of a tile's factors, each of which is zero or from 1/2 to 32.
#[inline(always)]
fn log_product(factors: &[f64]) -> f64 {
    let (blocks, rest) = factors.as_chunks::<{ 2 * LANES }>();
    let mut products = [1.0f64; 2 * LANES];
    for block in blocks {
        for lane in 0..2 * LANES {
            products[lane] *= block[lane];
        }
    }
    let products = std::hint::black_box(products);
    // Halves, since 32^256 would overflow.
    let (first, second) = products.split_at(LANES);
    let product = |factors: &[f64]| factors.iter().product::<f64>();
    (product(first) * product(rest)).ln() + product(second).ln()
}

/// The sum of `a * b` over the first `rows` rows, where zero times anything is zero.
#[inline(always)]
pub fn sum_of_products(rows: usize, a: Rows, b: Rows) -> f64 {
    match (a, b) {
        (Rows::Same(a), Rows::Same(b)) => rows as f64 * times(a, b),
        (Rows::Same(weight), Rows::Each(values)) | (Rows::Each(values), Rows::Same(weight)) => {
            times(weight, sum(&values[..rows]))
        }
        (Rows::Each(a), Rows::Each(b)) => match dot(&a[..rows], b) {
            quick if quick.is_nan() => careful_dot(&a[..rows], b),
            quick => quick,
        },
    }
}
