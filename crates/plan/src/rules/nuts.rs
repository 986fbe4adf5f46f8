//! The No-U-Turn sampler takes every continuous unknown in which the density is smooth, as one block.

use polya_graph::{Term, UnknownId};
use polya_infer::Hamiltonian;
use polya_tile::{Evaluator, Program};

use super::noncentre::Effects;
use super::{Rule, scan};
use crate::coordinates::Coordinates;
use crate::planner::{Planner, Role};

pub const RULE: Rule = Rule { name: "nuts", summary: "samples smooth continuous unknowns together, by their gradient" };

/// The open continuous unknowns in which the density has no jump.
pub fn smooth_unknowns(planner: &mut Planner) -> Vec<UnknownId> {
    let network = &planner.network;
    let terms: Vec<Term> =
        planner.factors.iter().flat_map(|factor| factor.terms(network)).filter(|term| !term.is_constant()).collect();
    let mut is_rough = vec![false; network.site_count()];
    for id in network.graph.unknowns_under_jumps(&terms) {
        if let Some(unknown) = network.unknowns().get(id as usize) {
            is_rough[unknown.site as usize] = true;
        }
    }
    let of = |id: &UnknownId| network.unknowns()[*id as usize];
    let (rough, smooth): (Vec<UnknownId>, Vec<UnknownId>) =
        planner.with_role(Role::Open).filter(|id| !of(id).discrete).partition(|id| is_rough[of(id).site as usize]);
    planner.decline(
        RULE.name,
        &rough,
        "the density jumps as they change, through a comparison, a rounding or an index",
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
    // Earlier kernels may keep unknowns of their own up to date, such as counts.
    let written = planner.network.graph.unknown_count();
    let mut effects = Effects::among(planner, &unknowns);
    let mut coordinates =
        Coordinates::with(planner, &unknowns, |coordinates, network, site| effects.offer(coordinates, network, site));
    let total = coordinates.log_density(&mut planner.network, &factors, true);
    planner.claim(
        RULE.name,
        &unknowns,
        Role::Sampled,
        "NUTS, as one block",
        "they are continuous, and the density is smooth in them",
    );
    let total = scan::apply(planner, total, &unknowns);
    let network = &planner.network;
    let program = Program::with_gradient(&network.graph, total, &coordinates.ids);
    let shares_sweep = program.fixed().first().is_some_and(|&id| (id as usize) < written);
    let kernel = Hamiltonian::new(coordinates.chart(network), coordinates.ids, Evaluator::new(program), shares_sweep);
    let kernel = kernel.with_centrings(effects.learners(planner));
    planner.add_kernel(kernel, 0);
}
