//! Sampling across modes, on the path of densities `q^(1 - β) π^β` from a fitted mixture `q` to the target `π`.
//!
//! A position holds real coordinates, then labels as numbers from 0. Every move here is reversible for `q`, so at any
//! `β` it is accepted by `(w' / w)^β`, where `w = π / q`. None needs a gradient or any tuning.

mod anneal;
mod bank;
mod fit;
mod ladder;
mod mixture;
mod walker;

pub use anneal::{Annealed, Schedule, anneal};
pub use ladder::Ladder;
pub use mixture::{Component, Mixture};
pub use walker::{Path, Walker};
