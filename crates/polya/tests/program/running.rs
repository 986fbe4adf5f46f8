//! `run`, `check`, `explain` and `simulate`, as their user sees them.

use crate::desk::{Desk, assert_mean, assert_says, figure};

const COIN: &str = "model {\n  for (i in 1:length(heads)) { heads[i] ~ dbern(p) }\n  p ~ dbeta(1, 1)\n}";

fn coin() -> Desk {
    Desk::with(&[("coin.bug", COIN), ("coin.csv", "heads\nyes\nyes\nno\nyes\n")])
}

#[test]
fn a_run_gives_the_posterior_and_stores_its_draws() {
    let desk = coin();
    let summary = desk.json("run coin.bug --data coin.csv --seed 1 --draws 300 --out fit");
    assert_mean(&summary, "p", 4.0 / 6.0);
    let draws: Vec<f64> = (1..=4).flat_map(|k| desk.columns(&format!("fit/chain-{k}.csv"))["p"].clone()).collect();
    assert_eq!(draws.len(), 1200);
    assert!((draws.iter().sum::<f64>() / 1200.0 - figure(&summary, "p", "mean")).abs() < 1e-12);
    assert_eq!(desk.json("summary fit"), summary);
    assert_says(&desk.read("fit/run.json"), "\"format\": 1");
    desk.fails("run coin.bug --data coin.csv --out fit", 1, "--force");
    desk.ok("run coin.bug --data coin.csv --chains 2 --out fit --force");
    assert!(!desk.path("fit/chain-3.csv").exists());
}

#[test]
fn a_model_comes_from_standard_input() {
    let outcome = coin().feed("check - --data coin.csv", COIN);
    assert_says(&outcome.out, "1 unknown and 4 observed");
}
