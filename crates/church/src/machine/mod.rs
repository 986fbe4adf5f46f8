//! The machine. It runs one execution until that needs a random choice, gains a weight or ends,
//! and then hands an [`Event`] to whatever is driving it: the top level, or a query.

mod arithmetic;
mod call;
mod context;
mod control;
mod copy;
mod draw;
mod equalities;
mod image;
mod matching;
mod memory;
mod observe;
pub(crate) mod policy;
mod progress;
mod routes;
mod run;
pub(crate) mod state;
pub(crate) mod variables;
pub(crate) mod want;

use std::rc::Rc;
use std::time::Instant;

use polya_dist::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use context::{ChartMode, Context, Mode};
pub(crate) use equalities::Pretence;
pub(crate) use run::locate;
use state::{State, World};
use want::Want;

use crate::builtins::random::ListCache;
use crate::compile::Compiler;
use crate::compile::bytecode::{Op, Proto};
use crate::error::{Result, Revision, decline, revise};
use crate::explain::Notes;
use crate::host::{Host, Settings};
use crate::law::{Draw, Term};
use crate::query::Answers;
use crate::source::{Sources, Span};
use crate::tape::Tape;
use crate::value::cycles::Collector;
use crate::value::{Level, Value, holds, mix};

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
}
