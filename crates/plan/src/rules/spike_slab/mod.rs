//! Finds indicators that switch a coefficient on and off, or choose its prior.
//!
//! Summing them out leaves a posterior with a mode for each choice, so they are kept from `eliminate`. Those of a normal
//! block are flipped with the block integrated out (see `marginal`), and the others by `jumps`. A mixture's labels choose
//! among shared means, and are no switches.

pub mod jumps;

use polya_graph::{Binary, Op, Substitution, Term, UnknownId};

use super::{Rule, gibbs};
use crate::planner::{Block, Factor, Planner, Role};

pub const RULE: Rule = Rule { name: "spike-slab", summary: "moves an indicator together with its coefficient" };

/// Indicators that a constraint ties together are left to `eliminate`, which can move them jointly, up to this many.
const MOST_TIED: usize = 16;

/// The open unknowns that could be switches.
fn two_valued(planner: &Planner) -> Vec<Block> {
    let has_two_values = |&id: &UnknownId| {
        let unknown = planner.network.unknowns()[id as usize];
        unknown.discrete && unknown.upper - unknown.lower == 1.0 && planner.network.unknowns_of(unknown.site).len() == 1
    };
    let blocks = planner.blocks_of(planner.with_role(Role::Open).filter(has_two_values));
    let is_summed = |factor: &Factor| planner.network.site(factor.site()).law == polya_graph::Law::Sum;
    if blocks.is_empty() || !planner.allows(RULE.name) || planner.factors.iter().any(is_summed) {
        return Vec::new();
    }
    blocks
}

/// Takes the switches of normal blocks from the open unknowns. `gibbs::apply` must then be given them.
pub fn reserve(planner: &mut Planner) -> Vec<Block> {
    let mut blocks = two_valued(planner);
    if blocks.is_empty() {
        return blocks;
    }
    let normal = gibbs::normal_unknowns(planner);
    blocks.retain(|block| block.unknowns.len() <= normal.len() && is_switch(planner, block.unknowns[0], &normal));
    blocks.retain(|block| {
        !is_tied(planner, &block.unknowns, &normal) && !has_fixed_count(planner, &block.unknowns, &normal)
    });
    blocks.iter().flat_map(|block| &block.unknowns).for_each(|&id| planner.roles[id as usize] = Role::Sampled);
    blocks
}

/// The terms of each datum that reads the indicators and no coefficient, as "exactly one is on" does.
fn constraints(planner: &Planner, indicators: &[UnknownId], coefficients: &[UnknownId]) -> Vec<Vec<Term>> {
    let (network, coefficients) = (&planner.network, planner.marks(coefficients));
    let mut constraints = planner.factors_of(&planner.marks(indicators));
    constraints.retain(|&factor| network.site(factor.site()).observed && !planner.touches(factor, &coefficients));
    constraints.iter().map(|factor| factor.terms(network).to_vec()).collect()
}

/// Whether a constraint reads a few discrete unknowns. No single flip may then be possible.
fn is_tied(planner: &Planner, indicators: &[UnknownId], coefficients: &[UnknownId]) -> bool {
    let network = &planner.network;
    constraints(planner, indicators, coefficients).iter().any(|terms| {
        let read = network.graph.unknowns_of(terms);
        (2..=MOST_TIED).contains(&read.iter().filter(|&&id| network.unknowns()[id as usize].discrete).count())
    })
}

/// Whether a constraint fixes a sum. Only `jumps` can then move many indicators, by trades.
fn has_fixed_count(planner: &Planner, indicators: &[UnknownId], coefficients: &[UnknownId]) -> bool {
    let graph = &planner.network.graph;
    let fixes_sum = |term: Term| {
        let is_long = |&side: &Term| graph.operands(side).len() > MOST_TIED;
        graph.op(term) == Some(Op::Binary(Binary::Equal)) && graph.operands(term).iter().any(is_long)
    };
    graph.reachable(&constraints(planner, indicators, coefficients).concat()).into_iter().any(fixes_sum)
}

fn is_switch(planner: &mut Planner, id: UnknownId, normal: &[UnknownId]) -> bool {
    let (marks, indicator) = (planner.marks(&[id]), planner.network.unknowns()[id as usize]);
    let mut children = planner.factors_of(&marks);
    children.retain(|factor| factor.site() != indicator.site);
    let network = &mut planner.network;
    let defined: Vec<UnknownId> = children.iter().flat_map(|factor| network.unknowns_of(factor.site())).collect();
    if defined.iter().any(|&child| network.unknowns()[child as usize].discrete) {
        return false;
    }
    if defined.iter().any(|child| normal.binary_search(child).is_ok()) {
        return true;
    }
    let terms: Vec<Term> = children.iter().flat_map(|factor| factor.terms(network)).collect();
    let mut substitution = Substitution::new(marks.clone());
    let [off, on] = [indicator.lower, indicator.upper].map(|value| {
        substitution.clear();
        substitution.set(network.graph.unknown(id), value.into());
        let terms: Vec<Term> = terms.iter().map(|&term| substitution.apply(&mut network.graph, term)).collect();
        network.graph.unknowns_of(&terms)
    });
    let is_switched = |id: &&UnknownId| off.binary_search(id).is_ok() != on.binary_search(id).is_ok();
    let others = planner.factors.iter().filter(|&&factor| !planner.touches(factor, &marks));
    let inputs: Vec<Term> = others.flat_map(|factor| planner.network.site(factor.site()).parameters).collect();
    let shared = planner.network.graph.unknowns_of(&inputs);
    normal.iter().filter(is_switched).any(|id| shared.binary_search(id).is_err())
}
