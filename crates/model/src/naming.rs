//! Names and places for rows and elements, for messages.

use polya_graph::{Network, Origin, UnknownId};

use crate::{Diagnostic, Model, VariableId};

/// A number as a message shows it.
pub(crate) fn number(x: f64) -> String {
    match x.abs() {
        size if size.is_infinite() => if x > 0.0 { "infinity" } else { "minus infinity" }.to_string(),
        size if size >= 1e15 || (size < 1e-5 && size > 0.0) => format!("{x:e}"),
        _ => x.to_string(),
    }
}

/// "one number", "a vector of 3", "a 2 x 3 matrix".
pub(crate) fn shape(dims: &[usize]) -> String {
    let sizes = dims.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
    match dims {
        [] | [1] => "one number".to_string(),
        [_] => format!("a vector of {sizes}"),
        [_, _] => format!("a {sizes} matrix"),
        _ => format!("a {sizes} array"),
    }
}

impl Model {
    /// The name of what a row defines: `y[3]`, or `theta[2,1:4]`.
    pub fn site_name(&self, origin: Origin) -> String {
        let relation = self.relation(origin);
        let variable = &self.variables[relation.target.variable];
        match *relation.elements(origin.row as usize) {
            [first, .., last] => {
                let ends = variable.indices(first as usize).into_iter().zip(variable.indices(last as usize));
                let ranges: Vec<_> =
                    ends.map(|(a, b)| if a == b { a.to_string() } else { format!("{a}:{b}") }).collect();
                format!("{}[{}]", variable.name, ranges.join(","))
            }
            [only] => variable.element_name(only as usize),
            [] => variable.name.clone(),
        }
    }

    /// An error that points at the statement that a row comes from.
    pub fn diagnostic(&self, origin: Origin, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.relation(origin).span, message).in_source(&self.source)
    }

    /// The variable and element that one of the model's own unknowns stands for.
    pub fn unknown_element(&self, network: &Network, id: UnknownId) -> (VariableId, usize) {
        let unknown = network.unknowns()[id as usize];
        let origin = network.site(unknown.site).origin;
        let relation = self.relation(origin);
        (relation.target.variable, relation.elements(origin.row as usize)[unknown.position as usize] as usize)
    }

    pub fn unknown_name(&self, network: &Network, id: UnknownId) -> String {
        let (variable, element) = self.unknown_element(network, id);
        self.variables[variable].element_name(element)
    }
}
