//! The scales and indicators that a normal block depends on are also moved with that block integrated out.
//!
//! A weakly informed variance mixes slowly given its effects, and an indicator hardly moves given its coefficient.

use polya_graph::{Sum, Term, UnknownId};
use polya_infer::{Flips, Gaussian, Marginal, Priced};
use polya_tile::{Evaluator, Program};

use super::{Rule, spike_slab};
use crate::coordinates::Coordinates;
use crate::planner::{Block, Planner, evaluator};

pub const RULE: Rule =
    Rule { name: "marginal", summary: "moves the scales of a normal block with the block integrated out" };

/// One proposal for more coordinates than this is seldom accepted.
pub const MOST_COORDINATES: usize = 12;

/// What a normal block's moves are made from.
pub struct Setting<'a> {
    /// The log density that the block's coefficients came from. It has every factor of the scales and switches.
    pub total: Term,
    pub unknowns: &'a [UnknownId],
    /// The blocks that might be moved.
    pub scales: &'a [&'a Block],
    pub switches: &'a [UnknownId],
    /// The operations that a draw takes apart from this block.
    pub other_cost: f64,
}

/// The block's kernel, with whatever moves apply.
pub fn kernel(planner: &mut Planner, gaussian: Gaussian, coefficients: &[Term], setting: Setting) -> Box<dyn Priced> {
    let read = planner.network.graph.unknowns_of(coefficients);
    let scales = if planner.allows(RULE.name) { smallest_read(setting.scales, &read) } else { Vec::new() };
    let switches: Vec<UnknownId> =
        setting.switches.iter().copied().filter(|id| read.binary_search(id).is_ok()).collect();
    if scales.is_empty() && switches.is_empty() {
        return Box::new(gaussian);
    }
    let marks = planner.marks(&[&scales[..], &switches].concat());
    let own = planner.marks(setting.unknowns);
    let mut coordinates = Coordinates::new(planner, &scales);
    let (graph, mut density) = (&mut planner.network.graph, Sum::default());
    let (parts, mut rest): (Vec<_>, Vec<_>) = graph.parts(setting.total).1.partition(|part| marks.has(part.1));
    rest.retain(|part| own.has(part.1));
    let rest = graph.linear(0.0, &rest);
    let rest = evaluator(graph, &[rest]);
    for (weight, part) in parts {
        density.add(weight, coordinates.substitution.apply(graph, part));
    }
    coordinates.log_jacobians.iter().for_each(|part| density.add(1.0, part.0));
    let mut outputs: Vec<Term> = coefficients.iter().map(|&term| coordinates.substitution.apply(graph, term)).collect();
    outputs.push(density.take(graph));
    let program = Evaluator::new(Program::new(graph, &outputs, &[&coordinates.ids[..], &switches].concat()));
    planner.describe(
        RULE.name,
        &scales,
        "also Metropolis steps with the normal block integrated out, if warm-up finds them slow",
        "a weakly informed scale moves little given the effects that it governs",
    );
    planner.describe(
        spike_slab::RULE.name,
        &switches,
        "switched with the normal block integrated out",
        "an indicator seldom moves given the coefficient that it switches",
    );
    let unknowns = switches.iter().map(|&id| planner.network.unknowns()[id as usize]);
    let flips = Flips { sums: unknowns.map(|unknown| unknown.lower + unknown.upper).collect(), unknowns: switches };
    let chart = coordinates.chart(&planner.network);
    Box::new(Marginal::new(gaussian, chart, &coordinates.ids, flips, (program, rest), setting.other_cost))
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
