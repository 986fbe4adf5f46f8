//! Variable elimination over tables of log weights: the normaliser, marginals, exact draws and best
//! states of mixtures, hidden Markov models and random fields.
//!
//! A [`Schedule`] is made once from the [`Factors`]' scopes, and run on any values. An entry of minus
//! infinity is a structural zero. States count from zero.

mod build;
mod factors;
mod gather;
mod logs;
mod order;
mod scaled;
mod schedule;
mod sink;
mod symbolic;
mod workspace;

use polya_dist::Rng;

pub use factors::Factors;
use gather::{gather_matrices, gather_potentials};
use logs::Combine;
use schedule::Block;
pub use schedule::Schedule;
use sink::Sink;
pub use symbolic::Semiring;
pub use workspace::Workspace;

/// Elimination would need a table of at least `size` entries, which is over the limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TooWide {
    pub size: f64,
}

impl TooWide {
    fn check(size: f64, limit: usize) -> Result<(), Self> {
        if size > limit as f64 { Err(Self { size }) } else { Ok(()) }
    }
}

/// Every state of this component has weight zero, or one of its tables holds NaN or plus infinity.
/// What the call was writing is then incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Impossible {
    pub component: usize,
}

/// The form in which a block's messages were sent.
#[derive(PartialEq)]
enum Form {
    Scaled,
    Logs,
}

impl Schedule {
    fn begin(&self, values: &[f64], work: &mut Workspace) {
        work.reserve(self);
        gather_matrices(work, self, values);
    }

    fn forward(&self, block: &Block, values: &[f64], work: &mut Workspace) -> Result<Form, Impossible> {
        gather_potentials(work, self, block, values, false);
        if scaled::forward(work, self, block) {
            return Ok(Form::Scaled);
        }
        gather_potentials(work, self, block, values, true);
        logs::forward(work, self, block, Combine::Sum).map(|()| Form::Logs)
    }

    /// The log of the sum, over all states, of the product of the factors.
    pub fn log_sum(&self, values: &[f64], work: &mut Workspace) -> Result<f64, Impossible> {
        self.begin(values, work);
        for block in &self.blocks {
            if self.forward(block, values, work)? == Form::Scaled {
                scaled::merge_sums(work, block);
            }
        }
        Ok(work.component_log_sums().iter().sum())
    }

    /// Returns the log sum, and adds its derivative by each value to `gradient`. That is the
    /// probability of the entry, summed over the factors that share it.
    pub fn marginals(&self, values: &[f64], gradient: &mut [f64], work: &mut Workspace) -> Result<f64, Impossible> {
        self.add_marginals(values, Sink { gradient, weights: None, component: 0 }, work)?;
        Ok(work.component_log_sums().iter().sum())
    }

    /// As [`Schedule::marginals`], with each component's log sum multiplied by its weight.
    pub fn weighted_marginals(
        &self,
        values: &[f64],
        weights: &[f64],
        gradient: &mut [f64],
        work: &mut Workspace,
    ) -> Result<f64, Impossible> {
        self.add_marginals(values, Sink { gradient, weights: Some(weights), component: 0 }, work)?;
        Ok(work.component_log_sums().iter().zip(weights).map(|(log, weight)| log * weight).sum())
    }

    fn add_marginals(&self, values: &[f64], mut sink: Sink<'_>, work: &mut Workspace) -> Result<(), Impossible> {
        self.begin(values, work);
        work.prepare_marginals(self);
        for block in &self.blocks {
            sink.component = block.components.end;
            match self.forward(block, values, work)? {
                Form::Scaled => {
                    scaled::merge_sums(work, block);
                    scaled::backward(work, self, block, &mut sink);
                }
                Form::Logs => logs::backward(work, self, block, &mut sink),
            }
        }
        scaled::flush_matrices(work, self, sink.gradient);
        Ok(())
    }

    /// Draws all the variables from their joint distribution: forward filter, backward sample.
    pub fn sample(
        &self,
        values: &[f64],
        states: &mut [u32],
        work: &mut Workspace,
        rng: &mut Rng,
    ) -> Result<(), Impossible> {
        self.begin(values, work);
        for block in &self.blocks {
            match self.forward(block, values, work)? {
                Form::Scaled => scaled::sample(work, self, block, states, rng),
                Form::Logs => logs::assign(work, self, block, states, |weights| {
                    logs::relative_weights(weights);
                    scaled::pick(weights, rng)
                }),
            }
        }
        Ok(())
    }

    /// Finds the jointly most probable states, and returns their log weight.
    pub fn best(&self, values: &[f64], states: &mut [u32], work: &mut Workspace) -> Result<f64, Impossible> {
        self.begin(values, work);
        for block in &self.blocks {
            gather_potentials(work, self, block, values, true);
            logs::forward(work, self, block, Combine::Best)?;
            logs::assign(work, self, block, states, |logs| {
                (1..logs.len()).fold(0, |best, state| if logs[state] > logs[best] { state } else { best })
            });
        }
        Ok(work.component_log_sums().iter().sum())
    }
}
