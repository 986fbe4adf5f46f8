//! Indexing: fixed, by ranges and vectors, and by unknowns.

use polya_dist::{ArrayFamily, Family};
use polya_graph::{Law, Term};
use smallvec::SmallVec;

use super::arithmetic::nearest_whole;
use super::value::{Terms, Value, dropped};
use super::{Found, Interpreter, Manner, Outcome, Stop};
use crate::model::Stage;
use crate::{Addition, Dims, Expr, ExprKind, Subset, VariableId};

/// A slice no longer than this is gathered afresh each time.
pub(super) const SHORT: usize = 16;

/// The positions, from 0, that one index selects along its dimension.
#[derive(Clone)]
pub(crate) enum Pick {
    Run {
        start: usize,
        len: usize,
    },
    Listed(Vec<usize>),
    /// An unknown index, which stays within `first..end`. It is `certain` if it can reach all of those.
    Unknown {
        index: Term,
        first: usize,
        end: usize,
        certain: bool,
    },
    /// One position that does not exist, which gives NaN.
    Nowhere,
}

pub(crate) type Picks = SmallVec<[Pick; 4]>;

/// A variable, and the start and length of each run. An unknown index has its range, and a flag, in their place.
pub(super) type SliceKey = (VariableId, SmallVec<[(u32, u32, u8); 3]>);

impl Pick {
    fn one(position: usize) -> Pick {
        Pick::Run { start: position, len: 1 }
    }

    /// How many positions it selects.
    pub fn len(&self) -> usize {
        match self {
            Pick::Run { len, .. } => *len,
            Pick::Listed(positions) => positions.len(),
            Pick::Unknown { .. } | Pick::Nowhere => 1,
        }
    }

    /// The least extent that holds all its positions.
    pub fn reach(&self) -> usize {
        match self {
            Pick::Run { start, len } => start + len,
            Pick::Listed(positions) => positions.iter().max().map_or(0, |last| last + 1),
            Pick::Unknown { end, .. } => *end,
            Pick::Nowhere => 0,
        }
    }

    #[inline]
    fn position(&self, step: usize) -> usize {
        match self {
            Pick::Run { start, .. } => start + step,
            Pick::Listed(positions) => positions[step],
            Pick::Unknown { .. } | Pick::Nowhere => 0,
        }
    }
}

/// Visits the selected elements of an array of shape `dims`, in column-major order. An unknown index counts as the
/// first position.
#[inline]
pub(crate) fn each_offset<E>(
    picks: &[Pick],
    dims: &[usize],
    mut visit: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    let (mut base, mut stride) = (0, 1);
    let mut varying: SmallVec<[(&Pick, usize); 4]> = SmallVec::new();
    for (pick, extent) in picks.iter().zip(dims) {
        match pick.len() {
            1 => base += pick.position(0) * stride,
            _ => varying.push((pick, stride)),
        }
        stride *= extent;
    }
    let Some((&(fastest, stride), slower)) = varying.split_first() else { return visit(base) };
    for mut count in 0..slower.iter().map(|(pick, _)| pick.len()).product() {
        let mut start = base;
        for (pick, stride) in slower {
            start += pick.position(count % pick.len()) * stride;
            count /= pick.len();
        }
        (0..fastest.len()).try_for_each(|step| visit(start + fastest.position(step) * stride))?;
    }
    Ok(())
}

