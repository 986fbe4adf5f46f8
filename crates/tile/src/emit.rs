//! Writes a batch's instructions: the forward ones from its rows' common shape, and the reverse ones from those.

use polya_graph::{Binary, Op, Term, Unary};
use rustc_hash::FxHashMap;

use crate::batch::{Batch, Destination, TILE};
use crate::buffer::Buffer;
use crate::compile::Compiler;
use crate::instruction::{Instruction, Leaf, Register, Source};
use crate::interpolation::TABLE_LEN;
use crate::sparse::Sparse;
use crate::tape::Slot;

/// A slot that one in this many of a sum's rows read gets a column of its own.
const DENSE_SHARE: usize = 2;
/// Slots are read as runs, and not gathered, if the runs are this long on average.
const LONG_RUN: usize = 16;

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

/// With `weights`, the rows add into the total.
pub fn emit_batch(compiler: &mut Compiler, rows: &[Term], weights: Option<&[Term]>, differentiates: bool) -> Batch {
    let unset = Source::Constant(0.0);
    let (columns, forward, reverse, destination) = (Vec::new(), Vec::new(), Vec::new(), Destination::Total(unset));
    let batch = Batch {
        rows: rows.len(),
        columns,
        forward,
        reverse,
        registers: 0,
        kept: Vec::new(),
        result: unset,
        destination,
        sums_result: false,
    };
    let mut emitter = Emitter { compiler, batch, differentiates };
    let value = emitter.node(rows);
    emitter.batch.result = value.source;
    emitter.batch.destination = match weights {
        Some(weights) => Destination::Total(emitter.constants(weights.iter().map(|weight| weight.value()))),
        None => Destination::Run(emitter.compiler.slot(rows[0])),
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
        // The last instruction accumulates, in a register that no other has taken.
        emitter.batch.registers += 1;
    }
    emitter.batch.kept = emitter.batch.registers_to_keep();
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
            let runs = slots.chunk_by(|a, b| a == b).count().min(slots.chunk_by(|a, b| a + 1 == *b).count());
            let instruction = if LONG_RUN * runs <= slots.len() {
                let sparse = Sparse::new(slots.len(), |row| std::iter::once((1.0, slots[row]))).map(Box::new);
                Instruction::Linear { offset: Source::Constant(0.0), dense: Vec::new(), products: Vec::new(), sparse }
            } else {
                Instruction::Gather { slots }
            };
            (Source::Register(self.forward(instruction, 0)), Leaf::ReadBy(position))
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
            (Op::Binary(op), &[a, b]) if matches!(op, Binary::Mul | Binary::WrittenMul) || op.compares() => {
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
            (Op::LogInterval(_), _) if self.can_interpolate(rows[0], &sources) => {
                let instruction = Instruction::Interpolated { op, operands: sources };
                let out = self.forward(instruction, count + TABLE_LEN.div_ceil(TILE));
                (out, after(out + 1))
            }
            _ => {
                let out = self.forward(Instruction::OfFamily { op, operands: sources, slopes }, count);
                (out, after(out + 1))
            }
        };
        let operands = derivatives.into_iter().zip(operands).filter(|pair| pair.1.has_adjoint()).collect();
        Value { source: Source::Register(out), leaf: None, operands }
    }

    /// Whether many rows differ in just one operand. Only a batch that varies has registers that no other overwrites.
    fn can_interpolate(&self, row: Term, operands: &[Source]) -> bool {
        let differing = operands.iter().filter(|source| !matches!(source, Source::Constant(_) | Source::Slot(_)));
        self.batch.rows >= TILE && self.compiler.layout.varies(row) && differing.count() == 1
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
        let common = self.common_leaves(rows);
        let runs = self.runs_of_leaves(rows, &common, &mut parts);
        let (sparse, sparse_varies) = self.other_leaves(rows, &common, &runs);
        parts.extend(self.columns_of(rows, &common));
        let (mut dense, mut products) = (Vec::new(), Vec::new());
        for (weights, value) in &parts {
            match (*weights, value.source) {
                (Source::Column(column), Source::Slot(slot)) => dense.push((column, slot)),
                product => products.push(product),
            }
        }
        parts.retain(|part| part.1.has_adjoint());
        let leaf = Some(Leaf::ReadBy(self.batch.forward.len()));
        let source = Source::Register(self.forward(Instruction::Linear { offset, dense, products, sparse }, 0));
        if sparse_varies && self.differentiates {
            parts.push((Source::Constant(1.0), Value { source, leaf, operands: Vec::new() }));
        }
        Value { source, leaf: None, operands: parts }
    }

    /// The parts in memory that most of the rows' sums have, in order. A sample of the rows is enough to find them.
    fn common_leaves(&self, rows: &[Term]) -> Vec<Term> {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let sample = rows.iter().step_by(1 + 2 * (rows.len() / 2000));
        let enough = (sample.len() / DENSE_SHARE).max(4);
        let mut counts = FxHashMap::<Term, usize>::default();
        for &leaf in sample.flat_map(|&row| graph.operands(row)).filter(|&&part| layout.is_leaf(part)) {
            *counts.entry(leaf).or_default() += 1;
        }
        let mut common: Vec<Term> = counts.into_iter().filter(|count| count.1 >= enough).map(|count| count.0).collect();
        common.sort_unstable();
        common
    }

    /// Each common leaf's column of weights, with its value.
    fn columns_of(&mut self, rows: &[Term], common: &[Term]) -> Vec<(Source, Value)> {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let mut columns: Vec<Buffer> = common.iter().map(|_| Buffer::zeros(rows.len())).collect();
        for (row, &term) in rows.iter().enumerate().filter(|_| !common.is_empty()) {
            for (weight, part) in graph.parts(term).1 {
                if let Ok(column) = common.binary_search(&part) {
                    columns[column][row] = weight;
                }
            }
        }
        let column = |(weights, &leaf): (Buffer, &Term)| {
            let slot = self.compiler.slot(leaf);
            (self.column(weights), self.load(vec![slot], layout.varies(leaf)))
        };
        columns.into_iter().zip(common).map(column).collect()
    }

    /// Adds to `parts` the runs of slots of which each row reads the next, and returns where they start.
    fn runs_of_leaves(&mut self, rows: &[Term], common: &[Term], parts: &mut Vec<(Source, Value)>) -> Vec<Slot> {
        let (graph, layout) = (self.compiler.graph, self.compiler.layout);
        let mut starts = Vec::new();
        for &first in graph.operands(rows[0]) {
            let slot = |leaf: Term| {
                self.compiler.placed(leaf).filter(|_| layout.is_leaf(leaf) && common.binary_search(&leaf).is_err())
            };
            let Some(start) = slot(first) else { continue };
            let part = |(own, &row): (Slot, &Term)| graph.parts(row).1.find(|part| slot(part.1) == Some(own));
            if let Some(run) = (start..).zip(rows).map(part).collect::<Option<Vec<(f64, Term)>>>() {
                let value =
                    self.load((start..).take(rows.len()).collect(), run.iter().any(|part| layout.varies(part.1)));
                parts.push((self.constants(run.iter().map(|part| part.0)), value));
                starts.push(start);
            }
        }
        starts
    }

    /// The matrix of the other parts in memory, and whether any of them varies.
    fn other_leaves(&self, rows: &[Term], common: &[Term], runs: &[Slot]) -> (Option<Box<Sparse>>, bool) {
        let (compiler, varies) = (&*self.compiler, &std::cell::Cell::new(false));
        let entries = |row: usize| {
            let parts = compiler.graph.parts(rows[row]).1;
            let others =
                parts.filter(|(_, part)| compiler.layout.is_leaf(*part) && common.binary_search(part).is_err());
            others.filter_map(move |(weight, leaf)| {
                let slot =
                    compiler.placed(leaf).filter(|&slot| runs.iter().all(|start| start + row as Slot != slot))?;
                varies.set(varies.get() || compiler.layout.varies(leaf));
                Some((weight, slot))
            })
        };
        (Sparse::new(rows.len(), entries).map(Box::new), varies.get())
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
