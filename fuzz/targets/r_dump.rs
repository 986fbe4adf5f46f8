//! An R dump. Whatever is read can be written, and reads back with the same numbers.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let data = match polya_data::read("data.R", bytes) {
        Ok(data) => data,
        Err(error) => return drop(error.to_string()),
    };
    for (name, array) in data.iter() {
        assert_eq!(array.dims.iter().product::<usize>(), array.values.len(), "{name}");
    }
    if !data.is_empty() {
        let again =
            polya_data::read("data.R", polya_data::to_r_dump(&data).as_bytes()).expect("what is written is read");
        for ((name, array), (_, read)) in data.iter().zip(again.iter()) {
            let is_same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
            assert!(
                array.values.len() == read.values.len() && array.values.iter().zip(&read.values).all(is_same),
                "{name}"
            );
        }
    }
});
