//! A model, and after a line `--- data` an R dump: parsed, laid out and traced.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (model, dump) = text.split_once("--- data\n").unwrap_or((text, ""));
    let data = polya_data::read("data.R", dump.as_bytes()).unwrap_or_default();
    match polya_bugs::compile("model.bug", model, data, 1) {
        Ok(compiled) => {
            polya_bugs::dimension_labels(&compiled.model);
            compiled.addition_notes().iter().chain(&compiled.notes).for_each(|note| _ = note.to_string());
        }
        Err(error) => _ = (error.to_string(), error.position()),
    }
});
