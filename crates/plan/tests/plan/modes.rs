//! Posteriors with several modes. Each must get its true weight, and no chain may start in a negligible one.

use polya_dist::{draw, rng};

use polya_math::{ln_gamma, sigmoid};

use crate::conjugate::mean_on;
use crate::harness::{chain_means, compiled, data, dump, plan_of, whole_fit, whole_plan};

/// The log of the integral of `exp(-tau * squares / 2) tau^(count / 2)` under `dgamma(0.001, 0.001)`, up to a constant.
fn with_vague_precision(squares: f64, count: f64) -> f64 {
    -(0.001 + 0.5 * count) * (0.001 + 0.5 * squares).ln()
}

#[test]
fn two_roots_get_their_weights_and_are_reported() {
    let (model, given) = ("model { x ~ dnorm(1, 0.25)  y ~ dnorm(x * x, 100)  up <- step(x) }", "y <- 9");
    let exact = mean_on(-4.0, 4.0, |x| -0.125 * (x - 1.0).powi(2) - 50.0 * (9.0 - x * x).powi(2));
    whole_fit(model, given, "x", &[], 2000).assert_mean("x", exact);
    let weights = whole_plan(&compiled(model, data(given)), &[]).findings().weights;
    // The prior's odds at 3 and at -3 are exp(1.5). The report rests on over a thousand draws.
    assert!(weights.len() == 2 && (weights[0] - sigmoid(1.5)).abs() < 0.05, "{weights:?}");
}

#[test]
fn a_mean_far_out_in_its_prior_is_found_and_weighed() {
    let model = "model { m ~ dnorm(0, 1e-4)  tau ~ dgamma(0.001, 0.001)  for (i in 1:n) { y[i] ~ dnorm(m, tau) } }";
    for (centre, count) in [(500.0, 4), (900.0, 30)] {
        let y = Vec::from_iter((0..count).map(|i| centre + 10.0 * f64::from(i).sin()));
        let squares = |m: f64| y.iter().map(|y| (y - m).powi(2)).sum::<f64>();
        let exact = mean_on(-600.0, 1000.0, |m| -0.5e-4 * m * m + with_vague_precision(squares(m), count.into()));
        let given = format!("n <- {count}\n{}", dump("y", y.iter().copied()));
        whole_fit(model, &given, "m", &[], 2000).assert_mean("m", exact);
    }
}

#[test]
fn a_robust_location_visits_both_groups_of_data() {
    let model = "model { m ~ dnorm(0, 1e-4)  for (i in 1:6) { y[i] ~ dt(m, 9, 3) } }";
    let y = [-20.0, -20.2, -19.9, 30.0, 30.3, 29.6];
    let exact = mean_on(-40.0, 50.0, |m| {
        -0.5e-4 * m * m - 2.0 * y.iter().map(|y| (3.0 * (y - m).powi(2)).ln_1p()).sum::<f64>()
    });
    whole_fit(model, &dump("y", y.into_iter()), "m", &[], 2000).assert_mean("m", exact);
}

#[test]
fn a_slope_on_a_vague_predictor_keeps_its_long_tail() {
    let model = "model { b ~ dnorm(0, 0.001)  x ~ dnorm(1, 4)  y ~ dnorm(b * x, 4)  far <- step(abs(b) - 10) }";
    // Given b, y is normal with the mean b and the variance (1 + b^2) / 4.
    let density = |b: f64| (-0.0005 * b * b - 2.0 * (2.0 - b).powi(2) / (1.0 + b * b)).exp() / (1.0 + b * b).sqrt();
    let grid = || (-30_000..30_000).map(|at| (f64::from(at) + 0.5) / 200.0);
    let exact = grid().filter(|b| b.abs() > 10.0).map(density).sum::<f64>() / grid().map(density).sum::<f64>();
    whole_fit(model, "y <- 2", "far", &[], 4000).assert_mean("far", exact);
}

#[test]
fn an_indicator_that_hides_fractions_with_an_unknown_shape() {
    let model = "model { m ~ dbern(0.5)  k ~ dunif(0.2, 40)
        for (i in 1:6) { p[i] ~ dbeta(k, k)  y[i] ~ dbin(m * 0.5 + (1 - m) * p[i], 20) } }";
    let y = [6.0, 14.0, 10.0, 15.0, 9.0, 7.0];
    let log_beta = |a: f64, b: f64| ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b);
    let ratio = |k: f64| {
        y.iter().map(|y| log_beta(k + y, k + 20.0 - y) - log_beta(k, k) + 20.0 * 2_f64.ln()).sum::<f64>().exp()
    };
    let odds = (0..4000).map(|at| ratio(0.2 + 39.8 * (f64::from(at) + 0.5) / 4000.0)).sum::<f64>() / 4000.0;
    whole_fit(model, &dump("y", y.into_iter()), "m", &[], 4000).assert_mean("m", 1.0 / (1.0 + odds));
}

