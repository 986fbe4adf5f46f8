//! A script for the JAGS terminal: parsed, but not run.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/polya/src/cli/jags/script.rs"]
mod script;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut uncommenter = script::Uncommenter::default();
    text.lines().for_each(|line| _ = script::parse(&uncommenter.line(line)));
});
