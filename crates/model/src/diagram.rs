//! The model as a graph of variables, to be drawn.

use std::collections::BTreeSet;

use crate::{LoopId, Model, Role, VariableId};

/// The model as a directed graph of variables, with its loops as plates.
#[derive(Debug)]
pub struct Diagram {
    pub nodes: Vec<Node>,
    /// From parent to child, as positions in `nodes`. A recurrence is an edge from a node to itself.
    pub edges: Vec<(usize, usize)>,
    /// Outer plates come before those inside them.
    pub plates: Vec<Plate>,
}

#[derive(Debug)]
pub struct Node {
    pub variable: VariableId,
    pub role: Role,
    /// The innermost plate around it, as a position in `plates`.
    pub plate: Option<usize>,
}

/// Loops that are written alike are one plate.
#[derive(Debug, PartialEq)]
pub struct Plate {
    /// As in `i in 1:N`.
    pub label: String,
    pub parent: Option<usize>,
}

impl Model {
    /// Data that only bound loops are left out.
    pub fn diagram(&self) -> Diagram {
        let mut plates = Vec::new();
        // For each variable that is shown, the deepest nest of loops that it is indexed in.
        let mut nests: Vec<Option<Vec<LoopId>>> = vec![None; self.variables.len()];
        let mut edges = BTreeSet::new();
        for relation in self.relations.iter().filter(|relation| relation.row_count > 0) {
            let mut nest: Vec<LoopId> = self.nest(relation.enclosing).collect();
            nest.reverse();
            let mut place = |id: VariableId, counters: u64| {
                let used = nest.iter().enumerate().filter(|(depth, _)| counters >> depth & 1 == 1);
                let used: Vec<LoopId> = used.map(|(_, &id)| id).collect();
                if nests[id].as_ref().is_none_or(|known| known.len() < used.len()) {
                    nests[id] = Some(used);
                }
            };
            let mask = |indices: &[crate::Index]| indices.iter().flatten().fold(0, |mask, index| mask | index.counters);
            place(relation.target.variable, mask(&relation.target.indices));
            self.each_use(relation, &mut |subset| {
                edges.insert((subset.variable, relation.target.variable));
                let is_data = self.variables[subset.variable].relations.is_empty();
                place(subset.variable, if is_data { mask(&subset.indices) } else { 0 });
            });
        }
        let (mut nodes, mut positions) = (Vec::new(), vec![0; nests.len()]);
        for (variable, nest) in nests.into_iter().enumerate() {
            let Some(nest) = nest else { continue };
            let plate = nest.into_iter().fold(None, |parent, id| Some(self.plate(id, parent, &mut plates)));
            positions[variable] = nodes.len();
            nodes.push(Node { variable, role: self.role(variable), plate });
        }
        Diagram { nodes, edges: edges.into_iter().map(|(from, to)| (positions[from], positions[to])).collect(), plates }
    }

    fn plate(&self, id: LoopId, parent: Option<usize>, plates: &mut Vec<Plate>) -> usize {
        let over: String = self.source.excerpt(self.loops[id].over.span).split_whitespace().collect();
        let plate = Plate { label: format!("{} in {over}", self.loops[id].counter), parent };
        plates.iter().position(|known| *known == plate).unwrap_or_else(|| {
            plates.push(plate);
            plates.len() - 1
        })
    }
}
