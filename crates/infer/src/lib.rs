//! Kernels that update a model's unknowns, and the chain that runs them.
//!
//! A chain's *state* is one number for each unknown of the graph, by number: the model's own, then the coordinates and
//! tuning values that planning adds. Kernels read it through compiled programs and know nothing of how they were chosen.

mod centring;
mod chain;
mod chart;
mod exchange;
mod forward;
mod hamiltonian;
mod joint;
mod kernel;
mod single_site;
mod site;
mod slice;

pub use centring::Centring;
pub use chain::{Chain, ForeignState};
pub use chart::{Chart, inside};
pub use exchange::{Exchange, ExchangeGroup};
pub use forward::{Forward, unseen_nodes};
pub use hamiltonian::{Hamiltonian, LogDensity};
pub use joint::{JointDraw, LogSum};
pub use kernel::{Kernel, Statistics, decode, encode};
pub use single_site::{Colour, SingleSite};
pub use site::SiteValues;
pub use slice::Domain;
