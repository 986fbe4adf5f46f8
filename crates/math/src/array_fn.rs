//! Functions of a whole array, with their reverse-mode derivatives.

use crate::dense::{self, Scratch, add_scaled, mat_mul, scratch, transpose};
use smallvec::SmallVec;

/// A function of one flat, column-major input, whose size is inferred from its length.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ArrayFn {
    /// The lower factor of a symmetric positive definite matrix.
    Cholesky,
    /// The inverse of a symmetric positive definite matrix.
    Inverse,
    /// The log determinant of a symmetric positive definite matrix.
    LogDet,
    /// The matrix exponential.
    MatrixExp,
    /// The values in ascending order.
    Sort,
    /// The positions, from 1, of the values in ascending order; ties go by position.
    Order,
    /// Each value's place, from 1, in ascending order; ties go by position.
    Rank,
    /// Linear interpolation, flat beyond the ends. The input is `x`, ascending knots, their values.
    InterpLin,
}

impl ArrayFn {
    /// How many numbers `apply` writes.
    pub fn output_len(self, input_len: usize) -> usize {
        match self {
            Self::LogDet | Self::InterpLin => 1,
            _ => input_len,
        }
    }

    /// Whether the output is continuous in the input, and differentiable almost everywhere.
    pub fn is_smooth(self) -> bool {
        !matches!(self, Self::Order | Self::Rank)
    }

    /// Computes the function. Invalid input, or any NaN in it, fills `output` with NaN.
    pub fn apply(self, input: &[f64], output: &mut [f64]) {
        if input.iter().any(|x| x.is_nan()) || self.try_apply(input, output).is_none() {
            output.fill(f64::NAN);
        }
    }

    fn try_apply(self, input: &[f64], output: &mut [f64]) -> Option<()> {
        let n = input.len().isqrt();
        let square = n * n == input.len();
        let symmetric = || square && dense::is_symmetric(input, n);
        match self {
            Self::Cholesky => {
                output.copy_from_slice(input);
                (symmetric() && dense::cholesky(output, n)).then_some(())?;
            }
            Self::Inverse => {
                output.copy_from_slice(input);
                (symmetric() && dense::inverse_spd(output, n)).then_some(())?;
            }
            Self::LogDet => output[0] = symmetric().then(|| dense::log_det_spd(input, n))?,
            Self::MatrixExp => square.then(|| dense::expm(input, n, output))?,
            Self::Sort => {
                output.copy_from_slice(input);
                output.sort_unstable_by(f64::total_cmp);
            }
            Self::Order => output.iter_mut().zip(order(input)).for_each(|(out, i)| *out = (i + 1) as f64),
            Self::Rank => order(input).into_iter().zip(1..).for_each(|(i, rank)| output[i] = f64::from(rank)),
            Self::InterpLin => {
                let Segment { left, right, share, knots } = Segment::find(input)?;
                output[0] = input[left + knots] + share * (input[right + knots] - input[left + knots]);
            }
        }
        Some(())
    }

    /// Adds to `input_adjoint` the derivative of `output_adjoint . output` by the input. Where the
    /// input must be symmetric, the derivative is shared between its two triangles.
    pub fn pull_back(self, input: &[f64], output: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]) {
        let n = input.len().isqrt();
        match self {
            Self::Cholesky => pull_back_cholesky(output, n, output_adjoint, input_adjoint),
            Self::Inverse => {
                // -Y G Y
                let (mut half, mut whole) = (scratch(n * n), scratch(n * n));
                mat_mul(output, output_adjoint, n, n, n, &mut half);
                mat_mul(&half, output, n, n, n, &mut whole);
                add_scaled(input_adjoint, -1.0, &whole);
            }
            Self::LogDet => {
                let mut inverse = Scratch::from_slice(input);
                if dense::inverse_spd(&mut inverse, n) {
                    add_scaled(input_adjoint, output_adjoint[0], &inverse);
                }
            }
            Self::MatrixExp => pull_back_expm(input, n, output_adjoint, input_adjoint),
            Self::Sort => order(input).into_iter().zip(output_adjoint).for_each(|(i, g)| input_adjoint[i] += g),
            Self::Order | Self::Rank => {}
            Self::InterpLin => {
                if let Some(segment) = Segment::find(input) {
                    segment.pull_back(input, output_adjoint[0], input_adjoint);
                }
            }
        }
    }
}

