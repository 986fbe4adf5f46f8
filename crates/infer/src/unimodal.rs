//! One slice step on a density given by a formula, for conditionals whose parameters allow no direct draw.

use polya_dist::{Rng, draw};

const WIDTH: f64 = 4.0;
const MOST_STEPS_OUT: f64 = 32.0;

/// Moves `start` within `range`. A finite range is searched whole.
pub fn slice_step(start: f64, (lower, upper): (f64, f64), log_density: impl Fn(f64) -> f64, rng: &mut Rng) -> f64 {
    let level = log_density(start) - draw::exponential(rng);
    let is_in_slice = |x: f64| lower < x && x < upper && log_density(x) > level;
    let (mut left, mut right) = (lower, upper);
    if !(upper - lower).is_finite() {
        left = start - WIDTH * draw::uniform(rng);
        right = left + WIDTH;
        let steps_left = (MOST_STEPS_OUT * draw::uniform(rng)).floor();
        let (least, most) = (left - WIDTH * steps_left, right + WIDTH * (MOST_STEPS_OUT - 1.0 - steps_left));
        while left > least + 0.5 * WIDTH && is_in_slice(left) {
            left -= WIDTH;
        }
        while right < most - 0.5 * WIDTH && is_in_slice(right) {
            right += WIDTH;
        }
    }
    loop {
        let trial = left + (right - left) * draw::uniform(rng);
        if !(left < trial && trial < right) {
            return start;
        } else if is_in_slice(trial) {
            return trial;
        }
        *(if trial < start { &mut left } else { &mut right }) = trial;
    }
}
