//! The values of an R dump.

use crate::Array;
use crate::cells::Cells;
use crate::error::{Fault, Parsed};
use crate::number;
use crate::spelling::DecimalMark;

pub(super) enum Value {
    Null,
    Vector(Vector),
    List(Vec<Argument>),
}

/// An argument of a call, or a member of a list.
pub(super) struct Argument {
    pub name: Option<String>,
    pub at: usize,
    pub value: Value,
}

#[derive(Clone, Default)]
pub(super) struct Vector {
    pub cells: Cells,
    pub dims: Option<Vec<usize>>,
    /// For a factor, whose cells are codes.
    pub levels: Option<Vec<String>>,
}

impl Value {
    pub fn into_vector(self, at: usize) -> Parsed<Vector> {
        match self {
            Self::Null => Ok(Vector::default()),
            Self::Vector(vector) => Ok(vector),
            Self::List(_) => {
                Err(Fault::new(at, "expected numbers, but found a list", "write c(...) in place of list(...)"))
            }
        }
    }

    pub fn into_number(self, at: usize) -> Parsed<f64> {
        let vector = self.into_vector(at)?;
        match vector.cells.values[..] {
            [value] if value.is_finite() && !vector.cells.is_text() => Ok(value),
            _ => Err(Fault::new(at, "expected one finite number", "write a number here")),
        }
    }
}

impl Argument {
    pub fn vector(self) -> Parsed<Vector> {
        self.value.into_vector(self.at)
    }

    pub fn number(self) -> Parsed<f64> {
        self.value.into_number(self.at)
    }

    pub fn count(self) -> Parsed<usize> {
        let at = self.at;
        number::whole(self.number()?).ok_or_else(|| not_counts(at))
    }

    pub fn counts(self) -> Parsed<Vec<usize>> {
        let at = self.at;
        let cells = self.vector()?.cells;
        let counts: Option<Vec<usize>> = cells.values.iter().map(|&value| number::whole(value)).collect();
        counts.filter(|counts| !counts.is_empty() && !cells.is_text()).ok_or_else(|| not_counts(at))
    }

    pub fn texts(self) -> Parsed<Vec<String>> {
        let cells = self.vector()?.cells;
        Ok(cells.values.iter().map(|&value| cells.text_of(value).unwrap_or_else(|| "NA".into())).collect())
    }
}

fn not_counts(at: usize) -> Fault {
    Fault::new(at, "a size must be a whole number, and not negative", "correct the size")
}

impl Vector {
    pub fn numbers(values: Vec<f64>) -> Self {
        Self { cells: Cells::numbers(values), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.cells.values.len()
    }

    /// Joins as `c` does, which forgets shapes and levels.
    pub fn append(&mut self, other: Self, at: usize) {
        self.cells.append(other.cells, at);
        (self.dims, self.levels) = (None, None);
    }

    /// R has no scalars, so a lone number is taken for one.
    pub fn shape(&self) -> Vec<usize> {
        self.dims.clone().unwrap_or_else(|| if self.len() == 1 { Vec::new() } else { vec![self.len()] })
    }

    pub fn into_array(self, name: &str) -> Parsed<Array> {
        let dims = self.shape();
        let mut array = self.cells.into_array(name, dims, DecimalMark::Point)?;
        array.labels = self.levels.or(array.labels);
        Ok(array)
    }
}
