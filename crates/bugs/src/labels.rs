//! Text columns: what their codes may be used for, and which dimensions they label.

use std::collections::BTreeMap;

use polya_dist::{ArrayFamily, Family};
use polya_model::{
    Definition, Diagnostic, Distribution, Expr, ExprKind, Function, Model, Pointwise, Subset, Variable, VariableId,
};

/// Words for 0 and 1 that leave no doubt about which is which.
const CLEAR_PAIRS: [[&str; 2]; 7] = [
    ["no", "yes"],
    ["n", "y"],
    ["false", "true"],
    ["failure", "success"],
    ["absent", "present"],
    ["negative", "positive"],
    ["incorrect", "correct"],
];

/// "`a` = 1, `b` = 2, ...", with the code that `code` gives each position.
fn coding(labels: &[String], code: impl Fn(usize) -> usize) -> String {
    let shown: Vec<String> =
        labels.iter().take(6).enumerate().map(|(position, label)| format!("{label:?} = {}", code(position))).collect();
    shown.join(", ") + if labels.len() > shown.len() { ", ..." } else { "" }
}

/// Recodes a yes/no response as 0/1, refuses other text where numbers are observed, and notes text in arithmetic.
pub(crate) fn check_text_columns(model: &mut Model, notes: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    for relation in &model.relations {
        let variable = &mut model.variables[relation.target.variable];
        let (Some(labels), name) = (&variable.labels, &variable.name) else { continue };
        let (wanted, help) = match &relation.definition {
            Definition::Draw(draw) => match draw.distribution {
                Distribution::Scalar(Family::Bernoulli | Family::Binomial) => {
                    if let Some(coding) = recode_as_binary(variable) {
                        notes.push(Diagnostic::at(
                            relation.target.span,
                            format!("`{}` is read as {coding}", variable.name),
                        ));
                        continue;
                    }
                    ("0 and 1", "recode the column as 0 and 1, or as no and yes")
                }
                Distribution::Array(ArrayFamily::OrderedLogit | ArrayFamily::OrderedProbit) => {
                    let message = format!(
                        "the categories of `{name}` are taken in this order: {}",
                        coding(labels, |position| position + 1)
                    );
                    notes.push(
                        Diagnostic::at(relation.target.span, message)
                            .with_help("if that is not their order, number them in the data"),
                    );
                    continue;
                }
                Distribution::Array(ArrayFamily::Categorical | ArrayFamily::MultiState) => continue,
                _ => ("numbers", "correct the cells that are not numbers, or use `dcat` for categories"),
            },
            Definition::Observable(_) => ("numbers", "recode the column as numbers"),
            _ => continue,
        };
        let examples: Vec<String> =
            variable.labels.iter().flatten().take(4).map(|label| format!("{label:?}")).collect();
        let message =
            format!("`{}` holds text ({}), but its distribution gives {wanted}", variable.name, examples.join(", "));
        return Err(Diagnostic::at(relation.span, message).with_help(help));
    }
    note_text_in_arithmetic(model, notes);
    note_unlike_codes(model, notes);
    Ok(())
}

/// Returns how the labels were coded.
fn recode_as_binary(variable: &mut Variable) -> Option<String> {
    let labels = variable.labels.as_ref()?;
    let values_by = |pair: &[&str; 2]| -> Option<Vec<usize>> {
        labels.iter().map(|label| pair.iter().position(|word| label.eq_ignore_ascii_case(word))).collect()
    };
    let values = CLEAR_PAIRS.iter().find_map(values_by)?;
    let coding = coding(labels, |position| values[position]);
    for code in variable.data.iter_mut().filter(|code| !code.is_nan()) {
        *code = values.get((*code as usize).wrapping_sub(1)).map_or(f64::NAN, |&value| value as f64);
    }
    variable.labels = None;
    Some(coding)
}

/// `==` compares codes, which stand for the same text only in columns with the same labels.
fn note_unlike_codes(model: &Model, notes: &mut Vec<Diagnostic>) {
    let labels = |operand: &Expr| model.variables[operand.as_subset()?.variable].labels.as_ref();
    let mut visit = |expr: &Expr| {
        if let ExprKind::Call(Function::Pointwise(Pointwise::Equal | Pointwise::NotEqual), operands) = &expr.kind
            && let (Some(left), Some(right)) = (labels(&operands[0]), labels(&operands[1]))
            && left.iter().zip(right).any(|(left, right)| left != right)
        {
            let message = "this compares the codes of two text columns, which stand for different labels in each";
            notes.push(Diagnostic::at(expr.span, message).with_help("give both columns the same set of labels"));
        }
    };
    for relation in &model.relations {
        model.each_input(relation, &mut |input| input.walk(&mut visit));
    }
}

