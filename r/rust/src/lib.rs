//! What the R package calls. Each function is registered in `r/src/init.c`, and its arguments are checked in R.
#![cfg(feature = "extension")]

mod value;

use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard};

use polya::{DataReader, Draws, Fit, Model, Observer, Progress, Session, Settings, Variable, Warning};
use savvy::{FunctionArgs, FunctionSexp, ListSexp, RawSexp, Sexp, StringSexp, savvy, savvy_err};

use self::value::{Outcome, Value, answer, read_data, read_inits, record};

/// Behind a lock, because R code that runs in a progress callback can reach the same chains.
#[savvy]
struct Chains(Mutex<Session>);

impl Chains {
    fn session(&self) -> savvy::Result<MutexGuard<'_, Session>> {
        self.0.try_lock().map_err(|_| savvy_err!("the model is running, or has failed; `recompile()` restores it"))
    }
}

/// Runs `work` while calling `tick(done, total)`. An interrupt or error in `tick` stops the work, then goes on in R.
fn watched<T>(tick: &FunctionSexp, work: impl FnOnce(Observer) -> polya::Result<T>) -> Outcome<T> {
    let call = |progress: &Progress| {
        let mut arguments = FunctionArgs::new();
        arguments.add("done", progress.done as f64)?;
        arguments.add("total", progress.total as f64)?;
        tick.call(arguments).map(drop)
    };
    let mut jump: savvy::Result<()> = Ok(());
    let result = work(&mut |progress| {
        if jump.is_ok() {
            jump = call(progress);
        }
        if jump.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    jump?;
    Ok(result?)
}

fn describe(variable: &Variable) -> Value {
    record([
        ("name", variable.name().into()),
        ("dims", Value::numbers(variable.dims().iter().map(|&extent| extent as f64))),
        ("elements", Value::numbers(variable.elements().map(|element| element as f64 + 1.0))),
    ])
}

/// Each chain in column-major order.
fn tables(draws: &Draws) -> Value {
    let table = |(_, rows): (u64, &[f64])| {
        let column = |column| rows.iter().skip(column).step_by(draws.width()).copied();
        Value::numbers((0..draws.width()).flat_map(column))
    };
    Value::list(draws.chains().map(table))
}

fn warnings(warnings: &[Warning]) -> Value {
    Value::texts(warnings)
}

fn diagnostics(fit: &Fit) -> polya::Result<Value> {
    let summary = fit.summary()?;
    Ok(record([
        ("rhat", Value::numbers(summary.elements().map(|element| element.rhat))),
        ("ess", Value::numbers(summary.elements().map(|element| element.ess_bulk))),
        ("warnings", warnings(summary.warnings())),
    ]))
}

fn deviances(fit: &Fit) -> polya::Result<Value> {
    let polya::Deviances { nodes, p_d_trace, .. } = fit.deviances()?;
    Ok(record([
        ("names", Value::texts(nodes.iter().map(|node| &node.name))),
        ("deviance", Value::numbers(nodes.iter().map(|node| node.mean))),
        ("pD", Value::numbers(nodes.iter().map(|node| node.p_d))),
        ("popt", Value::numbers(nodes.iter().map(|node| node.p_opt))),
        ("WAIC", Value::numbers(nodes.iter().map(|node| node.p_waic))),
        ("trace", Value::numbers(p_d_trace)),
    ]))
}

#[savvy]
fn mentioned_names(text: &str) -> savvy::Result<Sexp> {
    answer(|| Ok(Value::texts(polya::mentioned_names(text))))
}

#[savvy]
fn read_file(path: &str) -> savvy::Result<Sexp> {
    answer(|| {
        let mut reader = DataReader::new();
        reader.file(path)?;
        Ok(reader.finish()?.0.into())
    })
}

/// `inits` has a set for each chain. `threads` is 0 for one a processor.
#[savvy]
fn start(text: &str, name: &str, data: ListSexp, inits: ListSexp, seed: f64, threads: f64) -> savvy::Result<Sexp> {
    answer(|| {
        let model = Model::builder(text).name(name).data(read_data(&data)?).seed(seed as u64).compile()?;
        let mut settings = Settings::default();
        settings.inits = inits.values_iter().map(read_inits).collect::<savvy::Result<_>>()?;
        (settings.chains, settings.seed) = (inits.len(), Some(seed as u64));
        settings.threads = (threads >= 1.0).then_some(threads as usize);
        Ok(Value::Chains(Box::new(Chains(model.session(&settings)?.into()))))
    })
}

#[savvy]
fn restore(bytes: RawSexp) -> savvy::Result<Sexp> {
    answer(|| Ok(Value::Chains(Box::new(Chains(Session::from_bytes(bytes.as_slice())?.into())))))
}

#[savvy]
fn snapshot(chains: &Chains) -> savvy::Result<Sexp> {
    answer(|| {
        let session = chains.session()?;
        Ok(record([
            ("bytes", Value::Bytes(session.to_bytes())),
            ("iteration", (session.iteration() as f64).into()),
            ("is_adapting", session.is_adapting().into()),
            ("is_adapted", session.is_adapted().into()),
        ]))
    })
}

#[savvy]
fn overview(chains: &Chains) -> savvy::Result<Sexp> {
    answer(|| {
        let model = chains.session()?.model().clone();
        let explanation = model.explain();
        let methods = explanation.methods.iter().map(|method| (method.method.clone(), Value::texts(&method.variables)));
        Ok(record([
            ("variables", Value::texts(model.variables().iter().map(Variable::name))),
            ("methods", Value::List(methods.collect())),
            ("explanation", Value::texts([&explanation])),
            ("notes", Value::texts(model.notes())),
            ("has_observations", (!model.observed().is_empty()).into()),
        ]))
    })
}

#[savvy]
fn given(chains: &Chains) -> savvy::Result<Sexp> {
    answer(|| Ok(chains.session()?.model().data().into()))
}

#[savvy]
fn state(chains: &Chains) -> savvy::Result<Sexp> {
    let of_chain = |inits: polya::Inits| {
        record([("values", inits.values.into()), ("state", Value::numbers(inits.generator.state.unwrap_or_default()))])
    };
    answer(|| Ok(Value::list(chains.session()?.state().into_iter().map(of_chain))))
}

#[savvy]
fn monitored(chains: &Chains, monitor: &str) -> savvy::Result<Sexp> {
    answer(|| Ok(Value::list(chains.session()?.model().monitored(&[monitor.into()])?.iter().map(describe))))
}

#[savvy]
fn advance(chains: &Chains, iterations: f64, adapts: bool, tick: FunctionSexp) -> savvy::Result<Sexp> {
    answer(|| {
        let (mut session, iterations) = (chains.session()?, iterations as usize);
        watched(&tick, |observer| match adapts {
            true => session.adapt(iterations, observer).map(drop),
            false => session.update(iterations, observer),
        })?;
        Ok(Value::Null)
    })
}

/// `extra` may ask for `diagnostics` or `deviances` as well as the draws.
#[savvy]
fn sample(
    chains: &Chains,
    monitors: StringSexp,
    draws: f64,
    thin: f64,
    extra: &str,
    tick: FunctionSexp,
) -> savvy::Result<Sexp> {
    answer(|| {
        let (mut session, monitors) = (chains.session()?, monitors.iter().map(String::from).collect::<Vec<_>>());
        let fit = watched(&tick, |observer| session.sample(&monitors, draws as usize, thin as usize, observer))?;
        let draws = fit.draws()?;
        Ok(record([
            ("variables", Value::list(draws.variables().iter().map(describe))),
            ("chains", tables(&draws)),
            ("warnings", warnings(&fit.sampler_warnings()?)),
            ("diagnostics", if extra == "diagnostics" { diagnostics(&fit)? } else { Value::Null }),
            ("deviances", if extra == "deviances" { deviances(&fit)? } else { Value::Null }),
        ]))
    })
}
