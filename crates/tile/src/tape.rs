//! Scalar instructions, each of which reads and writes places in memory.

use std::ops::Range;

use polya_graph::{ArrayEvaluator, Binary, Op, Unary, times};
use smallvec::SmallVec;

use crate::lanes::{self, Rows};

/// A place in an evaluator's memory.
pub type Slot = u32;

pub enum Step {
    /// The parts are a range of the tape's `weights` and `slots`.
    Linear {
        out: Slot,
        offset: f64,
        parts: Range<u32>,
    },
    /// Adds weights times the consecutive slots from `first`.
    AddRun {
        out: Slot,
        first: Slot,
        weights: Range<u32>,
    },
    Mul {
        out: Slot,
        a: Slot,
        b: Slot,
    },
    Unary {
        out: Slot,
        op: Unary,
        x: Slot,
    },
    Binary {
        out: Slot,
        op: Binary,
        a: Slot,
        b: Slot,
    },
    IfElse {
        out: Slot,
        condition: Slot,
        then: Slot,
        otherwise: Slot,
    },
    /// The options are a range of the program's table.
    Pick {
        out: Slot,
        index: Slot,
        options: Range<u32>,
    },
    /// Each term's share of the sum goes in the slots after `out`.
    LogSumExp {
        out: Slot,
        terms: Range<u32>,
    },
    OfFamily {
        out: Slot,
        op: Op,
        operands: Range<u32>,
    },
    Call {
        out: Range<Slot>,
        call: u32,
        inputs: Range<u32>,
        /// The inputs after this many change only when the evaluator loads other values.
        changing: usize,
    },
}

#[derive(Default)]
pub struct Tape {
    pub steps: Vec<Step>,
    /// Operands of the steps that have many; `weights` runs beside it.
    pub slots: Vec<Slot>,
    pub weights: Vec<f64>,
}

/// An array operation's evaluator, with its last input.
pub struct Call {
    pub evaluator: Box<dyn ArrayEvaluator>,
    /// Emptied when the inputs that do not vary may have changed.
    pub input: Vec<f64>,
    pub input_adjoint: Vec<f64>,
    /// The slots of the first inputs, as far as they are consecutive; found at the first call.
    pub run: Option<Range<usize>>,
}

impl Call {
    /// The inputs' first run, which can be copied whole, and the other slots.
    fn split<'a>(&mut self, slots: &'a [Slot]) -> (Range<usize>, &'a [Slot]) {
        let find = || {
            let run = slots.chunk_by(|a, b| a + 1 == *b).next();
            run.map_or(0..0, |run| run[0] as usize..run[0] as usize + run.len())
        };
        let run = self.run.get_or_insert_with(find).clone();
        (run.clone(), &slots[run.len()..])
    }
}

#[inline(always)]
fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// The slot that an index from 1 picks.
#[inline(always)]
pub fn picked(options: &[Slot], index: f64) -> Option<usize> {
    let whole = index as u32;
    options.get((whole as usize).wrapping_sub(1)).filter(|_| f64::from(whole) == index).map(|&slot| slot as usize)
}

/// A distribution's function, with its derivatives by each operand unless `slopes` is empty.
pub fn of_family(op: Op, operands: &[f64], slopes: &mut [f64]) -> f64 {
    match (op, slopes.is_empty()) {
        (Op::LogDensity(family), true) => family.log_density(operands[0], &operands[1..]),
        (Op::LogDensity(family), false) => family.log_density_gradient(operands[0], &operands[1..], slopes),
        (Op::LogInterval(family), true) => family.log_interval(operands[0], operands[1], &operands[2..]),
        (Op::LogInterval(family), false) => {
            family.log_interval_gradient(operands[0], operands[1], &operands[2..], slopes)
        }
        (Op::Quantile(family), no_slopes) => {
            let (p, parameters) = (operands[0], &operands[1..]);
            let x = family.quantile(p, parameters);
            if !no_slopes {
                // F(x, parameters) = p, so dx = (dp - dF) / f(x).
                let (mut of_cdf, density) = ([0.0; 6], family.log_density(x, parameters).exp());
                family.log_interval_gradient(f64::NEG_INFINITY, x, parameters, &mut of_cdf[..operands.len() + 1]);
                slopes[0] = 1.0 / density;
                slopes[1..].iter_mut().zip(&of_cdf[2..]).for_each(|(slope, of_log)| *slope = -p * of_log / density);
            }
            x
        }
        _ => f64::NAN,
    }
}

/// `ln(sum(exp(terms)))`, with NaN as minus infinity. Each term's share goes in the slots after `out`.
#[inline(always)]
fn log_sum_exp(terms: &[Slot], out: Slot, memory: &mut [f64]) -> f64 {
    let largest = terms.iter().map(|&slot| memory[slot as usize]).fold(f64::MIN, f64::max);
    let (shares, mut sum) = (out as usize + 1..out as usize + 1 + terms.len(), 0.0);
    for (&slot, share) in terms.iter().zip(shares.clone()) {
        let term = memory[slot as usize];
        memory[share] = if term.is_nan() { 0.0 } else { (term - largest).exp() };
        sum += memory[share];
    }
    let scale = if sum > 0.0 { 1.0 / sum } else { 0.0 };
    memory[shares].iter_mut().for_each(|share| *share *= scale);
    largest + sum.ln()
}

impl Tape {
    fn values(&self, operands: &Range<u32>, memory: &[f64]) -> SmallVec<[f64; 8]> {
        self.slots[span(operands)].iter().map(|&slot| memory[slot as usize]).collect()
    }

