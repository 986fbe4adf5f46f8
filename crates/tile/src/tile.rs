//! Running a batch's instructions on one tile of its rows.

use polya_graph::Binary;
use smallvec::SmallVec;

use crate::batch::{Batch, Destination};
use crate::inline;
use crate::instruction::{Instruction, Leaf, Register, Source};
use crate::interpolation::interpolate;
use crate::lanes::{self, Rows, simd};
use crate::sparse;
use crate::tape::{Slot, of_family, picked};

/// Where a tile's operands are found.
pub struct Tile<'a> {
    pub batch: &'a Batch,
    pub table: &'a [Slot],
    pub memory: &'a [f64],
    pub first: usize,
    pub rows: usize,
    /// The rows, padded to whole lanes.
    pub len: usize,
    pub stride: usize,
}

simd! {
    /// Returns the sum of the result's rows, if the batch computes that in place of them.
    pub fn run(tile: &Tile, instructions: &[(Register, Instruction)], registers: &mut [f64], adjoints: &mut [f64]) -> f64 {
        tile.run(instructions, registers, adjoints)
    }
}

impl<'a> Tile<'a> {
    #[inline(always)]
    fn column(&self, column: u32) -> &'a [f64] {
        &self.batch.columns[column as usize][self.first..][..self.len]
    }

    #[inline(always)]
    pub fn get<'b>(&self, source: Source, registers: &'b [f64]) -> Rows<'b>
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

    #[inline(always)]
    fn run(&self, instructions: &[(Register, Instruction)], registers: &mut [f64], adjoints: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (register, instruction) in instructions {
            let (earlier, later) = registers.split_at_mut(*register as usize * self.stride);
            let (out, after) = later.split_at_mut(self.stride);
            let out = &mut out[..self.len];
            let is_summed = || self.batch.sums_result && self.batch.result == Source::Register(*register);
            match *instruction {
                Instruction::Gather { ref slots } => {
                    out.iter_mut()
                        .zip(&slots[self.first..])
                        .for_each(|(value, &slot)| *value = self.memory[slot as usize]);
                }
                Instruction::Adjoint => {
                    if let Destination::Run(start) = self.batch.destination {
                        inline::copy(out, &adjoints[start as usize + self.first..]);
                    }
                }
                Instruction::Linear { offset, ref dense, ref products, ref sparse } => {
                    self.linear(out, offset, dense, products, earlier);
                    if let Some(matrix) = sparse {
                        sparse::add_product(matrix, self.first, self.memory, out);
                    }
                }
                Instruction::Unary { op, x, slopes } => {
                    let Rows::Each(x) = self.get(x, earlier) else { unreachable!("equal operands make equal nodes") };
                    if is_summed() {
                        total = lanes::softplus_total(out, after, x, self.rows);
                    } else {
                        lanes::unary(op, out, &mut after[..if slopes { self.len } else { 0 }], x);
                    }
                }
                Instruction::Binary { op: Binary::Mul | Binary::WrittenMul, a, b, .. } => {
                    inline::multiply(out, self.get(a, earlier), self.get(b, earlier));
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
                    inline::set_product(out, 0.0, Rows::Same(1.0), self.get(otherwise, earlier));
                    lanes::overwrite_where(out, self.get(condition, earlier), self.get(then, earlier));
                }
                Instruction::LogSumExp { ref terms } => {
                    let terms: SmallVec<[Rows; 8]> = terms.iter().map(|&term| self.get(term, earlier)).collect();
                    total = lanes::log_sum_exp(out, after, self.stride, &terms, is_summed().then_some(self.rows));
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
                Instruction::Interpolated { op, ref operands } => {
                    let operands: SmallVec<[Rows; 8]> =
                        operands.iter().map(|&source| self.get(source, earlier)).collect();
                    let (slopes, table) = after.split_at_mut(operands.len() * self.stride);
                    interpolate(op, &operands, table, &mut out[..self.rows], slopes, self.stride);
                }
                Instruction::Accumulate { leaf, a, b } => {
                    self.accumulate(leaf, [self.get(a, earlier), self.get(b, earlier)], earlier, out, adjoints);
                }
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
            Rows::Each(offsets) => inline::copy(out, offsets),
            Rows::Same(offset) => {
                let &(a, b) = products.next().unwrap_or(&(Source::Constant(0.0), Source::Constant(0.0)));
                inline::set_product(out, offset, self.get(a, registers), self.get(b, registers));
            }
        }
        for &(a, b) in products {
            inline::add_product(out, self.get(a, registers), self.get(b, registers));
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
            inline::add_product(out, Rows::Each(self.column(column)), Rows::Same(self.memory[slot as usize]));
        }
    }

    #[inline(always)]
    fn accumulate(&self, leaf: Leaf, [a, b]: [Rows; 2], registers: &[f64], spare: &mut [f64], adjoints: &mut [f64]) {
        match leaf {
            Leaf::Slot(slot) => adjoints[slot as usize] += inline::sum_of_products(self.rows, a, b),
            Leaf::Run(start) => {
                inline::add_product_of_rows(&mut adjoints[start as usize + self.first..], self.rows, a, b)
            }
            Leaf::ReadBy(position) => match (a, b) {
                (Rows::Each(values), Rows::Same(1.0)) | (Rows::Same(1.0), Rows::Each(values)) => {
                    self.scatter(position, values, registers, adjoints)
                }
                _ => {
                    inline::multiply(spare, a, b);
                    self.scatter(position, spare, registers, adjoints);
                }
            },
        }
    }

    /// Adds the rows' adjoints to those of the slots that the forward instruction at `position` read.
    fn scatter(&self, position: usize, of_rows: &[f64], registers: &[f64], adjoints: &mut [f64]) {
        let of_rows = &of_rows[..self.rows];
        match &self.batch.forward[position].1 {
            Instruction::Gather { slots } => {
                for (&slot, adjoint) in slots[self.first..].iter().zip(of_rows) {
                    adjoints[slot as usize] += adjoint;
                }
            }
            Instruction::Linear { sparse: Some(matrix), .. } => {
                sparse::add_transposed_product(matrix, self.first, of_rows, adjoints)
            }
            Instruction::Pick { index, options } => {
                let index = self.get(*index, registers);
                for (row, adjoint) in of_rows.iter().enumerate() {
                    if let Some(slot) = self.picked(options, index, row) {
                        adjoints[slot] += adjoint;
                    }
                }
            }
            _ => unreachable!("no other instruction reads scattered slots"),
        }
    }
}
