//! The contest in warm-up, which chooses among ways of sweeping and then how many sweeps to make for each draw.
//!
//! Each entry is a whole sweep, and its price is the operations that an effective draw takes. A short trial understates
//! that price, so the search is best-first: the entry that looks cheapest runs on, until its price can be believed or
//! another looks cheaper. A challenger that has never run looks as cheap as it could hope to be, so it is compiled and
//! tried only if the favourite shows trouble. Operations are counted and the clock is never read, so a seed fixes the
//! verdict.

mod price;
mod record;
mod series;

use std::sync::Arc;

use polya_graph::UnknownId;
use serde::{Deserialize, Serialize};

pub use self::price::{Repeatable, draw_cost};
use self::record::Record;
use self::series::Measure;
use crate::Kernel;
use crate::limits::{
    CHALLENGER_HANDICAP, CHALLENGER_TUNING, FAVOURITE_TUNING, FEWEST_STEPS_FOR_TRIAL, LONGEST_TUNING, MEASURED_DRAWS,
    MEASURED_SHARE, MEASURING_BUDGET, MOST_CHEAP_REPEATS, NARROWEST_SHARE, TROUBLE_PENALTY, UNDERSTATEMENT,
    UNTUNED_SHARE,
};

/// Another way of sweeping, as a change to the favourite's kernels.
#[derive(Clone)]
pub struct Challenger {
    pub rule: &'static str,
    pub method: String,
    /// The operations for an effective draw that it could hope for.
    pub hope: f64,
    /// Whether it reaches the places where the favourite's trajectories fail.
    pub mends_failures: bool,
    /// Whether it is another plan, which gets the unknowns' values and not the favourite's coordinates.
    pub is_foreign: bool,
    /// The places of the kernels that it does without.
    pub drops: Vec<usize>,
    /// Its own kernels, each with the place of the kernel that it follows.
    pub adds: Vec<(usize, Box<dyn Kernel>)>,
}

/// An unknown whose mixing is measured.
#[derive(Clone, Copy)]
pub struct Watched {
    pub id: UnknownId,
    pub is_discrete: bool,
}

pub(crate) struct Entry {
    pub rule: &'static str,
    pub method: String,
    hope: f64,
    mends_failures: bool,
    is_foreign: bool,
    /// The places of its kernels, in the order of a sweep.
    pub lineup: Vec<usize>,
}

/// What never changes in a contest. The favourite is the first entry.
pub(crate) struct Terms {
    pub entries: Vec<Entry>,
    watched: Vec<Watched>,
    draw_cost: f64,
}

