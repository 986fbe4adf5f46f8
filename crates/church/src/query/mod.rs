//! Queries: each drives the machine through executions of its body.

mod body;
mod chart;
mod circuit;
mod collapsed;
mod exact;
mod execution;
mod fit;
mod mh;
mod network;
mod parameters;
mod plan;
mod rank;
mod readout;
mod rejection;
mod smc;
mod tabulation;
mod trace;
mod weight;

use rustc_hash::{FxHashMap, FxHashSet};

use body::{Ending, Query, advance, predict, proto_of, weight_of};
use mh::Effort;
use rejection::Rejector;

use crate::error::{ErrorKind, Result, Signal, decline};
use crate::machine::state::State;
use crate::machine::{Context, Machine, Mode};
use crate::value::{Value, holds};

const MOST_VALUES: usize = 50_000;
const MOST_SAMPLERS: usize = 64;
/// After this many failures in a row, a query is not given a chart again.
const MOST_DECLINES: u32 = 4;

pub(crate) enum Reply {
    Value(Value),
    /// Values and probabilities for the enclosing enumeration to choose among.
    Distribution(Value),
    /// The caller must make this call of its own memoised function, and then ask again.
    DrawFirst {
        memo: Value,
        arguments: Value,
    },
}

enum Sampler {
    Rejector(Box<Rejector>),
    Chain(Box<dyn mh::Chain>),
}

/// What earlier queries found that later ones can use.
#[derive(Default)]
pub(crate) struct Answers {
    /// By request, for inner queries that depend on nothing else.
    values: FxHashMap<Value, Value>,
    /// By body.
    samplers: FxHashMap<Value, Sampler>,
    /// By the body's code: how often in a row a chart was declined, and the last reason.
    declines: FxHashMap<u32, (u32, &'static str)>,
    /// The code of inner samplers that could not be enumerated within the limits.
    endless: Vec<u32>,
    /// The code of queries that have observed densities both by an argument and by a condition.
    observe_both_ways: Vec<u32>,
    /// The code of queries for which a network was tried in vain.
    without_network: Vec<u32>,
    /// The code of queries that guess the results of their tests of equality.
    guessing: Vec<u32>,
    /// The code of queries whose missed tests were found to be harmless, with the densities that they had.
    harmless: FxHashSet<(u32, u32)>,
}

impl Answers {
    pub fn clear(&mut self) {
        *self = Answers::default();
    }
}

/// The result of something that needs a chart, or the reason why there is none.
fn try_chart<T>(
    m: &mut Machine,
    query: &Query,
    action: impl FnOnce(&mut Machine) -> Result<T>,
) -> Result<std::result::Result<T, &'static str>> {
    let id = query.proto().id;
    match m.answers.declines.get(&id) {
        _ if !m.settings.rules.collapse => return Ok(Err("`collapse` is turned off")),
        Some(&(MOST_DECLINES.., reason)) => return Ok(Err(reason)),
        _ => {}
    }
    let result = action(m);
    m.context_mut().mode = Mode::Sampling;
    match result.map_err(|signal| *signal) {
        Err(Signal::Decline(reason)) => {
            let declines = m.answers.declines.entry(id).or_default();
            *declines = (declines.0 + 1, reason);
            Ok(Err(reason))
        }
        result => {
            m.answers.declines.remove(&id);
            result.map(Ok).map_err(Box::new)
        }
    }
}

/// `settings` are the seed and the counts that the prelude passes for this kind of query.
fn dispatch(m: &mut Machine, kind: &str, query: &Query, settings: &[f64], kept: &mut Option<Sampler>) -> Result<Value> {
    let setting = |index: usize| settings.get(index).map_or(0, |&x| x as usize);
    let rng = &mut polya_dist::rng(setting(0) as u64, 0);
    let effort = Effort { samples: setting(1), lag: setting(2) };
    match kind {
        "enumeration" => exact::distribution(m, query),
        "evidence" => exact::evidence(m, query),
        "best" => exact::best(m, query),
        "smc" => smc::filter(m, query, setting(1), rng),
        "mh" | "mh-scored" => mh::samples(m, query, effort, kind != "mh", rng),
        "mh-continued" => mh::continued(m, query, effort, kept, rng),
        _ => {
            let mut rejector = match kept.take() {
                Some(Sampler::Rejector(rejector)) => rejector,
                _ => Box::new(Rejector::new(query)),
            };
            let value = rejector.sample(m, query, rng)?;
            *kept = rejector.has_learned().then_some(Sampler::Rejector(rejector));
            Ok(value)
        }
    }
}

