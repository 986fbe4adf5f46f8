//! Calls of a program's own name for an equality, such as `(define (same? a b) (equal? a b))`.
//!
//! The test is compiled in place of the call, so that one operand is handed to the other. The name
//! may have been given another meaning by the time that the call runs, so that is checked first.

use super::bytecode::{Helper, Op, Rule};
use super::codegen::Builder;
use super::effects::Chance;
use crate::syntax::ast::{Expr, Kind, Lambda};
use crate::value::Value;

const TESTS: [(&str, Rule); 3] = [("equal?", Rule::Equal), ("=", Rule::Equal), ("eq?", Rule::Identical)];

impl Helper {
    pub(super) fn of(lambda: &Lambda) -> Option<Helper> {
        let body = match &lambda.body.kind {
            Kind::Block(statements) if statements.len() == 1 => &statements[0],
            _ => &lambda.body,
        };
        let (test, is_condition) = if let Kind::Condition(test) = &body.kind { (&**test, true) } else { (body, false) };
        let (&[x, y], (name, [a, b])) = (&lambda.params[..], test.builtin_call()?) else { return None };
        let test = TESTS.iter().position(|(known, _)| *known == name)? as u8;
        let compares_both = (a.is_var(x) && b.is_var(y)) || (a.is_var(y) && b.is_var(x));
        (compares_both && !lambda.variadic).then_some(Helper { test, is_condition })
    }
}

impl<'e> Builder<'_, '_, 'e> {
    /// The helper that `expr` calls, and the parts of the call. The operands are compiled twice, so
    /// they must mention no helper themselves.
    pub fn helper_call(&self, expr: &'e Expr) -> Option<(Helper, &'e [Expr])> {
        let Kind::Call(parts) = &expr.kind else { return None };
        let [operator, a, b] = &parts[..] else { return None };
        let helper = self.unit.analysis.helper(operator)?;
        (!self.mentions_helper(a) && !self.mentions_helper(b)).then_some((helper, parts))
    }

    fn mentions_helper(&self, expr: &Expr) -> bool {
        self.unit.analysis.helper(expr).is_some() || expr.children().any(|child| self.mentions_helper(child))
    }

    /// False, with nothing emitted, unless `expr` is a call of a helper that is worth opening.
    pub fn open_helper(&mut self, expr: &'e Expr, observing: bool) -> bool {
        let Some((helper, parts)) = self.helper_call(expr) else { return false };
        let (span, sides) = (expr.span, &parts[1..]);
        if !(observing || helper.is_condition) || sides.iter().all(|side| self.chance(side) == Chance::None) {
            return false;
        }
        self.plain(&parts[0], false);
        self.emit(Op::IsHelper(helper), span);
        let to_call = self.emit(Op::JumpUnless(0), span);
        let (name, rule) = TESTS[usize::from(helper.test)];
        if helper.is_condition {
            self.emit(Op::WantTruth, span);
            self.equality(rule, name, sides, span);
            self.emit(Op::Require, span);
            self.constant(Value::Void, span);
            if observing {
                self.emit(Op::Meet, span);
            }
        } else {
            self.equality(rule, name, sides, span);
        }
        let to_end = self.emit(Op::Jump(0), span);
        self.land(to_call);
        parts.iter().for_each(|part| self.plain(part, false));
        self.emit_call(expr, parts, false, observing);
        self.land(to_end);
        true
    }
}
