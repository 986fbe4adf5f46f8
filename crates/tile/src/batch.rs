//! Vector instructions, and running them over a batch's rows a tile at a time.

use std::ops::Range;

use polya_graph::{Binary, Op, Unary, times};
use smallvec::SmallVec;

use crate::buffer::{Buffer, LANES};
use crate::lanes::{self, Rows};
use crate::tape::{Slot, of_family, picked};

/// Rows in a tile: a regression's columns and registers then fit in the first-level cache.
pub const TILE: usize = 256;

/// A tile's worth of scratch. Each is written once, after every register of a lower number that it depends on.
pub type Register = u32;

/// Where an operand's rows come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Constant(f64),
    Column(u32),
    Slot(Slot),
    /// Consecutive slots.
    Run(Slot),
    Register(Register),
}

/// An instruction with slopes writes them to the registers after `out`, one for each operand.
pub enum Instruction {
    Gather {
        slots: Vec<Slot>,
    },
    /// The adjoints of the batch's own results.
    Adjoint,
    /// `offset + sum(columns * slots) + sum(a * b)`
    Linear {
        offset: Source,
        dense: Vec<(u32, Slot)>,
        products: Vec<(Source, Source)>,
    },
    Unary {
        op: Unary,
        x: Source,
        slopes: bool,
    },
    Binary {
        op: Binary,
        a: Source,
        b: Source,
        slopes: bool,
    },
    IfElse {
        condition: Source,
        then: Source,
        otherwise: Source,
    },
    /// Takes one more register, before the slopes, and always writes those.
    LogSumExp {
        terms: Vec<Source>,
    },
    /// Each row's options are a start and a length in the program's table.
    Pick {
        index: Source,
        options: Vec<(u32, u32)>,
    },
    OfFamily {
        op: Op,
        operands: Vec<Source>,
        slopes: bool,
    },
    /// Adds `a * b` to the adjoints of a leaf, and writes no register.
    Accumulate {
        leaf: Leaf,
        a: Source,
        b: Source,
    },
}

#[derive(Clone, Copy)]
pub enum Leaf {
    Slot(Slot),
    Run(Slot),
    /// What the forward instruction at this position, a gather or a pick, read.
    ReadBy(usize),
}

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

/// Where a tile's operands are found.
struct Tile<'a> {
    batch: &'a Batch,
    table: &'a [Slot],
    memory: &'a [f64],
    first: usize,
    rows: usize,
    /// The rows, padded to whole lanes.
    len: usize,
    stride: usize,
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
}

