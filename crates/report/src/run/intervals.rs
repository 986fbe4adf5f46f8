//! Interval plots of vectors.

use polya_draws::{Summary, variable_of};

use super::gallery;
use crate::chart::{Axis, Chart, INK, colour};
use crate::html::figure;
use crate::number::count;
use crate::table::variables;

const WIDTH: f64 = 545.0;
const MOST_NAMED: usize = 40;
const MOST_IN_A_BAND: usize = 400;
const MOST_VARIABLES: usize = 40;

pub(super) fn section(names: &[String], summaries: &[Summary]) -> String {
    let mut vectors = variables(names);
    vectors.retain(|elements| elements.len() > 1);
    vectors.truncate(MOST_VARIABLES);
    // Charts of like height sit side by side.
    vectors.sort_by_key(|elements| elements.len().min(MOST_NAMED + 1));
    let plot = |elements: std::ops::Range<usize>| {
        let (names, summaries) = (&names[elements.clone()], &summaries[elements]);
        let variable = variable_of(&names[0]);
        let (caption, chart) = if names.len() <= MOST_NAMED {
            (variable.into(), named(names, summaries))
        } else {
            band(variable, summaries)
        };
        figure(&caption, &chart.finish(&format!("Intervals of {variable}")))
    };
    gallery(
        "The median of each element, with its central 50% and 95% intervals.",
        &vectors.into_iter().map(plot).collect::<String>(),
    )
}

fn values_axis<'a>(summaries: impl IntoIterator<Item = &'a Summary>) -> Axis {
    Axis::over(summaries.into_iter().flat_map(|summary| summary.quantiles))
}

fn named(names: &[String], summaries: &[Summary]) -> Chart {
    let mut chart =
        Chart::new(WIDTH, 30.0 + 16.0 * names.len() as f64, values_axis(summaries), Axis::categories(names));
    let rows = || summaries.iter().enumerate().map(|(row, summary)| summary.quantiles.map(|x| (x, row as f64)));
    chart.vertical_rule(0.0, "#9aa4ad", 1.0);
    chart.segments(rows().map(|points| [points[0], points[4]]), colour(0), 1.3);
    chart.segments(rows().map(|points| [points[1], points[3]]), colour(0), 4.5);
    chart.points(rows().map(|points| points[2]), INK, 6.5, 1.0);
    chart
}

/// A series keeps its order. Elements whose order means nothing are sorted, which shows their spread.
fn band(variable: &str, summaries: &[Summary]) -> (String, Chart) {
    let mut elements: Vec<&Summary> = summaries.iter().collect();
    let keeps_order = is_series(summaries);
    if !keeps_order {
        elements.sort_by(|a, b| a.median().total_cmp(&b.median()));
    }
    let last = elements.len() - 1;
    let shown = elements.len().min(MOST_IN_A_BAND);
    let picks: Vec<usize> = (0..shown).map(|i| i * last / (shown - 1)).collect();
    let x = Axis::over([1.0, elements.len() as f64]).whole();
    let mut chart = Chart::new(WIDTH, 240.0, x, values_axis(picks.iter().map(|&i| elements[i])));
    let curve =
        |quantile: usize| picks.iter().map(|&i| ((i + 1) as f64, elements[i].quantiles[quantile])).collect::<Vec<_>>();
    for (low, high, opacity) in [(0, 4, 0.2), (1, 3, 0.4)] {
        chart.polygon(curve(low).into_iter().chain(curve(high).into_iter().rev()), colour(0), opacity);
    }
    chart.line(curve(2), INK, 1.2, 1.0);
    let sample = if shown < elements.len() { format!("{shown} evenly spaced of ") } else { String::new() };
    let order = if keeps_order { "in their own order" } else { "sorted by median" };
    (format!("{variable}: {sample}{} elements, {order}", count(elements.len())), chart)
}

/// Whether neighbours are much more alike than elements far apart.
fn is_series(summaries: &[Summary]) -> bool {
    let mean_step = |lag: usize| {
        let steps = summaries.iter().zip(&summaries[lag..]).map(|(a, b)| (a.median() - b.median()).abs());
        steps.sum::<f64>() / (summaries.len() - lag) as f64
    };
    mean_step(1) < 0.6 * mean_step(summaries.len() / 3)
}
