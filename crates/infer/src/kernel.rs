//! What every way of updating unknowns can do.

use polya_dist::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What happened in one sweep. The fractional fields are NaN in a plan without NUTS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    pub divergent: bool,
    /// A trajectory met values whose density is zero.
    pub left_support: bool,
    pub gradients: u32,
    pub depth: u32,
    pub step_size: f64,
    pub accept: f64,
    pub energy: f64,
    pub log_density: f64,
}

impl Default for Statistics {
    fn default() -> Statistics {
        let [step_size, accept, energy, log_density] = [f64::NAN; 4];
        Statistics {
            divergent: false,
            left_support: false,
            gradients: 0,
            depth: 0,
            step_size,
            accept,
            energy,
            log_density,
        }
    }
}

/// A move that leaves the posterior invariant once adaptation has finished. Each chain has a clone of its own.
pub trait Kernel: dyn_clone::DynClone + Send + Sync {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics);

    /// About how many simple operations a step takes, or if that varies, the latest one took. Some four make a nanosecond.
    fn cost(&self) -> f64;

    /// Says what the user gave for each of the model's unknowns, NaN for nothing, before a start is looked for.
    fn note_inits(&mut self, _inits: &[f64]) {}

    /// Improves a candidate start, in which this kernel's unknowns may have density zero.
    fn initialise(&mut self, _state: &mut [f64], _rng: &mut Rng) {}

    /// The kernel's own log density at a candidate start, if it can tell that this is finite.
    fn score_start(&mut self, _state: &mut [f64]) -> Option<f64> {
        None
    }

    /// Says that this kernel's own unknowns were changed from outside the sweep.
    fn moved(&mut self, _state: &[f64]) {}

    /// Says that adaptation will finish after this many more steps.
    fn plan_warmup(&mut self, _steps: usize) {}

    /// Says, after each step from then on, that warm-up has grown dear.
    fn hurry(&mut self) {}

    /// Whether more warm-up would not pay. It must come true in the end.
    fn is_adapted(&self) -> bool {
        true
    }

    /// Sees a sweep of warm-up while it is held in reserve, and says whether it foresees trouble that a short trial of
    /// the other kernels would not show.
    fn foresees_trouble(&mut self, _state: &mut [f64]) -> bool {
        false
    }

    /// Whether what it saw in reserve shows that the other kernels would miss a part of the posterior that it reaches.
    fn is_needed(&self) -> bool {
        false
    }

    /// Whether only its own coordinates can tell this state from those around it, so that no other plan could take it over.
    fn is_finer_than_values(&mut self, _state: &[f64]) -> bool {
        false
    }

    /// Whether warm-up has shown that it should not be kept, however fast it seems.
    fn withdraws(&self) -> bool {
        false
    }

    /// Whether it could be kept if warm-up ended now.
    fn is_ready(&self) -> bool {
        true
    }

    fn finish_adaptation(&mut self) {}

    /// Whatever later steps depend on, other than the state.
    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Undoes `save`, on a fresh clone. `None` if the bytes are not this kernel's.
    fn restore(&mut self, saved: &[u8], _state: &[f64]) -> Option<()> {
        saved.is_empty().then_some(())
    }
}

dyn_clone::clone_trait_object!(Kernel);

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers and sequences of known length always serialise")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
