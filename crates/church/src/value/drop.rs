//! Frees long chains of values in a loop, where the default would overflow the native stack.

use std::mem;
use std::rc::Rc;

use super::{Closure, Pair, Value};

#[inline]
fn is_last_owner(value: &Value) -> bool {
    match value {
        Value::Pair(pair) => Rc::strong_count(pair) == 1,
        Value::Closure(closure) => Rc::strong_count(closure) == 1,
        _ => false,
    }
}

/// Empties each value that nothing else holds before dropping it, so that no drop recurses.
fn release(mut value: Value) {
    let mut pending = Vec::new();
    loop {
        let mut next = None;
        let mut detach = |child: &mut Value| {
            if is_last_owner(child) {
                pending.extend(next.replace(mem::take(child)));
            } else if matches!(child, Value::Pair(_) | Value::Closure(_)) {
                // Its other owner may be a sibling, which must then be seen as the last.
                *child = Value::Void;
            }
        };
        match &mut value {
            Value::Pair(pair) => {
                if let Some(pair) = Rc::get_mut(pair) {
                    detach(&mut pair.tail);
                    detach(&mut pair.head);
                }
            }
            Value::Closure(closure) => {
                if let Some(closure) = Rc::get_mut(closure) {
                    closure.captured.iter_mut().for_each(detach);
                }
            }
            _ => {}
        }
        match next.or_else(|| pending.pop()) {
            Some(child) => value = child,
            None => return,
        }
    }
}

impl Drop for Pair {
    #[inline]
    fn drop(&mut self) {
        for child in [&mut self.head, &mut self.tail] {
            let child = mem::take(child);
            if is_last_owner(&child) {
                release(child);
            }
        }
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        self.captured.drain(..).filter(is_last_owner).for_each(release);
    }
}
