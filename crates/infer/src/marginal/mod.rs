//! Metropolis moves of a normal block's scales and indicators with the block integrated out, then a draw of the block.
//! This is the one-block update of Knorr-Held and Rue (2002), which a hierarchy with few data in each group needs.
//!
//! For any value `x` of the block, `p(theta) = p(theta, x) / p(x | theta)`, and each term of that costs one factorisation.

mod landmarks;
mod proposal;
mod tuning;

use polya_dist::{Rng, draw};
use polya_graph::UnknownId;
use polya_math::dense::Scratch;
use polya_tile::Evaluator;

use self::tuning::Tuning;
use crate::{Chart, Gaussian, Kernel, Statistics, decode, draw_cost, encode};

/// A tail is long if, the first many standard deviations out, the log density has fallen by less than the second.
const LONG_TAIL: (f64, f64) = (8.0, 7.0);
/// A sweep tries every indicator if they are no more than this, or take no more operations than the budget.
const MOST_FLIPS: usize = 12;
const FLIPS_BUDGET: f64 = 2e6;
/// Other modes are looked for among at most so many coordinates, if a move takes at most so many operations.
const MOST_SEARCHED: (usize, f64) = (3, 2e5);
const LEAPS_PER_MODE: usize = 4;
/// Past this, the block's log density would leave too few digits in a difference.
const LARGEST_TERM: f64 = 1e8;

/// Unknowns with two values.
#[derive(Clone)]
pub struct Flips {
    pub unknowns: Vec<UnknownId>,
    /// For each, the sum of its two values.
    pub sums: Vec<f64>,
    /// Whether a sweep tries just one, because plain Gibbs sampling moves them too.
    pub are_rare: bool,
}

#[derive(Clone)]
pub struct Marginal {
    gaussian: Gaussian,
    chart: Chart,
    /// Coordinates, then indicators.
    ids: Vec<UnknownId>,
    /// For each indicator, the sum of its two values.
    flips: Vec<f64>,
    flips_are_rare: bool,
    /// Varies in `ids`. Gives the block's coefficients, then the log density of the coordinates and the block.
    program: Evaluator,
    /// The rest of the block's log density, which does not read `ids`.
    rest: Evaluator,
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
    /// By the step to another mode, forwards or backwards.
    Leap,
}

impl Marginal {
    /// `program` varies in the `coordinates` and then the indicators. `rest` has the other factors of the block.
    pub fn new(
        gaussian: Gaussian,
        chart: Chart,
        coordinates: &[UnknownId],
        flips: Flips,
        (program, rest): (Evaluator, Evaluator),
    ) -> Marginal {
        let (ids, mut tuning) = ([coordinates, &flips.unknowns].concat(), Tuning::default());
        tuning.finished = coordinates.is_empty();
        let (point, trial, kept) = Default::default();
        let Flips { sums: flips, are_rare: flips_are_rare, .. } = flips;
        Marginal { gaussian, chart, ids, flips, flips_are_rare, program, rest, point, trial, kept, tuning }
    }

    fn move_cost(&self) -> f64 {
        500.0 + self.program.program().cost() + self.gaussian.block.form().work()
    }

    fn flip_count(&self) -> usize {
        let affordable = MOST_FLIPS.max((FLIPS_BUDGET / self.move_cost()) as usize);
        self.flips.len().min(if self.flips_are_rare { 1 } else { affordable })
    }

    fn coordinate_count(&self) -> usize {
        self.ids.len() - self.flips.len()
    }

    /// `state` is the one last started at.
    fn log_density_of_trial(&mut self, state: &[f64]) -> f64 {
        let (block, outputs) = (&mut self.gaussian.block, self.program.evaluate(&self.trial));
        let Some((joint, _)) = outputs.split_last().filter(|outputs| block.prepare(outputs.1)) else { return f64::NAN };
        let conditional = block.log_density();
        if conditional.abs() < LARGEST_TERM {
            return joint - conditional;
        }
        // The block's values are far out under this trial. At its mean neither term is large.
        let mut centred = state.to_vec();
        block.move_to_mean(&mut centred);
        self.program.load(&centred);
        let log_density =
            self.program.evaluate(&self.trial).last().map_or(f64::NAN, |joint| joint - block.log_density());
        self.program.load(state);
        block.read(state);
        let rest_at_mean = self.rest.run(&centred)[0];
        log_density + (rest_at_mean - self.rest.run(state)[0])
    }

