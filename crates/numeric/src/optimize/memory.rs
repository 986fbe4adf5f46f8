//! L-BFGS's memory of recent steps, and the inverse Hessian that they imply.
//!
//! The two-loop recursion runs on inner products, so that a direction takes three passes over the
//! memory, each in blocks that stay in cache.

use multiversion::multiversion;

use crate::lanes::{WIDTH, add_scaled, dot, lane_by_lane, lanes, lanes_mut, padded, plus_times, total};

const BLOCK: usize = 1024;

/// The precision in which steps are kept. A long memory is bound by its traffic, which `f32` halves.
pub trait Stored: Copy + Default + Into<f64> {
    fn round(value: f64) -> Self;
}

impl Stored for f64 {
    #[inline(always)]
    fn round(value: f64) -> Self {
        value
    }
}

impl Stored for f32 {
    #[inline(always)]
    fn round(value: f64) -> Self {
        value as f32
    }
}

/// A step `s`, and the fall `y` of the gradient along it, both scaled so that `s . y = 1`.
#[derive(Default)]
struct Pair<T> {
    step: Vec<T>,
    fall: Vec<T>,
    /// `s . y` with the `y` of each later pair.
    with_later: Vec<f64>,
}

pub struct Memory<T> {
    capacity: usize,
    /// Oldest first.
    pairs: Vec<Pair<T>>,
    /// The inverse Hessian that the pairs correct.
    diagonal: Vec<f64>,
    /// Whether the latest pair's products with earlier ones are still to be taken.
    is_pending: bool,
}

#[inline(always)]
fn widened<T: Stored>(values: &[T]) -> impl Iterator<Item = [f64; WIDTH]> {
    values.as_chunks::<WIDTH>().0.iter().map(|lane| std::array::from_fn(|i| lane[i].into()))
}

#[inline(always)]
fn dot_stored<T: Stored>(stored: &[T], x: &[f64]) -> f64 {
    let mut sum = [0.0; WIDTH];
    for (a, b) in widened(stored).zip(lanes(x)) {
        sum = plus_times(sum, a, *b);
    }
    total(sum)
}

#[inline(always)]
fn add_stored<T: Stored>(out: &mut [f64], factor: f64, stored: &[T]) {
    for (out, x) in lanes_mut(out).iter_mut().zip(widened(stored)) {
        *out = plus_times(*out, [factor; WIDTH], x);
        lane_by_lane();
    }
}

impl<T: Stored> Memory<T> {
    pub fn new(capacity: usize, dim: usize) -> Self {
        Self { capacity, pairs: Vec::new(), diagonal: vec![1.0; padded(dim)], is_pending: false }
    }

    /// For few coordinates, where a pair costs less than an iteration.
    pub fn long(dim: usize) -> Self {
        Self::new((2 * dim).clamp(10, 40), dim)
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Forgets every pair, and starts again from this diagonal.
    pub fn reset(&mut self, diagonal: impl Iterator<Item = f64>) {
        self.pairs.clear();
        self.is_pending = false;
        self.diagonal.iter_mut().zip(diagonal).for_each(|(old, new)| *old = new);
    }
}

/// Remembers a step and its fall, unless they show no curvature. `fall` must be passed on to the
/// next call of [`direction`].
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn remember<T: Stored>(memory: &mut Memory<T>, step: &[f64], fall: &mut [f64]) {
    let mut sums = [[0.0; WIDTH]; 3];
    for ((s, y), d) in lanes(step).iter().zip(lanes(fall)).zip(lanes(&memory.diagonal)) {
        sums[0] = plus_times(sums[0], *s, *y);
        sums[1] = plus_times(sums[1], *y, std::array::from_fn(|i| y[i] * d[i]));
        sums[2] = plus_times(sums[2], *s, std::array::from_fn(|i| s[i] / d[i]));
    }
    let [curvature, fell, moved] = sums.map(total);
    if !(curvature.is_normal() && curvature > 1e-14 * fell.sqrt() * moved.sqrt()) {
        return;
    }
    let mut pair = if memory.pairs.len() >= memory.capacity { memory.pairs.remove(0) } else { Pair::default() };
    pair.with_later.clear();
    let unit = curvature.sqrt().recip();
    fall.iter_mut().for_each(|y| *y *= unit);
    pair.step.clear();
    pair.step.extend(step.iter().map(|s| T::round(s * unit)));
    pair.fall.clear();
    pair.fall.extend(fall.iter().map(|&y| T::round(y)));
    memory.pairs.push(pair);
    memory.is_pending = true;
    // The diagonal of a BFGS update of the rescaled diagonal (Gilbert and Lemaréchal, 1989).
    let (rescale, per_move) = (fell / curvature, moved.recip());
    for ((d, s), y) in memory.diagonal.iter_mut().zip(step).zip(&*fall) {
        let kept = (*d - s * s * per_move).max(1e-8 * *d);
        *d = (*d * *d / (rescale * kept + (y * *d).powi(2))).clamp(1e-100, 1e100);
    }
}

/// `out = inverse Hessian * slope`. Returns `out . slope`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn direction<T: Stored>(memory: &mut Memory<T>, slope: &[f64], latest_fall: &[f64], out: &mut [f64]) -> f64 {
    let Memory { pairs, diagonal, is_pending, .. } = memory;
    let count = pairs.len();
    let blocks = || (0..slope.len()).step_by(BLOCK).map(|start| start..slope.len().min(start + BLOCK));
    let (mut first, mut second, mut latest) = (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
    for block in blocks() {
        for (k, pair) in pairs.iter().enumerate() {
            first[k] += dot_stored(&pair.step[block.clone()], &slope[block.clone()]);
            latest[k] += dot_stored(&pair.step[block.clone()], &latest_fall[block.clone()]);
        }
    }
    if std::mem::take(is_pending) {
        pairs[..count - 1].iter_mut().zip(latest).for_each(|(pair, product)| pair.with_later.push(product));
    }
    // first[k] = s_k . (slope - sum over later j of first[j] y_j)
    for k in (0..count).rev() {
        first[k] -= pairs[k].with_later.iter().zip(&first[k + 1..]).map(|(a, b)| a * b).sum::<f64>();
    }
    for block in blocks() {
        let out = &mut out[block.clone()];
        out.fill(0.0);
        add_scaled(out, 1.0, &slope[block.clone()]);
        for (pair, weight) in pairs.iter().zip(&first) {
            add_stored(out, -weight, &pair.fall[block.clone()]);
        }
        out.iter_mut().zip(&diagonal[block.clone()]).for_each(|(out, d)| *out *= d);
        for (pair, product) in pairs.iter().zip(&mut second) {
            *product += dot_stored(&pair.fall[block.clone()], out);
        }
    }
    // second[k] = first[k] - y_k . (out + sum over earlier j of second[j] s_j)
    for k in 0..count {
        let earlier: f64 = (0..k).map(|j| second[j] * pairs[j].with_later[k - j - 1]).sum();
        second[k] = first[k] - second[k] - earlier;
    }
    let mut rise = 0.0;
    for block in blocks() {
        for (pair, &weight) in pairs.iter().zip(&second) {
            add_stored(&mut out[block.clone()], weight, &pair.step[block.clone()]);
        }
        rise += dot(&out[block.clone()], &slope[block]);
    }
    rise
}
