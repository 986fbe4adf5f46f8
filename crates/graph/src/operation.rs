//! Operations on whole arrays, which the graph calls but cannot see into.

use std::sync::Arc;

use polya_dist::ArrayFamily;
use polya_math::ArrayFn;
use smallvec::SmallVec;

use crate::{Facts, Graph, Op, Term};

/// A function from a flat array to a flat array.
pub trait ArrayOperation: Send + Sync {
    fn output_len(&self) -> usize;

    /// An evaluator with working memory of its own.
    fn evaluator(self: Arc<Self>) -> Box<dyn ArrayEvaluator>;

    /// About how many simple operations one evaluation takes.
    fn cost(&self) -> f64;

    /// Whether the output is continuous in the input.
    fn is_smooth(&self) -> bool {
        true
    }

    /// What holds of every output.
    fn facts(&self) -> Facts {
        Facts::ANY
    }
}

pub trait ArrayEvaluator: Send + Sync {
    fn apply(&mut self, input: &[f64], output: &mut [f64]);

    /// Adds the Jacobian's transpose times `output_adjoint` to `input_adjoint`. Follows `apply` on the same input.
    fn pull_back(&mut self, input: &[f64], output: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]);
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    Function(ArrayFn, usize),
    /// With the length of the value and of each parameter.
    LogDensity(ArrayFamily, Vec<usize>),
}

impl ArrayOperation for Builtin {
    fn output_len(&self) -> usize {
        match self {
            Builtin::Function(function, len) => function.output_len(*len),
            Builtin::LogDensity(..) => 1,
        }
    }

    fn evaluator(self: Arc<Self>) -> Box<dyn ArrayEvaluator> {
        Box::new((self, Vec::new()))
    }

    fn cost(&self) -> f64 {
        let len = match self {
            Builtin::Function(_, len) => *len,
            Builtin::LogDensity(_, lengths) => lengths.iter().sum(),
        };
        50.0 + (len as f64).powf(1.5)
    }

    fn is_smooth(&self) -> bool {
        !matches!(self, Builtin::Function(function, _) if !function.is_smooth())
    }

    fn facts(&self) -> Facts {
        match *self {
            Builtin::Function(ArrayFn::Order | ArrayFn::Rank, len) => Facts::integers(1.0, len as f64),
            _ => Facts::ANY,
        }
    }
}

fn split<'a>(mut input: &'a [f64], lengths: &[usize]) -> SmallVec<[&'a [f64]; 5]> {
    lengths.iter().map(|&len| input.split_off(..len).unwrap_or_default()).collect()
}

impl ArrayEvaluator for (Arc<Builtin>, Vec<f64>) {
    fn apply(&mut self, input: &[f64], output: &mut [f64]) {
        match &*self.0 {
            Builtin::Function(function, _) => function.apply(input, output),
            Builtin::LogDensity(family, lengths) => {
                let parts = split(input, lengths);
                output[0] = family.log_density(parts[0], &parts[1..]);
            }
        }
    }

    fn pull_back(&mut self, input: &[f64], output: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]) {
        match &*self.0 {
            Builtin::Function(function, _) => function.pull_back(input, output, output_adjoint, input_adjoint),
            Builtin::LogDensity(family, lengths) => {
                let (parts, gradient) = (split(input, lengths), &mut self.1);
                gradient.clear();
                gradient.resize(input.len(), 0.0);
                family.log_density_gradient(parts[0], &parts[1..], gradient);
                for (adjoint, &slope) in input_adjoint.iter_mut().zip(&*gradient) {
                    *adjoint += crate::times(output_adjoint[0], slope);
                }
            }
        }
    }
}

impl Graph {
    /// The elements of `function` applied to scalar `inputs`.
    pub fn apply(&mut self, function: ArrayFn, inputs: &[Term]) -> Vec<Term> {
        self.call_builtin(Builtin::Function(function, inputs.len()), inputs)
    }

    /// The family's log density as one call. The value and each parameter are arrays or scalars.
    pub fn array_log_density(&mut self, family: ArrayFamily, x: Term, parameters: &[Term]) -> Term {
        let arrays = std::iter::once(&x).chain(parameters);
        let lengths = arrays.clone().map(|&array| self.length(array)).collect();
        let inputs: Vec<Term> = arrays.flat_map(|&array| self.elements(array)).collect();
        self.call_builtin(Builtin::LogDensity(family, lengths), &inputs)[0]
    }

    fn call_builtin(&mut self, builtin: Builtin, inputs: &[Term]) -> Vec<Term> {
        let number = *self.builtins.entry(builtin).or_insert_with_key(|builtin| {
            self.operations.push(Arc::new(builtin.clone()));
            self.operations.len() - 1
        });
        self.call(number, inputs)
    }

    /// Gives an operation the number that [`call`](Self::call) takes.
    pub fn register(&mut self, operation: Arc<dyn ArrayOperation>) -> usize {
        self.operations.push(operation);
        self.operations.len() - 1
    }

    /// The outputs of a registered operation on scalar `inputs`.
    pub fn call(&mut self, number: usize, inputs: &[Term]) -> Vec<Term> {
        let call = self.call_node(number, inputs);
        (0..self.operations[number].output_len()).map(|position| self.output(call, position)).collect()
    }

    /// A call, or the list of its outputs if those are constant.
    pub(crate) fn call_node(&mut self, number: usize, inputs: &[Term]) -> Term {
        if let Some(values) = crate::functions::constants(inputs) {
            let operation = self.operations[number].clone();
            let mut output = vec![0.0; operation.output_len()];
            operation.evaluator().apply(&values, &mut output);
            return self.list(&output.into_iter().map(Term::constant).collect::<Vec<_>>());
        }
        let operands: Vec<Term> = [(number as f64).into()].iter().chain(inputs).copied().collect();
        self.intern(Op::Call, &operands)
    }

    pub(crate) fn output(&mut self, call: Term, position: usize) -> Term {
        match self.op(call) {
            Some(Op::Call) => self.intern(Op::Output, &[call, (position as f64).into()]),
            _ => self.element(call, position),
        }
    }

    /// The operation of a call node, and its inputs.
    pub fn called(&self, call: Term) -> (&Arc<dyn ArrayOperation>, &[Term]) {
        let operands = self.operands(call);
        (&self.operations[operands[0].value() as usize], &operands[1..])
    }
}
