//! Runs a model symbolically, to give a network of sites and a term for every element.

use std::collections::BTreeSet;

use polya_dist::Family;
use polya_graph::{Bounds, Law, Network, Origin, Term};
use rustc_hash::FxHashSet;

use crate::draw::{ArrayChecks, Constraint};
use crate::interpret::{Interpreter, Manner, Memory, Outcome, Terms};
use crate::{Addition, Definition, Diagnostic, Distribution, Draw, Expr, LimitKind, Model, Span, VariableId};

pub struct Trace {
    pub network: Network,
    pub elements: Elements,
    /// The additions to JAGS's language that running the rows needed.
    pub additions: BTreeSet<(Span, Addition)>,
    /// The rows whose `I(,)` is truncation.
    pub(crate) truncated: FxHashSet<Origin>,
}

/// The term of each element of each variable.
#[derive(Clone)]
pub struct Elements(pub(crate) Vec<Vec<Term>>);

impl Elements {
    /// `None` for a hole: an element that is neither given nor defined.
    pub fn term(&self, model: &Model, id: VariableId, element: usize) -> Option<Term> {
        let variable = &model.variables[id];
        variable.given(element).map(Term::constant).or_else(|| variable.definer(element).map(|_| self.0[id][element]))
    }
}

#[derive(Default)]
struct Tracer {
    checks: ArrayChecks,
    truncated: FxHashSet<Origin>,
    /// Whether bounds of `I(,)` and `C(,)` that are themselves modelled become constraints, after all other sites.
    defers_bounds: bool,
    deferred: Vec<Origin>,
}

impl Model {
    /// Checks every row against its data, and builds the network. The result depends only on the model.
    pub fn trace(&self) -> Result<Trace, Diagnostic> {
        // `a ~ ... I(, b)` with `b ~ ... I(a, )` is a cycle only in form: it puts the two in order.
        let may_order = |draw: &Draw| self.modelled_bounds(draw).iter().any(Option::is_some);
        match self.trace_with(false) {
            Err(_) if self.relations.iter().filter_map(|relation| relation.as_draw()).any(may_order) => {
                self.trace_with(true)
            }
            outcome => outcome,
        }
    }

    /// The lower and upper bound of a censored draw, each if it uses a variable that the model defines.
    fn modelled_bounds<'a>(&self, draw: &'a Draw) -> [Option<&'a Expr>; 2] {
        let Some(limits) = draw.limits.as_ref().filter(|limits| limits.kind != LimitKind::Truncation) else {
            return [None; 2];
        };
        [&limits.lower, &limits.upper].map(|bound| {
            let mut is_modelled = false;
            bound
                .as_ref()?
                .each_subset(&mut |subset| is_modelled |= !self.variables[subset.variable].relations.is_empty());
            bound.as_ref().filter(|_| is_modelled)
        })
    }

    fn trace_with(&self, defers_bounds: bool) -> Result<Trace, Diagnostic> {
        let mut memory = Memory::new(self, Manner::default());
        let mut interpreter = Interpreter { model: self, memory: &mut memory };
        let mut tracer = Tracer { defers_bounds, ..Tracer::default() };
        interpreter.run_all(&mut |this, origin| tracer.row(this, origin))?;
        for origin in tracer.deferred {
            constrain(&mut interpreter, origin).map_err(|stop| self.explain(stop))?;
        }
        let Memory { network, values, additions, .. } = memory;
        Ok(Trace { network, elements: Elements(values), additions, truncated: tracer.truncated })
    }
}

/// Adds the deferred bounds of a row as a site of their own.
fn constrain(this: &mut Interpreter, origin: Origin) -> Outcome<()> {
    let relation = this.relation(origin);
    let Some(draw @ Draw { distribution: Distribution::Scalar(family), .. }) = relation.as_draw() else {
        return Ok(());
    };
    this.enter_row(relation, origin.row as usize);
    let (lower, upper) = this.bounds(draw)?;
    let value = this.memory.values[relation.target.variable][relation.elements(origin.row as usize)[0] as usize];
    let below = this.graph().just_below(*family, lower);
    this.memory.network.add(Law::Within, &[value, below, upper], None, &[1.0], origin);
    Ok(())
}

#[inline]
fn add_site(
    this: &mut Interpreter,
    origin: Origin,
    law: Law,
    parameters: &[Term],
    bounds: Option<Bounds>,
    data: &[f64],
) {
    let value = this.memory.network.add(law, parameters, bounds, data, origin);
    if data.iter().any(|x| x.is_nan()) {
        let terms =
            if data.len() == 1 { Terms::from_elem(value, 1) } else { Terms::from_slice(this.graph().operands(value)) };
        this.store(origin, &terms);
    }
}

