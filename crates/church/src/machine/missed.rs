//! Tests of equality that a continuous value fails with no want to guide it.
//!
//! Most are harmless, like a guard against 0. One that was meant as an observation loses its branch,
//! so a test comes under suspicion when the execution goes on to fail, or to need another disjunct.

use super::Machine;
use super::state::State;
use super::want::{Match, compare};
use crate::builtins::Builtin;
use crate::value::Value;

impl Machine<'_> {
    /// Whether a builtin that found no match might have found one at other values of a continuous choice.
    pub(super) fn misses_continuous(&self, builtin: &Builtin, arguments: &[Value]) -> bool {
        let misses = |a: &Value, b: &Value| matches!(compare(a, b, self.level()), Match::Continuous);
        match (builtin.name(), arguments) {
            ("=" | "equal?" | "eq?", [first, others @ ..]) => others.iter().any(|other| misses(first, other)),
            ("zero?", [number]) => misses(number, &Value::Num(0.0)),
            ("%member", [key, list]) | ("list-index", [list, key]) => list.items().any(|item| misses(key, item)),
            ("assoc", [key, rows]) => rows.items().filter_map(Value::as_pair).any(|row| misses(key, &row.head)),
            _ => false,
        }
    }

    #[inline]
    pub(super) fn suspect_missed(&mut self, state: &State) {
        if let Some(missed) = state.missed {
            let suspect = &mut self.context_mut().suspect;
            *suspect = Some(suspect.map_or(missed, |known| known.min(missed)));
        }
    }
}
