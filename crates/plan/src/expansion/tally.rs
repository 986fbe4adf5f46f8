//! Sums of weights by the value of an index, in one pass over the observations.

use std::sync::Arc;

use polya_graph::{ArrayEvaluator, ArrayOperation, Graph, Term};

/// Its inputs are the indices, and then the weights unless those are constant.
struct Tally {
    first: f64,
    count: usize,
    rows: usize,
    weights: Option<Vec<f64>>,
}

/// For each of `count` integers from `first`, the total weight of the rows whose index has that value.
pub fn tally(graph: &mut Graph, rows: &[(Term, Term)], first: f64, count: usize) -> Vec<Term> {
    let weights: Option<Vec<f64>> = rows.iter().map(|row| row.1.as_constant()).collect();
    let mut inputs: Vec<Term> = rows.iter().map(|row| row.0).collect();
    inputs.extend(rows.iter().map(|row| row.1).filter(|_| weights.is_none()));
    let number = graph.register(Arc::new(Tally { first, count, rows: rows.len(), weights }));
    graph.call(number, &inputs)
}

impl Tally {
    /// Out of range for an index that is.
    #[inline]
    fn place(&self, index: f64) -> usize {
        (index - self.first) as i32 as usize
    }
}

impl ArrayOperation for Tally {
    fn output_len(&self) -> usize {
        self.count
    }

    fn evaluator(self: Arc<Self>) -> Box<dyn ArrayEvaluator> {
        Box::new(Counter(self))
    }

    fn cost(&self) -> f64 {
        (8 * self.rows + self.count) as f64
    }

    fn is_smooth(&self) -> bool {
        false
    }
}

struct Counter(Arc<Tally>);

impl ArrayEvaluator for Counter {
    fn apply(&mut self, input: &[f64], output: &mut [f64]) {
        let (indices, weights) = input.split_at(self.0.rows);
        output.fill(0.0);
        for (&index, weight) in indices.iter().zip(self.0.weights.as_deref().unwrap_or(weights)) {
            if let Some(total) = output.get_mut(self.0.place(index)) {
                *total += weight;
            }
        }
    }

    fn pull_back(&mut self, input: &[f64], _: &[f64], output_adjoint: &[f64], input_adjoint: &mut [f64]) {
        for (&index, adjoint) in input.iter().zip(&mut input_adjoint[self.0.rows..]) {
            *adjoint += output_adjoint.get(self.0.place(index)).unwrap_or(&0.0);
        }
    }
}
