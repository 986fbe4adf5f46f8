//! The order of elimination, laid out for the passes to run through.
//!
//! A *bucket* sums one variable `x` out of the factors and messages that mention it, and sends a
//! message over the states `m` of its *separator*, the other variables that they mention:
//!
//! `message(m) = sum over x of potential(x) * matrix(x, m) * wide messages(x, m)`
//!
//! The *potential* is the product of the inputs that mention `x` alone, and the *matrix* that of the
//! other tables. A bucket with no separator is a *root*, and ends its component.

use std::ops::Range;

use super::factors::Lists;
use crate::lanes::padded;

/// The variable of a bucket that holds a constant factor.
pub(super) const NO_VARIABLE: u32 = u32::MAX;
/// Lone variables and links of chains with up to this many states have unrolled loops.
pub(super) const SMALL: usize = 4;

/// What buckets have in common that differ only in where their inputs are.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub states: usize,
    /// The cardinalities of the separator, whose first variable varies fastest.
    pub separator: Vec<u32>,
    /// The length of the message.
    pub width: usize,
    pub tables: usize,
    pub messages: usize,
    pub has_matrix: bool,
    /// The index map of each wide message.
    pub wide: Vec<u32>,
}

impl Shape {
    #[inline(always)]
    pub fn is_root(&self) -> bool {
        self.separator.is_empty()
    }

    /// Whether the bucket has unrolled loops, and so no padding.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        let plain =
            if self.is_root() { !self.has_matrix } else { self.width == self.states && self.separator.len() == 1 };
        (2..=SMALL).contains(&self.states) && plain && self.wide.is_empty()
    }

    /// The room that the potential takes, and that the message or a row of the matrix takes.
    #[inline(always)]
    pub fn strides(&self) -> (usize, usize) {
        if self.is_small() { (self.states, self.width) } else { (padded(self.states), padded(self.width)) }
    }

    #[inline(always)]
    pub fn record_len(&self) -> usize {
        2 + self.tables + self.messages + self.wide.len() + self.separator.len()
    }
}

/// One bucket: its record taken apart, and its places in the workspace.
pub(super) struct Bucket<'a> {
    pub variable: u32,
    pub matrix: usize,
    /// Offsets among the values.
    pub tables: &'a [u32],
    /// Offsets among the block's messages.
    pub messages: &'a [u32],
    pub wide: &'a [u32],
    pub separator: &'a [u32],
    pub potential: usize,
    pub message: usize,
    /// The bucket's number in its block.
    pub index: usize,
}

/// Consecutive buckets of one shape.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub shape: u32,
    pub count: u32,
    pub record: usize,
    /// The places of the first bucket.
    pub potential: u32,
    pub message: u32,
    pub index: u32,
}

/// Whole components that are worked on together, while their numbers are in cache.
#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub runs: Range<usize>,
    pub components: Range<usize>,
    pub potentials: usize,
    pub messages: usize,
    pub buckets: usize,
}

/// The sum of some tables over a bucket's states, as one row for each state of its variable.
#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub start: usize,
    pub transpose: usize,
    /// The shape of a bucket that uses it.
    pub shape: u32,
}

/// How to eliminate the variables of a set of factors. It holds no values, so it serves any number
/// of tables, chains and threads.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub(super) shapes: Vec<Shape>,
    /// Each takes `x * width + m` to a place in a table or message.
    pub(super) maps: Vec<Vec<u32>>,
    pub(super) matrices: Vec<Matrix>,
    /// For each matrix, the map and the offset of each of its tables.
    pub(super) matrix_tables: Lists,
    pub(super) matrix_room: usize,
    pub(super) transpose_room: usize,
    pub(super) records: Vec<u32>,
    pub(super) runs: Vec<Run>,
    pub(super) blocks: Vec<Block>,
    /// The largest of each count among the blocks.
    pub(super) largest: Block,
    pub(super) component_of: Vec<u32>,
    /// The room for the largest padded table, and the number of entries in all buckets.
    pub(super) table_room: usize,
    pub(super) entries: usize,
}

