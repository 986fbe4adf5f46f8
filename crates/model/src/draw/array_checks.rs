//! What no values of the unknowns could mend in a row with an array family.

use polya_dist::{ArrayFamily, InvalidParameter};
use polya_graph::{Graph, Op, Origin, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Parameters;
use crate::interpret::{Interpreter, Outcome, Value};
use crate::naming::number;
use crate::{Addition, Diagnostic, Draw};

/// A list no longer than this is quicker to look through again than to look up.
const SHORT_LIST: usize = 16;

/// Remembers what has passed, so that an array which many rows share is looked through once.
#[derive(Default)]
pub(crate) struct ArrayChecks {
    is_fixed: FxHashMap<Term, bool>,
    /// Parameters that are not fixed are minus infinity here.
    passed: FxHashSet<(ArrayFamily, Parameters)>,
    /// Weights, or lists of rows of weights, each with whether it was held to the rule for shorthands.
    weights: FxHashSet<(Term, bool)>,
}

fn has_weights(family: ArrayFamily) -> bool {
    matches!(family, ArrayFamily::Categorical | ArrayFamily::Multinomial | ArrayFamily::Sample | ArrayFamily::Dirichlet)
}

/// The parameters' values, with valid ones in the place of those that are not fixed.
fn stand_ins(graph: &mut Graph, family: ArrayFamily, values: &[Value]) -> Vec<Vec<f64>> {
    let stand_in = |(index, value): (usize, &Value)| {
        let (len, rank) = (value.len(), family.parameter_ranks()[index]);
        let terms = if value.as_picked_row().is_some() { &[] } else { value.terms(graph) };
        let is_fixed = terms.len() == len && terms.iter().all(|term| term.is_constant());
        let element = |position: usize| match (terms.get(position).and_then(|term| term.as_constant()), rank) {
            (Some(x), _) if is_fixed || has_weights(family) => x,
            // The identity matrix, ample degrees of freedom, and otherwise numbers that are positive and increasing.
            (_, 2) => f64::from(position.is_multiple_of(len.isqrt() + 1)),
            (_, 0) if family.parameter_names()[index] == "df" => 1e6,
            _ => position as f64 + 1.0,
        };
        (0..len).map(element).collect()
    };
    values.iter().enumerate().map(stand_in).collect()
}

pub(crate) fn slices(arrays: &[Vec<f64>]) -> Vec<&[f64]> {
    arrays.iter().map(Vec::as_slice).collect()
}

impl ArrayChecks {
    /// Checks a row's parameters and observations, and returns one term for each parameter.
    pub fn check(
        &mut self,
        this: &mut Interpreter,
        origin: Origin,
        draw: &Draw,
        family: ArrayFamily,
        values: &[Value],
        data: &[f64],
    ) -> Outcome<Parameters> {
        let parameters: Parameters = values.iter().map(|value| value.whole(this.graph())).collect();
        let fixed = |&term: &Term| if self.is_fixed(this.graph(), term) { term } else { Term::NEG_INFINITY };
        let key = (family, parameters.iter().map(fixed).collect::<Parameters>());
        if key.1.iter().any(|&term| term != Term::NEG_INFINITY) && !self.passed.contains(&key) {
            let numbers = stand_ins(this.graph(), family, values);
            if let Some(fault) =
                family.check(&slices(&numbers)).err().filter(|fault| key.1[fault.index] != Term::NEG_INFINITY)
            {
                let stated = match numbers[fault.index][..] {
                    [only] => this.stating(&draw.parameters[fault.index], only),
                    ref all => format!("`{}` is {}", this.excerpt(draw.parameters[fault.index].span), listing(all)),
                };
                return Err(this.invalid_parameter(origin, draw, fault, &stated));
            }
            self.passed.insert(key);
        }
        if has_weights(family) {
            self.check_weights(this, origin, draw, parameters[0])?;
        }
        match data.iter().filter(|x| !x.is_nan()).count() {
            0 => {}
            _ if !family.is_multivariate() => check_category(this, origin, family, values, data[0])?,
            count if count == data.len() => check_array(this, origin, family, values, data)?,
            _ => check_partly_observed(this, origin, family, data)?,
        }
        Ok(parameters)
    }

    fn is_fixed(&mut self, graph: &Graph, term: Term) -> bool {
        let all_constant = || graph.operands(term).iter().all(|element| element.is_constant());
        match graph.op(term) {
            None => true,
            Some(Op::List) if graph.operands(term).len() <= SHORT_LIST => all_constant(),
            Some(Op::List) => *self.is_fixed.entry(term).or_insert_with(all_constant),
            Some(_) => false,
        }
    }

    fn check_weights(&mut self, this: &mut Interpreter, origin: Origin, draw: &Draw, weights: Term) -> Outcome<()> {
        let (model, network) = (this.model, &this.memory.network);
        let graph = &network.graph;
        let omits_index = draw.parameters[0].as_subset().is_some_and(|subset| {
            !subset.indices.is_empty() && subset.indices.len() < model.variables[subset.variable].dims.len()
        });
        let is_shorthand = draw.is_shorthand || omits_index;
        let (list, rows) = match (graph.op(weights), graph.operands(weights)) {
            (Some(Op::Pick), &[_, rows]) if is_shorthand => (rows, graph.operands(rows)),
            (Some(Op::List), _) => (weights, std::slice::from_ref(&weights)),
            _ => return Ok(()),
        };
        if (list != weights || graph.operands(list).len() > SHORT_LIST) && !self.weights.insert((list, is_shorthand)) {
            return Ok(());
        }
        for &weight in rows.iter().flat_map(|&row| graph.operands(row)) {
            if list == weights && (weight.value() < 0.0 || weight == Term::NAN) {
                let fault = InvalidParameter { index: 0, requirement: "zero or more" };
                return Err(this.invalid_parameter(
                    origin,
                    draw,
                    fault,
                    &format!("one of them is {}", number(weight.value())),
                ));
            }
            if let Some(id) = graph.as_unknown(weight).filter(|_| is_shorthand && graph.facts(weight).lower < 0.0) {
                let (text, name) = (this.excerpt(draw.parameters[0].span), model.unknown_name(network, id));
                let drawn = this.relation(network.site_of(id).origin).span;
                let message = format!(
                    "`{text}` is used as probabilities, but the distribution of `{name}` allows negative values"
                );
                let help = "turn real numbers into probabilities with `softmax`, as in `p[i, 1:K] <- softmax(x[i, ])`";
                return Err(Diagnostic::at(draw.parameters[0].span, message)
                    .with_related(drawn, "drawn here")
                    .with_help(help)
                    .into());
            }
        }
        Ok(())
    }
}

/// "c(1, 2, ...)"
fn listing(numbers: &[f64]) -> String {
    let shown: Vec<String> = numbers.iter().take(9).map(|&x| number(x)).collect();
    format!("c({}{})", shown.join(", "), if numbers.len() > shown.len() { ", ..." } else { "" })
}

fn check_category(
    this: &mut Interpreter,
    origin: Origin,
    family: ArrayFamily,
    values: &[Value],
    x: f64,
) -> Outcome<()> {
    let count = match family {
        ArrayFamily::Categorical => values[0].len(),
        ArrayFamily::MultiState => values[2].len().isqrt(),
        ArrayFamily::OrderedLogit | ArrayFamily::OrderedProbit => values[1].len() + 1,
        _ if x.is_finite() => return Ok(()),
        _ => {
            return Err(this.impossible(
                origin,
                0,
                x,
                "an observation must be finite",
                "correct the value, or write NA",
            ));
        }
    };
    if x < 1.0 || x > count as f64 || x.fract() != 0.0 {
        let help = "number the categories from 1, with a weight for each, and write NA for a missing value";
        return Err(this.impossible(origin, 0, x, &format!("the categories are 1 to {count}"), help));
    }
    let is_listed = family == ArrayFamily::Categorical && values[0].as_picked_row().is_none();
    if is_listed && values[0].at(this.graph(), x as usize - 1) == Term::ZERO {
        return Err(this.impossible(
            origin,
            0,
            x,
            "the weight of that category is 0",
            "check the observation against the weights",
        ));
    }
    Ok(())
}

fn check_array(
    this: &mut Interpreter,
    origin: Origin,
    family: ArrayFamily,
    values: &[Value],
    data: &[f64],
) -> Outcome<()> {
    use ArrayFamily::*;
    let correct = "correct the value";
    for (position, &x) in data.iter().enumerate() {
        if x.is_infinite() {
            return Err(this.impossible(origin, position, x, "an observation must be finite", correct));
        } else if family.is_discrete() && (x < 0.0 || x.fract() != 0.0) {
            return Err(this.impossible(origin, position, x, "a count is a whole number, zero or more", correct));
        } else if family.is_discrete()
            && x > 0.0
            && values[0].as_picked_row().is_none()
            && values[0].at(this.graph(), position) == Term::ZERO
        {
            return Err(this.impossible(
                origin,
                position,
                x,
                "the weight of that category is 0",
                "check the counts against the weights",
            ));
        }
    }
    let total: f64 = data.iter().sum();
    let is_impossible = |this: &mut Interpreter| {
        !family.log_density(data, &slices(&stand_ins(this.graph(), family, values))).is_finite()
    };
    let fault = match (family, values.get(1)) {
        (Multinomial | Sample, Some(Value::Scalar(size))) if size.as_constant().is_some_and(|size| size != total) => {
            format!("adds up to {}, but the number of trials is {}", number(total), number(size.value()))
        }
        (Sample, _) if data.iter().any(|&x| x > 1.0) => "must hold only 0 and 1".to_string(),
        (Dirichlet, _) if is_impossible(this) => format!("must be positive and add up to 1, but is {}", listing(data)),
        (Wishart | ScaledWishart, _) if is_impossible(this) => "must be symmetric and positive definite".to_string(),
        _ => return Ok(()),
    };
    let message = format!("`{}` {fault}", this.model.site_name(origin));
    Err(Diagnostic::at(this.relation(origin).span, message).with_help("correct the data").into())
}

fn check_partly_observed(this: &mut Interpreter, origin: Origin, family: ArrayFamily, data: &[f64]) -> Outcome<()> {
    let span = this.relation(origin).span;
    if let Some(position) = data.iter().position(|x| x.is_infinite()) {
        return Err(this.impossible(
            origin,
            position,
            data[position],
            "an observation must be finite",
            "correct the value, or write NA",
        ));
    }
    if matches!(family, ArrayFamily::MvNormal | ArrayFamily::MvNormalCovariance | ArrayFamily::MvStudentT) {
        this.record(span, Addition::PartlyObserved);
        return Ok(());
    }
    let message =
        format!("`{}` is partly missing, which `{}` does not allow", this.model.site_name(origin), family.name());
    Err(Diagnostic::at(span, message)
        .with_help("give all of its elements or none, or write it as a series of scalar distributions")
        .into())
}
