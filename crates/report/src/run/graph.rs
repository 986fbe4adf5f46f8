//! Drawing a model's graph.

use std::collections::BTreeSet;

use super::aside;
use super::layout::{Layout, ModelGraph, Node, NodeKind, Plate};
use crate::chart::{INK, Point};
use crate::html::escape;
use crate::terminal::fit;

const MOST_NODES: usize = 200;
const ROW: f64 = 76.0;
/// Half the height of a node.
const RADIUS: f64 = 16.0;
/// Between a plate and one inside it, at the sides and at the bottom, where the label goes.
const INSET: Point = (7.0, 16.0);

pub(super) fn section(graph: &ModelGraph) -> String {
    match graph.nodes.len() {
        0 => return String::new(),
        count if count > MOST_NODES => {
            return aside(&format!("With {count} variables, the graph is too large to draw."));
        }
        _ => {}
    }
    let drawing = Drawing::new(graph);
    let plates = drawing.layout.plates.iter().map(|plate| drawing.plate(plate));
    let edges =
        graph.edges.iter().collect::<BTreeSet<_>>().into_iter().map(|&(parent, child)| drawing.edge(parent, child));
    let marks: String = plates.chain(edges).chain((0..graph.nodes.len()).map(|node| drawing.node(node))).collect();
    let (width, height) = drawing.size;
    aside(
        "Unknowns are white, observations shaded, computed values dashed, and other data square. A plate repeats what it holds.",
    ) + &format!(
        "<div class=\"scroll\"><svg class=\"graph\" width=\"{width:.0}\" height=\"{height:.0}\" role=\"img\" aria-label=\"The model's graph\">\
             <marker id=\"arrow\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" orient=\"auto\">\
             <path d=\"M0 0L8 4 0 8\" fill=\"#59636e\"/></marker>{marks}</svg></div>\n"
    )
}

fn label(node: &Node) -> String {
    fit(&node.name, 18)
}

fn half_width(node: &Node) -> f64 {
    (4.1 * label(node).chars().count() as f64 + 10.0).max(RADIUS + 2.0)
}

fn plate_label(plate: &Plate<'_>) -> String {
    fit(&plate.loops[plate.loops.len() - 1], 26)
}

struct Drawing<'a> {
    graph: &'a ModelGraph,
    layout: Layout<'a>,
    /// The left edge of each column, then the right edge of the last. Empty columns have no width.
    edges: Vec<f64>,
    /// The deepest nesting of plates.
    depth: f64,
    size: Point,
}

impl<'a> Drawing<'a> {
    fn new(graph: &'a ModelGraph) -> Self {
        let layout = Layout::of(graph);
        let depth = layout.plates.iter().map(|plate| plate.loops.len()).max().unwrap_or(0) as f64;
        let last_column =
            layout.cells.iter().map(|cell| cell.0).chain(layout.plates.iter().map(|plate| *plate.columns.end())).max();
        let mut edges = vec![14.0];
        for column in 0..=last_column.unwrap_or(0) {
            let nodes = graph
                .nodes
                .iter()
                .zip(&layout.cells)
                .filter(|(_, cell)| cell.0 == column)
                .map(|(node, _)| 2.0 * half_width(node) + 16.0);
            let plates = layout.plates.iter().filter(|plate| plate.columns.contains(&column));
            let labels = plates.map(|plate| {
                (6.0 * plate_label(plate).chars().count() as f64 + 6.0) / plate.columns.clone().count() as f64
            });
            let width =
                nodes.chain(labels).reduce(f64::max).map_or(0.0, |widest| widest + 2.0 * INSET.0 * depth.max(1.0));
            edges.push(edges[column] + width);
        }
        let mut drawing = Self { graph, layout, edges, depth, size: (0.0, 0.0) };
        let last_row = drawing.layout.cells.iter().map(|cell| cell.1).max().unwrap_or(0);
        drawing.size =
            (drawing.edges[drawing.edges.len() - 1] + 40.0, drawing.middle(last_row) + RADIUS + 12.0 + INSET.1 * depth);
        drawing
    }

    fn middle(&self, row: usize) -> f64 {
        RADIUS + 8.0 + INSET.0 * self.depth + row as f64 * (ROW + 10.0 * (self.depth - 1.0).max(0.0))
    }

    fn centre(&self, node: usize) -> Point {
        let (column, row) = self.layout.cells[node];
        (self.edges[column].midpoint(self.edges[column + 1]), self.middle(row))
    }

