//! Watches which parameters a collapsed chain's executions use.
//!
//! A parameter that the execution does not use is drawn from its prior, and so seldom fits the data.
//! The chain can then stay away from the branch that uses it, however probable that branch is.

use super::parameters::Parameters;

/// A parameter is neglected if it comes back into use fewer times than this, and waits this many sweeps for each.
const FEW_RETURNS: usize = 25;
const LONG_WAIT: usize = 50;

struct Watched {
    /// The factors that depend on it.
    factors: Vec<u32>,
    is_idle: bool,
    idle_sweeps: usize,
    returns: usize,
}

#[derive(Default)]
pub(super) struct Usage {
    watched: Vec<Watched>,
    /// By the tape's node: the last sweep whose execution had that factor.
    last_seen: Vec<usize>,
    sweeps: usize,
}

impl Usage {
    /// `factors` are those of all the executions, on a tape of `nodes` nodes.
    pub fn new(parameters: &Parameters, factors: impl Iterator<Item = u32>, nodes: usize) -> Usage {
        let mut is_factor = vec![false; nodes];
        factors.for_each(|node| is_factor[node as usize] = true);
        let watch = |dependents: &[u32]| {
            let factors: Vec<u32> = dependents.iter().copied().filter(|&node| is_factor[node as usize]).collect();
            (!factors.is_empty()).then_some(Watched { factors, is_idle: false, idle_sweeps: 0, returns: 0 })
        };
        Usage { watched: parameters.dependents().filter_map(watch).collect(), last_seen: vec![0; nodes], sweeps: 0 }
    }

    /// `terms` are the factors of one sweep's execution.
    pub fn record(&mut self, terms: &[u32]) {
        if self.watched.is_empty() {
            return;
        }
        self.sweeps += 1;
        terms.iter().for_each(|&node| self.last_seen[node as usize] = self.sweeps);
        for watched in &mut self.watched {
            let is_idle = watched.factors.iter().all(|&node| self.last_seen[node as usize] != self.sweeps);
            watched.returns += usize::from(watched.is_idle && !is_idle);
            watched.idle_sweeps += usize::from(is_idle);
            watched.is_idle = is_idle;
        }
    }

    pub fn neglects_some(&self) -> bool {
        self.watched.iter().any(|one| one.returns < FEW_RETURNS && one.idle_sweeps >= LONG_WAIT * one.returns.max(1))
    }
}
