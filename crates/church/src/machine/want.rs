//! Wants: what the value of an expression must be if the execution is to meet its conditions.
//!
//! A want is only ever a necessary condition, so handing one down changes no distribution. Where
//! nothing can be said about an operand, it gets [`Want::Any`] and the result is checked instead.

use std::rc::Rc;

use super::image::Image;
use super::variables::as_plain;
use crate::compile::bytecode::{Rule, Step};
use crate::value::{Level, NIL, Value, holds};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Want {
    #[default]
    Any,
    Truth(bool),
    /// A list of truthy values. Unless `keep`, any other such list may stand in for it.
    AllTrue {
        keep: bool,
    },
    /// Equal to `pattern`, which may hold blanks. Unless `keep`, nothing reads the value, so it
    /// need not be built.
    Is {
        pattern: Value,
        keep: bool,
    },
    /// A number solved for through arithmetic. Only a continuous choice is bound by it.
    Near(Value),
    /// Anything, but it is only compared with numbers that no continuous choice is to match. So
    /// such a choice need not be made, and gives NaN.
    Unmatched,
    /// Something whose items, read by `shape`, come next in the list `rest`.
    Items {
        rest: Value,
        shape: Shape,
        extent: Extent,
        keep: bool,
    },
    /// A list whose image under a procedure is wanted.
    Image {
        image: Rc<Image>,
        keep: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// A list, after this many rounds of `(apply append lists)`.
    Nested(u8),
    /// The atoms at any depth.
    Flat,
    /// An atom, or a label followed by a forest.
    Tree,
    Forest,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// The items use all of the rest.
    Whole,
    Prefix,
    /// They may also run on past its end.
    Overlap,
}

pub(crate) enum Match {
    /// With what is left of the sequence, if the want is on part of one.
    Yes(Value),
    No,
    /// No, but at a number that varies continuously, and so might have been solved for.
    Continuous,
}

pub(super) fn is(pattern: &Value, keep: bool) -> Want {
    if let Value::Blank = pattern { Want::Any } else { Want::Is { pattern: pattern.clone(), keep } }
}

pub(super) fn compare(mut pattern: &Value, mut value: &Value, level: Level) -> Match {
    let varies = |value: &Value| matches!(value, Value::Real { level: own, .. } if *own == level);
    loop {
        if matches!(pattern, Value::Blank) || pattern == value {
            return Match::Yes(Value::Void);
        }
        if (pattern.holds() | value.holds()) & (holds::BLANK | holds::REAL) == 0 {
            return Match::No;
        }
        let (Some(wanted), Some(found)) = (pattern.as_pair(), value.as_pair()) else {
            let both_numbers = pattern.as_number().and(value.as_number()).is_some();
            return if both_numbers && (varies(pattern) || varies(value)) { Match::Continuous } else { Match::No };
        };
        match compare(&wanted.head, &found.head, level) {
            Match::Yes(_) => (pattern, value) = (&wanted.tail, &found.tail),
            mismatch => return mismatch,
        }
    }
}

/// Matches the items of `value` against the front of `rest`. `compare` is given each wanted item and the one found.
fn consume(
    value: &Value,
    shape: Shape,
    mut rest: &Value,
    extent: Extent,
    mut compare: impl FnMut(&Value, &Value) -> Match,
) -> Match {
    // `None` for a single item.
    let mut pending: smallvec::SmallVec<[(&Value, Option<Shape>); 8]> = smallvec::smallvec![(value, Some(shape))];
    while let Some(next) = pending.pop() {
        match next {
            (Value::Nil(_), Some(_)) => {}
            (Value::Pair(pair), Some(shape)) => {
                pending.push((&pair.tail, Some(shape.of_tail())));
                pending.extend((shape != Shape::Tree).then(|| (&pair.head, shape.of_head())));
            }
            (_, Some(Shape::Nested(_) | Shape::Forest)) => return Match::No,
            (item, _) => match rest.as_pair() {
                Some(wanted) => match compare(&wanted.head, item) {
                    Match::Yes(_) => rest = &wanted.tail,
                    mismatch => return mismatch,
                },
                None if extent == Extent::Overlap => break,
                None => return Match::No,
            },
        }
    }
    if extent == Extent::Whole && !rest.is_nil() { Match::No } else { Match::Yes(rest.clone()) }
}

fn pin(mut pattern: &Value, mut value: &Value, level: Level, pins: &mut Vec<(u32, Value)>) {
    while let (Some(wanted), Some(found), 1..) = (pattern.as_pair(), value.as_pair(), value.holds() & holds::HIDDEN) {
        pin(&wanted.head, &found.head, level, pins);
        (pattern, value) = (&wanted.tail, &found.tail);
    }
    pins.extend(as_plain(value, level).filter(|_| pattern.holds() == 0).map(|source| (source, pattern.clone())));
}

impl Shape {
    fn of_head(self) -> Option<Shape> {
        match self {
            Shape::Nested(depth) => depth.checked_sub(1).map(Shape::Nested),
            Shape::Flat => Some(Shape::Flat),
            Shape::Tree | Shape::Forest => Some(Shape::Tree),
        }
    }

    fn of_tail(self) -> Shape {
        if self == Shape::Tree { Shape::Forest } else { self }
    }
}

impl Extent {
    fn of_part(self) -> Extent {
        if self == Extent::Whole { Extent::Prefix } else { self }
    }
}

impl Want {
    pub fn exactly(value: &Value) -> Want {
        is(value, false)
    }

    pub fn is_any(&self) -> bool {
        matches!(self, Want::Any)
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Want::Truth(truth) | Want::Is { pattern: Value::Bool(truth), .. } => Some(*truth),
            _ => None,
        }
    }

    /// The only value that meets this want.
    pub fn only_value(&self) -> Option<&Value> {
        match self {
            Want::Is { pattern, .. } if pattern.holds() & holds::BLANK == 0 => Some(pattern),
            _ => None,
        }
    }

    /// The only value that is not a list and meets this want.
    pub fn only_atom(&self) -> Option<&Value> {
        match self {
            Want::Items { rest: Value::Pair(rest), shape: Shape::Flat | Shape::Tree, .. } => {
                Some(&rest.head).filter(|head| head.holds() & holds::BLANK == 0)
            }
            _ => self.only_value(),
        }
    }

    /// The value that arithmetic, or a continuous choice, must give under this want.
    pub fn only_number(&self) -> Option<&Value> {
        if let Want::Near(target) = self { Some(target) } else { self.only_atom() }
    }

    /// Whether a call that meets this want through its operands must still compute its value.
    pub fn needs_value(&self) -> bool {
        match self {
            Want::Is { keep, .. } => *keep && self.only_value().is_none(),
            Want::Items { keep, .. } | Want::Image { keep, .. } => *keep,
            _ => true,
        }
    }

    pub fn kept(mut self) -> Want {
        if let Want::Unmatched = self {
            return Want::Any;
        }
        if let Want::Is { keep, .. } | Want::Items { keep, .. } | Want::Image { keep, .. } | Want::AllTrue { keep } =
            &mut self
        {
            *keep = true;
        }
        self
    }

    /// A want on an image is not checked here: that takes a call.
    pub fn check(&self, value: &Value, level: Level) -> Match {
        let verdict = |met: bool| if met { Match::Yes(Value::Void) } else { Match::No };
        match self {
            Want::Any | Want::Unmatched | Want::Image { .. } => Match::Yes(Value::Void),
            Want::Near(_) => Match::Yes(Value::Bool(false)),
            Want::Truth(truth) => verdict(value.is_truthy() == *truth),
            Want::AllTrue { .. } => verdict(value.items().all(Value::is_truthy)),
            Want::Is { pattern, .. } => compare(pattern, value, level),
            Want::Items { rest, shape, extent, .. } => {
                consume(value, *shape, rest, *extent, |a, b| compare(a, b, level))
            }
        }
    }

    /// The plain variables in `value` that can meet this want with only one value, and those values.
    pub fn pins(&self, value: &Value, level: Level) -> Vec<(u32, Value)> {
        let mut pins = Vec::new();
        match self {
            Want::Is { pattern, .. } => pin(pattern, value, level, &mut pins),
            Want::AllTrue { .. } => value.items().for_each(|item| pin(&Value::Bool(true), item, level, &mut pins)),
            Want::Items { rest, shape, extent, .. } => drop(consume(value, *shape, rest, *extent, |wanted, item| {
                pin(wanted, item, level, &mut pins);
                // Past a variable that may be a list, the places of the items are unknown.
                let is_one_item = !matches!(item, Value::Hidden { .. }) || as_plain(item, level).is_some();
                if is_one_item { Match::Yes(Value::Void) } else { Match::No }
            })),
            _ => {}
        }
        pins
    }

    /// This want as one on a sequence of items.
    fn as_items(&self) -> Option<(&Value, Shape, Extent)> {
        match self {
            Want::Is { pattern, .. } if pattern.len().is_some() => Some((pattern, Shape::Nested(0), Extent::Whole)),
            Want::Items { rest, shape, extent, .. } => Some((rest, *shape, *extent)),
            _ => None,
        }
    }

    /// Whether a call that meets this want through its operands, split by `rule`, needs no check.
    pub fn splits(&self, rule: Rule) -> bool {
        match (rule, self) {
            (Rule::Head | Rule::Tail, _) => {
                matches!(self, Want::Is { .. } | Want::Items { .. } | Want::AllTrue { .. } | Want::Image { .. })
            }
            (Rule::Front | Rule::Back, Want::AllTrue { .. }) => true,
            (Rule::Mapped { .. }, Want::AllTrue { keep }) => !keep,
            (Rule::Front | Rule::Back, _) => self.as_items().is_some_and(|(_, shape, _)| shape != Shape::Tree),
            (Rule::Concatenated | Rule::Flattened, _) => match self.as_items() {
                Some((_, Shape::Nested(depth), _)) => depth == 0 || (rule == Rule::Concatenated && depth < u8::MAX),
                Some((_, shape, _)) => shape == Shape::Flat,
                None => false,
            },
            (Rule::Leaves, _) => matches!(self.as_items(), Some((_, Shape::Nested(0) | Shape::Flat, _))),
            (Rule::Reversed | Rule::Mapped { .. }, Want::Is { pattern, .. }) => {
                pattern.len().is_some() && !self.needs_value()
            }
            (Rule::Element(_) | Rule::Rest, _) => matches!(self, Want::Is { .. }),
            _ => false,
        }
    }

    /// The want of an operand that depends on no other, or `None` if no operand could meet this
    /// want. `left` is what remains of a sequence after the operand before.
    pub fn of_operand(&self, rule: Rule, left: &Value) -> Option<Want> {
        let keep = self.needs_value();
        match (rule, self) {
            (Rule::Conjunct, _) if self.truth() == Some(true) => return Some(Want::Truth(true)),
            (Rule::Disjunct(_), _) if self.truth() == Some(false) => return Some(Want::Truth(false)),
            (Rule::All, _) if self.truth() == Some(true) => return Some(Want::AllTrue { keep: false }),
            (Rule::Negated, _) => return Some(self.truth().map_or(Want::Any, |truth| Want::Truth(!truth))),
            _ if !self.splits(rule) => return Some(Want::Any),
            _ => {}
        }
        Some(match (rule, self) {
            (Rule::Head, Want::AllTrue { .. }) => Want::Truth(true),
            (_, Want::AllTrue { .. }) => self.clone(),
            (Rule::Head, Want::Is { pattern, .. }) => is(&pattern.as_pair()?.head, keep),
            (Rule::Tail, Want::Is { pattern, .. }) => is(&pattern.as_pair()?.tail, keep),
            (Rule::Head, Want::Image { .. }) => Want::Any,
            (_, Want::Image { image, .. }) => image.of_tail(keep),
            (Rule::Reversed, Want::Is { pattern, .. }) => {
                is(&pattern.items().fold(NIL, |tail, head| Value::cons(head.clone(), tail)), keep)
            }
            (Rule::Element(index), Want::Is { pattern, .. }) => is(&element_pattern(index, pattern), keep),
            (Rule::Rest, Want::Is { pattern, .. }) => is(&Value::cons(Value::Blank, pattern.clone()), keep),
            _ => return self.of_part(rule, left, keep),
        })
    }

    fn of_part(&self, rule: Rule, left: &Value, keep: bool) -> Option<Want> {
        let (rest, shape, extent) = self.as_items()?;
        let items = |rest: &Value, shape, extent| match (shape, extent) {
            (Shape::Nested(0), Extent::Whole) => is(rest, keep),
            _ => Want::Items { rest: rest.clone(), shape, extent, keep },
        };
        let overruns = extent == Extent::Overlap && rest.is_nil();
        Some(match (rule, shape) {
            (Rule::Head, Shape::Tree) => Want::Any,
            (Rule::Head, Shape::Nested(0)) if overruns => Want::Any,
            (Rule::Head, Shape::Nested(0)) => is(&rest.as_pair()?.head, keep),
            (Rule::Head, _) => items(rest, shape.of_head()?, extent.of_part()),
            (Rule::Tail, Shape::Tree) => items(rest, Shape::Forest, extent),
            (Rule::Tail, Shape::Nested(0)) if overruns => items(rest, shape, extent),
            (Rule::Tail, Shape::Nested(0)) => items(&rest.as_pair()?.tail, shape, extent),
            (Rule::Front, _) => items(rest, shape, extent.of_part()),
            (Rule::Concatenated, Shape::Nested(depth)) => items(rest, Shape::Nested(depth + 1), extent),
            (Rule::Concatenated | Rule::Flattened, _) => items(rest, Shape::Flat, extent),
            (Rule::Leaves, _) => items(rest, Shape::Tree, extent),
            _ => items(left, shape, extent),
        })
    }

    /// The want on the items that come after `count` others, or with `from_end` on the last `count + 1`.
    fn beyond(&self, count: Option<usize>, from_end: bool) -> Option<Want> {
        let (Some(count), Some((list, Shape::Nested(0), extent))) = (count, self.as_items()) else {
            return Some(Want::Any);
        };
        let skipped = match (extent, from_end) {
            (Extent::Whole, true) => list.len()?.checked_sub(count + 1)?,
            (Extent::Whole | Extent::Prefix, false) => count,
            _ => return Some(Want::Any),
        };
        let rest = (0..skipped).try_fold(list, |list, _| Some(&list.as_pair()?.tail))?.clone();
        Some(Want::Items { rest, shape: Shape::Nested(0), extent: Extent::Prefix, keep: true })
    }

    /// The want at the end of a route, or `None` if nothing could meet it. The value that meets it
    /// is checked again when it is used, so it must not be a want whose check has effects.
    pub fn along(&self, route: &[Step], slots: &[Value], level: Level) -> Option<Want> {
        let mut want = self.clone();
        for step in route {
            want = match (step, &want) {
                (_, Want::Any | Want::Unmatched | Want::Image { .. } | Want::Near(_)) => break,
                (Step::UnlessAtom(_), Want::Is { pattern: Value::Pair(_), .. }) => continue,
                (Step::UnlessAtom(Some(value)), Want::Is { pattern: Value::Nil(_), .. }) => {
                    return Some(is(value, true));
                }
                (Step::UnlessAtom(_), _) => Want::Any,
                (Step::Into(Rule::Tail), Want::Items { shape, .. }) if *shape != Shape::Nested(0) => Want::Any,
                (Step::Into(rule), _) => want.of_operand(*rule, &NIL)?,
                (Step::Beyond { slot, from_end }, _) => want.beyond(slots[*slot as usize].len(), *from_end)?,
                (Step::Either([first, second]), _) => match want.along(first, slots, level)? {
                    Want::Any => want.along(second, slots, level)?,
                    found => found,
                },
                (Step::After(slot), _) => {
                    let front = &slots[*slot as usize];
                    match want.of_operand(Rule::Front, &NIL)?.check(front, level) {
                        Match::Yes(left) if front.holds() == 0 => want.of_operand(Rule::Back, &left)?,
                        _ => Want::Any,
                    }
                }
            };
        }
        Some(if matches!(want, Want::Image { .. } | Want::Near(_)) { Want::Any } else { want.kept() })
    }
}

pub(super) fn element_pattern(index: u8, pattern: &Value) -> Value {
    (0..index).fold(Value::cons(pattern.clone(), Value::Blank), |tail, _| Value::cons(Value::Blank, tail))
}
