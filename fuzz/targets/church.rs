//! A Church program: read and compiled, but not run.

#![no_main]

use std::cell::RefCell;
use std::io;
use std::path::Path;

use polya_church::{Host, Plot, Session, Settings};

/// Starting a session compiles the prelude, so each serves this many inputs.
const INPUTS_OF_A_SESSION: usize = 1000;

struct NoFiles;

impl Host for NoFiles {
    fn print(&mut self, _: &str) {}

    fn plot(&mut self, _: Plot) {}

    fn warn(&mut self, _: &str) {}

    fn read_file(&mut self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn write_file(&mut self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn fresh() -> (Session<'static>, usize) {
    (Session::new(Box::leak(Box::new(NoFiles)), Settings::default()), INPUTS_OF_A_SESSION)
}

thread_local! {
    static SESSION: RefCell<(Session<'static>, usize)> = RefCell::new(fresh());
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    polya_church::is_unfinished(text);
    SESSION.with_borrow_mut(|session| {
        _ = session.0.check("program.church", text).map_err(|error| error.to_string());
        session.1 -= 1;
        if session.1 == 0 {
            *session = fresh();
        }
    });
});
