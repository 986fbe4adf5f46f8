mod array;
mod draws;
mod extremes;
mod scalar;

use polya_dist::Family;

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

fn family_named(name: &str) -> Option<Family> {
    Family::ALL.into_iter().find(|family| family.name() == name)
}

/// A line of `scalar.txt`.
#[derive(Debug)]
struct Row {
    family: Family,
    params: Vec<f64>,
    x: f64,
    /// The logs of the density, the cdf and the survival function.
    want: Vec<f64>,
}

fn rows() -> impl Iterator<Item = Row> {
    include_str!("scalar.txt").lines().map(|line| {
        let fields: Vec<&str> = line.split(" | ").collect();
        let mut want = numbers(fields[2]);
        Row { family: family_named(fields[0]).unwrap(), params: numbers(fields[1]), x: want.remove(0), want }
    })
}

/// Gathers faults, so that one run shows them all, and fails the test when dropped.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn require(&mut self, holds: bool, context: impl std::fmt::Debug) {
        if !holds {
            self.0.push(format!("{context:?}"));
        }
    }

    fn near(&mut self, got: f64, want: f64, margin: f64, context: impl std::fmt::Debug) {
        self.require(got == want || (want.is_finite() && (got - want).abs() <= margin), (context, got, want));
    }
}

impl Drop for Faults {
    fn drop(&mut self) {
        let shown = &self.0[..self.0.len().min(60)];
        assert!(shown.is_empty() || std::thread::panicking(), "{} faults:\n{}", self.0.len(), shown.join("\n"));
    }
}

/// Compares a derivative with central differences, allowing for their rounding.
fn check_slope(faults: &mut Faults, got: f64, f: impl Fn(f64) -> f64, step: f64, context: impl std::fmt::Debug) {
    let want = (8.0 * (f(step) - f(-step)) - (f(2.0 * step) - f(-2.0 * step))) / (12.0 * step);
    faults.near(got, want, 1e-6 * want.abs() + 1e-13 * (1.0 + f(0.0).abs()) / step, context);
}
