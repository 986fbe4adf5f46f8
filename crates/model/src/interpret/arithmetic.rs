//! Expressions, and above all sums, each of which is gathered into one linear term.

use polya_graph::{Term, times};
use smallvec::SmallVec;

use super::subset::SHORT;
use super::value::{Terms, Value, dropped};
use super::{Interpreter, Manner, Outcome};
use crate::naming::shape;
use crate::{Addition, Diagnostic, Dims, Expr, ExprKind, Function, Pointwise};

pub(crate) type Arguments = SmallVec<[Value; 4]>;

/// The whole number that `x` is but for rounding, as `0.1 * 3 * 10` is 3.
#[inline]
pub(super) fn nearest_whole(x: f64) -> Option<i32> {
    if f64::from(x as i32) == x {
        return Some(x as i32);
    }
    let whole = x.round() as i32;
    ((x - f64::from(whole)).abs() <= 16.0 * f64::EPSILON).then_some(whole)
}

/// The values that a counter takes: those of a range, or those listed.
pub(crate) struct LoopValues(std::ops::Range<i64>, Vec<i32>);

impl LoopValues {
    pub fn len(&self) -> usize {
        (self.0.end - self.0.start).max(0) as usize + self.1.len()
    }

    pub fn into_values(self) -> impl Iterator<Item = i32> {
        self.0.map(|value| value as i32).chain(self.1)
    }
}

