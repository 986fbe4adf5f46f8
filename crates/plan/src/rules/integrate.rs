//! A beta or gamma effect that only data depend on is integrated out, and drawn from its posterior when monitored.
//!
//! What is left is beta-binomial or negative binomial, with no funnel between the effects and their spread. At any
//! value `x`, `p(data) = p(x) p(data | x) / p(x | data)`, so the marginal needs no formula of its own.

use polya_dist::Family;
use polya_graph::{Binary, Density, Graph, LARGEST_SHAPE, Law, Marks, Op, Site, Substitution, Sum, Term};
use polya_infer::{Forward, Kernel};

use super::Rule;
use super::leaves::{Leaves, children, with_prior};
use crate::planner::Planner;

pub const RULE: Rule =
    Rule { name: "integrate", summary: "integrates out beta and gamma effects that only data depend on" };

pub fn apply(planner: &mut Planner) {
    let effects = with_prior(planner, is_effect);
    if effects.is_empty() || !planner.allows(RULE.name) {
        return;
    }
    let (children, marks) = (children(planner, &effects), planner.marks(&effects));
    let mut substitution = Substitution::new(marks.clone());
    let (network, mut leaves, mut posteriors) = (&mut planner.network, Leaves::default(), Vec::new());
    for (id, children) in effects.into_iter().zip(children) {
        let Some(children) = children else { continue };
        let unknown = network.unknowns()[id as usize];
        let mut sites: Vec<Site> = children.iter().map(|&child| network.site(child)).collect();
        let prior = network.site(unknown.site);
        let tame = tamed(&mut network.graph, &prior);
        let [Some(posterior), Some(tame_posterior)] =
            [&prior, &tame].map(|prior| posterior(&mut network.graph, &marks, prior, &sites))
        else {
            continue;
        };
        sites.push(tame);
        let anywhere = (0.5 * (unknown.lower + unknown.upper)).min(unknown.lower + 1.0);
        substitution.clear();
        substitution.set(posterior.value, anywhere.into());
        let (graph, mut density) = (&mut network.graph, Density::default());
        for site in &sites {
            let site = substitution.apply_to_site(graph, site);
            density.add_site(graph, &site);
        }
        density.add(-1.0, substitution.apply_to_site(graph, &tame_posterior).log_density(graph));
        leaves.push(id, children, density.take(graph));
        posteriors.push(posterior);
    }
    let recovery = move |graph: &Graph| -> Box<dyn Kernel> { Box::new(Forward::new(graph, &posteriors)) };
    let reason = "only data depend on them, and their prior is conjugate to those";
    leaves.remove(planner, RULE.name, "integrated out, and drawn when monitored", reason, Box::new(recovery));
}

/// Whether a prior is beta or gamma, with parameters that are unknown too.
fn is_effect(prior: &Site) -> bool {
    matches!(prior.law, Law::Scalar(Family::Beta | Family::Gamma))
        && prior.bounds.is_none_or(|ends| ends.lower.is_constant() && ends.upper.is_constant())
        && prior.parameters.iter().any(|parameter| !parameter.is_constant())
}

/// The prior with the same mean and a shape of at most [`LARGEST_SHAPE`], which data cannot tell from it.
fn tamed(graph: &mut Graph, prior: &Site) -> Site {
    let (first, second) = (prior.parameters[0], prior.parameters[1]);
    let shape = if prior.law == Law::Scalar(Family::Beta) { graph.binary(Binary::Min, first, second) } else { first };
    if graph.facts(shape).upper <= LARGEST_SHAPE {
        return prior.clone();
    }
    let ratio = graph.div(LARGEST_SHAPE.into(), shape);
    let ratio = graph.binary(Binary::Min, ratio, Term::ONE);
    Site { parameters: [first, second].into_iter().map(|old| graph.mul(ratio, old)).collect(), ..*prior }
}

/// The effect's distribution given its children, if that is of the prior's family.
fn posterior(graph: &mut Graph, marks: &Marks, prior: &Site, children: &[Site]) -> Option<Site> {
    let (effect, mut first, mut second) = (prior.value, Sum::default(), Sum::default());
    first.add(1.0, prior.parameters[0]);
    second.add(1.0, prior.parameters[1]);
    for child in children {
        let (Law::Scalar(family), Law::Scalar(of_child), y) = (prior.law, child.law, child.value) else { return None };
        let gains = match (family, of_child, &child.parameters[..]) {
            (Family::Beta, Family::Bernoulli, &[p]) if p == effect => (y, graph.complement(y)),
            (Family::Beta, Family::Binomial, &[p, size]) if p == effect && !marks.has(size) => (y, graph.sub(size, y)),
            (Family::Beta, Family::NegativeBinomial, &[p, size]) if p == effect && !marks.has(size) => (size, y),
            (Family::Gamma, Family::Poisson, &[mean]) => (y, cofactor(graph, marks, mean, effect)?),
            (Family::Gamma, Family::Exponential, &[rate]) => {
                let cofactor = cofactor(graph, marks, rate, effect)?;
                (Term::ONE, graph.mul(y, cofactor))
            }
            _ => return None,
        };
        first.add(1.0, gains.0);
        second.add(1.0, gains.1);
    }
    let bounds = prior.bounds.map(|bounds| polya_graph::Bounds { censors: false, ..bounds });
    Some(Site { parameters: [first.take(graph), second.take(graph)].into_iter().collect(), bounds, ..*prior })
}

/// What multiplies `effect` to make `term`, if that does not depend on it.
fn cofactor(graph: &mut Graph, marks: &Marks, term: Term, effect: Term) -> Option<Term> {
    let (op, inner, other) = match (graph.op(term)?, graph.operands(term)) {
        _ if term == effect => return Some(Term::ONE),
        (Op::Linear, &[inner]) if let &[Term::ZERO, weight] = graph.numbers(term) => (Binary::Mul, inner, weight),
        (Op::Binary(op @ (Binary::Mul | Binary::Div)), &[a, b]) if !marks.has(b) => (op, a, b),
        (Op::Binary(Binary::Mul), &[a, b]) if !marks.has(a) => (Binary::Mul, b, a),
        _ => return None,
    };
    let inner = cofactor(graph, marks, inner, effect)?;
    Some(graph.binary(op, inner, other))
}
