//! The log marginal likelihood, against closed forms and quadrature.

use std::f64::consts::TAU;

use polya_math::{ln_gamma, ln_sum_exp};
use polya_search::evidence;

use crate::harness::{compiled, data, dump};

const Y: [f64; 6] = [-2.9, -2.2, -3.4, 2.5, 3.6, 3.0];
const COUNTS: [f64; 6] = [2.0, 0.0, 3.0, 9.0, 12.0, 7.0];

#[track_caller]
fn assert_evidence(model: &str, y: &[f64], exact: f64) {
    let network = compiled(&format!("model {{ {model} }}"), data(&dump("y", y.iter().copied()))).trace.network;
    let found = evidence(network, 1, 1.0).unwrap();
    let error = (found.log - exact).abs();
    assert!(error <= 3.0 * found.standard_error + 1e-9 && error < 0.1, "{found:?}, and not {exact}");
}

fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (TAU * variance).ln())
}

fn log_integral(lower: f64, upper: f64, log_density: impl Fn(f64) -> f64) -> f64 {
    let step = (upper - lower) / 20_000.0;
    ln_sum_exp(&Vec::from_iter((0..20_000).map(|i| log_density(lower + step * (f64::from(i) + 0.5))))) + step.ln()
}

/// Of normal data with this variance, whose common mean is normal about zero.
fn log_exchangeable(y: &[f64], variance: f64, prior_variance: f64) -> f64 {
    let (mut mean, mut spread, mut total) = (0.0, prior_variance, 0.0);
    for &y in y {
        total += log_normal(y, mean, spread + variance);
        let gain = spread / (spread + variance);
        (mean, spread) = (mean + gain * (y - mean), gain * variance);
    }
    total
}

/// Of Poisson counts whose common rate is gamma.
fn log_counts(y: &[f64], shape: f64, rate: f64) -> f64 {
    let (total, orders) = (y.iter().sum::<f64>(), y.iter().map(|y| ln_gamma(y + 1.0)).sum::<f64>());
    let updated = ln_gamma(shape + total) - (shape + total) * (rate + y.len() as f64).ln();
    shape * rate.ln() - ln_gamma(shape) + updated - orders
}

#[test]
fn a_normal_mean() {
    assert_evidence("m ~ dnorm(0, 1e-6)  for (i in 1:6) { y[i] ~ dnorm(m, 1) }", &Y, log_exchangeable(&Y, 1.0, 1e6));
}

/// Each unknown is a root of its datum, with either sign. The sum keeps them from being fitted apart.
fn roots(count: usize) -> String {
    format!("for (i in 1:{count}) {{ x[i] ~ dnorm(0.2, 0.25)  y[i] ~ dnorm(x[i]^2 + 1e-9 * sum(x), 4) }}")
}

#[test]
fn more_modes_than_a_mixture_can_list() {
    let each = log_integral(-6.0, 6.0, |x| log_normal(x, 0.2, 4.0) + log_normal(4.0, x * x, 0.25));
    for count in [6, 8] {
        assert_evidence(&roots(count), &vec![4.0; count], count as f64 * each);
    }
}

#[test]
fn many_pairs_that_change_their_signs_together() {
    let model = "for (i in 1:5) { a[i] ~ dnorm(0.2, 0.25)  b[i] ~ dnorm(a[i], 4)  y[i] ~ dnorm(a[i] * b[i] + 1e-9 * sum(a), 4) }";
    let each = log_integral(-6.0, 6.0, |a| log_normal(a, 0.2, 4.0) + log_normal(4.0, a * a, 0.25 + 0.25 * a * a));
    assert_evidence(model, &[4.0; 5], 5.0 * each);
}

#[test]
fn millions_of_modes_are_refused() {
    let network =
        compiled(&format!("model {{ {} }}", roots(30)), data(&dump("y", [4.0; 30].into_iter()))).trace.network;
    assert!(evidence(network, 1, 1.0).unwrap_err().message.contains("too many modes"));
}

#[test]
fn a_vague_rate() {
    let model = "r ~ dgamma(0.001, 0.001)  for (i in 1:6) { y[i] ~ dpois(r) }";
    assert_evidence(model, &COUNTS, log_counts(&COUNTS, 0.001, 0.001));
}

