//! Writes a batch's instructions: the forward ones from its rows' common shape, and the reverse ones from those.

use polya_graph::{Binary, Op, Term, Unary};
use rustc_hash::FxHashMap;

use crate::batch::{Batch, Destination};
use crate::buffer::Buffer;
use crate::compile::{Compiler, ZERO_SLOT};
use crate::instruction::{Instruction, Leaf, Register, Source};
use crate::layout::Group;
use crate::tape::Slot;

/// A slot that this share of a sum's rows read gets a column of its own, which is far cheaper than a gather.
const DENSE_SHARE: usize = 8;

/// A forward value, and where its adjoint goes.
struct Value {
    source: Source,
    leaf: Option<Leaf>,
    /// Each operand that varies, with the derivative by it.
    operands: Vec<(Source, Value)>,
}

impl Value {
    fn fixed(source: Source) -> Value {
        Value { source, leaf: None, operands: Vec::new() }
    }

    fn has_adjoint(&self) -> bool {
        self.leaf.is_some() || !self.operands.is_empty()
    }
}

struct Emitter<'a, 'b> {
    compiler: &'a mut Compiler<'b>,
    batch: Batch,
    differentiates: bool,
}

pub fn emit_batch(compiler: &mut Compiler, group: &Group, differentiates: bool) -> Batch {
    let unset = Source::Constant(0.0);
    let (columns, forward, reverse, destination) = (Vec::new(), Vec::new(), Vec::new(), Destination::Total(unset));
    let batch = Batch {
        rows: group.rows.len(),
        columns,
        forward,
        reverse,
        registers: 0,
        result: unset,
        destination,
        sums_result: false,
    };
    let mut emitter = Emitter { compiler, batch, differentiates };
    let value = emitter.node(&group.rows);
    emitter.batch.result = value.source;
    emitter.batch.destination = match &group.weights {
        Some(weights) => Destination::Total(emitter.constants(weights.iter().map(|weight| weight.value()))),
        None => Destination::Run(emitter.compiler.slot(group.rows[0])),
    };
    emitter.batch.sums_result = matches!(emitter.batch.destination, Destination::Total(Source::Constant(_)))
        && matches!(
            emitter.batch.forward.last(),
            Some((_, Instruction::Unary { op: Unary::Softplus, slopes: true, .. } | Instruction::LogSumExp { .. }))
        );
    if value.has_adjoint() {
        let adjoint = match emitter.batch.destination {
            Destination::Total(weights) => weights,
            Destination::Run(_) => emitter.backward(Instruction::Adjoint),
        };
        emitter.pass_back(&value, adjoint, Source::Constant(1.0));
    }
    emitter.batch
}

impl Emitter<'_, '_> {
    /// Returns the result's register, having set aside `extra` more after it.
    fn forward(&mut self, instruction: Instruction, extra: usize) -> Register {
        let register = self.batch.registers as Register;
        self.batch.forward.push((register, instruction));
        self.batch.registers += 1 + extra;
        register
    }

    fn backward(&mut self, instruction: Instruction) -> Source {
        let register = self.batch.registers as Register;
        self.batch.registers += usize::from(!matches!(instruction, Instruction::Accumulate { .. }));
        self.batch.reverse.push((register, instruction));
        Source::Register(register)
    }

    fn column(&mut self, values: Buffer) -> Source {
        if values[..self.batch.rows].iter().all(|value| value.to_bits() == values[0].to_bits()) {
            return Source::Constant(values[0]);
        }
        self.batch.columns.push(values);
        Source::Column(self.batch.columns.len() as u32 - 1)
    }

    fn constants(&mut self, values: impl Iterator<Item = f64> + Clone) -> Source {
        if let Some(first) = values.clone().next().filter(|&first| values.clone().all(|value| value == first)) {
            return Source::Constant(first);
        }
        let mut column = Buffer::zeros(self.batch.rows);
        column.iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
        self.column(column)
    }

