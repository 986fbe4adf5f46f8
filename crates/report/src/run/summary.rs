//! The summary table. Long variables are folded away, so that a browser lays out only what is opened.

use polya_draws::{ESS_GOOD, HISTOGRAM_BINS, RHAT_GOOD, Summary, variable_of};

use super::aside;
use crate::html::escape;
use crate::number::{count, fixed};
use crate::table::{HEADINGS, figures, variables, worst_mixed};

/// A variable with more elements than this starts folded.
const OPEN_ROWS: usize = 30;
/// The rows of all folded variables together.
const MOST_ROWS: usize = 20_000;

pub(super) fn is_poorly_mixed(summary: &Summary) -> bool {
    summary.rhat > RHAT_GOOD || summary.ess() < ESS_GOOD
}

pub(super) fn section(names: &[String], summaries: &[Summary]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let (long, short): (Vec<_>, Vec<_>) = variables(names).into_iter().partition(|elements| elements.len() > OPEN_ROWS);
    let mut html = aside(&format!("An R-hat above {RHAT_GOOD} or an effective size below {ESS_GOOD} is shaded."));
    if !short.is_empty() {
        html += &table(names, summaries, short.into_iter().flatten());
    }
    for elements in &long {
        let mut about = format!("{} elements", count(elements.len()));
        if let Some(worst) = worst_mixed(summaries, elements.clone()) {
            let poor = summaries[elements.clone()].iter().filter(|summary| is_poorly_mixed(summary)).count();
            let (ess, name) = (fixed(summaries[worst].ess(), 0), escape(&names[worst]));
            about += &format!(", {} shaded; the least effective size is {ess}, for <code>{name}</code>", count(poor));
        }
        let shown = elements.len().min(MOST_ROWS / long.len());
        let mut rows = table(names, summaries, elements.clone().take(shown));
        if shown < elements.len() {
            rows += &aside(&format!("These are the first {}; <code>polya summary</code> has them all.", count(shown)));
        }
        let variable = escape(variable_of(&names[elements.start]));
        html += &format!("<details><summary><b>{variable}</b>: {about}</summary>\n{rows}</details>\n");
    }
    html
}

fn table(names: &[String], summaries: &[Summary], elements: impl Iterator<Item = usize>) -> String {
    let headings: String = HEADINGS.iter().map(|heading| format!("<th>{heading}")).collect();
    let rows: String = elements.map(|i| row(&names[i], &summaries[i])).collect();
    format!("<div class=\"scroll\"><table class=\"numbers\">\n<tr><th>{headings}<th>histogram\n{rows}</table></div>\n")
}

fn row(name: &str, summary: &Summary) -> String {
    let cell = |(heading, figure): (&str, String)| {
        let is_poor = match heading {
            "ess_bulk" => summary.ess_bulk < ESS_GOOD,
            "ess_tail" => summary.ess_tail < ESS_GOOD,
            "rhat" => summary.rhat > RHAT_GOOD,
            _ => false,
        };
        format!("<td{}>{figure}", if is_poor { " class=\"poor\"" } else { "" })
    };
    let cells: String = HEADINGS.into_iter().zip(figures(summary)).map(cell).collect();
    let steps: String = summary.histogram.iter().map(|height| format!("V{}h6", 15 - height.div_ceil(17))).collect();
    let width = 6 * HISTOGRAM_BINS;
    format!("<tr><td>{}{cells}<td><svg viewBox=\"0 0 {width} 15\"><path d=\"M0 15{steps}V15\"/></svg>\n", escape(name))
}
