//! The log posterior in which exact updates are looked for.
//!
//! A t distribution is written as a normal whose precision has a gamma weight, so that its mean can join a block.

use polya_dist::Family;
use polya_graph::{Density, Facts, Graph, Law, Site, Term, UnknownId};
use rustc_hash::FxHashMap;

use crate::planner::{Block, Factor, Planner};
use crate::rules::conjugate::Table;

#[derive(Default)]
struct Writer {
    density: Density,
    weights: Table,
}

pub struct Posterior {
    pub total: Term,
    /// The conditionals of the weights.
    pub weights: Table,
}

impl Posterior {
    /// Of every factor that depends on the blocks.
    pub fn whole(planner: &mut Planner, blocks: &[Block]) -> Posterior {
        let unknowns: Vec<UnknownId> = blocks.iter().flat_map(|block| &block.unknowns).copied().collect();
        let factors = planner.factors_of(&planner.marks(&unknowns));
        Posterior::of(planner, &factors)
    }

    /// Of the first and last factor of each relation: enough to rule most updates out, at no cost in a large model.
    pub fn sample(planner: &mut Planner) -> Posterior {
        let mut ends = FxHashMap::<u32, [usize; 2]>::default();
        for (place, factor) in planner.factors.iter().enumerate() {
            ends.entry(planner.network.site(factor.site()).origin.relation).or_insert([place; 2])[1] = place;
        }
        let mut places: Vec<usize> = ends.into_values().flatten().collect();
        places.sort_unstable();
        places.dedup();
        let factors: Vec<Factor> = places.into_iter().map(|place| planner.factors[place]).collect();
        Posterior::of(planner, &factors)
    }

    fn of(planner: &mut Planner, factors: &[Factor]) -> Posterior {
        let (network, mut writer) = (&mut planner.network, Writer::default());
        for &factor in factors {
            match factor {
                Factor::Site(site) => {
                    let site = network.site(site);
                    writer.site(&mut network.graph, &site);
                }
                Factor::Term(..) => factor.add_to(&mut writer.density, network),
            }
        }
        Posterior { total: writer.density.take(&mut network.graph), weights: writer.weights }
    }
}

impl Writer {
    fn site(&mut self, graph: &mut Graph, site: &Site) {
        match (site.law, &site.parameters[..]) {
            (Law::Scalar(Family::StudentT), &[mean, precision, freedom]) if site.bounds.is_none() => {
                self.student(graph, site.value, mean, precision, freedom)
            }
            _ => self.density.add_site(graph, site),
        }
    }

    fn student(&mut self, graph: &mut Graph, x: Term, mean: Term, precision: Term, freedom: Term) {
        let (id, range) = (graph.unknown_count() as UnknownId, (0.0, f64::INFINITY));
        let weight = graph.new_unknown(Facts::continuous(range.0, range.1));
        let (half, weighted) = (graph.scale(0.5, freedom), graph.mul(precision, weight));
        self.density.add_site(graph, &Site::of(Family::Normal, x, &[mean, weighted]));
        self.density.add_site(graph, &Site::of(Family::Gamma, weight, &[half, half]));
        let residual = graph.sub(x, mean);
        let square = graph.power(residual, 2.0);
        let distance = graph.mul(precision, square);
        let (shape, rate) = (graph.affine(0.5, 1.0, half), graph.linear(0.0, &[(1.0, half), (0.5, distance)]));
        self.weights.push_gamma(id, 1.0, range, shape, rate);
    }
}
