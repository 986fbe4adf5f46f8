//! Tables and plots for the terminal and for HTML.

mod chart;
pub mod church;
pub mod density;
mod html;
pub mod number;
mod run;
mod table;
pub mod terminal;

pub use run::{Check, ModelGraph, Node, NodeKind, PlanRow, Report, plotted_elements};
pub use table::{Rows, comparison_table, summary_table};
