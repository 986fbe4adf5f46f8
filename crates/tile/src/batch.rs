//! Rows of one shape, run a tile at a time.

use std::ops::Range;

use polya_graph::{Binary, Unary};

use crate::buffer::{Buffer, LANES};
use crate::instruction::{Instruction, Leaf, Register, Source};
use crate::lanes;
use crate::tape::Slot;
use crate::tile::Tile;

/// Rows in a tile: a regression's columns and registers then fit in the first-level cache.
pub const TILE: usize = 256;

pub enum Destination {
    Run(Slot),
    /// Each row adds into the total with this weight.
    Total(Source),
}

pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Buffer>,
    pub forward: Vec<(Register, Instruction)>,
    pub reverse: Vec<(Register, Instruction)>,
    pub registers: usize,
    pub result: Source,
    pub destination: Destination,
    /// Whether the last forward instruction gives the sum of its rows, which is cheaper than each of them.
    pub sums_result: bool,
}

impl Batch {
    fn stride(&self) -> usize {
        self.rows.min(TILE).next_multiple_of(LANES)
    }

    /// Whether each tile's registers must last until a later reverse pass.
    fn keeps_registers(&self) -> bool {
        !self.reverse.is_empty() && matches!(self.destination, Destination::Run(_))
    }

    pub fn scratch_len(&self) -> usize {
        self.registers * self.stride() * if self.keeps_registers() { self.rows.div_ceil(TILE) } else { 1 }
    }

    #[inline(always)]
    fn tile<'a, 'b>(
        &'a self,
        first: usize,
        table: &'a [Slot],
        memory: &'a [f64],
        scratch: &'b mut [f64],
    ) -> (Tile<'a>, &'b mut [f64]) {
        let (rows, stride) = (TILE.min(self.rows - first), self.stride());
        let registers = &mut scratch[if self.keeps_registers() { first * self.registers } else { 0 }..];
        (Tile { batch: self, table, memory, first, rows, len: rows.next_multiple_of(LANES), stride }, registers)
    }

    /// Returns the batch's share of the total. A batch that adds into the total also passes its adjoints back.
    #[inline(always)]
    pub fn forward(&self, table: &[Slot], memory: &mut [f64], adjoints: &mut [f64], scratch: &mut [f64]) -> f64 {
        let Destination::Run(start) = self.destination else {
            return self.add_up(0..self.rows, table, memory, adjoints, scratch);
        };
        let Source::Register(result) = self.result else { unreachable!("every node is computed into a register") };
        for first in (0..self.rows).step_by(TILE) {
            let (tile, registers) = self.tile(first, table, memory, scratch);
            tile.run(&self.forward, registers, adjoints);
            let (rows, from) = (tile.rows, result as usize * tile.stride);
            memory[start as usize + first..][..rows].copy_from_slice(&registers[from..][..rows]);
        }
        0.0
    }

    /// What some tiles of a batch add into the total, with their adjoints passed back.
    #[inline(always)]
    pub fn add_up(
        &self,
        rows: Range<usize>,
        table: &[Slot],
        memory: &[f64],
        adjoints: &mut [f64],
        scratch: &mut [f64],
    ) -> f64 {
        let (Destination::Total(weights), mut total) = (&self.destination, 0.0) else { return 0.0 };
        for first in rows.step_by(TILE) {
            let (tile, registers) = self.tile(first, table, memory, scratch);
            let sum = tile.run(&self.forward, registers, adjoints);
            let weights = tile.get(*weights, registers);
            total += match self.sums_result {
                true => weights.at(0) * sum,
                false => lanes::sum_of_products(tile.rows, weights, tile.get(self.result, registers)),
            };
            tile.run(&self.reverse, registers, adjoints);
        }
        total
    }

    /// One more than the last slot whose adjoint it adds to.
    pub fn adjoint_reach(&self, table: &[Slot]) -> usize {
        let last = |instruction: &Instruction| match *instruction {
            Instruction::Accumulate { leaf: Leaf::Slot(slot), .. } => Some(slot),
            Instruction::Accumulate { leaf: Leaf::Run(start), .. } => Some(start + self.rows as Slot),
            Instruction::Accumulate { leaf: Leaf::ReadBy(position), .. } => match &self.forward[position].1 {
                Instruction::Gather { slots } => slots.iter().copied().max(),
                _ => table.iter().copied().max(),
            },
            _ => None,
        };
        self.reverse.iter().filter_map(|entry| last(&entry.1)).max().map_or(0, |last| last as usize + 1)
    }

    #[inline(always)]
    pub fn reverse(&self, table: &[Slot], memory: &[f64], adjoints: &mut [f64], scratch: &mut [f64]) {
        if self.keeps_registers() {
            for first in (0..self.rows).step_by(TILE) {
                let (tile, registers) = self.tile(first, table, memory, scratch);
                tile.run(&self.reverse, registers, adjoints);
            }
        }
    }

    pub fn cost(&self) -> f64 {
        let per_row = |instruction: &Instruction| match instruction {
            Instruction::Linear { dense, products, .. } => 0.5 * (1 + dense.len() + products.len()) as f64,
            Instruction::Gather { .. } | Instruction::Accumulate { leaf: Leaf::ReadBy(_), .. } => 2.5,
            Instruction::Pick { .. } => 6.0,
            Instruction::Unary { op: Unary::Square, .. } => 0.5,
            Instruction::Unary { .. } => 4.0,
            Instruction::LogSumExp { terms } => 4.0 + 4.0 * terms.len() as f64,
            Instruction::Binary { op: Binary::Pow, .. } => 100.0,
            Instruction::OfFamily { .. } => 800.0,
            _ => 0.5,
        };
        self.forward.iter().chain(&self.reverse).map(|entry| 30.0 + self.rows as f64 * per_row(&entry.1)).sum()
    }
}
