//! Church, interactively.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::Args;

use super::FAULT;
use super::church::{LimitArgs, Screen, value_line};
use super::editor::Editor;
use super::inputs::read_source;
use super::output::{Output, remark};
use crate::church::{Interpreter, Program};
use crate::{Error, Result};

const HISTORY: &str = ".polya_history";

#[derive(Args)]
pub(super) struct ReplArgs {
    /// Programs to run first, whose definitions are then at hand
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The seed of the random numbers [default: a new one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    limits: LimitArgs,
}

struct Repl {
    interpreter: Interpreter,
    interrupted: Arc<AtomicBool>,
    has_failed: bool,
}

impl Repl {
    fn evaluate(&mut self, program: &Program) -> Result<()> {
        let output = Output { json: false };
        let mut screen = Screen::new(output);
        self.interrupted.store(false, Relaxed);
        let outcome = self.interpreter.run(program, &mut |event| {
            screen.show(event)?;
            if self.interrupted.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        drop(screen);
        match outcome {
            Ok(outcome) => output.result(|| value_line(&outcome), || ()),
            Err(error) => {
                remark(error);
                self.has_failed = true;
                Ok(())
            }
        }
    }

    /// Entries typed at a terminal, until Ctrl-D.
    fn converse(&mut self) -> Result<u8> {
        let mut editor = Editor::new(std::env::home_dir().map(|home| home.join(HISTORY)));
        // Without a handler, Ctrl-C ends the session and not just the query.
        signal_hook::flag::register(signal_hook::consts::SIGINT, self.interrupted.clone()).ok();
        remark(format_args!("polya {}: Church. Ctrl-C stops a query, and Ctrl-D leaves.", crate::VERSION));
        for entry in 1_u64.. {
            let names = self.interpreter.quietly(|session| session.names())?;
            let Some(text) = editor.read(&names).map_err(Error::file("use", "the terminal".as_ref()))? else { break };
            self.evaluate(&Program::new(text).name(format!("<entry {entry}>")))?;
        }
        Ok(0)
    }

    /// Entries from a pipe, such as an editor's. One that is left open at the end is an error.
    fn follow(&mut self) -> Result<u8> {
        let (mut text, mut entry) = (String::new(), 0);
        loop {
            let read = io::stdin().read_line(&mut text).map_err(Error::file("read", "standard input".as_ref()))?;
            if read == 0 || !polya_church::is_unfinished(&text) {
                entry += 1;
                self.evaluate(&Program::new(std::mem::take(&mut text)).name(format!("<entry {entry}>")))?;
            }
            if read == 0 {
                return Ok(if self.has_failed { FAULT } else { 0 });
            }
        }
    }
}

pub(super) fn run(arguments: &ReplArgs, output: Output) -> Result<u8> {
    if output.json {
        return Err(Error::settings("`repl` has no JSON output").with_help("use `polya run --json`"));
    }
    let interpreter = Interpreter::new(&arguments.limits.settings(arguments.seed, &[]))?;
    let mut repl = Repl { interpreter, interrupted: Arc::default(), has_failed: false };
    for path in &arguments.files {
        let (name, text) = read_source(path)?;
        repl.evaluate(&Program::new(text).name(name))?;
    }
    if io::stdin().is_terminal() && io::stderr().is_terminal() && !console::is_dumb() {
        repl.converse()
    } else {
        repl.follow()
    }
}
