//! `dinterval`, `dround`, `dsum` and `sum` where they are observed.

use polya_graph::{Origin, Term};

use crate::interpret::{Interpreter, Outcome, Terms, Value};
use crate::naming::number;
use crate::{Diagnostic, Expr, ExprKind, Function, Pointwise};

/// What an observation requires of the arguments.
pub(crate) enum Constraint {
    /// The first is above the second, and at most the third.
    Within([Term; 3]),
    Sum(Terms),
}

/// How far the parts of an observed sum may be from it, relative to its size.
const SUM_TOLERANCE: f64 = 1e-9;

impl Constraint {
    /// Whether some values within the terms' ranges satisfy it; exact where they are constants.
    pub fn may_hold(&self, observed: f64, range: impl Fn(Term) -> (f64, f64)) -> bool {
        match self {
            Constraint::Within([value, lower, upper]) => {
                range(*value).1 > range(*lower).0 && range(*value).0 <= range(*upper).1
            }
            Constraint::Sum(parts) => {
                let (least, most) = parts
                    .iter()
                    .map(|&part| range(part))
                    .fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
                let slack = SUM_TOLERANCE * (1.0 + observed.abs());
                least - slack <= observed && observed <= most + slack
            }
        }
    }
}

impl Interpreter<'_> {
    /// One constraint for each element of the row, whose observations are `data`.
    pub(crate) fn constraints(&mut self, origin: Origin, call: &Expr, data: &[f64]) -> Outcome<Vec<Constraint>> {
        let ExprKind::Call(function, arguments) = &call.kind else { return Ok(Vec::new()) };
        let dims = self.shape_of(call)?;
        self.check_left_shape(origin, &dims)?;
        if data.iter().any(|x| x.is_nan()) {
            let message = format!("`{}` is partly missing", self.model.site_name(origin));
            return Err(Diagnostic::at(self.relation(origin).span, message)
                .with_help("write a statement for each element, in a loop")
                .into());
        }
        let values = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Outcome<Vec<Value>>>()?;
        let mut constraints = Vec::with_capacity(data.len());
        for (position, &x) in data.iter().enumerate() {
            let graph = self.graph();
            constraints.push(match function {
                Function::Interval => {
                    let (value, cuts) = (values[0].at(graph, 0), values[1].terms(graph));
                    if x < 0.0 || x > cuts.len() as f64 || x.fract() != 0.0 {
                        let reason =
                            format!("`dinterval` counts the cut points below its value, from 0 to {}", cuts.len());
                        return Err(self.impossible(origin, 0, x, &reason, "number the intervals from 0"));
                    }
                    let lower = (x as usize).checked_sub(1).map_or(Term::NEG_INFINITY, |below| cuts[below]);
                    Constraint::Within([value, lower, cuts.get(x as usize).copied().unwrap_or(Term::INFINITY)])
                }
                Function::Pointwise(Pointwise::RoundTo) => {
                    let digits = values[1].at(graph, position);
                    let unit = graph.pow(Term::constant(0.1), digits);
                    let steps = x / unit.value();
                    if (steps - steps.round()).abs() > 1e-6 * (1.0 + steps.abs()).min(1e5) {
                        let reason = format!("that is not rounded to {} decimal places", number(digits.value()));
                        return Err(self.impossible(origin, position, x, &reason, "check the number of digits"));
                    }
                    // Halves go to the even step, which matters only for a value that can be one.
                    let value = values[0].at(graph, position);
                    let can_tie = graph.is_discrete(value) && !value.is_constant() && steps.is_finite();
                    let hair = if steps.round() % 2.0 == 0.0 { 1e-9 } else { -1e-9 };
                    let reach = 0.5 + if can_tie { hair } else { 0.0 };
                    Constraint::Within([value, graph.affine(x, -reach, unit), graph.affine(x, reach, unit)])
                }
                Function::Sum => Constraint::Sum(values.iter().flat_map(|value| value.terms(graph)).copied().collect()),
                _ => Constraint::Sum(values.iter().map(|value| value.at(graph, position)).collect()),
            });
        }
        Ok(constraints)
    }

    /// Refuses an observation that the arguments can never give.
    pub(crate) fn check_constraint(
        &mut self,
        origin: Origin,
        call: &Expr,
        position: usize,
        x: f64,
        constraint: &Constraint,
    ) -> Outcome<()> {
        let graph = &self.memory.network.graph;
        let range = |term: Term| {
            term.as_constant().map_or_else(|| (graph.facts(term).lower, graph.facts(term).upper), |x| (x, x))
        };
        let reason = match (constraint, &call.kind) {
            (Constraint::Within([_, lower, upper]), _) if lower.value() >= upper.value() => {
                format!("that is the empty interval from {} to {}", number(lower.value()), number(upper.value()))
            }
            _ if constraint.may_hold(x, range) => return Ok(()),
            (Constraint::Within([value, lower, upper]), ExprKind::Call(_, arguments)) => {
                let (lowest, highest) = (number(range(*lower).0), number(range(*upper).1));
                let stated = match value.as_constant() {
                    Some(value) => self.stating(&arguments[0], value),
                    None => format!("`{}` never is", self.excerpt(arguments[0].span)),
                };
                format!("that needs a value above {lowest} and at most {highest}, and {stated}")
            }
            _ => "its parts cannot add up to that".to_string(),
        };
        let help = "check the observation; a censored value must itself be NA, and cut points must increase";
        Err(self.impossible(origin, position, x, &reason, help))
    }
}
