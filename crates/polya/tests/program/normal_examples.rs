//! The examples with normal data recover what their data were simulated from.

use serde_json::Value;

use crate::desk::{Desk, element, figure};

/// Runs `polya run` with these arguments beside a copy of the example's files.
fn run(example: &str, arguments: &str) -> Value {
    let desk = Desk::copy_of(&format!("examples/{example}"));
    desk.json(&format!("run {arguments} --seed 1 --threads 1"))
}

#[track_caller]
fn assert_recovers(fit: &Value, truths: &[(&str, f64)]) {
    for &(name, truth) in truths {
        let is_near = (figure(fit, name, "mean") - truth).abs() < 3.0 * figure(fit, name, "sd");
        assert!(is_near && figure(fit, name, "ess_bulk") > 400.0, "not {truth}: {}", element(fit, name));
    }
}

#[test]
fn normal() {
    assert_recovers(&run("normal", "model.bug --data eggs.csv"), &[("mu", 58.0), ("sigma", 4.0)]);
}

#[test]
fn linear_regression() {
    let fit = run(
        "linear-regression",
        "model.bug --data plots.csv --monitor base,per.rain,per.nitrogen,sigma,harvest[39:40]",
    );
    assert_recovers(&fit, &[("base", 1.5), ("per.rain", 0.006), ("per.nitrogen", 0.02), ("sigma", 0.5)]);
    assert!(figure(&fit, "harvest[40]", "sd") > figure(&fit, "sigma", "mean"));
}

#[test]
fn hierarchical() {
    let fit = run("hierarchical", "model.bug --data trout.csv");
    assert_recovers(&fit, &[("overall", 20.0), ("between", 3.0), ("within", 4.0)]);
    assert!(figure(&fit, "typical[Pine]", "sd") > 1.5 * figure(&fit, "typical[Oak]", "sd"));
}

#[test]
fn sparse_regression() {
    let data = "--data response.csv --data X=predictors.csv";
    for prior in ["laplace", "power", "ep-gig"] {
        let fit = run("sparse-regression", &format!("{prior}.bug {data} --monitor b"));
        assert_recovers(&fit, &[("b[1]", 0.0), ("b[2]", 2.0), ("b[5]", -1.5), ("b[8]", 1.0), ("b[10]", 0.0)]);
    }
    let fit = run("sparse-regression", &format!("spike-slab.bug {data} --monitor included"));
    let chosen: Vec<u32> = (1..=10).filter(|j| figure(&fit, &format!("included[{j}]"), "mean") > 0.5).collect();
    assert_eq!(chosen, [2, 5, 8]);
}

#[test]
fn factorization() {
    let arguments = "model.bug --data ratings.csv --data held-out.csv --monitor sigma,held.out.error,tau.u";
    let [one, two] = [1, 2].map(|rank| run("factorization", &format!("{arguments} --set rank={rank}")));
    assert_recovers(&two, &[("sigma", 0.5), ("tau.u", 1.0)]);
    let (error, spread) = (figure(&two, "held.out.error", "mean"), figure(&two, "held.out.error", "sd"));
    assert!(error < 0.8 && figure(&one, "held.out.error", "mean") > error + 2.0 * spread);
}

#[test]
fn state_space() {
    let fit = run("state-space", "model.bug --data gauge.csv --monitor drift,noise,level[31],level[64],level[120]");
    assert_recovers(&fit, &[("drift", 0.3), ("noise", 0.8)]);
    assert!([31, 64, 120].map(|day| figure(&fit, &format!("level[{day}]"), "sd")).is_sorted());
}
