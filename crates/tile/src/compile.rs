//! Turns terms into a program: gives kept nodes their slots, and writes batches and tapes in order.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use polya_graph::{ArrayOperation, Binary, Graph, Op, Term, UnknownId};
use rustc_hash::FxHashMap;

use crate::batch::Batch;
use crate::buffer::LANES;
use crate::emit::emit_batch;
use crate::layout::Layout;
use crate::order::better_order;
use crate::tape::{Slot, Step, Tape};

/// Always holds zero.
const ZERO_SLOT: Slot = 0;
/// The varying unknowns come next, in the order given.
pub const FIRST_INPUT: usize = 8;
const SHORTEST_RUN: usize = 8;
/// No node is placed there.
const UNPLACED: Slot = ZERO_SLOT;

pub(crate) enum Stage {
    Tape(Tape),
    Batch(Batch),
}

/// Compiled terms. Some of their unknowns *vary*: what depends only on the others is computed once for many values.
#[derive(Default)]
pub struct Program {
    pub(crate) varying: usize,
    /// The other unknowns, whose slots follow.
    pub(crate) fixed: Vec<UnknownId>,
    pub(crate) fixed_stages: Vec<Stage>,
    pub(crate) varying_stages: Vec<Stage>,
    pub(crate) outputs: Vec<Slot>,
    pub(crate) constants: Vec<(Slot, f64)>,
    /// The options of picks.
    pub(crate) table: Vec<Slot>,
    pub(crate) operations: Vec<Arc<dyn ArrayOperation>>,
    pub(crate) slots: usize,
    cost: f64,
}

impl Program {
    /// Computes scalar `outputs`.
    pub fn new(graph: &Graph, outputs: &[Term], varying: &[UnknownId]) -> Arc<Program> {
        let layout = Layout::new(graph, outputs, None, varying);
        let mut compiler = Compiler::new(graph, &layout, varying, false);
        compiler.program.outputs = outputs.iter().map(|&output| compiler.slot(output)).collect();
        Arc::new(compiler.program)
    }

    /// Computes `total` and its gradient by the varying unknowns.
    pub fn with_gradient(graph: &Graph, total: Term, varying: &[UnknownId]) -> Arc<Program> {
        let (offset, parts) = graph.parts(total);
        let layout = match graph.numbers(total) {
            [_, weights @ ..] => Layout::new(graph, graph.operands(total), Some(weights), varying),
            [] => Layout::new(graph, &[total], Some(&[Term::ONE]), varying),
        };
        let mut compiler = Compiler::new(graph, &layout, varying, true);
        let in_memory = parts.filter_map(|(weight, part)| Some((compiler.placed(part)?, weight))).collect();
        let out = compiler.new_slots(1);
        compiler.linear(out, offset, in_memory, true);
        compiler.program.outputs = vec![out];
        Arc::new(compiler.program)
    }

    /// About how many simple operations one evaluation takes, reverse pass included; some four make a nanosecond.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// The unknowns that are read without varying, in no order.
    pub fn fixed(&self) -> &[UnknownId] {
        &self.fixed
    }
}

pub(crate) struct Compiler<'a> {
    pub graph: &'a Graph,
    pub layout: &'a Layout,
    program: Program,
    slots: Vec<Slot>,
    constants: FxHashMap<Term, Slot>,
    lists: FxHashMap<Term, Range<u32>>,
}

