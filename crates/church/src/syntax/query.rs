//! Query forms. Each becomes a call of the prelude with its settings and its body as a thunk.

use super::ast::{Expr, Kind, VarId};
use super::expand::{Expander, call, call_builtin, constant, procedure};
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
    /// Whether this is `(map f lists...)` or `(for-each f lists...)` over one of the query's `own` variables.
    fn is_loop_over(&self, expr: &Expr, own: &[VarId]) -> bool {
        let Kind::Call(parts) = &expr.kind else { return false };
        let [Expr { kind: Kind::Global(slot), .. }, f, lists @ ..] = &parts[..] else { return false };
        matches!(self.globals.library_name(*slot), Some("map" | "for-each"))
            && matches!(f.kind, Kind::Lambda(_) | Kind::Local(_) | Kind::Global(_))
            && lists.iter().any(|list| own.iter().any(|&var| list.is_var(var)))
    }

    /// A loop that is run only to weigh the execution, as a condition: then it can be joined to the
    /// definition of its list. `(define unused (map f xs))` becomes `(all (map (lambda (x) (f x) #t) xs))`,
    /// and `(factor (sum (map f xs)))` likewise.
    fn loop_as_condition(&mut self, statement: &mut Expr, own: &[VarId], used: &[VarId]) -> Option<Expr> {
        let (span, is_factor) = (statement.span, matches!(statement.builtin_call(), Some(("factor", [_]))));
        let each = match &mut statement.kind {
            Kind::Define(var, value) if !used.contains(var) => &mut **value,
            Kind::Call(parts) if is_factor && matches!(parts[1].builtin_call(), Some(("sum", [_]))) => {
                let Kind::Call(sum) = &mut parts[1].kind else { return None };
                &mut sum[1]
            }
            _ => return None,
        };
        let (true, Kind::Call(parts)) = (self.is_loop_over(each, own), &mut each.kind) else { return None };
        let lists = parts.split_off(2);
        let params: Vec<VarId> = lists.iter().map(|_| self.fresh("item")).collect();
        let step = call(parts.pop()?, params.iter().map(|&var| Expr { kind: Kind::Local(var), span }), span);
        let step = if is_factor { call_builtin("factor", [step], span) } else { step };
        let body = Expr { kind: Kind::Block(vec![step, constant(Value::Bool(true), span)]), span };
        let operands = [procedure("lambda".into(), params, false, body, span)].into_iter().chain(lists);
        let test = call_builtin("all", [call(self.library_procedure("map", span), operands, span)], span);
        Some(Expr { kind: Kind::Condition(Box::new(test)), span })
    }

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
        let own = self.scope.split_off(depth);
        self.find_cells(&statements);
        let value = value.ok_or_else(|| syntax_error(span, format!("this `{keyword}` has no query expression")))?;
        let mut used = Vec::new();
        statements.iter().chain([&value]).for_each(|expr| expr.each_use(false, &mut |var, _| used.push(var)));
        for statement in &mut statements {
            if let Some(condition) = self.loop_as_condition(statement, &own, &used) {
                *statement = condition;
            }
        }
        let body = Expr { kind: Kind::QueryBody(statements, Box::new(value)), span };
        operands.push(procedure(keyword.into(), Vec::new(), false, body, span));
        Ok(Some(call(self.library_procedure(&format!("%{keyword}"), span), operands, span)))
    }
}