    /// Writes a proposal into `trial`. Returns the log Hastings ratio of one that ignores the current point.
    fn propose(&mut self, kind: Move, rng: &mut Rng) -> Option<f64> {
        self.trial.copy_from_slice(&self.point);
        if let Move::Flip(indicator) = kind {
            let place = self.coordinate_count() + indicator;
            self.trial[place] = self.flips[indicator] - self.point[place];
            return None;
        }
        if let Move::Leap = kind {
            let leap = &self.tuning.leaps[draw::index(self.tuning.leaps.len(), rng)];
            let times = (draw::uniform(rng) - 0.5).signum() * (1.0 + 0.1 * draw::normal(rng));
            polya_math::dense::add_scaled(&mut self.trial[..leap.len()], times, leap);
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

    fn start_at(&mut self, state: &[f64]) {
        self.program.load(state);
        self.gaussian.block.read(state);
        self.gaussian.is_factored = None;
        self.point.clear();
        self.point.extend(self.ids.iter().map(|&id| state[id as usize]));
        self.trial.clone_from(&self.point);
    }

    /// Whether each coordinate can go far from where the trial left it, as a variance can if zero fits the data too.
    fn long_tails(&mut self, state: &[f64], moments: &[(f64, f64)]) -> Vec<bool> {
        self.start_at(state);
        self.trial.iter_mut().zip(moments).for_each(|(value, moment)| *value = moment.0);
        let least = self.log_density_of_trial(state) - LONG_TAIL.1;
        let is_long = |(i, &(mean, sd)): (usize, &(f64, f64))| {
            let is_long = [-LONG_TAIL.0, LONG_TAIL.0].into_iter().any(|distance| {
                self.trial[i] = mean + distance * sd;
                self.log_density_of_trial(state) > least
            });
            self.trial[i] = mean;
            is_long
        };
        moments.iter().enumerate().map(is_long).collect()
    }

    /// Follows [`long_tails`](Self::long_tails).
    fn leaps(&mut self, state: &[f64], moments: &[(f64, f64)]) -> Vec<Vec<f64>> {
        if moments.len() > MOST_SEARCHED.0 || self.move_cost() > MOST_SEARCHED.1 {
            return Vec::new();
        }
        landmarks::find(moments, &mut |point| {
            self.trial[..point.len()].copy_from_slice(point);
            self.log_density_of_trial(state)
        })
    }

    fn leap_count(&self) -> usize {
        LEAPS_PER_MODE * self.tuning.leaps.len()
    }

    /// Returns whether it has just found a long tail or another mode.
    fn tune(&mut self, state: &[f64]) -> bool {
        let (size, mut long_tails) = (self.coordinate_count(), Vec::new());
        self.tuning.observe(self.ids[..size].iter().map(|&id| state[id as usize]));
        if let Some(moments) = self.tuning.first_moments(size) {
            long_tails = self.long_tails(state, &moments);
            self.tuning.leaps = self.leaps(state, &moments);
            long_tails.iter_mut().for_each(|is_long| *is_long |= !self.tuning.leaps.is_empty());
            self.tuning.fit_first(&long_tails);
        }
        let storing = draw_cost(self.gaussian.block.form().pattern.size() + self.ids.len());
        let plain = storing + 2.0 * self.gaussian.cost() + self.flip_count() as f64 * self.move_cost();
        self.tuning.refit(size, plain, self.move_cost());
        long_tails.contains(&true)
    }

    /// False, with the model's unknowns unchanged, if there is no factor or the block's draw is out of range.
    fn move_jointly(&mut self, state: &mut [f64], rng: &mut Rng) -> bool {
        self.start_at(state);
        let (mut current, mut has_moved) = (self.log_density_of_trial(state), false);
        if !current.is_finite() {
            return false;
        }
        std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
        // Taken in either order the moves are reversible, so refusing them all for a draw out of range is valid.
        let (flips, leaps) = (self.flip_count(), self.leap_count());
        let (count, is_backward) = (flips + leaps + self.tuning.tries as usize, draw::uniform(rng) < 0.5);
        for turn in (0..count).map(|turn| if is_backward { count - 1 - turn } else { turn }) {
            let kind = match turn < flips {
                true if flips == self.flips.len() => Move::Flip(turn),
                true => Move::Flip(draw::index(self.flips.len(), rng)),
                false if turn < flips + leaps => Move::Leap,
                false => Move::Shift,
            };
            let ratio = self.propose(kind, rng);
            let proposed = self.log_density_of_trial(state);
            let is_accepted =
                proposed.is_finite() && current - proposed - ratio.unwrap_or(0.0) < draw::exponential(rng);
            if ratio.is_some() {
                self.tuning.count(is_accepted);
            }
            if is_accepted {
                (current, has_moved) = (proposed, true);
                std::mem::swap(&mut self.point, &mut self.trial);
                std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
            }
        }
        std::mem::swap(&mut self.kept, &mut self.gaussian.block.factor);
        let is_drawn = self.gaussian.block.draw(state, rng);
        if is_drawn {
            self.ids.iter().zip(&self.point).for_each(|(&id, &value)| state[id as usize] = value);
            // Even a flip can move a scale, by moving the end of its range.
            if has_moved {
                self.chart.leave(state);
            }
        }
        is_drawn
    }
}

impl Kernel for Marginal {
    fn cost(&self) -> f64 {
        self.gaussian.cost()
            + (self.flip_count() + self.leap_count() + self.tuning.tries as usize) as f64 * self.move_cost()
    }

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
            self.tune(state);
        }
    }

    fn foresees_trouble(&mut self, state: &mut [f64]) -> bool {
        self.tuning.is_watching() && {
            self.chart.place(state);
            self.tune(state)
        }
    }

    fn is_needed(&self) -> bool {
        !self.tuning.leaps.is_empty()
    }

    fn withdraws(&self) -> bool {
        self.gaussian.withdraws()
    }

    fn is_adapted(&self) -> bool {
        self.tuning.finished
    }

    fn finish_adaptation(&mut self) {
        self.tuning.finish();
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.tuning)
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        self.tuning = decode(saved).filter(|tuning: &Tuning| tuning.fits(self.coordinate_count()))?;
        Some(())
    }
}
