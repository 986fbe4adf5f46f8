//! The machine. It runs one execution until that needs a random choice, gains a weight or ends,
//! and then hands an [`Event`] to whatever is driving it: the top level, or a query.

mod call;
mod copy;
mod draw;
mod equalities;
mod image;
mod memory;
mod observe;
pub(crate) mod policy;
mod run;
pub(crate) mod state;
pub(crate) mod variables;
pub(crate) mod want;

use std::rc::Rc;
use std::time::{Duration, Instant};

use polya_dist::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use equalities::Pretence;
pub(crate) use run::locate;
use state::{State, World};
use want::Want;

use crate::builtins::random::ListCache;
use crate::compile::Compiler;
use crate::compile::bytecode::{Op, Proto};
use crate::error::{ErrorKind, Result, Revision, decline, fault, limit_error, revise};
use crate::explain::{Notes, Treatment};
use crate::host::{Host, Settings};
use crate::law::{Draw, Term};
use crate::query::Answers;
use crate::source::{Sources, Span};
use crate::tape::Tape;
use crate::value::cycles::Collector;
use crate::value::{Level, Value, holds, mix};

/// Queries inside queries use the native stack.
const DEEPEST_NESTING: usize = 10_000;
const FIRST_PROGRESS: Duration = Duration::from_secs(1);
const BETWEEN_PROGRESS: Duration = Duration::from_millis(200);

pub(crate) enum Event {
    Done(Value),
    /// A condition is false.
    Failed,
    /// The driver must push the value.
    Draw(Draw),
    Weigh(Term),
    /// The conditions are behind; only the query expression is left.
    Conditioned,
    /// A want was met. Only for a driver that asks to be paused.
    Met,
    /// The driver must push the value. Only in a chart.
    Call(TabledCall),
}

/// `None` to carry on.
type Flow = Option<Event>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TabledCall {
    /// The closure, and then its arguments.
    pub parts: SmallVec<[Value; 4]>,
    pub want: Want,
    pub world: u64,
}

#[derive(Clone, Default)]
pub(crate) struct ChartMode {
    /// Whether the query has another method to fall back on.
    pub speculative: bool,
    pub tabulates: bool,
    /// Whether hidden values are the variables of a network.
    pub has_variables: bool,
    /// If set, an execution remembers only this many entries of each memo table, and the pinned.
    pub window: Option<usize>,
    pub pinned: Vec<u64>,
}

#[derive(Default)]
pub(crate) enum Mode {
    #[default]
    Sampling,
    /// Executions are repeated with most of their choices unchanged.
    Tracing,
    Chart(ChartMode),
}

/// The top level, or one running query.
#[derive(Default)]
pub(crate) struct Context {
    pub mode: Mode,
    /// Whether to pause at each want that is met.
    pub pauses: bool,
    /// Counts whatever makes a computation's result depend on the execution that it is in.
    pub effects: u64,
    pub span: Span,
    pub caller_epoch: u64,
    pub symbols: Vec<Value>,
    /// A continuous value that could only be tested for equality, and the fewest densities that
    /// an execution would have had if it had been solved for.
    pub unsolved: Option<(u32, Span)>,
    /// The same for a test that had no want, and so may be harmless.
    pub missed: Option<(u32, Span)>,
    /// Whether the results of such tests are guessed, and whether one has been met that could be.
    pub guesses: bool,
    pub could_guess: bool,
    /// The density of an observed argument, as in `(gaussian 0 1 y)`, is a plain factor, unless the
    /// query also meets conditions by densities: the two must then count alike when executions are ranked.
    pub ranks_arguments: bool,
    pub saw_ranked: bool,
    pub saw_unranked: bool,
    /// On a network's main line: the values that wants have just demanded of variables.
    pub pins: Option<Vec<(u32, Value)>>,
}

pub(crate) struct Machine<'h> {
    pub host: &'h mut dyn Host,
    pub settings: Settings,
    pub sources: Sources,
    pub compiler: Compiler,
    pub rng: Rng,
    pub contexts: Vec<Context>,
    pub tape: Tape,
    pub policies: policy::Policies,
    pub answers: Answers,
    pub lists: ListCache,
    pub notes: Option<Notes>,
    pub pretence: Option<Pretence>,
    pub calls: u64,
    /// The file whose code is calling a builtin that acts; its paths are relative to that file.
    pub acting_file: u32,
    pub collector: Collector,
    compiled: FxHashMap<(u32, Value), Rc<Proto>>,
    remember: Rc<Proto>,
    warned: FxHashSet<(Option<Span>, String)>,
    symbols: u64,
    last_unique: u64,
    nesting: usize,
    next_progress: Instant,
    progress_due: bool,
    progress_shown: bool,
}

/// The address of a call made at `site` by a frame with the given address.
#[inline]
fn descend(address: u64, site: u32) -> u64 {
    if address == 0 { 0 } else { mix(address, site.into()) | 1 }
}

impl<'h> Machine<'h> {
    pub fn new(host: &'h mut dyn Host, settings: Settings) -> Self {
        Machine {
            host,
            settings,
            sources: Sources::default(),
            compiler: Compiler::default(),
            rng: polya_dist::rng(settings.seed, 0),
            contexts: vec![Context::default()],
            tape: Tape::default(),
            policies: Default::default(),
            answers: Answers::default(),
            lists: ListCache::default(),
            notes: None,
            pretence: None,
            calls: 0,
            acting_file: 0,
            collector: Collector::default(),
            compiled: FxHashMap::default(),
            remember: Rc::new(Proto { is_library: true, code: vec![Op::Remember, Op::Return], ..Proto::default() }),
            warned: FxHashSet::default(),
            symbols: 0,
            last_unique: 0,
            nesting: 0,
            next_progress: Instant::now(),
            progress_due: false,
            progress_shown: false,
        }
    }

