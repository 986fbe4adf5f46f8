//! Discrete unknowns that choose between models, where no rule can jump from one to another.
//!
//! The parameters of a model that is not chosen follow their prior. If that is much wider than their posterior, no chain
//! may ever come upon the model, and the chains then agree on a wrong answer.

use polya_graph::{Marks, SiteId, UnknownId};
use rustc_hash::FxHashMap;

use crate::Plan;
use crate::gates::{Across, Gate, gated};
use crate::planner::{Factor, Role};
use crate::rules::SPIKE_SLAB;

/// A longer relation labels things, and some labels are rightly certain.
const LONGEST_RELATION: usize = 3;
const MOST_VALUES: f64 = 20.0;
/// A relation with more unknowns than this for each gated one is a series, whose first label has a statement of its own.
const MOST_PER_GATED: i64 = 10;

impl Plan {
    /// Those whose models have no pseudo-priors, in order.
    pub fn choosers(&mut self) -> Vec<UnknownId> {
        let planner = &mut self.planner;
        let is_fitted = |id: UnknownId| planner.roles[id as usize] != Role::Forward;
        let jumps = Vec::from_iter(planner.steps.iter().filter(|step| step.rule == SPIKE_SLAB));
        let is_candidate = |&id: &UnknownId| {
            let unknown = planner.network.unknowns()[id as usize];
            unknown.discrete && unknown.upper - unknown.lower < MOST_VALUES && is_fitted(id)
        };
        let mut blocks = planner.blocks_of((0..planner.roles.len() as UnknownId).filter(is_candidate));
        blocks.retain(|block| {
            let relation = planner.network.site(block.sites[0]).origin.relation;
            block.unknowns.len() <= LONGEST_RELATION && !jumps.iter().any(|step| step.relations.contains(&relation))
        });
        let mut candidates: Vec<UnknownId> = blocks.into_iter().flat_map(|block| block.unknowns).collect();
        if candidates.is_empty() {
            return candidates;
        }
        candidates.sort_unstable();
        let sites =
            (0..planner.network.site_count() as SiteId).filter(|&id| planner.network.unknowns_of(id).all(is_fitted));
        let factors: Vec<Factor> = sites.map(Factor::Site).collect();
        let network = &mut planner.network;
        let mut gated = gated(network, &factors, &candidates, Across::Anything);
        let chosen = Marks::new(&network.graph, candidates.iter().copied());
        gated.retain(|&(id, _): &(UnknownId, Gate)| {
            !network.unknowns()[id as usize].discrete && !chosen.any(network.site_of(id).inputs())
        });
        let relation = |id: UnknownId| network.site_of(id).origin.relation;
        let mut balance = FxHashMap::<u32, i64>::default();
        gated.iter().for_each(|entry| *balance.entry(relation(entry.0)).or_default() += MOST_PER_GATED);
        (0..network.unknowns().len() as UnknownId)
            .for_each(|id| _ = balance.entry(relation(id)).and_modify(|left| *left -= 1));
        gated.retain(|entry| balance[&relation(entry.0)] >= 0);
        let mut choosers = Vec::from_iter(gated.iter().flat_map(|entry| &entry.1).map(|of| candidates[of.0 as usize]));
        choosers.sort_unstable();
        choosers.dedup();
        choosers
    }
}
