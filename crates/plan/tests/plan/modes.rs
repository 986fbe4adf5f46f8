//! Posteriors with modes of negligible mass, in which no chain may start.

use polya_dist::{draw, rng};

use crate::harness::{chain_means, compiled, data, dump, plan_of};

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
fn modes_of_equal_mass_are_not_hidden() {
    let model = "model { a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)  y[1] ~ dnorm(a * b, 100)  y[2] ~ dnorm(a * a, 100) }";
    let disagree = |seed: &u64| {
        let means = chain_means(model, "y <- c(6, 9)", "a", &[], *seed);
        means.iter().any(|a| a[0] < 0.0) && means.iter().any(|a| a[0] > 0.0)
    };
    // Four fair signs disagree 7 times in 8, so in under half of 20 runs once in 100,000.
    assert!((0..20).filter(disagree).count() >= 10);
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
fn the_heavier_mode_gets_a_chain_even_if_a_late_trial_found_it() {
    // The mode near 2.2 has 97% of the mass.
    let model = "model { x ~ dnorm(0, 1)  y ~ dnorm((x - 2.2) * (x + 1.8), 25)  w ~ dnorm(x, 1) }";
    let plan = plan_of(&compiled(model, data("y <- 0; w <- 1.25")), &[]);
    let finds = |seed: u64, chains: u64| (0..chains).any(|k| plan.chain(seed, k, &[]).unwrap().values()[0] > 0.0);
    let left_over = (0..300).filter(|&seed| finds(seed, 12) && !finds(seed, 4)).count();
    assert!(left_over <= 1, "{left_over}");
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
