//! Copies of values with their cells and memo tables, and with what one execution has written to those.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::state::{State, World};
use crate::error::{Result, Revision, revise};
use crate::value::{Cell, Level, Memo, Value, holds};

/// What stands in the copy for a continuous or hidden value of the running query.
type Replace<'r> = &'r dyn Fn(&Value) -> Value;

struct Copier<'c, 'h> {
    machine: &'c mut Machine<'h>,
    replace: Replace<'c>,
    /// Who owns the copies.
    owner: (Level, u64),
    copies: FxHashMap<u64, Value>,
    unfilled: Vec<(Value, Value)>,
}

impl Copier<'_, '_> {
    fn copy(&mut self, value: &Value) -> Value {
        value.mapped(holds::REAL | holds::HIDDEN | holds::MUTABLE, &mut |leaf| self.copy_leaf(leaf))
    }

    fn copy_leaf(&mut self, value: &Value) -> Value {
        let running = self.machine.level();
        let id = match value {
            Value::Cell(cell) if cell.origin.level >= running => cell.origin.id,
            Value::Memo(memo) if memo.origin.level >= running => memo.origin.id,
            Value::Real { level, .. } if *level >= running => return (self.replace)(value),
            Value::Hidden { level, .. } if *level == running => {
                let known = (self.replace)(value);
                return if known == *value { known } else { self.copy(&known) };
            }
            _ => return value.clone(),
        };
        if let Some(copy) = self.copies.get(&id) {
            return copy.clone();
        }
        let origin = self.machine.origin(0, self.owner.1, self.owner.0);
        let copy = match value {
            Value::Memo(memo) => {
                Value::Memo(Rc::new(Memo { origin, procedure: self.copy(&memo.procedure), table: RefCell::default() }))
            }
            _ => Value::Cell(Rc::new(Cell { origin, value: RefCell::default() })),
        };
        self.machine.collector.register(&copy);
        self.copies.insert(id, copy.clone());
        self.unfilled.push((value.clone(), copy.clone()));
        copy
    }

    fn fill(&mut self, world: &World) -> Result<()> {
        while let Some((original, copy)) = self.unfilled.pop() {
            match (&original, &copy) {
                (Value::Cell(from), Value::Cell(to)) => {
                    let value = world.get(from.origin.id, &Value::Void).cloned();
                    to.value.replace(self.copy(&value.unwrap_or_else(|| from.value.borrow().clone())));
                }
                (Value::Memo(from), Value::Memo(to)) => {
                    for (key, value) in from.table.borrow().iter().chain(world.entries_of(from.origin.id)) {
                        if let Value::Blank = value {
                            return Err(revise(self.machine.level(), Revision::Recall(0)));
                        }
                        let (key, value) = (self.copy(key), self.copy(value));
                        to.table.borrow_mut().insert(key, value);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<'h> Machine<'h> {
    fn copier<'c>(&'c mut self, owner: (Level, u64), replace: Replace<'c>) -> Copier<'c, 'h> {
        Copier { machine: self, replace, owner, copies: FxHashMap::default(), unfilled: Vec::new() }
    }

    /// The result of the running query as its caller sees it, now that the execution's world ends.
    pub fn export(&mut self, value: &Value, world: &World) -> Result<Value> {
        let level = self.level();
        if value.holds() & holds::MUTABLE == 0 {
            return Ok(value.exported(level));
        }
        let exported = |leaf: &Value| leaf.exported(level);
        let mut copier = self.copier((level - 1, self.context().caller_epoch), &exported);
        let result = copier.copy(value);
        copier.fill(world).map(|()| result)
    }

    /// A new execution from one that is in its query's own frame, with its values replaced.
    pub fn resume_with(&mut self, saved: &State, replace: Replace) -> Result<State> {
        let mut state = self.resume(saved);
        let mut copier = self.copier((self.level(), state.epoch), replace);
        state.stack.iter_mut().for_each(|value| *value = copier.copy(value));
        copier.fill(&saved.world).map(|()| state)
    }
}
