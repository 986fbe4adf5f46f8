//! WinBUGS's rectangular tables: a header such as `y[] x[,1] x[,2]`, rows of numbers, then `END`.

use super::scanner::Scanner;
use crate::entry::{Content, Entry};
use crate::error::{Fault, Parsed, quoted};
use crate::number;
use crate::spelling::{DecimalMark, as_number};

const HEADER_HELP: &str = "head each column with a name whose first index is blank, such as y[] or x[,2]";

pub(super) fn starts(scanner: &mut Scanner<'_>) -> bool {
    scanner.peek();
    let start = scanner.at;
    let is_header = !scanner.word().is_empty() && scanner.eat("[") && matches!(scanner.peek(), Some(b',' | b']'));
    scanner.at = start;
    is_header
}

pub(super) fn read(scanner: &mut Scanner<'_>) -> Parsed<Vec<Entry>> {
    let mut headings = Vec::new();
    while starts(scanner) {
        headings.push((scanner.at, scanner.word(), read_index(scanner)?));
    }
    let width = headings.len();
    let mut columns = vec![Vec::new(); width];
    // For each line, where it starts and how many values it has.
    let mut lines: Vec<(usize, usize)> = Vec::new();
    let mut count = 0;
    while let Some((at, starts_line, value)) = next_value(scanner)? {
        match lines.last_mut() {
            Some((_, length)) if !starts_line => *length += 1,
            _ => lines.push((at, 1)),
        }
        columns[count % width].push(value);
        count += 1;
    }
    // Rows may be wrapped. But where most lines are one row, a line that is not has lost or gained a value.
    let mostly_rows = 2 * lines.iter().filter(|line| line.1 == width).count() >= lines.len();
    if let Some(&(at, length)) =
        lines.iter().find(|line| line.1 % width != 0).filter(|_| mostly_rows || count % width != 0)
    {
        let message = format!("the table has {width} columns, but this row has {length} values");
        return Err(Fault::new(at, message, "give every row a value for each column, with NA for a missing one"));
    }
    let entry = |((at, name, index), values): ((usize, &str, _), _)| Entry {
        name: name.into(),
        at,
        content: Content::Column { index, values },
    };
    Ok(headings.into_iter().zip(columns).map(entry).collect())
}

fn read_index(scanner: &mut Scanner<'_>) -> Parsed<Vec<usize>> {
    let mut index = Vec::new();
    scanner.eat("[");
    while scanner.eat(",") {
        let at = scanner.at;
        let position = scanner.word().parse().ok().filter(|&position| position > 0);
        index.push(position.ok_or_else(|| Fault::new(at, "expected an index from 1", HEADER_HELP))?);
    }
    if scanner.eat("]") { Ok(index) } else { Err(scanner.unexpected("`]`", HEADER_HELP)) }
}

/// The next value, with its place and whether it is the first on its line; nothing at the table's end.
fn next_value(scanner: &mut Scanner<'_>) -> Parsed<Option<(usize, bool, f64)>> {
    let (start, ahead) = (scanner.at, scanner.rest());
    scanner.peek();
    let (at, rest) = (scanner.at, scanner.rest());
    let token = &rest[..rest.find(|c: char| c.is_whitespace() || c == '#').unwrap_or(rest.len())];
    scanner.at += token.len();
    if token.is_empty() || token.eq_ignore_ascii_case("END") {
        return Ok(None);
    }
    let value = number::parse(token.as_bytes()).or_else(|| as_number(token, DecimalMark::Point)).ok_or_else(|| {
        let help = if token.contains('[') {
            HEADER_HELP
        } else {
            "separate numbers by spaces, write NA for a missing one, and close the table with END"
        };
        Fault::new(at, format!("{} is not a number", quoted(token)), help)
    })?;
    Ok(Some((at, ahead[..at - start].contains(['\n', '\r']), value)))
}
