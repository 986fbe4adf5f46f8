//! Church values. All are immutable but for [`Cell`] and [`Memo`].
//!
//! A compound value knows its hash, and what kinds of value it holds, from the moment it is made.
//! That is what lets a long list be a key of a table at constant cost.

pub(crate) mod cycles;
mod drop;
mod print;

use std::cell::{Cell as Slot, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::builtins::Builtin;
use crate::compile::bytecode::Proto;

pub use print::format_number;

/// How many queries enclose a computation; 0 is the top level.
pub(crate) type Level = u16;

/// The kinds of value to be found somewhere inside a value.
pub(crate) mod holds {
    pub const REAL: u8 = 1;
    pub const BLANK: u8 = 2;
    pub const HIDDEN: u8 = 4;
    pub const MUTABLE: u8 = 8;
}

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Void,
    Bool(bool),
    Num(f64),
    /// A number that varies continuously with a random choice of the query at `level`.
    /// `node` is its place on the tape, or 0 when no tape is being recorded.
    Real {
        x: f64,
        node: u32,
        level: Level,
    },
    /// The empty list. `eq?` knows a quoted one by its number; computed ones have 0.
    Nil(u32),
    Builtin(&'static Builtin),
    /// In a pattern, anything at all; in a memo table, a forgotten entry. Programs never see it.
    Blank,
    /// Stands for every result of a tabulated procedure that has too many to tell apart.
    Hidden {
        source: u32,
        level: Level,
    },
    Str(Rc<Text>),
    Pair(Rc<Pair>),
    Closure(Rc<Closure>),
    Memo(Rc<Memo>),
    Cell(Rc<Cell>),
}

pub(crate) const NIL: Value = Value::Nil(0);

pub(crate) struct Text {
    hash: u64,
    pub text: Box<str>,
}

pub(crate) struct Pair {
    pub head: Value,
    pub tail: Value,
    hash: u64,
    /// The length of the list, or 0 if it does not end in the empty list.
    len: u32,
    holds: u8,
}

pub(crate) struct Closure {
    pub proto: Rc<Proto>,
    pub captured: SmallVec<[Value; 3]>,
    hash: u64,
    holds: u8,
}

/// When and where a mutable value was made. It may be written in place only by the execution that
/// made it, until that execution forks; later writes go to the writer's own world.
pub(crate) struct Origin {
    pub id: u64,
    pub address: u64,
    pub epoch: u64,
    pub level: Level,
    /// Whether any world holds an entry for this value.
    pub spilled: Slot<bool>,
}

pub(crate) struct Memo {
    pub origin: Origin,
    pub procedure: Value,
    pub table: RefCell<FxHashMap<Value, Value>>,
}

/// A variable that a closure captures before its last definition has run.
pub(crate) struct Cell {
    pub origin: Origin,
    pub value: RefCell<Value>,
}

/// Combines two hashes, in order.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let wide = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(0x9e37_79b9_7f4a_7c15_u64);
    let folded = (wide as u64 ^ (wide >> 64) as u64).wrapping_add(b);
    let wide = u128::from(folded) * u128::from(0xd6e8_feb8_6659_fd93_u64);
    wide as u64 ^ (wide >> 64) as u64
}

/// Equal for numbers that `equal?` cannot tell apart.
#[inline]
fn number_bits(x: f64) -> u64 {
    if x.is_nan() { u64::MAX } else { (x + 0.0).to_bits() }
}

impl Value {
    pub fn text(text: &str) -> Value {
        Value::Str(Rc::new(Text { hash: FxBuildHasher.hash_one(text), text: text.into() }))
    }

    #[inline]
    pub fn cons(head: Value, tail: Value) -> Value {
        let hash = mix(head.digest(), tail.digest());
        let len = tail.len().map_or(0, |len| len as u32 + 1);
        let holds = head.holds() | tail.holds();
        Value::Pair(Rc::new(Pair { head, tail, hash, len, holds }))
    }

    pub fn closure(proto: Rc<Proto>, captured: SmallVec<[Value; 3]>) -> Value {
        let hash = captured.iter().fold(proto.site, |hash, value| mix(hash, value.digest()));
        let holds = captured.iter().fold(0, |holds, value| holds | value.holds());
        Value::Closure(Rc::new(Closure { proto, captured, hash, holds }))
    }

