//! Tables and plots for the terminal and for HTML.

pub mod chart;
pub mod church;
pub mod density;
pub mod html;
pub mod number;
mod run;
mod table;
pub mod terminal;

pub use run::{Check, ModelGraph, Node, NodeKind, PlanRow, Report, plotted_elements};
pub use table::{Rows, comparison_table, summary_table};
