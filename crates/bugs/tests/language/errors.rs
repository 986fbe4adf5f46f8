//! The exact message for each faulty model in `errors.txt`. `UPDATE_SNAPSHOTS=1 cargo test` rewrites the messages.

use crate::try_compile;

const SNAPSHOTS: &str = include_str!("errors.txt");

pub struct Case {
    pub model: &'static str,
    pub data: &'static str,
    message: &'static str,
}

pub fn cases() -> impl Iterator<Item = Case> {
    SNAPSHOTS.split("=== model\n").skip(1).map(|case| {
        let (input, message) = case.split_once("--- message\n").unwrap_or((case, ""));
        let (model, data) = input.split_once("--- data\n").unwrap_or((input, ""));
        Case { model, data, message: message.trim_end() }
    })
}

#[test]
fn faulty_models_get_their_messages() {
    let updates = std::env::var_os("UPDATE_SNAPSHOTS").is_some();
    let mut rewritten = String::new();
    for Case { model, data, message } in cases() {
        let found = try_compile(model, data).err().map_or("ACCEPTED".to_string(), |error| error.to_string());
        assert!(updates || found == message, "{model}\ngives\n{found}\nin place of\n{message}");
        let heading = if data.is_empty() { "" } else { "--- data\n" };
        rewritten += &format!("=== model\n{model}{heading}{data}--- message\n{found}\n\n");
    }
    if updates {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/language/errors.txt"), rewritten).unwrap();
    }
}
