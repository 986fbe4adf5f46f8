//! Nodes in flat arrays. A model has a few for each row of its data, so they are packed.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::facts::PackedFacts;
use crate::{Op, Term, UnknownId};

/// What a node is made of. Only a sum has numbers: its offset, then a weight for each operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Form<'a> {
    pub op: Op,
    pub numbers: &'a [Term],
    pub operands: &'a [Term],
}

#[derive(Clone, Copy)]
struct Node {
    /// A unary node's operand. For another, where its terms start and how many operands it has; for an unknown, its
    /// number is the start.
    body: Term,
    facts: u32,
    op: Op,
    /// For a sum that has the operands of an earlier one, as the rows of a regression do: their place in `shared`,
    /// from 1.
    shares: u16,
}

/// A shorter sum gains too little by sharing its operands.
const SHORTEST_SHARED: usize = 4;

/// The place of the latest item with each hash.
#[derive(Clone)]
struct Recent([u32; 128]);

impl Default for Recent {
    fn default() -> Recent {
        Recent([u32::MAX; 128])
    }
}

impl Recent {
    fn slot(&self, key: impl Hash) -> usize {
        FxBuildHasher.hash_one(key) as usize % self.0.len()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Store {
    nodes: Vec<Node>,
    /// Each node's numbers, then its operands unless it shares them.
    terms: Vec<Term>,
    /// Where in `terms` the shared operands start.
    shared: Vec<u32>,
    facts: Vec<PackedFacts>,
    recent_sums: Recent,
    recent_facts: Recent,
    size: usize,
}

impl Store {
    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Nodes, numbers and operands, shared or not.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn op(&self, node: usize) -> Op {
        self.nodes[node].op
    }

    #[inline]
    pub fn facts(&self, node: usize) -> PackedFacts {
        self.facts[self.nodes[node].facts as usize]
    }

    #[inline]
    pub fn as_unknown(&self, node: usize) -> Option<UnknownId> {
        let node = &self.nodes[node];
        (node.op == Op::Unknown).then_some(node.body.halves().0 as UnknownId)
    }

    #[inline]
    pub fn operands(&self, node: usize) -> &[Term] {
        let node = &self.nodes[node];
        let (start, len) = node.body.halves();
        match node.op {
            Op::Unary(_) => std::slice::from_ref(&node.body),
            Op::Unknown => &[],
            Op::Linear => &self.terms[self.summed_start(node)..][..len],
            _ => &self.terms[start..][..len],
        }
    }

    #[inline]
    fn summed_start(&self, sum: &Node) -> usize {
        let (start, len) = sum.body.halves();
        usize::from(sum.shares).checked_sub(1).map_or(start + 1 + len, |place| self.shared[place] as usize)
    }

    #[inline]
    pub fn numbers(&self, node: usize) -> &[Term] {
        let node = &self.nodes[node];
        let (start, len) = node.body.halves();
        if node.op == Op::Linear { &self.terms[start..][..=len] } else { &[] }
    }

    #[inline]
    pub fn form(&self, node: usize) -> Form<'_> {
        Form { op: self.op(node), numbers: self.numbers(node), operands: self.operands(node) }
    }

    #[inline]
    pub fn has_form(&self, node: usize, form: Form) -> bool {
        self.op(node) == form.op && self.form(node) == form
    }

    pub fn push_unknown(&mut self, id: UnknownId, facts: PackedFacts) -> Term {
        self.push_node(Op::Unknown, Term::from_halves(id as usize, 0), 0, facts)
    }

    pub fn push(&mut self, Form { op, numbers, operands }: Form, facts: PackedFacts) -> Term {
        self.size += numbers.len() + operands.len();
        if let Op::Unary(_) = op {
            return self.push_node(op, operands[0], 0, facts);
        }
        let body = Term::from_halves(self.terms.len(), operands.len());
        let shares = if op == Op::Linear && operands.len() >= SHORTEST_SHARED { self.share(operands) } else { 0 };
        self.terms.extend_from_slice(numbers);
        if shares == 0 {
            self.terms.extend_from_slice(operands);
        }
        self.push_node(op, body, shares, facts)
    }

    /// The `shares` of the next node, which is a sum of these operands.
    fn share(&mut self, operands: &[Term]) -> u16 {
        let slot = self.recent_sums.slot(operands);
        let earlier = std::mem::replace(&mut self.recent_sums.0[slot], self.nodes.len() as u32) as usize;
        let Some(&sum) = self.nodes.get(earlier).filter(|_| self.operands(earlier) == operands) else { return 0 };
        if sum.shares > 0 {
            return sum.shares;
        }
        let Ok(shares) = u16::try_from(self.shared.len() + 1) else { return 0 };
        self.shared.push(self.summed_start(&sum) as u32);
        shares
    }

    fn push_node(&mut self, op: Op, body: Term, shares: u16, facts: PackedFacts) -> Term {
        let slot = self.recent_facts.slot(facts);
        if self.facts.get(self.recent_facts.0[slot] as usize) != Some(&facts) {
            self.recent_facts.0[slot] = self.facts.len() as u32;
            self.facts.push(facts);
        }
        self.nodes.push(Node { body, facts: self.recent_facts.0[slot], op, shares });
        self.size += 1;
        Term::from_node(self.nodes.len() - 1)
    }
}