fn note_text_in_arithmetic(model: &Model, notes: &mut Vec<Diagnostic>) {
    let mut uses = BTreeMap::new();
    let mut note = |operand: &Expr| {
        if let Some(subset) = operand.as_subset().filter(|subset| model.variables[subset.variable].labels.is_some()) {
            uses.entry(subset.variable).or_insert(subset.span);
        }
    };
    for relation in &model.relations {
        model.each_input(relation, &mut |input| {
            input.walk(&mut |expr| match &expr.kind {
                ExprKind::Call(Function::Pointwise(Pointwise::Equal | Pointwise::NotEqual), _) => {}
                ExprKind::Call(Function::Length | Function::Dim | Function::Max | Function::Range, _) => {}
                ExprKind::Call(_, arguments) => arguments.iter().for_each(&mut note),
                ExprKind::Sum(terms) => terms.iter().for_each(|term| note(&term.1)),
                _ => {}
            });
        });
    }
    for (id, span) in uses {
        let variable = &model.variables[id];
        let coding = coding(variable.labels.as_deref().unwrap_or_default(), |position| position + 1);
        let help = format!("for an effect of each category, use it as an index, as in `effect[{}[i]]`", variable.name);
        notes.push(
            Diagnostic::at(
                span,
                format!("`{}` holds text, and its codes are used as numbers: {coding}", variable.name),
            )
            .with_help(help),
        );
    }
}

/// For each variable and each of its dimensions, the labels of the text column that numbers that dimension.
///
/// `u[clinic[i]]` labels `u`; so does `clinic[i] ~ dcat(u[])`. Labels then pass between dimensions of one extent that
/// a statement indexes by the same counter, as `u[j]` and `v[j]` in `v[j] <- exp(u[j])`.
pub fn dimension_labels(model: &Model) -> Vec<Vec<Option<&[String]>>> {
    // Each dimension's candidates: a dimension that two different columns index gets no labels.
    let mut found: BTreeMap<(VariableId, usize), Option<&[String]>> = BTreeMap::new();
    let mut linked: Vec<Vec<(VariableId, usize)>> = Vec::new();
    let extent = |(id, axis): (VariableId, usize)| model.variables[id].dims.get(axis).copied();
    for relation in &model.relations {
        let mut offer = |dimension, column: VariableId| {
            if let Some(labels) =
                model.variables[column].labels.as_deref().filter(|labels| extent(dimension) >= Some(labels.len()))
            {
                let entry = found.entry(dimension).or_insert(Some(labels));
                *entry = entry.filter(|&known| known == labels);
            }
        };
        let mut by_counter: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut visit = |subset: &Subset| {
            for (axis, index) in subset.indices.iter().enumerate() {
                let dimension = (subset.variable, axis);
                match index.as_ref().map(|index| &index.kind) {
                    Some(ExprKind::Subset(column)) => offer(dimension, column.variable),
                    Some(ExprKind::Counter(depth)) => {
                        by_counter.entry((*depth, extent(dimension))).or_default().push(dimension)
                    }
                    _ => {}
                }
            }
        };
        visit(&relation.target);
        model.each_use(relation, &mut visit);
        linked.extend(by_counter.into_values());
        if let Some(draw) =
            relation.as_draw().filter(|draw| draw.distribution == Distribution::Array(ArrayFamily::Categorical))
            && let Some(weights) = draw.parameters[0].as_subset()
        {
            let blank = weights.indices.iter().position(Option::is_none);
            let is_whole_row = weights.indices.len() < model.variables[weights.variable].dims.len();
            let from_one = |index: &Option<Expr>| {
                index
                    .as_ref()
                    .and_then(Expr::as_range)
                    .is_some_and(|(first, _)| matches!(first.kind, ExprKind::Number(1.0)))
            };
            if let Some(axis) =
                blank.or(is_whole_row.then_some(weights.indices.len())).or(weights.indices.iter().position(from_one))
            {
                offer((weights.variable, axis), relation.target.variable);
            }
        }
    }
    while let Some((group, labels)) = linked.iter().find_map(|group| {
        let labels = group.iter().find_map(|dimension| *found.get(dimension)?)?;
        group.iter().any(|dimension| !found.contains_key(dimension)).then_some((group, labels))
    }) {
        group.iter().for_each(|&dimension| _ = found.entry(dimension).or_insert(Some(labels)));
    }
    let of_variable =
        |(id, variable): (usize, &Variable)| (0..variable.dims.len()).map(|axis| *found.get(&(id, axis))?).collect();
    model.variables.iter().enumerate().map(of_variable).collect()
}