/// What warm-up has chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The rule and method of the challenger that was kept, if one was.
    pub kept: Option<(&'static str, String)>,
    pub sweeps_per_step: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Standings {
    records: Vec<Record>,
    /// The entry that makes the sweeps.
    pub running: usize,
    pub is_settled: bool,
    /// Whether a kernel that is held in reserve foresees trouble for the favourite.
    pub is_suspect: bool,
    /// The steps left of a warm-up of set length.
    pub remaining: Option<u64>,
    /// Whether sweeps are repeated until draws are worth trusting, and not only while that is cheaper.
    pub fills_steps: bool,
    pub repeats: u32,
}

impl Terms {
    /// Appends the challengers' kernels to the favourite's.
    pub fn new(
        kernels: &mut Vec<Box<dyn Kernel>>,
        challengers: Vec<Challenger>,
        watched: Vec<Watched>,
        draw_cost: f64,
    ) -> Arc<Terms> {
        let own = 0..kernels.len();
        let favourite = Entry {
            rule: "",
            method: String::new(),
            hope: 0.0,
            mends_failures: false,
            is_foreign: false,
            lineup: own.clone().collect(),
        };
        let mut entries = vec![favourite];
        for Challenger { rule, method, hope, mends_failures, is_foreign, drops, mut adds } in challengers {
            let mut lineup = Vec::new();
            for place in own.clone() {
                lineup.extend(Some(place).filter(|place| !drops.contains(place)));
                for (_, kernel) in adds.extract_if(.., |(after, _)| *after == place) {
                    lineup.push(kernels.len());
                    kernels.push(kernel);
                }
            }
            entries.push(Entry { rule, method, hope: hope + draw_cost, mends_failures, is_foreign, lineup });
        }
        Arc::new(Terms { entries, watched, draw_cost })
    }
}

impl Standings {
    pub fn new(terms: &Terms) -> Standings {
        Standings {
            records: vec![Record::new(terms.watched.len()); terms.entries.len()],
            running: 0,
            is_settled: terms.watched.is_empty(),
            is_suspect: false,
            remaining: None,
            fills_steps: false,
            repeats: 1,
        }
    }

    /// Whether these could have been saved under `terms`.
    pub fn are_for(&self, terms: &Terms) -> bool {
        let count = terms.watched.len();
        let is_whole = |measure: &Measure| measure.times.len() == count && measure.widths.len() == count;
        self.records.len() == terms.entries.len()
            && self.running < self.records.len()
            && self.repeats > 0
            && self.records.iter().all(|record| record.series.is_for(count) && record.measure.iter().all(is_whole))
    }

    pub fn has_run(&self, entry: usize) -> bool {
        self.records[entry].series.sweeps > 0
    }

    pub fn has_grown_dear(&self) -> bool {
        self.records[self.running].is_dear()
    }

    /// Takes in a sweep of the running entry.
    pub fn note(&mut self, terms: &Terms, state: &[f64], operations: f64, has_failed: bool, is_tuned: bool) {
        let record = &mut self.records[self.running];
        record.series.push(operations, has_failed, terms.watched.iter().map(|watched| state[watched.id as usize]));
        if record.update(is_tuned) || record.tuned_at.is_none() {
            self.choose(terms);
        }
    }

    /// Rules the running entry out.
    pub fn withdraw(&mut self, terms: &Terms) {
        self.records[self.running].is_withdrawn = true;
        self.choose(terms);
    }

    /// Rules out the entries of any other plan than that of `kept`, if some are left and `is_due` says so.
    pub fn withdraw_other_plans(&mut self, terms: &Terms, kept: usize, is_due: impl FnOnce() -> bool) {
        let is_other = |entry: usize| terms.entries[entry].is_foreign != terms.entries[kept].is_foreign;
        let others = (0..self.records.len()).filter(|&entry| is_other(entry) && !self.records[entry].is_withdrawn);
        let others = Vec::from_iter(others);
        if !others.is_empty() && is_due() {
            others.into_iter().for_each(|entry| self.records[entry].is_withdrawn = true);
            self.choose(terms);
        }
    }

    fn choose(&mut self, terms: &Terms) {
        self.running = self.cheapest(terms, |entry| self.has_run(entry) || self.may_try()).unwrap_or(0);
        self.is_settled = self.is_proven(terms, self.running);
    }

    fn may_try(&self) -> bool {
        let has_time = self.remaining.is_none_or(|steps| steps >= FEWEST_STEPS_FOR_TRIAL);
        // A few sweeps can make a sound favourite look slow.
        let is_known = self.records[0].measure.as_ref().is_none_or(|measure| measure.sweeps >= 40.0);
        (has_time && is_known) || self.records[0].is_withdrawn
    }

    fn cheapest(&self, terms: &Terms, is_eligible: impl Fn(usize) -> bool) -> Option<usize> {
        let eligible = (0..self.records.len()).filter(|&entry| !self.records[entry].is_withdrawn && is_eligible(entry));
        eligible.map(|entry| (entry, self.price(terms, entry))).min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
    }

    /// The least that an effective draw may cost, from what is known so far.
    fn price(&self, terms: &Terms, entry: usize) -> f64 {
        let (record, Entry { hope, mends_failures, .. }) = (&self.records[entry], &terms.entries[entry]);
        let of_tuning =
            hope.max(record.series.operations / if entry == 0 { FAVOURITE_TUNING } else { CHALLENGER_TUNING });
        let Some(measure) = &record.measure else { return of_tuning };
        let is_in_trouble = (measure.fails_often() && !mends_failures) || (entry == 0 && self.is_suspect);
        let price = Repeatable::sweep(terms.draw_cost, measure.cost, self.time(terms, measure)).least_price();
        if record.tuned_at.is_none() {
            return of_tuning.max(UNTUNED_SHARE * price);
        }
        let is_believed = |measure: &Measure| measure.bears_out(self.time(terms, measure));
        let is_any_believed = || self.records.iter().filter_map(|other| other.measure.as_ref()).any(is_believed);
        let is_understated =
            measure.sweeps * measure.cost >= MEASURING_BUDGET && !is_believed(measure) && is_any_believed();
        let price = price * if is_understated { UNDERSTATEMENT } else { 1.0 };
        price * if is_in_trouble { TROUBLE_PENALTY } else { 1.0 } * if entry == 0 { 1.0 } else { CHALLENGER_HANDICAP }
    }

    /// The autocorrelation time of the slowest unknown. An entry that is stuck in a corner of the posterior mixes well
    /// within it, so one that covers far less of an unknown's range than another entry does counts as slow.
    fn time(&self, terms: &Terms, measure: &Measure) -> f64 {
        // While others move, a continuous unknown that stays put is pinned by a constraint and not stuck.
        let is_alive = terms.watched.iter().zip(&measure.widths).any(|(of, &width)| !of.is_discrete && width > 0.0);
        let time = |(place, watched): (usize, &Watched)| {
            let others = self.records.iter().filter_map(|record| record.measure.as_ref());
            let widest = others.map(|other| other.widths[place]).fold(0.0, f64::max);
            let (time, width) = (measure.times[place], measure.widths[place]);
            match time.is_nan() {
                true if (watched.is_discrete || is_alive) && widest == 0.0 => 1.0,
                true => measure.sweeps,
                false if watched.is_discrete => time,
                false => (time.max(1.0) * (NARROWEST_SHARE * widest / width).max(1.0).powi(2)).min(measure.sweeps),
            }
        };
        measure.slowest(&Vec::from_iter(terms.watched.iter().enumerate().map(time)))
    }

    /// Whether the cheapest entry's price is believed, or has had all the measuring that it can be given.
    fn is_proven(&self, terms: &Terms, entry: usize) -> bool {
        let record = &self.records[entry];
        let Some(measure) = record.tuned_at.and(record.measure.as_ref()) else { return record.is_withdrawn };
        let others = || (0..self.records.len()).filter(|&other| other != entry && !self.records[other].is_withdrawn);
        let untried = || others().filter(|&other| !self.has_run(other)).map(|other| terms.entries[other].hope);
        if untried().any(|hope| hope < self.price(terms, entry)) && self.remaining.is_none() {
            return false;
        }
        // A series that is too short gives a price of about a quarter of what it took, however slow the entry is.
        let spent = |measure: &Measure| measure.sweeps * measure.cost;
        let by_others =
            others().filter_map(|other| self.records[other].measure.as_ref()).map(spent).fold(0.0, f64::max);
        let to_rule_out_trouble = 5.0 * untried().reduce(f64::min).unwrap_or(0.0);
        let has_had_enough = spent(measure) >= MEASURING_BUDGET.max(by_others).max(to_rule_out_trouble);
        // A short series of a slow entry can pass for a fast one, and a long contest shows that the posterior is hard.
        let by_all: f64 = self.records.iter().map(|record| record.series.operations).sum();
        let least = if entry == 0 { 0.0 } else { (MEASURED_SHARE * by_all).min(MEASURING_BUDGET) };
        let is_long =
            spent(measure) >= least.max(MEASURED_DRAWS * terms.draw_cost) || measure.sweeps >= LONGEST_TUNING as f64;
        (is_long && measure.bears_out(self.time(terms, measure))) || (has_had_enough && measure.bears_out(1.0))
    }

    /// Ends the contest. If it is not settled, only a challenger whose price is believed can be kept.
    pub fn close(&mut self, terms: &Terms, is_favourite_ready: bool) {
        if !self.is_settled {
            self.records[0].is_withdrawn |= !is_favourite_ready;
            self.records.iter_mut().filter(|record| record.tuned_at.is_some()).for_each(Record::look);
            let is_believed = |measure: &Measure| measure.bears_out(self.time(terms, measure));
            let is_tried = |record: &Record| record.tuned_at.and(record.measure.as_ref()).is_some_and(is_believed);
            let is_eligible = |entry: usize| entry == 0 || is_tried(&self.records[entry]);
            // If the favourite is out, the first challenger is the move that it displaced.
            let can_stand_in = |&entry: &usize| {
                !self.records[entry].is_withdrawn && (self.has_run(entry) || !terms.entries[entry].is_foreign)
            };
            let stand_in = (1..self.records.len()).find(can_stand_in).unwrap_or(0);
            self.running = self.cheapest(terms, is_eligible).unwrap_or(stand_in);
            self.is_settled = true;
        }
        if let Some(measure) = &self.records[self.running].measure {
            let sweep = Repeatable::sweep(terms.draw_cost, measure.cost, self.time(terms, measure));
            let trusted = if self.fills_steps { sweep.trusted_count() } else { 1 };
            self.repeats = sweep.cheapest_count(MOST_CHEAP_REPEATS).max(trusted);
        }
        self.records.iter_mut().for_each(|record| record.series.forget());
    }
}