    fn load(&mut self, slots: Vec<Slot>, varies: bool) -> Value {
        let (source, leaf) = if slots.iter().all(|&slot| slot == slots[0]) {
            (Source::Slot(slots[0]), Leaf::Slot(slots[0]))
        } else if slots.is_sorted_by(|a, b| a + 1 == *b) {
            (Source::Run(slots[0]), Leaf::Run(slots[0]))
        } else {
            let position = self.batch.forward.len();
            (Source::Register(self.forward(Instruction::Gather { slots }, 0)), Leaf::ReadBy(position))
        };
        Value { source, leaf: (varies && self.differentiates).then_some(leaf), operands: Vec::new() }
    }

    fn operand(&mut self, rows: &[Term], position: usize) -> Value {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let terms: Vec<Term> = rows.iter().map(|&row| graph.operands(row)[position]).collect();
        if !layout.is_leaf(terms[0]) {
            self.node(&terms)
        } else if terms.iter().all(|term| term.is_constant()) {
            Value::fixed(self.constants(terms.iter().map(|term| term.value())))
        } else {
            let slots = terms.iter().map(|&term| self.compiler.slot(term)).collect();
            self.load(slots, terms.iter().any(|&term| layout.varies(term)))
        }
    }

    fn node(&mut self, rows: &[Term]) -> Value {
        let graph = self.compiler.graph;
        let op = match graph.op(rows[0]) {
            Some(Op::Linear) => return self.linear(rows),
            Some(Op::Pick) => return self.pick(rows),
            Some(op) => op,
            None => unreachable!("constants are leaves"),
        };
        let count = graph.operands(rows[0]).len();
        let operands: Vec<Value> = (0..count).map(|position| self.operand(rows, position)).collect();
        let sources: Vec<Source> = operands.iter().map(|operand| operand.source).collect();
        let slopes = operands.iter().any(Value::has_adjoint);
        let after =
            |first: Register| (0..count as Register).map(move |offset| Source::Register(first + offset)).collect();
        let (out, derivatives): (Register, Vec<Source>) = match (op, &sources[..]) {
            (Op::Unary(op @ Unary::Exp), &[x]) => {
                let out = self.forward(Instruction::Unary { op, x, slopes: false }, 0);
                (out, after(out))
            }
            (Op::Unary(op), &[x]) if op.rounds() || op.is_guard() => {
                (self.forward(Instruction::Unary { op, x, slopes: false }, 0), Vec::new())
            }
            (Op::Unary(op), &[x]) => {
                let out = self.forward(Instruction::Unary { op, x, slopes }, usize::from(slopes));
                (out, after(out + 1))
            }
            (Op::Binary(op), &[a, b]) if op == Binary::Mul || op.compares() => {
                let out = self.forward(Instruction::Binary { op, a, b, slopes: false }, 0);
                (out, if op.compares() { Vec::new() } else { vec![b, a] })
            }
            (Op::Binary(op), &[a, b]) => {
                let out = self.forward(Instruction::Binary { op, a, b, slopes }, 2);
                (out, after(out + 1))
            }
            (Op::IfElse, &[condition, then, otherwise]) => {
                let (zero, one) = (Source::Constant(0.0), Source::Constant(1.0));
                let mut choose = |then, otherwise| self.forward(Instruction::IfElse { condition, then, otherwise }, 0);
                let out = choose(then, otherwise);
                let mut taken = |then, otherwise| if slopes { Source::Register(choose(then, otherwise)) } else { zero };
                (out, vec![zero, taken(one, zero), taken(zero, one)])
            }
            (Op::LogSumExp, _) => {
                let out = self.forward(Instruction::LogSumExp { terms: sources }, 1 + count);
                (out, after(out + 2))
            }
            _ => {
                let out = self.forward(Instruction::OfFamily { op, operands: sources, slopes }, count);
                (out, after(out + 1))
            }
        };
        let operands = derivatives.into_iter().zip(operands).filter(|pair| pair.1.has_adjoint()).collect();
        Value { source: Source::Register(out), leaf: None, operands }
    }

    fn pick(&mut self, rows: &[Term]) -> Value {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let index = self.operand(rows, 0).source;
        let lists = rows.iter().map(|&row| graph.operands(row)[1]);
        let options = lists
            .clone()
            .map(|list| self.compiler.options(list))
            .map(|range| (range.start, range.len() as u32))
            .collect();
        let leaf = Some(Leaf::ReadBy(self.batch.forward.len()));
        let source = Source::Register(self.forward(Instruction::Pick { index, options }, 0));
        let varies = lists.clone().any(|list| layout.varies(list));
        Value { source, leaf: leaf.filter(|_| varies && self.differentiates), operands: Vec::new() }
    }

