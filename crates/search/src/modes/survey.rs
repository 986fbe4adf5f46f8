//! The survey: a search for modes, and then the cheapest moves that give each its weight.

use polya_dist::Rng;
use polya_numeric::tempering::Component;

use super::axis::AxisJumps;
use super::climb::Hold;
use super::kernel::Moves;
use super::laplace::Summit;
use super::mirrors::Mirrors;
use super::search::{LEAST_WEIGHT, Search};
use super::trials::{Trial, shares_if_all_visited};
use super::{ModeJumps, Purpose, Terrain};
use polya_infer::{Kernel, Relabelling};

/// Up to this many coordinates, a summit's curvature is a fair guide to its mode. With more, trial runs are made.
pub(super) const FEW_COORDINATES: usize = 10;
/// A location is in conflict with its prior if the data put it this many of the prior's standard deviations out.
const CONFLICT: f64 = 3.5;
/// Logs or logits of a spread, from which climbs start.
const SPREADS: [f64; 11] = [0.0, -1.5, 1.5, -3.0, 3.0, -4.5, 4.5, -6.0, 6.0, -7.5, -9.0];
const MOST_TRIALS: usize = 6;
/// The draws by which trials are compared, and those for each coordinate to which a component is then fitted.
const TRIAL_DRAWS: (usize, usize) = (100, 25);
/// With fewer round trips in a sweep, a default run would give the modes' weights to under two digits.
const FEWEST_TRIPS: f64 = 0.03;
/// A mixture with so many sampled labels has modes without end, most of which its own kernels pass between. The jumps
/// then get this share of the time that those take.
const MIXTURE: (usize, f64) = (20, 0.25);
/// Beside a mode of this weight, the rest is a tail.
const BULK: f64 = 0.97;
const STARTS: usize = 32;

/// What could not be finished within the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// The search was still finding modes.
    Search,
    /// Tempering seldom carries a chain between the modes.
    Tempering,
}

#[derive(Clone, Default)]
pub struct Survey {
    /// States for chains to start from. There are none if the usual starts will do.
    pub starts: Vec<Vec<f64>>,
    pub kernel: Option<ModeJumps>,
    /// The temperatures of its ladder: 1 for plain jumps, and 0 if it has no mixture.
    pub rungs: usize,
    /// Whether it moves single unknowns between modes of their own.
    pub has_axis_jumps: bool,
    /// Whether it changes the signs of many unknowns together.
    pub has_mirrors: bool,
    /// Whether so many unknowns have modes of their own that not all their combinations were weighed.
    pub has_more: bool,
    /// The weights of the modes that were found and weighed, the heaviest first.
    pub weights: Vec<f64>,
    /// Whether nearly all the mass is in one mode, and the rest in a far part that a chain seldom visits.
    pub has_tail: bool,
    pub shortfall: Option<Shortfall>,
    /// Aimed at the best mode, if one was found.
    pub relabelling: Option<Relabelling>,
}

