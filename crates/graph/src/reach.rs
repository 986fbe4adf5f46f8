//! The nodes that some terms are computed from, gathered a few terms at a time.

use crate::{Graph, Term};

pub struct Reach {
    is_reached: Vec<bool>,
    latest: Vec<Term>,
}

impl Reach {
    /// Reaches nothing yet. It knows only the nodes that the graph has now.
    pub fn new(graph: &Graph) -> Reach {
        Reach { is_reached: vec![false; graph.node_count()], latest: Vec::new() }
    }

    /// Takes in what `roots` need, and returns the nodes that were not reached before, operands first.
    pub fn add(&mut self, graph: &Graph, roots: impl IntoIterator<Item = Term>) -> &[Term] {
        let Reach { is_reached, latest } = self;
        let mut is_new = |term: &Term| term.node().is_some_and(|node| !std::mem::replace(&mut is_reached[node], true));
        latest.clear();
        latest.extend(roots.into_iter().filter(&mut is_new));
        let mut next = 0;
        while let Some(&term) = latest.get(next) {
            latest.extend(graph.operands(term).iter().copied().filter(&mut is_new));
            next += 1;
        }
        latest.sort_unstable();
        latest
    }

    #[inline]
    pub fn has(&self, term: Term) -> bool {
        term.node().is_some_and(|node| self.is_reached[node])
    }
}
