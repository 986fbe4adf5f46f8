//! Rows of one shape, run a tile at a time.

use std::ops::Range;

use polya_graph::{Binary, Unary};

use crate::buffer::{Buffer, LANES};
use crate::inline;
use crate::instruction::{Instruction, Leaf, Register, Source};
use crate::tape::Slot;
use crate::tile::{Tile, run};

/// Rows in a tile: a regression's columns and registers then fit in the first-level cache.
pub const TILE: usize = 256;

pub enum Destination {
    /// These slots are padded to whole lanes.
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
    /// The registers that are stored for each tile until a later reverse pass.
    pub kept: Vec<Register>,
    pub result: Source,
    pub destination: Destination,
    /// Whether the last forward instruction gives the sum of its rows, which is cheaper than each of them.
    pub sums_result: bool,
}

impl Batch {
    fn stride(&self) -> usize {
        self.rows.min(TILE).next_multiple_of(LANES)
    }

    /// Whether the reverse pass comes after every tile's forward pass.
    fn reverses_later(&self) -> bool {
        !self.reverse.is_empty() && matches!(self.destination, Destination::Run(_))
    }

    /// The forward pass's registers that a later reverse pass reads, if other tiles overwrite them meanwhile.
    pub fn registers_to_keep(&self) -> Vec<Register> {
        let Some(&(first_of_reverse, _)) = self.reverse.first().filter(|_| self.reverses_later() && self.rows > TILE)
        else {
            return Vec::new();
        };
        let mut read = Vec::new();
        for (_, instruction) in &self.reverse {
            if let Instruction::Binary { a, b, .. } | Instruction::Accumulate { a, b, .. } = *instruction {
                read.extend([a, b]);
            }
            if let Instruction::Accumulate { leaf: Leaf::ReadBy(position), .. } = *instruction
                && let Instruction::Pick { index, .. } = self.forward[position].1
            {
                read.push(index);
            }
        }
        (0..first_of_reverse).filter(|&register| read.contains(&Source::Register(register))).collect()
    }

    /// One tile's registers, then those that are kept for each tile.
    pub fn scratch_len(&self) -> usize {
        self.registers * self.stride() + self.kept.len() * self.rows.next_multiple_of(TILE)
    }

    /// For the tile that starts at `first`: where each kept register is in the scratch, and where it is stored.
    #[inline(always)]
    fn stores(&self, first: usize) -> impl Iterator<Item = (usize, usize)> {
        let start = self.registers * TILE + first * self.kept.len();
        self.kept.iter().map(|&register| register as usize * TILE).zip((start..).step_by(TILE))
    }

    #[inline(always)]
    fn tile<'a>(&'a self, first: usize, table: &'a [Slot], memory: &'a [f64]) -> Tile<'a> {
        let (rows, stride) = (TILE.min(self.rows - first), self.stride());
        Tile { batch: self, table, memory, first, rows, len: rows.next_multiple_of(LANES), stride }
    }

    /// Returns the batch's share of the total. A batch that adds into the total also passes its adjoints back.
    #[inline(always)]
    pub fn forward(&self, table: &[Slot], memory: &mut [f64], adjoints: &mut [f64], scratch: &mut [f64]) -> f64 {
        let Destination::Run(start) = self.destination else {
            return self.add_up(0..self.rows, table, memory, adjoints, scratch);
        };
        let Source::Register(result) = self.result else { unreachable!("every node is computed into a register") };
        for first in (0..self.rows).step_by(TILE) {
            let tile = self.tile(first, table, memory);
            run(&tile, &self.forward, scratch, adjoints);
            let (len, from) = (tile.len, result as usize * tile.stride);
            inline::copy(&mut memory[start as usize + first..][..len], &scratch[from..]);
            self.stores(first).for_each(|(register, store)| scratch.copy_within(register..register + TILE, store));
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
        registers: &mut [f64],
    ) -> f64 {
        let (Destination::Total(weights), mut total) = (&self.destination, 0.0) else { return 0.0 };
        for first in rows.step_by(TILE) {
            let tile = self.tile(first, table, memory);
            let sum = run(&tile, &self.forward, registers, adjoints);
            let weights = tile.get(*weights, registers);
            total += match self.sums_result {
                true => weights.at(0) * sum,
                false => inline::sum_of_products(tile.rows, weights, tile.get(self.result, registers)),
            };
            run(&tile, &self.reverse, registers, adjoints);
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
                Instruction::Linear { sparse, .. } => sparse.as_ref().map(|sparse| sparse.reach() as Slot),
                _ => table.iter().copied().max(),
            },
            _ => None,
        };
        self.reverse.iter().filter_map(|entry| last(&entry.1)).max().map_or(0, |last| last as usize + 1)
    }

    #[inline(always)]
    pub fn reverse(&self, table: &[Slot], memory: &[f64], adjoints: &mut [f64], scratch: &mut [f64]) {
        if self.reverses_later() {
            for first in (0..self.rows).step_by(TILE) {
                self.stores(first).for_each(|(register, store)| scratch.copy_within(store..store + TILE, register));
                run(&self.tile(first, table, memory), &self.reverse, scratch, adjoints);
            }
        }
    }

    pub fn cost(&self) -> f64 {
        let of_sparse = |instruction: &Instruction| match instruction {
            Instruction::Linear { sparse: Some(sparse), .. } => Some(sparse.cost() / self.rows as f64),
            _ => None,
        };
        let per_row = |instruction: &Instruction| match instruction {
            Instruction::Linear { dense, products, .. } => {
                0.5 * (1 + dense.len() + products.len()) as f64 + of_sparse(instruction).unwrap_or(0.0)
            }
            Instruction::Accumulate { leaf: Leaf::ReadBy(position), .. } => {
                of_sparse(&self.forward[*position].1).unwrap_or(2.5)
            }
            Instruction::Gather { .. } => 2.5,
            Instruction::Pick { .. } => 6.0,
            Instruction::Unary { op: Unary::Square, .. } => 0.5,
            Instruction::Unary { .. } => 4.0,
            Instruction::LogSumExp { terms } => 4.0 + 4.0 * terms.len() as f64,
            Instruction::Binary { op: Binary::Pow, .. } => 100.0,
            Instruction::OfFamily { .. } => 800.0,
            Instruction::Interpolated { .. } => 50.0,
            _ => 0.5,
        };
        self.forward.iter().chain(&self.reverse).map(|entry| 30.0 + self.rows as f64 * per_row(&entry.1)).sum()
    }
}