/// The buckets of a run.
#[derive(Clone, Copy)]
pub(super) struct Buckets<'a> {
    pub shape: &'a Shape,
    pub count: usize,
    records: &'a [u32],
    record_len: usize,
    counts: [usize; 3],
    strides: (usize, usize),
    first: [usize; 3],
}

impl<'a> Buckets<'a> {
    #[inline(always)]
    pub fn get(&self, at: usize) -> Bucket<'a> {
        let record = &self.records[at * self.record_len..][..self.record_len];
        let (head, rest) = record.split_at(2);
        let (tables, rest) = rest.split_at(self.counts[0]);
        let (messages, rest) = rest.split_at(self.counts[1]);
        let (wide, separator) = rest.split_at(self.counts[2]);
        Bucket {
            variable: head[0],
            matrix: head[1] as usize,
            tables,
            messages,
            wide,
            separator,
            potential: self.first[0] + at * self.strides.0,
            message: self.first[1] + at * self.strides.1,
            index: self.first[2] + at,
        }
    }
}

impl Bucket<'_> {
    /// The entry of the message for the states that the separator has been given.
    #[inline(always)]
    pub fn column(&self, shape: &Shape, states: &[u32]) -> usize {
        let digits = self.separator.iter().zip(&shape.separator).rev();
        digits.fold(0, |column, (&variable, &k)| column * k as usize + states[variable as usize] as usize)
    }

    #[inline(always)]
    pub fn assign(&self, states: &mut [u32], state: usize) {
        if let Some(slot) = states.get_mut(self.variable as usize) {
            *slot = state as u32;
        }
    }
}

impl Schedule {
    #[inline(always)]
    pub(super) fn buckets(&self, run: &Run) -> Buckets<'_> {
        let shape = &self.shapes[run.shape as usize];
        Buckets {
            shape,
            count: run.count as usize,
            records: &self.records[run.record..],
            record_len: shape.record_len(),
            counts: [shape.tables, shape.messages, shape.wide.len()],
            strides: shape.strides(),
            first: [run.potential, run.message, run.index].map(|place| place as usize),
        }
    }

    /// A block's buckets in order, for the passes that need not be quick.
    pub(super) fn each_bucket(&self, block: &Block) -> impl DoubleEndedIterator<Item = (&Shape, Bucket<'_>)> {
        self.runs[block.runs.clone()].iter().flat_map(|run| {
            let buckets = self.buckets(run);
            (0..buckets.count).map(move |at| (buckets.shape, buckets.get(at)))
        })
    }

    /// The index map and the offset of each table of a matrix.
    #[inline(always)]
    pub(super) fn tables_of(&self, matrix: usize) -> impl Iterator<Item = (&[u32], usize)> {
        let pairs = self.matrix_tables.get(matrix).as_chunks().0;
        pairs.iter().map(|&[map, offset]| (&self.maps[map as usize][..], offset as usize))
    }

    /// The index map and the offset of each wide message of a bucket.
    #[inline(always)]
    pub(super) fn wide_of<'a>(
        &'a self,
        shape: &'a Shape,
        bucket: &Bucket<'a>,
    ) -> impl Iterator<Item = (&'a [u32], usize)> {
        shape.wide.iter().zip(bucket.wide).map(|(&map, &offset)| (&self.maps[map as usize][..], offset as usize))
    }

    /// Components are numbered in the order of their lowest variables. After them comes one for each
    /// factor that has no variable of more than one state.
    pub fn components(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.components.end)
    }

    pub fn component_of(&self, variable: u32) -> usize {
        self.component_of[variable as usize] as usize
    }

    /// The number of entries in all the buckets' tables: the multiply-adds of one pass.
    pub fn entries(&self) -> usize {
        self.entries
    }
}
