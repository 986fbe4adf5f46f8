//! The most probable value of each predicted element, as a table and as a file.

use std::io::Write;

use polya_draws::store::{Folder, push_text_row};
use polya_report::number::{count, fixed, significant};
use polya_report::terminal;
use serde::Serialize;

use crate::variable::spans;
use crate::{Draws, Result};

/// The rows of a table of single values that are shown, unless all are asked for.
const BRIEF_ROWS: usize = 40;

const TEXT_WIDTH: usize = 40;

/// The value that an element takes most often.
#[derive(Serialize)]
pub(super) struct Likeliest {
    name: String,
    label: String,
    value: f64,
    /// What the value stands for, if the variable is a text column.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The share of the draws that have it. A mode has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f64>,
    #[serde(skip)]
    is_category: bool,
}

/// For each element that is a category, or with `is_mode` for every element.
pub(super) fn likeliest(draws: &Draws, is_mode: bool) -> Vec<Likeliest> {
    let (mut found, mut values) = (Vec::new(), Vec::new());
    for (variable, span) in spans(draws.variables()) {
        let labels = draws.categories(variable.name());
        for (element, column) in variable.elements().zip(span).filter(|_| is_mode || labels.is_some()) {
            values.clear();
            draws.chains().for_each(|(_, rows)| values.extend(rows.iter().skip(column).step_by(draws.width())));
            values.sort_by(f64::total_cmp);
            let most = values.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).unwrap_or(&[f64::NAN]);
            found.push(Likeliest {
                name: variable.element_name(element),
                label: variable.element_label(element),
                value: most[0],
                text: labels.and_then(|labels| labels.get((most[0] as usize).wrapping_sub(1))).cloned(),
                probability: (!is_mode).then_some(most.len() as f64 / values.len() as f64),
                is_category: labels.is_some(),
            });
        }
    }
    found
}

pub(super) fn table(values: &[Likeliest], is_full: bool) -> String {
    let shown = if is_full { values.len() } else { values.len().min(BRIEF_ROWS) };
    let row = |of: &Likeliest| {
        let number = || if of.value.fract() == 0.0 { fixed(of.value, 0) } else { significant(of.value, 4) };
        let texts = [&of.label, &of.text.clone().unwrap_or_else(number)].map(|text| terminal::fit(text, TEXT_WIDTH));
        texts.into_iter().chain(of.probability.map(|share| fixed(share, 3))).collect()
    };
    let width = 2 + usize::from(values.iter().any(|of| of.probability.is_some()));
    let mut rows = vec![["", "most probable", "probability"].map(String::from)[..width].to_vec()];
    rows.extend(values[..shown].iter().map(row));
    rows.extend((shown < values.len()).then(|| vec![format!("… {} more", count(values.len() - shown))]));
    terminal::columns(&rows)
}

pub(super) fn store_categories(folder: &Folder, values: &[Likeliest]) -> Result<()> {
    let mut text = Vec::new();
    for of in values.iter().filter(|of| of.is_category) {
        let category = of.text.clone().unwrap_or_else(|| of.value.to_string());
        push_text_row(
            &mut text,
            &[&of.name, &category, &of.probability.map_or(String::new(), |share| share.to_string())],
        );
    }
    if !text.is_empty() {
        let header = b"element,category,probability\n";
        folder
            .replace("most-probable.csv", false, |file| file.write_all(header).and_then(|()| file.write_all(&text)))?;
    }
    Ok(())
}
