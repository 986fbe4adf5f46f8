//! Metropolis moves of a normal block's scales and indicators with the block integrated out, then a draw of the block.
//!
//! For any value `x` of the block, `p(theta) = p(theta, x) / p(x | theta)`, and each term of that costs one factorisation.

use polya_dist::{Rng, draw};
use polya_graph::UnknownId;
use polya_math::dense::Scratch;
use polya_tile::Evaluator;
use serde::{Deserialize, Serialize};

use crate::proposal::{Proposal, autocorrelation};
use crate::{Chart, Gaussian, Kernel, Statistics, decode, encode};

/// The sweeps at which windows of warm-up end. The first is discarded, and the second tries plain Gibbs sampling.
const WINDOWS: [u32; 5] = [15, 100, 130, 180, 300];
/// Unless some coordinate's autocorrelation passes the first, the moves do not pay. Those past the second are moved.
const SLOW: (f64, f64) = (0.62, 0.25);
const MOST_TRIES: f64 = 6.0;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tuning {
    sweeps: u32,
    finished: bool,
    /// The coordinates that are moved.
    slow: Vec<usize>,
    proposal: Proposal,
    tries: u32,
    /// The share of proposals that ignore the current point.
    independent: f64,
    /// In this window: every coordinate's draws, and how many such proposals were made and accepted.
    draws: Vec<f64>,
    counts: (f64, f64),
}

#[derive(Clone)]
pub struct Marginal {
    gaussian: Gaussian,
    chart: Chart,
    /// Coordinates, then indicators.
    ids: Vec<UnknownId>,
    /// For each indicator, the sum of its two values.
    flips: Vec<f64>,
    /// Varies in `ids`. Gives the block's coefficients, then the log density of the coordinates and the block.
    program: Evaluator,
    point: Vec<f64>,
    trial: Vec<f64>,
    /// The factor at `point`, while the block holds that of a trial.
    kept: Vec<f64>,
    tuning: Tuning,
}

#[derive(Clone, Copy)]
enum Move {
    Flip(usize),
    Shift,
}

impl Tuning {
    fn observe(&mut self, coordinates: impl ExactSizeIterator<Item = f64>) {
        let size = coordinates.len();
        self.draws.extend(coordinates);
        self.sweeps += 1;
        let Some(window) = WINDOWS.iter().position(|&end| end == self.sweeps) else { return };
        let (draws, (proposed, accepted)) = (std::mem::take(&mut self.draws), std::mem::take(&mut self.counts));
        if window == 1 {
            let lags: Vec<f64> = (0..size).map(|i| autocorrelation(draws[i..].iter().copied().step_by(size))).collect();
            self.finished = lags.iter().all(|&lag| lag < SLOW.0);
            self.slow = (0..size).filter(|&i| lags[i] > SLOW.1).collect();
        }
        if window == 0 || self.finished {
            return;
        }
        let slow: Vec<f64> = draws.chunks_exact(size).flat_map(|draw| self.slow.iter().map(|&i| draw[i])).collect();
        if let Some(proposal) = Proposal::fit(&slow, self.slow.len()) {
            (self.proposal, self.tries, self.independent) = (proposal, 3, 0.5);
        }
        self.finished = window + 1 == WINDOWS.len();
        if self.finished && proposed > 0.0 {
            let rate = accepted / proposed;
            self.tries = (1.2 / rate).round().min(MOST_TRIES) as u32;
            self.independent = if rate > 0.1 { 0.9 } else { 0.3 };
        }
    }
}

impl Marginal {
    /// Each indicator comes with the lesser of its two values.
    pub fn new(
        gaussian: Gaussian,
        chart: Chart,
        ids: Vec<UnknownId>,
        least_values: &[f64],
        program: Evaluator,
    ) -> Marginal {
        let flips: Vec<f64> = least_values.iter().map(|least| 2.0 * least + 1.0).collect();
        let tuning = Tuning { finished: ids.len() == flips.len(), ..Tuning::default() };
        Marginal {
            gaussian,
            chart,
            ids,
            flips,
            program,
            point: Vec::new(),
            trial: Vec::new(),
            kept: Vec::new(),
            tuning,
        }
    }

    fn coordinate_count(&self) -> usize {
        self.ids.len() - self.flips.len()
    }

