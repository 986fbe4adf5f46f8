//! The most probable value of one site, given its parents.

use polya_dist::{ArrayFamily, Family};
use polya_graph::Law;

use crate::SiteValues;

/// How a kernel gives unknowns their values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Choice {
    Draw,
    Mode,
}

/// The mode is sought between the quantiles that leave this much on either side.
const TAIL: f64 = 1e-12;
const MOST_HALVINGS: usize = 200;

impl SiteValues {
    /// Replaces `value` by the mode; NaN where none is known.
    pub fn find_mode(&mut self, law: Law) {
        let (len, parameters) = (self.value.len(), &self.parameters[..]);
        self.value = match law {
            Law::Scalar(family) => {
                let (lower, upper) = self.bounds.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
                let (lower, upper) = if family.is_discrete() { (lower.ceil(), upper.floor()) } else { (lower, upper) };
                let mode = scalar_mode(family, parameters);
                vec![if mode.is_nan() { mode } else { mode.max(lower).min(upper) }]
            }
            Law::Array(family) if family.is_discrete() && len == 1 => {
                let (arrays, mut best) = (self.arrays(), (f64::NEG_INFINITY, f64::NAN));
                for category in (1..=parameters.len()).map(|category| category as f64) {
                    let log = family.log_density(&[category], &arrays);
                    best = if log > best.0 { (log, category) } else { best };
                }
                vec![best.1]
            }
            Law::Array(ArrayFamily::MvNormal | ArrayFamily::MvNormalCovariance | ArrayFamily::MvStudentT) => {
                parameters[..len].to_vec()
            }
            Law::Array(ArrayFamily::Dirichlet) if parameters.iter().all(|&concentration| concentration >= 1.0) => {
                let total = parameters.iter().sum::<f64>() - len as f64;
                parameters.iter().map(|concentration| (concentration - 1.0) / total).collect()
            }
            _ => vec![f64::NAN; len],
        };
    }
}

/// Bisects on whether the density rises.
fn scalar_mode(family: Family, parameters: &[f64]) -> f64 {
    let rise = |x: f64| {
        if family.is_discrete() {
            return family.log_density(x + 1.0, parameters) - family.log_density(x, parameters);
        }
        let mut gradient = [0.0; 5];
        family.log_density_gradient(x, parameters, &mut gradient);
        gradient[0]
    };
    let mut x = family.quantile(0.5, parameters);
    if x.is_nan() || rise(x) == 0.0 {
        return x;
    }
    let (least, most) = family.support(parameters);
    let end = |bound: f64, share: f64| if bound.is_finite() { bound } else { family.quantile(share, parameters) };
    let (mut low, mut high) = (end(least, TAIL), end(most, 1.0 - TAIL));
    for _ in 0..MOST_HALVINGS {
        if rise(x) > 0.0 {
            low = if family.is_discrete() { x + 1.0 } else { x };
        } else {
            high = x;
        }
        x = if family.is_discrete() { low.midpoint(high).floor() } else { low.midpoint(high) };
        if low == high || (!family.is_discrete() && (x == low || x == high)) {
            break;
        }
    }
    if low == least { low } else { x }
}