#[test]
fn aliased_frequencies_share_the_mass() {
    let model = "model { w ~ dunif(0, 12)  for (t in 1:20) { y[t] ~ dnorm(cos(w * t), 10) } }";
    let y = Vec::from_iter((1..=20).map(|t| (1.3 * f64::from(t)).cos()));
    let misfit = |w: f64| (1..=20).zip(&y).map(|(t, y)| (y - (w * f64::from(t)).cos()).powi(2)).sum::<f64>();
    let exact = mean_on(0.0, 12.0, |w| -5.0 * misfit(w));
    whole_fit(model, &dump("y", y.iter().copied()), "w", &[], 2000).assert_mean("w", exact);
}

#[test]
fn an_indicator_moves_with_the_rates_that_it_hides() {
    let model = "model { differ ~ dbern(0.5)  both ~ dgamma(0.01, 0.01)
        for (j in 1:2) { own[j] ~ dgamma(0.01, 0.01)  y[j] ~ dpois(ifelse(differ, own[j], both)) } }";
    let log_mass = |total: f64, rows: f64| {
        0.01 * 0.01_f64.ln() - ln_gamma(0.01) + ln_gamma(0.01 + total) - (0.01 + total) * (0.01 + rows).ln()
    };
    let exact = sigmoid(log_mass(40.0, 1.0) + log_mass(78.0, 1.0) - log_mass(118.0, 2.0));
    whole_fit(model, "y <- c(40, 78)", "differ", &[], 3000).assert_mean("differ", exact);
}

#[test]
fn a_sign_is_weighed_beside_many_effects() {
    let model = "model { b ~ dnorm(0.4, 0.5)  for (j in 1:n) { u[j] ~ dnorm(0, 1)  y[j] ~ dnorm(b * b + u[j], 4) } }";
    let y = Vec::from_iter((0..30).map(|j| 4.0 + f64::from(j).sin()));
    let misfit = |b: f64| y.iter().map(|y| (y - b * b).powi(2)).sum::<f64>();
    let exact = mean_on(-4.0, 4.0, |b| -0.25 * (b - 0.4).powi(2) - 0.4 * misfit(b));
    whole_fit(model, &format!("n <- 30\n{}", dump("y", y.iter().copied())), "b", &[], 2000).assert_mean("b", exact);
}

#[test]
fn a_chain_that_jumps_goes_on_exactly_from_where_it_was_saved() {
    let compiled = compiled("model { x ~ dnorm(1, 0.25)  y ~ dnorm(x * x, 100) }", data("y <- 9"));
    let mut chain = whole_plan(&compiled, &[]).chain(3, 1, &[]).unwrap();
    (0..20).for_each(|_| _ = chain.step());
    let mut other = whole_plan(&compiled, &[]).chain_at(3, 1, &[(0, -3.0)]).unwrap();
    other.restore(&chain.save()).unwrap();
    for _ in 0..50 {
        _ = (chain.step(), other.step());
        assert_eq!(chain.values()[0], other.values()[0]);
    }
}

#[test]
fn a_log_concave_posterior_keeps_the_draws_that_it_has_with_no_search() {
    let model = "model { a ~ dnorm(0, 1e-4)  b ~ ddexp(0, 1)  for (i in 1:6) { y[i] ~ dbin(ilogit(a + b * i), 9) } }";
    let draws = |without: &[&str]| whole_fit(model, "y <- c(1, 2, 4, 4, 7, 8)", "a,b", without, 20).draws;
    assert_eq!(draws(&[]), draws(&["scout"]));
}

#[test]
fn no_chain_keeps_the_wrong_sign_of_a_product() {
    // The likelihood cannot tell (a, b) from (-a, -b), and the last datum rules the second out by 20 in the log.
    let model = "model {
      a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)
      y[1] ~ dnorm(a * b, 100)  y[2] ~ dnorm(a * a, 100)  y[3] ~ dnorm(a, 1)
    }";
    let data = "y <- c(6, 9, 3.3)";
    let is_wrong = |without: &[&str], seed| chain_means(model, data, "a", without, seed).iter().any(|a| a[0] < 0.0);
    assert!((0..10).any(|seed| is_wrong(&["scout"], seed)));
    assert!((0..10).all(|seed| !is_wrong(&[], seed)));
}

