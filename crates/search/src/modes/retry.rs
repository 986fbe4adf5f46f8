//! When a search starts again. A growth curve with a random rate needs it: from most starts the curve is flat, and the
//! spreads that are learnt there suit no better fit.

use super::Purpose;
use super::climb::Hold;
use super::search::Search;
use super::trials::Trial;
use polya_infer::Kernel;

const MOST_SEARCHES: usize = 5;
/// A summit that is this much higher than the first may call for other spreads.
const FAR_BETTER: f64 = 10.0;
/// A prior is vague if its standard deviation is over the first, and a summit keeps it if it has the second share of that.
const PLATEAU: (f64, f64) = (20.0, 0.2);

impl Search<'_> {
    /// Whether the data seem to say nothing of some location with a vague prior, as when a curve has saturated.
    fn is_on_plateau(&mut self) -> bool {
        let axes = self.terrain.landscape.axes.clone();
        let Some(best) = self.summits.first().filter(|best| best.position.len() == axes.len()).cloned() else {
            return false;
        };
        (0..axes.len()).filter(|&place| axes[place].purpose == Purpose::Location).any(|place| {
            let scale = self.prior_scale(place);
            scale > PLATEAU.0 && best.shape.scale(place) > PLATEAU.1 * scale
        })
    }

    /// As [`run`](Self::run), and again while the best summit is in doubt. `learner` has the kernels that learn the held
    /// spreads afresh, and a state that they accept.
    pub(super) fn run_until_satisfied(&mut self, learner: Option<(&[Box<dyn Kernel>], &[f64])>, effort: f64) -> bool {
        for _ in 1..MOST_SEARCHES {
            let first = self.summits.first().map_or(f64::NEG_INFINITY, |first| first.height);
            let is_finished = self.run(effort);
            let highest = self.summits.iter().max_by(|a, b| a.height.total_cmp(&b.height));
            let Some((height, mut start)) = highest.map(|best| (best.height, best.position.clone())) else {
                return is_finished;
            };
            let is_on_plateau = !self.terrain.is_concave_given_spreads && self.is_on_plateau();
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
