//! What warm-up learns for the jumps.

use polya_math::dense::dot;
use serde::{Deserialize, Serialize};

use super::quadratic::Quadratic;
use super::{Jumps, Point, Switchboard};

/// The sweeps of learning. Averages start again at each power of two, so that they forget the approach.
const SWEEPS: u32 = 127;
/// A measurement costs a gradient for each variable, so at most this many go into an average.
const MOST_MEASUREMENTS: u32 = 8;
/// Indicators whose coefficients are this alike are also flipped together.
const RIVAL_LIKENESS: f64 = 0.7;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tuning {
    pub quadratic: Quadratic,
    /// Each coefficient's information and pull, as in [`Centring`](crate::Centring), when it is on.
    pub likelihoods: Vec<[f64; 2]>,
    /// For each indicator.
    pub rivals: Vec<Vec<usize>>,
    sweeps: u32,
    last_sweep: u32,
}

impl Tuning {
    pub fn new(board: &Switchboard) -> Tuning {
        Tuning {
            quadratic: Quadratic::new(board.unknowns.len(), board.coefficients.len()),
            likelihoods: vec![[0.0; 2]; board.coefficients.len()],
            rivals: vec![Vec::new(); board.indicators.len()],
            sweeps: 0,
            last_sweep: SWEEPS,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.sweeps >= self.last_sweep
    }

    /// A chain with no warm-up still measures once.
    pub fn finish(&mut self) {
        self.last_sweep = self.sweeps.max(1);
    }

    /// Counts a sweep, and returns the weight of its measurement if one is due.
    fn next_weight(&mut self) -> Option<f64> {
        (!self.is_finished()).then_some(())?;
        self.sweeps += 1;
        let window = 1 << self.sweeps.ilog2();
        let (done, gap) = (self.sweeps - window, (window / MOST_MEASUREMENTS).max(1));
        (done % gap == 0).then(|| f64::from(1 + done / gap).recip())
    }

    fn find_rivals(&mut self, board: &Switchboard) {
        self.rivals.iter_mut().for_each(Vec::clear);
        for (k, one) in board.coefficients.iter().enumerate() {
            let alike =
                board.coefficients.iter().enumerate().filter(|(l, _)| self.quadratic.likeness(k, *l) > RIVAL_LIKENESS);
            for &rival in alike.flat_map(|(_, other)| &other.indicators) {
                for &indicator in one.indicators.iter().filter(|&&indicator| indicator != rival) {
                    if !self.rivals[indicator].contains(&rival) {
                        self.rivals[indicator].push(rival);
                    }
                }
            }
        }
    }
}

impl Jumps {
    pub(super) fn learn(&mut self, here: &Point) {
        let Some(weight) = self.tuning.next_weight() else { return };
        let (curvatures, slopes) = (self.curvatures(&here.position), self.slopes(&here.position));
        let (board, tuning) = (&*self.board, &mut self.tuning);
        tuning.quadratic.learn(&curvatures, &Vec::from_iter(slopes.slabs.iter().map(|slab| slab[1])), weight);
        tuning.find_rivals(board);
        for (k, [centre, precision]) in slopes.slabs.iter().enumerate() {
            let others = (0..board.coefficients.len()).filter(|&l| l != k && board.is_active(l, &here.is_on));
            let direction = tuning.quadratic.directions(&Vec::from_iter(others), &[k]).remove(0);
            let (information, x) = (direction.information, here.position[board.always_on() + k]);
            let pull = information * x + dot(&direction.vector, &slopes.gradient) - precision * (centre - x);
            if (information + pull).is_finite() {
                let means = tuning.likelihoods[k].iter_mut().zip([information, pull]);
                means.for_each(|(mean, new)| *mean = (1.0 - weight) * *mean + weight * new);
            }
        }
    }

    /// Minus the Hessian, by differences of the gradient.
    fn curvatures(&mut self, position: &[f64]) -> Vec<f64> {
        let (size, mut moved) = (position.len(), position.to_vec());
        let (mut here, mut curvatures) = (vec![0.0; size], vec![0.0; size * size]);
        self.programs.slopes.gradient(position, &mut here);
        for (variable, row) in curvatures.chunks_mut(size).enumerate() {
            moved[variable] += self.tuning.quadratic.step(variable, position[variable]);
            self.programs.slopes.gradient(&moved, row);
            let step = std::mem::replace(&mut moved[variable], position[variable]) - position[variable];
            row.iter_mut().zip(&here).for_each(|(slope, here)| *slope = (here - *slope) / step);
        }
        curvatures
    }
}
