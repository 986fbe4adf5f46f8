//! Splitting by the value of a discrete term: `sum(c[i] * f(z[i]))` is `sum(tally[k] * f(k))`.
//!
//! Atoms that differ only in that term share a template `f`, so the work does not grow with observations times cases.

use polya_graph::{Op, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::tally::tally;
use super::{Expander, Scale};

/// The most values of a term that is not an index.
const MOST_VALUES: f64 = 16.0;
const DEEPEST: usize = 12;
const MOST_ROUNDS: usize = 5;

/// A term free of the unknowns, which takes `count` consecutive integers.
#[derive(Clone, Copy)]
struct Selector {
    term: Term,
    first: f64,
    count: usize,
}

/// An atom with a label in place of its selector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Template {
    term: Term,
    first: Term,
    count: usize,
}

#[derive(Default)]
pub struct Cases {
    /// With each selector and coefficient.
    templates: Vec<(Template, Vec<(Term, Term)>)>,
    places: FxHashMap<Template, usize>,
}

impl Expander<'_> {
    /// Sets aside `coefficient * atom`. `None` if the atom has no cases.
    pub(super) fn defer(&mut self, atom: Term, coefficient: Term) -> Option<()> {
        let Selector { term: selector, first, count } = self.selector(atom, 0)?;
        let label = self.graph.label(0, count);
        let value = self.graph.affine(first - 1.0, 1.0, label);
        let template = Template { term: self.replace(atom, selector, value, 0)?, first: first.into(), count };
        let Cases { templates, places } = &mut self.cases;
        let place = *places.entry(template).or_insert(templates.len());
        if place == templates.len() {
            templates.push((template, Vec::new()));
        }
        templates[place].1.push((selector, coefficient));
        Some(())
    }

    /// Expands each case of whatever was set aside, which may have cases in turn.
    pub(super) fn visit_cases(&mut self) -> Option<()> {
        for _ in 0..MOST_ROUNDS {
            for (Template { term, first, count }, rows) in std::mem::take(&mut self.cases).templates {
                let label = self.graph.label(0, count);
                for (value, total) in (1..).zip(tally(self.graph, &rows, first.value(), count)) {
                    let case = self.replace(term, label, f64::from(value).into(), 0)?;
                    let scale = Scale::ONE.times(self.graph, total);
                    self.visit(case, scale, 0)?;
                }
            }
        }
        self.cases.templates.is_empty().then_some(())
    }

    /// The only operand that is not constant. A call is no such input, since it has many values at once.
    fn only_input(&self, term: Term) -> Option<Term> {
        (self.graph.op(term) != Some(Op::Output)).then_some(())?;
        let mut inputs = self.graph.operands(term).iter().filter(|operand| !operand.is_constant());
        inputs.next().copied().filter(|_| inputs.next().is_none())
    }

    fn selector(&mut self, term: Term, depth: usize) -> Option<Selector> {
        (depth < DEEPEST && !term.is_constant()).then_some(())?;
        self.spend(0)?;
        if !self.depends(term) {
            // `z` is preferred to `1 - z` and `z == 2`, which would otherwise be split as if unrelated.
            let facts = self.graph.facts(term);
            let is_finite = facts.whole && facts.upper - facts.lower < MOST_VALUES && !self.graph.is_array(term);
            let own = || Selector { term, first: facts.lower, count: (facts.upper - facts.lower) as usize + 1 };
            return self.only_input(term).and_then(|inner| self.selector(inner, depth + 1)).or(is_finite.then(own));
        }
        if let (Some(Op::Pick), &[index, options]) = (self.graph.op(term), self.graph.operands(term)) {
            let count = self.graph.length(options);
            return (!self.depends(index)).then_some(Selector { term: index, first: 1.0, count });
        }
        (0..self.graph.operands(term).len())
            .find_map(|position| self.selector(self.graph.operands(term)[position], depth + 1))
    }

    /// Replaces `from` wherever a selector is looked for. Any other use keeps its meaning, and is left.
    fn replace(&mut self, term: Term, from: Term, to: Term, depth: usize) -> Option<Term> {
        if term == from {
            return Some(to);
        }
        let is_open = self.graph.op(term) != Some(Op::List) && (self.depends(term) || self.only_input(term).is_some());
        // Writing a label into a term may deepen it, and the label must be found again.
        if !is_open || depth >= if to.is_constant() { 4 * DEEPEST } else { DEEPEST } {
            return Some(term);
        }
        self.spend(0)?;
        let mut operands = SmallVec::<[Term; 8]>::from_slice(self.graph.operands(term));
        for operand in &mut operands {
            *operand = self.replace(*operand, from, to, depth + 1)?;
        }
        Some(if operands[..] == *self.graph.operands(term) { term } else { self.graph.rebuild(term, &operands) })
    }
}
