//! A program with the memory to run in.

use std::ops::Range;
use std::sync::Arc;

use crate::buffer::{Buffer, LANES};
use crate::compile::{FIRST_INPUT, Program, Stage};
use crate::lanes::simd;
use crate::parts::{self, Part};
use crate::tape::Call;

pub struct Evaluator {
    program: Arc<Program>,
    memory: Memory,
    outputs: Vec<f64>,
    loaded: bool,
}

struct Memory {
    values: Buffer,
    adjoints: Buffer,
    /// The registers of each varying stage, after those that the fixed stages share.
    scratch: Buffer,
    places: Vec<Range<usize>>,
    /// For each varying stage.
    parts: Vec<Vec<Part>>,
    calls: Vec<Call>,
}

// Lanes that one instruction set stores and another loads in other widths would stall the processor.
simd! {
    fn forward_of(evaluator: &mut Evaluator, varying: &[f64]) {
        evaluator.forward(varying);
    }

    fn gradient_of(evaluator: &mut Evaluator, varying: &[f64], gradient: &mut [f64]) -> f64 {
        evaluator.forward_and_reverse(varying, gradient)
    }
}

impl Clone for Evaluator {
    /// The copy has nothing loaded.
    fn clone(&self) -> Evaluator {
        Evaluator::new(self.program.clone())
    }
}

impl Evaluator {
    pub fn new(program: Arc<Program>) -> Evaluator {
        let scratch_len = |stage: &Stage| if let Stage::Batch(batch) = stage { batch.scratch_len() } else { 0 };
        let mut end = program.fixed_stages.iter().map(scratch_len).max().unwrap_or(0);
        let mut places = Vec::new();
        for len in program.varying_stages.iter().map(scratch_len) {
            places.push(end..end + len);
            end += len;
        }
        // The last rows of a run are read with their padding.
        let mut values = Buffer::zeros(program.slots + LANES);
        for &(slot, value) in &program.constants {
            values[slot as usize] = value;
        }
        let call = |operation: &Arc<dyn polya_graph::ArrayOperation>| Call {
            evaluator: operation.clone().evaluator(),
            input: Vec::new(),
            input_adjoint: Vec::new(),
            run: None,
        };
        let (adjoints, calls) = (Buffer::zeros(values.len()), program.operations.iter().map(call).collect());
        let split = |stage: &Stage| match stage {
            Stage::Batch(batch) => parts::parts(batch, &program.table),
            _ => Vec::new(),
        };
        let parts = program.varying_stages.iter().map(split).collect();
        let memory = Memory { values, adjoints, scratch: Buffer::zeros(end), places, parts, calls };
        Evaluator { outputs: vec![0.0; program.outputs.len()], program, memory, loaded: false }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Takes the unknowns that do not vary from `state`, by number. Returns whether any differs from the last load.
    pub fn load(&mut self, state: &[f64]) -> bool {
        let (program, memory) = (&*self.program, &mut self.memory);
        let mut changed = !std::mem::replace(&mut self.loaded, true);
        for (slot, &id) in memory.values[FIRST_INPUT + program.varying..].iter_mut().zip(&program.fixed) {
            changed |= *slot != state[id as usize];
            *slot = state[id as usize];
        }
        if changed {
            polya_watch::poll(program.slots / 8);
            memory.calls.iter_mut().for_each(|call| call.input.clear());
            for stage in &program.fixed_stages {
                match stage {
                    Stage::Tape(tape) => tape.forward(&program.table, &mut memory.values, &mut memory.calls),
                    Stage::Batch(batch) => {
                        _ = batch.forward(&program.table, &mut memory.values, &mut [], &mut memory.scratch)
                    }
                }
            }
        }
        changed
    }

    /// See [`polya_graph::ArrayEvaluator::ration`]. A clone has no ration.
    pub fn ration(&mut self, times: f64) {
        self.memory.calls.iter_mut().for_each(|call| call.evaluator.ration(times));
    }

    /// The outputs of a program in which nothing varies.
    pub fn run(&mut self, state: &[f64]) -> &[f64] {
        self.load(state);
        self.evaluate(&[])
    }

    /// The outputs at these values of the varying unknowns.
    pub fn evaluate(&mut self, varying: &[f64]) -> &[f64] {
        forward_of(self, varying);
        let values = &self.memory.values[..];
        self.outputs.iter_mut().zip(&self.program.outputs).for_each(|(output, &slot)| *output = values[slot as usize]);
        &self.outputs
    }

    /// The total of a program made with a gradient, and that gradient.
    pub fn gradient(&mut self, varying: &[f64], gradient: &mut [f64]) -> f64 {
        gradient_of(self, varying, gradient)
    }

    #[inline(always)]
    fn forward_and_reverse(&mut self, varying: &[f64], gradient: &mut [f64]) -> f64 {
        self.memory.adjoints.fill(0.0);
        let fused = self.forward(varying);
        let (program, memory) = (&*self.program, &mut self.memory);
        let (values, adjoints, total) = (&memory.values[..], &mut memory.adjoints[..], program.outputs[0] as usize);
        adjoints[total] = 1.0;
        for (stage, place) in program.varying_stages.iter().zip(&memory.places).rev() {
            match stage {
                Stage::Tape(tape) => tape.reverse(&program.table, values, adjoints, &mut memory.calls),
                Stage::Batch(batch) => {
                    batch.reverse(&program.table, values, adjoints, &mut memory.scratch[place.clone()])
                }
            }
        }
        gradient.copy_from_slice(&adjoints[FIRST_INPUT..][..gradient.len()]);
        fused + values[total]
    }

    /// Returns what the batches add straight into the total.
    #[inline(always)]
    fn forward(&mut self, varying: &[f64]) -> f64 {
        polya_watch::poll(self.program.cost() as usize);
        let (program, memory) = (&*self.program, &mut self.memory);
        let (values, adjoints) = (&mut memory.values[..], &mut memory.adjoints[..]);
        values[FIRST_INPUT..][..program.varying].copy_from_slice(varying);
        let mut fused = 0.0;
        for ((stage, place), parts) in program.varying_stages.iter().zip(&memory.places).zip(&mut memory.parts) {
            match stage {
                Stage::Batch(batch) if !parts.is_empty() => {
                    fused += parts::add_up(batch, parts, &program.table, values, adjoints)
                }
                Stage::Tape(tape) => tape.forward(&program.table, values, &mut memory.calls),
                Stage::Batch(batch) => {
                    fused += batch.forward(&program.table, values, adjoints, &mut memory.scratch[place.clone()])
                }
            }
        }
        fused
    }
}