    fn linear(&mut self, rows: &[Term]) -> Value {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let offset = self.constants(rows.iter().map(|&row| graph.parts(row).0));
        let inner = |row: Term| graph.parts(row).1.filter(|part| !layout.is_leaf(part.1));
        let mut parts = Vec::new();
        for position in 0..inner(rows[0]).count() {
            let (weights, terms): (Vec<f64>, Vec<Term>) =
                rows.iter().filter_map(|&row| inner(row).nth(position)).unzip();
            parts.push((self.constants(weights.into_iter()), self.node(&terms)));
        }
        parts.extend(self.leaves(rows));
        let (mut dense, mut products) = (Vec::new(), Vec::new());
        for (weights, value) in &parts {
            match (*weights, value.source) {
                (Source::Column(column), Source::Slot(slot)) => dense.push((column, slot)),
                product => products.push(product),
            }
        }
        parts.retain(|part| part.1.has_adjoint());
        Value {
            source: Source::Register(self.forward(Instruction::Linear { offset, dense, products }, 0)),
            leaf: None,
            operands: parts,
        }
    }

    /// The parts of each row's sum that are in memory, as columns of weights and of values.
    fn leaves(&mut self, rows: &[Term]) -> Vec<(Source, Value)> {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let leaves = |row: Term| graph.parts(row).1.filter(|part| layout.is_leaf(part.1));
        // A sample of the rows is enough to find the common leaves.
        let sample = rows.iter().step_by(1 + 2 * (rows.len() / 2000));
        let (mut counts, enough) = (FxHashMap::<Term, usize>::default(), (sample.len() / DENSE_SHARE).max(4));
        for (_, leaf) in sample.flat_map(|&row| leaves(row)) {
            *counts.entry(leaf).or_default() += 1;
        }
        let mut common: Vec<Term> = counts.into_iter().filter(|count| count.1 >= enough).map(|count| count.0).collect();
        common.sort_unstable();
        let mut dense: Vec<Buffer> = common.iter().map(|_| Buffer::zeros(rows.len())).collect();
        let mut sparse: Vec<(Buffer, Vec<Slot>, bool)> = Vec::new();
        for (row, &term) in rows.iter().enumerate() {
            let mut filled = 0;
            for (weight, leaf) in leaves(term) {
                if let Ok(column) = common.binary_search(&leaf) {
                    dense[column][row] = weight;
                    continue;
                }
                if filled == sparse.len() {
                    // Rows with fewer leaves read zero, so their weight may be whatever keeps the column constant.
                    let mut weights = Buffer::zeros(rows.len());
                    weights.fill(if weight.is_finite() { weight } else { 0.0 });
                    sparse.push((weights, vec![ZERO_SLOT; rows.len()], false));
                }
                let (weights, slots, varies) = &mut sparse[filled];
                (weights[row], slots[row]) = (weight, self.compiler.slot(leaf));
                *varies |= layout.varies(leaf);
                filled += 1;
            }
        }
        let mut parts = Vec::new();
        for (weights, slots, varies) in sparse {
            parts.push((self.column(weights), self.load(slots, varies)));
        }
        for (weights, leaf) in dense.into_iter().zip(common) {
            let slot = self.compiler.slot(leaf);
            parts.push((self.column(weights), self.load(vec![slot], layout.varies(leaf))));
        }
        parts
    }

    /// Hands the adjoint `a * b` to a value's leaves.
    fn pass_back(&mut self, value: &Value, a: Source, b: Source) {
        if let Some(leaf) = value.leaf {
            self.backward(Instruction::Accumulate { leaf, a, b });
            return;
        }
        let adjoint = match (a, b) {
            (Source::Constant(a), Source::Constant(b)) => Source::Constant(a * b),
            (Source::Constant(1.0), other) | (other, Source::Constant(1.0)) => other,
            _ => self.backward(Instruction::Binary { op: Binary::Mul, a, b, slopes: false }),
        };
        for (slope, operand) in &value.operands {
            self.pass_back(operand, adjoint, *slope);
        }
    }
}
