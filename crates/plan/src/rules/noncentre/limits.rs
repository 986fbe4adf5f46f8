//! Bends the real line into a truncated effect's range. Far from the limits it changes nothing.
//!
//! With a bend of width `w`, `x = lower + w softplus((y - lower) / w) - w softplus((y - upper) / w)`.

use polya_graph::{Graph, Site, Sum, Term, Unary};

/// A value that is measured from a limit further out than this would lose digits.
const FARTHEST: f64 = 1e5;

#[derive(Clone, Copy)]
pub struct Limits {
    lower: f64,
    upper: f64,
}

impl Limits {
    /// If the site's limits are fixed, or it has none.
    pub fn of(site: &Site) -> Option<Limits> {
        let Some(bounds) = site.bounds else { return Some(Limits { lower: f64::NEG_INFINITY, upper: f64::INFINITY }) };
        let usable = |end: Term| end.as_constant().filter(|end| end.is_infinite() || end.abs() <= FARTHEST);
        Some(Limits { lower: usable(bounds.lower)?, upper: usable(bounds.upper)? })
    }

    /// Each finite limit, with the direction from it into the range.
    fn ends(self) -> impl Iterator<Item = (f64, f64)> {
        [(self.lower, 1.0), (self.upper, -1.0)].into_iter().filter(|end| end.0.is_finite())
    }

    /// `x`, and the log of its slope in `y`.
    pub fn bend(self, graph: &mut Graph, y: Term, width: Term) -> (Term, Term) {
        let Some((base, direction)) = self.ends().next() else { return (y, Term::ZERO) };
        let (mut depth, mut log_slope) = (Sum::default(), Sum::default());
        for (end, inward) in self.ends() {
            let distance = graph.affine(-direction * end, direction, y);
            let distance = graph.div(distance, width);
            let softplus = graph.unary(Unary::Softplus, distance);
            depth.add(inward * direction, softplus);
            // The slope is sigmoid(first) sigmoid(-second) (1 - exp(-range / width)).
            let against = graph.scale(-inward * direction, distance);
            log_slope.add(-1.0, graph.unary(Unary::Softplus, against));
        }
        if self.ends().count() == 2 {
            log_slope.add(1.0, log_gap(graph, (self.upper - self.lower).into(), width));
        }
        let depth = depth.take(graph);
        let depth = graph.mul(width, depth);
        (graph.affine(base, direction, depth), log_slope.take(graph))
    }

    /// `x` again, as `y` plus a push from each limit. A mean cancels from it exactly, however small the spread.
    pub fn bend_from_centre(self, graph: &mut Graph, y: Term, width: Term) -> Term {
        self.ends().fold(y, |x, (end, inward)| {
            let beyond = graph.affine(inward * end, -inward, y);
            let beyond = graph.div(beyond, width);
            let push = graph.unary(Unary::Softplus, beyond);
            let push = graph.mul(width, push);
            graph.linear(0.0, &[(1.0, x), (inward, push)])
        })
    }

    /// `y` from `x`.
    pub fn unbend(self, graph: &mut Graph, x: Term, width: Term) -> Term {
        self.ends().fold(x, |y, (end, inward)| {
            let distance = graph.affine(-inward * end, inward, x);
            let log = log_gap(graph, distance, width);
            let change = graph.mul(width, log);
            graph.linear(0.0, &[(1.0, y), (inward, change)])
        })
    }
}

/// `ln(1 - exp(-distance / width))`
fn log_gap(graph: &mut Graph, distance: Term, width: Term) -> Term {
    let negated = graph.scale(-1.0, distance);
    let exponent = graph.div(negated, width);
    let shortfall = graph.unary(Unary::Expm1, exponent);
    let gap = graph.scale(-1.0, shortfall);
    graph.log(gap)
}
