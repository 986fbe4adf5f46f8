//! The progress bar, and Ctrl-C.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use polya_report::number::count;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::Progress;

/// A run that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Watches a run for as long as it lives.
pub(super) struct Watch {
    stop: Arc<AtomicBool>,
    began: Instant,
    bar: Option<ProgressBar>,
    is_warming_up: Option<bool>,
    /// What is going on until there are draws.
    activity: &'static str,
}

impl Watch {
    pub fn new() -> Watch {
        let stop = Arc::new(AtomicBool::new(false));
        // The first signal stops the run cleanly, and a second ends the process at once.
        let catch =
            |signal| [flag::register_conditional_default(signal, stop.clone()), flag::register(signal, stop.clone())];
        // Without a handler a signal kills the process, and the run goes on from its last checkpoint.
        let _ = [SIGINT, SIGTERM].map(catch);
        Watch { stop, began: Instant::now(), bar: None, is_warming_up: None, activity: "warming up" }
    }

    pub fn climbing() -> Watch {
        let mut watch = Watch::new();
        watch.activity = "climbing";
        watch
    }

    pub fn observe(&mut self, progress: &Progress) -> ControlFlow<()> {
        if self.began.elapsed() > PATIENCE {
            self.show(progress);
        }
        if self.stop.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn show(&mut self, progress: &Progress) {
        let new_bar = || if io::stderr().is_terminal() { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let (bar, is_warming_up) = (self.bar.get_or_insert_with(new_bar), progress.done == 0);
        if self.is_warming_up.replace(is_warming_up) != Some(is_warming_up) {
            let template = if is_warming_up {
                "{spinner} {prefix}: {msg} iterations, {elapsed}"
            } else {
                "sampling {bar:30} {human_pos} of {human_len} draws, {eta} left"
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            bar.set_prefix(self.activity);
            bar.reset_eta();
        }
        bar.update(|state| {
            state.set_len(progress.total);
            state.set_pos(progress.done);
        });
        bar.set_message(count(progress.iterations as usize));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        // A handler that is removed leaves its signal ignored, so from here on each has its usual effect.
        self.stop.store(true, Relaxed);
    }
}
