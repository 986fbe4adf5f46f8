//! The search for a posterior's modes, and the moves between them.
//!
//! A [`Landscape`] is the whole posterior as one function of a flat position. A [`survey`] climbs it from many starts,
//! fits a mixture to what it finds, and leaves a [`ModeJumps`] kernel if the other kernels would not cross between the
//! modes. The survey only shapes proposals: each mode's weight in a chain comes from exact accept-reject steps.

mod axis;
mod climb;
mod concavity;
mod cover;
mod evidence;
mod kernel;
mod landscape;
mod laplace;
mod mirrors;
mod purposes;
mod retry;
mod scan;
mod search;
mod survey;
mod terrain;
mod trials;

pub use concavity::is_concave;
pub use evidence::{Evidence, Failure, evidence};
use kernel::ModeJumps;
use landscape::{Axis, Landscape, Purpose, Texture};
pub use purposes::fitted_sites;
pub use search::Terrain;
pub use survey::{Shortfall, Survey, data_start, summits, survey};
pub use terrain::{Prospect, prospect, terrain};
