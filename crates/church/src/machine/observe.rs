//! The instructions that split wants among operands and check values against them.

use super::state::State;
use super::want::{Extent, Match, Shape, Want};
use super::{Event, Flow, Machine};
use crate::builtins::Builtin;
use crate::compile::bytecode::{Invertible, Rule};
use crate::error::{Result, decline, runtime_error};
use crate::explain::Treatment;
use crate::law::Term;
use crate::tape::{Binary, Unary, scalar};
use crate::value::{Value, holds};

const FAILED: Result<Flow> = Ok(Some(Event::Failed));

impl Machine<'_> {
    pub(super) fn push_want(&mut self, state: &mut State, want: Option<Want>) -> Result<Flow> {
        let Some(want) = want else {
            self.note(state, Treatment::Tested);
            return FAILED;
        };
        state.wants.push(want);
        Ok(None)
    }

    /// Reveals the parts of a value that a pattern looks at.
    fn reveal_compared(&self, mut pattern: &Value, mut value: &Value) -> Result<()> {
        while pattern.holds() & holds::BLANK != 0
            && value.holds() & holds::HIDDEN != 0
            && let (Some(wanted), Some(found)) = (pattern.as_pair(), value.as_pair())
        {
            self.reveal_compared(&wanted.head, &found.head)?;
            (pattern, value) = (&wanted.tail, &found.tail);
        }
        if let Value::Blank = pattern { Ok(()) } else { self.reveal(value) }
    }

    /// Pops a want, and checks the value on top of the stack against it.
    pub(super) fn meet(&mut self, state: &mut State) -> Result<Flow> {
        let want = state.pop_want();
        if want.is_any() {
            return Ok(None);
        }
        if state.peek(0).holds() & holds::HIDDEN != 0 && self.context().pins.is_some() {
            self.pin(state, &want);
        }
        match &want {
            Want::Image { .. } if state.peek(0).len().is_some() && self.has_variables(self.level()) => {}
            Want::Is { pattern, .. } => self.reveal_compared(pattern, state.peek(0))?,
            _ => self.reveal(state.peek(0))?,
        }
        if let Want::Image { image, .. } = &want {
            return self.meet_image(state, image);
        }
        if matches!(want, Want::Truth(_) | Want::AllTrue { .. }) {
            self.inspect(state.peek(0))?;
        }
        match want.check(state.peek(0), self.level()) {
            Match::Yes(rest) => {
                state.rest = rest;
                state.met += 1;
                return Ok(self.context().pauses.then_some(Event::Met));
            }
            Match::No => self.note(state, Treatment::Tested),
            Match::Continuous if self.tape.is_recording() => {
                return decline("a continuous value is tested for equality");
            }
            Match::Continuous => {
                self.note(state, Treatment::Unsolved);
                let missed = state.span().map(|span| (state.densities + 1, span));
                let context = self.context_mut();
                context.unsolved = [context.unsolved, missed].into_iter().flatten().min();
            }
        }
        FAILED
    }

    pub(super) fn split(&mut self, state: &mut State, rule: Rule) -> Result<Flow> {
        let want = state.want();
        let wants_truth = want.truth() == Some(true);
        let part = match rule {
            _ if want.is_any() => Some(Want::Any),
            Rule::Equal | Rule::Identical if wants_truth => {
                self.reveal(state.peek(0))?;
                let by_identity = rule == Rule::Identical && state.peek(0).is_list_like();
                Some(if by_identity { Want::Any } else { Want::exactly(state.peek(0)) })
            }
            Rule::Equal | Rule::Identical | Rule::Compare => Some(Want::Any),
            Rule::Pairwise => Some(match (want, state.peek(0)) {
                (Want::AllTrue { .. }, list) if list.len().is_some() && list.holds() & holds::HIDDEN == 0 => {
                    Want::Items { rest: list.clone(), shape: Shape::Nested(0), extent: Extent::Overlap, keep: true }
                }
                _ => Want::Any,
            }),
            Rule::Disjunct(Some(others)) if wants_truth => {
                let all_false = (0..others.into()).all(|depth| matches!(state.peek(depth), Value::Bool(false)));
                Some(if all_false { Want::Truth(true) } else { Want::Any })
            }
            Rule::Mapped { index, count } => Some(self.want_of_mapped(state, index, count)?),
            Rule::Solve { operation, index, count } => {
                let others = &state.stack[state.stack.len() + 1 - usize::from(count)..];
                others.iter().try_for_each(|other| self.reveal(other))?;
                let scales = matches!(operation, Invertible::Multiply | Invertible::Divide);
                let may_be_zero = |other: &Value| scalar(other).is_none_or(|other| other.x == 0.0 || other.node != 0);
                if *want == Want::Unmatched && !(scales && others.iter().any(may_be_zero)) {
                    return self.push_want(state, Some(Want::Unmatched));
                }
                let solution = want.only_number().and_then(|target| self.solve(operation, index, others, target));
                Some(solution.map_or(Want::Any, Want::Near))
            }
            _ => want.of_operand(rule, &state.rest),
        };
        self.push_want(state, part)
    }

    /// The operand at `index` for which the operation gives `target`: NaN if there is none, and
    /// `None` if the result does not depend on it.
    fn solve(&mut self, operation: Invertible, index: u8, others: &[Value], target: &Value) -> Option<Value> {
        let x = target.as_number()?;
        others.iter().try_for_each(|other| other.as_number().map(drop))?;
        let is_zero = |value: &Value| matches!(value, Value::Num(0.0));
        Some(match (operation, index, others) {
            (Invertible::Add, ..) => self.fold(Binary::Subtract, target, others),
            (Invertible::Subtract, _, []) => self.binary(Binary::Subtract, &Value::Num(0.0), target),
            (Invertible::Subtract, 0, _) => self.fold(Binary::Add, target, others),
            (Invertible::Subtract, _, [first, later @ ..]) => {
                let left = self.fold(Binary::Subtract, first, later);
                self.binary(Binary::Subtract, &left, target)
            }
            (Invertible::Multiply | Invertible::Divide, ..) if others.iter().any(is_zero) => return None,
            (Invertible::Multiply, ..) => self.fold(Binary::Divide, target, others),
            (Invertible::Divide, 0, _) => self.fold(Binary::Multiply, target, others),
            (Invertible::Divide, ..) => self.binary(Binary::Divide, &others[0], target),
            (Invertible::Exp, ..) => self.unary(Unary::Log, target),
            (Invertible::Log, ..) => self.unary(Unary::Exp, target),
            (Invertible::Sqrt, ..) if x < 0.0 => Value::Num(f64::NAN),
            (Invertible::Sqrt, ..) => self.binary(Binary::Multiply, target, target),
        })
    }

    /// How fast the operand at `index` changes with the result, up to sign.
    fn slope(&mut self, operation: Invertible, index: usize, operands: &[Value], result: &Value) -> Value {
        let one = Value::Num(1.0);
        match (operation, index) {
            (Invertible::Add | Invertible::Subtract, _) => one,
            (Invertible::Multiply, _) => {
                let before = self.fold(Binary::Divide, &one, &operands[..index]);
                self.fold(Binary::Divide, &before, &operands[index + 1..])
            }
            (Invertible::Divide, 0) => operands[1].clone(),
            (Invertible::Divide, _) => self.binary(Binary::Divide, &operands[1], result),
            (Invertible::Exp, _) => self.binary(Binary::Divide, &one, result),
            (Invertible::Log, _) => operands[0].clone(),
            (Invertible::Sqrt, _) => self.binary(Binary::Add, result, result),
        }
    }

    /// If a continuous choice took the solution, gives the wanted result exactly, and the Jacobian.
    fn join_solved(&mut self, state: &mut State, operation: Invertible, index: usize, count: usize) -> Option<Event> {
        let result = state.want().only_number()?.clone();
        let base = state.stack.len() - count;
        let is_idle = |(at, operand): (usize, &Value)| match operand {
            Value::Num(0.0) => at != index && matches!(operation, Invertible::Multiply | Invertible::Divide),
            _ => operand.as_number().is_none(),
        };
        result.as_number()?;
        if !matches!(state.rest, Value::Bool(true)) || state.stack[base..].iter().enumerate().any(is_idle) {
            return None;
        }
        let slope = self.slope(operation, index, &state.stack[base..], &result);
        let size = self.unary(Unary::Abs, &slope);
        let log = scalar(&self.unary(Unary::Log, &size))?;
        state.stack.truncate(base);
        state.stack.push(result);
        self.accept_density(state);
        Some(self.weigh(Term::Log(log)))
    }

    /// Finishes with the want that the value on top of the stack was set from.
    pub(super) fn accept_density(&mut self, state: &mut State) {
        state.unchecked = !matches!(state.want(), Want::Near(_));
        if !state.unchecked {
            state.wants.pop();
            state.rest = Value::Bool(true);
            state.met += 1;
        }
    }

    /// An inequality that must hold between recorded numbers is a factor of 0 or 1.
    fn join_inequality(&mut self, state: &mut State, builtin: &Builtin) -> Option<Event> {
        let truth = state.want().truth()?;
        let (a, b) = (state.peek(1), state.peek(0));
        if scalar(a)?.node == 0 && scalar(b)?.node == 0 || scalar(b).is_none() {
            return None;
        }
        let (low, high) = if builtin.name().starts_with('<') == truth { (a, b) } else { (b, a) };
        let op = if builtin.name().ends_with('=') == truth { Binary::LogAtMost } else { Binary::LogLess };
        let log = scalar(&self.binary(op, low, high))?;
        state.stack.truncate(state.stack.len() - 2);
        state.stack.push(Value::Bool(truth));
        state.unchecked = true;
        Some(self.weigh(Term::Log(log)))
    }

    pub(super) fn join(&mut self, state: &mut State, rule: Rule, builtin: &'static Builtin) -> Result<Flow> {
        let count = rule.operands();
        let want = state.want();
        let known = match rule {
            Rule::Solve { operation, index, .. } => match self.join_solved(state, operation, index.into(), count) {
                Some(event) => return Ok(Some(event)),
                None => None,
            },
            Rule::Compare => match self.join_inequality(state, builtin) {
                Some(event) => return Ok(Some(event)),
                None => None,
            },
            Rule::Equal | Rule::Identical if want.truth() == Some(true) => {
                let sides = [state.peek(1), state.peek(0)];
                if let Some(side) = sides.iter().find(|side| builtin.name() == "=" && side.as_number().is_none()) {
                    self.reveal(side)?;
                    let found = side.brief();
                    return Err(runtime_error(format!("`=` compares numbers, not {found}; use `equal?`")));
                }
                (rule == Rule::Equal || !sides.iter().any(|side| side.is_list_like())).then_some(Value::Bool(true))
            }
            _ if !want.splits(rule) => None,
            _ if want.needs_value() => {
                state.wants.pop();
                self.apply(state, builtin, count)?;
                return Ok(None);
            }
            _ => Some(want.only_value().cloned().unwrap_or_default()),
        };
        let Some(value) = known else {
            self.apply(state, builtin, count)?;
            return self.meet(state);
        };
        state.wants.pop();
        state.stack.truncate(state.stack.len() - count);
        state.stack.push(value);
        Ok(None)
    }
}
