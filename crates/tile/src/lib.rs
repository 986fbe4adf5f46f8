//! The vectorised evaluator, with reverse-mode gradients.
//!
//! Terms of equal shape are rolled back into one loop, a *batch*, whose leaves are columns of data and of places in
//! memory. A batch runs a tile of rows at a time, with SIMD chosen for the processor at run time. Batches that add
//! straight into a total run their reverse pass while the tile is still in cache. What is too rare to batch, such as
//! the steps of a recurrence, goes on a scalar *tape*.

mod batch;
mod buffer;
mod compile;
mod emit;
mod evaluator;
mod inline;
mod instruction;
mod interpolation;
mod lanes;
mod layout;
mod order;
mod parts;
mod sparse;
mod tape;
mod tile;

pub use compile::Program;
pub use evaluator::Evaluator;
