//! The data as the user gave them, without a second copy of what compiling leaves alone.

use polya_data::Data;
use polya_model::Model;

use crate::syntax::{File, Statement};

/// One of the user's arrays.
#[derive(Clone, Copy, Debug)]
pub struct GivenArray<'a> {
    pub name: &'a str,
    pub dims: &'a [usize],
    pub values: &'a [f64],
    pub labels: Option<&'a [String]>,
}

pub struct Given {
    names: Vec<String>,
    /// Copies of the arrays that compiling may fill in or recode.
    originals: Data,
}

/// Calls `visit` with the name on the left of each statement, and whether the statement has `~`.
fn each_target(block: &[Statement], visit: &mut impl FnMut(&str, bool)) {
    for statement in block {
        match statement {
            Statement::Loop(inner) => each_target(&inner.body, visit),
            Statement::Assign { target, .. } => visit(target.name.text, false),
            Statement::Draw { target, .. } => visit(target.name.text, true),
            Statement::Score(_) => {}
        }
    }
}

impl Given {
    pub(crate) fn new(file: &File, data: &Data) -> Self {
        let mut originals = Data::new();
        let mut keep = |name: &str, only_text: bool| {
            if let Some(array) = data.get(name).filter(|array| !only_text || array.labels.is_some())
                && !originals.contains(name)
            {
                originals.insert(name, array.clone());
            }
        };
        each_target(&file.data, &mut |name, _| keep(name, false));
        each_target(&file.model, &mut keep);
        Self { names: data.names().map(str::to_string).collect(), originals }
    }

    /// The user's arrays in their order. Compiling them with the same text and seed gives `model` again.
    pub fn arrays<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = GivenArray<'a>> {
        self.names.iter().filter_map(move |name| {
            let (dims, values, labels) = match self.originals.get(name) {
                Some(array) => (&array.dims[..], &array.values, &array.labels),
                None => {
                    let variable = &model.variables[model.variable_id(name)?];
                    (&variable.dims[..], &variable.data, &variable.labels)
                }
            };
            Some(GivenArray { name, dims, values, labels: labels.as_deref() })
        })
    }
}
