//! Whether terms depend on some unknowns, worked out only for those that are asked about.

use polya_graph::{Graph, Term, UnknownId};

const UNSEEN: u8 = 0;
const FREE: u8 = 1;
const DEPENDS: u8 = 2;

pub struct Dependence {
    nodes: Vec<u8>,
    /// Nodes made before the first of the unknowns cannot depend on any.
    first: usize,
    pending: Vec<usize>,
}

impl Dependence {
    pub fn new(graph: &Graph, unknowns: &[UnknownId]) -> Dependence {
        let (mut nodes, mut first) = (vec![UNSEEN; graph.node_count()], usize::MAX);
        for node in unknowns.iter().filter_map(|&id| graph.unknown(id).node()) {
            (nodes[node], first) = (DEPENDS, first.min(node));
        }
        Dependence { nodes, first, pending: Vec::new() }
    }

    #[inline]
    pub fn has(&mut self, graph: &Graph, term: Term) -> bool {
        let Some(node) = term.node().filter(|&node| node >= self.first) else { return false };
        if self.nodes.get(node).is_none_or(|&mark| mark == UNSEEN) {
            self.find(graph, node);
        }
        self.nodes[node] == DEPENDS
    }

    fn find(&mut self, graph: &Graph, root: usize) {
        self.nodes.resize(graph.node_count(), UNSEEN);
        self.pending.push(root);
        while let Some(&node) = self.pending.last() {
            let (queued, mut mark) = (self.pending.len(), FREE);
            for operand in graph.operands(Term::from_node(node)).iter().filter_map(|operand| operand.node()) {
                match self.nodes[operand] {
                    UNSEEN if operand >= self.first => self.pending.push(operand),
                    DEPENDS => {
                        mark = DEPENDS;
                        break;
                    }
                    _ => {}
                }
            }
            if mark == DEPENDS || self.pending.len() == queued {
                self.nodes[node] = mark;
                self.pending.truncate(queued - 1);
            }
        }
    }
}
