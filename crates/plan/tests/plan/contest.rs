//! The contest in warm-up: what it chooses, and that the chain is right and can be resumed whatever it chooses.

use polya_plan::Chain;

use crate::harness::{assert_invariant_after, compiled, data, fit, plan_of, rules_for};

/// The data fix the product of two rates, so Gibbs sampling creeps along a ridge.
const RIDGE: &str = "model { r ~ dgamma(3, 3)  s ~ dgamma(3, 3)  y ~ dpois(2000 * r * s) }";
const EASY: &str = "model { m ~ dnorm(0, 0.1)  tau ~ dgamma(1, 1)  for (i in 1:4) { y[i] ~ dnorm(m, tau) } }";

fn fresh(model: &str, dump: &str, without: &[&str]) -> Chain {
    plan_of(&compiled(model, data(dump)), &[without, &["scout"]].concat()).chain(1, 0, &[]).unwrap()
}

fn warmed(mut chain: Chain) -> Chain {
    while !chain.is_adapted() {
        chain.step();
    }
    chain.finish_adaptation();
    chain
}

#[test]
fn a_favourite_that_mixes_well_is_kept() {
    let mut chain = fresh(EASY, "y <- c(1, 3, 2, 5)", &[]);
    chain.fill_steps();
    let verdict = warmed(chain).verdict();
    assert!(verdict.kept.is_none() && verdict.sweeps_per_step <= 8, "{verdict:?}");
}

#[test]
fn nuts_replaces_gibbs_sampling_on_a_ridge() {
    assert_eq!(warmed(fresh(RIDGE, "y <- 2000", &[])).verdict().kept.unwrap().0, "rivals");
    // The product is 1 to within 3%, which leaves x = log(r) with the density exp(-6 cosh x).
    let weight = |x: f64| (-6.0 * x.cosh()).exp();
    let grid = || (-400..=400).map(|i| f64::from(i) / 100.0);
    let mean = grid().map(|x| x.exp() * weight(x)).sum::<f64>() / grid().map(weight).sum::<f64>();
    fit(RIDGE, "y <- 2000", "r", &[], 2000).assert_mean("r", mean);
}

#[test]
fn a_rival_leaves_the_posterior_invariant() {
    assert_invariant_after(600, RIDGE, "", "r", &["y"], &[], 150);
}

#[test]
fn slow_sweeps_are_repeated_only_when_that_is_asked_for() {
    let mut filled = fresh(RIDGE, "y <- 2000", &["rivals"]);
    let plain = warmed(filled.clone()).verdict().sweeps_per_step;
    filled.fill_steps();
    let filled = warmed(filled).verdict().sweeps_per_step;
    // The autocorrelation time is over 500 sweeps.
    assert!(plain <= 8 && filled >= 40, "{plain} and {filled}");
}

#[test]
fn a_chain_that_is_saved_at_any_point_of_the_contest_goes_on_as_it_would_have() {
    let whole = |mut chain: Chain| {
        chain = warmed(chain);
        (0..5).for_each(|_| _ = chain.step());
        (chain.values().to_vec(), chain.verdict())
    };
    let mut chain = fresh(RIDGE, "y <- 2000", &[]);
    let expected = whole(chain.clone());
    while !chain.is_adapted() {
        let mut resumed = fresh(RIDGE, "y <- 2000", &[]);
        resumed.restore(&chain.save()).unwrap();
        assert!(whole(resumed) == expected, "after {} sweeps", chain.sweeps());
        (0..37).for_each(|_| _ = (!chain.is_adapted()).then(|| chain.step()));
    }
}

#[test]
fn an_unknown_that_a_constraint_pins_is_not_taken_for_stuck() {
    let model =
        "model { b[1:3] ~ car.normal(c(2, 1), c(1, 1), c(1, 1, 0), 1)  for (i in 1:3) { y[i] ~ dlogis(b[i], 1) } }";
    assert!(warmed(fresh(model, "y <- c(0, 3, 1)", &[])).sweeps() < 500);
}

/// These say nothing, so that the effects' spread keeps its prior. Half of that lies below 1e-25, where the effects
/// differ from their mean by less than rounding.
const VAGUE_DATA: &str = "y <- c(4, 6, 5, 3, 7, 5, 6, 4)";

#[test]
fn gibbs_sampling_does_not_take_over_where_effects_are_within_rounding_of_their_mean() {
    let model = "model { r ~ dgamma(0.01, 0.001)  m ~ dnorm(5, 1)  tiny <- step(1e-25 - r)
        R[1, 1] <- 1  R[1, 2] <- 0  R[2, 1] <- 0  R[2, 2] <- r  P ~ dwish(R, 3)
        for (i in 1:8) { b[i, 1:2] ~ dmnorm(c(5, m), P)  y[i] ~ dnorm(b[i, 1] + b[i, 2], 1e-12) } }";
    let fit = fit(model, VAGUE_DATA, "tiny,m", &[], 3000);
    // P(r < x) = (0.001 x)^0.01 / gamma(1.01) for a small x.
    fit.assert_mean("tiny", 1e-28_f64.powf(0.01) / 0.994_326);
    fit.assert_mean("m", 5.0);
    let plan = plan_of(&compiled(model, data(VAGUE_DATA)), &["scout"]);
    for seed in 0..24 {
        let chain = warmed(plan.chain(seed, 0, &[]).unwrap());
        assert!(chain.verdict().kept.is_none_or(|kept| kept.0 != "rivals"), "seed {seed}");
        assert!((chain.values()[1] - 5.0).abs() < 6.0, "seed {seed}");
    }
}

#[test]
fn gibbs_sampling_gives_way_where_effects_are_within_rounding_of_their_mean() {
    let model = "model { p ~ dgamma(100, 1e-24)  m ~ dnorm(5, 1)  for (i in 1:8) { b[i] ~ dnorm(m, p)  y[i] ~ dnorm(b[i], 1) } }";
    assert_eq!(rules_for(model, VAGUE_DATA, "p")[0], "conjugate");
    assert_eq!(warmed(fresh(model, VAGUE_DATA, &[])).verdict().kept.unwrap().0, "rivals");
    let fit = fit(model, VAGUE_DATA, "p,m", &[], 2000);
    fit.assert_mean("p", 1e26);
    assert!((fit.summary("m").sd - 1.0 / 3.0).abs() < 0.04);
}
