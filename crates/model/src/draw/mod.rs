//! The right side of `~`: its parameters and bounds, and the checks on them and on what is observed.

mod array_checks;
mod observable;
mod scalar_checks;

use polya_dist::ArrayFamily;
use polya_graph::{Origin, Term};
use smallvec::SmallVec;

pub(crate) use array_checks::{ArrayChecks, slices};
pub(crate) use observable::Constraint;

use crate::interpret::{Arguments, Interpreter, Outcome, Value};
use crate::naming::shape;
use crate::{Addition, Diagnostic, Dims, Distribution, Draw, Expr, Span};

/// One term for each parameter.
pub(crate) type Parameters = SmallVec<[Term; 4]>;

impl Interpreter<'_> {
    pub(crate) fn parameters(&mut self, draw: &Draw) -> Outcome<Arguments> {
        draw.parameters.iter().map(|parameter| self.evaluate(parameter)).collect()
    }

    #[inline]
    pub(crate) fn scalar_parameters(&mut self, origin: Origin, draw: &Draw) -> Outcome<Parameters> {
        let mut parameters = Parameters::new();
        for parameter in &draw.parameters {
            parameters.push(self.scalar(parameter)?);
        }
        self.check_left_shape(origin, &[])?;
        Ok(parameters)
    }

    /// The parameters of an array family, checked for shape against each other and against the left side.
    pub(crate) fn array_parameters(&mut self, origin: Origin, draw: &Draw, family: ArrayFamily) -> Outcome<Arguments> {
        let mut values = self.parameters(draw)?;
        let count = self.relation(origin).elements(origin.row as usize).len();
        if let (ArrayFamily::Dirichlet, &Value::Scalar(concentration), 2..) = (family, &values[0], count) {
            self.record(draw.span, Addition::SymmetricDirichlet);
            values[0] = Value::vector(std::iter::repeat_n(concentration, count));
        }
        let dims = self.value_shape(family, &draw.parameters, &values, draw.span)?;
        self.check_left_shape(origin, &dims)?;
        Ok(values)
    }

    /// The shape of the family's value, if the parameters fit together.
    pub(crate) fn value_shape(
        &self,
        family: ArrayFamily,
        parameters: &[Expr],
        values: &[Value],
        span: Span,
    ) -> Outcome<Dims> {
        for (position, (&rank, value)) in family.parameter_ranks().iter().zip(values).enumerate() {
            if rank == 2 && !(matches!(*value.dims(), [] | [_, _]) && value.dims().first() == value.dims().last()) {
                let (name, given) = (family.parameter_names()[position], shape(value.dims()));
                let message = format!("`{name}` of {} must be a square matrix, but is {given}", family.name());
                return Err(Diagnostic::at(parameters[position].span, message)
                    .with_help(usage(Distribution::Array(family)))
                    .into());
            }
        }
        let lengths: SmallVec<[usize; 4]> = values.iter().map(Value::len).collect();
        match family.value_dims(&lengths) {
            Ok(dims) => Ok(if dims.iter().product::<usize>() == 1 { Dims::new() } else { dims.into() }),
            Err(fault) => Err(Diagnostic::at(span, fault + &self.when(u64::MAX))
                .with_help(usage(Distribution::Array(family)))
                .into()),
        }
    }

    /// A bound of `T(,)`, `I(,)` or `C(,)`; `blank` if it is left out.
    pub(crate) fn bound(&mut self, bound: Option<&Expr>, blank: Term) -> Outcome<Term> {
        let Some(bound) = bound else { return Ok(blank) };
        let term = self.scalar(bound)?;
        if term == Term::NAN && !self.memory.manner.plain {
            let message = format!("a bound must be a number, but {}", self.stating(bound, f64::NAN));
            return Err(Diagnostic::at(bound.span, message)
                .with_help("check the data that it is computed from")
                .into());
        }
        Ok(term)
    }

    pub(crate) fn bounds(&mut self, draw: &Draw) -> Outcome<(Term, Term)> {
        let (lower, upper) =
            draw.limits.as_ref().map_or((None, None), |limits| (limits.lower.as_ref(), limits.upper.as_ref()));
        Ok((self.bound(lower, Term::NEG_INFINITY)?, self.bound(upper, Term::INFINITY)?))
    }
}

fn usage(distribution: Distribution) -> String {
    format!("the parameters are `{}({})`", distribution.name(), distribution.parameter_names().join(", "))
}
