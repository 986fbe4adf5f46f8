//! A form's factor built from the rows of its design, for when their cross-products have lost too many digits.
//!
//! Powers of a calendar year do that, as do states with tiny steps that lie far from zero.

use super::form::{Entry, Form, Input};
use super::gram::LANES;

/// A pivot this far below its diagonal entry has lost nearly all its digits, even by rotations.
const LEAST_PIVOT: f64 = 1e-22;

/// What a form's entries were summed from.
#[derive(Default)]
pub struct Sources {
    /// The entries that come from no row.
    pub others: Vec<Entry>,
    pub rows: Vec<FixedRow>,
    /// Each row's positions and coefficients, a row after another.
    pub parts: Vec<(u32, f64)>,
}

/// `-weight * (offset + parts . x)^2 / 2`. Each pair is a number times an input.
pub struct FixedRow {
    pub weight: (f64, Input),
    /// The offset times the weight's input.
    pub pull: (f64, Input),
    pub len: u32,
}

struct Row {
    first: u32,
    weight: f64,
    target: f64,
    parts: Vec<(u32, f64)>,
}

/// In the order of their first positions, which keeps the rotations short.
fn rows(form: &Form, inputs: &[f64]) -> Vec<Row> {
    let (mut rows, mut rest, value) = (Vec::new(), &form.sources.parts[..], |input: Input| inputs[input as usize]);
    let mut add = |weight: f64, offset: f64, parts: Vec<(u32, f64)>| {
        let first = parts.iter().map(|part| part.0).min().filter(|_| weight != 0.0);
        rows.extend(first.map(|first| Row { first, weight, target: -offset, parts }));
    };
    for &FixedRow { weight, pull, len } in &form.sources.rows {
        let parts = rest.split_off(..len as usize).unwrap_or_default().to_vec();
        add(weight.0 * value(weight.1), pull.0 * (value(pull.1) / value(weight.1)), parts);
    }
    for (bundle, row) in form.bundles.iter().flat_map(|bundle| bundle.observations.iter().map(move |row| (bundle, row)))
    {
        let design = form.designs.as_flattened()[row.design as usize * LANES..].iter().map(|&input| value(input));
        add(value(row.weight), value(row.offset), bundle.positions.iter().copied().zip(design).collect());
    }
    rows.sort_by_key(|row| row.first);
    rows
}

/// The factor as [`Pattern::factor`](super::Pattern::factor) leaves it, then `L \ h`. `None` if the form is singular,
/// or is no sum of squares.
pub fn factor(form: &Form, inputs: &[f64]) -> Option<Vec<f64>> {
    let (pattern, size) = (&form.pattern, form.pattern.size());
    let mut numbers = vec![0.0; pattern.cell_count() + size];
    for entry in &form.sources.others {
        numbers[entry.cell as usize] += entry.weight * inputs[entry.input as usize];
    }
    let (matrix, linear) = numbers.split_at_mut(pattern.cell_count());
    let (mut diagonal, mut means, mut dense) = (matrix[..size].to_vec(), vec![0.0; size], vec![0.0; size]);
    // The other entries are factored first. A variable that they leave alone has a pivot of zero.
    let is_alone = |j: usize| diagonal[j] == 0.0;
    let touches_alone = |j: usize| pattern.entries(matrix, j).any(|(i, q)| q != 0.0 && (is_alone(i) || is_alone(j)));
    (!(0..size).any(touches_alone)).then_some(())?;
    (0..size).filter(|&j| is_alone(j)).for_each(|j| matrix[j] = 1.0);
    pattern.factor(matrix, &mut vec![0.0; size], &mut Vec::new())?;
    (0..size).for_each(|j| matrix[j] = if is_alone(j) { 0.0 } else { matrix[j].recip() });

    for Row { first, weight, target, parts } in rows(form, inputs) {
        (weight > 0.0).then_some(())?;
        for (position, coefficient) in parts {
            dense[position as usize] = coefficient;
            diagonal[position as usize] += weight * coefficient * coefficient;
        }
        pattern.rotate_in(matrix, &mut means, &mut dense, first as usize, (weight, target));
    }
    for j in 0..size {
        let (pivot, solved) = (matrix[j], linear[j]);
        (pivot > LEAST_PIVOT * diagonal[j] && pivot < f64::INFINITY).then_some(())?;
        pattern.entries(matrix, j).for_each(|(i, l)| linear[i] -= l * solved);
        (matrix[j], linear[j]) = (pivot.recip(), solved + pivot * means[j]);
    }
    Some(numbers)
}
