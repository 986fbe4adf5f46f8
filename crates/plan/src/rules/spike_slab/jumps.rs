//! Indicators whose coefficients are in no normal block, as in a logistic regression or an occupancy model.

use polya_dist::{ArrayFamily, Family};
use polya_graph::{Facts, Law, Term, UnknownId};
use polya_infer::{Coefficient, Forward, Indicator, Jumps, Programs, Switchboard};
use polya_tile::{Evaluator, Program};

use super::gates::{Gate, gated};
use super::{RULE, is_tied, two_valued};
use crate::planner::{Block, Factor, Planner, Role};
use crate::rules::noncentre::Slab;

/// A jump costs a pass over the data, and a factorisation over the coefficients that are on.
const MOST_SWITCHED: usize = 300;
/// The most unknowns that make room for a coefficient, besides the switched ones.
const MOST_ALWAYS_ON: usize = 300;
/// NUTS needs some sweeps after the last change to its coordinates.
const WARMUP: u64 = 300;

#[derive(Default)]
pub struct Reserved {
    indicators: Vec<Indicator>,
    /// Each with the places of the indicators that it needs.
    coefficients: Vec<(UnknownId, Vec<usize>)>,
}

/// Takes the indicators from the open unknowns. [`add`] must then be given them.
pub fn reserve(planner: &mut Planner) -> Reserved {
    let mut blocks = two_valued(planner);
    blocks.retain(|block| block.unknowns.len() <= MOST_SWITCHED);
    let mut candidates: Vec<UnknownId> = blocks.into_iter().flat_map(|block| block.unknowns).collect();
    if candidates.is_empty() {
        return Reserved::default();
    }
    candidates.sort_unstable();
    let mut gated = gated(planner, &candidates);
    let mut cuts = vec![[false; 2]; candidates.len()];
    gated.iter().flat_map(|entry| &entry.1).for_each(|&(place, upper)| cuts[place as usize][usize::from(upper)] = true);
    // An indicator that chooses between two sets of unknowns has no setting that is on.
    gated.iter_mut().for_each(|entry| entry.1.retain(|setting| cuts[setting.0 as usize] != [true; 2]));
    gated.retain(|(id, gate)| !gate.is_empty() && is_coefficient(planner, *id));

    let reserved = number(planner, &candidates, gated);
    let mut ids: Vec<UnknownId> = reserved.indicators.iter().map(|indicator| indicator.id).collect();
    ids.sort_unstable();
    let coefficients: Vec<UnknownId> = reserved.coefficients.iter().map(|coefficient| coefficient.0).collect();
    let reason = if ids.is_empty() {
        return reserved;
    } else if coefficients.len() > MOST_SWITCHED {
        "they switch too many coefficients"
    } else if is_tied(planner, &ids, &coefficients) || can_force_each_other(planner, &ids) {
        "they are tied together, so that no single flip may be possible"
    } else {
        ids.iter().for_each(|&id| planner.roles[id as usize] = Role::Sampled);
        return reserved;
    };
    planner.decline(RULE.name, &ids, reason);
    Reserved::default()
}

/// A probability is no coefficient: its prior is never so vague that a sum over its indicator has separate modes.
fn is_coefficient(planner: &mut Planner, id: UnknownId) -> bool {
    let Some(&unknown) = planner.network.unknowns().get(id as usize) else { return false };
    let (site, is_probability) = (planner.network.site(unknown.site), unknown.lower >= 0.0 && unknown.upper <= 1.0);
    planner.roles[id as usize] == Role::Open && !is_probability && Slab::of(&mut planner.network.graph, &site).is_some()
}

fn number(planner: &Planner, candidates: &[UnknownId], gated: Vec<(UnknownId, Gate)>) -> Reserved {
    let (mut reserved, mut places) = (Reserved::default(), vec![None; candidates.len()]);
    for (coefficient, gate) in gated {
        let place = |(candidate, is_upper): (u32, bool)| {
            *places[candidate as usize].get_or_insert_with(|| {
                let id = candidates[candidate as usize];
                let unknown = planner.network.unknowns()[id as usize];
                let (off, on) = if is_upper { (unknown.upper, unknown.lower) } else { (unknown.lower, unknown.upper) };
                reserved.indicators.push(Indicator { id, off, on });
                reserved.indicators.len() - 1
            })
        };
        let indicators = gate.into_iter().map(place).collect();
        reserved.coefficients.push((coefficient, indicators));
    }
    reserved
}

