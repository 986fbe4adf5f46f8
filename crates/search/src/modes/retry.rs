//! When a search starts again. A growth curve with a random rate needs it: from most starts the curve is flat, and the
//! spreads that are learnt there suit no better fit.

use polya_dist::draw;
use polya_math::dense::add_scaled;

use super::Purpose;
use super::climb::Hold;
use super::search::Search;
use super::trials::Trial;
use polya_infer::Kernel;

const MOST_SEARCHES: usize = 3;
/// A summit that is this much higher than the first may call for other spreads.
const FAR_BETTER: f64 = 10.0;
/// A prior is vague if its standard deviation is over the first, and a summit keeps it if it has the second share of that.
const PLATEAU: (f64, f64) = (20.0, 0.2);
/// The starts on a plateau, and how far from zero they lie. As logs, that spans any usual unit.
const CROSSINGS: (usize, f64) = (32, 14.0);

/// The kernels that learn the held spreads afresh, and a state that they accept.
type Learner<'a> = (&'a [Box<dyn Kernel>], &'a [f64]);

impl Search<'_> {
    /// The locations with vague priors of which the data seem to say nothing at the best summit, as when a curve has
    /// saturated. Effects that only follow such a location are not among them.
    fn plateau(&mut self) -> Vec<usize> {
        let (axes, is_concave) = (self.terrain.landscape.axes.clone(), self.terrain.is_concave_given_spreads);
        let best = self.summits.first().filter(|best| best.position.len() == axes.len() && !is_concave);
        let Some(factor) = best.map(|best| best.shape.factor.clone()) else { return Vec::new() };
        let is_flat = |&place: &usize| {
            let scale = self.prior_scale(place);
            scale > PLATEAU.0 && factor[place * (axes.len() + 1)] > PLATEAU.1 * scale
        };
        (0..axes.len()).filter(|&place| axes[place].purpose == Purpose::Location).filter(is_flat).collect()
    }

    /// Climbs from places on any plateau where its locations are modest, each with the effects that follow it.
    fn cross_plateau(&mut self) {
        let (flat, Some(best)) = (self.plateau(), self.summits.first().cloned()) else { return };
        for _ in 0..if flat.is_empty() { 0 } else { CROSSINGS.0 } {
            let mut start = best.position.clone();
            for &place in &flat {
                let column = &best.shape.factor[place * start.len()..][..start.len()];
                let step = (CROSSINGS.1 * (2.0 * draw::uniform(&mut self.rng) - 1.0) - start[place]) / column[place];
                add_scaled(&mut start, step, column);
            }
            if self.climb_from(start).is_some_and(|summit| summit.height > best.height + FAR_BETTER) {
                break;
            }
        }
    }

    /// As [`run`](Self::run), and again while the best summit is in doubt.
    pub(super) fn run_until_satisfied(&mut self, learner: Option<Learner>, effort: f64) -> bool {
        for _ in 1..MOST_SEARCHES {
            let first = self.summits.first().map_or(f64::NEG_INFINITY, |first| first.height);
            let is_finished = self.run(effort);
            self.cross_plateau();
            let highest = self.summits.iter().max_by(|a, b| a.height.total_cmp(&b.height));
            let Some((height, mut start)) = highest.map(|best| (best.height, best.position.clone())) else {
                return is_finished;
            };
            let is_on_plateau = !self.plateau().is_empty();
            if !(is_on_plateau || (learner.is_some() && height > first + FAR_BETTER)) {
                return is_finished;
            }
            let Some((kernels, base)) = learner else { continue };
            if is_on_plateau {
                // The spread of effects that no data reach may have drifted anywhere.
                let axes = self.terrain.landscape.axes.iter().enumerate();
                let spreads = axes.filter(|(_, axis)| axis.purpose == Purpose::SpreadOfEffects);
                spreads.for_each(|(place, _)| start[place] = self.origin[place]);
                self.climb(&mut start, Hold::Nothing);
            }
            let start = Trial::new(self, kernels, base, &start).relaxed(self);
            self.summits.clear();
            self.peaks.iter_mut().for_each(Vec::clear);
            self.climb_from(start);
        }
        self.run(effort)
    }
}
