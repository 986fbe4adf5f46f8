//! Finds the unknowns that reach the data only through a product with an indicator, or through a branch that it chooses.

use polya_graph::{Binary, Graph, Op, Scopes, Substitution, Term, UnknownId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::planner::{Factor, Planner};

/// A term that reads more indicators than this is not taken for a switch.
const WIDEST_SWITCH: usize = 8;

/// An indicator's place, and whether it has its upper value.
pub type Setting = (u32, bool);
/// The settings that each cut a term off from the posterior.
pub type Gate = SmallVec<[Setting; 2]>;

/// What discrete terms become when one indicator is set.
struct Switches {
    /// Each indicator, with its lower value.
    indicators: Vec<(UnknownId, f64)>,
    scopes: Scopes,
    substitution: Substitution,
    known: FxHashMap<Term, Vec<(Setting, f64)>>,
}

impl Switches {
    /// The settings that give `term` a value for which `cuts` holds.
    fn settings(&mut self, graph: &mut Graph, term: Term, cuts: impl Fn(f64) -> bool) -> Gate {
        let scope = if term.is_constant() || !graph.is_discrete(term) { None } else { self.scopes.of(term) };
        let Some(scope @ [_, ..]) = scope else { return Gate::new() };
        let value = |(place, is_upper): Setting| {
            let (id, lower) = self.indicators[place as usize];
            self.substitution.clear();
            self.substitution.set(graph.unknown(id), (lower + f64::from(is_upper)).into());
            Some(((place, is_upper), self.substitution.apply(graph, term).as_constant()?))
        };
        let settings = scope.iter().flat_map(|&place| [(place, false), (place, true)]);
        let values = self.known.entry(term).or_insert_with(|| settings.filter_map(value).collect());
        values.iter().filter(|entry| cuts(entry.1)).map(|entry| entry.0).collect()
    }
}

/// The gate of each term, narrowed as its readers are visited.
struct Gates {
    is_open: Vec<bool>,
    of: FxHashMap<Term, Gate>,
}

impl Gates {
    /// Takes in a reader, which any of these settings cuts off.
    fn narrow(&mut self, term: Term, settings: &[Setting]) {
        let Some(node) = term.node().filter(|&node| !self.is_open[node]) else { return };
        if !settings.is_empty() {
            let gate = self.of.entry(term).or_insert_with(|| settings.into());
            gate.retain(|setting| settings.contains(setting));
        }
        self.is_open[node] = settings.is_empty() || self.of[&term].is_empty();
    }

    /// `None` if nothing reads it.
    fn take(&mut self, term: Term) -> Option<Gate> {
        if self.is_open[term.node()?] { Some(Gate::new()) } else { self.of.remove(&term) }
    }
}

/// Each gated unknown, with its gate. `indicators` have two values, and are in order.
///
/// A gate holds only across sums and switches, so that closing it is like setting the unknown to zero.
pub fn gated(planner: &mut Planner, indicators: &[UnknownId]) -> Vec<(UnknownId, Gate)> {
    let network = &planner.network;
    let reads = |&factor: &Factor| match factor {
        Factor::Site(id) if network.graph.as_unknown(network.site(id).value).is_some() => {
            network.site(id).inputs().collect()
        }
        _ => factor.terms(network),
    };
    let roots: Vec<Term> = planner.factors.iter().flat_map(reads).collect();
    let mut switches = Switches {
        indicators: indicators.iter().map(|&id| (id, network.unknowns()[id as usize].lower)).collect(),
        scopes: Scopes::new(&network.graph, WIDEST_SWITCH, |id| Some(indicators.binary_search(&id).ok()? as u32)),
        substitution: Substitution::new(planner.marks(indicators)),
        known: FxHashMap::default(),
    };
    let graph = &mut planner.network.graph;
    let (mut gates, mut found) = (Gates { is_open: vec![false; graph.node_count()], of: FxHashMap::default() }, vec![]);
    roots.iter().for_each(|&root| gates.narrow(root, &[]));
    for term in graph.reachable(&roots).into_iter().rev() {
        let Some(gate) = gates.take(term) else { continue };
        let (switch, branches): (Term, [(Term, fn(f64) -> bool); 2]) = match (graph.op(term), graph.operands(term)) {
            (Some(Op::Unknown), _) => {
                found.extend(graph.as_unknown(term).filter(|_| !gate.is_empty()).map(|id| (id, gate)));
                continue;
            }
            (Some(Op::Binary(Binary::Mul)), &[a, b]) if graph.is_discrete(a) != graph.is_discrete(b) => {
                let (switch, other) = if graph.is_discrete(a) { (a, b) } else { (b, a) };
                (switch, [(other, |x| x == 0.0), (Term::ZERO, |_| false)])
            }
            (Some(Op::IfElse), &[test, then, otherwise]) => (test, [(then, |x| x == 0.0), (otherwise, |x| x != 0.0)]),
            (Some(Op::Pick), &[index, list])
                if let (Some(Op::List), &[a, b]) = (graph.op(list), graph.operands(list)) =>
            {
                (index, [(a, |x| x == 2.0), (b, |x| x == 1.0)])
            }
            (op, operands) => {
                let passed = if op == Some(Op::Linear) { &gate[..] } else { &[] };
                operands.iter().for_each(|&operand| gates.narrow(operand, passed));
                continue;
            }
        };
        gates.narrow(switch, &[]);
        for (branch, cuts) in branches {
            let mut settings = switches.settings(graph, switch, cuts);
            settings.retain(|setting| !gate.contains(setting));
            settings.extend_from_slice(&gate);
            gates.narrow(branch, &settings);
        }
    }
    found.reverse();
    found
}
