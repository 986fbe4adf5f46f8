//! Which nodes are kept in memory, and which of those share a loop.

use polya_graph::{Graph, Op, Term, UnknownId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Fewer rows than this run faster on the scalar tape.
const FEWEST_ROWS: usize = 4;
/// A sum with more parts takes them from memory.
const WIDEST_INLINE_SUM: usize = 32;
const LARGEST_TREE: u16 = 200;
const LEAF: u32 = 0;

#[derive(Clone, Copy, Default)]
struct Placement {
    shape: u32,
    /// The longest path through memory from the inputs.
    level: u32,
    /// Nodes in the tree that is computed with this one.
    size: u16,
    uses: u8,
    varies: bool,
    /// Has a place in memory; otherwise it is computed inside its only user.
    kept: bool,
    /// Too wide or too rare for a batch.
    scalar: bool,
    /// Some other node takes it as an operand.
    feeds: bool,
}

/// Kept nodes of one shape, none of which needs another.
pub struct Group {
    pub rows: Vec<Term>,
    pub varies: bool,
    pub batched: bool,
    /// For rows that only add into the total: their weights there.
    pub weights: Option<Vec<Term>>,
}

pub struct Layout {
    /// For each node, whether it is kept and whether it varies.
    marks: Vec<(bool, bool)>,
    /// The unknowns that are read but do not vary.
    pub fixed: Vec<UnknownId>,
    /// In an order that puts operands first, and whatever does not vary before whatever does.
    pub groups: Vec<Group>,
}

impl Layout {
    /// With `weights`, the roots are the parts of a total.
    pub fn new(graph: &Graph, roots: &[Term], weights: Option<&[Term]>, varying: &[UnknownId]) -> Layout {
        let nodes = graph.reachable(roots);
        let count = nodes.last().and_then(|last| last.node()).map_or(0, |last| last + 1);
        let mut placements = Placements(vec![Placement::default(); count]);
        for node in varying.iter().filter_map(|&id| graph.unknown(id).node()) {
            if let Some(placement) = placements.0.get_mut(node) {
                placement.varies = true;
            }
        }
        placements.count_uses(graph, &nodes, roots);
        placements.find_shapes(graph, &nodes);
        Layout {
            fixed: placements.fixed(graph, &nodes),
            groups: placements.groups(graph, nodes, roots, weights),
            marks: placements.0.iter().map(|placement| (placement.kept, placement.varies)).collect(),
        }
    }

    #[inline]
    pub fn is_leaf(&self, term: Term) -> bool {
        term.node().is_none_or(|node| self.marks[node].0)
    }

    #[inline]
    pub fn varies(&self, term: Term) -> bool {
        term.node().is_some_and(|node| self.marks[node].1)
    }

    pub fn node_count(&self) -> usize {
        self.marks.len()
    }
}

/// By node.
struct Placements(Vec<Placement>);

impl Placements {
    fn of(&self, term: Term) -> Placement {
        term.node().map_or(Placement { kept: true, ..Placement::default() }, |node| self.0[node])
    }

    fn edit(&mut self, term: Term, edit: impl FnOnce(&mut Placement)) {
        if let Some(node) = term.node() {
            edit(&mut self.0[node]);
        }
    }

    fn count_uses(&mut self, graph: &Graph, nodes: &[Term], roots: &[Term]) {
        let parts = |term: Term| match graph.op(term) {
            Some(op @ (Op::Linear | Op::LogSumExp)) => Some((op, graph.operands(term).len())),
            _ => None,
        };
        let mut alike = FxHashMap::<(Op, usize), usize>::default();
        for &term in nodes {
            let mut varies = self.of(term).varies;
            for &operand in graph.operands(term) {
                self.edit(operand, |operand| {
                    operand.uses = operand.uses.saturating_add(1);
                    operand.feeds = true;
                    varies |= operand.varies;
                });
            }
            self.edit(term, |placement| placement.varies = varies);
            if let Some(key) = parts(term).filter(|key| key.1 > 3) {
                *alike.entry(key).or_default() += 1;
            }
        }
        for &term in nodes {
            // The parts of a rare long sum batch better with each other than the sum does with its like.
            let is_rare = |key: (Op, usize)| key.1 > WIDEST_INLINE_SUM || (key.1 > 3 && alike[&key] < FEWEST_ROWS);
            let scalar = parts(term).is_some_and(is_rare)
                || matches!(graph.op(term), Some(Op::Unknown | Op::Label | Op::List | Op::Call | Op::Output));
            self.edit(term, |placement| {
                placement.scalar = scalar;
                placement.kept = scalar || placement.uses > 1;
            });
        }
        for &root in roots {
            self.edit(root, |root| root.kept = true);
        }
    }

    fn find_shapes(&mut self, graph: &Graph, nodes: &[Term]) {
        let mut shapes = FxHashMap::<(Op, SmallVec<[u32; 4]>), u32>::default();
        for &term in nodes {
            let (Some(op), mut own) = (graph.op(term), self.of(term)) else { continue };
            polya_watch::poll(8);
            let mut children = SmallVec::new();
            own.size = 1;
            for &operand in graph.operands(term) {
                let mut child = self.of(operand);
                if !child.kept && (own.scalar || child.varies != own.varies) {
                    child.kept = true;
                    self.edit(operand, |operand| operand.kept = true);
                }
                if child.kept {
                    own.level = own.level.max(if child.varies == own.varies { child.level + 1 } else { 0 });
                } else {
                    own.level = own.level.max(child.level);
                    own.size += child.size;
                }
                // A sum's leaves form a sparse matrix, so their number is no part of its shape.
                if !(own.scalar || (child.kept && op == Op::Linear)) {
                    children.push(if child.kept { LEAF } else { child.shape });
                }
            }
            own.kept |= own.size > LARGEST_TREE;
            let next = shapes.len() as u32 + 1;
            own.shape = if own.scalar { LEAF } else { *shapes.entry((op, children)).or_insert(next) };
            self.edit(term, |placement| *placement = own);
        }
    }

    /// Those that are first read by nodes of one shape come together, so that a batch finds them in a run.
    fn fixed(&self, graph: &Graph, nodes: &[Term]) -> Vec<UnknownId> {
        let is_fixed = |term: &Term| graph.as_unknown(*term).is_some() && !self.of(*term).varies;
        let mut fixed = Vec::from_iter(nodes.iter().copied().filter(is_fixed));
        if fixed.len() >= 2 * FEWEST_ROWS {
            let mut readers = vec![LEAF; self.0.len()];
            for &reader in nodes.iter().rev() {
                let operands = graph.operands(reader).iter().filter_map(|operand| operand.node());
                operands.for_each(|node| readers[node] = self.of(reader).shape);
            }
            fixed.sort_by_key(|term| term.node().map(|node| readers[node]));
        }
        fixed.into_iter().filter_map(|term| graph.as_unknown(term)).collect()
    }

    fn groups(&self, graph: &Graph, nodes: Vec<Term>, roots: &[Term], weights: Option<&[Term]>) -> Vec<Group> {
        let mut rows = FxHashMap::<(bool, u32, u32), Vec<Term>>::default();
        for term in nodes.into_iter().filter(|&term| self.of(term).kept && graph.as_unknown(term).is_none()) {
            let own = self.of(term);
            // What nothing waits for can wait for the rest of its shape.
            rows.entry((own.varies, if own.feeds { own.level } else { u32::MAX }, own.shape)).or_default().push(term);
        }
        let mut keyed: Vec<_> = rows.into_iter().collect();
        keyed.sort_unstable_by_key(|entry| entry.0);
        let group = |((varies, level, shape), rows): ((bool, u32, u32), Vec<Term>)| {
            let batched = shape != LEAF && rows.len() >= FEWEST_ROWS;
            let weights = weights
                .filter(|_| batched && varies && level == u32::MAX)
                .map(|weights| places(&rows, roots).map(|place| weights[place]).collect());
            Group { rows, varies, batched, weights }
        };
        keyed.into_iter().map(group).collect()
    }
}

/// Where each of `some` is among `all`. Both are in order.
fn places<'a>(some: &'a [Term], all: &'a [Term]) -> impl Iterator<Item = usize> + 'a {
    some.iter().scan(0, |next, term| {
        let place = if all[*next] == *term { *next } else { all.partition_point(|other| other < term) };
        *next = place + 1;
        Some(place)
    })
}
