//! A sweep of another plan for the same model, as one kernel of this plan.
//!
//! The other plan may sample unknowns that this one sums out, and the other way round. Drawing those exactly on the way
//! in and on the way out leaves each plan's own marginal posterior invariant, as in a partially collapsed Gibbs sampler
//! (van Dyk and Park, 2008). A Dirichlet-process mixture needs it, where NUTS on the summed model turns out to be slow.

use polya_dist::Rng;
use polya_graph::UnknownId;

use crate::{Kernel, Recorder, Statistics, decode, encode};

/// Closer to an end of its range than this, a value has lost digits that only its plan's own coordinates hold.
const EDGE: (f64, f64) = (1e-250, 1.0 - 1e-13);

/// Carries values from one plan's state to the other's.
#[derive(Clone)]
pub struct Crossing {
    /// The unknowns that the receiving plan samples.
    pub unknowns: Vec<UnknownId>,
    /// Gives their values, from those of the unknowns that the other plan samples.
    pub recorder: Recorder,
}

#[derive(Clone)]
pub struct Rival {
    kernels: Vec<Box<dyn Kernel>>,
    state: Vec<f64>,
    /// How much of either state is the model's own unknowns.
    unknowns: usize,
    inward: Crossing,
    outward: Crossing,
    /// What the latest step gave back. While that is unchanged, the other plan's own state is still current.
    given: Vec<f64>,
    has_met_edge: bool,
}

impl Crossing {
    fn carry(&mut self, from: &[f64], to: &mut [f64], rng: &mut Rng) -> &[f64] {
        let values = self.recorder.record(from, rng);
        self.unknowns.iter().zip(values).for_each(|(&id, &value)| to[id as usize] = value);
        values
    }
}

impl Rival {
    pub fn new(
        kernels: Vec<Box<dyn Kernel>>,
        state_len: usize,
        unknowns: usize,
        inward: Crossing,
        outward: Crossing,
    ) -> Rival {
        Rival {
            kernels,
            state: vec![0.0; state_len],
            unknowns,
            inward,
            outward,
            given: Vec::new(),
            has_met_edge: false,
        }
    }
}

impl Kernel for Rival {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        if !self.outward.unknowns.iter().map(|&id| &state[id as usize]).eq(&self.given) {
            self.inward.carry(&state[..self.unknowns], &mut self.state, rng);
            self.kernels.iter_mut().for_each(|kernel| kernel.moved(&self.state));
        }
        self.kernels.iter_mut().for_each(|kernel| kernel.step(&mut self.state, rng, statistics));
        self.given.clear();
        self.given.extend(self.outward.carry(&self.state[..self.unknowns], state, rng));
        let is_at_edge = |&x: &f64| (x != 0.0 && x.abs() < EDGE.0) || (x > EDGE.1 && x < 1.0) || !x.is_finite();
        self.has_met_edge |= self.given.iter().any(is_at_edge) && !self.is_finer_than_values(state);
    }

    fn cost(&self) -> f64 {
        self.kernels.iter().map(|kernel| kernel.cost()).sum::<f64>() + self.outward.recorder.cost()
    }

    fn plan_warmup(&mut self, steps: usize) {
        self.kernels.iter_mut().for_each(|kernel| kernel.plan_warmup(steps));
    }

    fn hurry(&mut self) {
        self.kernels.iter_mut().for_each(|kernel| kernel.hurry());
    }

    fn is_adapted(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.is_adapted())
    }

    fn is_finer_than_values(&mut self, _: &[f64]) -> bool {
        self.kernels.iter_mut().any(|kernel| kernel.is_finer_than_values(&self.state))
    }

    fn withdraws(&self) -> bool {
        self.has_met_edge || self.kernels.iter().any(|kernel| kernel.withdraws())
    }

    fn finish_adaptation(&mut self) {
        self.kernels.iter_mut().for_each(|kernel| kernel.finish_adaptation());
    }

    fn save(&self) -> Vec<u8> {
        encode(&(&self.state, &self.given, Vec::from_iter(self.kernels.iter().map(|kernel| kernel.save()))))
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        let (state, given, saved): (Vec<f64>, Vec<f64>, Vec<Vec<u8>>) = decode(saved)?;
        (state.len() == self.state.len() && saved.len() == self.kernels.len()).then_some(())?;
        (self.state, self.given) = (state, given);
        self.kernels.iter_mut().zip(&saved).try_for_each(|(kernel, saved)| kernel.restore(saved, &self.state))
    }
}
