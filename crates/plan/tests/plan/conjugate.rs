//! Conjugate pairs, and the traps in which they must decline or adjust.

use crate::harness::{assert_invariant, assert_same_without, fit, rules_for, rules_without};

const SCALE: &str = "R <- structure(c(2, 0.5, 0.5, 1), .Dim = c(2, 2))\na <- c(1, 2, 0.7)";

/// The mean of a density on an interval, by the midpoint rule.
pub fn mean_on(lower: f64, upper: f64, log_density: impl Fn(f64) -> f64) -> f64 {
    let points = (0..20_000).map(|i| lower + (upper - lower) * (f64::from(i) + 0.5) / 20_000.0);
    let (mass, moment) = points.fold((0.0, 0.0), |(mass, moment), x| {
        let density = log_density(x).exp();
        (mass + density, moment + density * x)
    });
    moment / mass
}

#[track_caller]
fn assert_conjugate(model: &str, dump: &str, variables: &str) {
    for variable in variables.split(',') {
        assert_eq!(rules_for(model, dump, variable).first(), Some(&"conjugate"), "{variable} in {model}");
    }
}

#[test]
fn each_scalar_pair_has_its_exact_posterior_mean() {
    let cases = [
        ("x ~ dgamma(3, 2)", "dpois(2.5 * x)", (3.0 + 3.0) / (2.0 + 5.0)),
        ("x ~ dgamma(3, 2)", "dexp(x / 2)", 5.0 / 3.5),
        ("x ~ dexp(2)", "dgamma(1.5, x)", 4.0 / 5.0),
        ("x ~ dchisqr(3)", "dnorm(0.5, 2 * x)", 2.5 / 3.0),
        ("x ~ dgamma(3, 2)", "dweib(2, x)", 5.0 / 7.0),
        ("x ~ dgamma(3, 2)", "dlnorm(0, x)", 4.0 / (2.0 + 0.5 * 2f64.ln().powi(2))),
        ("x ~ dgamma(3, 2)", "dpar(x, 0.5)", 5.0 / (2.0 + 8f64.ln())),
        ("x ~ dbeta(2, 3)", "dbin(x, 4)", 5.0 / 13.0),
        ("x ~ dbeta(2, 3)", "dbin(1 - x, 4)", 7.0 / 13.0),
        ("x ~ dunif(0, 1)", "dnegbin(x, 3)", 7.0 / 11.0),
        ("x ~ dnorm(1, 2)", "dnorm(2 * x + 1, 3)", (2.0 + 6.0) / 26.0),
        ("x ~ dflat()", "dlnorm(x, 3)", 0.5 * 2f64.ln()),
    ];
    for (prior, likelihood, mean) in cases {
        let model = format!("model {{ {prior}  for (i in 1:2) {{ y[i] ~ {likelihood} }} }}");
        assert_conjugate(&model, "y <- c(1, 2)", "x");
        fit(&model, "y <- c(1, 2)", "x", &[], 4000).assert_mean("x", mean);
    }
}

#[test]
fn powers_ranges_and_improper_shapes_have_their_exact_posterior_mean() {
    let of_sd = |s: f64| -2.0 * s.ln() - 2.5 / (s * s);
    let cases: [(&str, &str, f64); 8] = [
        ("x ~ dunif(0, 4)", "dnorm(0, pow(x, -2))", mean_on(0.0, 4.0, of_sd)),
        ("x ~ dunif(0.2, 0.4)", "dnorm(0, 1 / (x * x))", mean_on(0.2, 0.4, of_sd)),
        // The gamma's shape is zero, and only the range makes it proper.
        ("x ~ dunif(0, 9)", "dnorm(0, 1 / x)", mean_on(0.0, 9.0, |v| of_sd(v.sqrt()))),
        ("x ~ dpar(2, 0.5)", "dnorm(0, x)", mean_on(0.5, 20.0, |t| -2.0 * t.ln() - 2.5 * t)),
        ("x ~ dgamma(3, 2) T(4, )", "dpois(x)", mean_on(4.0, 20.0, |x| 5.0 * x.ln() - 4.0 * x)),
        ("x ~ dbeta(2, 3) T(0.9, )", "dbin(x, 4)", mean_on(0.9, 1.0, |p| 4.0 * p.ln() + 7.0 * (1.0 - p).ln())),
        ("x ~ dunif(-9, -8)", "dnorm(x, 1)", mean_on(-9.0, -8.0, |x| -(x - 1.5).powi(2))),
        ("x ~ dexp(3)", "dnorm(x, 1)", mean_on(0.0, 9.0, |x| -3.0 * x - (x - 1.5).powi(2))),
    ];
    for (prior, likelihood, mean) in cases {
        let model = format!("model {{ {prior}  for (i in 1:2) {{ y[i] ~ {likelihood} }} }}");
        assert_conjugate(&model, "y <- c(1, 2)", "x");
        fit(&model, "y <- c(1, 2)", "x", &[], 4000).assert_mean("x", mean);
    }
}

