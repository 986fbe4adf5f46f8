//! The BUGS language: text and data to a model, with every error that can be found before sampling.

mod compile;
mod inits;
mod labels;
mod lexer;
mod monitor;
mod parser;
mod resolve;
pub mod syntax;
mod vocabulary;

pub use compile::{Compiled, compile, mentioned_names, normalised};
pub use inits::initial_values;
pub use labels::dimension_labels;
pub use monitor::{Monitored, monitored};
pub use parser::parse;
pub use polya_model::{Addition, Diagnostic, Span};