fn run(m: &mut Machine, caller: &State, kind: &str, body: &Value, settings: &[f64]) -> Result<Value> {
    let effects = |m: &Machine| m.contexts.iter().map(|context| context.effects).sum::<u64>();
    // A traced caller needs the same seed to give the same sample.
    let may_keep = !matches!(m.context().mode, Mode::Tracing);
    let mut kept = if may_keep { m.answers.samplers.remove(body) } else { None };
    let mut query = Query { body: body.clone(), world: caller.world.clone(), predictive: kind != "mh-scored" };
    query.world.symbols = 0;
    let (span, before) = (query.proto().span, effects(m));
    if m.level() == 0 {
        m.policies.clear();
    }
    let result = loop {
        let ranks_arguments = m.answers.observe_both_ways.contains(&query.proto().id);
        let guesses = m.answers.guessing.contains(&query.proto().id);
        m.contexts.push(Context {
            span,
            caller_epoch: caller.epoch,
            first_call: m.calls,
            ranks_arguments,
            guesses,
            ..Context::default()
        });
        let result = m.nested(|m| dispatch(m, kind, &query, settings, &mut kept));
        let is_mixed = m.contexts.pop().is_some_and(|context| context.saw_ranked && context.saw_unranked);
        match result {
            Ok(_) if is_mixed => {
                m.answers.observe_both_ways.push(query.proto().id);
                kept = None;
            }
            Err(signal) if matches!(*signal, Signal::NotPredictive) => (query.predictive, kept) = (false, None),
            Err(signal) if matches!(*signal, Signal::Guess) => {
                m.answers.guessing.push(query.proto().id);
                m.answers.declines.remove(&query.proto().id);
                kept = None;
            }
            result => break result?,
        }
    };
    if let Some(sampler) = kept.filter(|_| may_keep && query.predictive && effects(m) == before) {
        if m.answers.samplers.len() == MOST_SAMPLERS {
            m.answers.samplers.clear();
        }
        m.answers.samplers.insert(body.clone(), sampler);
    }
    Ok(result)
}

/// As [`run`], remembering the answers of inner queries.
fn run_once(m: &mut Machine, caller: &State, kind: &str, body: &Value, settings: &[f64]) -> Result<Value> {
    let repeats = m.level() > 0 && (settings.is_empty() || matches!(m.context().mode, Mode::Tracing));
    if !repeats {
        return run(m, caller, kind, body, settings);
    }
    let key = Value::list([Value::text(kind), body.clone()].into_iter().chain(settings.iter().map(|&x| Value::Num(x))));
    if let Some(value) = m.answers.values.get(&key) {
        return Ok(value.clone());
    }
    let effects = |m: &Machine| m.contexts.iter().map(|context| context.effects).sum::<u64>();
    let before = effects(m);
    let value = run(m, caller, kind, body, settings)?;
    if effects(m) == before && value.holds() & holds::MUTABLE == 0 {
        if m.answers.values.len() == MOST_VALUES {
            m.answers.values.clear();
        }
        m.answers.values.insert(key, value.clone());
    }
    Ok(value)
}

/// Inside an enumeration, a sample is exact only if the inner query can be enumerated too.
fn answer_in_chart(m: &mut Machine, caller: &State, kind: &str, body: &Value, settings: &mut [f64]) -> Result<Reply> {
    if m.is_speculative() {
        return decline("it samples from an inner query");
    }
    let code = proto_of(body).id;
    if kind == "rejection" && !m.answers.endless.contains(&code) {
        match run_once(m, caller, "enumeration", body, &[]) {
            Err(signal) if signal.kind() == Some(ErrorKind::Limit) => m.answers.endless.push(code),
            Err(signal) if signal.kind().is_some_and(|kind| kind != ErrorKind::Cancelled) => {}
            distribution => return distribution.map(Reply::Distribution),
        }
    }
    m.warn(caller.span(), "this query is sampled inside an enumeration, whose result is therefore approximate");
    m.contexts.iter_mut().for_each(|context| context.effects += 1);
    settings[0] = crate::law::Family::Seed.draw_coordinate([0.0; 2], &mut m.rng);
    run(m, caller, kind, body, settings).map(Reply::Value)
}

/// `request` is the kind of query, its body and its settings.
pub(crate) fn answer(m: &mut Machine, caller: &State, request: &Value) -> Result<Reply> {
    let mut parts = request.items();
    let (Some(kind), Some(body)) = (parts.next().and_then(Value::as_text), parts.next()) else {
        unreachable!("only the prelude makes requests")
    };
    let mut settings: Vec<f64> = parts.map(|setting| setting.as_number().unwrap_or(0.0)).collect();
    m.reveal(body)?;
    if m.tape.is_recording() && body.holds() != 0 {
        return decline("an inner query may depend on its continuous choices");
    }
    let reply = match m.context().mode {
        Mode::Chart(_) if !settings.is_empty() => answer_in_chart(m, caller, kind, body, &mut settings),
        _ => run_once(m, caller, kind, body, &settings).map(Reply::Value),
    };
    match reply.map_err(|signal| *signal) {
        Err(Signal::OuterDraw { level, memo, arguments }) if level == m.level() => {
            Ok(Reply::DrawFirst { memo, arguments })
        }
        reply => reply.map_err(Box::new),
    }
}
