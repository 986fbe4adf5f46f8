//! The choice between Gibbs sampling and NUTS, and the sweep that the `conjugate` and `gaussian` rules make up.
//!
//! Continuous unknowns fall into sets that are independent given the discrete ones. A set goes to Gibbs sampling if
//! exact updates cover it, or all but a few scalars that a normal block can be integrated out for. Otherwise NUTS
//! takes it whole, since splitting unknowns from those they depend on slows both.

mod posterior;
mod survey;

use polya_graph::{Term, UnknownId};

use self::posterior::Posterior;
use self::survey::{Kind, Survey, Update};
use super::{conjugate, gaussian, marginal, single_site};
use crate::planner::{Block, Planner, Role};

/// Sweeps of warm-up where one normal block at most alternates with its scales, and where several alternate.
const WARMUP: (u64, u64) = (100, 200);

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

pub fn apply(planner: &mut Planner) {
    let Some(mut survey) = Survey::new(planner) else { return };
    if survey.taken.contains(&true) {
        let posterior = Posterior::whole(planner, &survey.blocks);
        let updates = survey.updates(planner, posterior.total);
        add_sweep(planner, &survey, posterior, updates);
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

const NO_KNOWN_FORM: &str = "given the rest, they are not normal, gamma, beta, Dirichlet or Wishart";
const KNOWN_FORM: &str = "given the rest, that is exactly their distribution";

fn add_sweep(planner: &mut Planner, survey: &Survey, posterior: Posterior, mut updates: Vec<(Vec<UnknownId>, Update)>) {
    if updates.is_empty() {
        return;
    }
    let taken = || survey.with_fate(true);
    for (block, _) in taken().filter(|entry| *entry.1 == Kind::Other) {
        let kernel = single_site::continuous(planner, &block.unknowns);
        planner.add_kernel(kernel, WARMUP.0);
        planner.decline(conjugate::RULE.name, &block.unknowns, NO_KNOWN_FORM);
        let reason = "they are few, and the unknowns around them have exact updates";
        planner.claim("fallback", &block.unknowns, Role::Sampled, "slice sampling, one at a time", reason);
    }
    // Other kernels have these weights integrated out, so they are drawn afresh just before those that use them.
    if !posterior.weights.is_empty() {
        let kernel = posterior.weights.kernel(&planner.network.graph);
        planner.add_kernel(kernel, 0);
    }
    let is_normal = |entry: &(Vec<UnknownId>, Update)| matches!(entry.1, Update::Normal(_));
    let warmup = if updates.iter().filter(|entry| is_normal(entry)).count() > 1 { WARMUP.1 } else { WARMUP.0 };
    planner.least_warmup = planner.least_warmup.max(warmup);
    updates.sort_by_key(is_normal);
    let scales: Vec<&Block> =
        taken().filter(|entry| !matches!(entry.1, Kind::Normal(_))).map(|entry| entry.0).collect();
    for (unknowns, update) in updates {
        match update {
            Update::Table(table) => {
                planner.claim(conjugate::RULE.name, &unknowns, Role::Sampled, table.method(), KNOWN_FORM);
                planner.add_kernel(table.kernel(&planner.network.graph), 0);
            }
            Update::Normal(normal) => add_normal(planner, &unknowns, normal, posterior.total, &scales),
        }
    }
}

fn add_normal(planner: &mut Planner, unknowns: &[UnknownId], normal: gaussian::Normal, total: Term, scales: &[&Block]) {
    let is_block = planner.allows(gaussian::RULE.name);
    let (jointly, coefficients) = (is_block || normal.is_diagonal, normal.coefficients.clone());
    if is_block && !(normal.is_diagonal && planner.allows(conjugate::RULE.name)) {
        let method = "drawn as one normal block, by Cholesky factorisation";
        planner.claim(gaussian::RULE.name, unknowns, Role::Sampled, method, "given the rest, they are jointly normal");
    } else {
        let method = "Gibbs sampling, from a normal distribution";
        planner.claim(conjugate::RULE.name, unknowns, Role::Sampled, method, KNOWN_FORM);
    }
    let kernel = normal.kernel(&planner.network.graph, jointly);
    if jointly {
        marginal::add_kernel(planner, kernel, &coefficients, total, scales);
    } else {
        planner.add_kernel(kernel, 5 * WARMUP.0);
    }
}
