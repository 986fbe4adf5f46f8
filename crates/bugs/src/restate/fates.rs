//! Whether new data replace the things that a dimension runs over, or add to them.

use polya_data::Array;
use polya_model::Diagnostic;

use super::cells::{begins_with, greatest, joined};
use super::outline::Names;
use super::{Restater, listed};
use crate::syntax::{Expr, ExprKind};

/// How many operations and names deep the arithmetic of a size is followed.
const SIZE_DEPTH: usize = 8;

/// What becomes of a dimension, with how many things it then has.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Same,
    /// The fit's things come first.
    Extended(usize),
    /// None is one of the fit's.
    Replaced(usize),
}

/// A new array's word on a dimension.
#[derive(Clone, Copy)]
struct Vote<'a> {
    name: &'a str,
    extent: usize,
    extends: bool,
}

impl Fate {
    pub fn extent(self) -> Option<usize> {
        match self {
            Fate::Same => None,
            Fate::Extended(extent) | Fate::Replaced(extent) => Some(extent),
        }
    }

    pub fn is_replaced(self) -> bool {
        matches!(self, Fate::Replaced(_))
    }
}

impl<'a> Restater<'a> {
    pub(super) fn has_response(&self, dimension: usize) -> bool {
        self.axes.dimensions[dimension].axes.iter().any(|(name, _)| self.is_response(name))
    }

    pub(super) fn fates_of(&self, name: &'a str) -> impl Iterator<Item = Fate> + '_ {
        self.axes.of_variable(name).map(|dimension| self.fates[dimension])
    }

    /// The axis that an array's rows lie along: the first that a response has too.
    fn row_axis(&self, name: &'a str) -> usize {
        self.axes.of_variable(name).position(|dimension| self.has_response(dimension)).unwrap_or(0)
    }

    /// A new array with as many axes as the fit's, and with `append`, after it.
    fn conformed(&self, name: &'a str, old: &Array, mut new: Array) -> Result<Array, Diagnostic> {
        let (axis, given) = (self.row_axis(name), new.dims.clone());
        let mut one_row = old.dims.clone();
        if let Some(rows) = one_row.get_mut(axis) {
            *rows = 1;
        }
        if new.dims.len() != old.dims.len() && new.values.len() == one_row.iter().product::<usize>() {
            new.dims = one_row;
        }
        let fitting = match old.dims.len() {
            0 | 1 if new.dims.len() <= 1 && old.values.len() == 1 && !self.request.append => Some(new),
            rank if rank != new.dims.len() => None,
            _ if self.request.append && self.axes.of_axis(name, axis).is_some() => joined(old, &new, axis),
            _ => Some(new),
        };
        fitting.ok_or_else(|| {
            Diagnostic::new(format!("the new `{name}` has the extents {given:?}, and the fit's had {:?}", old.dims))
                .with_help("give it the same shape, with any number of rows")
        })
    }

    fn votes(&mut self) -> Result<Vec<Vec<Vote<'a>>>, Diagnostic> {
        let (mut votes, mut repeated) = (vec![Vec::new(); self.fates.len()], Vec::new());
        for name in self.names_in(&self.new) {
            let Some(old) = self.old.get(name) else { continue };
            let new = self.conformed(name, old, self.new.get(name).cloned().unwrap_or_default())?;
            let extent = |array: &Array, axis: usize| array.dims.get(axis).copied().unwrap_or(1);
            let mut axes: Vec<usize> = (0..new.dims.len()).filter(|&at| extent(&new, at) != extent(old, at)).collect();
            if axes.is_empty() {
                axes.push(self.row_axis(name));
            }
            let (extends, is_repeated) = (begins_with(&new, old), (&new.dims, &new.values) == (&old.dims, &old.values));
            for (axis, dimension) in axes.into_iter().filter_map(|at| Some((at, self.axes.of_axis(name, at)?))) {
                let vote = Vote { name, extent: extent(&new, axis), extends };
                if is_repeated || new == *old { repeated.push((dimension, vote)) } else { votes[dimension].push(vote) }
            }
            self.new.insert(name, new);
        }
        // An array that merely comes along unchanged says nothing, unless all do.
        if votes.iter().all(Vec::is_empty) && !repeated.iter().any(|(_, vote)| self.is_response(vote.name)) {
            repeated.retain(|&(dimension, _)| self.has_response(dimension));
            repeated.into_iter().for_each(|(dimension, vote)| votes[dimension].push(vote));
        }
        Ok(votes)
    }