impl Tracer {
    fn row(&mut self, this: &mut Interpreter, origin: Origin) -> Outcome<()> {
        let data = this.observations(origin);
        match &this.relation(origin).definition {
            Definition::Formula(formula) => this.assign(origin, formula)?,
            Definition::Draw(draw) => match draw.distribution {
                Distribution::Scalar(family) => self.scalar(this, origin, draw, family, data[0])?,
                Distribution::Array(family) => {
                    let values = this.array_parameters(origin, draw, family)?;
                    let parameters = self.checks.check(this, origin, draw, family, &values, &data)?;
                    add_site(this, origin, Law::Array(family), &parameters, None, &data);
                }
            },
            Definition::Observable(call) => {
                for (position, constraint) in this.constraints(origin, call, &data)?.iter().enumerate() {
                    this.check_constraint(origin, call, position, data[position], constraint)?;
                    match constraint {
                        Constraint::Within(terms) => {
                            add_site(this, origin, Law::Within, terms, None, &data[position..=position])
                        }
                        Constraint::Sum(parts) => {
                            add_site(this, origin, Law::Sum, parts, None, &data[position..=position])
                        }
                    }
                }
            }
            Definition::LogLikelihood(expr) => {
                let term = this.scalar(expr)?;
                this.check_left_shape(origin, &[])?;
                if term.as_constant().is_some_and(|value| !value.is_finite()) {
                    let message = format!("a log likelihood must be finite, but {}", this.stating(expr, term.value()));
                    return Err(Diagnostic::at(expr.span, message)
                        .with_help("check the data that it is computed from")
                        .into());
                }
                let value = if data[0].is_nan() { 0.0 } else { data[0] };
                add_site(this, origin, Law::LogLikelihood, &[term], None, &[value]);
                this.store(origin, &[value.into()]);
            }
            Definition::Field { labels, scores } => {
                let count = this.label_count(origin, labels, &data)?;
                let labels: Vec<Term> = (0..data.len()).map(|position| this.graph().label(position, count)).collect();
                let scores = this.scores(origin, scores, &labels)?;
                let parameters = [(count as f64).into(), this.graph().list(&scores)];
                add_site(this, origin, Law::Field, &parameters, None, &data);
            }
        }
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, this: &mut Interpreter, origin: Origin, draw: &Draw, family: Family, x: f64) -> Outcome<()> {
        let parameters = this.scalar_parameters(origin, draw)?;
        this.check_scalar_parameters(origin, draw, family, &parameters)?;
        if !x.is_nan() {
            this.check_scalar_observation(origin, draw, family, &parameters, x)?;
        }
        let bounds = self.bounds(this, origin, draw, &parameters, !x.is_nan())?;
        if let Some(bounds) = bounds {
            this.check_bounds(origin, family, &parameters, (bounds.lower, bounds.upper), x)?;
        }
        add_site(this, origin, Law::Scalar(family), &parameters, bounds, &[x]);
        Ok(())
    }

    #[inline]
    fn bounds(
        &mut self,
        this: &mut Interpreter,
        origin: Origin,
        draw: &Draw,
        parameters: &[Term],
        is_observed: bool,
    ) -> Outcome<Option<Bounds>> {
        let Some(limits) = &draw.limits else { return Ok(None) };
        let deferred = if self.defers_bounds { this.model.modelled_bounds(draw) } else { [None; 2] };
        let defers = deferred.iter().any(Option::is_some);
        let censors = match limits.kind {
            LimitKind::Truncation => false,
            LimitKind::Censoring => true,
            LimitKind::Interval => defers || parameters.iter().any(|parameter| !parameter.is_constant()),
        };
        if censors {
            this.record(limits.span, Addition::Censoring);
        }
        if censors && is_observed {
            return Ok(None);
        }
        let lower = this.bound(limits.lower.as_ref().filter(|_| deferred[0].is_none()), Term::NEG_INFINITY)?;
        let upper = this.bound(limits.upper.as_ref().filter(|_| deferred[1].is_none()), Term::INFINITY)?;
        if defers {
            self.deferred.push(origin);
        } else if limits.kind == LimitKind::Interval && !censors {
            self.truncated.insert(origin);
        }
        Ok(((lower, upper) != (Term::NEG_INFINITY, Term::INFINITY)).then_some(Bounds { lower, upper, censors }))
    }
}