impl<'a> Compiler<'a> {
    fn new(graph: &'a Graph, layout: &'a Layout, varying: &[UnknownId], differentiates: bool) -> Compiler<'a> {
        let program =
            Program { varying: varying.len(), fixed: layout.fixed.clone(), slots: FIRST_INPUT, ..Program::default() };
        let slots = vec![UNPLACED; layout.node_count()];
        let mut compiler =
            Compiler { graph, layout, program, slots, constants: FxHashMap::default(), lists: FxHashMap::default() };
        for &id in varying.iter().chain(&layout.fixed) {
            let slot = compiler.new_slots(1);
            compiler.place(graph.unknown(id), slot);
        }
        for group in &layout.groups {
            if !group.batched {
                group.rows.iter().for_each(|&row| _ = compiler.scalar(row));
                continue;
            }
            let order = better_order(&compiler, &group.rows);
            let ordered = |terms: &'a [Term]| match &order {
                Some(order) => order.iter().map(|&place| terms[place as usize]).collect(),
                None => Cow::Borrowed(terms),
            };
            let (rows, weights) = (ordered(&group.rows), group.weights.as_deref().map(ordered));
            if weights.is_none() {
                compiler.program.slots = compiler.program.slots.next_multiple_of(LANES);
                let first = compiler.new_slots(rows.len().next_multiple_of(LANES));
                (first..).zip(rows.iter()).for_each(|(slot, &row)| compiler.place(row, slot));
            }
            let batch = emit_batch(&mut compiler, &rows, weights.as_deref(), differentiates && group.varies);
            compiler.charge(group.varies, batch.cost());
            compiler.stages(group.varies).push(Stage::Batch(batch));
        }
        compiler
    }

    fn charge(&mut self, varies: bool, cost: f64) {
        if varies || self.program.varying == 0 {
            self.program.cost += cost;
        }
    }

    fn stages(&mut self, varies: bool) -> &mut Vec<Stage> {
        if varies { &mut self.program.varying_stages } else { &mut self.program.fixed_stages }
    }

    fn tape(&mut self, varies: bool) -> &mut Tape {
        let stages = self.stages(varies);
        if !matches!(stages.last(), Some(Stage::Tape(_))) {
            stages.push(Stage::Tape(Tape::default()));
        }
        let Some(Stage::Tape(tape)) = stages.last_mut() else { unreachable!("a tape was just added") };
        tape
    }

    fn new_slots(&mut self, count: usize) -> Slot {
        self.program.slots += count;
        (self.program.slots - count) as Slot
    }

    fn place(&mut self, term: Term, slot: Slot) {
        polya_watch::poll(8);
        if let Some(place) = term.node().and_then(|node| self.slots.get_mut(node)) {
            *place = slot;
        }
    }

    pub fn placed(&self, term: Term) -> Option<Slot> {
        Some(self.slots[term.node()?]).filter(|&slot| slot != UNPLACED)
    }

    /// Where a constant or a kept node is.
    pub fn slot(&mut self, term: Term) -> Slot {
        if let Some(node) = term.node() {
            return self.slots[node];
        }
        *self.constants.entry(term).or_insert_with(|| {
            self.program.constants.push((self.program.slots as Slot, term.value()));
            self.program.slots += 1;
            self.program.slots as Slot - 1
        })
    }

    /// Where a list's slots are in the program's table.
    pub fn options(&mut self, list: Term) -> Range<u32> {
        if let Some(known) = self.lists.get(&list) {
            return known.clone();
        }
        let start = self.program.table.len() as u32;
        for &option in self.graph.operands(list) {
            let slot = self.slot(option);
            self.program.table.push(slot);
        }
        self.lists.entry(list).or_insert(start..self.program.table.len() as u32).clone()
    }

    fn scalar_operand(&mut self, term: Term) -> Slot {
        if self.layout.is_leaf(term) { self.slot(term) } else { self.scalar(term) }
    }

    fn scalar_operands(&mut self, terms: &[Term], varies: bool) -> Range<u32> {
        let slots: Vec<Slot> = terms.iter().map(|&term| self.scalar_operand(term)).collect();
        let tape = self.tape(varies);
        tape.slots.extend(&slots);
        tape.weights.resize(tape.slots.len(), 0.0);
        (tape.slots.len() - slots.len()) as u32..tape.slots.len() as u32
    }

    /// Writes a node, and those computed inside it, to the tape.
    fn scalar(&mut self, term: Term) -> Slot {
        let (graph, varies) = (self.graph, self.layout.varies(term));
        let (operands, op) = (graph.operands(term), graph.op(term));
        let out = match op {
            Some(Op::List) => return ZERO_SLOT,
            Some(Op::Label) => self.slot(Term::NAN),
            Some(Op::Output) => self.slot(operands[0]) + operands[1].value() as Slot,
            Some(Op::Call) => self.new_slots(graph.called(term).0.output_len()),
            Some(Op::LogSumExp) => self.new_slots(1 + operands.len()),
            _ => self.new_slots(1),
        };
        self.place(term, out);
        let mut operand = |position: usize| self.scalar_operand(operands[position]);
        let (step, cost) = match op {
            Some(Op::Linear) => {
                let (offset, parts) = graph.parts(term);
                let parts = parts.map(|(weight, part)| (self.scalar_operand(part), weight)).collect();
                self.linear(out, offset, parts, varies);
                return out;
            }
            Some(Op::Unary(op)) => (Step::Unary { out, op, x: operand(0) }, 40.0),
            Some(Op::Binary(Binary::Mul)) => (Step::Mul { out, a: operand(0), b: operand(1) }, 15.0),
            Some(Op::Binary(op)) => (Step::Binary { out, op, a: operand(0), b: operand(1) }, 30.0),
            Some(Op::IfElse) => {
                (Step::IfElse { out, condition: operand(0), then: operand(1), otherwise: operand(2) }, 15.0)
            }
            Some(Op::Pick) => (Step::Pick { out, index: operand(0), options: self.options(operands[1]) }, 20.0),
            Some(Op::LogSumExp) => {
                (Step::LogSumExp { out, terms: self.scalar_operands(operands, varies) }, 50.0 * operands.len() as f64)
            }
            Some(op @ (Op::LogDensity(_) | Op::LogInterval(_) | Op::Quantile(_))) => {
                (Step::OfFamily { out, op, operands: self.scalar_operands(operands, varies) }, 800.0)
            }
            Some(Op::Call) => {
                let (operation, inputs) = graph.called(term);
                let (call, out) = (self.program.operations.len() as u32, out..out + operation.output_len() as Slot);
                self.program.operations.push(operation.clone());
                let last_changing = inputs.iter().rposition(|&input| self.layout.varies(input) == varies);
                let changing = last_changing.map_or(0, |last| last + 1);
                let step = Step::Call { out, call, inputs: self.scalar_operands(inputs, varies), changing };
                (step, operation.cost_holding(if varies { changing } else { inputs.len() }))
            }
            _ => return out,
        };
        self.charge(varies, cost);
        self.tape(varies).steps.push(step);
        out
    }

    fn linear(&mut self, out: Slot, offset: f64, mut parts: Vec<(Slot, f64)>, varies: bool) {
        parts.sort_by_key(|part| part.0);
        let (runs, rest): (Vec<_>, Vec<_>) =
            parts.chunk_by(|a, b| a.0 + 1 == b.0).partition(|run| run.len() >= SHORTEST_RUN);
        let scattered = rest.concat();
        self.charge(varies, (15 + 40 * runs.len() + parts.len() + 5 * scattered.len()) as f64);
        let tape = self.tape(varies);
        let append = |tape: &mut Tape, parts: &[(Slot, f64)]| {
            tape.slots.extend(parts.iter().map(|part| part.0));
            tape.weights.extend(parts.iter().map(|part| part.1));
            (tape.slots.len() - parts.len()) as u32..tape.slots.len() as u32
        };
        let parts = append(tape, &scattered);
        tape.steps.push(Step::Linear { out, offset, parts });
        for run in runs {
            let weights = append(tape, run);
            tape.steps.push(Step::AddRun { out, first: run[0].0, weights });
        }
    }
}
