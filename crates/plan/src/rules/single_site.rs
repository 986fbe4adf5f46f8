//! The fallback that samples anything: one unknown at a time, by slice sampling or by trying each value.

use polya_graph::{Density, Term, UnknownId};
use polya_infer::{Domain, SingleSite};

use crate::colouring::colours;
use crate::coordinates::Coordinates;
use crate::planner::{Block, Planner, Role};

/// A count with more values than this is slice sampled. Categories have no order, so each is always tried.
const MOST_COUNTS_TRIED: f64 = 12.0;
pub const WARMUP: u64 = 500;

pub fn apply(planner: &mut Planner) {
    for block in planner.blocks() {
        let (kernel, method) = if block.discrete {
            discrete(planner, &block)
        } else {
            (continuous(planner, &block.unknowns), "slice sampling, one at a time")
        };
        planner.add_kernel(kernel, WARMUP);
        planner.claim("fallback", &block.unknowns, Role::Sampled, method, "no faster rule applies");
    }
}

pub fn discrete(planner: &mut Planner, block: &Block) -> (SingleSite, &'static str) {
    let range = |id: UnknownId| planner.network.unknowns()[id as usize];
    let is_count = matches!(block.law, polya_graph::Law::Scalar(_));
    let is_finite = !is_count || block.unknowns.iter().all(|&id| range(id).upper - range(id).lower < MOST_COUNTS_TRIED);
    let domain = |&id: &UnknownId| {
        let (lower, upper) = (range(id).lower, range(id).upper);
        (
            id,
            if is_finite {
                Domain::Finite { lower, count: (upper - lower) as usize + 1 }
            } else {
                Domain::Counts { lower, upper }
            },
        )
    };
    let unknowns: Vec<(UnknownId, Domain)> = block.unknowns.iter().map(domain).collect();
    let factors = planner.factors_of(&planner.marks(&block.unknowns));
    let parts: Vec<Term> = factors.iter().map(|&factor| planner.log_density(&[factor])).collect();
    let kernel = SingleSite { chart: None, colours: colours(&mut planner.network.graph, &unknowns, &parts) };
    (
        kernel,
        if is_finite { "Gibbs sampling, one at a time" } else { "slice sampling over the integers, one at a time" },
    )
}

pub fn continuous(planner: &mut Planner, unknowns: &[UnknownId]) -> SingleSite {
    let factors = planner.factors_of(&planner.marks(unknowns));
    let mut coordinates = Coordinates::new(planner, unknowns);
    let (network, mut density) = (&mut planner.network, Density::default());
    let mut parts: Vec<Term> = coordinates.log_jacobians.iter().map(|part| part.0).collect();
    // A lone coordinate's factors are summed together, so that they fold into sufficient statistics.
    for factors in factors.chunks(if coordinates.ids.len() == 1 { factors.len() } else { 1 }) {
        factors.iter().for_each(|&factor| coordinates.add(&mut density, network, factor));
        parts.push(density.take(&mut network.graph));
    }
    let domains: Vec<(UnknownId, Domain)> = coordinates.ids.iter().map(|&id| (id, Domain::Real)).collect();
    SingleSite { chart: Some(coordinates.chart(network)), colours: colours(&mut network.graph, &domains, &parts) }
}
