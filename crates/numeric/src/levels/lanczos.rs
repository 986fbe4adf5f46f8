//! The eigenvectors of a symmetric matrix whose eigenvalues lie apart, far below its unit diagonal.

use polya_math::dense::{add_scaled, dot, symmetric_eigen};

const MOST_STEPS: usize = 120;
/// The most numbers in the Lanczos basis.
const MOST_NUMBERS: usize = 1 << 25;
/// The search ends after this many steps that find nothing new.
const PATIENCE: usize = 10;
/// Eigenvalues below the first are wanted, and those below the second are waited for.
const LOW: (f64, f64) = (0.4, 0.05);
/// An eigenvector has converged when its residual is within this multiple of the root of its eigenvalue.
const TOLERANCE: f64 = 0.03;

/// Takes out of `vector` its part in an orthonormal basis, scales it to length one, and returns its length before that.
pub fn orthonormalise(vector: &mut [f64], basis: &[Vec<f64>]) -> f64 {
    for earlier in basis {
        add_scaled(vector, -dot(vector, earlier), earlier);
    }
    let length = dot(vector, vector).sqrt();
    vector.iter_mut().for_each(|x| *x /= length);
    length
}

/// `sum(weights[k] * vectors[k])`
pub fn combination(weights: &[f64], vectors: &[Vec<f64>]) -> Vec<f64> {
    let mut sum = vec![0.0; vectors[0].len()];
    weights.iter().zip(vectors).for_each(|(&weight, vector)| add_scaled(&mut sum, weight, vector));
    sum
}

/// The low eigenvectors that have converged, in the Lanczos basis, and whether a very low one has not. `steps` has the
/// tridiagonal matrix: each entry of its diagonal, and the one below.
fn converged(steps: &[(f64, f64)]) -> Option<(Vec<Vec<f64>>, bool)> {
    let size = steps.len();
    let (mut matrix, mut values) = (vec![0.0; size * size], vec![0.0; size]);
    for (i, &(diagonal, below)) in steps.iter().enumerate() {
        matrix[i * size + i] = diagonal;
        if i + 1 < size {
            (matrix[i * size + i + 1], matrix[(i + 1) * size + i]) = (below, below);
        }
    }
    symmetric_eigen(&mut matrix, size, &mut values).then_some(())?;
    let (mut found, mut waits) = (Vec::new(), false);
    for (value, vector) in values.into_iter().zip(matrix.chunks(size)).filter(|pair| pair.0 < LOW.0) {
        if (steps[size - 1].1 * vector[size - 1]).abs() <= TOLERANCE * value.abs().sqrt() {
            found.push(vector.to_vec());
        } else {
            waits |= value < LOW.1;
        }
    }
    Some((found, waits))
}

/// The lowest first. `None` if a product is not finite.
pub fn low_eigenvectors(mut times: impl FnMut(&[f64]) -> Vec<f64>, mut start: Vec<f64>) -> Option<Vec<Vec<f64>>> {
    let most_steps = (MOST_NUMBERS / start.len()).clamp(2 * PATIENCE, MOST_STEPS);
    orthonormalise(&mut start, &[]);
    let (mut basis, mut steps, mut known) = (vec![start], Vec::new(), 0);
    loop {
        let latest = &basis[steps.len()];
        let mut next = times(latest);
        let diagonal = dot(&next, latest);
        let below = orthonormalise(&mut next, &basis);
        steps.push((diagonal, below));
        basis.push(next);
        let is_last = steps.len() == most_steps || below < 1e-6;
        if is_last || steps.len().is_multiple_of(PATIENCE) {
            let (found, waits) = converged(&steps)?;
            if is_last || (found.len() <= known && !waits && steps.len() > PATIENCE) {
                return Some(found.iter().map(|weights| combination(weights, &basis)).collect());
            }
            known = found.len();
        }
    }
}