#[test]
fn a_hierarchy() {
    let model =
        "m ~ dnorm(0, 0.01)  s ~ dunif(0, 20)  for (i in 1:6) { u[i] ~ dnorm(m, 1 / s^2)  y[i] ~ dnorm(u[i], 1) }";
    assert_evidence(model, &Y, log_integral(0.0, 20.0, |s| log_exchangeable(&Y, 1.0 + s * s, 100.0) - 20_f64.ln()));
}

#[test]
fn a_mixture_counts_every_labelling() {
    let model =
        "for (k in 1:2) { m[k] ~ dnorm(0, 0.01) }  for (i in 1:6) { z[i] ~ dbern(0.5)  y[i] ~ dnorm(m[z[i] + 1], 1) }";
    let class = |code: usize| {
        log_exchangeable(&Vec::from_iter((0..6).filter(|i| code >> i & 1 == 1).map(|i| Y[i])), 1.0, 100.0)
    };
    let each = Vec::from_iter((0..64).map(|code| class(code) + class(!code)));
    assert_evidence(model, &Y, ln_sum_exp(&each) - 64_f64.ln());
}

#[test]
fn a_change_point() {
    let model = "k ~ dcat(rep(1, 5))  for (j in 1:2) { r[j] ~ dgamma(2, 0.5) }  for (i in 1:6) { y[i] ~ dpois(r[1 + (i > k)]) }";
    let each = Vec::from_iter((1..6).map(|k| log_counts(&COUNTS[..k], 2.0, 0.5) + log_counts(&COUNTS[k..], 2.0, 0.5)));
    assert_evidence(model, &COUNTS, ln_sum_exp(&each) - 5_f64.ln());
}

#[test]
fn a_latent_count() {
    // A thinned Poisson count is Poisson.
    let model = "n ~ dpois(20)  y ~ dbin(0.25, n)";
    assert_evidence(model, &[3.0], 3.0 * 5_f64.ln() - 5.0 - 6_f64.ln());
}

#[test]
fn gamma_effects_with_an_unknown_shape() {
    let model = "a ~ dexp(0.5)  for (i in 1:6) { r[i] ~ dgamma(a, 0.3)  y[i] ~ dpois(r[i]) }";
    let given = |a: f64| COUNTS.iter().map(|&y| log_counts(&[y], a, 0.3)).sum::<f64>();
    assert_evidence(model, &COUNTS, log_integral(0.0, 20.0, |a| 0.5_f64.ln() - 0.5 * a + given(a)));
}

#[test]
fn two_roots_under_a_truncated_prior() {
    let model = "x ~ dlogis(0, 1) T(-2.5, )  y ~ dnorm(x * x, 25)";
    let log_prior = |x: f64| -x - 2.0 * (-x).exp().ln_1p() + (-2.5_f64).exp().ln_1p();
    assert_evidence(model, &[4.0], log_integral(-2.5, 4.0, |x| log_prior(x) + log_normal(4.0, x * x, 0.04)));
}

#[test]
fn dirichlet_shares() {
    let model = "p[1:3] ~ ddirch(c(1, 2, 3))  for (i in 1:4) { y[i] ~ dcat(p) }";
    assert_evidence(model, &[1.0, 3.0, 3.0, 2.0], (1.0_f64 / 6.0 * 3.0 / 7.0 * 4.0 / 8.0 * 2.0 / 9.0).ln());
}

#[test]
fn a_wishart_precision() {
    // The datum is a bivariate t with 4 degrees of freedom and a scale matrix of a quarter of the identity.
    let model = "for (i in 1:2) { for (j in 1:2) { R[i, j] <- i == j } }  W ~ dwish(R, 5)  y[1:2] ~ dmnorm(c(0, 0), W)";
    assert_evidence(model, &[0.5, -1.0], (4.0 / TAU).ln() - 3.0 * 2.25_f64.ln());
}

#[test]
fn a_field_has_its_normaliser() {
    let model = "b ~ dnorm(0, 1)  y[1:3] ~ dfield(2) { for (t in 2:3) { score b * (y[t] == y[t - 1]) } }";
    let log_chance = |b: f64| b - 2_f64.ln() - 2.0 * b.exp().ln_1p();
    assert_evidence(model, &[1.0, 1.0, 2.0], log_integral(-9.0, 9.0, |b| log_normal(b, 0.0, 1.0) + log_chance(b)));
}
