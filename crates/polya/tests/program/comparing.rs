//! `polya compare` and `polya report`. `.ci/loo` holds the figures to R's, and `.ci/report` the page to a browser.

use std::f64::consts::TAU;

use crate::desk::{Desk, SIGMAS, assert_says};

const Y: [f64; 6] = [-1.0, 0.2, 0.5, 0.9, 1.1, 1.9];
const DATA: &str = "y\n-1\n0.2\n0.5\n0.9\n1.1\n1.9\n";

fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (TAU * variance).ln())
}

fn normal(centre: f64) -> String {
    format!("model {{ for (i in 1:length(y)) {{ y[i] ~ dnorm(mu, 1) }}  mu ~ dnorm({centre}, 4) }}")
}

#[test]
fn loo_is_that_of_exact_refits() {
    let desk = Desk::with(&[("near.bug", &normal(0.0)), ("far.bug", &normal(3.0)), ("d.csv", DATA)]);
    for name in ["near", "far"] {
        desk.ok(&format!("run {name}.bug --data d.csv --seed 1 --draws 2500 --out {name}"));
    }
    let comparison = desk.json("compare far near --pointwise");
    for (run, (name, centre)) in comparison["runs"].as_array().unwrap().iter().zip([("near", 0.0), ("far", 3.0)]) {
        let mean_without = |y: f64| (4.0 * centre + Y.iter().sum::<f64>() - y) / 9.0;
        let exact: f64 = Y.iter().map(|&y| log_normal(y, mean_without(y), 1.0 + 1.0 / 9.0)).sum();
        // The error of each term is about that of the mean of its weights, whose log has the sd |y - mu| sd(mu).
        let error: f64 = Y.iter().map(|&y| ((y - mean_without(y)).powi(2) / 10.0 + 0.01).exp_m1().sqrt() / 100.0).sum();
        assert_eq!(run["name"], name);
        assert!((run["elpd_loo"]["value"].as_f64().unwrap() - exact).abs() < SIGMAS * error, "{run}, exact {exact}");
    }
    let (pointwise, draws) = (desk.columns("far/log-likelihood.csv"), desk.columns("far/chain-2.csv"));
    assert!((pointwise["y[2]"][2500] - log_normal(Y[1], draws["mu"][0], 1.0)).abs() < 1e-12);
    desk.write("other.csv", DATA.replace("1.9", "2"));
    desk.ok("run near.bug --data other.csv --draws 10 --out other");
    desk.fails("compare near other", 1, "differ in their values");
}

#[test]
fn a_mixtures_labels_are_summed_out_of_its_likelihood() {
    let model = "model { for (i in 1:length(y)) { z[i] ~ dbern(p)  y[i] ~ dnorm(z[i], 1) }  p ~ dbeta(1, 1) }";
    let desk = Desk::with(&[("m.bug", model), ("d.csv", DATA)]);
    desk.ok("run m.bug --data d.csv --seed 1 --chains 1 --draws 200 --out fit");
    desk.ok("compare fit --pointwise");
    let p = desk.columns("fit/chain-1.csv")["p"][7];
    let exact = (p * log_normal(Y[0], 1.0, 1.0).exp() + (1.0 - p) * log_normal(Y[0], 0.0, 1.0).exp()).ln();
    assert!((desk.columns("fit/log-likelihood.csv")["y[1]"][7] - exact).abs() < 1e-12);
}

#[test]
fn likelihoods_given_sampled_latent_values_are_warned_of() {
    let mixture = "model { for (i in 1:length(y)) { z[i] ~ dbern(p)  y[i] ~ dnorm(z[i], 1) }  p ~ dbeta(1, 1) }";
    let censored = "model { m ~ dnorm(0, 1)  for (i in 1:2) { t[i] ~ dnorm(m, 1)  over[i] ~ dinterval(t[i], 0) } }";
    let desk = Desk::with(&[("mixture.bug", mixture), ("censored.bug", censored), ("d.csv", DATA)]);
    for (run, words) in [("mixture.bug --data d.csv", "hidden states"), ("censored.bug --set over=0,1", "as certain")] {
        for (without, warns) in [("", false), ("--without all", true)] {
            desk.ok(&format!("run {run} --seed 1 --draws 200 --out fit --force {without}"));
            assert_eq!(desk.json("compare fit")["warnings"].to_string().contains(words), warns, "{run} {without}");
        }
    }
}

#[test]
fn every_observation_of_a_group_must_match() {
    let model = "model { p ~ dbeta(1, 1)  z ~ dbern(0.5)  for (j in 1:3) { y[j] ~ dbern(z * p) } }";
    let desk = Desk::with(&[("m.bug", model)]);
    for (name, values) in [("a", "0,0,1"), ("b", "0,1,1")] {
        desk.ok(&format!("run m.bug --set y={values} --seed 1 --draws 50 --out {name}"));
    }
    desk.fails("compare a b", 1, "differ in their values");
}

#[test]
fn the_report_warns_first_and_keeps_labels_as_text() {
    let model = "model { # </pre><script>\n for (i in 1:4) { y[i] ~ dnorm(u[site[i]], 1) }  for (j in 1:2) { u[j] ~ dnorm(0, 1) } }";
    let desk = Desk::with(&[("m.bug", model), ("d.csv", "site,y\n<script>,1\n=1+1,2\n<script>,0\n=1+1,3\n")]);
    desk.ok("run m.bug --data d.csv --seed 1 --draws 30 --out fit");
    desk.ok("report fit");
    let page = desk.read("fit/report.html");
    assert!(!page.contains("<script") && page.contains("u[&lt;script&gt;]"));
    assert!(page.find("class=\"warning\"").unwrap() < page.find("id=\"summary\"").unwrap());
    assert_says(&desk.read("fit/chain-1.csv"), "u[1],u[2]\n");
}
