//! Frees the cycles that reference counts cannot.
//!
//! Every cycle passes through a cell or a memo table, so those are registered. A collection counts
//! the references that the values reachable from them hold to one another. A value with more
//! references than that is held from outside; whatever no such value reaches is garbage.

use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::{Cell, Memo, Value, holds};

const LEAST_INTERVAL: usize = 256;

enum Registered {
    Cell(Weak<Cell>),
    Memo(Weak<Memo>),
}

impl Registered {
    fn upgrade(&self) -> Option<Value> {
        match self {
            Registered::Cell(cell) => cell.upgrade().map(Value::Cell),
            Registered::Memo(memo) => memo.upgrade().map(Value::Memo),
        }
    }
}

#[derive(Default)]
pub(crate) struct Collector {
    registered: Vec<Registered>,
    /// Writes since the last collection: a bound on how much garbage there can be.
    writes: usize,
    /// How many values the last collection found alive, and so what the next will cost.
    alive: usize,
}

/// The address and reference count of a value that could be part of a cycle.
fn identify(value: &Value) -> Option<(usize, usize)> {
    fn of<T>(rc: &Rc<T>) -> Option<(usize, usize)> {
        Some((Rc::as_ptr(rc).addr(), Rc::strong_count(rc)))
    }
    match value {
        _ if value.holds() & holds::MUTABLE == 0 => None,
        Value::Pair(rc) => of(rc),
        Value::Closure(rc) => of(rc),
        Value::Memo(rc) => of(rc),
        Value::Cell(rc) => of(rc),
        _ => None,
    }
}

fn for_each_child(value: &Value, mut visit: impl FnMut(&Value)) {
    match value {
        Value::Pair(pair) => [&pair.head, &pair.tail].into_iter().for_each(visit),
        Value::Closure(closure) => closure.captured.iter().for_each(visit),
        Value::Cell(cell) => visit(&cell.value.borrow()),
        Value::Memo(memo) => {
            visit(&memo.procedure);
            for (key, value) in memo.table.borrow().iter() {
                visit(key);
                visit(value);
            }
        }
        _ => {}
    }
}

fn empty(value: &Value) {
    match value {
        Value::Cell(cell) => drop(cell.value.take()),
        Value::Memo(memo) => drop(memo.table.take()),
        _ => {}
    }
}

impl Collector {
    pub fn register(&mut self, value: &Value) {
        match value {
            Value::Cell(cell) => self.registered.push(Registered::Cell(Rc::downgrade(cell))),
            Value::Memo(memo) => self.registered.push(Registered::Memo(Rc::downgrade(memo))),
            _ => {}
        }
        self.writes += 1;
        if self.writes > LEAST_INTERVAL.max(4 * self.alive) {
            self.collect();
        }
    }

    pub fn note_write(&mut self) {
        self.writes += 1;
    }

    fn collect(&mut self) {
        let mut nodes: Vec<Value> = self.registered.iter().filter_map(Registered::upgrade).collect();
        let mut index: FxHashMap<usize, usize> =
            nodes.iter().filter_map(identify).enumerate().map(|(i, (at, _))| (at, i)).collect();
        // Each count starts at 1, for the reference in `nodes`.
        let mut inner_references = vec![1; nodes.len()];
        let mut next = 0;
        while let Some(node) = nodes.get(next).cloned() {
            for_each_child(&node, |child| {
                if let Some((at, _)) = identify(child) {
                    let child = *index.entry(at).or_insert_with(|| {
                        nodes.push(child.clone());
                        inner_references.push(1);
                        nodes.len() - 1
                    });
                    inner_references[child] += 1;
                }
            });
            next += 1;
        }
        let mut alive: Vec<bool> = (nodes.iter().zip(&inner_references))
            .map(|(node, inner)| identify(node).is_some_and(|(_, count)| count > *inner))
            .collect();
        let mut pending: Vec<usize> = (0..nodes.len()).filter(|&i| alive[i]).collect();
        self.alive = 0;
        while let Some(node) = pending.pop() {
            for_each_child(&nodes[node], |child| {
                self.alive += 1;
                if let Some((at, _)) = identify(child)
                    && !std::mem::replace(&mut alive[index[&at]], true)
                {
                    pending.push(index[&at]);
                }
            });
        }
        nodes.iter().zip(alive).filter(|(_, alive)| !alive).for_each(|(node, _)| empty(node));
        drop(nodes);
        self.registered.retain(|entry| entry.upgrade().is_some());
        self.writes = 0;
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.registered.iter().filter_map(Registered::upgrade).for_each(|value| empty(&value));
    }
}
