//! Placing a model's variables on a grid, parents above children, so that no plate encloses a stranger.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

/// A model with one node for each variable.
#[derive(Clone, Debug, Default)]
pub struct ModelGraph {
    pub nodes: Vec<Node>,
    /// From parent to child, as positions in `nodes`. Cycles and repeats are allowed.
    pub edges: Vec<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub kind: NodeKind,
    /// The loops that define it, outermost first, as in `i in 1:N`. Equal text is one plate.
    pub loops: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeKind {
    Unknown,
    Observed,
    /// Defined by `<-`.
    Computed,
    /// Data with no distribution.
    Constant,
}

pub(super) struct Plate<'a> {
    pub loops: &'a [String],
    pub columns: RangeInclusive<usize>,
    pub rows: RangeInclusive<usize>,
}

pub(super) struct Layout<'a> {
    /// The column and row of each node.
    pub cells: Vec<(usize, usize)>,
    pub plates: Vec<Plate<'a>>,
}

/// Rounds in which each node moves towards its neighbours.
const ROUNDS: usize = 6;

impl<'a> Layout<'a> {
    /// Each nest of loops has columns of its own. Nodes outside all loops take the free cells nearest their neighbours.
    pub fn of(graph: &'a ModelGraph) -> Self {
        let rows = rows(graph);
        let mut lanes: BTreeMap<&[String], Vec<usize>> = BTreeMap::new();
        for (i, node) in graph.nodes.iter().enumerate() {
            lanes.entry(&node.loops).or_default().push(i);
        }
        let loose = lanes.remove(&[][..]).unwrap_or_default();
        let width = |members: &[usize]| {
            members.iter().map(|&i| members.iter().filter(|&&j| rows[j] == rows[i]).count()).max().unwrap_or(0)
        };
        let mut next = width(&loose);
        let mut layout = Self { cells: rows.iter().map(|&row| (next, row)).collect(), plates: Vec::new() };
        let mut groups = Vec::new();
        for (loops, members) in lanes {
            let columns = next..=next + width(&members) - 1;
            next = columns.end() + 1;
            for &member in &members {
                layout.cells[member].0 = *columns.start();
                (1..=loops.len()).for_each(|depth| layout.extend_plate(&loops[..depth], &columns, rows[member]));
            }
            groups.push((members, columns, false));
        }
        groups.push((loose.clone(), 0..=next + width(&loose), true));
        for _ in 0..ROUNDS {
            for (members, columns, is_loose) in &groups {
                layout.settle(graph, members, columns, *is_loose);
            }
        }
        layout
    }

    fn extend_plate(&mut self, loops: &'a [String], columns: &RangeInclusive<usize>, row: usize) {
        match self.plates.iter_mut().find(|plate| plate.loops == loops) {
            Some(plate) => {
                plate.columns = *plate.columns.start()..=*columns.end();
                plate.rows = row.min(*plate.rows.start())..=row.max(*plate.rows.end());
            }
            None => self.plates.push(Plate { loops, columns: columns.clone(), rows: row..=row }),
        }
    }

    /// Moves `members` within `columns` towards the mean column of their neighbours, the lowest rows first.
    fn settle(&mut self, graph: &ModelGraph, members: &[usize], columns: &RangeInclusive<usize>, is_loose: bool) {
        let mut by_row: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &member in members {
            by_row.entry(self.cells[member].1).or_default().push(member);
        }
        for (row, row_members) in by_row.into_iter().rev() {
            let is_covered = |column: &usize| {
                self.plates.iter().any(|plate| plate.columns.contains(column) && plate.rows.contains(&row))
            };
            let mut free: Vec<usize> = columns.clone().filter(|column| !(is_loose && is_covered(column))).collect();
            let mut wishes: Vec<(f64, usize)> = row_members.iter().map(|&i| (self.wish(graph, i), i)).collect();
            wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The nearest free cells are claimed one by one, then dealt out in order so that edges do not cross.
            let claim = |&(wish, _): &(f64, usize)| {
                let distance = |&k: &usize| (free[k] as f64 - wish).abs();
                let nearest = (0..free.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
                free.remove(nearest)
            };
            let mut claimed: Vec<usize> = wishes.iter().map(claim).collect();
            claimed.sort_unstable();
            for ((_, i), column) in wishes.into_iter().zip(claimed) {
                self.cells[i].0 = column;
            }
        }
    }

    fn wish(&self, graph: &ModelGraph, node: usize) -> f64 {
        // Children pull harder, so that priors gather above what they govern.
        let pull = |&(parent, child): &(usize, usize)| match (parent == node, child == node) {
            (true, false) => Some((self.cells[child].0, 3)),
            (false, true) => Some((self.cells[parent].0, 1)),
            _ => None,
        };
        let (sum, total) = graph
            .edges
            .iter()
            .filter_map(pull)
            .fold((0, 0), |(sum, total), (column, weight)| (sum + weight * column, total + weight));
        if total == 0 { self.cells[node].0 as f64 } else { sum as f64 / total as f64 }
    }
}

/// Each node as low as its children allow, except that a node without children sits just under its parents.
fn rows(graph: &ModelGraph) -> Vec<usize> {
    let mut heights = vec![None; graph.nodes.len()];
    let mut path = HashSet::new();
    let heights: Vec<usize> = (0..graph.nodes.len()).map(|node| height(graph, node, &mut heights, &mut path)).collect();
    let top = heights.iter().copied().max().unwrap_or(0);
    let row = |node: usize| {
        let parents = graph.edges.iter().filter(|&&(parent, child)| child == node && heights[parent] > 0);
        let under_parents = parents.map(|&(parent, _)| top - heights[parent] + 1).max();
        under_parents.filter(|_| heights[node] == 0).unwrap_or(top - heights[node])
    };
    (0..graph.nodes.len()).map(row).collect()
}

/// The longest way down from `node`, leaving out the edges that close a cycle.
fn height(graph: &ModelGraph, node: usize, known: &mut [Option<usize>], path: &mut HashSet<usize>) -> usize {
    if let Some(height) = known[node] {
        return height;
    }
    path.insert(node);
    let mut longest = 0;
    for &(_, child) in graph.edges.iter().filter(|edge| edge.0 == node) {
        if !path.contains(&child) {
            longest = longest.max(1 + height(graph, child, known, path));
        }
    }
    path.remove(&node);
    *known[node].insert(longest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plates_hold_their_members_and_nothing_else() {
        let nests: [&[&str]; 6] = [&[], &["i"], &["i", "j"], &["j"], &["i", "k", "l"], &[]];
        for seed in 1..200_usize {
            let pick = |i: usize, bound: usize| (seed * 2_654_435_761 + i * i * 40_503 * seed) % 1_000_003 % bound;
            let node = |i| Node {
                name: String::new(),
                kind: NodeKind::Unknown,
                loops: nests[pick(i, 6)].iter().map(|&text| text.into()).collect(),
            };
            let graph = ModelGraph {
                nodes: (0..14).map(node).collect(),
                edges: (20..38).map(|i| (pick(i, 14), pick(i + 50, 14))).collect(),
            };
            let layout = Layout::of(&graph);
            assert_eq!(layout.cells.iter().collect::<HashSet<_>>().len(), 14);
            for plate in &layout.plates {
                for (node, (column, row)) in graph.nodes.iter().zip(&layout.cells) {
                    assert_eq!(
                        plate.columns.contains(column) && plate.rows.contains(row),
                        node.loops.starts_with(plate.loops)
                    );
                }
            }
        }
    }
}