impl<'a> Tile<'a> {
    #[inline(always)]
    fn column(&self, column: u32) -> &'a [f64] {
        &self.batch.columns[column as usize][self.first..][..self.len]
    }

    #[inline(always)]
    fn get<'b>(&self, source: Source, registers: &'b [f64]) -> Rows<'b>
    where
        'a: 'b,
    {
        match source {
            Source::Constant(value) => Rows::Same(value),
            Source::Slot(slot) => Rows::Same(self.memory[slot as usize]),
            Source::Column(column) => Rows::Each(self.column(column)),
            Source::Run(start) => Rows::Each(&self.memory[start as usize + self.first..][..self.len]),
            Source::Register(register) => Rows::Each(&registers[register as usize * self.stride..][..self.len]),
        }
    }

    #[inline(always)]
    fn picked(&self, options: &[(u32, u32)], index: Rows, row: usize) -> Option<usize> {
        let (start, len) = options[self.first + row];
        picked(&self.table[start as usize..][..len as usize], index.at(row))
    }

    /// Returns the sum of the result's rows, if the batch computes that in place of them.
    fn run(&self, instructions: &[(Register, Instruction)], registers: &mut [f64], adjoints: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (register, instruction) in instructions {
            let (earlier, later) = registers.split_at_mut(*register as usize * self.stride);
            if let Instruction::Accumulate { leaf, a, b } = *instruction {
                self.accumulate(leaf, self.get(a, earlier), self.get(b, earlier), earlier, adjoints);
                continue;
            }
            let (out, after) = later.split_at_mut(self.stride);
            let out = &mut out[..self.len];
            let is_summed = self.batch.sums_result && self.batch.result == Source::Register(*register);
            match *instruction {
                Instruction::Gather { ref slots } => {
                    out.iter_mut()
                        .zip(&slots[self.first..])
                        .for_each(|(value, &slot)| *value = self.memory[slot as usize]);
                }
                Instruction::Adjoint => {
                    if let Destination::Run(start) = self.batch.destination {
                        out.copy_from_slice(&adjoints[start as usize + self.first..][..self.len]);
                    }
                }
                Instruction::Linear { offset, ref dense, ref products } => {
                    self.linear(out, offset, dense, products, earlier)
                }
                Instruction::Unary { op, x, slopes } => {
                    let Rows::Each(x) = self.get(x, earlier) else { unreachable!("equal operands make equal nodes") };
                    if is_summed {
                        total = lanes::softplus_total(out, after, x, self.rows);
                    } else {
                        lanes::unary(op, out, &mut after[..if slopes { self.len } else { 0 }], x);
                    }
                }
                Instruction::Binary { op, a, b, slopes } => {
                    let (a, b) = (self.get(a, earlier), self.get(b, earlier));
                    lanes::binary(op, out, a, b);
                    if slopes {
                        let (by_a, by_b) = after.split_at_mut(self.stride);
                        lanes::binary_slopes(op, [&mut by_a[..self.len], &mut by_b[..self.len]], a, b, out);
                    }
                }
                Instruction::IfElse { condition, then, otherwise } => {
                    lanes::set_product(out, 0.0, Rows::Same(1.0), self.get(otherwise, earlier));
                    lanes::overwrite_where(out, self.get(condition, earlier), self.get(then, earlier));
                }
                Instruction::LogSumExp { ref terms } => {
                    let terms: SmallVec<[Rows; 8]> = terms.iter().map(|&term| self.get(term, earlier)).collect();
                    total = lanes::log_sum_exp(out, after, self.stride, &terms, is_summed.then_some(self.rows));
                }
                Instruction::Pick { index, ref options } => {
                    let index = self.get(index, earlier);
                    for (row, value) in out[..self.rows].iter_mut().enumerate() {
                        *value = self.picked(options, index, row).map_or(f64::NAN, |slot| self.memory[slot]);
                    }
                }
                Instruction::OfFamily { op, ref operands, slopes } => {
                    let (mut values, mut of_row, count) = ([0.0; 6], [0.0; 6], if slopes { operands.len() } else { 0 });
                    for (row, value) in out[..self.rows].iter_mut().enumerate() {
                        values
                            .iter_mut()
                            .zip(operands)
                            .for_each(|(value, &operand)| *value = self.get(operand, earlier).at(row));
                        *value = of_family(op, &values[..operands.len()], &mut of_row[..count]);
                        (0..count).for_each(|operand| after[operand * self.stride + row] = of_row[operand]);
                    }
                }
                Instruction::Accumulate { .. } => {}
            }
        }
        total
    }

    #[inline(always)]
    fn linear(
        &self,
        out: &mut [f64],
        offset: Source,
        mut dense: &[(u32, Slot)],
        products: &[(Source, Source)],
        registers: &[f64],
    ) {
        let mut products = products.iter();
        match self.get(offset, registers) {
            Rows::Each(offsets) => out.copy_from_slice(offsets),
            Rows::Same(offset) => {
                let &(a, b) = products.next().unwrap_or(&(Source::Constant(0.0), Source::Constant(0.0)));
                lanes::set_product(out, offset, self.get(a, registers), self.get(b, registers));
            }
        }
        for &(a, b) in products {
            lanes::add_product(out, self.get(a, registers), self.get(b, registers));
        }
        while let Some((&[a, b, c, d], rest)) = dense.split_first_chunk::<4>() {
            let weights = [a, b, c, d].map(|(_, slot)| self.memory[slot as usize]);
            if !weights.iter().all(|weight| weight.is_finite()) {
                break;
            }
            lanes::add_columns(out, [self.column(a.0), self.column(b.0), self.column(c.0), self.column(d.0)], weights);
            dense = rest;
        }
        for &(column, slot) in dense {
            lanes::add_product(out, Rows::Each(self.column(column)), Rows::Same(self.memory[slot as usize]));
        }
    }

    #[inline(always)]
    fn accumulate(&self, leaf: Leaf, a: Rows, b: Rows, registers: &[f64], adjoints: &mut [f64]) {
        match leaf {
            Leaf::Slot(slot) => adjoints[slot as usize] += lanes::sum_of_products(self.rows, a, b),
            Leaf::Run(start) => lanes::add_product(&mut adjoints[start as usize + self.first..][..self.rows], a, b),
            Leaf::ReadBy(position) => match (&self.batch.forward[position].1, a, b) {
                (Instruction::Gather { slots }, Rows::Each(values), Rows::Same(weight)) if weight.is_finite() => {
                    for (&slot, value) in slots[self.first..].iter().zip(&values[..self.rows]) {
                        adjoints[slot as usize] += weight * value;
                    }
                }
                (Instruction::Gather { slots }, ..) => {
                    for (row, &slot) in slots[self.first..][..self.rows].iter().enumerate() {
                        adjoints[slot as usize] += times(a.at(row), b.at(row));
                    }
                }
                (Instruction::Pick { index, options }, ..) => {
                    let index = self.get(*index, registers);
                    for row in 0..self.rows {
                        if let Some(slot) = self.picked(options, index, row) {
                            adjoints[slot] += times(a.at(row), b.at(row));
                        }
                    }
                }
                _ => unreachable!("only gathers and picks read scattered slots"),
            },
        }
    }
}

impl Batch {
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
