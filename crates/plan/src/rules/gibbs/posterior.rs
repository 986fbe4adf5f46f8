//! The log posterior in which exact updates are looked for.
//!
//! A t or Laplace distribution is written as a normal whose precision has a random weight, so that its mean can join
//! a block.

use polya_dist::Family;
use polya_graph::{Density, Facts, Graph, Law, Site, Term, Unary, UnknownId};
use polya_infer::{Conditional, Conjugate};
use rustc_hash::FxHashMap;

use crate::planner::{Block, Factor, Planner};
use crate::rules::Rule;
use crate::rules::conjugate::Table;

pub const SCALE_MIXTURE: Rule =
    Rule { name: "scale-mixture", summary: "writes t and Laplace distributions as normals with random precisions" };

const POSITIVE: (f64, f64) = (0.0, f64::INFINITY);

/// The conditional of a weight, whose parameters read all that its site does.
type Weight = (Conditional, [Term; 2]);

#[derive(Default)]
struct Writer {
    density: Density,
    weights: Vec<Weight>,
}

pub struct Posterior {
    pub total: Term,
    weights: Vec<Weight>,
}

impl Posterior {
    /// Of every factor that depends on the blocks.
    pub fn whole(planner: &mut Planner, blocks: &[Block]) -> Posterior {
        let unknowns: Vec<UnknownId> = blocks.iter().flat_map(|block| &block.unknowns).copied().collect();
        let factors = planner.factors_of(&planner.marks(&unknowns));
        Posterior::of(planner, &factors)
    }

    /// The first and last factor of each relation: enough to rule most updates out, at no cost in a large model.
    pub fn sample(planner: &Planner) -> Vec<Factor> {
        let mut ends = FxHashMap::<u32, [usize; 2]>::default();
        for (place, factor) in planner.factors.iter().enumerate() {
            ends.entry(planner.network.site(factor.site()).origin.relation).or_insert([place; 2])[1] = place;
        }
        let mut places: Vec<usize> = ends.into_values().flatten().collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| planner.factors[place]).collect()
    }

    pub fn of(planner: &mut Planner, factors: &[Factor]) -> Posterior {
        let mixes = planner.allows(SCALE_MIXTURE.name);
        let (network, mut writer) = (&mut planner.network, Writer::default());
        for &factor in factors {
            match factor {
                Factor::Site(site) if mixes => {
                    let site = network.site(site);
                    writer.site(&mut network.graph, &site);
                }
                _ => factor.add_to(&mut writer.density, network),
            }
        }
        Posterior { total: writer.density.take(&mut network.graph), weights: writer.weights }
    }

    /// The kernel that draws the weights of the sites that depend on `unknowns`, if there are any.
    pub fn weights_for(self, planner: &mut Planner, unknowns: &[UnknownId]) -> Option<Conjugate> {
        let marks = (!self.weights.is_empty()).then(|| planner.marks(unknowns))?;
        let (mut table, mut terms) = (Table::default(), Vec::new());
        for (conditional, parameters) in self.weights.into_iter().filter(|weight| marks.any(weight.1)) {
            table.push(conditional, parameters);
            terms.extend(parameters);
        }
        let read = planner.network.graph.unknowns_of(&terms);
        let helped: Vec<UnknownId> = unknowns.iter().copied().filter(|id| read.binary_search(id).is_ok()).collect();
        let method = "helped by a random precision for each t or Laplace term";
        planner.describe(SCALE_MIXTURE.name, &helped, method, "given those precisions, the terms are normal");
        (!table.is_empty()).then(|| table.kernel(&planner.network.graph))
    }
}

fn new_weight(graph: &mut Graph) -> (UnknownId, Term) {
    (graph.unknown_count() as UnknownId, graph.new_unknown(Facts::continuous(POSITIVE.0, POSITIVE.1)))
}

impl Writer {
    fn site(&mut self, graph: &mut Graph, site: &Site) {
        let x = site.value;
        match (site.law, &site.parameters[..]) {
            _ if site.bounds.is_some() => self.density.add_site(graph, site),
            (Law::Scalar(Family::StudentT), &[mean, precision, freedom]) => {
                self.student(graph, x, mean, precision, freedom)
            }
            (Law::Scalar(Family::DoubleExponential), &[mean, rate]) => self.laplace(graph, x, mean, rate),
            (Law::Scalar(Family::ExponentialPower), &[mean, precision, Term::ONE]) => {
                let rate = graph.scale(0.5, precision);
                self.laplace(graph, x, mean, rate)
            }
            _ => self.density.add_site(graph, site),
        }
    }

    fn student(&mut self, graph: &mut Graph, x: Term, mean: Term, precision: Term, freedom: Term) {
        let (unknown, weight) = new_weight(graph);
        let (half, weighted) = (graph.scale(0.5, freedom), graph.mul(precision, weight));
        self.density.add_site(graph, &Site::of(Family::Normal, x, &[mean, weighted]));
        self.density.add_site(graph, &Site::of(Family::Gamma, weight, &[half, half]));
        let residual = graph.sub(x, mean);
        let square = graph.power(residual, 2.0);
        let distance = graph.mul(precision, square);
        let (shape, rate) = (graph.affine(0.5, 1.0, half), graph.linear(0.0, &[(1.0, half), (0.5, distance)]));
        self.weights.push((Conditional::Gamma { unknown, power: 1.0, range: POSITIVE }, [shape, rate]));
    }

    /// The variance is exponential, with rate `rate^2 / 2`.
    fn laplace(&mut self, graph: &mut Graph, x: Term, mean: Term, rate: Term) {
        let (unknown, precision) = new_weight(graph);
        let (square, variance) = (graph.power(rate, 2.0), graph.power(precision, -1.0));
        self.density.add_site(graph, &Site::of(Family::Normal, x, &[mean, precision]));
        self.density.add(-2.0, graph.log(precision));
        self.density.add(1.0, graph.unary(Unary::Positive, rate));
        self.density.add(2.0, graph.log(rate));
        self.density.add(-0.5, graph.mul(square, variance));
        let residual = graph.sub(x, mean);
        let distance = graph.unary(Unary::Abs, residual);
        self.weights.push((Conditional::InverseGaussian { unknown }, [square, graph.mul(rate, distance)]));
    }
}
