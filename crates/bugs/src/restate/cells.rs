//! Arrays that grow: the same cell in two shapes.

use polya_data::Array;

/// The position among `to` of the cell at `element` among `from`, if it has one. Missing extents count as 1.
pub fn same_cell(mut element: usize, from: &[usize], to: &[usize]) -> Option<usize> {
    let (mut position, mut stride) = (0, 1);
    for axis in 0..from.len().max(to.len()) {
        let [from, to] = [from, to].map(|dims| dims.get(axis).copied().unwrap_or(1));
        position += stride * element.checked_rem(from).filter(|&index| index < to)?;
        (element, stride) = (element / from, stride * to);
    }
    Some(position)
}

/// The array in another shape, with NA for the cells that it lacks.
pub fn padded(array: &Array, dims: Vec<usize>) -> Array {
    let cell = |element| same_cell(element, &dims, &array.dims).map_or(f64::NAN, |at| array.values[at]);
    let values = (0..dims.iter().product()).map(cell).collect();
    Array { dims, values, labels: array.labels.clone() }
}

/// Whether `new` has every value of `old` in its place.
pub fn begins_with(new: &Array, old: &Array) -> bool {
    let is_kept = |(element, &value): (usize, &f64)| {
        same_cell(element, &old.dims, &new.dims).is_some_and(|at| value.is_nan() || new.values[at] == value)
    };
    old.values.iter().enumerate().all(is_kept)
}

/// `new` after `old` along `axis`, if their other extents agree.
pub fn joined(old: &Array, new: &Array, axis: usize) -> Option<Array> {
    let mut dims = old.dims.clone();
    *dims.get_mut(axis)? = *new.dims.get(axis)?;
    if dims != new.dims {
        return None;
    }
    dims[axis] += old.dims[axis];
    let slab = |array: &Array| array.dims[..=axis].iter().product::<usize>().max(1);
    let slabs = old.values.chunks(slab(old)).zip(new.values.chunks(slab(new)));
    let values = slabs.flat_map(|(old, new)| old.iter().chain(new)).copied().collect();
    Some(Array { dims, values, labels: new.labels.clone() })
}

/// The greatest value, or 0.
pub fn greatest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}
