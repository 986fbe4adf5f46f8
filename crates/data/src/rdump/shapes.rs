//! The R functions that give values a shape: `structure`, `matrix`, `array`, `cbind`, `rbind` and `data.frame`.

use std::mem::take;

use super::calls::Call;
use super::value::{Argument, Value, Vector};
use crate::array::from_row_major;
use crate::error::{Fault, Parsed};
use crate::{MAX_NESTING, number};

impl Call<'_> {
    pub(super) fn data_frame(mut self) -> Parsed<Value> {
        while self.attribute(&["stringsAsFactors", "check.names", "row.names"]).is_some() {}
        let length = |column: &Argument| {
            if let Value::Vector(vector) = &column.value { vector.shape().first().copied() } else { None }
        };
        let rows = self.arguments.iter().filter_map(length).max().unwrap_or(1);
        let mut columns = Vec::new();
        for column in take(&mut self.arguments) {
            let (name, at) = (column.name.clone(), column.at);
            let vector = column.vector()?;
            let vector = if vector.dims.is_some() { vector } else { self.fill(vector, vec![rows], at)? };
            columns.push(Argument { name, at, value: Value::Vector(vector) });
        }
        Ok(Value::List(columns))
    }

    pub(super) fn structure(mut self) -> Parsed<Value> {
        let named_data = self.attribute(&[".Data"]);
        let is_winbugs = named_data.is_some();
        let unnamed = self.arguments.iter().position(|argument| argument.name.is_none());
        let data = named_data.or_else(|| unnamed.map(|i| self.arguments.remove(i)));
        let mut vector = match self.required(data, ".Data")?.value {
            Value::Vector(vector) => vector,
            Value::Null => return Ok(Value::Null),
            Value::List(mut members) => {
                let names = self.attribute(&[".Names", "names"]).map_or(Ok(Vec::new()), Argument::texts)?;
                for (member, name) in members.iter_mut().zip(names) {
                    member.name = Some(name);
                }
                return Ok(Value::List(members));
            }
        };
        if let Some(dim) = self.attribute(&[".Dim", "dim"]) {
            let is_current_r = dim.name.as_deref() == Some("dim");
            self.shape(&mut vector, dim, is_winbugs, is_current_r)?;
        }
        if let Some(levels) = self.attribute(&[".Label", "levels"]) {
            let levels = levels.texts()?;
            let is_code = |&value: &f64| {
                value.is_nan() || number::whole(value).is_some_and(|code| (1..=levels.len()).contains(&code))
            };
            if vector.cells.is_text() || !vector.cells.values.iter().all(is_code) {
                return Err(self.fault(
                    &format!("has codes outside its {} levels", levels.len()),
                    "write the factor again from R",
                ));
            }
            vector.levels = Some(levels);
        }
        // A misspelt `.Dim` would otherwise leave the matrix flat.
        let is_stray = |argument: &&Argument| {
            argument
                .name
                .as_ref()
                .is_none_or(|name| matches!(name.trim_start_matches('.').to_lowercase().as_str(), "dim" | "dims"))
        };
        match self.arguments.iter().find(is_stray) {
            Some(stray) => Err(Fault::new(
                stray.at,
                "`structure` cannot take this argument",
                "give the shape once, as `.Dim = c(rows, columns)`",
            )),
            None => Ok(Value::Vector(vector)),
        }
    }

    fn shape(&self, vector: &mut Vector, dim: Argument, is_winbugs: bool, is_current_r: bool) -> Parsed<()> {
        let at = dim.at;
        let dims = dim.counts()?;
        if cells_in(&dims, at)? != vector.len() {
            return Err(misfit(vector.len(), &dims, at));
        }
        if self.is_in_list && dims.iter().filter(|&&extent| extent > 1).count() > 1 {
            if is_winbugs == is_current_r {
                return Err(Fault::new(
                    self.at,
                    "this matrix is ambiguous: inside list(...), WinBUGS fills it row by row and R column by column",
                    "for rows write `structure(.Data = c(...), .Dim = c(...))`; for columns write `structure(c(...), dim = c(...))`",
                ));
            }
            if is_winbugs {
                vector.cells.values = from_row_major(take(&mut vector.cells.values), &dims);
            }
        }
        vector.dims = Some(dims);
        Ok(())
    }

    /// Repeats `vector` a whole number of times to fill `dims`.
    fn fill(&mut self, mut vector: Vector, dims: Vec<usize>, at: usize) -> Parsed<Vector> {
        let cells = cells_in(&dims, at)?;
        if cells != vector.len() {
            if cells < vector.len() || !cells.is_multiple_of(vector.len()) {
                return Err(misfit(vector.len(), &dims, at));
            }
            vector.cells.values = vector.cells.values.repeat(self.budget.spend(cells, at)? / vector.len());
        }
        vector.dims = Some(dims);
        Ok(vector)
    }

    pub(super) fn matrix(&mut self) -> Parsed<Vector> {
        let [data, rows, columns, by_row, _] = self.parameters(["data", "nrow", "ncol", "byrow", "dimnames"])?;
        let data = data.map_or(Ok(Vector::numbers(vec![f64::NAN])), Argument::vector)?;
        let other = |extent: usize| data.len().div_ceil(extent.max(1));
        let dims = match (rows.map(Argument::count).transpose()?, columns.map(Argument::count).transpose()?) {
            (Some(rows), Some(columns)) => vec![rows, columns],
            (Some(rows), None) => vec![rows, other(rows)],
            (None, Some(columns)) => vec![other(columns), columns],
            (None, None) => vec![data.len(), 1],
        };
        let mut matrix = self.fill(data, dims.clone(), self.at)?;
        if by_row.map_or(Ok(0.0), Argument::number)? != 0.0 {
            matrix.cells.values = from_row_major(matrix.cells.values, &dims);
        }
        Ok(matrix)
    }

    pub(super) fn array(&mut self) -> Parsed<Vector> {
        let [data, dim, _] = self.parameters(["data", "dim", "dimnames"])?;
        let data = data.map_or(Ok(Vector::numbers(vec![f64::NAN])), Argument::vector)?;
        let dims = dim.map_or(Ok(vec![data.len()]), Argument::counts)?;
        self.fill(data, dims, self.at)
    }

    pub(super) fn bind(&mut self) -> Parsed<Vector> {
        let count = self.arguments.len();
        let length_of = |argument: &Argument| {
            if let Value::Vector(vector) = &argument.value { vector.len() } else { 0 }
        };
        let length = self.arguments.iter().map(length_of).max().unwrap_or(0);
        let mut matrix = Vector::default();
        for argument in take(&mut self.arguments) {
            let at = argument.at;
            let part = argument.vector()?;
            if part.dims.is_some() || part.cells.is_text() {
                return Err(self.fault(
                    "joins only vectors of numbers here",
                    "compute the matrix in R, then write it with dump()",
                ));
            }
            matrix.append(self.fill(part, vec![length], at)?, at);
        }
        let mut dims = vec![length, count];
        if self.function == "rbind" {
            dims.reverse();
            matrix.cells.values = from_row_major(matrix.cells.values, &dims);
        }
        matrix.dims = Some(dims);
        Ok(matrix)
    }
}

fn cells_in(dims: &[usize], at: usize) -> Parsed<usize> {
    // Zero extents are counted as one, or they would hide an overflow in the others.
    let bound = dims.iter().try_fold(1_usize, |cells, &extent| cells.checked_mul(extent.max(1)));
    if dims.len() > MAX_NESTING || bound.is_none() {
        return Err(Fault::new(at, "this shape is too large", "check the extents"));
    }
    Ok(dims.iter().product())
}

fn misfit(length: usize, dims: &[usize], at: usize) -> Fault {
    let shape = dims.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
    let message = format!("the shape {shape} needs {} values, but there are {length}", dims.iter().product::<usize>());
    Fault::new(at, message, "correct the shape, or write NA for the missing values")
}
