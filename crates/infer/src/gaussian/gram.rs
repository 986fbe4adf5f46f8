//! Weighted cross-products of the rows of a design matrix.

use multiversion::multiversion;

use super::form::Input;

pub const LANES: usize = 8;
/// Rows of the result that are summed at once, in registers.
const MOST_ROWS: usize = 5;

/// `-weight * (offset + design . x)^2 / 2`
#[derive(Clone, Copy)]
pub struct Observation {
    pub weight: Input,
    pub offset: Input,
    /// Where its row of the design starts.
    pub design: u32,
}

/// Writes the lower triangle of `sum(weight * design design')` by padded rows, then `sum(weight * offset * design)`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw+avx2+fma", "x86_64+avx2+fma"))]
pub fn gram_matrix(
    observations: &[Observation],
    inputs: &[f64],
    designs: &[[f64; LANES]],
    size: usize,
    out: &mut [[f64; LANES]],
) {
    let chunks = size.div_ceil(LANES);
    let mut first = 0;
    while first < size {
        let rows = (size - first).min(LANES - first % LANES).min(if size > MOST_ROWS { 4 } else { MOST_ROWS });
        for chunk in 0..=first / LANES {
            let mut store = |sums: &[[f64; LANES]], offsets: [f64; LANES]| {
                (first..).zip(sums).for_each(|(row, sum)| out[row * chunks + chunk] = *sum);
                out[size * chunks + chunk] = offsets;
            };
            macro_rules! by_rows {
                ($($count:literal)*) => {
                    match rows {
                        $($count => {
                            let (sums, offsets) = tile::<$count>(observations, inputs, designs, first, chunk);
                            store(&sums, offsets);
                        })*
                        _ => {}
                    }
                };
            }
            by_rows!(1 2 3 4 5);
        }
        first += rows;
    }
}

#[inline(always)]
fn tile<const ROWS: usize>(
    observations: &[Observation],
    inputs: &[f64],
    designs: &[[f64; LANES]],
    first: usize,
    chunk: usize,
) -> ([[f64; LANES]; ROWS], [f64; LANES]) {
    let (mut sums, mut offsets) = ([[0.0; LANES]; ROWS], [0.0; LANES]);
    let lane = (first % LANES).min(LANES - ROWS);
    for observation in observations {
        let (weight, offset) = (inputs[observation.weight as usize], inputs[observation.offset as usize]);
        let (left, right) =
            (&designs[observation.design as usize + first / LANES], &designs[observation.design as usize + chunk]);
        let mut weighted = [0.0; LANES];
        for k in 0..LANES {
            weighted[k] = weight * right[k];
            offsets[k] += offset * weighted[k];
        }
        for row in 0..ROWS {
            for k in 0..LANES {
                sums[row][k] += left[lane + row] * weighted[k];
            }
        }
    }
    (sums, offsets)
}