    fn plate(&self, plate: &Plate<'_>) -> String {
        let inside = self.layout.plates.iter().filter(|other| other.loops.starts_with(plate.loops));
        let levels = inside.map(|other| other.loops.len() + 1 - plate.loops.len()).max().unwrap_or(1) as f64;
        let inset = INSET.0 * plate.loops.len() as f64 - 3.0;
        let (left, right) = (self.edges[*plate.columns.start()] + inset, self.edges[plate.columns.end() + 1] - inset);
        let top = self.middle(*plate.rows.start()) - RADIUS - 3.0 - INSET.0 * levels;
        let bottom = self.middle(*plate.rows.end()) + RADIUS + 3.0 + INSET.1 * levels;
        format!(
            r##"<rect x="{left:.1}" y="{top}" width="{:.1}" height="{}" rx="6" fill="#59636e" fill-opacity="0.05" stroke="#9aa4ad"/><text class="plate" x="{:.1}" y="{}" text-anchor="end">{}</text>"##,
            right - left,
            bottom - top,
            right - 5.0,
            bottom - 4.0,
            escape(&plate_label(plate)),
        )
    }

    /// Where the line from a node's centre towards `target` leaves its outline.
    fn rim(&self, node: usize, target: Point) -> Point {
        let (x, y) = self.centre(node);
        let (dx, dy) = ((target.0 - x) / half_width(&self.graph.nodes[node]), (target.1 - y) / RADIUS);
        let reach =
            if self.graph.nodes[node].kind == NodeKind::Constant { dx.abs().max(dy.abs()) } else { dx.hypot(dy) };
        (x + (target.0 - x) / reach, y + (target.1 - y) / reach)
    }

    /// The control point of the least bent curve that passes behind no other node.
    fn bend(&self, parent: usize, child: usize) -> Point {
        let (from, to) = (self.centre(parent), self.centre(child));
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        let control = |bend: f64| {
            (
                from.0.midpoint(to.0) + bend * (to.1 - from.1) / length,
                from.1.midpoint(to.1) - bend * (to.0 - from.0) / length,
            )
        };
        let obstacles: Vec<(Point, f64)> = (0..self.graph.nodes.len())
            .filter(|&node| node != parent && node != child)
            .map(|node| (self.centre(node), half_width(&self.graph.nodes[node])))
            .collect();
        let is_clear = |control: &Point| {
            (1..24).map(|step| f64::from(step) / 24.0).all(|t| {
                let along = |a: f64, b: f64, c: f64| (1.0 - t) * (1.0 - t) * a + 2.0 * t * (1.0 - t) * b + t * t * c;
                let (x, y) = (along(from.0, control.0, to.0), along(from.1, control.1, to.1));
                let misses = |&(centre, width): &(Point, f64)| {
                    (x - centre.0).abs() > width + 3.0 || (y - centre.1).abs() > RADIUS + 3.0
                };
                (0.0..self.size.0).contains(&x) && obstacles.iter().all(misses)
            })
        };
        // Two variables that feed each other need two curves.
        let is_mutual = self.graph.edges.contains(&(child, parent));
        let bends = [0.0, 24.0, -24.0, 50.0, -50.0, 80.0, -80.0, 120.0, -120.0, 170.0, -170.0];
        bends.into_iter().skip(usize::from(is_mutual)).map(control).find(is_clear).unwrap_or(control(0.0))
    }

    fn edge(&self, parent: usize, child: usize) -> String {
        let path = if parent == child {
            let (x, y) = self.centre(parent);
            let side = x + half_width(&self.graph.nodes[parent]) * 0.9;
            format!("M{side:.1} {}c26 -18 26 32 0 14", y - 7.0)
        } else {
            let control = self.bend(parent, child);
            let (from, to) = (self.rim(parent, control), self.rim(child, control));
            format!("M{:.1} {:.1}Q{:.1} {:.1} {:.1} {:.1}", from.0, from.1, control.0, control.1, to.0, to.1)
        };
        format!(r##"<path d="{path}" fill="none" stroke="#59636e" stroke-width="1.1" marker-end="url(#arrow)"/>"##)
    }

    fn node(&self, position: usize) -> String {
        let node = &self.graph.nodes[position];
        let ((x, y), width) = (self.centre(position), half_width(node));
        let ellipse = format!(r#"ellipse cx="{x:.1}" cy="{y}" rx="{width:.1}" ry="{RADIUS}""#);
        let shape = match node.kind {
            NodeKind::Unknown => format!(r##"{ellipse} fill="#fff""##),
            NodeKind::Observed => format!(r##"{ellipse} fill="#b9d7ea""##),
            NodeKind::Computed => format!(r##"{ellipse} fill="#fff" stroke-dasharray="4 3""##),
            NodeKind::Constant => format!(
                r##"rect x="{:.1}" y="{}" width="{:.1}" height="{}" fill="#eceff2""##,
                x - width,
                y - RADIUS,
                2.0 * width,
                2.0 * RADIUS
            ),
        };
        let (name, label) = (escape(&node.name), escape(&label(node)));
        format!(
            r#"<g><title>{name}</title><{shape} stroke="{INK}"/><text x="{x:.1}" y="{}" text-anchor="middle">{label}</text></g>"#,
            y + 4.5
        )
    }
}
