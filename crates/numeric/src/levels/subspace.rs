//! The space in which NUTS moves: the shared coordinates, and the directions in which levels would creep.
//!
//! An intercept can rise only as fast as every level falls, and the same goes for a covariate that is constant within
//! levels, or for two crossed effects. The Hessian shows such directions however the model is written. Any choice of
//! them leaves the target invariant.

use polya_dist::{Rng, draw};
use polya_math::dense::{add_scaled, dot, symmetric_eigen};
use serde::{Deserialize, Serialize};

use super::Partition;
use super::curvature::Hessian;
use super::lanczos::{combination, low_eigenvectors, orthonormalise};
use crate::{Nuts, Target, Transition};

const MOST_DIRECTIONS: usize = 64;
/// Levels follow the shared coordinates wherever alternating with them would have a greater autocorrelation than this.
const MOST_AUTOCORRELATION: f64 = 0.2;
/// A shared coordinate's precision falls by at most this factor at a fit, since its log density may be flat here.
const STEEPEST_FALL: f64 = 1e-4;
const LEAST_EIGENVALUE: f64 = 1e-10;

/// A point of it has *amounts*: of each shared coordinate, then of each direction.
#[derive(Clone, Serialize, Deserialize)]
pub struct Subspace {
    /// Orthonormal, and zero in the shared coordinates.
    directions: Vec<Vec<f64>>,
    axes: Axes,
}

/// Combinations of amounts that are about independent, with unit variance.
#[derive(Clone, Serialize, Deserialize)]
struct Axes {
    vectors: Vec<Vec<f64>>,
    /// `duals[i] . vectors[j]` is 1 if `i == j`, and otherwise 0.
    duals: Vec<Vec<f64>>,
}

