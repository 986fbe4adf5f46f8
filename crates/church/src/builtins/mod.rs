//! The procedures that are written in Rust. Those that call procedures are in `prelude.church`.

mod arguments;
mod io;
mod lists;
mod numbers;
mod plots;
pub(crate) mod random;
mod text;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::error::{Result, Signal, runtime_error};
use crate::machine::Machine;
use crate::value::{NIL, Value};

const ANY: usize = usize::MAX;

pub(crate) struct Builtin {
    /// Its name, and then any aliases. Those that start with `%` are for the prelude alone.
    pub names: &'static [&'static str],
    least: usize,
    pub most: usize,
    pub action: Action,
}

type Compute = fn(&mut Machine, &[Value]) -> Result<Value>;

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Compute(Sight, Compute),
    Draw(random::Primitive),
    /// Done by the machine itself.
    Control(Control),
}

/// How closely a builtin looks at its arguments, which says what may stand in for them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sight {
    /// Not at all.
    Builds,
    /// At the outermost pair only.
    Selects,
    /// At the length of lists, but not at their items.
    Rearranges,
    /// At the pairs on the way to the parts that it takes, and through the machine's checks at anything else.
    Restructures,
    /// At which parts of a tree are lists.
    Flattens,
    /// At any part, but at numbers only in a way that a tape can record.
    Follows,
    Inspects,
    /// It inspects them, and has an effect outside the program.
    Acts,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Control {
    Apply,
    Sample,
    Factor,
    Mem,
    Gensym,
    Seed,
    Query,
    Recall,
    Store,
    AsOwner,
}

const fn builtin(names: &'static [&'static str], [least, most]: [usize; 2], sight: Sight, compute: Compute) -> Builtin {
    Builtin { names, least, most, action: Action::Compute(sight, compute) }
}

const fn control(names: &'static [&'static str], [least, most]: [usize; 2], control: Control) -> Builtin {
    Builtin { names, least, most, action: Action::Control(control) }
}

static CONTROLS: &[Builtin] = &[
    control(&["apply"], [2, 2], Control::Apply),
    control(&["sample"], [1, 1], Control::Sample),
    control(&["factor"], [1, 1], Control::Factor),
    control(&["mem"], [1, 1], Control::Mem),
    control(&["gensym"], [0, 0], Control::Gensym),
    control(&["%seed"], [0, 0], Control::Seed),
    control(&["%query"], [2, ANY], Control::Query),
    control(&["%recall"], [3, 3], Control::Recall),
    control(&["%store"], [3, 3], Control::Store),
    control(&["%as-owner"], [2, 2], Control::AsOwner),
];

static BY_NAME: LazyLock<FxHashMap<&str, &Builtin>> = LazyLock::new(|| {
    let all = [CONTROLS, numbers::ALL, lists::ALL, text::ALL, random::ALL, plots::ALL, io::ALL].into_iter().flatten();
    all.flat_map(|builtin| builtin.names.iter().map(move |name| (*name, builtin))).collect()
});

/// A builtin that the compiler or the machine refers to.
pub(crate) fn named(name: &str) -> &'static Builtin {
    BY_NAME[name]
}

pub(crate) fn lookup(name: &str) -> Option<Value> {
    Some(match name {
        "undefined" => Value::Void,
        "NaN" => Value::Num(f64::NAN),
        "pi" => Value::Num(std::f64::consts::PI),
        "nil" => NIL,
        _ => Value::Builtin(BY_NAME.get(name)?),
    })
}

pub(crate) fn public_names<'a>() -> impl Iterator<Item = &'a str> {
    BY_NAME.keys().copied().filter(|name| !name.starts_with('%')).map(|name| -> &'a str { name })
}

/// Why one of webchurch's builtins is left out.
pub(crate) fn refusal(name: &str) -> Option<&'static str> {
    const PHYSICS: [&str; 12] = [
        "runPhysics",
        "animatePhysics",
        "makeWorld",
        "emptyWorld",
        "worldWidth",
        "worldHeight",
        "addCircle",
        "addRect",
        "plinko",
        "plinkoWhichBin",
        "clearWorld",
        "churchWorld_to_jsWorld",
    ];
    match name {
        "js-debug" => Some("polya runs no JavaScript"),
        "load-url" => Some("polya makes no network requests; save the file and use `load`"),
        _ if PHYSICS.contains(&name) => Some("polya has no physics engine"),
        _ => None,
    }
}

impl Builtin {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    #[inline]
    pub fn check_count(&self, count: usize) -> Result<()> {
        if (self.least..=self.most).contains(&count) { Ok(()) } else { Err(self.wrong_count(count)) }
    }

    #[cold]
    fn wrong_count(&self, count: usize) -> Box<Signal> {
        let wanted = match (self.least, self.most) {
            (least, most) if least == most => least.to_string(),
            (least, ANY) => format!("at least {least}"),
            (least, most) => format!("{least} to {most}"),
        };
        let plural = if self.least == 1 && matches!(self.most, 1 | ANY) { "" } else { "s" };
        runtime_error(format!("`{}` takes {wanted} argument{plural}, not {count}", self.name()))
    }

    /// Puts the builtin's name before a complaint about its arguments.
    #[cold]
    pub fn blame(&self, mut signal: Box<Signal>) -> Box<Signal> {
        if let Signal::Fault(fault) = &mut *signal
            && fault.message.starts_with("needs ")
        {
            let name = self.name().replace("%concatenate", "append").replace("%join", "apply");
            fault.message = format!("`{name}` {}", fault.message);
        }
        signal
    }
}
