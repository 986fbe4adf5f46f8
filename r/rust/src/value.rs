//! Values and faults on their way between Rust and R.

use polya::{Array, Data, Generator, Inits};
use savvy::{
    ListSexp, NotAvailableValue, NullSexp, OwnedListSexp, OwnedRawSexp, OwnedRealSexp, OwnedStringSexp, RealSexp, Sexp,
    StringSexp,
};

use crate::Chains;

/// A result that is built in Rust first, so that each R object is inside a protected list before the next is made.
pub enum Value {
    Null,
    Flag(bool),
    Numbers(Vec<f64>),
    Texts(Vec<String>),
    Bytes(Vec<u8>),
    List(Vec<(String, Value)>),
    Chains(Box<Chains>),
}

pub fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::List(fields.map(|(name, value)| (name.to_string(), value)).into())
}

impl Value {
    /// NaN becomes `NA`.
    pub fn numbers(numbers: impl IntoIterator<Item = f64>) -> Value {
        let na = f64::na();
        Value::Numbers(numbers.into_iter().map(|number| if number.is_nan() { na } else { number }).collect())
    }

    pub fn texts(texts: impl IntoIterator<Item = impl ToString>) -> Value {
        Value::Texts(texts.into_iter().map(|text| text.to_string()).collect())
    }

    pub fn list(values: impl Iterator<Item = Value>) -> Value {
        Value::List(values.map(|value| (String::new(), value)).collect())
    }

    fn into_r(self) -> savvy::Result<Sexp> {
        match self {
            Value::Null => Ok(NullSexp.into()),
            Value::Flag(flag) => flag.try_into(),
            Value::Numbers(numbers) => OwnedRealSexp::try_from_slice(numbers)?.into(),
            Value::Texts(texts) => OwnedStringSexp::try_from_slice(texts)?.into(),
            Value::Bytes(bytes) => OwnedRawSexp::try_from_slice(bytes)?.into(),
            Value::Chains(chains) => (*chains).try_into(),
            Value::List(fields) => {
                let is_named = fields.iter().any(|(name, _)| !name.is_empty());
                let mut list = OwnedListSexp::new(fields.len(), is_named)?;
                for (position, (name, value)) in fields.into_iter().enumerate() {
                    list.set_value(position, value.into_r()?)?;
                    list.set_name(position, &name)?;
                }
                list.into()
            }
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Value {
        Value::Flag(flag)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Value {
        Value::numbers([number])
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::texts([text])
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Value {
        let parts = |Array { dims, values, labels }| {
            let dims = Value::numbers(dims.into_iter().map(|extent| extent as f64));
            record([
                ("values", Value::numbers(values)),
                ("dims", dims),
                ("labels", labels.map_or(Value::Null, Value::Texts)),
            ])
        };
        Value::List(data.into_iter().map(|(name, array)| (name, parts(array))).collect())
    }
}

pub enum Fault {
    /// Becomes a condition of class `polya_error`.
    Polya(polya::Error),
    /// An error or interrupt of R's own.
    R(savvy::Error),
}

pub type Outcome<T> = Result<T, Fault>;

impl From<polya::Error> for Fault {
    fn from(error: polya::Error) -> Fault {
        Fault::Polya(error)
    }
}

impl From<savvy::Error> for Fault {
    fn from(error: savvy::Error) -> Fault {
        Fault::R(error)
    }
}

/// A list that holds either `value` or `error`.
pub fn answer(work: impl FnOnce() -> Outcome<Value>) -> savvy::Result<Sexp> {
    let field = match work() {
        Ok(value) => ("value", value),
        Err(Fault::R(error)) => return Err(error),
        Err(Fault::Polya(error)) => {
            let place = |part: fn(&polya::Location) -> Value| error.location().map_or(Value::Null, part);
            let parts = record([
                ("message", error.to_string().trim_start_matches("error: ").trim_end().into()),
                ("kind", format!("{:?}", error.kind()).to_lowercase().as_str().into()),
                ("file", place(|at| at.path.as_str().into())),
                ("line", place(|at| (at.line as f64).into())),
                ("column", place(|at| (at.column as f64).into())),
            ]);
            ("error", parts)
        }
    };
    record([field]).into_r()
}

fn numbers(list: &ListSexp, name: &str) -> savvy::Result<Option<Vec<f64>>> {
    let found = list.get(name).filter(|value| !value.is_null());
    found.map(|value| Ok(RealSexp::try_from(value)?.to_vec())).transpose()
}

/// From a named list of lists that hold `values`, `dims` and perhaps `labels`.
pub fn read_data(data: &ListSexp) -> savvy::Result<Data> {
    let array = |(name, parts): (&'static str, Sexp)| {
        let parts = ListSexp::try_from(parts)?;
        let dims = numbers(&parts, "dims")?.unwrap_or_default().into_iter().map(|extent| extent as usize).collect();
        // R's `NA` is a signalling NaN with a payload; data that are the same should have the same checksum.
        let values = numbers(&parts, "values")?.unwrap_or_default();
        let mut array = Array::new(dims, values.into_iter().map(|x| if x.is_nan() { f64::NAN } else { x }).collect());
        if let Some(labels) = parts.get("labels").filter(|labels| !labels.is_null()) {
            array.labels = Some(StringSexp::try_from(labels)?.iter().map(String::from).collect());
        }
        Ok((name, array))
    };
    data.iter().map(array).collect()
}

/// From a list that holds `values`, and perhaps a generator's `seed` or `state`.
pub fn read_inits(inits: Sexp) -> savvy::Result<Inits> {
    let inits = ListSexp::try_from(inits)?;
    let values = inits.get("values").map(|values| read_data(&values.try_into()?)).transpose()?.unwrap_or_default();
    let (seed, state) = (numbers(&inits, "seed")?.and_then(|seed| seed.first().copied()), numbers(&inits, "state")?);
    Ok(Inits { values, generator: Generator { name: None, seed, state } })
}
