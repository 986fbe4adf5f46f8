//! Flat storage for nodes, in which equal nodes are one.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::facts::{Facts, PackedFacts};
use crate::operation::Builtin;
use crate::{ArrayOperation, Op, Term, UnknownId};

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    len: u32,
    op: Op,
    facts: PackedFacts,
}

/// A store of terms. Its builder methods simplify, so they may return any term that has the value asked for.
///
/// A term is a scalar unless it comes from [`list`](Self::list), or from [`pick`](Self::pick) among lists.
#[derive(Clone, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    operands: Vec<Term>,
    /// Node numbers, each with 32 bits of its hash so that growing the table reads no node.
    index: HashTable<(u32, u32)>,
    unknowns: Vec<u32>,
    pub(crate) operations: Vec<Arc<dyn ArrayOperation>>,
    pub(crate) builtins: FxHashMap<Builtin, usize>,
    pub(crate) derived: FxHashMap<(Derived, Term), Term>,
    pub(crate) scratch: Vec<(f64, Term)>,
}

/// Results that take a pass over a whole list, and are therefore remembered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Derived {
    Column(u32),
    Flattened,
    Total,
    LogTotal,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Graph {
    /// A new unknown, whose values always satisfy `facts`.
    pub fn new_unknown(&mut self, facts: Facts) -> Term {
        let (start, op, facts) = (self.unknowns.len() as u32, Op::Unknown, facts.pack());
        self.unknowns.push(self.nodes.len() as u32);
        self.nodes.push(Node { start, len: 0, op, facts });
        Term::from_node(self.nodes.len() - 1)
    }

    /// The label at `position` (from 0) of a field's left side, for use in that field's scores alone.
    pub fn label(&mut self, position: usize, labels: usize) -> Term {
        self.intern(Op::Label, &[(position as f64).into(), (labels as f64).into()])
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Nodes and operands together: the measure that limits on a model's size are stated in.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.operands.len()
    }

    pub fn unknown_count(&self) -> usize {
        self.unknowns.len()
    }

    #[inline]
    pub fn unknown(&self, id: UnknownId) -> Term {
        Term::from_node(self.unknowns[id as usize] as usize)
    }

    #[inline]
    pub fn as_unknown(&self, term: Term) -> Option<UnknownId> {
        let node = &self.nodes[term.node()?];
        (node.op == Op::Unknown).then_some(node.start)
    }

    /// `None` for a constant.
    #[inline]
    pub fn op(&self, term: Term) -> Option<Op> {
        Some(self.nodes[term.node()?].op)
    }

    /// Empty for a constant or an unknown.
    #[inline]
    pub fn operands(&self, term: Term) -> &[Term] {
        match term.node().map(|node| &self.nodes[node]) {
            Some(node) if node.len > 0 => &self.operands[node.start as usize..][..node.len as usize],
            _ => &[],
        }
    }

    /// What holds of the term's value, or of each of its elements, unless that is NaN.
    #[inline]
    pub fn facts(&self, term: Term) -> Facts {
        match term.node() {
            Some(node) => self.nodes[node].facts.unpack(),
            None => Facts::exactly(term.value()),
        }
    }

    /// The node with exactly this form, with no simplification.
    pub(crate) fn intern(&mut self, op: Op, operands: &[Term]) -> Term {
        let full = FxBuildHasher.hash_one((op, operands));
        let hash = (full ^ (full >> 32)) as u32;
        let same = |&(node, other): &(u32, u32)| {
            let term = Term::from_node(node as usize);
            other == hash && self.op(term) == Some(op) && self.operands(term) == operands
        };
        if let Some(&(node, _)) = self.index.find(widen(hash), same) {
            return Term::from_node(node as usize);
        }
        let facts = self.infer_facts(op, operands).pack();
        let (start, len) = (self.operands.len() as u32, operands.len() as u32);
        self.operands.extend_from_slice(operands);
        self.index.insert_unique(widen(hash), (self.nodes.len() as u32, hash), |entry| widen(entry.1));
        self.nodes.push(Node { start, len, op, facts });
        Term::from_node(self.nodes.len() - 1)
    }

    /// The nodes that `roots` are computed from, themselves included, operands first.
    /// Nodes that `enter` refuses are left out, with whatever is reached only through them.
    pub fn reachable(&self, roots: &[Term], mut enter: impl FnMut(Term) -> bool) -> Vec<Term> {
        let mut seen = vec![0u64; self.nodes.len().div_ceil(64)];
        let mut found = Vec::new();
        let mut visit = |terms: &[Term], found: &mut Vec<Term>| {
            for &term in terms {
                let Some(node) = term.node() else { continue };
                let bit = 1 << (node % 64);
                if seen[node / 64] & bit == 0 {
                    seen[node / 64] |= bit;
                    if enter(term) {
                        found.push(term);
                    }
                }
            }
        };
        visit(roots, &mut found);
        let mut next = 0;
        while let Some(&term) = found.get(next) {
            visit(self.operands(term), &mut found);
            next += 1;
        }
        found.sort_unstable();
        found
    }

    /// A graph for evaluating `roots` alone, which are changed into its terms. Unknowns keep their numbers.
    pub fn extract(&self, roots: &mut [Term]) -> Graph {
        let kept = self.reachable(roots, |_| true);
        let moved = |term: Term| kept.binary_search(&term).map_or(term, Term::from_node);
        let mut copy = Graph { operations: self.operations.clone(), ..Graph::default() };
        for (node, &term) in kept.iter().filter_map(|term| Some((self.nodes[term.node()?], term))) {
            let start = if node.op == Op::Unknown { node.start } else { copy.operands.len() as u32 };
            copy.operands.extend(self.operands(term).iter().map(|&operand| moved(operand)));
            copy.nodes.push(Node { start, ..node });
        }
        roots.iter_mut().for_each(|root| *root = moved(*root));
        copy
    }

    /// The unknowns that `roots` depend on, in order.
    pub fn unknowns_of(&self, roots: &[Term]) -> Vec<UnknownId> {
        self.reachable(roots, |_| true).into_iter().filter_map(|term| self.as_unknown(term)).collect()
    }
}
