//! The log marginal likelihood, by stepping stones (Xie, Lewis, Fan, Kuo and Chen, 2011) from a mixture that covers
//! the posterior (Fan, Wu, Chen, Kuo and Lewis, 2011).
//!
//! The mixture and the powers are fixed before the batches that count, so each batch is an unbiased estimate of the
//! mass, and their spread gives its standard error.
//!
//! Where single unknowns have modes of their own, these combine in more ways than a mixture can list. The stones then
//! give the mass only where the mixture is thick, and a chain gives that region's share of the whole.

use polya_dist::{Rng, draw};
use polya_math::ln_sum_exp;
use polya_numeric::tempering::{Annealed, Schedule, anneal};

use super::axis::AxisJumps;
use super::cover::Cover;
use super::kernel::Moves;
use super::mirrors::Mirrors;
use super::search::Search;
use super::{ModeJumps, Terrain};
use polya_infer::{Chain, Contest, Kernel};

const WALKERS: usize = 500;
/// The fewest batches, and the most.
const BATCHES: (usize, usize) = (24, 400);
/// Batches go on until the standard error is this small, or these operations are spent: about five seconds.
const WANTED_ERROR: f64 = 0.005;
const BUDGET: f64 = 2e10;
/// The sweeps of a chain's warm-up, and of each of its batches.
const SWEEPS: (usize, usize) = (300, 100);
/// The mixture is thick up to the log ratio that this share of the annealed draws stay below, and this much further.
const THICK: (f64, f64) = (0.9, 2.0);

/// Why there is no estimate.
pub enum Failure {
    NoPossibleDraw,
    TooManyModes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub log: f64,
    pub standard_error: f64,
}

impl Evidence {
    fn of(log_masses: &[f64]) -> Evidence {
        let count = log_masses.len() as f64;
        let log = ln_sum_exp(log_masses) - count.ln();
        let squares: f64 = log_masses.iter().map(|each| (each - log).exp_m1().powi(2)).sum();
        Evidence { log, standard_error: (squares / (count * (count - 1.0))).sqrt() }
    }
}

/// The log of the mean of batches. Each gives its own log, and the operations that it took.
fn in_batches(effort: f64, mut batch: impl FnMut() -> (f64, f64)) -> Evidence {
    let (mut logs, mut spent) = (Vec::new(), 0.0);
    loop {
        let (log, operations) = batch();
        logs.push(log);
        spent += operations;
        let evidence = Evidence::of(&logs);
        let is_enough = evidence.standard_error < WANTED_ERROR || spent > effort * BUDGET;
        if logs.len() >= if is_enough { BATCHES.0 } else { BATCHES.1 } {
            return evidence;
        }
    }
}

/// The greatest log ratio of the posterior to the mixture at which the mixture counts as thick.
fn thickness(annealed: &Annealed) -> f64 {
    let mut draws = Vec::from_iter(annealed.walkers.iter().map(|walker| walker.log_ratio).zip(&annealed.weights));
    draws.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut share = 0.0;
    let is_reached = |draw: &(f64, &f64)| {
        share += draw.1;
        share >= THICK.0
    };
    draws.into_iter().find(is_reached).map_or(f64::INFINITY, |draw| draw.0 + THICK.1)
}

impl Search<'_> {
    /// The log of the mass where the log ratio is at most `most`.
    fn stepping_stones(&mut self, cover: &Cover, most: f64, effort: f64) -> Evidence {
        let schedule = Schedule::Fixed(&cover.annealed.betas);
        let log_mass = |annealed: Annealed| {
            let within = annealed.walkers.iter().zip(&annealed.weights).filter(|draw| draw.0.log_ratio <= most);
            annealed.log_mass + within.map(|draw| draw.1).sum::<f64>().ln()
        };
        in_batches(effort, || {
            let before = self.terrain.landscape.spent;
            let annealed = self.on_path(&cover.mixture, |path, rng| anneal(path, WALKERS, schedule, rng));
            (annealed.map_or(f64::NEG_INFINITY, log_mass), self.terrain.landscape.spent - before)
        })
    }

    /// A warm chain of the plan's own kernels and `moves`, from `position`.
    fn chain(&mut self, kernels: &[Box<dyn Kernel>], base: &[f64], position: &[f64], moves: Moves) -> Chain {
        let (mut kernels, mut state) = (kernels.to_vec(), base.to_vec());
        self.terrain.landscape.write(position, &mut state);
        kernels.iter_mut().for_each(|kernel| kernel.moved(&state));
        kernels.push(Box::new(ModeJumps::new(self.terrain.landscape.clone(), moves)));
        let rng = polya_dist::rng(draw::uniform(&mut self.rng).to_bits(), 0);
        let mut chain = Chain::new(state, kernels, rng, Contest::default());
        chain.plan_warmup(SWEEPS.0);
        (0..SWEEPS.0).for_each(|_| _ = chain.step());
        chain.finish_adaptation();
        chain.relabelled(&self.terrain.relabelling)
    }
}

/// The log of the integral of a landscape.
pub fn evidence(
    terrain: &mut Terrain,
    kernels: &[Box<dyn Kernel>],
    start: &[f64],
    effort: f64,
    rng: Rng,
) -> Result<Evidence, Failure> {
    let mut search = Search::new(terrain, start, rng);
    if search.origin.is_empty() {
        return Ok(Evidence { log: search.height(&[]), standard_error: 0.0 });
    }
    let (summits, _) = search.find(kernels, start, effort);
    let best = summits.first().ok_or(Failure::NoPossibleDraw)?;
    search.draw_from_prior(200);
    let components = if search.is_large() {
        let (chosen, trials) = search.try_out(&summits, kernels, start);
        search.components_from(&summits, &chosen, trials)
    } else {
        Search::components(&summits)
    };
    let cover = search.cover(components, effort).ok_or(Failure::NoPossibleDraw)?;
    let axes = AxisJumps::new(&mut search);
    let may_be_unlisted = search.is_large() || summits.len() > 2;
    let mirrors = if may_be_unlisted { Mirrors::between(&mut search, &summits) } else { Mirrors::default() };
    let is_listed = axes.is_empty() && mirrors.is_empty();
    let most = if is_listed { f64::INFINITY } else { thickness(&cover.annealed) };
    let mut evidence = search.stepping_stones(&cover, most, effort);
    // The mixture covers one labelling, and each of the others has the same mass.
    evidence.log += search.terrain.relabelling.log_count();
    if is_listed {
        return Ok(evidence);
    }

    let (mixture, relabelling) = (cover.mixture.clone(), search.terrain.relabelling.clone());
    let moves = Moves { axes, mirrors, cover: Some(cover), relabelling, ..Moves::default() };
    let mut chain = search.chain(kernels, start, &best.position, moves);
    let share = in_batches(effort, || {
        let (mut within, mut operations) = (0.0, 0.0);
        for _ in 0..SWEEPS.1 {
            chain.step();
            let position = search.terrain.landscape.read(&mut chain.values().to_vec(), &mut search.rng);
            within += f64::from(search.on_path(&mixture, |path, rng| path.walker_at(&position, rng)).log_ratio <= most);
            operations += chain.cost();
        }
        ((within / SWEEPS.1 as f64).ln(), operations)
    });
    let standard_error = evidence.standard_error.hypot(share.standard_error);
    share
        .log
        .is_finite()
        .then_some(Evidence { log: evidence.log - share.log, standard_error })
        .ok_or(Failure::TooManyModes)
}
