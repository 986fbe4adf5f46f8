//! The rules, one to a file, and the order in which they are tried.

mod censoring;
pub mod collapse;
mod conjugate;
mod eliminate;
mod exchange;
pub mod field;
mod gaussian;
mod gibbs;
mod integrate;
mod interweave;
mod leaves;
mod levels;
mod marginal;
mod noncentre;
mod nuts;
mod predictive;
mod rescale;
mod scan;
mod single_site;
mod spike_slab;
mod thinning;

pub use self::nuts::smooth_unknowns;
use crate::Fault;
use crate::planner::Planner;

/// A rule that can be turned off.
pub struct Rule {
    pub name: &'static str,
    pub summary: &'static str,
}

pub const CONJUGATE: &str = conjugate::RULE.name;
pub const GAUSSIAN: &str = gaussian::RULE.name;
pub const SPIKE_SLAB: &str = spike_slab::RULE.name;

pub const RULES: &[Rule] = &[
    censoring::RULE,
    collapse::RULE,
    collapse::LOGISTIC_NORMAL,
    integrate::RULE,
    thinning::RULE,
    eliminate::RULE,
    eliminate::SUM_OUT,
    conjugate::RULE,
    gaussian::RULE,
    marginal::RULE,
    spike_slab::RULE,
    gibbs::SCALE_MIXTURE,
    rescale::RULE,
    nuts::RULE,
    noncentre::RULE,
    levels::RULE,
    scan::RULE,
    interweave::RULE,
    nuts::RESERVE,
    crate::start::scout::RULE,
];

/// The rules that optimisation shares with sampling. They leave the marginal density of the parameters.
pub fn remove(planner: &mut Planner) -> Result<(), Fault> {
    simplify(planner)?;
    eliminate::apply(planner);
    Ok(())
}

/// The rules that leave alone the unknowns that a prediction holds at a fit's values.
pub fn apply_around_held(planner: &mut Planner) -> Result<(), Fault> {
    field::survey(planner)?;
    lower(planner)?;
    eliminate::apply(planner);
    field::sample_labels(planner);
    exchange::apply(planner)?;
    single_site::apply(planner);
    Ok(())
}

fn simplify(planner: &mut Planner) -> Result<(), Fault> {
    field::survey(planner)?;
    predictive::apply(planner)?;
    lower(planner)
}

/// Writes fields and censored values as plain factors.
fn lower(planner: &mut Planner) -> Result<(), Fault> {
    field::apply(planner)?;
    censoring::apply(planner);
    Ok(())
}

pub fn apply(planner: &mut Planner) -> Result<(), Fault> {
    // Rules that remove unknowns come first, since kernels are compiled from the factors that remain.
    simplify(planner)?;
    collapse::apply(planner);
    integrate::apply(planner);
    thinning::apply(planner);
    let switches = spike_slab::reserve(planner);
    let jumping = spike_slab::jumps::reserve(planner);
    eliminate::apply(planner);
    spike_slab::jumps::add(planner, jumping);
    field::sample_labels(planner);
    // Unknowns tied by a sum can make no other move.
    exchange::apply(planner)?;
    gibbs::apply(planner, &switches);
    nuts::apply(planner);
    single_site::apply(planner);
    Ok(())
}
