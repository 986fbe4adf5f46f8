//! Metropolis proposals for a few coordinates, fitted to their draws during warm-up.

use polya_dist::{Rng, draw};
use polya_math::dense;
use serde::{Deserialize, Serialize};

/// Of the independence proposal, whose tails must be heavier than the target's.
const FREEDOM: f64 = 4.0;

/// A multivariate t for independence proposals, whose shape also serves a random walk.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Proposal {
    centre: Vec<f64>,
    /// The Cholesky factor of the scale matrix.
    root: Vec<f64>,
}

impl Proposal {
    /// From draws of `size` coordinates, a draw after another. `None` if they have not all moved.
    pub fn fit(draws: &[f64], size: usize) -> Option<Proposal> {
        let count = (draws.len() / size) as f64;
        let centre: Vec<f64> = (0..size).map(|i| draws.iter().skip(i).step_by(size).sum::<f64>() / count).collect();
        let mut root = vec![0.0; size * size];
        for draw in draws.chunks_exact(size) {
            for (i, j) in (0..size).flat_map(|j| (j..size).map(move |i| (i, j))) {
                // Few draws overstate correlations.
                let divisor = if i == j { count } else { count + size as f64 };
                root[i + j * size] += (draw[i] - centre[i]) * (draw[j] - centre[j]) / divisor;
            }
        }
        dense::cholesky(&mut root, size).then_some(Proposal { centre, root })
    }

    pub fn size(&self) -> usize {
        self.centre.len()
    }

    fn add_noise(&self, point: &mut [f64], scale: f64, rng: &mut Rng) {
        for (j, column) in self.root.chunks_exact(self.size()).enumerate() {
            dense::add_scaled(&mut point[j..], scale * draw::normal(rng), &column[j..]);
        }
    }

    /// A symmetric step, now and then a long one.
    pub fn walk(&self, point: &mut [f64], rng: &mut Rng) {
        self.add_noise(point, 2.0 * (0.7 * draw::normal(rng)).exp() / (self.size() as f64).sqrt(), rng);
    }

    pub fn draw(&self, point: &mut [f64], rng: &mut Rng) {
        point.copy_from_slice(&self.centre);
        self.add_noise(point, (0.5 * FREEDOM / draw::gamma(0.5 * FREEDOM, rng)).sqrt(), rng);
    }

    /// Of [`draw`](Self::draw), up to a constant that depends only on the size.
    pub fn log_density(&self, point: &[f64]) -> f64 {
        let mut whitened: dense::Scratch = point.iter().zip(&self.centre).map(|(x, centre)| x - centre).collect();
        dense::solve_lower(&self.root, self.size(), &mut whitened);
        let volume: f64 = self.root.iter().step_by(self.size() + 1).product();
        let stretch = 1.0 + dense::dot(&whitened, &whitened) / FREEDOM;
        -(volume * stretch.sqrt().powi(FREEDOM as i32 + self.size() as i32)).ln()
    }
}
