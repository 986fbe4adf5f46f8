//! The few R functions that data files use.

use std::mem::take;

use super::value::{Argument, Value, Vector};
use crate::array::from_row_major;
use crate::error::{Fault, Parsed, quoted};
use crate::{MAX_MADE_CELLS, MAX_NESTING, number};

/// Counts the cells that a file makes without spelling them out.
#[derive(Default)]
pub(super) struct Budget {
    spent: usize,
}

impl Budget {
    fn spend(&mut self, cells: usize, at: usize) -> Parsed<usize> {
        self.spent = self.spent.saturating_add(cells);
        if self.spent > MAX_MADE_CELLS {
            let message = format!("this would make more than {MAX_MADE_CELLS} cells, the limit for one file");
            return Err(Fault::new(at, message, "check the size"));
        }
        Ok(cells)
    }
}

pub(super) fn sequence(first: f64, last: f64, step: Option<f64>, budget: &mut Budget, at: usize) -> Parsed<Vector> {
    let step = step.unwrap_or(if last < first { -1.0 } else { 1.0 });
    let steps = (last - first) / step;
    if steps.is_nan() || steps < 0.0 {
        return Err(Fault::new(at, "this sequence never reaches its end", "check the sign of `by`"));
    }
    // The margin keeps the last value of seq(0, 0.3, 0.1), whose quotient falls just short of 3.
    let length = budget.spend((steps + 1.0 + 1e-10) as usize, at)?;
    Ok(Vector::numbers((0..length).map(|i| first + i as f64 * step).collect()))
}

pub(super) struct Call<'a> {
    pub function: &'a str,
    pub at: usize,
    pub arguments: Vec<Argument>,
    pub is_in_list: bool,
    pub budget: &'a mut Budget,
}

