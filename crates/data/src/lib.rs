//! Named arrays with holes and labels, and the file formats they come in.

mod array;

pub use array::{Array, Data};
