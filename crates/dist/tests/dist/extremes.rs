//! Samplers wander to absurd values; every answer there must still be orderly, and prompt.

use crate::Faults;
use polya_dist::{Family, draw, rng};

const SIZES: [f64; 12] = [0.0, 1e-100, 1e-12, 1e-3, 0.5, 1.0, 2.0, 7.0, 1e3, 1e6, 1e18, 1e100];

#[test]
fn extreme_parameters_give_orderly_answers() {
    let (mut faults, mut rng) = (Faults::default(), rng(4, 0));
    for family in Family::ALL.into_iter().filter(|&family| family != Family::Flat) {
        // Their sums take time that grows with the counts.
        let sizes = if matches!(family, Family::BetaBinomial | Family::Hypergeometric) { 9 } else { SIZES.len() };
        // Its quantile searches over an integral.
        let cases = if family == Family::NoncentralT { 30 } else { 300 };
        for _ in 0..cases {
            let mut pick = || {
                let sign = if draw::uniform(&mut rng) < 0.15 { -1.0 } else { 1.0 };
                sign * SIZES[draw::categorical(&[1.0; 12][..sizes], &mut rng)]
            };
            let params: Vec<f64> = (0..family.arity()).map(|_| pick()).collect();
            let x = pick();
            if family.check(&params).is_err() {
                faults.require(family.log_density(x, &params) == f64::NEG_INFINITY, (family, &params));
                faults.require(family.draw(&params, &mut rng).is_nan(), (family, &params));
                continue;
            }
            let (lower, upper) = (family.log_cdf(x, &params), family.log_survival(x, &params));
            faults.near(lower.exp() + upper.exp(), 1.0, 1e-12, ("tails", family, &params, x));
            let (bottom, top) = family.support(&params);
            let values = [family.draw(&params, &mut rng), family.typical(&params), family.quantile(0.3, &params)];
            let is_inside = |value: &f64| (bottom..=top).contains(value);
            faults.require(values.iter().all(is_inside), ("values", family, &params, values));
        }
    }
}