impl Search<'_> {
    /// Where the data put the locations, and whether that is far out in their prior. If it is, there may be another
    /// mode, in which they follow the prior and a wide spread explains the data.
    fn at_data(&mut self) -> (Vec<f64>, bool) {
        let (mut position, axes) = (self.origin.clone(), self.terrain.landscape.axes.clone());
        self.climb(&mut position, Hold::Spreads);
        let is_far = |place: usize| {
            let distance = (position[place] - self.prior_quantile(place, Some(0.5))).abs();
            axes[place].purpose == Purpose::Location && distance > CONFLICT * self.prior_scale(place)
        };
        let is_in_conflict = (0..axes.len()).any(is_far);
        (position, is_in_conflict)
    }

    /// Effects that a switch hides fit the data only in a narrow range of their spread, which a vague prior seldom hits.
    fn climb_across_spreads(&mut self) {
        let (axes, labels) = (self.terrain.landscape.axes.clone(), self.terrain.landscape.labels.clone());
        let base = self.summits.first().map_or(&self.origin, |best| &best.position).clone();
        for is_on in [false, true] {
            let summit_at = |spread: f64| {
                let mut position = base.clone();
                for (x, axis) in position.iter_mut().zip(axes.iter()) {
                    match axis.purpose {
                        Purpose::SpreadOfEffects => *x = spread,
                        Purpose::Location if !axis.is_natural => *x = 0.0,
                        _ => {}
                    }
                }
                for (x, label) in position[axes.len()..].iter_mut().zip(labels.iter()) {
                    *x = if is_on { (label.count - 1) as f64 } else { 0.0 };
                }
                let height = self.climb(&mut position, Hold::Labels);
                height.is_finite().then(|| self.measure(position, height))
            };
            let best = SPREADS.into_iter().filter_map(summit_at).max_by(|a, b| a.log_mass.total_cmp(&b.log_mass));
            if let Some(best) =
                best.filter(|best| self.summits.iter().all(|known| known.distance(&best.position) > 2.0))
            {
                self.keep(best);
            }
        }
    }

    /// The summit in the labelling that is aimed at.
    pub(super) fn folded(&mut self, summit: Summit) -> Summit {
        let mut state = self.state_at(&summit.position);
        if self.terrain.relabelling.fold(&mut state).is_empty() {
            return summit;
        }
        let position = self.terrain.landscape.read(&mut state, &mut self.rng);
        Summit { is_shelf: summit.is_shelf, is_kept: summit.is_kept, ..self.measure(position, summit.height) }
    }

    /// Possible positions about a summit, no further out than its bulk.
    fn positions_about(&mut self, summit: &Summit) -> Vec<Vec<f64>> {
        let one = |_| {
            let mut position = summit.position.clone();
            summit.shape.draw(&mut position, &mut Vec::new(), &mut self.rng);
            for _ in 0..8 {
                if self.height(&position) > summit.height - 3.0 - position.len() as f64 {
                    return position;
                }
                let dim = summit.widths.len();
                position.iter_mut().zip(&summit.position).for_each(|(x, top)| *x = x.midpoint(*top));
                position[dim..].copy_from_slice(&summit.position[dim..]);
            }
            summit.position.clone()
        };
        (0..STARTS).map(one).collect()
    }

    fn states_at(&mut self, positions: &[Vec<f64>]) -> Vec<Vec<f64>> {
        positions.iter().map(|position| self.state_at(position)).collect()
    }

    /// Searches, and returns the summits that matter, in one labelling, and whether the search came to its end.
    pub(super) fn find(&mut self, kernels: &[Box<dyn Kernel>], base: &[f64], effort: f64) -> (Vec<Summit>, bool) {
        let (at_data, is_in_conflict) = self.at_data();
        self.holds_effects = self.has_effects() && !kernels.is_empty();
        let starts = [self.origin.clone(), at_data];
        for mut start in starts.into_iter().take(if self.holds_effects && !is_in_conflict { 1 } else { 2 }) {
            if self.holds_effects {
                // From a start that fits nothing, the first sweeps may throw the effects anywhere.
                if !is_in_conflict {
                    self.climb(&mut start, Hold::Nothing);
                }
                start = Trial::new(self, kernels, base, &start).relaxed(self);
            }
            self.climb_from(start);
        }
        if self.holds_effects && self.terrain.has_funnel {
            self.climb_across_spreads();
        }
        // Summits at different spreads cannot be compared by their curvature.
        let are_kept = self.holds_effects && is_in_conflict;
        self.summits.iter_mut().for_each(|summit| summit.is_kept = are_kept);
        let refits = self.holds_effects && !are_kept && !self.terrain.has_funnel;
        let is_finished = (self.is_large() && self.terrain.is_concave_given_spreads && effort <= 1.0)
            || self.run_until_satisfied(refits.then_some((kernels, base)), effort);

        let found = Vec::from_iter(self.summits.iter().filter(|summit| self.matters(summit)).cloned());
        if let Some(best) = found.first().filter(|_| !self.terrain.relabelling.is_empty()) {
            let positions = self.positions_about(best);
            let states = self.states_at(&positions);
            self.terrain.relabelling.aim(&states);
        }
        (found.into_iter().map(|summit| self.folded(summit)).collect(), is_finished)
    }

    /// A component for each summit, weighted by its mass. A shelf counts with the mode of the nearest top.
    pub(super) fn components(summits: &[Summit]) -> Vec<Component> {
        let tops = || summits.iter().enumerate().filter(|(_, summit)| !summit.is_shelf);
        let component = |(place, summit): (usize, &Summit)| {
            let distance = |top: &(usize, &Summit)| summit.distance(&top.1.position);
            let nearest = tops().min_by(|a, b| distance(a).total_cmp(&distance(b))).map_or(place, |top| top.0);
            let weight = (summit.log_mass - summits[0].log_mass).exp();
            Component { weight, mode: Some(nearest), ..summit.shape.clone() }
        };
        summits.iter().enumerate().map(component).collect()
    }

    /// Trials from the best summit, and then from each that is farthest from those before. Each comes with its summit.
    pub(super) fn try_out(
        &mut self,
        summits: &[Summit],
        kernels: &[Box<dyn Kernel>],
        base: &[f64],
    ) -> (Vec<usize>, Vec<Trial>) {
        let mut chosen = vec![0];
        while chosen.len() < summits.len().min(MOST_TRIALS) {
            let gap = |&place: &usize| {
                let distances = chosen.iter().map(|&other| summits[other].distance(&summits[place].position));
                distances.fold(f64::INFINITY, f64::min).ln()
                    + 0.3 * (summits[place].log_mass - summits[0].log_mass).max(-10.0)
            };
            let next =
                (0..summits.len()).filter(|place| !chosen.contains(place)).max_by(|a, b| gap(a).total_cmp(&gap(b)));
            chosen.extend(next);
        }
        let run = |&place: &usize| {
            let mut trial = Trial::new(self, kernels, base, &summits[place].position);
            trial.tune(self);
            trial.extend(self, TRIAL_DRAWS.0);
            trial
        };
        let mut trials: Vec<Trial> = chosen.iter().map(run).collect();
        // Trials in one mode differ too, while they are short beside the slow drift of a spread.
        if self.holds_effects && !trials.iter().all(|trial| trial.agrees_with(&trials[0], summits[0].widths.len())) {
            trials.iter_mut().for_each(|trial| trial.extend(self, 4 * TRIAL_DRAWS.0));
        }
        (chosen, trials)
    }

    /// Components fitted to the trials that differ, and those of the summits near which no trial has stayed.
    pub(super) fn components_from(
        &mut self,
        summits: &[Summit],
        chosen: &[usize],
        trials: Vec<Trial>,
    ) -> Vec<Component> {
        let (dim, mut components) = (summits[0].widths.len(), Self::components(summits));
        let mut distinct: Vec<(Trial, Component)> = Vec::new();
        for (&place, mut trial) in chosen.iter().zip(trials) {
            if distinct.iter().all(|other| !trial.agrees_with(&other.0, dim)) {
                trial.extend(self, (TRIAL_DRAWS.1 * summits[0].position.len()).max(10 * TRIAL_DRAWS.0).min(3000));
                let shape = Component { weight: 1.0, mode: components[place].mode, ..trial.shape(&summits[place]) };
                distinct.push((trial, shape));
            }
        }
        let (mut standard, reach) = (Vec::new(), 3.0 * dim as f64 + 10.0);
        components.retain(|one| {
            let mut covers = |fitted: &Component| {
                let is_likely = |(own, shares): (&Vec<f64>, &Vec<f64>)| polya_math::dense::dot(own, shares) > 0.15;
                fitted.standardise(&one.centre, &mut standard) < reach
                    && one.log_volume() - fitted.log_volume() > -0.5 * reach.sqrt() - 0.3 * dim as f64
                    && one.shares.iter().zip(&fitted.shares).all(is_likely)
            };
            !distinct.iter().any(|fitted| covers(&fitted.1))
        });
        components.truncate(MOST_TRIALS);
        distinct.into_iter().map(|fitted| fitted.1).chain(components).collect()
    }

    fn has_effects(&self) -> bool {
        self.terrain.landscape.axes.iter().any(|axis| axis.purpose == Purpose::SpreadOfEffects)
    }

    /// Whether its summits tell little of its bulk.
    pub(super) fn is_large(&self) -> bool {
        self.terrain.landscape.width() > FEW_COORDINATES || self.has_effects()
    }
}

