//! One Markov chain: a state, and the kernels that sweep over it.

use std::sync::Arc;

use polya_dist::Rng;
use polya_graph::UnknownId;

use crate::contest::{Standings, Terms};
use crate::{Challenger, Kernel, Relabelling, Statistics, Verdict, Watched, decode, encode};

/// How often the favourite's states are checked for digits that another plan would lose.
const SWEEPS_BETWEEN_CHECKS: u64 = 8;

#[derive(Clone)]
pub struct Chain {
    state: Vec<f64>,
    /// Turns the state into the one that is reported, which is kept beside it.
    view: Option<(Relabelling, Vec<f64>)>,
    /// The favourite's kernels, then those of the challengers.
    kernels: Vec<Box<dyn Kernel>>,
    terms: Arc<Terms>,
    standings: Standings,
    rng: Rng,
    sweeps: u64,
    least_warmup: u64,
}

/// What a chain's warm-up may choose from, and how it judges.
#[derive(Default)]
pub struct Contest {
    pub challengers: Vec<Challenger>,
    /// With none, nothing is measured.
    pub watched: Vec<Watched>,
    pub draw_cost: f64,
    /// The sweeps that the favourite makes at least before it is judged.
    pub least_warmup: u64,
}

/// The bytes are not the saved state of a chain of this plan.
#[derive(Debug)]
pub struct ForeignState;

impl Chain {
    pub fn new(state: Vec<f64>, mut kernels: Vec<Box<dyn Kernel>>, rng: Rng, contest: Contest) -> Chain {
        let Contest { challengers, watched, draw_cost, least_warmup } = contest;
        let terms = Terms::new(&mut kernels, challengers, watched, draw_cost);
        Chain { state, view: None, kernels, standings: Standings::new(&terms), terms, rng, sweeps: 0, least_warmup }
    }

    /// Says that the posterior has a far part which warm-up may be too short to meet, and which the favourite may find hard.
    pub fn suspect_trouble(&mut self) {
        self.standings.is_suspect = true;
    }

    /// A copy that goes its own way from here.
    pub fn fork(&self, rng: Rng) -> Chain {
        Chain { rng, ..self.clone() }
    }

    /// Makes it report its states in one labelling.
    pub fn relabelled(mut self, relabelling: &Relabelling) -> Chain {
        self.view = (!relabelling.is_empty()).then(|| (relabelling.clone(), Vec::new()));
        self.update_view();
        self
    }

    fn update_view(&mut self) {
        if let Some((relabelling, view)) = &mut self.view {
            view.clone_from(&self.state);
            relabelling.fold(view);
        }
    }

    /// Makes one sweep in warm-up, and after it as many as the contest has chosen.
    pub fn step(&mut self) -> Statistics {
        polya_watch::poll(self.state.len());
        let mut statistics = Statistics::default();
        let lineup = &self.terms.entries[self.standings.running].lineup;
        for _ in 0..self.standings.repeats {
            for &place in lineup {
                self.kernels[place].step(&mut self.state, &mut self.rng, &mut statistics);
            }
        }
        self.sweeps += 1;
        if !self.standings.is_settled {
            self.judge(statistics.divergent || statistics.left_support);
        }
        self.update_view();
        statistics
    }

    fn running(&self) -> impl Iterator<Item = &Box<dyn Kernel>> {
        self.terms.entries[self.standings.running].lineup.iter().map(|&place| &self.kernels[place])
    }

    /// About how many simple operations the latest step took.
    pub fn cost(&self) -> f64 {
        f64::from(self.standings.repeats) * self.running().map(|kernel| kernel.cost()).sum::<f64>()
    }

    fn is_tuned(&self) -> bool {
        self.sweeps >= self.least_warmup && self.running().all(|kernel| kernel.is_adapted())
    }

    /// Gives the contest the latest sweep.
    fn judge(&mut self, has_failed: bool) {
        let entry = self.standings.running;
        self.standings.remaining = self.standings.remaining.map(|steps| steps.saturating_sub(1));
        let mut is_outdone = false;
        if entry == 0 {
            for reserve in &mut self.kernels[self.terms.entries[0].lineup.len()..] {
                self.standings.is_suspect |= reserve.foresees_trouble(&mut self.state);
                is_outdone |= reserve.is_needed();
            }
        }
        if is_outdone || self.running().any(|kernel| kernel.withdraws()) {
            self.standings.withdraw(&self.terms);
        } else {
            let (operations, is_tuned) = (self.running().map(|kernel| kernel.cost()).sum(), self.is_tuned());
            self.standings.note(&self.terms, &self.state, operations, has_failed, is_tuned);
        }
        // Another plan would miss the part of the posterior that values cannot hold, or be thrown out of it.
        if self.standings.running > 0 || entry > 0 || self.sweeps.is_multiple_of(SWEEPS_BETWEEN_CHECKS) {
            for holder in [0].into_iter().chain((entry > 0).then_some(entry)) {
                let mut lineup = self.terms.entries[holder].lineup.iter();
                let is_too_fine = || lineup.any(|&place| self.kernels[place].is_finer_than_values(&self.state));
                self.standings.withdraw_other_plans(&self.terms, holder, is_too_fine);
            }
        }
        self.hand_over(entry);
        if self.standings.has_grown_dear() {
            self.terms.entries[self.standings.running].lineup.iter().for_each(|&place| self.kernels[place].hurry());
        }
    }

