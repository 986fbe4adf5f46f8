//! Evaluation under a want: the code that hands an observed value down.

use super::bytecode::{Candidates, Invertible, Op, Route, Rule};
use super::codegen::{Builder, Deferred};
use super::effects::{Chance, Effects};
use crate::builtins;
use crate::source::Span;
use crate::syntax::ast::{Expr, Kind, VarId};
use crate::value::{NIL, Value};

/// The most operands of a call that a want is split among; each costs a level of recursion here.
const MOST_OPERANDS: usize = 250;

/// How a call passes its want on to its operands.
pub(super) enum Passing<'e> {
    Pair(&'e Expr, &'e Expr),
    List(&'e [Expr]),
    Append(&'e [Expr]),
    /// The rule, the builtin that finishes the call, and the only operand.
    Single(Rule, &'static str, &'e Expr),
    /// To whichever side is the more likely to be random.
    Equal(Rule, &'static str, &'e [Expr]),
    Pairwise(&'e [Expr]),
    Logic(&'static str, &'e [Expr]),
    Solve(Invertible, &'static str, &'e [Expr]),
    Compare(&'static str, &'e [Expr]),
    /// The lists in `(map f lists...)`.
    Map(&'e [Expr]),
}

fn is_equality(procedure: &Expr) -> bool {
    let is_test = |name: &str| matches!(name, "equal?" | "=");
    match &procedure.kind {
        Kind::Lambda(lambda) if !lambda.variadic => match (&lambda.params[..], lambda.body.builtin_call()) {
            (&[x, y], Some((name, [a, b]))) => {
                is_test(name) && ((a.is_var(x) && b.is_var(y)) || (a.is_var(y) && b.is_var(x)))
            }
            _ => false,
        },
        _ => procedure.as_builtin().is_some_and(|builtin| is_test(builtin.name())),
    }
}

impl<'e> Builder<'_, '_, 'e> {
    pub fn effects(&self, expr: &Expr) -> Effects {
        let deferred = |var| self.deferred.get(&var).map_or(Effects::default(), |d| self.effects(d.value));
        self.unit.analysis.of_with(expr, &deferred)
    }

    pub fn chance(&self, expr: &Expr) -> Chance {
        self.effects(expr).chance()
    }

    pub fn passing(&self, expr: &'e Expr) -> Option<Passing<'e>> {
        let Kind::Call(parts) = &expr.kind else { return None };
        let operands = Some(&parts[1..]).filter(|operands| operands.len() <= MOST_OPERANDS)?;
        let is = |expr: &Expr, name: &str| expr.as_builtin().is_some_and(|builtin| builtin.name() == name);
        let is_empty = |expr: &Expr| matches!(expr.kind, Kind::Const(Value::Nil(_)));
        let concatenated = |lists| Passing::Single(Rule::Concatenated, "%concatenate", lists);
        match (self.unit.analysis.library_name(&parts[0]), operands) {
            (Some("map"), [f, _, _]) if is_equality(f) => return Some(Passing::Pairwise(&operands[1..])),
            (Some("map"), [_, _, ..]) => return Some(Passing::Map(&operands[1..])),
            (Some("foldl"), [f, start, lists]) if is(f, "append") && is_empty(start) => {
                return Some(concatenated(lists));
            }
            _ => {}
        }
        let name = parts[0].as_builtin()?.name();
        let solve = |operation| Passing::Solve(operation, name, operands);
        Some(match (name, operands) {
            ("pair", [head, tail]) => Passing::Pair(head, tail),
            ("list", _) => Passing::List(operands),
            ("append", [_, ..]) => Passing::Append(operands),
            ("apply", [f, lists]) if is(f, "append") => concatenated(lists),
            ("apply", [f, list]) if is(f, "and") => Passing::Single(Rule::All, "all", list),
            ("all", [list]) => Passing::Single(Rule::All, name, list),
            ("flatten", [tree]) => Passing::Single(Rule::Flattened, name, tree),
            ("leaves", [tree]) => Passing::Single(Rule::Leaves, name, tree),
            ("reverse", [list]) => Passing::Single(Rule::Reversed, name, list),
            ("first", [list]) => Passing::Single(Rule::Element(0), name, list),
            ("second", [list]) => Passing::Single(Rule::Element(1), name, list),
            ("third", [list]) => Passing::Single(Rule::Element(2), name, list),
            ("rest", [list]) => Passing::Single(Rule::Rest, name, list),
            ("not", [test]) => Passing::Single(Rule::Negated, name, test),
            ("equal?" | "=", [_, _]) => Passing::Equal(Rule::Equal, name, operands),
            ("eq?", [_, _]) => Passing::Equal(Rule::Identical, name, operands),
            ("and" | "or", [_, ..]) => Passing::Logic(name, operands),
            ("<" | ">" | "<=" | ">=", [_, _]) => Passing::Compare(name, operands),
            ("+", [_, ..]) => solve(Invertible::Add),
            ("-", [_, ..]) => solve(Invertible::Subtract),
            ("*", [_, ..]) => solve(Invertible::Multiply),
            ("/", [_, _]) => solve(Invertible::Divide),
            ("exp", [_]) => solve(Invertible::Exp),
            ("log", [_]) => solve(Invertible::Log),
            ("sqrt", [_]) => solve(Invertible::Sqrt),
            _ => return None,
        })
    }

    /// The operand to evaluate last, under a want that the others determine.
    pub fn receiver(&self, operands: &[Expr]) -> usize {
        let merit = |&index: &usize| {
            let effects = self.effects(&operands[index]);
            (effects.chance(), effects.has(Effects::CONTINUOUS))
        };
        (0..operands.len()).max_by_key(merit).unwrap_or(0)
    }

    fn under(&mut self, rule: Rule, operand: &'e Expr, span: Span) {
        self.emit(Op::Split(rule), span);
        self.observing(operand, false);
    }

    fn join(&mut self, rule: Rule, name: &str, span: Span) {
        self.emit(Op::Join { rule, builtin: builtins::named(name) }, span);
    }

    /// A pair whose tail is left by `tail`.
    fn pair(&mut self, head: &'e Expr, span: Span, tail: impl FnOnce(&mut Self)) {
        self.under(Rule::Head, head, span);
        let site = !self.unit.site(head);
        self.emit(Op::MapElement { site }, span);
        self.emit(Op::Pop, span);
        self.emit(Op::Split(Rule::Tail), span);
        tail(self);
        self.join(Rule::Tail, "pair", span);
    }

    fn list(&mut self, items: &'e [Expr], span: Span) {
        match items {
            [head, rest @ ..] => self.pair(head, span, |this| this.list(rest, span)),
            [] => {
                self.constant(NIL, span);
                self.emit(Op::Meet, span);
            }
        }
    }

    fn append(&mut self, lists: &'e [Expr], span: Span) {
        if let [only] = lists {
            return self.observing(only, false);
        }
        self.under(Rule::Front, &lists[0], span);
        self.emit(Op::Split(Rule::Back), span);
        self.append(&lists[1..], span);
        self.join(Rule::Back, "append", span);
    }

    /// Evaluates the other operands plainly, then the receiver, and leaves them all in order.
    fn around(&mut self, operands: &'e [Expr], receiver: usize, rule: Rule, span: Span) {
        for (_, other) in operands.iter().enumerate().filter(|(index, _)| *index != receiver) {
            self.plain(other, false);
        }
        if matches!(rule, Rule::Equal | Rule::Identical) && self.may_be_continuous(&operands[receiver]) {
            self.emit(Op::Split(rule), span);
            self.guessed(&operands[receiver], Candidates::One);
        } else {
            self.under(rule, &operands[receiver], span);
        }
        if receiver + 1 < operands.len() {
            self.emit(Op::Bury((operands.len() - 1 - receiver) as u32), span);
        }
    }

    pub fn equality(&mut self, rule: Rule, name: &str, sides: &'e [Expr], span: Span) {
        self.around(sides, self.receiver(sides), rule, span);
        self.join(rule, name, span);
    }

    fn logic(&mut self, name: &'static str, operands: &'e [Expr], span: Span) {
        let count = operands.len();
        for (index, operand) in operands.iter().enumerate() {
            let last = (index + 1 == count).then_some(index as u8);
            self.under(if name == "and" { Rule::Conjunct } else { Rule::Disjunct(last) }, operand, span);
        }
        self.emit_builtin(builtins::named(name), count, span);
        self.emit(Op::Meet, span);
    }

    fn call(&mut self, expr: &'e Expr, parts: &'e [Expr], tail: bool) {
        let span = expr.span;
        // The list of rules that `multinomial` picks is better tested where its items are used.
        let is_generated = |list: &Expr| {
            let is_draw = matches!(list.builtin_call(), Some(("multinomial" | "uniform-draw", _)));
            self.chance(list) > Chance::None && !is_draw
        };
        match self.passing(expr) {
            Some(Passing::Pair(head, rest)) => self.pair(head, span, |this| this.observing(rest, false)),
            Some(Passing::List(items)) => self.list(items, span),
            Some(Passing::Append(lists)) => self.append(lists, span),
            Some(Passing::Logic(name, operands)) => self.logic(name, operands, span),
            Some(Passing::Single(rule, name, operand)) => {
                self.under(rule, operand, span);
                self.join(rule, name, span);
            }
            Some(Passing::Equal(rule, name, sides)) => self.equality(rule, name, sides, span),
            Some(Passing::Compare(name, sides)) => {
                sides.iter().for_each(|side| self.plain(side, false));
                self.join(Rule::Compare, name, span);
            }
            Some(Passing::Solve(operation, name, operands)) if self.chance(expr) > Chance::None => {
                let index = self.receiver(operands);
                let rule = Rule::Solve { operation, index: index as u8, count: operands.len() as u8 };
                self.around(operands, index, rule, span);
                self.join(rule, name, span);
            }
            Some(Passing::Pairwise(lists)) => {
                parts[..2].iter().for_each(|part| self.plain(part, false));
                self.around(lists, self.receiver(lists), Rule::Pairwise, span);
                self.emit_call(expr, parts, tail, true);
            }
            Some(Passing::Map(lists)) if let Some(index) = lists.iter().position(is_generated) => {
                parts[..2].iter().for_each(|part| self.plain(part, false));
                let count = lists.len() as u8;
                self.around(lists, index, Rule::Mapped { index: index as u8, count }, span);
                let done = self.emit(Op::JoinMap { count, done: 0 }, span);
                self.emit_call(expr, parts, false, true);
                self.land(done);
            }
            _ if let Some(("%key", [key, candidates])) = expr.builtin_call() => self.key(key, candidates),
            _ if Self::primitive(parts).is_some() => self.computed(expr),
            _ if self.open_test(expr) => drop(self.emit(Op::Meet, span)),
            _ => {
                self.plain(&parts[0], false);
                let addition = self.addition(expr);
                for (index, operand) in parts[1..].iter().enumerate() {
                    if let Some(addition) = addition.as_ref().filter(|addition| addition.index == index) {
                        self.accumulate(addition, operand);
                    } else if self.chance(operand) > Chance::None && parts[0].as_builtin().is_none() {
                        self.emit(Op::HintArgument(index as u32), operand.span);
                        self.observing(operand, false);
                    } else {
                        self.plain(operand, false);
                    }
                }
                self.emit_call(expr, parts, tail, true);
            }
        }
    }

    /// Evaluates `value` under the want at the end of a route.
    pub fn hinted(&mut self, route: Route, value: &'e Expr) {
        self.proto.routes.push(route);
        self.emit(Op::Hint(self.proto.routes.len() as u32 - 1), value.span);
        self.observing(value, false);
    }

    fn computed(&mut self, expr: &'e Expr) {
        self.plain(expr, false);
        self.emit(Op::Meet, expr.span);
    }

    fn block(&mut self, statements: &'e [Expr], tail: bool) {
        let Some((last, before)) = statements.split_last() else { return };
        let mut cells = self.open_block(statements);
        let vars = self.unit.vars;
        let is_simple = |var: VarId| !vars[var].is_cell && vars[var].definitions == 1;
        let may_move = before.iter().all(|s| !matches!(s.kind, Kind::Define(var, _) if vars[var].definitions > 1));
        let mut moved = Vec::new();
        for (index, statement) in before.iter().enumerate() {
            self.make_cells(statement, &mut cells);
            let later = &statements[index + 1..];
            match &statement.kind {
                Kind::Define(var, value) if may_move && is_simple(*var) && self.chance(value) > Chance::None => {
                    if self.is_used_once(*var, later) {
                        self.deferred.insert(*var, Deferred { value, stored: false });
                        moved.push(*var);
                    } else if let Some(route) = self.route_in_block(*var, later) {
                        self.hinted(route, value);
                        self.store(*var, statement.span);
                    } else {
                        self.statement(statement);
                    }
                }
                _ => self.statement(statement),
            }
        }
        self.make_cells(last, &mut cells);
        self.observing(last, tail);
        self.deferred.retain(|var, _| !moved.contains(var));
    }

    pub fn observing(&mut self, expr: &'e Expr, tail: bool) {
        let span = expr.span;
        match &expr.kind {
            Kind::Local(var) if self.deferred.contains_key(var) => {
                let Deferred { value, stored } = self.deferred[var];
                if stored {
                    self.emit(Op::Keep, span);
                }
                self.observing(value, tail && !stored);
                if stored {
                    self.emit(Op::Dup, span);
                    self.store(*var, span);
                }
            }
            // `(if a b #f)` is how a conjunction is written when it must stop early.
            Kind::If(parts) if matches!(parts[2].kind, Kind::Const(Value::Bool(false))) => {
                self.under(Rule::Conjunct, &parts[0], span);
                self.arms(parts, tail, Self::observing);
            }
            Kind::If(parts) => {
                self.plain(&parts[0], false);
                self.arms(parts, tail, Self::observing);
            }
            Kind::Block(statements) => self.block(statements, tail),
            Kind::Call(_) if self.open_helper(expr, true) => {}
            Kind::Call(parts) => self.call(expr, parts, tail),
            Kind::Eval(datum, scope) => self.eval(expr, datum, scope, true),
            _ => self.computed(expr),
        }
    }
}