/// Whether one's prior reads others, and may then leave it no choice. An interaction that needs its main effects has one.
fn can_force_each_other(planner: &Planner, indicators: &[UnknownId]) -> bool {
    let (marks, graph) = (planner.marks(indicators), &planner.network.graph);
    indicators.iter().map(|&id| planner.network.site_of(id)).filter(|site| marks.any(site.inputs())).any(|site| {
        let facts = graph.facts(site.parameters[0]);
        site.law != Law::Scalar(Family::Bernoulli) || !(facts.upper < 1.0 || facts.diffuse)
    })
}

/// The other continuous unknowns of the factors that read the indicators, from the shortest relations.
fn always_on(planner: &Planner, indicators: &[UnknownId], switched: &[UnknownId]) -> Vec<UnknownId> {
    let (network, factors) = (&planner.network, planner.factors_of(&planner.marks(indicators)));
    let read = network.graph.unknowns_of(&Vec::from_iter(factors.iter().flat_map(|factor| factor.terms(network))));
    let is_free =
        |id: &UnknownId| planner.roles.get(*id as usize) == Some(&Role::Open) && switched.binary_search(id).is_err();
    let mut blocks = planner.blocks_of(read.into_iter().filter(is_free));
    blocks.retain(|block| !block.discrete && matches!(block.law, Law::Scalar(_) | Law::Array(ArrayFamily::MvNormal)));
    blocks.sort_by_key(|block| block.unknowns.len());
    let mut count = 0;
    let fits = |block: &Block| {
        count += block.unknowns.len();
        count <= MOST_ALWAYS_ON
    };
    blocks.into_iter().take_while(fits).flat_map(|block| block.unknowns).collect()
}

pub fn add(planner: &mut Planner, Reserved { indicators, mut coefficients }: Reserved) {
    if indicators.is_empty() {
        return;
    }
    let prior_of = |planner: &Planner, id: UnknownId| Factor::Site(planner.network.unknowns()[id as usize].site);
    // A prior that has gone into a sum over labels cannot be set aside.
    coefficients.retain(|coefficient| planner.factors.contains(&prior_of(planner, coefficient.0)));
    let ids: Vec<UnknownId> = indicators.iter().map(|indicator| indicator.id).collect();
    let switched: Vec<UnknownId> = coefficients.iter().map(|coefficient| coefficient.0).collect();
    let moved = [&always_on(planner, &ids, &switched), &switched[..]].concat();
    let priors: Vec<Factor> = switched.iter().map(|&id| prior_of(planner, id)).collect();
    let mut factors = planner.factors_of(&planner.marks(&[&ids[..], &moved].concat()));
    factors.retain(|factor| !priors.contains(factor));
    let densities: Vec<Term> =
        [&factors[..]].into_iter().chain(priors.chunks(1)).map(|factors| planner.log_density(factors)).collect();

    let sites: Vec<_> = switched.iter().map(|&id| planner.network.site_of(id)).collect();
    let unknown = |&id: &UnknownId| planner.network.unknowns()[id as usize];
    let unknowns = moved.iter().map(|id| (*id, unknown(id).lower, unknown(id).upper)).collect();
    let graph = &mut planner.network.graph;
    let slabs = sites.iter().filter_map(|site| Slab::of(graph, site)).flat_map(|slab| [slab.centre, slab.precision]);
    let slabs = Vec::from_iter(slabs);
    let programs = Programs {
        densities: Evaluator::new(Program::new(graph, &densities, &moved)),
        slopes: Evaluator::new(Program::with_gradient(graph, densities[0], &moved)),
        slabs: Evaluator::new(Program::new(graph, &slabs, &moved)),
        priors: sites.chunks(1).map(|site| Forward::new(graph, site)).collect(),
    };
    let with_tuning = |(id, indicators): (UnknownId, Vec<usize>)| {
        let first = graph.unknown_count() as UnknownId;
        let terms = (graph.new_unknown(Facts::between(0.0, f64::INFINITY)), graph.new_unknown(Facts::ANY));
        planner.switched.insert(id, terms);
        Coefficient { indicators, tuning: [first, first + 1] }
    };
    let coefficients = coefficients.into_iter().map(with_tuning).collect();
    planner.add_kernel(Jumps::new(Switchboard { indicators, coefficients, unknowns }, programs), WARMUP);
    let method = "flipped by reversible jumps, in which the coefficient is fitted and the others make room";
    planner.describe(
        RULE.name,
        &ids,
        method,
        "they switch coefficients on and off, so summing them out would leave many modes",
    );
}
