//! Linear recurrences as scans.

use crate::harness::{assert_invariant, assert_same_without, compiled, data, plan_of, rules_for};

const PRIORS: &str = "m ~ dnorm(0, 1) a ~ dunif(0, 0.6) b ~ dunif(0, 0.3) s ~ dunif(0.5, 2)";
const ARMA: &str = "e[1] <- 0 y[1] ~ dnorm(0, 1)
    for (t in 2:T) { mu[t] <- m + b * y[t - 1] + a * e[t - 1] y[t] ~ dnorm(mu[t], pow(s, -2)) e[t] <- y[t] - mu[t] }";

const RECURRENCES: [&str; 10] = [
    ARMA,
    // The same, carried by its mean, and with statements in another order.
    "for (t in 2:T) { y[t] ~ dnorm(mu[t], 1 / s^2) }
    for (t in 2:T) { mu[t] <- (y[t - 1] - mu[t - 1]) * a + y[t - 1] * b + m } mu[1] <- y[1]",
    "for (t in 1:3) { e[t] <- 0 } c[1] <- b / 2 c[2] <- -b c[3] <- a
    for (t in 4:T) { mu[t] <- m + inprod(c, e[(t - 3):(t - 1)]) y[t] ~ dt(mu[t], s, 5) e[t] <- y[t] - mu[t] }",
    // Seasonal, with no first lag.
    "for (t in 1:4) { e[t] <- 0 }
    for (t in 5:T) { e[t] <- y[t] - m - a * e[t - 4] y[t] ~ dnorm(m + a * e[t - 4], s + b) }",
    // Errors that feed a second recurrence, of variances.
    "e[1] <- 0 h[1] <- s for (t in 2:T) { h[t] <- s + b * e[t - 1]^2 + a * h[t - 1]
    y[t] ~ dnorm(m + b * e[t - 1], 1 / h[t]) e[t] <- y[t] - m - b * e[t - 1] }",
    // A level and a trend, which feed each other.
    "l[1] <- m g[1] <- 0 for (t in 2:T) { y[t] ~ dnorm(l[t - 1] + g[t - 1], s)
    l[t] <- a * y[t] + (1 - a) * (l[t - 1] + g[t - 1]) g[t] <- b * (l[t] - l[t - 1]) + (1 - b) * g[t - 1] }",
    // Backward in time, with coefficients that vary.
    "x[T] <- m for (t in 1:(T - 1)) { x[t] <- b + ilogit(a * cos(t)) * x[t + 1] y[t] ~ dnorm(x[t], s) }",
    "x[1] <- m for (t in 2:T) { x[t] <- x[t - 1] * (0.9 + a * b) y[t] ~ dnorm(x[t], s) }",
    "x[1] <- m for (t in 2:T) { u[t] ~ dlogis(0, 2) x[t] <- a * x[t - 1] + b * u[t] y[t] ~ dnorm(x[t], s) }",
    // Two series side by side.
    "for (j in 1:2) { x[j, 1] <- m } for (t in 2:T) { y[t] ~ dnorm(x[1, t] * x[2, t], s)
    x[1, t] <- a * x[1, t - 1] + sin(t) x[2, t] <- b * x[2, t - 1] + y[t - 1] }",
];

fn model(body: &str) -> String {
    format!("model {{ {body} {PRIORS} }}")
}

fn series(length: u32) -> String {
    let values: Vec<String> = (0..length).map(|t| format!("{:.2}", 0.3 + f64::from(t * t).sin())).collect();
    format!("T <- {length}\ny <- c({})", values.join(", "))
}

/// A trajectory depends on the density and on every element of its gradient.
#[test]
fn a_scan_changes_no_trajectory() {
    for body in RECURRENCES {
        let compiled = compiled(&model(body), data(&series(103)));
        let plans = [&["scout"][..], &["scout", "scan"]].map(|without| plan_of(&compiled, without));
        assert!(plans[0].steps().iter().any(|step| step.rule == "scan"), "no scan in {body}");
        let mut chains = plans.map(|plan| plan.chain(1, 0, &[]).unwrap());
        // Adaptation weighs the cost of a gradient, which differs.
        chains.iter_mut().for_each(|chain| chain.finish_adaptation());
        let start = chains[0].values().to_vec();
        for _ in 0..5 {
            let [with, without] = chains.each_mut().map(|chain| chain.step().log_density);
            assert!((with - without).abs() < 1e-7, "{with} against {without} in {body}");
        }
        assert_ne!(chains[0].values(), start);
        assert!(chains[0].values().iter().zip(chains[1].values()).all(|(a, b)| (a - b).abs() < 1e-7), "{body}");
    }
}

#[test]
fn a_scan_leaves_the_posterior() {
    assert_same_without("scan", &model(ARMA), &series(60), "m,a,b,s,mu[60]", 500);
    assert_invariant(&model(ARMA), "T <- 30", "m,a,b,s", &["y"], &[], 150);
}

#[test]
fn other_recurrences_are_not_scanned() {
    let curved = "x[1] <- m for (t in 2:T) { x[t] <- x[t - 1] + a * sin(x[t - 1]) y[t] ~ dnorm(x[t], s) }";
    assert_eq!(rules_for(&model(curved), &series(200), "a"), ["nuts"]);
}

#[test]
fn a_long_recurrence_needs_no_deep_stack() {
    assert_eq!(rules_for(&model(ARMA), &series(30_000), "a"), ["nuts", "scan"]);
}
