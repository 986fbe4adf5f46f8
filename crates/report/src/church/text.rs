//! Plots for a terminal of 80 columns.

use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::{Figure, Spread, finite, tallest};
use crate::chart::Axis;
use crate::number::significant;
use crate::terminal::{columns, fit};

const WIDTH: usize = 78;
const MOST_BARS: usize = 40;
/// Dots cannot tell several series apart, so each has a mark.
const MARKS: [char; 8] = ['●', '○', '×', '+', '▲', '□', '◆', '*'];

impl Figure<'_> {
    pub fn to_text(&self, title: &str) -> String {
        let heading = if title.is_empty() { String::new() } else { fit(title, WIDTH) + "\n" };
        let body = match self {
            Figure::Bars { labels: [], .. } | Figure::Samples { samples: [], .. } | Figure::Table { rows: [] } => {
                "  (nothing to plot)\n".into()
            }
            Figure::Bars { labels, heights } => bars(labels, heights),
            Figure::Samples { samples, curve, .. } => spread(&Spread::of(samples), *curve),
            Figure::Points { series, joined, axes } => points(series, *joined, axes),
            Figure::Table { rows } => {
                let cells = |row: &Vec<String>| row.iter().map(|cell| fit(cell, WIDTH)).collect();
                columns(&rows.iter().map(cells).collect::<Vec<_>>()).lines().map(|line| format!("  {line}\n")).collect()
            }
        };
        heading + &body
    }
}

fn bars(labels: &[String], heights: &[f64]) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let (shown, note) = tallest(labels, heights, MOST_BARS);
    let rows: Vec<_> = shown.iter().map(|&(label, height)| (fit(label, 44), significant(height, 3), height)).collect();
    let label_width = rows.iter().map(|row| row.0.width()).max().unwrap_or(0);
    let number_width = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
    let room = WIDTH.saturating_sub(label_width + number_width + 5).clamp(10, 50);
    let longest = rows.iter().map(|row| row.2.abs()).filter(|size| size.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    let mut text = String::new();
    for (label, number, height) in rows {
        let eighths = ((height.abs() / longest).clamp(0.0, 1.0) * (8 * room) as f64).ceil() as usize;
        let bar = if height < 0.0 {
            "░".repeat(eighths.div_ceil(8))
        } else {
            "█".repeat(eighths / 8) + ENDS[eighths % 8]
        };
        let padding = " ".repeat(label_width - label.width());
        text += format!("  {label}{padding}  {number:number_width$} {bar}").trim_end();
        text.push('\n');
    }
    text + &note.map_or(String::new(), |note| format!("  {note}\n"))
}

fn spread(spread: &Spread, smooth: bool) -> String {
    let (width, tops) = match spread.curve() {
        curve if smooth && curve.len() > 1 => (curve[1].0 - curve[0].0, curve),
        _ => spread.bins(),
    };
    let x = Axis::over(tops.iter().flat_map(|top| [top.0 - width / 2.0, top.0 + width / 2.0]));
    let mut canvas = Canvas::new(8, x, Axis::from_zero(tops.iter().map(|top| top.1)).without_ticks());
    canvas.bars(&tops, width);
    format!("{}  {}\n", canvas.finish(), spread.caption())
}

fn points(series: &[(&str, &[[f64; 2]])], joined: bool, axes: &[String; 2]) -> String {
    let all = || series.iter().flat_map(|(_, points)| finite(points));
    let mut canvas = Canvas::new(14, Axis::over(all().map(|point| point.0)), Axis::over(all().map(|point| point.1)));
    let mut legend = String::new();
    for (&(label, points), mark) in series.iter().zip(MARKS.into_iter().cycle()) {
        let mark = (series.len() > 1 || points.len() <= 30 && !joined).then_some(mark);
        finite(points).for_each(|point| canvas.point(point, mark));
        if joined {
            finite(points).zip(finite(points).skip(1)).for_each(|(from, to)| canvas.line(from, to, mark));
        }
        if !label.is_empty() {
            legend += &format!("  {} {}\n", mark.unwrap_or('·'), fit(label, WIDTH - 4));
        }
    }
    if axes.iter().any(|name| !name.is_empty()) {
        legend += &format!("  across: {}; up: {}\n", fit(&axes[0], 30), fit(&axes[1], 30));
    }
    canvas.finish() + &legend
}
