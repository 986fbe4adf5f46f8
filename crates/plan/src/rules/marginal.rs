//! The scales and indicators that a normal block depends on are also moved with that block integrated out.
//!
//! A weakly informed variance mixes slowly given its effects, and an indicator hardly moves given its coefficient.

use polya_graph::{Sum, Term, UnknownId};
use polya_infer::{Gaussian, Marginal};
use polya_tile::{Evaluator, Program};

use super::Rule;
use crate::coordinates::Coordinates;
use crate::planner::{Block, Planner, Role};

pub const RULE: Rule =
    Rule { name: "marginal", summary: "moves the scales of a normal block with the block integrated out" };
pub const SPIKE_SLAB: Rule = Rule { name: "spike-slab", summary: "moves an indicator together with its coefficient" };

/// One proposal for more coordinates than this is seldom accepted.
const MOST_COORDINATES: usize = 16;
/// The operations that trying each indicator once may take.
const MOST_FLIP_WORK: f64 = 2e7;

/// Adds the block's kernel, with whatever moves apply. `scales` are the blocks that might be moved, and `total` is the
/// log density that the block's `coefficients` came from.
pub fn add_kernel(planner: &mut Planner, gaussian: Gaussian, coefficients: &[Term], total: Term, scales: &[&Block]) {
    let read = planner.network.graph.unknowns_of(coefficients);
    let scales = if planner.allows(RULE.name) { smallest_read(scales, &read) } else { Vec::new() };
    let indicators = indicators(planner, &read, gaussian.cost());
    if scales.is_empty() && indicators.is_empty() {
        return planner.add_kernel(gaussian, 0);
    }
    let marks = planner.marks(&[&scales[..], &indicators].concat());
    let mut coordinates = Coordinates::new(planner, &scales);
    let (graph, mut density) = (&mut planner.network.graph, Sum::default());
    let parts: Vec<_> = graph.parts(total).1.filter(|part| marks.has(part.1)).collect();
    for (weight, part) in parts {
        density.add(weight, coordinates.substitution.apply(graph, part));
    }
    coordinates.log_jacobians.iter().for_each(|part| density.add(1.0, part.0));
    let mut outputs: Vec<Term> = coefficients.iter().map(|&term| coordinates.substitution.apply(graph, term)).collect();
    outputs.push(density.take(graph));
    let ids = [&coordinates.ids[..], &indicators].concat();
    let program = Evaluator::new(Program::new(graph, &outputs, &ids));
    let least: Vec<f64> = indicators.iter().map(|&id| planner.network.unknowns()[id as usize].lower).collect();
    planner.add_kernel(Marginal::new(gaussian, coordinates.chart(&planner.network), ids, &least, program), 0);
    planner.describe(
        RULE.name,
        &scales,
        "also Metropolis steps with the normal block integrated out, if warm-up finds them slow",
        "a weakly informed scale moves little given the effects that it governs",
    );
    // They stay open: these moves are refused wherever the block has no factor.
    planner.describe(
        SPIKE_SLAB.name,
        &indicators,
        "switched with the normal block integrated out",
        "an indicator seldom moves given the coefficient that it switches",
    );
}

fn smallest_read(blocks: &[&Block], read: &[UnknownId]) -> Vec<UnknownId> {
    let mut blocks = blocks.to_vec();
    blocks.retain(|block| block.unknowns.iter().any(|id| read.binary_search(id).is_ok()));
    blocks.sort_by_key(|block| block.unknowns.len());
    let mut unknowns = Vec::new();
    for block in blocks {
        if unknowns.len() + block.unknowns.len() <= MOST_COORDINATES {
            unknowns.extend(&block.unknowns);
        }
    }
    unknowns.sort_unstable();
    unknowns
}

/// Unknowns with two values, by relation, where those are few beside the cost of a factorisation.
fn indicators(planner: &mut Planner, read: &[UnknownId], cost: f64) -> Vec<UnknownId> {
    let is_indicator = |&id: &UnknownId| {
        let is_open = planner.roles.get(id as usize) == Some(&Role::Open);
        let unknown = planner.network.unknowns().get(id as usize).filter(|_| is_open);
        unknown.is_some_and(|unknown| {
            let is_alone = planner.network.unknowns_of(unknown.site).len() == 1;
            unknown.discrete && unknown.upper - unknown.lower == 1.0 && is_alone
        })
    };
    let indicators: Vec<UnknownId> = read.iter().copied().filter(is_indicator).collect();
    if !planner.allows(SPIKE_SLAB.name) {
        return Vec::new();
    }
    if indicators.len() as f64 * cost > MOST_FLIP_WORK {
        planner.decline(
            SPIKE_SLAB.name,
            &indicators,
            "a factorisation of the normal block for each would cost too much",
        );
        return Vec::new();
    }
    indicators
}