    /// Tells the kernels that have been idle under `last` what they have missed.
    fn hand_over(&mut self, last: usize) {
        let [before, now] = [last, self.standings.running].map(|entry| &self.terms.entries[entry].lineup);
        for &place in now.iter().filter(|place| last != self.standings.running && !before.contains(place)) {
            self.kernels[place].moved(&self.state);
            self.standings.remaining.into_iter().for_each(|steps| self.kernels[place].plan_warmup(steps as usize));
        }
    }

    /// Says that [`finish_adaptation`](Self::finish_adaptation) will come after this many more steps.
    pub fn plan_warmup(&mut self, steps: usize) {
        let entry = self.standings.running;
        self.standings.remaining = Some(steps as u64);
        self.terms.entries[entry].lineup.iter().for_each(|&place| self.kernels[place].plan_warmup(steps));
        if self.running().any(|kernel| kernel.withdraws()) {
            self.standings.withdraw(&self.terms);
            self.hand_over(entry);
        }
    }

    /// Lets each step after warm-up make as many sweeps as a run of the usual length needs, within a budget.
    pub fn fill_steps(&mut self) {
        self.standings.fills_steps = true;
    }

    /// Whether warm-up may end. It always comes true.
    pub fn is_adapted(&self) -> bool {
        self.standings.is_settled && self.sweeps >= self.least_warmup
    }

    pub fn verdict(&self) -> Verdict {
        let entry = Some(self.standings.running).filter(|&entry| entry > 0).map(|entry| &self.terms.entries[entry]);
        Verdict { kept: entry.map(|entry| (entry.rule, entry.method.clone())), sweeps_per_step: self.standings.repeats }
    }

    pub fn sweeps(&self) -> u64 {
        self.sweeps
    }

    /// Only later steps leave the posterior invariant.
    pub fn finish_adaptation(&mut self) {
        let entry = self.standings.running;
        let is_ready = |&place: &usize| self.kernels[place].is_ready();
        self.standings.close(&self.terms, self.terms.entries[0].lineup.iter().all(is_ready));
        self.hand_over(entry);
        self.kernels.iter_mut().for_each(|kernel| kernel.finish_adaptation());
    }

    /// The model's unknowns by number, and then what planning has added. Only those that kernels hold are current.
    pub fn values(&self) -> &[f64] {
        self.view.as_ref().map_or(&self.state, |(_, view)| view)
    }

    /// Puts unknowns at other values, which must have a positive density.
    pub fn move_to(&mut self, values: &[(UnknownId, f64)]) {
        values.iter().for_each(|&(id, value)| self.state[id as usize] = value);
        self.kernels.iter_mut().for_each(|kernel| kernel.moved(&self.state));
        self.update_view();
    }

    pub fn save(&self) -> Vec<u8> {
        let kernels: Vec<Vec<u8>> = self.kernels.iter().map(|kernel| kernel.save()).collect();
        encode(&(&self.state, &self.rng, self.sweeps, &self.standings, kernels))
    }

    /// Goes on from a saved chain of the same plan, exactly as that would have. A failure changes nothing.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), ForeignState> {
        let (state, rng, sweeps, standings, saved): (Vec<f64>, Rng, u64, Standings, Vec<Vec<u8>>) =
            decode(bytes).ok_or(ForeignState)?;
        if state.len() != self.state.len() || saved.len() != self.kernels.len() || !standings.are_for(&self.terms) {
            return Err(ForeignState);
        }
        let mut kernels = self.kernels.clone();
        for (kernel, saved) in kernels.iter_mut().zip(&saved) {
            kernel.restore(saved, &state).ok_or(ForeignState)?;
        }
        (self.state, self.kernels, self.rng, self.sweeps) = (state, kernels, rng, sweeps);
        self.update_view();
        self.standings = standings;
        Ok(())
    }
}
