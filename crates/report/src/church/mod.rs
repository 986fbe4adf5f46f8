//! What a Church program prints and plots, drawn in a terminal or on a page.

mod canvas;
mod page;
mod text;

use polya_draws::quantile;

use crate::chart::Point;
use crate::density::{bulk, density, sorted_finite};
use crate::number::{count, significant};

pub use page::{Item, page};

/// The data of one plot.
pub enum Figure<'a> {
    Bars {
        labels: &'a [String],
        heights: &'a [f64],
    },
    /// Numbers, drawn in bins, as a smooth density, or as both.
    Samples {
        samples: &'a [f64],
        bins: bool,
        curve: bool,
    },
    Points {
        series: Vec<(&'a str, &'a [[f64; 2]])>,
        joined: bool,
        axes: &'a [String; 2],
    },
    Table {
        rows: &'a [Vec<String>],
    },
}

/// The bars that there is room for, which are the tallest, in their order; and a note on the rest.
fn tallest<'a>(labels: &'a [String], heights: &[f64], room: usize) -> (Vec<(&'a str, f64)>, Option<String>) {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_by(|&a, &b| heights[b].abs().total_cmp(&heights[a].abs()));
    let rest = order.split_off(room.min(order.len()));
    order.sort_unstable();
    let total = significant(rest.iter().map(|&i| heights[i]).sum(), 3);
    let note = (!rest.is_empty()).then(|| format!("… and {} more, {total} in all", count(rest.len())));
    (order.into_iter().map(|i| (labels[i].as_str(), heights[i])).collect(), note)
}

/// How some numbers are spread.
struct Spread {
    sorted: Vec<f64>,
    span: (f64, f64),
    not_finite: usize,
}

impl Spread {
    fn of(samples: &[f64]) -> Spread {
        let sorted = sorted_finite(samples.iter().copied());
        let (low, high) = bulk(&sorted);
        let room = if (high - low).is_normal() { 0.0 } else { 0.5 * low.abs().max(1.0) };
        Spread { span: (low - room, high + room), not_finite: samples.len() - sorted.len(), sorted }
    }

    fn curve(&self) -> Vec<Point> {
        density(&self.sorted, self.span)
    }

    /// The width of a bin, and the middle and density of each. Whole numbers fall evenly into bins.
    fn bins(&self) -> (f64, Vec<Point>) {
        let wanted = (self.sorted.len() as f64).sqrt().clamp(8.0, 32.0).round();
        let (mut low, mut width) = (self.span.0, (self.span.1 - self.span.0) / wanted);
        if self.sorted.iter().all(|x| x.fract() == 0.0) {
            (low, width) = (low.ceil() - 0.5, width.ceil());
        }
        let mut counts = vec![0.0; (((self.span.1 - low) / width - 1e-9).ceil() as usize).clamp(1, 64)];
        let last = counts.len() - 1;
        for x in self.sorted.iter().filter(|x| (self.span.0..=self.span.1).contains(x)) {
            counts[(((x - low) / width) as usize).min(last)] += 1.0;
        }
        let mass = self.sorted.len().max(1) as f64 * width;
        (width, counts.iter().enumerate().map(|(i, n)| (low + (i as f64 + 0.5) * width, n / mass)).collect())
    }

    fn caption(&self) -> String {
        let (n, sorted) = (self.sorted.len(), &self.sorted);
        let mut caption = format!("{} samples", count(n + self.not_finite));
        if n > 0 {
            let [mean, low, high] =
                [sorted.iter().sum::<f64>() / n as f64, quantile(sorted, 0.025), quantile(sorted, 0.975)]
                    .map(|x| significant(x, 3));
            caption += &format!("; mean {mean}, 95% from {low} to {high}");
        }
        match self.not_finite + sorted.iter().filter(|x| !(self.span.0..=self.span.1).contains(x)).count() {
            0 => caption,
            outside => format!("{caption}; {} outside the plot", count(outside)),
        }
    }
}

fn finite(points: &[[f64; 2]]) -> impl Iterator<Item = Point> + Clone {
    points.iter().map(|&[x, y]| (x, y)).filter(|(x, y)| x.is_finite() && y.is_finite())
}
