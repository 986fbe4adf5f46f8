//! The No-U-Turn sampler takes every continuous unknown in which the density is smooth, as one block.

use std::cell::LazyCell;

use polya_graph::{Term, UnknownId};
use polya_infer::{ByLevels, Domain, Hamiltonian, Reserve};
use polya_tile::{Evaluator, Program};

use super::noncentre::{self, Effects};
use super::{Rule, interweave, levels, scan};
use crate::colouring::colours;
use crate::coordinates::Coordinates;
use crate::planner::{Planner, Role};

pub const RULE: Rule = Rule { name: "nuts", summary: "samples smooth continuous unknowns together, by their gradient" };

pub const RESERVE: Rule =
    Rule { name: "reserve", summary: "mixes slice sampling with NUTS, if warm-up finds that NUTS does badly" };

/// The reserve keeps a copy of the graph, so a larger one has none.
const LARGEST_RESERVE_GRAPH: usize = 1_000_000;

/// The open continuous unknowns in which the density has no jump.
pub fn smooth_unknowns(planner: &mut Planner) -> Vec<UnknownId> {
    let network = &planner.network;
    let terms = planner.factors.iter().flat_map(|factor| factor.terms(network));
    let mut is_rough = vec![false; network.site_count()];
    for id in network.graph.unknowns_under_jumps(terms) {
        if let Some(unknown) = network.unknowns().get(id as usize) {
            is_rough[unknown.site as usize] = true;
        }
    }
    let of = |id: &UnknownId| network.unknowns()[*id as usize];
    // Each limit that a summed-out label may choose is a step in the sum, which stops NUTS but not an optimiser.
    let removed = LazyCell::new(|| planner.marks(&planner.with_role(Role::Removed).collect::<Vec<_>>()));
    for id in planner.with_role(Role::Open).filter(|_| !planner.removals.is_empty() && !planner.sums_everything) {
        let site = network.site_of(id);
        is_rough[of(&id).site as usize] |= site.limits().any(|limit| !limit.is_constant() && removed.has(limit));
    }
    let (rough, smooth): (Vec<UnknownId>, Vec<UnknownId>) =
        planner.with_role(Role::Open).filter(|id| !of(id).discrete).partition(|id| is_rough[of(id).site as usize]);
    planner.decline(
        RULE.name,
        &rough,
        "the density jumps as they change, through a comparison, a rounding, an index or a limit",
    );
    smooth
}

pub fn apply(planner: &mut Planner) {
    if !planner.allows(RULE.name) {
        return;
    }
    let unknowns = smooth_unknowns(planner);
    if unknowns.is_empty() {
        return;
    }
    let factors = planner.factors_of(&planner.marks(&unknowns));
    if factors.len() == planner.factors.len() {
        planner.scorer = Some(planner.kernels.len());
    }
    // Earlier kernels may keep unknowns of their own up to date, such as counts.
    let written = planner.network.graph.unknown_count();
    let chained = interweave::chained(planner, &unknowns);
    let mut effects =
        Effects::among(planner, if planner.allows(noncentre::RULE.name) { &unknowns } else { &[] }, &chained);
    let mut coordinates =
        Coordinates::with(planner, &unknowns, |coordinates, network, site| effects.offer(coordinates, network, site));
    let total = coordinates.log_density(&mut planner.network, &factors, true);
    drop(factors);
    planner.claim(
        RULE.name,
        &unknowns,
        Role::Sampled,
        "NUTS, as one block",
        "they are continuous, and the density is smooth in them",
    );
    let total = scan::apply(planner, total, &unknowns);
    let program = Program::with_gradient(&planner.network.graph, total, &coordinates.ids);
    let shares_sweep = program.fixed().first().is_some_and(|&id| (id as usize) < written);
    let (chart, reserve) = (coordinates.chart(&planner.network), reserve(planner, total, &coordinates.ids));
    let kernel = Hamiltonian::new(chart, coordinates.ids.clone(), Evaluator::new(program), shares_sweep);
    let reason = "their spread is unknown, and would make a funnel where the data say little about them";
    planner.describe(noncentre::RULE.name, &effects.ids(), "non-centred, each as far as its data call for", reason);
    let (second_move, mut centrings) = interweave::apply(planner, &unknowns, &chained).unzip();
    centrings.get_or_insert_default().extend(effects.learners(planner));
    let kernel = kernel.with_reserve(reserve).with_centrings(centrings.unwrap_or_default());
    match levels::apply(planner, &coordinates, total, &chained) {
        Some((partition, conditionals)) => planner.add_kernel(ByLevels::new(kernel, partition, conditionals), 0),
        None => planner.add_kernel(kernel, 0),
    }
    second_move.into_iter().for_each(|kernel| planner.add_kernel(kernel, 0));
    planner.joint = unknowns;
}

fn reserve(planner: &Planner, total: Term, coordinates: &[UnknownId]) -> Option<Reserve> {
    let graph = &planner.network.graph;
    (planner.allows(RESERVE.name) && graph.size() <= LARGEST_RESERVE_GRAPH).then(|| {
        let (mut graph, domains) =
            (graph.clone(), coordinates.iter().map(|&id| (id, Domain::Real)).collect::<Vec<_>>());
        Reserve::new(move || colours(&mut graph, &domains, &[total]))
    })
}