impl Interpreter<'_> {
    #[inline]
    pub(super) fn caches(&self) -> bool {
        !(self.memory.manner.plain || self.memory.manner.shapes_only)
    }

    #[inline]
    fn is_invariant(&self, expr: &Expr) -> bool {
        expr.counters == 0 && !self.memory.counters.is_empty() && self.caches()
    }

    /// The value of an expression under the current counters.
    #[inline]
    pub(crate) fn evaluate(&mut self, expr: &Expr) -> Outcome<Value> {
        match expr.kind {
            ExprKind::Number(x) => Ok(Value::Scalar(x.into())),
            ExprKind::Counter(depth) => Ok(Value::Scalar(f64::from(self.memory.counters[depth]).into())),
            _ if !self.is_invariant(expr) => self.compute(expr),
            _ => {
                if let Some(value) = &self.memory.invariants[expr.id as usize] {
                    return Ok(value.clone());
                }
                let value = self.compute(expr)?;
                self.memory.invariants[expr.id as usize] = Some(value.kept());
                Ok(value)
            }
        }
    }

    fn compute(&mut self, expr: &Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Counter(_) => self.evaluate(expr),
            ExprKind::Subset(subset) => self.subset(subset),
            ExprKind::Sum(terms) => self.sum(expr, terms),
            ExprKind::Call(Function::Pointwise(Pointwise::Multiply | Pointwise::Divide), _) => {
                let (weight, value) = self.product(expr)?;
                Ok(self.scale(weight, value))
            }
            ExprKind::Call(function @ (Function::Length | Function::Dim), arguments) => {
                self.size(*function, &arguments[0])
            }
            ExprKind::Call(function, arguments) => {
                let values = self.arguments(*function, arguments)?;
                self.call(expr, *function, &values)
            }
        }
    }

    fn arguments(&mut self, function: Function, arguments: &[Expr]) -> Outcome<Arguments> {
        let mut values = Arguments::new();
        for (position, argument) in arguments.iter().enumerate() {
            let sets_size = matches!((function, position), (Function::Range, _) | (Function::Repeat, 1));
            values.push(if sets_size { self.sizing(argument)? } else { self.evaluate(argument)? });
        }
        Ok(values)
    }

    /// The value of an expression that decides a size, and so is needed even where only shapes are wanted.
    pub(crate) fn sizing(&mut self, expr: &Expr) -> Outcome<Value> {
        let manner = Manner { trusts_data: true, shapes_only: false, ..self.memory.manner };
        self.in_manner(manner, |this| this.evaluate(expr))
    }

    /// The numbers in the value of `expr`, which must not depend on unknowns.
    pub(crate) fn constants(&mut self, value: &Value, expr: &Expr) -> Outcome<Vec<f64>> {
        let numbers = value.terms(self.graph()).iter().map(|term| term.as_constant()).collect::<Option<_>>();
        numbers.ok_or_else(|| {
            Diagnostic::at(
                expr.span,
                format!("`{}` depends on unknowns, but must be fixed by the data", self.excerpt(expr.span)),
            )
            .with_help("run over the greatest range, and switch terms off with `step` or `ifelse`")
            .into()
        })
    }

    /// `x`, which is the value of `expr` or one of its elements, as a whole number.
    pub(crate) fn as_whole_number(&mut self, x: f64, expr: &Expr) -> Outcome<i32> {
        if let Some(whole) = nearest_whole(x) {
            return Ok(whole);
        }
        let (fault, help) = match x.fract() == 0.0 {
            true => ("this number is past the limit for a size or an index", "check the data that it comes from"),
            false => ("a whole number is needed here", "check the data, or round it with `round` or `trunc`"),
        };
        Err(Diagnostic::at(expr.span, format!("{fault}: {}", self.stating(expr, x))).with_help(help).into())
    }

    /// The value of an expression that must be one fixed whole number.
    #[inline]
    pub(crate) fn whole_number(&mut self, expr: &Expr) -> Outcome<i32> {
        let value = self.sizing(expr)?;
        let term = self.as_scalar(&value, expr)?;
        let x = match term.as_constant() {
            Some(x) => x,
            None => self.constants(&value, expr)?[0],
        };
        self.as_whole_number(x, expr)
    }

    pub(crate) fn loop_values(&mut self, over: &Expr) -> Outcome<LoopValues> {
        if let Some((first, last)) = over.as_range() {
            let range = i64::from(self.whole_number(first)?)..i64::from(self.whole_number(last)?) + 1;
            return Ok(LoopValues(range, Vec::new()));
        }
        let value = self.sizing(over)?;
        let listed = self.constants(&value, over)?.into_iter().map(|x| self.as_whole_number(x, over));
        Ok(LoopValues(0..0, listed.collect::<Outcome<_>>()?))
    }

    #[inline]
    pub(crate) fn as_scalar(&self, value: &Value, expr: &Expr) -> Outcome<Term> {
        if let Value::Scalar(term) = value {
            return Ok(*term);
        }
        let message =
            format!("one number is needed here, but `{}` is {}", self.excerpt(expr.span), shape(value.dims()));
        Err(Diagnostic::at(expr.span, message).with_help("give it an index that selects one element").into())
    }

    #[inline]
    pub(crate) fn scalar(&mut self, expr: &Expr) -> Outcome<Term> {
        let value = self.evaluate(expr)?;
        self.as_scalar(&value, expr)
    }

    /// Applies a function. One of long arrays that other rows share is worked out once.
    fn call(&mut self, expr: &Expr, function: Function, values: &[Value]) -> Outcome<Value> {
        let key = self.is_shared(values).then(|| (expr.id, values.iter().filter_map(Value::identity).collect()));
        if let Some(value) = key.as_ref().and_then(|key| self.memory.calls.get(key)) {
            return Ok(value.clone());
        }
        let value = match function {
            Function::Pointwise(function) => self.elementwise(expr, function, values)?,
            _ => self.of_arrays(expr, function, values)?,
        };
        if let Some(key) = key {
            self.memory.calls.insert(key, value.kept());
        }
        Ok(value)
    }

    fn is_shared(&self, values: &[Value]) -> bool {
        values.iter().any(|value| value.len() > SHORT)
            && values.iter().all(|value| value.identity().is_some())
            && self.caches()
    }

    /// The shape of an operation element by element, in which a scalar stretches.
    fn common_shape<'v>(&self, expr: &Expr, values: impl Iterator<Item = &'v Value>) -> Outcome<Dims> {
        let mut arrays = values.map(Value::dims).filter(|dims| !dims.is_empty());
        let first = arrays.next().unwrap_or_default();
        match arrays.find(|dims| dropped(dims.iter().copied()) != dropped(first.iter().copied())) {
            None => Ok(Dims::from_slice(first)),
            Some(other) => {
                let message =
                    format!("this combines {} with {}{}", shape(first), shape(other), self.when(expr.counters));
                let help =
                    "arrays are combined element by element, so their sizes must agree; the matrix product is `%*%`";
                Err(Diagnostic::at(expr.span, message).with_help(help).into())
            }
        }
    }

    fn elementwise(&mut self, expr: &Expr, function: Pointwise, values: &[Value]) -> Outcome<Value> {
        let at = |this: &mut Self, position: usize| {
            let operands: SmallVec<[Term; 4]> = values.iter().map(|value| value.at(this.graph(), position)).collect();
            function.apply(this.graph(), &operands)
        };
        if values.iter().all(|value| matches!(value, Value::Scalar(_))) {
            return Ok(Value::Scalar(at(self, 0)));
        }
        if values.len() == 1 && function != Pointwise::Not {
            self.record(expr.span, Addition::FunctionOfArray);
        }
        let dims = self.common_shape(expr, values.iter())?;
        let terms = (0..dims.iter().product()).map(|position| at(self, position)).collect();
        Ok(Value::array(dims, terms))
    }

    fn scale(&mut self, weight: f64, value: Value) -> Value {
        match value {
            Value::Scalar(term) if weight != 1.0 => Value::Scalar(self.graph().scale(weight, term)),
            _ => value,
        }
    }

    /// An expression as a weight times a value. Only a scalar that is not constant has a weight other than 1.
    #[inline]
    fn weighted(&mut self, expr: &Expr) -> Outcome<(f64, Value)> {
        match expr.kind {
            ExprKind::Call(Function::Pointwise(Pointwise::Multiply | Pointwise::Divide), _)
                if !self.is_invariant(expr) =>
            {
                self.product(expr)
            }
            _ => Ok((1.0, self.evaluate(expr)?)),
        }
    }

    /// A product or quotient with its constant factor kept apart, so that `b * x[i]` makes no node.
    fn product(&mut self, expr: &Expr) -> Outcome<(f64, Value)> {
        let ExprKind::Call(function, factors) = &expr.kind else { return self.weighted(expr) };
        let (left, right) = (self.weighted(&factors[0])?, self.weighted(&factors[1])?);
        let multiplies = *function == Function::Pointwise(Pointwise::Multiply);
        if let ((left_weight, Value::Scalar(a)), (right_weight, Value::Scalar(b))) = (&left, &right) {
            let is_plain = |x: f64| x != 0.0 && x.is_finite();
            match (a.as_constant(), b.as_constant()) {
                (Some(x), None) if multiplies && is_plain(x) => return Ok((x * right_weight, right.1)),
                (None, Some(x)) if is_plain(x) => {
                    return Ok((if multiplies { left_weight * x } else { left_weight / x }, left.1));
                }
                _ => {}
            }
        }
        let values = [self.scale(left.0, left.1), self.scale(right.0, right.1)];
        Ok((1.0, self.call(expr, *function, &values)?))
    }

    fn sum(&mut self, expr: &Expr, terms: &[(f64, Expr)]) -> Outcome<Value> {
        let start = self.memory.parts.len();
        let mut arrays: SmallVec<[(f64, Value); 2]> = SmallVec::new();
        for (sign, term) in terms {
            let (weight, value) = match &term.kind {
                ExprKind::Call(
                    function @ (Function::InnerProduct | Function::MatrixProduct | Function::Sum),
                    arguments,
                ) if !self.is_invariant(term) => {
                    let values = self.arguments(*function, arguments)?;
                    if !self.is_shared(&values) && self.spread(*function, *sign, &values) {
                        continue;
                    }
                    (1.0, self.call(term, *function, &values)?)
                }
                _ => self.weighted(term)?,
            };
            match value {
                Value::Scalar(term) => self.memory.parts.push((sign * weight, term)),
                array => arrays.push((*sign, array)),
            }
        }
        if arrays.is_empty() {
            return Ok(Value::Scalar(self.close_sum(start)));
        }
        let dims = self.common_shape(expr, arrays.iter().map(|array| &array.1))?;
        let scalars = start..self.memory.parts.len();
        let mut sums = Terms::new();
        for position in 0..dims.iter().product() {
            self.memory.parts.extend_from_within(scalars.clone());
            for (sign, array) in &arrays {
                let term = array.at(self.graph(), position);
                self.memory.parts.push((*sign, term));
            }
            sums.push(self.close_sum(scalars.end));
        }
        self.memory.parts.truncate(start);
        Ok(Value::array(dims, sums))
    }

    /// Takes off the parts from `start` on, and gives their sum.
    #[inline]
    fn close_sum(&mut self, start: usize) -> Term {
        let memory = &mut *self.memory;
        let sum = memory.network.graph.linear(0.0, &memory.parts[start..]);
        memory.parts.truncate(start);
        sum
    }

    /// Adds the terms of an inner product of vectors, or of a `sum`, to the sum around it. Declines anything else.
    fn spread(&mut self, function: Function, sign: f64, values: &[Value]) -> bool {
        let memory = &mut *self.memory;
        let graph = &mut memory.network.graph;
        // The constants are added among themselves first, so that they round as they would alone.
        let mut constant = 0.0;
        let mut add = |weight: f64, term: Term| match term.as_constant() {
            Some(x) => constant += times(weight, x),
            None => memory.parts.push((sign * weight, term)),
        };
        match (function, values) {
            (Function::Sum, [array]) if array.as_picked_row().is_none() => {
                array.terms(graph).iter().for_each(|&term| add(1.0, term))
            }
            (Function::InnerProduct | Function::MatrixProduct, [a, b])
                if a.dims().len() == 1 && a.dims() == b.dims() =>
            {
                for (&a, &b) in a.terms(graph).iter().zip(b.terms(graph)) {
                    match (a.as_constant(), b.as_constant()) {
                        (Some(weight), _) => add(weight, b),
                        (_, Some(weight)) => add(weight, a),
                        _ => add(1.0, graph.mul(a, b)),
                    }
                }
            }
            _ => return false,
        }
        memory.parts.push((sign, constant.into()));
        true
    }
}