    pub fn list(items: impl IntoIterator<Item = Value, IntoIter: DoubleEndedIterator>) -> Value {
        Value::list_onto(items, NIL)
    }

    pub fn list_onto(items: impl IntoIterator<Item = Value, IntoIter: DoubleEndedIterator>, tail: Value) -> Value {
        items.into_iter().rev().fold(tail, |tail, head| Value::cons(head, tail))
    }

    pub fn count(count: usize) -> Value {
        Value::Num(count as f64)
    }

    /// The length of a proper list.
    #[inline]
    pub fn len(&self) -> Option<usize> {
        match self {
            Value::Nil(_) => Some(0),
            Value::Pair(pair) if pair.len > 0 => Some(pair.len as usize),
            _ => None,
        }
    }

    pub fn items(&self) -> Items<'_> {
        Items(self)
    }

    pub fn to_vec(&self) -> Vec<Value> {
        self.items().cloned().collect()
    }

    #[inline]
    pub fn as_pair(&self) -> Option<&Pair> {
        if let Value::Pair(pair) = self { Some(pair) } else { None }
    }

    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Value::Num(x) | Value::Real { x, .. } => Some(x),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(&text.text) } else { None }
    }

    #[inline]
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil(_))
    }

    #[inline]
    pub fn is_list_like(&self) -> bool {
        matches!(self, Value::Nil(_) | Value::Pair(_))
    }

    pub fn is_procedure(&self) -> bool {
        matches!(self, Value::Closure(_) | Value::Builtin(_) | Value::Memo(_))
    }

    #[inline]
    pub fn is_truthy(&self) -> bool {
        match self {
            Value::Bool(truth) => *truth,
            Value::Void => false,
            Value::Num(x) | Value::Real { x, .. } => *x != 0.0 && !x.is_nan(),
            Value::Str(text) => !text.text.is_empty(),
            _ => true,
        }
    }

    #[inline]
    pub fn holds(&self) -> u8 {
        match self {
            Value::Pair(pair) => pair.holds,
            Value::Closure(closure) => closure.holds,
            Value::Real { .. } => holds::REAL,
            Value::Blank => holds::BLANK,
            Value::Hidden { .. } => holds::HIDDEN,
            Value::Memo(_) | Value::Cell(_) => holds::MUTABLE,
            _ => 0,
        }
    }

    /// A hash that is the same from one execution of a query to the next.
    #[inline]
    pub fn digest(&self) -> u64 {
        match self {
            Value::Pair(pair) => pair.hash,
            Value::Str(text) => text.hash,
            Value::Num(x) => number_bits(*x) ^ 0x5851_f42d_4c95_7f2d,
            Value::Real { x, node, .. } => number_bits(*x) ^ 0x5851_f42d_4c95_7f2d ^ u64::from(*node),
            Value::Bool(truth) => 1 + u64::from(*truth),
            Value::Void => 3,
            Value::Nil(_) => 4,
            Value::Blank => 5,
            Value::Hidden { source, .. } => mix(6, u64::from(*source)),
            Value::Builtin(builtin) => FxBuildHasher.hash_one(builtin.names),
            Value::Closure(closure) => closure.hash,
            Value::Memo(memo) => memo.origin.address,
            Value::Cell(cell) => cell.origin.address,
        }
    }

    /// `eq?`: as `equal?`, but two lists must be the very same list.
    pub fn is_identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Pair(a), Value::Pair(b)) => Rc::ptr_eq(a, b),
            (Value::Nil(a), Value::Nil(b)) => a == b && *a != 0,
            _ => self == other,
        }
    }

    /// The first value of the given kind inside this one.
    pub fn find(&self, kind: u8) -> Option<&Value> {
        let mut value = self;
        while value.holds() & kind != 0 {
            value = match value {
                Value::Pair(pair) if pair.head.holds() & kind != 0 => &pair.head,
                Value::Pair(pair) => &pair.tail,
                Value::Closure(closure) => closure.captured.iter().find(|v| v.holds() & kind != 0)?,
                _ => return Some(value),
            };
        }
        None
    }

    /// A number that varies with the choices of the query at `level`. At the top level it is just a number.
    pub fn varying(x: f64, level: Level) -> Value {
        if level == 0 { Value::Num(x) } else { Value::Real { x, node: 0, level } }
    }

    /// The same value as the result of the query at `level`: what was continuous there is so for its caller.
    pub fn exported(&self, level: Level) -> Value {
        self.settled_by(level, &|x, _| Value::varying(x, level.saturating_sub(1)))
    }

    /// The same value outside the query at `level`, where its numbers are just numbers.
    pub fn settled(&self, level: Level) -> Value {
        self.settled_by(level, &|x, _| Value::Num(x))
    }

    /// `current` is given each number and its node, and says what it is now.
    pub fn settled_by(&self, level: Level, current: &dyn Fn(f64, u32) -> Value) -> Value {
        match self {
            _ if self.holds() & holds::REAL == 0 => self.clone(),
            Value::Real { x, node, level: own } if *own >= level => current(*x, *node),
            Value::Pair(_) => {
                let mut items = self.items();
                let heads: Vec<Value> = items.by_ref().map(|item| item.settled_by(level, current)).collect();
                Value::list_onto(heads, items.0.settled_by(level, current))
            }
            Value::Closure(closure) => Value::closure(
                closure.proto.clone(),
                closure.captured.iter().map(|value| value.settled_by(level, current)).collect(),
            ),
            _ => self.clone(),
        }
    }

    #[inline]
    fn same_atom(&self, other: &Value) -> bool {
        use Value::*;
        match (self, other) {
            (Str(a), Str(b)) => Rc::ptr_eq(a, b) || (a.hash == b.hash && a.text == b.text),
            (Bool(a), Bool(b)) => a == b,
            (Num(a), Num(b)) => number_bits(*a) == number_bits(*b),
            (Nil(_), Nil(_)) | (Void, Void) | (Blank, Blank) => true,
            (Num(_) | Real { .. }, Num(_) | Real { .. }) | (Hidden { .. }, Hidden { .. }) => {
                self.digest() == other.digest()
            }
            (Builtin(a), Builtin(b)) => std::ptr::eq(*a, *b),
            (Memo(a), Memo(b)) => Rc::ptr_eq(a, b),
            (Cell(a), Cell(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn same_structure(&self, other: &Value) -> bool {
        let mut pending: SmallVec<[(&Value, &Value); 8]> = SmallVec::new();
        pending.push((self, other));
        while let Some(both) = pending.pop() {
            match both {
                (Value::Pair(a), Value::Pair(b)) if Rc::ptr_eq(a, b) => {}
                (Value::Closure(a), Value::Closure(b)) if Rc::ptr_eq(a, b) => {}
                (Value::Pair(a), Value::Pair(b)) if a.hash == b.hash => {
                    pending.push((&a.tail, &b.tail));
                    pending.push((&a.head, &b.head));
                }
                (Value::Closure(a), Value::Closure(b)) if a.hash == b.hash => {
                    pending.extend(a.captured.iter().zip(&b.captured));
                }
                (a, b) if a.same_atom(b) => {}
                _ => return false,
            }
        }
        true
    }
}

/// `equal?`. Procedures are equal when they have the same code and equal captured values.
impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Pair(a), Value::Pair(b)) => Rc::ptr_eq(a, b) || (a.hash == b.hash && self.same_structure(other)),
            (Value::Closure(_), Value::Closure(_)) => self.same_structure(other),
            _ => self.same_atom(other),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

/// The heads of a chain of pairs. What is left at the end is the chain's last tail.
#[derive(Clone)]
pub(crate) struct Items<'a>(pub &'a Value);

impl<'a> Iterator for Items<'a> {
    type Item = &'a Value;

    #[inline]
    fn next(&mut self) -> Option<&'a Value> {
        let pair = self.0.as_pair()?;
        self.0 = &pair.tail;
        Some(&pair.head)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len().unwrap_or(0), self.0.len())
    }
}