impl<'m> Interpreter<'m> {
    /// The extents that a subset's indices run over: a scalar takes one index, as a vector of one.
    #[inline]
    pub(crate) fn extents(&self, subset: &Subset) -> Outcome<&'m [usize]> {
        let variable = &self.model.variables[subset.variable];
        if variable.stage < Stage::Sized {
            return Err(Stop::Unready(subset.variable));
        }
        Ok(if variable.dims.is_empty() { &[1] } else { &variable.dims })
    }

    /// What each index selects, checked against the variable's size.
    #[inline]
    pub(crate) fn picks(&mut self, subset: &Subset) -> Outcome<Picks> {
        let dims = self.extents(subset)?;
        let given = subset.indices.len();
        if dims[0] == 0 && !self.model.variables[subset.variable].is_supplied {
            return Err(self.undefined_name(subset).into());
        }
        if given != dims.len() && given != 0 {
            if !(subset.may_omit_last && given + 1 == dims.len() && dims[given] > 1) {
                return Err(self.wrong_rank(subset).into());
            }
            self.record(subset.span, Addition::OmittedLastIndex);
        }
        let mut picks = Picks::new();
        for (dimension, &extent) in dims.iter().enumerate() {
            picks.push(match subset.indices.get(dimension) {
                Some(Some(index)) => self.pick(subset, index, extent)?,
                _ => Pick::Run { start: 0, len: extent },
            });
        }
        Ok(picks)
    }

    /// What `index` selects along a dimension of size `extent`.
    #[inline]
    pub(crate) fn pick(&mut self, subset: &Subset, index: &Expr, extent: usize) -> Outcome<Pick> {
        let position = |x: f64| Some((nearest_whole(x)? as usize).wrapping_sub(1)).filter(|&at| at < extent);
        let checked = |this: &mut Self, x: f64| position(x).ok_or_else(|| Stop::from(this.bad_index(subset, index, x)));
        if let ExprKind::Counter(depth) = index.kind {
            return checked(self, self.memory.counters[depth].into()).map(Pick::one);
        }
        if let Some((first, last)) = index.as_range() {
            let (first, last) = (self.whole_number(first)?, self.whole_number(last)?);
            if last < first {
                return Err(self.empty_range(subset, index, first, last).into());
            }
            let start = checked(self, first.into())?;
            return Ok(Pick::Run { start, len: checked(self, last.into())? - start + 1 });
        }
        let manner = self.memory.manner;
        match self.in_manner(Manner { trusts_data: true, ..manner }, |this| this.evaluate(index))? {
            Value::Scalar(term) => match term.as_constant() {
                Some(x) if manner.plain || manner.shapes_only => Ok(position(x).map_or(Pick::Nowhere, Pick::one)),
                Some(x) => checked(self, x).map(Pick::one),
                None => self.unknown_pick(subset, index, term, extent),
            },
            array if manner.shapes_only => Ok(Pick::Listed(vec![0; array.len()])),
            array => {
                let positions = self.constants(&array, index)?;
                if positions.is_empty() {
                    return Err(self.empty_range(subset, index, 1, 0).into());
                }
                positions.into_iter().map(|x| checked(self, x)).collect::<Outcome<_>>().map(Pick::Listed)
            }
        }
    }

    fn unknown_pick(&mut self, subset: &Subset, expr: &Expr, index: Term, extent: usize) -> Outcome<Pick> {
        let network = &self.memory.network;
        let facts = network.graph.facts(index);
        if facts.diffuse {
            return Err(self.continuous_index(expr).into());
        }
        let (lowest, highest) = (facts.lower.ceil(), facts.upper.floor());
        let (_, weight, inner) = network.graph.as_affine(index);
        let law = network.graph.as_unknown(inner).map(|id| network.site(network.unknowns()[id as usize].site).law);
        let is_label = network.graph.op(inner) == Some(polya_graph::Op::Label);
        let is_category =
            matches!(law, Some(Law::Array(ArrayFamily::Categorical) | Law::Scalar(Family::Bernoulli) | Law::Field));
        let certain = weight.abs() == 1.0 && (is_category || is_label);
        let (first, end) = (lowest.max(1.0) as usize - 1, highest.min(extent as f64) as usize);
        if first >= end || (certain && (lowest < 1.0 || highest > extent as f64)) {
            return Err(self.unreachable_index(subset, expr, lowest, highest).into());
        }
        Ok(Pick::Unknown { index, first, end, certain })
    }

    /// The element that a subset such as `x[i, j]` selects, if every index is a counter within range.
    #[inline]
    pub(crate) fn counted_offset(&self, subset: &Subset, dims: &[usize]) -> Option<usize> {
        (subset.indices.len() == dims.len()).then_some(())?;
        subset.indices.iter().zip(dims).rev().try_fold(0, |offset, (index, &extent)| {
            let ExprKind::Counter(depth) = index.as_ref()?.kind else { return None };
            let position = (self.memory.counters[depth] as usize).wrapping_sub(1);
            (position < extent).then(|| offset * extent + position)
        })
    }

    #[inline]
    pub(super) fn subset(&mut self, subset: &Subset) -> Outcome<Value> {
        let dims = self.extents(subset)?;
        if let Some(offset) = self.counted_offset(subset, dims) {
            return self.single(subset, offset);
        }
        let (picks, mut offset, mut stride) = (self.picks(subset)?, 0, 1);
        for (pick, extent) in picks.iter().zip(dims) {
            let Pick::Run { start, len: 1 } = pick else { return self.slice(subset, &picks, dims) };
            offset += start * stride;
            stride *= extent;
        }
        self.single(subset, offset)
    }

    #[inline]
    fn single(&mut self, subset: &Subset, offset: usize) -> Outcome<Value> {
        let mut waits = false;
        let term = self.element(subset, offset, true, &mut waits)?;
        if waits { Err(Stop::Waiting) } else { Ok(Value::Scalar(term)) }
    }

    /// Reads one element. Sets `waits` in place of stopping, so that a slice asks for all that it lacks at once.
    #[inline]
    fn element(&mut self, subset: &Subset, offset: usize, required: bool, waits: &mut bool) -> Outcome<Term> {
        match self.read(subset.variable, offset)? {
            Found::Value(term) => return Ok(term),
            Found::Later => *waits = true,
            Found::Nothing if required && !self.memory.manner.plain => {
                return Err(self.no_value(subset, offset).into());
            }
            Found::Nothing => {}
        }
        Ok(Term::NAN)
    }

    fn slice(&mut self, subset: &Subset, picks: &[Pick], dims: &[usize]) -> Outcome<Value> {
        let shape = dropped(picks.iter().map(Pick::len));
        let len = self.array_len(&shape, subset.span)?;
        if picks.iter().any(|pick| matches!(pick, Pick::Nowhere)) {
            return Ok(Value::array(shape, Terms::from_elem(Term::NAN, len)));
        }
        let unknown = |pick: &Pick| match *pick {
            Pick::Unknown { index, end, .. } => Some((index, end)),
            _ => None,
        };
        let indices: SmallVec<[(Term, usize); 2]> = picks.iter().filter_map(unknown).collect();
        let key = (len > SHORT || !indices.is_empty()).then(|| self.slice_key(subset, picks)).flatten();
        let value = match key.as_ref().and_then(|key| self.memory.slices.get(key)) {
            Some(value) => value.clone(),
            None => {
                let value = if indices.is_empty() {
                    let (mut terms, mut waits) = (Terms::with_capacity(len), false);
                    let variable = &self.model.variables[subset.variable];
                    each_offset(picks, dims, |offset| {
                        terms.push(match variable.given(offset).filter(|_| variable.relations.is_empty()) {
                            Some(value) => value.into(),
                            None => self.element(subset, offset, true, &mut waits)?,
                        });
                        Outcome::Ok(())
                    })?;
                    if waits {
                        return Err(Stop::Waiting);
                    }
                    Value::array(shape.clone(), terms)
                } else {
                    Value::Scalar(self.options(subset, picks, dims, len)?)
                };
                if let Some(key) = key {
                    self.memory.slices.insert(key, value.kept());
                }
                value
            }
        };
        match value {
            Value::Scalar(options) if !indices.is_empty() => {
                let index = self.graph().joint_index(&indices);
                Ok(Value::from_whole(&shape, self.graph().pick(index, options)))
            }
            _ => Ok(value),
        }
    }

    /// The key to cache a slice under, unless it cannot be cached or no other row will want it.
    fn slice_key(&self, subset: &Subset, picks: &[Pick]) -> Option<SliceKey> {
        let as_counter = |index: &Expr| if let ExprKind::Counter(depth) = index.kind { 1u64 << depth } else { 0 };
        let direct = subset.indices.iter().flatten().fold(0, |mask, index| mask | as_counter(index));
        let has_labels = self.memory.labels.as_ref().is_some_and(|labels| labels.0 == subset.variable);
        if !self.caches() || has_labels || direct.count_ones() as usize == self.memory.counters.len() {
            return None;
        }
        let part = |pick: &Pick| match *pick {
            Pick::Run { start, len } => Some((start as u32, len as u32, 0)),
            Pick::Unknown { first, end, certain, .. } => Some((first as u32, end as u32, 1 + u8::from(certain))),
            Pick::Listed(_) | Pick::Nowhere => None,
        };
        Some((subset.variable, picks.iter().map(part).collect::<Option<_>>()?))
    }

    /// The list of what the unknown indices choose between, each option of `len` elements; the first varies fastest.
    fn options(&mut self, subset: &Subset, picks: &[Pick], dims: &[usize], len: usize) -> Outcome<Term> {
        let (mut axes, mut stride, mut required) = (Vec::new(), 1, true);
        for (pick, extent) in picks.iter().zip(dims) {
            if let Pick::Unknown { first, end, certain, .. } = *pick {
                axes.push((first, end, stride));
                required &= certain;
            }
            stride *= extent;
        }
        // Two unknown indices may be tied together, so that some pairs never occur.
        required &= axes.len() == 1;
        let count: usize = axes.iter().map(|axis| axis.1).product();
        self.array_len(&Dims::from_slice(&[count, len]), subset.span)?;
        let (mut terms, mut waits) = (Vec::with_capacity(count * len), false);
        let mut first_possible = None;
        for mut option in 0..count {
            let (mut base, mut possible) = (0, true);
            for &(first, end, stride) in &axes {
                base += option % end * stride;
                possible &= option % end >= first;
                option /= end;
            }
            if possible {
                each_offset(picks, dims, |offset| {
                    first_possible.get_or_insert(base + offset);
                    self.element(subset, base + offset, required, &mut waits).map(|term| terms.push(term))
                })?;
            } else {
                terms.extend(std::iter::repeat_n(Term::NAN, len));
            }
        }
        if waits {
            return Err(Stop::Waiting);
        }
        if let Some(offset) = first_possible.filter(|_| terms.iter().all(|&term| term == Term::NAN)) {
            return Err(self.no_value(subset, offset).into());
        }
        if len > 1 {
            terms = terms.chunks(len).map(|row| self.graph().list(row)).collect();
        }
        Ok(self.graph().list(&terms))
    }
}
