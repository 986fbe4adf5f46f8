//! The summary and comparison tables, for a terminal.

use std::ops::Range;

use polya_draws::{Criteria, HISTOGRAM_BINS, Ranked, Summary, variable_of};

use crate::number::{count, fixed, to_precision_of};
use crate::terminal::{columns, fit, sparkline};

const BRIEF_ROWS: usize = 200;
const FEWEST_ROWS_OF_A_VARIABLE: usize = 5;
const NAME_WIDTH: usize = 40;

pub(crate) const HEADINGS: [&str; 9] = ["mean", "sd", "2.5%", "50%", "97.5%", "mcse", "ess_bulk", "ess_tail", "rhat"];

/// How much of a long table to show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    All,
    /// About 200 rows: the longest variables show their first elements and the one that mixed worst.
    Brief,
}

/// The figures under [`HEADINGS`], all to the precision that the posterior's width deserves.
pub(crate) fn figures(summary: &Summary) -> [String; 9] {
    let [low, _, median, _, high] = summary.quantiles;
    // A heavy tail inflates the sd, and would round the quantiles to nothing.
    let scale = [summary.sd, (high - low) / 2.0].into_iter().filter(|scale| scale.is_normal()).reduce(f64::min);
    let estimate = |value: f64| to_precision_of(value, scale.unwrap_or(value / 10.0), 3);
    let is_whole = summary.quantiles.iter().all(|quantile| quantile.fract() == 0.0 && quantile.abs() < 1e9);
    let quantile = |value: f64| match value {
        _ if is_whole => fixed(value, 0),
        // Next to a bound at zero, the digits of a small quantile are real.
        _ if low > 0.0 && scale.is_some_and(|scale| value < scale / 10.0) => to_precision_of(value, value, 2),
        _ => estimate(value),
    };
    [
        if is_whole && scale.is_none() { quantile(summary.mean) } else { estimate(summary.mean) },
        estimate(summary.sd),
        quantile(low),
        quantile(median),
        quantile(high),
        to_precision_of(summary.mcse, summary.mcse, 2),
        fixed(summary.ess_bulk, 0),
        fixed(summary.ess_tail, 0),
        fixed(summary.rhat, 3),
    ]
}

/// The runs of `names` that belong to one variable.
pub(crate) fn variables(names: &[impl AsRef<str>]) -> Vec<Range<usize>> {
    let mut end = 0;
    let span = |run: &[_]| {
        end += run.len();
        end - run.len()..end
    };
    names.chunk_by(|a, b| variable_of(a.as_ref()) == variable_of(b.as_ref())).map(span).collect()
}

/// Of `elements`, the one with the fewest effective draws.
pub(crate) fn worst_mixed(summaries: &[Summary], elements: Range<usize>) -> Option<usize> {
    let ess = |&i: &usize| summaries[i].ess();
    elements.filter(|i| !ess(i).is_nan()).min_by(|a, b| ess(a).total_cmp(&ess(b)))
}

/// A row for each element, with a histogram of its draws. `names` go with `summaries`.
pub fn summary_table(names: &[impl AsRef<str>], summaries: &[Summary], rows: Rows) -> String {
    let variables = variables(names);
    let total = |most: usize| variables.iter().map(|elements| elements.len().min(most)).sum::<usize>();
    let most = match rows {
        Rows::All => usize::MAX,
        Rows::Brief => (FEWEST_ROWS_OF_A_VARIABLE..=BRIEF_ROWS)
            .rfind(|&most| total(most) <= BRIEF_ROWS)
            .unwrap_or(FEWEST_ROWS_OF_A_VARIABLE),
    };
    let row = |i: usize| {
        let name = fit(names[i].as_ref(), NAME_WIDTH);
        [name].into_iter().chain(figures(&summaries[i])).chain([sparkline(&summaries[i].histogram)]).collect::<Vec<_>>()
    };
    let last_heading = format!("{:HISTOGRAM_BINS$}", "histogram");
    let mut table = vec![[""].into_iter().chain(HEADINGS).map(String::from).chain([last_heading]).collect()];
    for elements in variables {
        if elements.len() <= most.saturating_add(2) {
            table.extend(elements.map(row));
            continue;
        }
        // Nobody reads a hundred rows of a thousand, so a variable that must be cut is cut short.
        let shown = elements.start..elements.start + most.min(2 * FEWEST_ROWS_OF_A_VARIABLE);
        let rest = shown.end..elements.end;
        let variable = fit(variable_of(names[elements.start].as_ref()), NAME_WIDTH);
        let worst = worst_mixed(summaries, rest.clone());
        table.extend(shown.map(row));
        table.push(vec![format!(
            "… {} more of {variable}{}",
            count(rest.len()),
            if worst.is_some() { "; this one mixed worst:" } else { "" }
        )]);
        table.extend(worst.map(row));
    }
    columns(&table)
}

/// A row for each fit, in the order of `ranking`. `names` go with `fits`.
pub fn comparison_table(names: &[impl AsRef<str>], fits: &[Criteria], ranking: &[Ranked]) -> String {
    let headings = ["", "elpd_diff", "se_diff", "elpd_loo", "se", "p_loo", "waic", "p_waic", "dic", "p_dic", "k>0.7"];
    let row = |&Ranked { fit: i, loo_difference: difference, .. }: &Ranked| {
        let of = &fits[i];
        let figures = [
            difference.value,
            difference.se,
            of.elpd_loo.value,
            of.elpd_loo.se,
            of.p_loo.value,
            of.waic(),
            of.p_waic.value,
            of.dic(),
            of.p_dic,
        ];
        let name = fit(names[i].as_ref(), NAME_WIDTH);
        [name]
            .into_iter()
            .chain(figures.map(|figure| fixed(figure, 1)))
            .chain([of.unreliable().len().to_string()])
            .collect()
    };
    columns(&[headings.map(String::from).to_vec()].into_iter().chain(ranking.iter().map(row)).collect::<Vec<_>>())
}
