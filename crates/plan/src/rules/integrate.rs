//! A beta or gamma effect that only data depend on is integrated out, and drawn from its posterior when monitored.
//!
//! What is left is beta-binomial or negative binomial, with no funnel between the effects and their spread. At any
//! value `x`, `p(data) = p(x) p(data | x) / p(x | data)`, so the marginal needs no formula of its own.

use polya_dist::Family;
use polya_graph::{
    Binary, Density, Graph, LARGEST_SHAPE, Law, Marks, Network, Op, Scopes, Site, SiteId, Substitution, Sum, Term,
    UnknownId,
};
use polya_infer::{Forward, Kernel};

use super::Rule;
use crate::planner::{Factor, Planner, Removal, Role};

pub const RULE: Rule =
    Rule { name: "integrate", summary: "integrates out beta and gamma effects that only data depend on" };

const WIDEST_SCOPE: usize = 8;

#[derive(Default)]
struct Integrated {
    unknowns: Vec<UnknownId>,
    posteriors: Vec<Site>,
    children: Vec<Vec<SiteId>>,
    marginals: Vec<Term>,
}

impl Removal for Integrated {
    fn unknowns(&self) -> &[UnknownId] {
        &self.unknowns
    }

    fn recovery(&self, network: &mut Network) -> Box<dyn Kernel> {
        Box::new(Forward::new(&network.graph, &self.posteriors))
    }

    /// Data that share an effect keep a likelihood each, given that effect, so that models can be compared by them.
    fn likelihoods(&self, _: &mut Network) -> Vec<(Vec<SiteId>, Term)> {
        self.children.iter().cloned().zip(self.marginals.iter().copied()).filter(|group| group.0.len() == 1).collect()
    }

    fn merged_sites(&self) -> &[Vec<SiteId>] {
        &self.children
    }
}

pub fn apply(planner: &mut Planner) {
    let effects = effects(planner);
    if effects.is_empty() || !planner.allows(RULE.name) {
        return;
    }
    let (children, marks) = (children(planner, &effects), planner.marks(&effects));
    let mut substitution = Substitution::new(marks.clone());
    let mut integrated = Integrated::default();
    let (mut is_replaced, mut marginals) = (vec![false; planner.network.site_count()], Vec::new());
    let network = &mut planner.network;
    for (&id, children) in effects.iter().zip(children) {
        let Some(children) = children.filter(|children| !children.is_empty()) else { continue };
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
        let marginal = density.take(graph);
        children.iter().chain([&unknown.site]).for_each(|&site| is_replaced[site as usize] = true);
        marginals.push(Factor::Term(marginal, children[0]));
        integrated.unknowns.push(id);
        integrated.posteriors.push(posterior);
        integrated.children.push(children);
        integrated.marginals.push(marginal);
    }
    if marginals.is_empty() {
        return;
    }
    planner.factors.retain(|factor| !is_replaced[factor.site() as usize]);
    planner.factors.extend(marginals);
    let reason = "only data depend on them, and their prior is conjugate to those";
    planner.claim(RULE.name, &integrated.unknowns, Role::Removed, "integrated out, and drawn when monitored", reason);
    planner.removals.push(Box::new(integrated));
}

/// The open unknowns with a beta or gamma prior whose parameters are unknown too.
fn effects(planner: &Planner) -> Vec<UnknownId> {
    let network = &planner.network;
    let effect = |factor: &Factor| {
        let &Factor::Site(id) = factor else { return None };
        let site = network.site(id);
        let has_fixed_range = site.bounds.is_none_or(|ends| ends.lower.is_constant() && ends.upper.is_constant());
        let is_effect = matches!(site.law, Law::Scalar(Family::Beta | Family::Gamma))
            && has_fixed_range
            && site.parameters.iter().any(|parameter| !parameter.is_constant());
        network.graph.as_unknown(site.value).filter(|&id| is_effect && planner.roles[id as usize] == Role::Open)
    };
    let mut effects: Vec<UnknownId> = planner.factors.iter().filter_map(effect).collect();
    effects.sort_unstable();
    effects
}

/// For each effect, the sites that depend on it, if they are all data that depend on no other effect.
fn children(planner: &Planner, effects: &[UnknownId]) -> Vec<Option<Vec<SiteId>>> {
    let network = &planner.network;
    let place = |id: UnknownId| effects.binary_search(&id).ok().map(|place| place as u32);
    let scopes = Scopes::new(&network.graph, WIDEST_SCOPE, place);
    let (mut children, mut entangling) = (vec![Some(Vec::new()); effects.len()], Vec::new());
    for &factor in &planner.factors {
        let site = network.site(factor.site());
        let is_site = matches!(factor, Factor::Site(_));
        let terms = if is_site { site.inputs().collect() } else { factor.terms(network) };
        match scopes.union(terms.iter().copied()).as_deref() {
            Some([]) => {}
            Some(&[only]) if is_site && site.value.is_constant() && site.bounds.is_none() => {
                children[only as usize].iter_mut().for_each(|sites| sites.push(factor.site()));
            }
            _ => entangling.extend(terms),
        }
    }
    for place in network.graph.unknowns_of(&entangling).into_iter().filter_map(place) {
        children[place as usize] = None;
    }
    children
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
