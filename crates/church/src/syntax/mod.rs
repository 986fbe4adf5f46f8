//! Text to data, and data to a tree in which every name is resolved.

pub(crate) mod ast;
pub(crate) mod expand;
mod forms;
mod query;
mod quote;
pub(crate) mod reader;
