//! Which axes of which variables run over the same things: the rows, the groups, the times.

use std::collections::BTreeMap;

use polya_model::Model;

use super::outline::{Line, Names, Outline, Scope};
use crate::syntax::{Expr, ExprKind, Subset};

/// Functions that make one number of an array.
pub const SUMMARIES: &[&str] = &["mean", "sd", "sum", "prod", "max", "min", "ranked", "logsumexp", "length", "dim"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Axis(&'a str, usize),
    Loop(usize),
    /// An index such as `clinic[i]`, or a size such as `N`, by its spelling.
    Text(&'a str),
}

/// Axes that run over the same things.
#[derive(Default)]
pub struct Dimension<'a> {
    pub axes: Vec<(&'a str, usize)>,
    /// How many things there were in the fit.
    pub extent: usize,
    /// Where the loops and ranges over them end.
    pub ends: Vec<&'a Expr<'a>>,
    /// The variables whose values number them, as `clinic` does in `u[clinic[i]]`.
    pub codes: Names<'a>,
    /// Whether they are in order: some statement reads one of them from another, as in `y[t - 1]`.
    pub is_series: bool,
}

pub struct Axes<'a> {
    pub dimensions: Vec<Dimension<'a>>,
    places: BTreeMap<Key<'a>, usize>,
}

impl<'a> Axes<'a> {
    pub fn of(outline: &Outline<'a>, fit: &'a Model) -> Self {
        let mut linker = Linker { outline, fit, leaders: BTreeMap::new(), facts: Vec::new(), is_in_field: false };
        for (id, &(inner, scope)) in outline.loops.iter().enumerate() {
            linker.leader(Key::Loop(id));
            linker.spans(scope, &inner.over);
            linker.end(Key::Loop(id), scope, &inner.over);
        }
        outline.lines.iter().for_each(|line| linker.line(line));
        linker.finish()
    }

    pub fn of_axis(&self, name: &'a str, axis: usize) -> Option<usize> {
        self.places.get(&Key::Axis(name, axis)).copied()
    }

    pub fn of_loop(&self, id: usize) -> usize {
        self.places[&Key::Loop(id)]
    }

    /// The dimension of each axis of a variable.
    pub fn of_variable(&self, name: &'a str) -> impl Iterator<Item = usize> + '_ {
        (0..).map_while(move |axis| self.of_axis(name, axis))
    }
}

enum Fact<'a> {
    End(&'a Expr<'a>),
    Code(&'a str),
    /// The axis is read at a distance from the counter of this loop.
    Lag(usize),
}

struct Linker<'a, 'o> {
    outline: &'o Outline<'a>,
    fit: &'a Model,
    leaders: BTreeMap<Key<'a>, Key<'a>>,
    facts: Vec<(Key<'a>, Fact<'a>)>,
    /// A field's labels are drawn together, so reading a neighbour makes no series.
    is_in_field: bool,
}

impl<'a> Linker<'a, '_> {
    fn leader(&mut self, mut key: Key<'a>) -> Key<'a> {
        while *self.leaders.entry(key).or_insert(key) != key {
            key = self.leaders[&key];
        }
        key
    }

    fn link(&mut self, a: Key<'a>, b: Key<'a>) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.leaders.insert(a.max(b), a.min(b));
    }

    fn dims(&self, name: &str) -> &'a [usize] {
        self.fit.variable_id(name).map_or(&[], |id| &self.fit.variables[id].dims)
    }

    fn extent(&self, key: Key) -> usize {
        if let Key::Axis(name, axis) = key { self.dims(name).get(axis).copied().unwrap_or(1) } else { 0 }
    }

    /// Axes that meet in whole-array arithmetic are the same if they are as long: a window of a series is not.
    fn pair(&mut self, a: Key<'a>, b: Key<'a>) {
        if self.extent(a) == self.extent(b) {
            self.link(a, b);
        }
    }

    fn end(&mut self, key: Key<'a>, scope: Scope, range: &'a Expr<'a>) {
        if let Some(end) = range.range_end().filter(|end| self.outline.counters(scope, end).is_empty()) {
            self.facts.push((key, Fact::End(end)));
            if let Some(size) = end.bare_name() {
                self.link(key, Key::Text(size));
            }
        }
    }

    fn line(&mut self, line: &Line<'a>) {
        self.is_in_field = line.distribution == Some("dfield");
        let left = self.subset(line.scope, line.target);
        for &(scope, input) in &line.inputs {
            for (position, right) in self.spans(scope, input).into_iter().enumerate() {
                // A distribution's matrix runs over its vector both ways.
                let partner = left.get(position).or(left.first().filter(|_| line.distribution.is_some()));
                if let Some(&left) = partner {
                    self.pair(left, right);
                }
            }
        }
    }

    /// Links the axes in `expr`, and returns those that its value has.
    fn spans(&mut self, scope: Scope, expr: &'a Expr<'a>) -> Vec<Key<'a>> {
        if let Some(subset) = expr.subset() {
            return self.subset(scope, subset);
        }
        let parts: Vec<Vec<Key>> = expr.parts().into_iter().map(|part| self.spans(scope, part)).collect();
        if let (ExprKind::Operator("%*%", _), [left, right]) = (&expr.kind, &parts[..]) {
            if let (Some(&columns), Some(&rows)) = (left.last(), right.first()) {
                self.pair(columns, rows);
            }
            return left.iter().rev().skip(1).chain(right.iter().skip(1)).copied().collect();
        }
        if expr.calls(SUMMARIES) || expr.calls(&["c", "rep", "interp.lin", "dinterval"]) {
            return Vec::new();
        }
        let mut longest = parts.iter().max_by_key(|part| part.len()).cloned().unwrap_or_default();
        parts.iter().flat_map(|part| part.iter().zip(&longest)).for_each(|(&a, &b)| self.pair(a, b));
        if expr.calls(&["t"]) {
            longest.reverse();
        }
        if expr.calls(&["inprod"]) { Vec::new() } else { longest }
    }

    fn subset(&mut self, scope: Scope, subset: &'a Subset<'a>) -> Vec<Key<'a>> {
        let (name, mut spans) = (subset.name.text, Vec::new());
        if self.outline.counter(scope, name).is_some() {
            return spans;
        }
        let rank = if self.dims(name) == [1] { 0 } else { self.dims(name).len() };
        for axis in 0..rank.max(subset.indices.len()) {
            let key = Key::Axis(name, axis);
            self.leader(key);
            match subset.indices.get(axis).and_then(Option::as_ref) {
                Some(index) => spans.extend(self.index(key, scope, index)),
                None => spans.push(key),
            }
        }
        spans
    }

    /// Links an axis to what indexes it, and returns the axes that the index spans.
    fn index(&mut self, key: Key<'a>, scope: Scope, index: &'a Expr<'a>) -> Vec<Key<'a>> {
        let (outline, spans) = (self.outline, self.spans(scope, index));
        let counter = |expr: &Expr<'a>| expr.bare_name().and_then(|name| outline.counter(scope, name));
        if let Some(id) = counter(index) {
            self.link(key, Key::Loop(id));
            return spans;
        }
        if index.subset().is_none() && !self.is_in_field {
            index.walk(&mut |part| {
                self.facts.extend(counter(part).map(|id| (key, Fact::Lag(id))));
                part.subset().is_none()
            });
        }
        if index.range_end().is_some() {
            self.end(key, scope, index);
            return vec![key];
        }
        let moving = |(sign, term): &&'a (f64, Expr<'a>)| *sign > 0.0 && !outline.counters(scope, term).is_empty();
        let shifted = match &index.kind {
            ExprKind::Sum(terms) => terms.iter().filter(moving).map(|(_, term)| term).collect(),
            _ => vec![index],
        };
        if let [term] = shifted[..] {
            if let Some(id) = counter(term) {
                self.link(key, Key::Loop(id));
                return spans;
            }
            let column = term.subset().filter(|column| !column.indices.is_empty() && shifted[0].span == index.span);
            self.facts.extend(column.map(|column| (key, Fact::Code(column.name.text))));
        }
        if !outline.counters(scope, index).is_empty() {
            self.link(key, Key::Text(self.fit.source.excerpt(index.span)));
        }
        spans
    }

    fn finish(mut self) -> Axes<'a> {
        let (mut dimensions, mut places) = (Vec::<Dimension>::new(), BTreeMap::new());
        // A leader is the least of its keys, so it has its place before the others ask for it.
        for key in self.leaders.keys().copied().collect::<Vec<_>>() {
            let place = places.get(&self.leader(key)).copied().unwrap_or(dimensions.len());
            dimensions.resize_with(dimensions.len().max(place + 1), Dimension::default);
            places.insert(key, place);
            if let Key::Axis(name, axis) = key {
                dimensions[place].axes.push((name, axis));
                dimensions[place].extent = dimensions[place].extent.max(self.extent(key));
            }
        }
        for (key, fact) in self.facts {
            let dimension = &mut dimensions[places[&key]];
            match fact {
                Fact::End(end) => dimension.ends.push(end),
                Fact::Code(column) => _ = dimension.codes.insert(column),
                Fact::Lag(id) => dimension.is_series |= places[&Key::Loop(id)] == places[&key],
            }
        }
        Axes { dimensions, places }
    }
}
