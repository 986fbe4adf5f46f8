//! A greedy order of elimination: next is always the variable whose table would be smallest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::TooWide;
use super::factors::Lists;

/// A component with loops and over four times this many variables is first tried on a patch of this
/// size, so that a wide grid is refused before much work is done.
const PATCH: usize = 4096;
/// Log sizes are integers in this unit, so that adding and removing neighbours is exact.
const LOG_UNIT: f64 = (1u64 << 32) as f64;
const OUTSIDE: u32 = u32::MAX;

/// The graph of one component as it is eliminated, on local indices.
#[derive(Default)]
struct Graph {
    /// Each variable's latest link; a link is a neighbour and the link before it.
    heads: Vec<u32>,
    links: Vec<(u32, u32)>,
    edges: FxHashSet<(u32, u32)>,
    log_cardinality: Vec<u64>,
    /// Of the table that eliminating the variable now would need.
    log_size: Vec<u64>,
    eliminated: Vec<bool>,
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    neighbours: Vec<u32>,
}

impl Graph {
    fn reset(&mut self, cardinalities: impl Iterator<Item = u32>) {
        self.log_cardinality.clear();
        self.log_cardinality.extend(cardinalities.map(|k| (f64::from(k).log2() * LOG_UNIT) as u64));
        let count = self.log_cardinality.len();
        self.log_size.clone_from(&self.log_cardinality);
        self.heads.clear();
        self.heads.resize(count, OUTSIDE);
        self.eliminated.clear();
        self.eliminated.resize(count, false);
        self.links.clear();
        self.queue.clear();
        // Clearing takes time in the capacity, which a larger component may have left.
        self.edges.clear();
        self.edges.shrink_to(8 * count.max(16));
    }

    fn connect_all(&mut self) {
        for (at, &a) in self.neighbours.iter().enumerate() {
            for &b in &self.neighbours[..at] {
                if a != b && self.edges.insert((a.min(b), a.max(b))) {
                    for (from, to) in [(a as usize, b), (b as usize, a)] {
                        self.links.push((to, self.heads[from]));
                        self.heads[from] = self.links.len() as u32 - 1;
                        self.log_size[from] += self.log_cardinality[to as usize];
                    }
                }
            }
        }
    }

    /// Removes the cheapest variable, and leaves its neighbours in `neighbours`, not yet connected.
    fn remove_cheapest(&mut self) -> Option<u32> {
        let variable = loop {
            let Reverse((log_size, variable)) = self.queue.pop()?;
            if !self.eliminated[variable as usize] && log_size == self.log_size[variable as usize] {
                break variable as usize;
            }
        };
        self.eliminated[variable] = true;
        self.neighbours.clear();
        let mut link = self.heads[variable];
        while let Some(&(neighbour, earlier)) = self.links.get(link as usize) {
            if !self.eliminated[neighbour as usize] {
                self.neighbours.push(neighbour);
                self.log_size[neighbour as usize] -= self.log_cardinality[variable];
            }
            link = earlier;
        }
        Some(variable as u32)
    }
}

struct Orderer<'a> {
    cardinalities: &'a [u32],
    scopes: &'a Lists,
    /// The factors of each variable.
    incident: Lists,
    table_limit: usize,
    local: Vec<u32>,
    graph: Graph,
}

impl Orderer<'_> {
    /// Reorders `members` for elimination, ignoring all other variables.
    fn arrange(&mut self, members: &mut [u32]) -> Result<(), TooWide> {
        // Ties go to the lowest number, so that a chain is taken from its start.
        members.sort_unstable();
        let sorted = members.to_vec();
        let cardinality = |local: u32| self.cardinalities[sorted[local as usize] as usize];
        let graph = &mut self.graph;
        graph.reset((0..sorted.len() as u32).map(cardinality));
        (0..).zip(&sorted).for_each(|(local, &variable)| self.local[variable as usize] = local);
        for (local, &variable) in (0..).zip(&sorted) {
            for &factor in self.incident.get(variable as usize) {
                let inside = self.scopes.get(factor as usize).iter().map(|&v| self.local[v as usize]);
                graph.neighbours.clear();
                graph.neighbours.extend(inside.filter(|&local| local != OUTSIDE));
                if graph.neighbours[0] == local {
                    graph.connect_all();
                }
            }
        }
        sorted.iter().for_each(|&variable| self.local[variable as usize] = OUTSIDE);
        graph.queue.extend(graph.log_size.iter().copied().zip(0..).map(Reverse));
        for member in members {
            let local = graph.remove_cheapest().expect("every variable is queued until it is eliminated");
            let size = graph.neighbours.iter().chain([&local]).map(|&v| f64::from(cardinality(v))).product();
            TooWide::check(size, self.table_limit)?;
            graph.connect_all();
            graph.queue.extend(graph.neighbours.iter().map(|&v| Reverse((graph.log_size[v as usize], v))));
            *member = sorted[local as usize];
        }
        Ok(())
    }
}

/// All the variables, one component after another in the order of their lowest variables.
pub fn greedy(cardinalities: &[u32], scopes: &Lists, table_limit: usize) -> Result<Vec<u32>, TooWide> {
    let count = cardinalities.len();
    let pairs = (0..scopes.len())
        .filter(|&factor| scopes.get(factor).len() > 1)
        .flat_map(|factor| scopes.get(factor).iter().map(move |&variable| (variable, factor as u32)));
    let mut orderer = Orderer {
        cardinalities,
        scopes,
        incident: Lists::grouped(count, pairs),
        table_limit,
        local: vec![OUTSIDE; count],
        graph: Graph::default(),
    };
    let mut order = Vec::with_capacity(count);
    let mut seen = vec![false; count];
    for first in 0..count {
        if std::mem::replace(&mut seen[first], true) {
            continue;
        }
        let start = order.len();
        order.push(first as u32);
        let (mut next, mut incidences) = (start, 0);
        while let Some(&variable) = order.get(next) {
            for &factor in orderer.incident.get(variable as usize) {
                let scope = scopes.get(factor as usize);
                order.extend(scope.iter().filter(|&&v| !std::mem::replace(&mut seen[v as usize], true)));
                incidences += scope.len() - 1;
            }
            next += 1;
        }
        let members = &mut order[start..];
        if members.len() > 4 * PATCH && incidences >= 2 * members.len() {
            orderer.arrange(&mut members[..PATCH])?;
        }
        match members {
            [lone] => TooWide::check(f64::from(cardinalities[*lone as usize]), table_limit)?,
            _ => orderer.arrange(members)?,
        }
    }
    Ok(order)
}
