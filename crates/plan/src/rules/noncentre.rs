//! Non-centring, by as much as each random effect needs.
//!
//! An effect `x ~ N(mean, 1 / precision)` whose likelihood has information `h` and pull `b` is about normal, with
//! precision `p = precision + h` and mean `mean + (b - h * mean) / p`. Its coordinate is its distance from that mean in
//! units of `p^(-1/2)`: the non-centred form where the data say nothing, and the centred form where they say much.
//! Warm-up learns `h` and `b`. Any values leave the posterior as it is.

use polya_dist::Family;
use polya_graph::{Facts, Law, Marks, Network, SiteId, Term, UnknownId};
use polya_infer::Centring;
use polya_tile::{Evaluator, Program};

use super::Rule;
use crate::coordinates::Coordinates;
use crate::planner::{Block, Factor, Planner};

pub const RULE: Rule =
    Rule { name: "noncentre", summary: "rescales random effects by their spread, where data are weak" };

/// The effects that have been given such coordinates.
pub struct Effects {
    moving: Marks,
    /// Each effect, with its information and its pull.
    found: Vec<[UnknownId; 3]>,
}

impl Effects {
    /// For a block of `unknowns` that move together.
    pub fn among(planner: &Planner, unknowns: &[UnknownId]) -> Effects {
        Effects { moving: planner.marks(if planner.allows(RULE.name) { unknowns } else { &[] }), found: Vec::new() }
    }

    /// Gives a site its coordinate, if it is an effect whose spread moves with it.
    pub fn offer(&mut self, coordinates: &mut Coordinates, network: &mut Network, id: SiteId) -> bool {
        let site = network.site(id);
        let (Law::Scalar(Family::Normal | Family::StudentT), None, &[mean, precision, ..]) =
            (site.law, site.bounds, &site.parameters[..])
        else {
            return false;
        };
        let effect = network.unknowns_of(id).start;
        let graph = &mut network.graph;
        if !self.moving.has(precision) || !graph.facts(precision).is_positive() {
            return false;
        }
        let first = graph.unknown_count() as UnknownId;
        self.found.push([effect, first, first + 1]);
        let (information, pull) =
            (graph.new_unknown(Facts::between(0.0, f64::INFINITY)), graph.new_unknown(Facts::ANY));
        // The shift is in units of the spread.
        let spread_and_shift = |graph: &mut polya_graph::Graph, mean: Term, precision: Term| {
            let (total, held) = (graph.add(precision, information), graph.mul(information, mean));
            let (spread, net) = (graph.power(total, -0.5), graph.sub(pull, held));
            (spread, graph.mul(spread, net))
        };
        let (spread, shift) = spread_and_shift(graph, mean, precision);
        let offset = graph.sub(site.value, mean);
        let scaled = graph.div(offset, spread);
        let inverse = graph.sub(scaled, shift);
        let coordinate = coordinates.coordinate(graph, inverse);

        let [mean, precision] = [mean, precision].map(|term| coordinates.substitution.apply(graph, term));
        let (spread, shift) = spread_and_shift(graph, mean, precision);
        let scaled = graph.add(coordinate, shift);
        let offset = graph.mul(spread, scaled);
        let value = graph.add(mean, offset);
        coordinates.define(graph, site.value, value);
        coordinates.log_jacobians.push((graph.log(spread), id));
        true
    }

    /// What learns the information and pull of each relation's effects.
    pub fn learners(self, planner: &mut Planner) -> Vec<Centring> {
        let effects: Vec<UnknownId> = self.found.iter().map(|found| found[0]).collect();
        let reason = "their spread is unknown, and would make a funnel where the data say little about them";
        planner.describe(RULE.name, &effects, "non-centred, each as far as its data call for", reason);
        let blocks = planner.blocks_of(effects.iter().copied());
        let learner = |block: Block| {
            let mut factors = planner.factors_of(&planner.marks(&block.unknowns));
            factors.retain(|factor| !matches!(factor, Factor::Site(site) if block.sites.binary_search(site).is_ok()));
            let total = planner.log_density(&factors);
            let likelihood = Evaluator::new(Program::with_gradient(&planner.network.graph, total, &block.unknowns));
            let found = block.unknowns.iter().map(|id| self.found[effects.partition_point(|effect| effect < id)]);
            let (informations, pulls) = found.map(|found| (found[1], found[2])).unzip();
            Centring { effects: block.unknowns, informations, pulls, likelihood }
        };
        blocks.into_iter().map(learner).collect()
    }
}
