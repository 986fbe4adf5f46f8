//! Times the reading of 11 million numbers in each format.

use std::time::Instant;

const ROWS: usize = 1_000_000;
const NAMES: &str = "a,b,c,d,e,f,g,h,i,j,k";

fn main() -> Result<(), polya_data::Error> {
    let row: Vec<String> = (1..=11).map(|column| format!("{:.8}", f64::from(column).sin())).collect();
    let rows = |between: &str| vec![row.join(","); ROWS].join(between);
    for path in ["data.R", "data.csv", "data.json"] {
        let text = match path {
            "data.R" => format!("x <- c({})", rows(",\n")),
            "data.csv" => format!("{NAMES}\n{}", rows("\n")),
            _ => format!("{{\"x\": [[{}]]}}", rows("],[")),
        };
        let start = Instant::now();
        let numbers: usize = polya_data::read(path, text.as_bytes())?.iter().map(|(_, array)| array.values.len()).sum();
        println!("{path}: {numbers} numbers in {} MB, {:.2?}", text.len() / 1_000_000, start.elapsed());
    }
    Ok(())
}