/// Each eigenvalue, from the least, with its vector. `entry` is asked for `i <= j`.
fn eigen(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Vec<(f64, Vec<f64>)>> {
    let (mut matrix, mut values) = (vec![0.0; size * size], vec![0.0; size]);
    for (i, j) in (0..size).flat_map(|j| (0..=j).map(move |i| (i, j))) {
        matrix[i * size + j] = entry(i, j);
        matrix[j * size + i] = matrix[i * size + j];
    }
    (size == 0 || symmetric_eigen(&mut matrix, size, &mut values)).then_some(())?;
    Some(values.into_iter().zip(matrix.chunks(size.max(1)).map(<[f64]>::to_vec)).collect())
}

impl Axes {
    /// `curvatures[j]` is a column of the Hessian in amounts, down to the diagonal at least.
    fn new(curvatures: &[Vec<f64>], precisions: &[f64]) -> Option<Axes> {
        let roots: Vec<f64> = precisions.iter().map(|precision| precision.sqrt()).collect();
        let (mut vectors, mut duals) = (Vec::new(), Vec::new());
        for (value, vector) in eigen(roots.len(), |i, j| curvatures[j][i] / (roots[i] * roots[j]))? {
            let length = value.abs().max(LEAST_EIGENVALUE).sqrt();
            vectors.push(vector.iter().zip(&roots).map(|(x, root)| x / (root * length)).collect());
            duals.push(vector.iter().zip(&roots).map(|(x, root)| x * root * length).collect());
        }
        Some(Axes { vectors, duals })
    }
}

/// How the levels of a colour shift to make up for shared coordinates, where that matters, the strongest first.
/// `columns` are the Hessian's for the shared coordinates.
fn followers(columns: &[Vec<f64>], axes: &Axes, levels: &[usize], diagonal: &[f64]) -> Option<Vec<Vec<f64>>> {
    let roots: Vec<f64> = levels.iter().map(|&level| diagonal[level].sqrt()).collect();
    let scaled = |column: &Vec<f64>| levels.iter().zip(&roots).map(|(&level, root)| column[level] / root).collect();
    let columns: Vec<Vec<f64>> = columns.iter().map(scaled).collect();
    let couplings: Vec<Vec<f64>> = axes.vectors.iter().map(|axis| combination(axis, &columns)).collect();
    // These eigenvalues are the squared canonical correlations.
    let pairs = eigen(couplings.len(), |i, j| dot(&couplings[i], &couplings[j]))?;
    let follower = |(_, weights): &(f64, Vec<f64>)| {
        let mut direction = vec![0.0; diagonal.len()];
        for ((&level, root), shift) in levels.iter().zip(&roots).zip(combination(weights, &couplings)) {
            direction[level] = shift / root;
        }
        direction
    };
    Some(pairs.iter().rev().take_while(|pair| pair.0 > MOST_AUTOCORRELATION).map(follower).collect())
}

/// The directions in which levels of different colours make up for each other.
fn trades(hessian: &mut Hessian, partition: &Partition, rng: &mut Rng) -> Option<Vec<Vec<f64>>> {
    let mut scales: Vec<f64> = hessian.diagonal.iter().map(|curvature| curvature.sqrt().recip()).collect();
    partition.shared.iter().for_each(|&place| scales[place] = 0.0);
    let scaled = |vector: &[f64]| vector.iter().zip(&scales).map(|(x, scale)| x * scale).collect::<Vec<f64>>();
    let start = scales.iter().map(|&scale| if scale > 0.0 { draw::normal(rng) } else { 0.0 }).collect();
    let found = low_eigenvectors(|vector| scaled(&hessian.times(&scaled(vector))), start)?;
    Some(found.iter().map(|vector| scaled(vector)).collect())
}

impl Subspace {
    /// The shared coordinates alone, as they are.
    pub fn plain(shared: usize) -> Subspace {
        let units: Vec<Vec<f64>> = (0..shared).map(|i| (0..shared).map(|j| f64::from(i == j)).collect()).collect();
        Subspace { directions: Vec::new(), axes: Axes { vectors: units.clone(), duals: units } }
    }

    /// Also updates the shared coordinates' `precisions`. `None` if the Hessian is not finite.
    pub fn fit(
        hessian: &mut Hessian,
        partition: &Partition,
        precisions: &mut [f64],
        rng: &mut Rng,
    ) -> Option<Subspace> {
        let (shared, dim, mut subspace) = (&partition.shared, precisions.len(), Subspace::plain(0));
        let column = |&place: &usize| hessian.times(&(0..dim).map(|i| f64::from(i == place)).collect::<Vec<_>>());
        let columns: Vec<Vec<f64>> = shared.iter().map(column).collect();
        let mut curvatures: Vec<Vec<f64>> = columns.iter().map(|column| subspace.amounts(shared, column)).collect();
        let precision = |(i, &place): (usize, &usize)| curvatures[i][i].abs().max(STEEPEST_FALL * precisions[place]);
        let mut own: Vec<f64> = shared.iter().enumerate().map(precision).collect();
        let axes = Axes::new(&curvatures, &own)?;
        shared.iter().zip(&own).for_each(|(&place, &precision)| precisions[place] = precision);

        let mut candidates = Vec::new();
        for levels in &partition.colours {
            candidates.extend(followers(&columns, &axes, levels, &hessian.diagonal)?);
        }
        drop(columns);
        if partition.colours.len() > 1 {
            candidates.extend(trades(hessian, partition, rng)?);
        }
        for mut direction in candidates {
            orthonormalise(&mut direction, &[]);
            if subspace.directions.len() < MOST_DIRECTIONS
                && orthonormalise(&mut direction, &subspace.directions) > 1e-3
            {
                let column = hessian.times(&direction);
                own.push(direction.iter().zip(&hessian.diagonal).map(|(x, diagonal)| x * x * diagonal).sum());
                subspace.directions.push(direction);
                curvatures.push(subspace.amounts(shared, &column));
            }
        }
        Some(Subspace { axes: Axes::new(&curvatures, &own)?, ..subspace })
    }

    pub fn dim(&self) -> usize {
        self.axes.vectors.len()
    }

    fn amounts(&self, shared: &[usize], vector: &[f64]) -> Vec<f64> {
        let along = self.directions.iter().map(|direction| dot(direction, vector));
        shared.iter().map(|&place| vector[place]).chain(along).collect()
    }

    /// Moves `position` as far as from one place on the axes to another.
    fn shift(&self, shared: &[usize], position: &mut [f64], from: &[f64], to: &[f64]) {
        let mut amounts = vec![0.0; self.dim()];
        for ((axis, from), to) in self.axes.vectors.iter().zip(from).zip(to) {
            add_scaled(&mut amounts, to - from, axis);
        }
        shared.iter().zip(&amounts).for_each(|(&place, amount)| position[place] += amount);
        for (direction, &amount) in self.directions.iter().zip(&amounts[shared.len()..]) {
            add_scaled(position, amount, direction);
        }
    }

    /// One transition of NUTS, whose coordinates are the axes.
    pub fn transition(
        &self,
        nuts: &mut Nuts,
        shared: &[usize],
        target: &mut dyn Target,
        position: &mut [f64],
        rng: &mut Rng,
    ) -> Transition {
        let amounts = self.amounts(shared, position);
        let start: Vec<f64> = self.axes.duals.iter().map(|dual| dot(dual, &amounts)).collect();
        let (mut moved, mut slopes, mut end) = (position.to_vec(), vec![0.0; position.len()], start.clone());
        let mut restricted = |place: &[f64], gradient: &mut [f64]| {
            moved.copy_from_slice(position);
            self.shift(shared, &mut moved, &start, place);
            let log_density = target.log_density_gradient(&moved, &mut slopes);
            let slopes = self.amounts(shared, &slopes);
            gradient.iter_mut().zip(&self.axes.vectors).for_each(|(slope, axis)| *slope = dot(axis, &slopes));
            log_density
        };
        let transition = nuts.transition(&mut restricted, &mut end, true, rng);
        self.shift(shared, position, &start, &end);
        transition
    }
}
