//! Compiles and traces a model, and says how large it is and how long that took.
//!
//! `cargo run --release -p polya-bugs --example compile -- MODEL DATA...`

use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args().skip(1);
    let model = paths.next().ok_or("usage: compile MODEL DATA...")?;
    let text = std::fs::read_to_string(&model)?;
    let mut data = polya_data::Data::new();
    for path in paths {
        for (name, array) in polya_data::read(path.as_ref(), &std::fs::read(&path)?)? {
            data.insert(name, array);
        }
    }
    let start = Instant::now();
    match polya_bugs::compile(&model, &text, data, 1) {
        Ok(compiled) => {
            let (elapsed, network) = (start.elapsed(), &compiled.trace.network);
            let (sites, unknowns) = (network.site_count(), network.unknowns().len());
            println!("{sites} sites, {unknowns} unknowns, graph of {}, in {elapsed:.2?}", network.graph.size());
            compiled.additions.iter().for_each(|(_, addition)| println!("  uses {addition}"));
        }
        Err(error) => println!("{error}"),
    }
    Ok(())
}