    fn log_density_of_trial(&mut self) -> f64 {
        let (block, outputs) = (&mut self.gaussian.block, self.program.evaluate(&self.trial));
        match outputs.split_last() {
            Some((joint, coefficients)) if joint.is_finite() && block.prepare(coefficients) => {
                joint - block.log_density()
            }
            _ => f64::NAN,
        }
    }

    /// Writes a proposal into `trial`. Returns the log Hastings ratio of one that ignores the current point.
    fn propose(&mut self, kind: Move, rng: &mut Rng) -> Option<f64> {
        self.trial.copy_from_slice(&self.point);
        if let Move::Flip(indicator) = kind {
            let place = self.coordinate_count() + indicator;
            self.trial[place] = self.flips[indicator] - self.point[place];
            return None;
        }
        let Tuning { slow, proposal, independent, .. } = &self.tuning;
        let mut moved: Scratch = slow.iter().map(|&i| self.point[i]).collect();
        let ratio = if draw::uniform(rng) < *independent {
            let before = proposal.log_density(&moved);
            proposal.draw(&mut moved, rng);
            Some(before - proposal.log_density(&moved))
        } else {
            proposal.walk(&mut moved, rng);
            None
        };
        slow.iter().zip(moved).for_each(|(&i, value)| self.trial[i] = value);
        ratio
    }

    /// False, with the model's unknowns unchanged, if there is no factor or the block's draw is out of range.
    fn move_jointly(&mut self, state: &mut [f64], rng: &mut Rng) -> bool {
        self.program.load(state);
        self.gaussian.block.read(state);
        self.gaussian.is_factored = None;
        self.point.clear();
        self.point.extend(self.ids.iter().map(|&id| state[id as usize]));
        self.trial.clone_from(&self.point);
        let (mut current, mut shifted) = (self.log_density_of_trial(), false);
        if !current.is_finite() {
            return false;
        }
        std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
        // Taken in either order the moves are reversible, so refusing them all for a draw out of range is valid.
        let (count, is_backward) = (self.flips.len() + self.tuning.tries as usize, draw::uniform(rng) < 0.5);
        for turn in (0..count).map(|turn| if is_backward { count - 1 - turn } else { turn }) {
            let kind = if turn < self.flips.len() { Move::Flip(turn) } else { Move::Shift };
            let ratio = self.propose(kind, rng);
            let proposed = self.log_density_of_trial();
            let is_accepted =
                proposed.is_finite() && current - proposed - ratio.unwrap_or(0.0) < draw::exponential(rng);
            if ratio.is_some() && !self.tuning.finished {
                self.tuning.counts.0 += 1.0;
                self.tuning.counts.1 += f64::from(is_accepted);
            }
            if is_accepted {
                (current, shifted) = (proposed, shifted || matches!(kind, Move::Shift));
                std::mem::swap(&mut self.point, &mut self.trial);
                std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
            }
        }
        std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
        let is_drawn = self.gaussian.block.draw(state, rng);
        if is_drawn {
            self.ids.iter().zip(&self.point).for_each(|(&id, &value)| state[id as usize] = value);
            if shifted {
                self.chart.leave(state);
            }
        }
        is_drawn
    }
}

impl Kernel for Marginal {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        let has_moves = self.tuning.tries > 0 || !self.flips.is_empty();
        if has_moves || !self.tuning.finished {
            self.chart.place(state);
        }
        // A plain step that hung on the outcome would break the moves' balance, so a block that can fail always has one.
        let is_drawn = has_moves && self.move_jointly(state, rng);
        if !is_drawn || self.gaussian.block.is_bounded() {
            self.gaussian.step(state, rng, statistics);
        }
        if !self.tuning.finished {
            let coordinates = &self.ids[..self.coordinate_count()];
            self.tuning.observe(coordinates.iter().map(|&id| state[id as usize]));
        }
    }

    fn is_adapted(&self) -> bool {
        self.tuning.finished
    }

    fn finish_adaptation(&mut self) {
        (self.tuning.finished, self.tuning.draws) = (true, Vec::new());
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.tuning)
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        let fits = |tuning: &Tuning| {
            tuning.slow.iter().all(|&i| i < self.coordinate_count())
                && (tuning.tries == 0 || tuning.proposal.size() == tuning.slow.len())
        };
        self.tuning = decode(saved).filter(fits)?;
        Some(())
    }
}