impl Call<'_> {
    pub fn evaluate(mut self) -> Parsed<Value> {
        let vector = match self.function {
            "list" => return Ok(Value::List(self.arguments)),
            "data.frame" => return self.data_frame(),
            "structure" => return self.structure(),
            "matrix" => self.matrix()?,
            "array" => self.array()?,
            "rep" => self.rep()?,
            "seq" => self.seq()?,
            "factor" | "as.factor" => self.factor()?,
            "cbind" | "rbind" => self.bind()?,
            "as.integer" | "as.numeric" | "as.double" => self.convert()?,
            "numeric" | "integer" | "double" | "logical" | "character" => {
                let [length] = self.parameters(["length"])?;
                let length = length.map_or(Ok(0), Argument::count)?;
                Vector::numbers(vec![0.0; self.budget.spend(length, self.at)?])
            }
            _ => {
                let help = "a data file is not run as R code: compute the value in R, then write it with dump()";
                return Err(self.fault("is not a function that a data file can use", help));
            }
        };
        Ok(Value::Vector(vector))
    }

    fn fault(&self, problem: &str, help: &str) -> Fault {
        Fault::new(self.at, format!("{} {problem}", quoted(self.function)), help)
    }

    fn required(&self, argument: Option<Argument>, name: &str) -> Parsed<Argument> {
        argument.ok_or_else(|| self.fault(&format!("needs `{name}`"), "add that argument"))
    }

    /// Matches the arguments to `names`, by name and then by position.
    fn parameters<const N: usize>(&mut self, names: [&str; N]) -> Parsed<[Option<Argument>; N]> {
        let mut slots = [const { None }; N];
        let (named, positional): (Vec<_>, Vec<_>) =
            take(&mut self.arguments).into_iter().partition(|argument| argument.name.is_some());
        for argument in named.into_iter().chain(positional) {
            let fits = |&i: &usize| slots[i].is_none() && argument.name.as_ref().is_none_or(|name| name == names[i]);
            let Some(slot) = (0..N).find(fits) else {
                let message = format!("{} cannot take this argument", quoted(self.function));
                return Err(Fault::new(argument.at, message, format!("its arguments are {}", names.join(", "))));
            };
            slots[slot] = Some(argument);
        }
        Ok(slots)
    }

    /// Removes the argument that has one of these names.
    fn attribute(&mut self, names: &[&str]) -> Option<Argument> {
        let has_name = |argument: &Argument| argument.name.as_deref().is_some_and(|name| names.contains(&name));
        self.arguments.iter().position(has_name).map(|i| self.arguments.remove(i))
    }

    fn data_frame(mut self) -> Parsed<Value> {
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

    fn structure(mut self) -> Parsed<Value> {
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

    fn matrix(&mut self) -> Parsed<Vector> {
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

    fn array(&mut self) -> Parsed<Vector> {
        let [data, dim, _] = self.parameters(["data", "dim", "dimnames"])?;
        let data = data.map_or(Ok(Vector::numbers(vec![f64::NAN])), Argument::vector)?;
        let dims = dim.map_or(Ok(vec![data.len()]), Argument::counts)?;
        self.fill(data, dims, self.at)
    }

    fn rep(&mut self) -> Parsed<Vector> {
        let [x, times, length, each] = self.parameters(["x", "times", "length.out", "each"])?;
        let mut vector = self.required(x, "x")?.vector()?;
        let each = each.map_or(Ok(1), Argument::count)?;
        let stretched_length = vector.len().saturating_mul(each);
        let values = take(&mut vector.cells.values);
        let stretched = values.iter().flat_map(|&value| std::iter::repeat_n(value, each));
        vector.cells.values = match (length, &times.map_or(Ok(vec![1]), Argument::counts)?[..]) {
            (Some(length), _) => stretched.cycle().take(self.budget.spend(length.count()?, self.at)?).collect(),
            (None, &[times]) => {
                stretched.cycle().take(self.budget.spend(stretched_length.saturating_mul(times), self.at)?).collect()
            }
            (None, times) if times.len() == stretched_length => {
                self.budget.spend(times.iter().fold(0, |sum, &count| count.saturating_add(sum)), self.at)?;
                stretched.zip(times).flat_map(|(value, &count)| std::iter::repeat_n(value, count)).collect()
            }
            _ => {
                return Err(self.fault("has the wrong number of `times`", "give one count, or one for each value"));
            }
        };
        vector.dims = None;
        Ok(vector)
    }

    fn seq(&mut self) -> Parsed<Vector> {
        let [from, to, by, length] = self.parameters(["from", "to", "by", "length.out"])?;
        let first = self.required(from, "from")?.number()?;
        let (last, step) = (to.map(Argument::number).transpose()?, by.map(Argument::number).transpose()?);
        match (last, step, length) {
            (Some(last), _, None) => sequence(first, last, step, self.budget, self.at),
            (None, _, Some(length)) | (_, None, Some(length)) => {
                let length = self.budget.spend(length.count()?, self.at)?;
                let step = last.map_or(step.unwrap_or(1.0), |last| (last - first) / (length.max(2) - 1) as f64);
                Ok(Vector::numbers((0..length).map(|i| first + i as f64 * step).collect()))
            }
            _ => Err(self.fault("does not say where to stop, or says it twice", "write seq(from, to, by)")),
        }
    }

    fn factor(&mut self) -> Parsed<Vector> {
        let [x, levels, labels, _] = self.parameters(["x", "levels", "labels", "ordered"])?;
        let vector = self.required(x, "x")?.vector()?;
        if vector.levels.is_some() {
            return Err(self.fault("is applied to a factor", "keep one of the two calls"));
        }
        let dims = vector.shape();
        let coded = vector.cells.into_factor(dims, levels.map(Argument::texts).transpose()?)?;
        let labels = labels.map(Argument::texts).transpose()?;
        if labels.as_ref().is_some_and(|labels| Some(labels.len()) != coded.labels.as_ref().map(Vec::len)) {
            return Err(self.fault("has the wrong number of `labels`", "give one for each level"));
        }
        Ok(Vector { levels: labels.or(coded.labels), ..Vector::numbers(coded.values) })
    }

    fn bind(&mut self) -> Parsed<Vector> {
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

    fn convert(&mut self) -> Parsed<Vector> {
        let [x] = self.parameters(["x"])?;
        let vector = self.required(x, "x")?.vector()?;
        let labels = vector.levels.clone();
        let mut array = Vector { levels: None, ..vector }.into_array(self.function)?;
        if array.labels.is_some() {
            return Err(self.fault("is given text that is not numbers", "for groups, write factor(...)"));
        }
        if self.function == "as.integer" {
            array.values.iter_mut().for_each(|value| *value = value.trunc());
        }
        Ok(Vector { levels: labels, ..Vector::numbers(array.values) })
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
