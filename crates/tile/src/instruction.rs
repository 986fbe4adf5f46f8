//! The vector instructions of a batch.

use polya_graph::{Binary, Op, Unary};

use crate::sparse::Sparse;
use crate::tape::Slot;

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
    /// `offset + sum(columns * slots) + sum(a * b) + sparse * memory`
    Linear {
        offset: Source,
        dense: Vec<(u32, Slot)>,
        products: Vec<(Source, Source)>,
        sparse: Option<Box<Sparse>>,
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
    /// As `OfFamily` with slopes, by a table that lasts in the registers after those.
    Interpolated {
        op: Op,
        operands: Vec<Source>,
    },
    /// Adds `a * b` to the adjoints of a leaf, and leaves rubbish in its register.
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
    /// What the forward instruction at this position, a gather, a pick or a sparse matrix, read.
    ReadBy(usize),
}
