//! WinBUGS lists and tables, as data in several files with a line `---` between them, and as initial values.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut loader = polya_data::Loader::new();
    let read = text.split("---\n").try_for_each(|file| loader.file("data.txt", file.as_bytes()));
    match read.and_then(|()| loader.finish(|_| true)) {
        Ok(loaded) => {
            for (name, array) in loaded.data.iter() {
                assert_eq!(array.dims.iter().product::<usize>(), array.values.len(), "{name}");
            }
        }
        Err(error) => _ = error.to_string(),
    }
    _ = polya_data::read_inits("inits.txt", text.as_bytes()).map_err(|error| error.to_string());
});
