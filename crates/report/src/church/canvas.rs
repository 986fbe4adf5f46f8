//! A chart in characters: Braille dots, two across and four down in a cell, or columns of blocks.

use crate::chart::{Axis, Point};

const COLUMNS: usize = 64;

pub(super) struct Canvas {
    x: Axis,
    y: Axis,
    cells: Vec<[char; COLUMNS]>,
}

/// Which of `count` equal parts of an axis holds `value`.
fn part(axis: &Axis, value: f64, count: usize) -> usize {
    ((axis.share(value) * count as f64) as usize).min(count - 1)
}

impl Canvas {
    pub fn new(rows: usize, x: Axis, y: Axis) -> Canvas {
        Canvas { x, y, cells: vec![[' '; COLUMNS]; rows] }
    }

    /// A dot, or else `mark` in the dot's whole cell.
    pub fn point(&mut self, (x, y): Point, mark: Option<char>) {
        const BLANK: u32 = 0x2800;
        const DOTS: [[u32; 4]; 2] = [[0x40, 0x04, 0x02, 0x01], [0x80, 0x20, 0x10, 0x08]];
        let (across, up) = (part(&self.x, x, 2 * COLUMNS), part(&self.y, y, 4 * self.cells.len()));
        let cell = &mut self.cells[up / 4][across / 2];
        let dots = u32::from(*cell).max(BLANK) | DOTS[across % 2][up % 4];
        *cell = mark.or(char::from_u32(dots)).unwrap_or(*cell);
    }

    pub fn line(&mut self, from: Point, to: Point, mark: Option<char>) {
        let across = (self.x.share(to.0) - self.x.share(from.0)).abs() * (2 * COLUMNS) as f64;
        let up = (self.y.share(to.1) - self.y.share(from.1)).abs() * (4 * self.cells.len()) as f64;
        let steps = across.max(up).ceil().max(1.0);
        for t in (0..=steps as usize).map(|step| step as f64 / steps) {
            self.point((from.0 + t * (to.0 - from.0), from.1 + t * (to.1 - from.1)), mark);
        }
    }

    /// Fills each column up to the tallest of the bars that cover its middle or stand within it.
    pub fn bars(&mut self, tops: &[Point], width: f64) {
        let mut eighths = [0; COLUMNS];
        for &(x, y) in tops {
            let edge = |x: f64| (self.x.share(x) * COLUMNS as f64).round() as usize;
            let from = edge(x - width / 2.0).min(COLUMNS - 1);
            let height = (self.y.share(y) * (8 * self.cells.len()) as f64 - 0.05).ceil() as usize;
            eighths[from..edge(x + width / 2.0).max(from + 1)].iter_mut().for_each(|top| *top = height.max(*top));
        }
        for (row, cells) in self.cells.iter_mut().enumerate() {
            for (cell, top) in cells.iter_mut().zip(eighths) {
                *cell = crate::terminal::BLOCKS[top.saturating_sub(8 * row).min(8)];
            }
        }
    }

    pub fn finish(self) -> String {
        let mut labels = vec![""; self.cells.len()];
        for (at, label) in self.y.ticks() {
            labels[part(&self.y, *at, self.cells.len())] = label;
        }
        let margin = labels.iter().map(|label| label.len()).max().unwrap_or(0);
        let mut text = String::new();
        for (cells, label) in self.cells.iter().zip(labels).rev() {
            let edge = if label.is_empty() { '│' } else { '┤' };
            text += &format!("  {label:>margin$} {edge}{}\n", String::from_iter(cells).trim_end());
        }
        let (mut rule, mut numbers) = (['─'; COLUMNS], String::new());
        for (at, label) in self.x.ticks() {
            let column = part(&self.x, *at, COLUMNS);
            let start = (margin + 4 + column).saturating_sub(label.len() / 2);
            if start > numbers.len() {
                rule[column] = '┬';
                numbers = format!("{numbers:start$}{label}");
            }
        }
        format!("{text}  {:margin$} └{}\n{numbers}\n", "", String::from_iter(rule))
    }
}
