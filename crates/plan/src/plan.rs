//! A finished plan, and the chains that follow it.

use std::sync::{Mutex, OnceLock, PoisonError};

use polya_graph::{Graph, Network, Site, UnknownId};
use polya_infer::Chain;

use crate::planner::{Planner, Role};
use crate::start::scout;
use crate::{Fault, RULES, rules, start};

/// Goes up whenever a kernel's saved state changes its layout or meaning, so that an older one is never misread.
pub const REVISION: u32 = 1;

/// What was chosen for some unknowns, in a statistician's words.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub rule: &'static str,
    pub method: String,
    pub reason: String,
    /// The relations whose unknowns these are.
    pub relations: Vec<u32>,
    pub unknowns: usize,
    /// The rules that passed them over, and why.
    pub declined: Vec<(&'static str, String)>,
}

pub struct Plan {
    pub(crate) planner: Planner,
    /// How much of the graph's unknowns a chain's state holds.
    state_len: usize,
    /// Copies of observed sites, with unknowns for their values.
    pub(crate) replicates: Vec<Site>,
    calls_for_trials: OnceLock<bool>,
    scouted: Mutex<Scouted>,
}

/// The latest trial runs, which chains with the same seed and initial values go on from.
#[derive(Default)]
struct Scouted {
    seed: u64,
    inits: Vec<(UnknownId, f64)>,
    trials: Vec<Chain>,
}

/// `without` names rules to leave out; `all` leaves only the fallbacks.
pub fn plan(network: Network, without: &[String]) -> Result<Plan, Fault> {
    plan_with(network, without, false)
}

/// With `pseudo_likelihood`, a wide field with unknown scores is fitted approximately, and not refused.
pub fn plan_with(network: Network, without: &[String], pseudo_likelihood: bool) -> Result<Plan, Fault> {
    if let Some(name) = without.iter().find(|name| *name != "all" && RULES.iter().all(|rule| rule.name != *name)) {
        let names: Vec<&str> = RULES.iter().map(|rule| rule.name).collect();
        let help = Some(format!("the rules are {}; `all` turns every one off", names.join(", ")));
        return Err(Fault { message: format!("there is no rule named `{name}`"), help, site: None });
    }
    let mut planner = Planner::new(network, without);
    planner.fields.allows_pseudo = pseudo_likelihood;
    rules::apply(&mut planner)?;
    Ok(Plan::of(planner))
}

impl Plan {
    pub(crate) fn of(planner: Planner) -> Plan {
        Plan {
            state_len: planner.network.graph.unknown_count(),
            planner,
            replicates: Vec::new(),
            calls_for_trials: OnceLock::new(),
            scouted: Mutex::default(),
        }
    }

    pub fn network(&self) -> &Network {
        &self.planner.network
    }

    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.planner.network.graph
    }

    pub fn steps(&self) -> &[Step] {
        &self.planner.steps
    }

    /// The unknowns that kernels hold. The others are drawn again from these when they are recorded.
    pub fn sampled(&self) -> Vec<UnknownId> {
        self.planner.with_role(Role::Sampled).collect()
    }

    /// A chain at a valid start, which takes `inits` where they are given and possible.
    pub fn chain_at(&self, seed: u64, number: u64, inits: &[(UnknownId, f64)]) -> Result<Chain, Fault> {
        start::chain(&self.planner, self.state_len, inits, polya_dist::rng(seed, number))
    }

    /// As [`chain_at`](Self::chain_at), but if the model may have poor modes, it goes on from a good trial run.
    pub fn chain(&self, seed: u64, number: u64, inits: &[(UnknownId, f64)]) -> Result<Chain, Fault> {
        let planner = &self.planner;
        if !*self.calls_for_trials.get_or_init(|| scout::is_called_for(planner)) {
            return self.chain_at(seed, number, inits);
        }
        let mut scouted = self.scouted.lock().unwrap_or_else(PoisonError::into_inner);
        if scouted.trials.is_empty() || scouted.seed != seed || scouted.inits != inits {
            *scouted = Scouted {
                seed,
                inits: inits.to_vec(),
                trials: scout::promising(planner, self.state_len, seed, inits)?,
            };
        }
        Ok(scouted.trials[number as usize % scouted.trials.len()].fork(polya_dist::rng(seed, number)))
    }
}
