//! Query forms. Each becomes a call of the prelude with its settings and its body as a thunk.

use super::ast::{Expr, Kind};
use super::expand::{Expander, call, constant, procedure};
use super::reader::Datum;
use crate::error::{Result, syntax_error};
use crate::source::Span;
use crate::value::Value;

/// Each form, with the settings that come before its body.
const QUERIES: [(&str, &[&str]); 9] = [
    ("rejection-query", &[]),
    ("enumeration-query", &[]),
    ("mh-query", &["samples", "lag"]),
    ("mh-query-scored", &["samples", "lag"]),
    ("smc-query", &["particles"]),
    ("smc-query-evidence", &["particles"]),
    ("evidence-query", &[]),
    ("best-query", &[]),
    ("conditional", &["method"]),
];

const STATEMENTS: [&str; 5] = ["define", "condition", "factor", "condition-equal", "condition-repeat-equal"];

/// Adds a condition, or one for each part of a conjunction, whose parts then need only be truthy.
fn add_condition(test: Expr, statements: &mut Vec<Expr>) {
    let is_conjunction = matches!(test.builtin_call(), Some(("and", _)));
    match test.kind {
        Kind::Call(parts) if is_conjunction => {
            parts.into_iter().skip(1).for_each(|part| add_condition(part, statements));
        }
        Kind::Condition(inner) => add_condition(*inner, statements),
        _ => statements.push(Expr { span: test.span, kind: Kind::Condition(Box::new(test)) }),
    }
}

impl Expander<'_> {
    pub(super) fn query_form(&mut self, keyword: &str, rest: &[Datum], span: Span) -> Result<Option<Expr>> {
        let Some((_, settings)) = QUERIES.iter().find(|(name, _)| *name == keyword) else {
            return Ok(None);
        };
        let is_statement = |datum: &Datum| datum.form().is_some_and(|(head, _)| STATEMENTS.contains(&head));
        let usage = || {
            let parts = [&[keyword], *settings, &["definitions... query-expression conditions..."]].concat();
            syntax_error(span, format!("expected `({})`", parts.join(" ")))
        };
        let (settings, body) = rest.split_at_checked(settings.len()).ok_or_else(usage)?;
        if settings.iter().any(is_statement) {
            return Err(usage());
        }
        let mut operands = self.each(settings)?;

        let depth = self.scope.len();
        let body: Vec<&Datum> = body.iter().collect();
        let mut statements = self.declare(&body, 0);
        let mut value = (keyword == "evidence-query").then(|| constant(Value::Void, span));
        for datum in body {
            let expr = self.statement(datum)?;
            if is_statement(datum) && !matches!(expr.kind, Kind::Condition(_)) {
                statements.push(expr);
            } else if value.is_none() && !is_statement(datum) {
                value = Some(expr);
            } else {
                add_condition(expr, &mut statements);
            }
        }
        self.scope.truncate(depth);
        self.find_cells(&statements);
        let value = value.ok_or_else(|| syntax_error(span, format!("this `{keyword}` has no query expression")))?;
        let body = Expr { kind: Kind::QueryBody(statements, Box::new(value)), span };
        operands.push(procedure(keyword.into(), Vec::new(), false, body, span));
        Ok(Some(call(self.library_procedure(&format!("%{keyword}"), span), operands, span)))
    }
}
