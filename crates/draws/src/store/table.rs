//! Draws as CSV text.

/// Appends a header row. `name` writes the name of a column, given its number from 0.
pub fn push_header(out: &mut Vec<u8>, width: usize, mut name: impl FnMut(usize, &mut String)) {
    let mut writer = csv::Writer::from_writer(out);
    let mut field = String::new();
    for column in 0..width {
        field.clear();
        name(column, &mut field);
        writer.write_field(&field).expect("a vector takes any bytes");
    }
    writer.write_record(None::<&[u8]>).expect("a vector takes any bytes");
}

/// Appends a row of the user's text. A cell that a spreadsheet would take for a formula gets a leading apostrophe.
pub fn push_text_row(out: &mut Vec<u8>, cells: &[&str]) {
    push_header(out, cells.len(), |column, field| {
        let is_formula = cells[column].starts_with(['=', '+', '-', '@', '\t', '\r']) && cells[column].len() > 1;
        field.extend(is_formula.then_some('\''));
        field.push_str(cells[column]);
    });
}

/// Appends a row of numbers, each in the shortest form that reads back exactly.
#[inline]
pub fn push_row(out: &mut Vec<u8>, values: &[f64]) {
    let (mut whole, mut real) = (itoa::Buffer::new(), zmij::Buffer::new());
    for &value in values {
        let text = match value {
            _ if f64::from(value as i32).to_bits() == value.to_bits() => whole.format(value as i32),
            _ if value.is_finite() => real.format_finite(value),
            f64::INFINITY => "Inf",
            f64::NEG_INFINITY => "-Inf",
            _ => "NaN",
        };
        out.extend_from_slice(text.as_bytes());
        out.push(b',');
    }
    if !values.is_empty() {
        out.pop();
    }
    out.push(b'\n');
}

pub(super) fn parse_number(field: &[u8]) -> Option<f64> {
    str::from_utf8(field).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_back_exactly() {
        let values = [0.0, -0.0, 3.0, -2147483649.0, 0.1, 1e300, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let mut text = Vec::new();
        push_row(&mut text, &values);
        assert!(text.starts_with(b"0,-0.0,3,"));
        let read = text.trim_ascii_end().split(|&byte| byte == b',').map(|field| parse_number(field).unwrap());
        assert_eq!(read.map(f64::to_bits).collect::<Vec<_>>(), values.map(f64::to_bits));
    }

    #[test]
    fn names_with_commas_are_quoted() {
        let mut text = Vec::new();
        push_header(&mut text, 2, |column, name| name.push_str(["a", "b[1,2]"][column]));
        assert_eq!(text, b"a,\"b[1,2]\"\n");
    }
}
