//! Trace, rank and density plots.

use super::{Plotted, aside, row_of};
use crate::chart::{Axis, Chart, INK, Point, colour};
use crate::density::{bulk, density, masses, sorted_finite, whole_span};
use crate::html::{escape, figure};
use crate::number::{count, fixed};

const HEIGHT: f64 = 124.0;
const MOST_CHAINS: usize = 7;
const RANK_BINS: usize = 20;
/// A trace shows the least and greatest draw of each of this many stretches.
const STRETCHES: usize = 150;

pub(super) fn section(elements: &[Plotted<'_>], total: usize) -> String {
    let Some(first) = elements.first() else { return String::new() };
    let swatch = |c: usize| format!(" <span style=\"color:{}\">■</span>&nbsp;{}", colour(c), c + 1);
    let legend: String = (0..first.chains.len().min(MOST_CHAINS)).map(swatch).collect();
    let mut about = format!(
        "Chains that have mixed overlap in the trace, are level in rank, and have one density. Chains:{legend}"
    );
    if first.chains.len() > MOST_CHAINS {
        about += &format!(" of {}", first.chains.len());
    }
    if elements.len() < total {
        about +=
            &format!(". Shown are {} of the {} elements, among them the worst mixed", elements.len(), count(total));
    }
    elements.iter().fold(aside(&(about + ".")), |html, element| html + &panel(element))
}

fn panel(Plotted { name, summary, chains }: &Plotted<'_>) -> String {
    let chains = &chains[..chains.len().min(MOST_CHAINS)];
    let pooled = sorted_finite(chains.iter().flatten().copied());
    let charts =
        [("Trace", trace(chains, &pooled)), ("Rank", ranks(chains, &pooled)), ("Density", densities(chains, &pooled))];
    let figures = charts.map(|(kind, chart)| figure(kind, &chart.finish(&format!("{kind} plot of {name}"))));
    let (rhat, ess) = (fixed(summary.rhat, 3), fixed(summary.ess(), 0));
    format!(
        "<h3>{} <small class=\"aside\">R-hat {rhat}, effective size {ess}</small></h3>\n{}",
        escape(name),
        row_of(&figures.concat())
    )
}

fn trace(chains: &[Vec<f64>], pooled: &[f64]) -> Chart {
    let length = chains.iter().map(Vec::len).max().unwrap_or(0);
    let ends = [pooled.first(), pooled.last()].into_iter().flatten().copied();
    let mut chart = Chart::new(500.0, HEIGHT, Axis::over([1.0, length as f64]).whole(), Axis::over(ends));
    for (c, chain) in chains.iter().enumerate() {
        let points: Vec<Point> = chain.iter().zip(1_u32..).map(|(&y, x)| (f64::from(x), y)).collect();
        chart.line(points.chunks(length.div_ceil(STRETCHES).max(1)).flat_map(extremes), colour(c), 0.8, 0.7);
    }
    chart
}

/// The lowest and highest point, in the order in which they came.
fn extremes(stretch: &[Point]) -> [Point; 2] {
    let pick = |beats: fn(f64, f64) -> bool| {
        stretch.iter().fold(stretch[0], |best, &point| if beats(point.1, best.1) { point } else { best })
    };
    let (low, high) = (pick(|a, b| a < b), pick(|a, b| a > b));
    if low.0 <= high.0 { [low, high] } else { [high, low] }
}

/// A histogram for each chain, one under another, of its draws' ranks among all the draws.
fn ranks(chains: &[Vec<f64>], pooled: &[f64]) -> Chart {
    let shares: Vec<_> = chains.iter().map(|chain| rank_shares(chain, pooled)).collect();
    let tallest = shares.iter().flatten().fold(1.5 / RANK_BINS as f64, |tallest, &share| tallest.max(share));
    let (x, y) = (Axis::over([0.0, 1.0]), Axis::from_zero([chains.len() as f64]).without_ticks());
    let mut chart = Chart::new(270.0, HEIGHT, x, y);
    for (c, shares) in shares.iter().enumerate() {
        let floor = (chains.len() - 1 - c) as f64;
        let top = |share: f64| floor + 0.92 * share / tallest;
        let edge = |bin: usize| bin as f64 / RANK_BINS as f64;
        chart.rectangles(
            shares.iter().enumerate().map(|(bin, &share)| [(edge(bin), floor), (edge(bin + 1) - 0.004, top(share))]),
            colour(c),
            0.85,
        );
        chart.line([(0.0, top(edge(1))), (1.0, top(edge(1)))], INK, 0.6, 0.8);
    }
    chart
}

/// A tied draw is spread over all the ranks that it shares, so that discrete draws can look level too.
fn rank_shares(chain: &[f64], pooled: &[f64]) -> [f64; RANK_BINS] {
    let mut shares = [0.0; RANK_BINS];
    let scale = RANK_BINS as f64 / pooled.len() as f64;
    for &draw in chain.iter().filter(|draw| draw.is_finite()) {
        let from = scale * pooled.partition_point(|&x| x < draw) as f64;
        let to = scale * pooled.partition_point(|&x| x <= draw) as f64;
        for (bin, share) in shares.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
            *share += (to.min(bin as f64 + 1.0) - from.max(bin as f64)) / (to - from) / chain.len() as f64;
        }
    }
    shares
}

fn densities(chains: &[Vec<f64>], pooled: &[f64]) -> Chart {
    let span = bulk(pooled);
    let sorted = chains.iter().map(|chain| sorted_finite(chain.iter().copied()));
    let values = whole_span(pooled);
    let curves: Vec<Vec<Point>> =
        sorted.map(|sorted| values.map_or_else(|| density(&sorted, span), |span| masses(&sorted, span))).collect();
    let y = Axis::from_zero(curves.iter().flatten().map(|point| point.1)).without_ticks();
    let x =
        values.map_or_else(|| Axis::over([span.0, span.1]), |(low, high)| Axis::over([low - 0.5, high + 0.5]).whole());
    let mut chart = Chart::new(300.0, HEIGHT, x, y);
    let width = 0.8 / curves.len() as f64;
    for (c, curve) in curves.into_iter().enumerate() {
        if values.is_some() {
            chart.bars(curve.into_iter().map(|(x, y)| (x - 0.4 + (c as f64 + 0.5) * width, y)), width, colour(c), 0.85);
        } else {
            chart.area(&curve, colour(c), 0.07);
            chart.line(curve, colour(c), 1.3, 0.9);
        }
    }
    chart
}