#[test]
fn near_misses_are_declined() {
    let traps = [
        "x ~ dnorm(0, 1)  y ~ dnorm(x, 1) T(0, )",
        "x ~ dgamma(2, 2)  y ~ dpois(x) T(1, )",
        "x ~ dnorm(0, 1)  t ~ dnorm(x, 1)  y ~ dinterval(t, 0.5)",
        "x ~ dgamma(2, 2)  y ~ dnorm(x, x)",
        "x ~ dnorm(0, 1)  y ~ dnorm(x, exp(x))",
        "x ~ dnorm(0, 1)  y ~ dnorm(x * x, 1)",
        "x ~ dnorm(0, 1)  y ~ dnorm(ifelse(x > 0, x, 0), 1)",
        "x ~ dgamma(2, 2)  y ~ dpois(x + 1)",
        "x ~ dgamma(2, 2)  y ~ dnorm(0, 1 / x)",
        "x ~ dgamma(2, 2)  y ~ dunif(0, x)",
        "x ~ dgamma(2, 2)  y ~ dbern(x)",
        "x ~ dbeta(2, 2)  y ~ dbin(x / 2, 3)",
        "x ~ dbeta(2, 2)  y ~ dpois(x)",
    ];
    for trap in traps {
        let rules = rules_for(&format!("model {{ {trap} }}"), "y <- 1", "x");
        assert!(!rules.contains(&"conjugate") && !rules.contains(&"gaussian"), "{trap}: {rules:?}");
    }
}

#[test]
fn one_odd_row_among_many_is_noticed() {
    let model = "model { x ~ dgamma(2, 1)  for (i in 1:5) { y[i] ~ dpois(x + extra[i]) } }";
    let data = "y <- c(1, 1, 6, 1, 1)\nextra <- c(0, 0, 3, 0, 0)";
    assert_eq!(rules_for(model, data, "x"), ["nuts"]);
    let exact = mean_on(0.0, 20.0, |x| 5.0 * x.ln() + 6.0 * (x + 3.0).ln() - 6.0 * x);
    fit(model, data, "x", &[], 2000).assert_mean("x", exact);
}

#[test]
fn missing_and_censored_data_count_for_what_they_say() {
    let model = "model { x ~ dgamma(2, 1)  for (i in 1:4) { t[i] ~ dexp(x)  late[i] ~ dinterval(t[i], 3) } }";
    let data = "t <- c(1, 2, NA, NA)\nlate <- c(0, 0, 1, NA)";
    assert_conjugate(model, data, "x");
    fit(model, data, "x", &[], 4000).assert_mean("x", 4.0 / 7.0);
}

#[test]
fn gamma_and_beta_hierarchies_are_left_invariant() {
    let model = "model {
      top ~ dgamma(4, 2)
      share ~ dbeta(2, 2)
      sd ~ dunif(0.2, 2)
      for (i in 1:3) { rate[i] ~ dgamma(2, top)  y[i] ~ dpois(i * rate[i])  z[i] ~ dnorm(0, rate[i] / sd^2) }
      k ~ dbin(share, 6)
    }";
    assert_conjugate(model, "y <- c(1, 2, 3)\nz <- c(1, 2, 3)\nk <- 2", "top,share,sd,rate");
    assert_invariant(model, "", "top,share,sd,rate", &["y", "z", "k"], &[], 500);
}

#[test]
fn dirichlet_and_wishart_draws_are_left_invariant() {
    let model = "model {
      w[1:3] ~ ddirch(a[])
      Omega[1:2, 1:2] ~ dwish(R[, ], 4)
      mu[1:2] ~ dmnorm(a[1:2], 2 * Omega[, ])
      for (i in 1:3) { y[i] ~ dcat(w[])  x[i, 1:2] ~ dmnorm(mu[], Omega[, ]) }
      n[1:3] ~ dmulti(w[], 5)
    }";
    let observed = format!("{SCALE}\ny <- c(1, 1, 3)\nn <- c(4, 0, 1)\nx <- matrix(c(1, 0, 2, NA, 1, 3), 3)");
    assert_conjugate(model, &observed, "w,Omega");
    assert_invariant(model, SCALE, "w,Omega,mu", &["y", "x", "n"], &[], 500);
    assert_same_without("conjugate", model, &observed, "w,Omega,mu,x[1,2]", 2000);
}

#[test]
fn a_multiple_of_a_precision_matrix_is_conjugate() {
    let (model, data) =
        ("model { x ~ dgamma(3, 2)  y[1:2] ~ dmnorm(c(0, 0), x * R[, ]) }", format!("{SCALE}\ny <- c(1, 2)"));
    assert_conjugate(model, &data, "x");
    fit(model, &data, "x", &[], 4000).assert_mean("x", 4.0 / 6.0);
}

#[test]
fn every_spelling_of_a_stochastic_index_is_conjugate() {
    let choices =
        ["CHOICE[z[i] + 1]", "z[i] * CHOICE[2] + (1 - z[i]) * CHOICE[1]", "ifelse(z[i] == 1, CHOICE[2], CHOICE[1])"];
    for choice in choices {
        let [mean, precision] = ["mu", "tau"].map(|name| choice.replace("CHOICE", name));
        let model = format!(
            "model {{
              p ~ dbeta(2, 2)
              for (k in 1:2) {{ mu[k] ~ dnorm(2 * k, 1)  tau[k] ~ dgamma(3, 2) }}
              for (i in 1:5) {{ z[i] ~ dbern(p)  y[i] ~ dnorm({mean}, {precision}) }}
            }}"
        );
        let (data, monitor) = ("y <- c(1, 2.2, 3, 4.5, 5)", "p,mu,tau");
        let rules = rules_without(&model, data, &["sum-out"]);
        assert!(!rules.contains(&"nuts") && !rules.contains(&"fallback"), "{choice}: {rules:?}");
        assert_invariant(&model, "", monitor, &["y"], &["sum-out"], 300);
        fit(&model, data, monitor, &["sum-out"], 4000).assert_agrees(&fit(&model, data, monitor, &[], 2000));
    }
}
