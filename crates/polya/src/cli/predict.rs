//! `polya predict`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use polya_draws::store::{Folder, push_text_row};
use polya_report::number::{count, fixed, significant};
use polya_report::terminal;
use serde::Serialize;
use serde_json::json;

use super::args::{DataArgs, OutArgs, positive};
use super::output::{Output, remark, store_draws, warn};
use crate::variable::spans;
use crate::{Draws, Error, Fit, Optimum, Predict, Result};

/// The rows of a table of single values that are shown, unless all are asked for.
const BRIEF_ROWS: usize = 40;
const TEXT_WIDTH: usize = 40;

#[derive(Args)]
pub(super) struct PredictArgs {
    /// The folder of a run, or of `polya optimize`
    #[arg(value_name = "DIR")]
    run: PathBuf,
    #[command(flatten)]
    data: DataArgs,
    /// The new rows follow those of the fit, as the next steps of a series do
    #[arg(long)]
    append: bool,
    /// Variables or slices [default: the responses that are predicted]
    #[arg(long, value_name = "NAMES")]
    monitor: Vec<String>,
    /// Condition on the new values of these responses, and do not predict them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    given: Vec<String>,
    /// Take these variables from the fit, index by index
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Vec<String>,
    /// Draw these variables afresh
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    redraw: Vec<String>,
    /// The most draws of the run to use, over all chains [default: all, unless the predictions are very many]
    #[arg(long, value_name = "N", value_parser = positive)]
    draws: Option<usize>,
    /// The seed of the random numbers [default: that of the run]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Show every element, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    out: OutArgs,
}

/// The value that an element takes most often.
#[derive(Serialize)]
struct Likeliest {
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

pub(super) fn predict(arguments: PredictArgs, output: Output) -> Result<u8> {
    let PredictArgs { run, data, append, monitor, given, keep, redraw, draws, seed, all, out } = arguments;
    if data.data.is_empty() && data.set.is_empty() {
        return Err(Error::settings("there are no new data").with_help("give them with --data or --set"));
    }
    if out.out.as_ref().is_some_and(|path| path.join("run.json").exists()) {
        return Err(
            Error::run("--out names a stored run, which predictions never replace").with_help("name a new folder")
        );
    }
    out.out.iter().try_for_each(|path| Folder::check_free(path, out.force))?;
    let predict = Predict { monitors: monitor, append, given, keep, redraw, draws, seed };
    // The notes on how the new text is coded by itself would mislead, since it takes the fit's codes.
    let read = |text: &str| {
        let (new, notes) = data.read(text)?;
        notes
            .iter()
            .filter(|note| !note.contains(" is text, coded "))
            .for_each(|note| remark(format_args!("note: {note}")));
        Ok::<_, Error>(new)
    };
    if Optimum::is_stored(&run) {
        let optimum = Optimum::open(&run)?;
        let draws = optimum.predict(read(&optimum.recipe().text)?, &predict)?;
        let values = likeliest(&draws, true);
        if let Some(path) = &out.out {
            let folder = Folder::create(path, out.force)?;
            folder.replace("optimum.csv", false, |file| draws.write_csv(draws.chains().map(|(_, row)| row), file))?;
            store_categories(&folder, &values)?;
        }
        let document = || json!({"optimum": values, "warnings": draws.warnings(), "notes": draws.notes()});
        output.result(|| table(&values, all), document)?;
        draws.notes().iter().for_each(|note| remark(format_args!("note: {note}")));
        warn(draws.warnings());
        return Ok(0);
    }
    let fit = Fit::open(&run)?;
    let draws = fit.predict(read(&fit.manifest.design.model.text)?, &predict)?;
    let values = likeliest(&draws, false);
    store_draws(&draws, &out)?.iter().try_for_each(|folder| store_categories(folder, &values))?;
    let more = (!values.is_empty()).then(|| ("most_probable", json!(values), table(&values, all)));
    output.draws(&draws, seed.unwrap_or(fit.seed()), all, more)
}

/// For each element that is a category, or with `is_mode` for every element.
fn likeliest(draws: &Draws, is_mode: bool) -> Vec<Likeliest> {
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

fn table(values: &[Likeliest], is_full: bool) -> String {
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

fn store_categories(folder: &Folder, values: &[Likeliest]) -> Result<()> {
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