fn order(values: &[f64]) -> SmallVec<[usize; 32]> {
    let mut positions: SmallVec<_> = (0..values.len()).collect();
    // Adding zero makes the two zeros a tie.
    positions.sort_by(|&i: &usize, &j: &usize| (values[i] + 0.0).total_cmp(&(values[j] + 0.0)));
    positions
}

/// `L'^-1 S L^-1 / 2`, where `S` is the lower triangle of `L' G` mirrored (Murray, 2016).
fn pull_back_cholesky(l: &[f64], n: usize, adjoint: &[f64], input_adjoint: &mut [f64]) {
    let mut s = scratch(n * n);
    for j in 0..n {
        for i in j..n {
            s[i + j * n] = dense::dot(&l[i * n + i..(i + 1) * n], &adjoint[j * n + i..]);
            s[j + i * n] = s[i + j * n];
        }
    }
    for _ in 0..2 {
        (0..n).for_each(|j| dense::solve_lower_transposed(l, n, &mut s[j * n..]));
        transpose(&mut s, n);
    }
    add_scaled(input_adjoint, 0.5, &s);
}

/// The upper right block of the exponential of `[A' G; 0 A']`.
fn pull_back_expm(a: &[f64], n: usize, adjoint: &[f64], input_adjoint: &mut [f64]) {
    // G is scaled to size 1, or a large one would call for needless squarings.
    let size: f64 = adjoint.iter().map(|g| g.abs()).sum();
    if size == 0.0 {
        return;
    }
    let m = 2 * n;
    let cells = || (0..n).flat_map(|j| (0..n).map(move |i| (i, j)));
    let (mut block, mut result) = (scratch(m * m), scratch(m * m));
    for (i, j) in cells() {
        block[i + j * m] = a[j + i * n];
        block[n + i + (n + j) * m] = a[j + i * n];
        block[i + (n + j) * m] = adjoint[i + j * n] / size;
    }
    dense::expm(&block, m, &mut result);
    for (i, j) in cells() {
        input_adjoint[i + j * n] += size * result[i + (n + j) * m];
    }
}

/// The knots on either side of `x`, as positions in the input; beyond the ends they coincide.
struct Segment {
    left: usize,
    right: usize,
    share: f64,
    knots: usize,
}

impl Segment {
    fn find(input: &[f64]) -> Option<Self> {
        let knots = input.len() / 2;
        if knots == 0 || input.len() != 2 * knots + 1 || !input[1..=knots].is_sorted() {
            return None;
        }
        let passed = input[1..=knots].partition_point(|&knot| knot <= input[0]);
        let (left, right) = (passed.max(1), (passed + 1).min(knots));
        let share = if left == right { 0.0 } else { (input[0] - input[left]) / (input[right] - input[left]) };
        Some(Self { left, right, share, knots })
    }

    fn pull_back(self, input: &[f64], adjoint: f64, input_adjoint: &mut [f64]) {
        let Self { left, right, share, knots } = self;
        input_adjoint[left + knots] += adjoint * (1.0 - share);
        input_adjoint[right + knots] += adjoint * share;
        if left != right {
            let slope = adjoint * (input[right + knots] - input[left + knots]) / (input[right] - input[left]);
            input_adjoint[0] += slope;
            input_adjoint[left] -= slope * (1.0 - share);
            input_adjoint[right] -= slope * share;
        }
    }
}
