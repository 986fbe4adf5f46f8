//! Rules that choose kernels from facts about a model.
//!
//! [`plan`] first sets aside what cannot influence the data. Each rule then looks at the unknowns that are still open,
//! and either removes some from the posterior, saying how they are recovered, or gives them a kernel.

mod choosers;
mod colouring;
mod conditional;
mod coordinates;
mod expansion;
mod fault;
mod forward;
mod gates;
mod likelihood;
pub mod optimize;
mod plan;
mod planner;
mod recorder;
mod rounding;
mod rules;
mod start;
mod walls;

pub use conditional::{Conditional, informed};
pub use fault::Fault;
pub use plan::{Plan, REVISION, Step, plan, plan_with};
pub use polya_infer::{Chain, ForeignState, Statistics};
pub use polya_numeric::MOST_DEPTH;
pub use recorder::{Recorder, Simulator};
pub use rounding::RoundingWatch;
pub use rules::field::{PSEUDO_LIKELIHOOD, WIDE_FIELD};
pub use rules::{RULES, Rule};
