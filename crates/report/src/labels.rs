//! Showing `u[17]` as `u[Leeds]`.

use std::collections::HashMap;

/// The labels of the variables' indices, where an index runs over the codes of a text column.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// For each variable and each of its indices, the label of each position. Empty where there are none.
    variables: HashMap<String, Vec<Vec<String>>>,
}

impl Labels {
    pub fn new() -> Self {
        Self::default()
    }

    /// `axis` counts from 0.
    pub fn insert(&mut self, variable: &str, axis: usize, labels: Vec<String>) {
        let axes = self.variables.entry(variable.into()).or_default();
        axes.resize(axes.len().max(axis + 1), Vec::new());
        axes[axis] = labels;
    }

    /// An element's name with labels in place of those indices that have them.
    pub fn name(&self, element: &str) -> String {
        let labelled = || {
            let (variable, indices) = element.strip_suffix(']')?.split_once('[')?;
            let axes = self.variables.get(variable)?;
            let label = |axis: usize, index: &str| axes.get(axis)?.get(index.parse::<usize>().ok()?.checked_sub(1)?);
            let indices: Vec<&str> = indices
                .split(',')
                .enumerate()
                .map(|(axis, index)| label(axis, index).map_or(index, String::as_str))
                .collect();
            Some(format!("{variable}[{}]", indices.join(",")))
        };
        labelled().unwrap_or_else(|| element.into())
    }

    pub fn names(&self, elements: &[impl AsRef<str>]) -> Vec<String> {
        elements.iter().map(|element| self.name(element.as_ref())).collect()
    }
}