#[test]
fn every_component_finds_its_cluster_under_a_vague_prior() {
    let model = "model {
      for (i in 1:90) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], tau) }
      for (k in 1:3) { mu[k] ~ dnorm(0, 1e-8) }
      tau ~ dgamma(0.01, 0.01)  w[1:3] ~ ddirch(1)  sorted <- sort(mu)
    }";
    let mut rng = rng(1, 0);
    let data = dump("y", (0..90).map(|i| 500.0 + 20.0 * f64::from(i % 3) + draw::normal(&mut rng)));
    for means in (0..5).flat_map(|seed| chain_means(model, &data, "sorted", &[], seed)) {
        assert!(means.iter().zip([500.0, 520.0, 540.0]).all(|(mean, centre)| (mean - centre).abs() < 1.0), "{means:?}");
    }
}

#[test]
fn counts_under_a_vague_prior_start_near_their_data() {
    let model = "model { mean ~ dunif(0, 100)  stay ~ dunif(0, 1)  arrive ~ dunif(0, 5)  p ~ dunif(0, 1)
      for (i in 1:30) { n[i, 1] ~ dpois(mean)
        for (t in 2:4) { s[i, t] ~ dbin(stay, n[i, t - 1])  r[i, t] ~ dpois(arrive)  n[i, t] <- s[i, t] + r[i, t] }
        for (t in 1:4) { for (j in 1:2) { y[8 * i + 2 * t + j - 10] ~ dbin(p, n[i, t]) } } } }";
    let mut rng = rng(1, 0);
    let plan = plan_of(&compiled(model, data(&dump("y", (0..240).map(|_| draw::poisson(2.0, &mut rng))))), &[]);
    let unknowns = plan.network().unknowns();
    for seed in 0..20 {
        let chain = plan.chain(seed, 0, &[]).unwrap();
        let counts = chain.values().iter().zip(unknowns).filter(|entry| entry.1.discrete).map(|entry| entry.0);
        let mean = counts.sum::<f64>() / 210.0;
        assert!(mean < 8.0, "{mean} with seed {seed}");
    }
}

#[test]
fn no_chain_is_lost_to_a_covariate_in_raw_units() {
    let model = "model {
      a ~ dnorm(0, 1e-6)  b ~ dnorm(0, 0.01)  s ~ dunif(0, 5)
      for (j in 1:60) { u[j] ~ dnorm(0, 1 / s^2)  y[j] ~ dpois(exp(a + b * x[j] + u[j])) }
      change <- b * (x[60] - x[1])
    }";
    let counts = dump("y", (0..60).map(|j| (3.0 + f64::from(j) / 59.0 + 0.5 * f64::from(j * j).sin()).exp().round()));
    for (first, step) in [(1960.0, 1.0), (2e6, 1e5)] {
        let data = counts.clone() + &dump("x", (0..60).map(|j| first + step * f64::from(j)));
        for means in (0..5).flat_map(|seed| chain_means(model, &data, "change", &[], seed)) {
            // The posterior's sd is under 0.2.
            assert!((means[0] - 1.0).abs() < 0.6, "{means:?} from {first}");
        }
    }
}

#[test]
fn a_switch_of_many_effects_is_weighed() {
    let model = "model { on ~ dbern(0.5)  s ~ dunif(0, 50)
        for (j in 1:20) { u[j] ~ dnorm(0, 1 / s^2)  y[j] ~ dlogis(on * u[j], 4) } }";
    let y = Vec::from_iter((0..20).map(|j| 1.05 * f64::from(j).sin()));
    let logistic = |x: f64| 4.0 * sigmoid(4.0 * x) * sigmoid(-4.0 * x);
    let grid = || (-300..=300).map(|i| f64::from(i) / 50.0);
    let one = |y: f64, s: f64| grid().map(|z| (-0.5 * z * z).exp() * logistic(y - s * z)).sum::<f64>() / 50.0;
    let given = |s: f64| y.iter().map(|&y| one(y, s) / std::f64::consts::TAU.sqrt()).product::<f64>();
    // Past 3, the likelihood of the spread is negligible.
    let on = (0..300).map(|i| given(0.01 * (f64::from(i) + 0.5))).sum::<f64>() * 0.01 / 50.0;
    whole_fit(model, &dump("y", y.iter().copied()), "on", &[], 2000).assert_mean("on", on / (on + given(0.0)));
}