    #[inline(always)]
    pub fn forward(&self, table: &[Slot], memory: &mut [f64], calls: &mut [Call]) {
        for step in &self.steps {
            let at = |slot: Slot| memory[slot as usize];
            let (out, value) = match *step {
                Step::Linear { out, offset, ref parts } => {
                    let parts = self.weights[span(parts)].iter().zip(&self.slots[span(parts)]);
                    (out, parts.fold(offset, |sum, (weight, &slot)| sum + weight * at(slot)))
                }
                Step::AddRun { out, first, ref weights } => {
                    (out, at(out) + lanes::dot(&self.weights[span(weights)], &memory[first as usize..]))
                }
                Step::Mul { out, a, b } => (out, times(at(a), at(b))),
                Step::Unary { out, op, x } => (out, op.apply(at(x))),
                Step::Binary { out, op, a, b } => (out, op.apply(at(a), at(b))),
                Step::IfElse { out, condition, .. } if at(condition).is_nan() => (out, f64::NAN),
                Step::IfElse { out, condition, then, otherwise } => {
                    (out, at(if at(condition) != 0.0 { then } else { otherwise }))
                }
                Step::Pick { out, index, ref options } => {
                    (out, picked(&table[span(options)], at(index)).map_or(f64::NAN, |slot| memory[slot]))
                }
                Step::LogSumExp { out, ref terms } => (out, log_sum_exp(&self.slots[span(terms)], out, memory)),
                Step::OfFamily { out, op, ref operands } => {
                    (out, of_family(op, &self.values(operands, memory), &mut []))
                }
                Step::Call { ref out, call, ref inputs, changing } => {
                    let (call, slots) = (&mut calls[call as usize], &self.slots[span(inputs)]);
                    if call.input.is_empty() {
                        call.input.resize(changing, 0.0);
                        call.input.extend(slots[changing..].iter().map(|&slot| at(slot)));
                        call.evaluator.hold_from(changing);
                    }
                    let (run, rest) = call.split(&slots[..changing]);
                    let (of_run, of_rest) = call.input.split_at_mut(run.len());
                    of_run.copy_from_slice(&memory[run]);
                    of_rest.iter_mut().zip(rest).for_each(|(input, &slot)| *input = at(slot));
                    call.evaluator.apply(&call.input, &mut memory[span(out)]);
                    continue;
                }
            };
            memory[out as usize] = value;
        }
    }

    #[inline(always)]
    pub fn reverse(&self, table: &[Slot], memory: &[f64], adjoints: &mut [f64], calls: &mut [Call]) {
        let at = |slot: Slot| memory[slot as usize];
        let pass = |adjoints: &mut [f64], from: Slot, to: Slot, slope: f64| {
            adjoints[to as usize] += times(adjoints[from as usize], slope);
        };
        for step in self.steps.iter().rev() {
            match *step {
                Step::Linear { out, ref parts, .. } => {
                    let adjoint = adjoints[out as usize];
                    for (weight, &slot) in self.weights[span(parts)].iter().zip(&self.slots[span(parts)]) {
                        adjoints[slot as usize] += weight * adjoint;
                    }
                }
                Step::AddRun { out, first, ref weights } => {
                    let (adjoint, weights) = (Rows::Same(adjoints[out as usize]), &self.weights[span(weights)]);
                    lanes::add_product(&mut adjoints[first as usize..][..weights.len()], adjoint, Rows::Each(weights));
                }
                Step::Mul { out, a, b } => {
                    pass(adjoints, out, a, at(b));
                    pass(adjoints, out, b, at(a));
                }
                Step::Unary { out, op, x } => pass(adjoints, out, x, op.slope(at(x), at(out))),
                Step::Binary { out, op, a, b } => {
                    let (by_a, by_b) = op.slopes(at(a), at(b), at(out));
                    pass(adjoints, out, a, by_a);
                    pass(adjoints, out, b, by_b);
                }
                Step::IfElse { out, condition, then, otherwise } => {
                    pass(adjoints, out, if at(condition) != 0.0 { then } else { otherwise }, 1.0);
                }
                Step::Pick { out, index, ref options } => {
                    if let Some(slot) = picked(&table[span(options)], at(index)) {
                        pass(adjoints, out, slot as Slot, 1.0);
                    }
                }
                Step::LogSumExp { out, ref terms } => {
                    for (&slot, &share) in self.slots[span(terms)].iter().zip(&memory[out as usize + 1..]) {
                        pass(adjoints, out, slot, share);
                    }
                }
                Step::OfFamily { out, op, ref operands } => {
                    let (values, mut slopes) = (self.values(operands, memory), [0.0; 6]);
                    of_family(op, &values, &mut slopes[..values.len()]);
                    self.slots[span(operands)]
                        .iter()
                        .zip(slopes)
                        .for_each(|(&slot, slope)| pass(adjoints, out, slot, slope));
                }
                Step::Call { ref out, call, ref inputs, changing } => {
                    let (run, rest) = calls[call as usize].split(&self.slots[span(inputs)][..changing]);
                    let Call { evaluator, input, input_adjoint, .. } = &mut calls[call as usize];
                    input_adjoint.resize(input.len(), 0.0);
                    input_adjoint[..changing].fill(0.0);
                    evaluator.pull_back(input, &memory[span(out)], &adjoints[span(out)], input_adjoint);
                    let (of_run, of_rest) = input_adjoint.split_at(run.len());
                    polya_math::dense::add_scaled(&mut adjoints[run], 1.0, of_run);
                    for (&slot, adjoint) in rest.iter().zip(of_rest) {
                        adjoints[slot as usize] += *adjoint;
                    }
                }
            }
        }
    }
}