/// `kernels` are the plan's own, and `start` is a state that they can start from. `effort` multiplies every budget.
pub fn survey(
    terrain: &mut Terrain,
    kernels: &[Box<dyn Kernel>],
    start: &[f64],
    effort: f64,
    jumps: bool,
    rng: Rng,
) -> Survey {
    let mut search = Search::new(terrain, start, rng);
    if search.terrain.is_concave_given_spreads && search.is_large() && !search.at_data().1 {
        return Survey::default();
    }
    let (summits, is_finished) = search.find(kernels, start, effort);
    let Some(best) = summits.first() else { return Survey::default() };
    let relabelling = search.terrain.relabelling.clone();
    let mut survey = Survey { relabelling: Some(relabelling.clone()), ..Survey::default() };
    let has_funnel = search.terrain.has_funnel;
    if !(search.has_met_others || summits.len() > 1 || has_funnel) {
        return survey;
    }

    let mut positions = search.positions_about(best);
    let too_low = best.height - 10.0 - best.position.len() as f64;
    let mut moves = Moves { relabelling, rescue: Some((best.position.clone(), too_low)), ..Moves::default() };
    if jumps && (summits.len() > 1 || has_funnel) {
        search.draw_from_prior(200);
        moves.axes = AxisJumps::new(&mut search);
        let mut components = Some(Search::components(&summits));
        if search.is_large() {
            moves.mirrors = Mirrors::between(&mut search, &summits);
            let mut kernels = kernels.to_vec();
            let simple = Moves { axes: moves.axes.clone(), mirrors: moves.mirrors.clone(), ..Moves::default() };
            kernels.push(Box::new(ModeJumps::new(search.terrain.landscape.clone(), simple)));
            let (chosen, trials) = search.try_out(&summits, &kernels, start);
            if search.terrain.class_labels >= MIXTURE.0 {
                let own: f64 = trials.iter().map(|trial| trial.cost(kernels.len() - 1)).sum();
                moves.budget = Some(MIXTURE.1 * own / trials.len() as f64);
            }
            let agree = trials.iter().all(|trial| trial.agrees_with(&trials[0], best.widths.len()));
            let shares = shares_if_all_visited(&trials, &summits).filter(|_| !has_funnel);
            // A hundred draws seldom agree on the spread of a coordinate that changes its sign now and then.
            let are_mirrored = shares.is_some()
                && !moves.mirrors.is_empty()
                && trials.iter().all(|trial| trial.agrees_with(&trials[0], 0));
            // With the spreads of effects held, a summit's mass is no guide to how often it should be visited.
            let mixes = are_mirrored || (agree && (shares.is_some() || (search.holds_effects && !has_funnel)));
            survey.weights = shares.filter(|_| are_mirrored).unwrap_or_default();
            positions = trials.iter().filter_map(|trial| trial.draws.last().cloned()).collect();
            components = (!mixes).then(|| search.components_from(&summits, &chosen, trials));
        }
        moves.cover = components.and_then(|components| search.cover(components, effort));
        // A wide mode may have a lower density than a poor one.
        moves.rescue = None;
    }
    if let Some(cover) = &moves.cover {
        positions = cover.annealed.sample(STARTS, &mut search.rng).into_iter().map(|walker| walker.position).collect();
        // Among many hidden effects the components overlap, and it is the indicator's own mean that gives the weights.
        if !(has_funnel && search.is_large()) {
            survey.weights.clone_from(&cover.weights);
        }
        survey.has_tail = !search.is_large() && cover.weights.iter().any(|&weight| weight > BULK);
        survey.rungs = cover.annealed.betas.len();
        if cover.trips > 1.0 && is_finished && !search.is_large() && summits.len() <= 2 {
            moves.axes = AxisJumps::default();
        }
        if cover.trips < FEWEST_TRIPS && summits.len() > 1 && cover.weights.iter().all(|&one| one < 1.0 - LEAST_WEIGHT)
        {
            survey.shortfall = Some(Shortfall::Tempering);
        } else if !is_finished && moves.axes.is_empty() {
            survey.shortfall = Some(Shortfall::Search);
        }
    }
    survey.weights.retain(|&weight| weight >= LEAST_WEIGHT);
    survey.weights.sort_by(|a, b| b.total_cmp(a));
    survey.has_mirrors = !moves.mirrors.is_empty();
    survey.has_axis_jumps = !moves.axes.is_empty();
    survey.has_more = survey.has_axis_jumps && (!is_finished || (survey.rungs == 0 && summits.len() > MOST_TRIALS));
    survey.starts = search.states_at(&positions);
    survey.kernel = Some(ModeJumps::new(search.terrain.landscape.clone(), moves));
    survey
}

/// For a model that is too large to survey: the state in which the locations fit the data, if their prior is far from that.
pub fn data_start(terrain: &mut Terrain, start: &[f64], rng: Rng) -> Option<Vec<f64>> {
    let mut search = Search::new(terrain, start, rng);
    let (position, is_in_conflict) = search.at_data();
    is_in_conflict.then(|| search.state_at(&position))
}

/// The states at the summits that a search finds, the highest first, and one for each labelling.
pub fn summits(terrain: &mut Terrain, start: &[f64], effort: f64, rng: Rng) -> Vec<Vec<f64>> {
    let mut search = Search::new(terrain, start, rng);
    search.find(&[], start, effort);
    let mut tops = Vec::from_iter(search.summits.iter().filter(|summit| !summit.is_shelf).cloned());
    tops.sort_by(|a, b| b.height.total_cmp(&a.height));
    tops.iter().map(|top| search.state_at(&top.position)).collect()
}
