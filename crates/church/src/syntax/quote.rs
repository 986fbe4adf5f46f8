//! Quoted data, in which `,x` and `,@xs` are evaluated.

use super::ast::{Expr, Kind};
use super::expand::{Expander, call_builtin, constant};
use super::reader::{Datum, Shape};
use crate::error::Result;
use crate::value::Value;

impl Expander<'_> {
    pub(super) fn quoted(&mut self, datum: &Datum) -> Result<Expr> {
        let span = datum.span;
        if let Some(("unquote" | "unquote-splicing", [inner])) = datum.form() {
            return self.expr(inner);
        }
        let (items, mut rest) = match &datum.shape {
            Shape::Name(name) => return Ok(constant(self.symbol(name), span)),
            Shape::Literal(value) => return Ok(constant(value.clone(), span)),
            Shape::List(items) => match &items[..] {
                [] => return Ok(constant(Value::Nil(span.start + 1), span)),
                [front @ .., dot, tail] if dot.name() == Some(".") && !front.is_empty() => (front, self.quoted(tail)?),
                items => (items, constant(Value::Nil(0), span)),
            },
        };
        // A run of items becomes one call, so that a long list makes no deep tree.
        let mut run: Vec<Expr> = Vec::new();
        let close = |run: &mut Vec<Expr>, rest: Expr| match run.len() {
            0 => rest,
            1 => call_builtin("pair", [run.remove(0), rest], span),
            _ => {
                let front = call_builtin("list", run.drain(..).rev(), span);
                call_builtin("append", [front, rest], span)
            }
        };
        for item in items.iter().rev() {
            let value = self.quoted(item)?;
            if matches!(item.form(), Some(("unquote-splicing", [_]))) {
                rest = call_builtin("append", [value, close(&mut run, rest)], span);
            } else if let (Kind::Const(head), Kind::Const(tail), true) = (&value.kind, &rest.kind, run.is_empty()) {
                rest = constant(Value::cons(head.clone(), tail.clone()), span);
            } else {
                run.push(value);
            }
        }
        Ok(close(&mut run, rest))
    }
}
