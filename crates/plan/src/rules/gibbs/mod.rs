//! The choice between Gibbs sampling and NUTS for the continuous unknowns.
//!
//! They fall into sets that are independent given the discrete ones. A set goes to Gibbs sampling if exact updates
//! cover it, or all but a few scalars that a normal block can be integrated out for. Otherwise NUTS takes it whole,
//! since splitting unknowns from those they depend on slows both.

mod posterior;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;

use polya_graph::UnknownId;

use self::posterior::Posterior;
pub use self::posterior::SCALE_MIXTURE;
use self::survey::{Kind, Survey};
use super::{conjugate, gaussian, single_site};
use crate::planner::{Block, Planner, Role};

const NO_KNOWN_FORM: &str = "given the rest, they are not normal, gamma, beta, Dirichlet or Wishart";
/// Sweeps of warm-up for indicators.
const SWITCH_WARMUP: u64 = 200;

/// Whether every open continuous unknown has an exact update given all the others.
pub fn covers_all(planner: &mut Planner) -> bool {
    let Some(mut survey) = Survey::new(planner) else { return planner.blocks().iter().all(|block| block.discrete) };
    let is_covered = |survey: &Survey| !survey.kinds.contains(&Kind::Other);
    is_covered(&survey) && {
        let total = Posterior::whole(planner, &survey.blocks).total;
        survey.updates(planner, total);
        is_covered(&survey)
    }
}

/// The unknowns that a first look puts in normal blocks, in order.
pub fn normal_unknowns(planner: &mut Planner) -> Vec<UnknownId> {
    let Some(survey) = Survey::new(planner) else { return Vec::new() };
    let normal = survey.with_fate(true).filter(|entry| matches!(entry.1, Kind::Normal(_)));
    let mut unknowns: Vec<UnknownId> = normal.flat_map(|entry| &entry.0.unknowns).copied().collect();
    unknowns.sort_unstable();
    unknowns
}

/// `switches` are the indicators that `spike_slab` has reserved.
pub fn apply(planner: &mut Planner, switches: &[Block]) {
    // A flip is refused wherever the block has no factor, so the plain update is made too.
    for block in switches {
        let (kernel, method) = single_site::discrete(planner, block);
        planner.add_kernel(kernel, SWITCH_WARMUP);
        planner.claim("fallback", &block.unknowns, Role::Sampled, method, "summing them out would leave many modes");
    }
    let Some(mut survey) = Survey::new(planner) else { return };
    if survey.taken.contains(&true) {
        let posterior = Posterior::whole(planner, &[&survey.blocks, switches].concat());
        let updates = survey.updates(planner, posterior.total);
        let switches: Vec<UnknownId> = switches.iter().flat_map(|block| &block.unknowns).copied().collect();
        sweep::add(planner, &survey, posterior, updates, &switches);
    }
    for (block, &kind) in survey.with_fate(false) {
        let reason = "splitting them from related unknowns that have no exact update would slow both";
        match kind {
            Kind::Other => planner.decline(conjugate::RULE.name, &block.unknowns, NO_KNOWN_FORM),
            Kind::Table => planner.decline(conjugate::RULE.name, &block.unknowns, reason),
            Kind::Normal(_) => planner.decline(gaussian::RULE.name, &block.unknowns, reason),
        }
    }
}
