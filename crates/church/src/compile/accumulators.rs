//! Loops that build their result in a parameter.
//!
//! In `(if (= n 0) (reverse so-far) (loop (- n 1) (pair (word) so-far)))` whatever joins `so-far`
//! ends up in the result, at a place that the length of `so-far` gives.

use super::bytecode::{Op, Route, Rule, Step};
use super::codegen::Builder;
use crate::syntax::ast::{Expr, Kind, Lambda, VarId};

#[derive(Clone, Copy)]
pub(super) struct Accumulator<'e> {
    lambda: &'e Lambda,
    index: usize,
    /// Whether it grows by `pair`; otherwise it grows at its end, by `append`.
    by_pair: bool,
    /// Whether the result is its reverse.
    reversed: bool,
}

/// The operands of a procedure's call of itself.
fn own_call<'e>(lambda: &Lambda, expr: &'e Expr) -> Option<&'e [Expr]> {
    let Kind::Call(parts) = &expr.kind else { return None };
    let is_own = match parts[0].kind {
        Kind::Local(var) => lambda.own_name == Some(var),
        Kind::Global(slot) => lambda.own_global == Some(slot),
        _ => false,
    };
    (is_own && parts.len() == 1 + lambda.params.len()).then(|| &parts[1..])
}

impl<'e> Accumulator<'e> {
    pub fn of(lambda: &'e Lambda) -> Option<Self> {
        let ways = [(true, true), (true, false), (false, false)];
        let guesses = |index| ways.map(|(by_pair, reversed)| Accumulator { lambda, index, by_pair, reversed });
        let mut guesses = (0..lambda.params.len()).filter(|_| !lambda.variadic).flat_map(guesses);
        guesses.find(|guess| guess.is_kept_by(&lambda.body))
    }

    fn var(self) -> VarId {
        self.lambda.params[self.index]
    }

    /// If `expr` adds to a list in the way that the accumulator grows: that list, and what is added.
    fn growth(self, expr: &'e Expr) -> Option<[&'e Expr; 2]> {
        match (expr.builtin_call()?, self.by_pair) {
            (("pair", [added, list]), true) | (("append", [list, added]), false) => Some([list, added]),
            _ => None,
        }
    }

    fn is_extended_by(self, expr: &'e Expr) -> bool {
        expr.is_var(self.var()) || self.growth(expr).is_some_and(|[list, _]| self.is_extended_by(list))
    }

    /// Whether every value of `expr` holds the accumulator.
    fn is_kept_by(self, expr: &'e Expr) -> bool {
        match (&expr.kind, own_call(self.lambda, expr), expr.builtin_call()) {
            (Kind::If(parts), ..) => self.is_kept_by(&parts[1]) && self.is_kept_by(&parts[2]),
            (Kind::Block(statements), ..) => statements.last().is_some_and(|last| self.is_kept_by(last)),
            (_, Some(operands), _) => self.is_extended_by(&operands[self.index]),
            (_, _, Some(("reverse", [list]))) => self.reversed && self.is_extended_by(list),
            _ => !self.reversed && self.is_extended_by(expr),
        }
    }
}

/// What a procedure's call of itself adds to its accumulator.
pub(super) struct Addition<'e> {
    /// Which operand is the longer accumulator.
    pub index: usize,
    pub added: &'e Expr,
    /// From the want of the call to that of what is added.
    pub route: Route,
    by_pair: bool,
    slot: u32,
}

impl<'e> Builder<'_, '_, 'e> {
    pub fn addition(&self, call: &'e Expr) -> Option<Addition<'e>> {
        let accumulator @ Accumulator { index, by_pair, reversed, .. } = self.accumulator?;
        let [list, added] = accumulator.growth(&own_call(accumulator.lambda, call)?[index])?;
        let slot = self.slot(accumulator.var()).filter(|_| list.is_var(accumulator.var()))?;
        let mut route = vec![Step::Beyond { slot, from_end: by_pair && !reversed }];
        route.extend(by_pair.then_some(Step::Into(Rule::Head)));
        Some(Addition { index, added, route, by_pair, slot })
    }

    /// Evaluates `operand`, the longer accumulator, with a want on what is added.
    pub fn accumulate(&mut self, addition: &Addition<'e>, operand: &Expr) {
        let span = operand.span;
        self.hinted(addition.route.clone(), addition.added);
        self.emit(Op::Local(addition.slot), span);
        if !addition.by_pair {
            self.emit(Op::Bury(1), span);
        }
        self.emit_builtin(crate::builtins::named(if addition.by_pair { "pair" } else { "append" }), 2, span);
    }
}
