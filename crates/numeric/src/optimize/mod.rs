//! The mode of a log density, and its curvature there.

mod hessian;
mod lbfgs;
mod line;
mod memory;

pub use hessian::hessian;
pub use lbfgs::{Progress, Report, Settings, Stop, maximize};