    #[inline]
    pub fn level(&self) -> Level {
        (self.contexts.len() - 1) as Level
    }

    #[inline]
    pub fn context(&self) -> &Context {
        &self.contexts[self.contexts.len() - 1]
    }

    #[inline]
    pub fn context_mut(&mut self) -> &mut Context {
        let last = self.contexts.len() - 1;
        &mut self.contexts[last]
    }

    pub fn is_speculative(&self) -> bool {
        matches!(&self.context().mode, Mode::Chart(chart) if chart.speculative)
    }

    pub fn unique(&mut self) -> u64 {
        self.last_unique += 1;
        self.last_unique
    }

    fn library(&self, name: &str) -> Value {
        self.compiler.globals.library_value(name).unwrap_or_default()
    }

    /// Asks for the chart to be built again if `value` holds a hidden result.
    #[inline]
    pub fn reveal(&self, value: &Value) -> Result<()> {
        match value.find(holds::HIDDEN) {
            Some(&Value::Hidden { source, level }) => Err(revise(level, Revision::Reveal(source))),
            _ => Ok(()),
        }
    }

    /// Before looking at a value in a way that a tape cannot record.
    #[inline]
    pub fn inspect(&self, value: &Value) -> Result<()> {
        self.reveal(value)?;
        if value.holds() & holds::REAL != 0 && self.tape.is_recording() {
            return decline("what it does next depends on a continuous choice");
        }
        Ok(())
    }

    /// An execution of a closure that has not yet run. `parts` are the closure and its arguments.
    pub fn start(&mut self, parts: &[Value], want: Want, world: World, address: u64) -> Result<State> {
        let Value::Closure(closure) = &parts[0] else { unreachable!("only closures are started") };
        let mut state = State::new(closure.proto.clone(), world, self.unique(), address);
        state.stack.extend_from_slice(parts);
        let observing = !want.is_any();
        state.wants.extend(observing.then_some(want));
        self.enter(&mut state, closure.proto.clone(), 0, (true, observing), address)?;
        Ok(state)
    }

    fn start_call(&mut self, procedure: Value, arguments: Value, world: World) -> Result<State> {
        self.start(&[self.library("%invoke"), procedure, arguments], Want::Any, world, 1)
    }

    /// A second execution that carries on from the same point.
    pub fn fork(&mut self, state: &mut State) -> State {
        state.freeze();
        state.epoch = self.unique();
        self.resume(state)
    }

    /// A new execution from a state that [`Self::fork`] made.
    pub fn resume(&mut self, saved: &State) -> State {
        State { epoch: self.unique(), ..saved.clone() }
    }

    /// Calls a procedure at the top level.
    pub fn evaluate(&mut self, procedure: Value, arguments: Value) -> Result<Value> {
        let mut state = match &procedure {
            Value::Closure(_) if arguments.is_nil() => self.start(&[procedure], Want::Any, World::default(), 1)?,
            _ => self.start_call(procedure, arguments, World::default())?,
        };
        loop {
            match self.run(&mut state)? {
                Event::Done(value) => return Ok(value),
                Event::Draw(draw) => state.stack.push(draw.law.value(&draw.law.draw(&mut self.rng), 0)),
                _ => {}
            }
        }
    }

    /// Runs something that starts the machine afresh on the native stack.
    pub fn nested<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == DEEPEST_NESTING {
            return Err(limit_error(format!("runaway recursion: queries are nested more than {DEEPEST_NESTING} deep")));
        }
        if self.nesting == 0 {
            self.next_progress = Instant::now() + FIRST_PROGRESS;
        }
        self.nesting += 1;
        let result = action(self);
        self.nesting -= 1;
        if self.nesting == 0 {
            self.progress_due = false;
            if std::mem::take(&mut self.progress_shown) {
                self.host.progress(None);
            }
        }
        result
    }

    pub fn poll(&mut self) -> Result<()> {
        if self.host.is_cancelled() {
            return Err(fault(ErrorKind::Cancelled, None, "interrupted"));
        }
        self.progress_due = self.nesting > 0 && Instant::now() >= self.next_progress;
        Ok(())
    }

    /// Says how a query is getting on, if it has been a while.
    #[inline]
    pub fn report(&mut self, status: impl FnOnce() -> String) {
        if std::mem::take(&mut self.progress_due) {
            (self.next_progress, self.progress_shown) = (Instant::now() + BETWEEN_PROGRESS, true);
            let place = self.sources.place(self.context().span);
            self.host.progress(Some(&format!("{place}: {}", status())));
        }
    }

    pub fn warn(&mut self, span: Option<Span>, message: &str) {
        if self.pretence.is_none() && self.warned.insert((span, message.into())) {
            let place = span.map_or(String::new(), |span| format!("{}: ", self.sources.place(span)));
            self.host.warn(&(place + message));
        }
    }

    /// Records, for `explain`, what became of a want at the place that the execution has got to.
    #[inline]
    fn note(&mut self, state: &State, treatment: Treatment) {
        if let (Some(notes), Some(context)) = (&mut self.notes, self.contexts.last()) {
            notes.treatment(context.span, state.span(), treatment);
        }
    }

    pub fn note_method(&mut self, method: impl FnOnce() -> String) {
        if let (Some(notes), Some(context)) = (&mut self.notes, self.contexts.last()) {
            notes.method(context.span, method);
        }
    }
}
