//! The Church language: a Scheme with random primitives and queries.
//!
//! ```text
//! text -> data -> core tree -> bytecode -> machine -> queries -> values and plot data
//!   `syntax`              `compile`      `machine`   `query`
//! ```
//!
//! The crate draws nothing and opens no file: a [`Host`] does both.

#![allow(clippy::mutable_key_type, reason = "a cell or memo table is hashed and compared by identity")]

mod builtins;
mod compile;
mod error;
mod explain;
mod host;
mod law;
mod machine;
mod plot;
mod query;
mod session;
mod source;
mod syntax;
mod tape;
mod value;

pub use error::{Call, Error, ErrorKind};
pub use explain::{Explanation, QueryExplanation, Treatment};
pub use host::{Host, Limits, Rules, Settings};
pub use plot::{Plot, PlotData, Series};
pub use session::{Answer, Data, STACK_BYTES, Session, is_unfinished};
pub use source::Place;
pub use value::format_number;
