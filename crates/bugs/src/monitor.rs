//! `--monitor`: names and slices to elements.

use polya_graph::Term;
use polya_model::{Diagnostic, Elements, Model, VariableId};
use rustc_hash::FxHashSet;

use crate::parser::parse_subsets;
use crate::syntax::{Expr, ExprKind, Subset};

/// One element to record.
#[derive(Clone, Debug)]
pub struct Monitored {
    /// As JAGS names it: `b[2,1]`.
    pub name: String,
    pub variable: VariableId,
    pub element: usize,
    pub term: Term,
}

/// The elements named by a list such as `a, b[1:2,3]`: each item's in column-major order, without holes or repeats.
pub fn monitored(model: &Model, elements: &Elements, list: &str) -> Result<Vec<Monitored>, Diagnostic> {
    let subsets = parse_subsets(list).map_err(|error| {
        Diagnostic::new(format!("cannot monitor `{list}`: {}", error.message()))
            .with_help("write names or slices with commas between, as in `a,b[1:2,3]`")
    })?;
    let (mut chosen, mut seen) = (Vec::new(), FxHashSet::default());
    for subset in &subsets {
        let refuse =
            |reason: String| Diagnostic::new(format!("cannot monitor `{}`: {reason}", &list[subset.span.range()]));
        let Some(id) = model.variable_id(subset.name.text) else {
            let error = refuse("the model has no such variable".to_string());
            return Err(error.suggesting(subset.name.text, model.variables.iter().map(|variable| &variable.name[..])));
        };
        let variable = &model.variables[id];
        let mut is_defined = false;
        for element in selection(subset, &variable.dims).map_err(refuse)? {
            let Some(term) = elements.term(model, id, element) else { continue };
            is_defined = true;
            if seen.insert((id, element)) {
                chosen.push(Monitored { name: variable.element_name(element), variable: id, element, term });
            }
        }
        if !is_defined {
            return Err(refuse("the model defines none of it".to_string()));
        }
    }
    Ok(chosen)
}

fn selection(subset: &Subset, dims: &[usize]) -> Result<Vec<usize>, String> {
    let dims = if dims.is_empty() { &[1] } else { dims };
    let sizes = || dims.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
    if !subset.indices.is_empty() && subset.indices.len() != dims.len() {
        return Err(format!(
            "the size of `{}` is {}, so it takes an index for each of {} dimensions",
            subset.name.text,
            sizes(),
            dims.len()
        ));
    }
    let (mut offsets, mut stride) = (vec![0], 1);
    for (axis, &extent) in dims.iter().enumerate() {
        let (first, last) = match subset.indices.get(axis) {
            Some(Some(index)) => ends(index).ok_or("an index must be a whole number, a range such as 1:3, or blank")?,
            _ => (1, extent),
        };
        if extent > 0 && (first < 1 || last > extent || first > last) {
            return Err(format!("the size of `{}` is {}", subset.name.text, sizes()));
        }
        offsets = (first..=last.min(extent))
            .flat_map(|index| offsets.iter().map(move |offset| offset + index.saturating_sub(1) * stride))
            .collect();
        stride *= extent;
    }
    Ok(offsets)
}

fn ends(index: &Expr) -> Option<(usize, usize)> {
    match &index.kind {
        ExprKind::Number(value) if value.fract() == 0.0 => Some((*value as usize, *value as usize)),
        ExprKind::Operator(":", range) => Some((ends(&range[0])?.0, ends(&range[1])?.1)),
        _ => None,
    }
}