#[test]
fn jumps_never_take_the_place_of_moves_on_a_lattice() {
    let model =
        "model { for (i in 1:3) { x[i] ~ dpois(4) }  one ~ dbern(equals(6 * x[1] + 10 * x[2] - 15 * x[3], 4)) }";
    let all = (0..27_000).map(|code| [code % 30, code / 30 % 30, code / 900].map(f64::from));
    let weight = |x: [f64; 3]| x.iter().map(|x| x * 4_f64.ln() - ln_gamma(x + 1.0)).sum::<f64>().exp();
    let solutions = || all.clone().filter(|x| 6.0 * x[0] + 10.0 * x[1] - 15.0 * x[2] == 4.0);
    let exact = solutions().map(|x| x[0] * weight(x)).sum::<f64>() / solutions().map(weight).sum::<f64>();
    whole_fit(model, "one <- 1", "x", &[], 3000).assert_mean("x[1]", exact);
}

#[test]
fn both_roots_of_a_moving_average_with_latent_errors_are_visited() {
    let model = "model { r ~ dnorm(0, 0.25)  s ~ dunif(0, 3)  for (t in 1:31) { e[t] ~ dnorm(0, 1 / s^2) }
        for (t in 1:30) { y[t] ~ dnorm(e[t + 1] + r * e[t], 100) } }";
    let mut rng = rng(3, 0);
    let errors = Vec::from_iter((0..31).map(|_| draw::normal(&mut rng)));
    let y = Vec::from_iter(errors.windows(2).map(|pair| pair[1] + 0.45 * pair[0]));
    // The data have a tridiagonal covariance, which is factored as they are read.
    let log_likelihood = |r: f64, s: f64| {
        let (own, shared, mut last) = (s * s * (1.0 + r * r) + 0.01, s * s * r, (0.0, f64::INFINITY));
        let of_datum = |y: &f64| {
            last = (y - shared / last.1 * last.0, own - shared * shared / last.1);
            -0.5 * (last.0 * last.0 / last.1 + last.1.ln())
        };
        y.iter().map(of_datum).sum::<f64>()
    };
    let given = |r: f64| (1..300).map(|i| log_likelihood(r, 0.01 * f64::from(i)).exp()).sum::<f64>().ln();
    let exact = mean_on(-8.0, 8.0, |r| given(r) - 0.125 * r * r);
    whole_fit(model, &dump("y", y.iter().copied()), "r", &["scout"], 3000).assert_mean("r", exact);
}

#[test]
fn a_growth_curve_with_a_slow_random_rate_is_found_from_the_plateau() {
    // At a rate near one the curve is flat over these ages, and the data then say nothing of the rate.
    let model = "model { for (i in 1:5) { for (k in 1:3) { b[i, k] ~ dnorm(m[k], 1 / s[k]^2) }
        for (j in 1:7) { y[7 * (i - 1) + j] ~ dnorm(exp(b[i, 1]) / (1 + (exp(b[i, 2]) - 1) * exp(-exp(b[i, 3]) * 2000 * j)), tau) } }
        for (k in 1:3) { m[k] ~ dnorm(0, 1e-6)  p[k] ~ dgamma(1, 0.05)  s[k] <- 1 / sqrt(p[k]) }  tau ~ dgamma(0.001, 0.001) }";
    for seed in 0..10 {
        let rng = &mut rng(seed, 0);
        let size = |cell: i32| {
            let (top, age) = (130.0 + 20.0 * f64::from(cell / 7), 2000.0 * f64::from(1 + cell % 7));
            top / (1.0 + 10.0 * (-3e-4 * age).exp()) + 5.0 * draw::normal(rng)
        };
        let compiled = compiled(model, data(&dump("y", (0..35).map(size))));
        let mut chain = whole_plan(&compiled, &["jumps"]).chain(seed, 0, &[]).unwrap();
        (0..100).for_each(|_| _ = chain.step());
        let is_rate = |&id: &u32| compiled.model.unknown_name(&compiled.trace.network, id) == "m[3]";
        let rate = chain.values()[(0..).find(is_rate).unwrap() as usize];
        assert!((rate - 3e-4_f64.ln()).abs() < 1.0, "seed {seed}: {rate}");
    }
}
