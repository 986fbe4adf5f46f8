//! The special forms, each in terms of the core language.

use super::ast::{Expr, Kind};
use super::expand::{Expander, call, call_builtin, constant, name_procedure};
use super::reader::{Datum, Shape};
use crate::error::{Result, syntax_error};
use crate::source::Span;
use crate::value::Value;

fn choose(test: Expr, yes: Expr, no: Expr, span: Span) -> Expr {
    Expr { kind: Kind::If(Box::new([test, yes, no])), span }
}

fn usage<T>(span: Span, shape: &str) -> Result<T> {
    Err(syntax_error(span, format!("expected `{shape}`")))
}

fn bindings(data: &[Datum]) -> Result<Vec<(&Datum, &str, &Datum)>> {
    let mut found = Vec::new();
    for datum in data {
        match (datum.list(), datum.form()) {
            (Some([target, value]), Some((name, _))) => found.push((target, name, value)),
            _ => return usage(datum.span, "(name value)"),
        }
    }
    Ok(found)
}

impl Expander<'_> {
    /// `None` if `keyword` is not a special form.
    pub(super) fn special_form(&mut self, keyword: &str, rest: &[Datum], span: Span) -> Result<Option<Expr>> {
        let void = || constant(Value::Void, span);
        Ok(Some(match (keyword, rest) {
            ("quote" | "quasiquote", [datum]) => self.quoted(datum)?,
            ("quote" | "quasiquote", _) => return usage(span, "(quote datum)"),
            ("unquote" | "unquote-splicing", _) => {
                return Err(syntax_error(span, "a comma has a meaning only inside a quoted list"));
            }
            ("if", [test, yes]) => choose(self.expr(test)?, self.expr(yes)?, void(), span),
            ("if", [test, yes, no]) => choose(self.expr(test)?, self.expr(yes)?, self.expr(no)?, span),
            ("if", _) => return usage(span, "(if test consequent alternative)"),
            ("when", [test, body @ ..]) => choose(self.expr(test)?, self.body(body, 0, span)?, void(), span),
            ("unless", [test, body @ ..]) => choose(self.expr(test)?, void(), self.body(body, 0, span)?, span),
            ("begin", []) => void(),
            ("begin", body) => self.body(body, 0, span)?,
            ("lambda", [params, body @ ..]) => match params.list() {
                Some(params) => self.lambda(params, body, span)?,
                None => {
                    let dot = Datum { shape: Shape::Name(".".into()), span };
                    self.lambda(&[dot, params.clone()], body, span)?
                }
            },
            ("lambda", _) => return usage(span, "(lambda (parameters...) body...)"),
            ("define", _) => {
                let message = "`(define name value)` belongs at the top level or directly in a body";
                return Err(syntax_error(span, message));
            }
            ("let" | "let*" | "letrec" | "letrec*", _) => self.let_form(keyword, rest, span)?,
            ("cond", clauses) => self.cond(clauses, span)?,
            ("case", [key, clauses @ ..]) => self.case(key, clauses, span)?,
            ("case", _) => return usage(span, "(case key ((values...) result)...)"),
            ("condition", [test]) => Expr { kind: Kind::Condition(Box::new(self.expr(test)?)), span },
            ("eval", [datum]) => {
                let visible = |var: &usize| self.local(&self.vars[*var].name) == Some(*var);
                let scope = self.scope.iter().copied().filter(visible).collect();
                Expr { kind: Kind::Eval(Box::new(self.expr(datum)?), scope), span }
            }
            ("load", _) => {
                return Err(syntax_error(span, "`load` takes one file name, written as a string"));
            }
            ("set!", _) => {
                return Err(syntax_error(span, "Church has no `set!`: pass the new value as an argument"));
            }
            _ => return self.query_form(keyword, rest, span),
        }))
    }

    fn let_form(&mut self, keyword: &str, rest: &[Datum], span: Span) -> Result<Expr> {
        if let ("let", [Datum { shape: Shape::Name(name), .. }, list, body @ ..]) = (keyword, rest)
            && let Some(list) = list.list()
        {
            return self.named_let(name, list, body, span);
        }
        let [Datum { shape: Shape::List(list), .. }, body @ ..] = rest else {
            return usage(span, &format!("({keyword} ((name value)...) body...)"));
        };
        let depth = self.scope.len();
        let list = bindings(list)?;
        let vars: Vec<_> = list.iter().map(|(_, name, _)| self.fresh(name)).collect();
        if keyword.starts_with("letrec") {
            self.scope.extend(&vars);
        }
        let mut statements = Vec::new();
        for (&var, (_, name, datum)) in vars.iter().zip(list) {
            let mut value = self.expr(datum)?;
            name_procedure(&mut value, name);
            statements.push(self.define(var, value, datum.span));
            if keyword == "let*" {
                self.scope.push(var);
            }
        }
        if keyword == "let" {
            self.scope.extend(&vars);
        }
        statements.push(self.body(body, vars.len(), span)?);
        self.scope.truncate(depth);
        self.find_cells(&statements);
        Ok(Expr { kind: Kind::Block(statements), span })
    }

    fn named_let(&mut self, name: &str, list: &[Datum], body: &[Datum], span: Span) -> Result<Expr> {
        let list = bindings(list)?;
        let initial = list.iter().map(|(_, _, value)| self.expr(value)).collect::<Result<Vec<_>>>()?;
        let params: Vec<Datum> = list.iter().map(|(target, _, _)| (*target).clone()).collect();
        let var = self.bind(name);
        let mut procedure = self.lambda(&params, body, span)?;
        self.scope.pop();
        name_procedure(&mut procedure, name);
        let start = call(Expr { kind: Kind::Local(var), span }, initial, span);
        Ok(Expr { kind: Kind::Block(vec![self.define(var, procedure, span), start]), span })
    }

    fn cond(&mut self, clauses: &[Datum], span: Span) -> Result<Expr> {
        let Some((clause, later)) = clauses.split_first() else {
            return Ok(constant(Value::Void, span));
        };
        let Some([test, body @ ..]) = clause.list() else {
            return usage(clause.span, "(test result)");
        };
        if test.name() == Some("else") {
            return self.body(body, 0, clause.span);
        }
        let test = self.expr(test)?;
        if body.is_empty() {
            let var = self.fresh("test");
            let local = || Expr { kind: Kind::Local(var), span };
            let choice = choose(local(), local(), self.cond(later, span)?, span);
            return Ok(Expr { kind: Kind::Block(vec![self.define(var, test, span), choice]), span });
        }
        Ok(choose(test, self.body(body, 0, clause.span)?, self.cond(later, span)?, span))
    }

    /// The key is evaluated once. The data are expressions too, compared by `equal?`.
    fn case(&mut self, key: &Datum, clauses: &[Datum], span: Span) -> Result<Expr> {
        let key = self.expr(key)?;
        let var = if let Kind::Local(var) = key.kind { var } else { self.fresh("key") };
        let truth = |truth| constant(Value::Bool(truth), span);
        let (mut tested, mut candidates) = (Vec::new(), Vec::new());
        let mut result = constant(Value::Void, span);
        for clause in clauses {
            match clause.list() {
                Some([data, body @ ..]) if data.name() == Some("else") => {
                    result = self.body(body, 0, clause.span)?;
                    break;
                }
                Some([Datum { shape: Shape::List(data), .. }, body @ ..]) => {
                    let matches = |datum: Expr| {
                        call_builtin("equal?", [Expr { kind: Kind::Local(var), span }, datum], clause.span)
                    };
                    let may_be_number =
                        |datum: &&Datum| matches!(datum.shape, Shape::Literal(Value::Num(_)) | Shape::Name(_));
                    for datum in data.iter().filter(may_be_number) {
                        candidates.push(self.expr(datum)?);
                    }
                    let tests = self.each(data)?.into_iter().rev().map(matches);
                    let any = tests.reduce(|later, test| choose(test, truth(true), later, span));
                    tested.push((any.unwrap_or_else(|| truth(false)), self.body(body, 0, clause.span)?));
                }
                _ => return usage(clause.span, "((values...) result)"),
            }
        }
        let result = tested.into_iter().rev().fold(result, |no, (test, yes)| choose(test, yes, no, span));
        if key.is_var(var) {
            return Ok(result);
        }
        // `%key` gives its first operand. It tells the compiler what that will be compared with.
        let key = call_builtin("%key", [key, call_builtin("list", candidates, span)], span);
        Ok(Expr { kind: Kind::Block(vec![self.define(var, key, span), result]), span })
    }
}