    pub(super) fn decide_fates(&mut self) -> Result<(), Diagnostic> {
        for (id, votes) in self.votes()?.into_iter().enumerate() {
            let (dimension, has_response) = (&self.axes.dimensions[id], self.has_response(id));
            let Some(longest) = votes.iter().max_by_key(|vote| vote.extent) else {
                self.fates[id] = match self.moved_end(id) {
                    Some((old, new)) if new > old => Fate::Extended(new.max(dimension.extent)),
                    Some((_, new)) if has_response && !dimension.is_series => Fate::Replaced(new),
                    _ => Fate::Same,
                };
                continue;
            };
            // A grid of covariates or a feature may begin with the fit's by chance; all of the responses do not.
            let mut responses = dimension.axes.iter().map(|axis| axis.0).filter(|name| self.is_response(name));
            let is_no_chance = self.request.append
                || !has_response
                || dimension.is_series
                || !dimension.codes.is_empty()
                || responses.all(|name| self.new.contains(name) || !self.old.contains(name))
                    && votes.iter().any(|vote| self.is_response(vote.name));
            if is_no_chance && votes.iter().all(|vote| vote.extends) {
                self.fates[id] = Fate::Extended(longest.extent);
                continue;
            }
            self.fates[id] = Fate::Replaced(longest.extent);
            let cause = votes.iter().find(|vote| !vote.extends).unwrap_or(longest).name;
            if !has_response {
                self.result.doubtful.extend(dimension.axes.iter().map(|(name, _)| (name.to_string(), cause.into())));
            } else if dimension.is_series {
                self.result.warnings.push(format!(
                    "the new `{cause}` does not begin with the fit's, so it starts a new series; `--append` continues \
                     the fitted one"
                ));
            }
        }
        Ok(())
    }

    /// The old and new end of a loop over the dimension, if the new data move one.
    fn moved_end(&self, id: usize) -> Option<(usize, usize)> {
        let both = |&end| Some((self.size(end, false, 0)? as usize, self.size(end, true, 0)? as usize));
        self.axes.dimensions[id].ends.iter().filter_map(both).filter(|(old, new)| old != new).max()
    }

    /// The value of a size, if it is plain arithmetic on the data: the fit's, or with `is_new` the prediction's.
    fn size(&self, expr: &'a Expr<'a>, is_new: bool, depth: usize) -> Option<f64> {
        let array = |name| if is_new { self.current(name) } else { self.old.get(name) };
        let of = |part| self.size(part, is_new, depth + 1);
        match &expr.kind {
            _ if depth > SIZE_DEPTH => None,
            ExprKind::Number(value) => Some(*value),
            ExprKind::Sum(terms) => terms.iter().map(|(sign, term)| Some(sign * of(term)?)).sum(),
            ExprKind::Operator("*", factors) => factors.iter().map(of).product(),
            ExprKind::Call(call) if call.name.text == "length" => {
                let whole = call.arguments.first()?.subset().filter(|of| of.indices.iter().all(Option::is_none))?;
                Some(array(whole.name.text)?.values.len() as f64)
            }
            _ => {
                let name = expr.bare_name()?;
                let formula =
                    || self.outline.lines.iter().find(|line| line.name() == name && line.distribution.is_none());
                array(name).map_or_else(|| of(formula()?.inputs[0].1), |array| array.values.first().copied())
            }
        }
    }

    /// Extends the groups for which the new data have codes past the fit's.
    pub(super) fn follow_codes(&mut self) {
        for (dimension, fate) in self.axes.dimensions.iter().zip(&mut self.fates) {
            let columns = || dimension.codes.iter().filter_map(|&name| self.new.get(name));
            let needed = columns().map(|column| greatest(&column.values) as usize).max().unwrap_or(0);
            if !fate.is_replaced() && needed > fate.extent().unwrap_or(dimension.extent) {
                *fate = Fate::Extended(needed);
            }
            let labels = columns().filter_map(|column| column.labels.as_deref()?.get(dimension.extent..)).next();
            if let Some(labels @ [_, ..]) = labels {
                let more = if labels.len() > 6 { format!(" and {} more", labels.len() - 6) } else { String::new() };
                let shown: Vec<String> = labels.iter().take(6).map(|label| format!("{label:?}")).collect();
                let names = listed(dimension.codes.iter().copied().filter(|&name| self.new.contains(name)));
                self.result.notes.push(format!("new in {names}: {}{more}", shown.join(", ")));
            }
        }
    }

    /// Sets the sizes that were the extent of a dimension to its new extent, where the user has not.
    pub(super) fn resize(&mut self) -> Result<(), Diagnostic> {
        for (dimension, &fate) in self.axes.dimensions.iter().zip(&self.fates) {
            let extent = fate.extent().unwrap_or(dimension.extent);
            if extent > polya_model::limits::LOOP_ROWS {
                let names = listed(dimension.axes.iter().map(|(name, _)| *name));
                let error = Diagnostic::new(format!("the new data would give {names} {extent} rows, past the limit"));
                return Err(error.with_help("check their sizes and codes"));
            }
            let sizes: Names = dimension.ends.iter().flat_map(|end| self.outline.reads(None, end, false)).collect();
            for name in self.outline.with_sources(sizes) {
                let was_extent = self.old.get(name).is_some_and(|old| old.values == [dimension.extent as f64]);
                let is_stale = match self.new.get(name) {
                    // A count of the groups that the new rows happen to have would cut the fit's off.
                    Some(new) => {
                        !dimension.codes.is_empty() && !fate.is_replaced() && new.values[..] < [extent as f64][..]
                    }
                    None => extent != dimension.extent,
                };
                if was_extent && is_stale {
                    self.new.insert(name, Array::scalar(extent as f64));
                    self.result.notes.push(format!("`{name}` is taken to be {extent}"));
                }
            }
            if fate.is_replaced() {
                self.result.replaced.extend(dimension.axes.iter().map(|(name, _)| name.to_string()));
            }
        }
        Ok(())
    }
}
