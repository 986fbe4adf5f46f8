use crate::harness::{assert_invariant, assert_same_without, fit, rules_for};

const HMM: &str = "model {
  stay ~ dbeta(3, 1)
  gap ~ dnorm(2, 1) T(0, )
  state[1] ~ dbern(0.5)
  for (t in 2:T) { state[t] ~ dbern(ifelse(state[t - 1] == 1, stay, 1 - stay)) }
  for (t in 1:T) { y[t] ~ dnorm(gap * state[t], 1) }
}";

#[test]
fn summed_out_unknowns_are_recovered_with_their_exact_marginals() {
    let model = "model { a ~ dbern(0.3)  b ~ dbern(0.2 + 0.5 * a)  y ~ dbern(0.9 * max(a, b))  both <- a * b }";
    let fit = fit(model, "y <- 1", "a,b,both", &[], 4000);
    let (a_only, b_only, both) = (0.3 * 0.3, 0.7 * 0.2, 0.3 * 0.7);
    let total = a_only + b_only + both;
    fit.assert_mean("a", (a_only + both) / total);
    fit.assert_mean("b", (b_only + both) / total);
    fit.assert_mean("both", both / total);
}

#[test]
fn a_hidden_markov_model_has_one_posterior_by_every_route() {
    let data = "T <- 8\ny <- c(0.1, -0.4, 2.2, 1.9, 2.8, 0.3, 1.1, -0.2)\nstate <- c(NA, NA, NA, 1, NA, NA, NA, NA)";
    let monitor = "stay,gap,state[3],state[7]";
    assert_same_without("eliminate", HMM, data, monitor, 3000);
    fit(HMM, data, monitor, &[], 3000).assert_agrees(&fit(HMM, data, monitor, &["sum-out"], 3000));
}

#[test]
fn a_long_chain_is_summed_by_the_numerical_routine_to_the_same_posterior() {
    let y: Vec<String> =
        (0..600).map(|t| format!("{}", f64::from(t / 15 % 2) * 2.0 + f64::from(t * t % 17) / 6.0 - 1.3)).collect();
    let data = format!("T <- 600\ny <- c({})", y.join(","));
    fit(HMM, &data, "stay,gap", &["conjugate"], 400).assert_agrees(&fit(HMM, &data, "stay,gap", &["sum-out"], 1000));
}

#[test]
fn summing_out_and_joint_draws_leave_the_posterior_invariant() {
    for without in [&[][..], &["sum-out"]] {
        assert_invariant(HMM, "T <- 4", "stay,gap,state", &["y"], without, 300);
    }
}

#[test]
fn a_grid_too_wide_to_sum_is_drawn_in_blocks() {
    let model = "model {
      for (i in 1:N) { z[i, 1] ~ dcat(p[1, 1, ])  y[i, 1] ~ dnorm(z[i, 1], 1) }
      for (j in 2:N) {
        z[1, j] ~ dcat(p[z[1, j - 1], 1, ])
        for (i in 2:N) { z[i, j] ~ dcat(p[z[i - 1, j], z[i, j - 1], ]) }
        for (i in 1:N) { y[i, j] ~ dnorm(z[i, j], 1) }
      }
      for (a in 1:3) { for (b in 1:3) { for (c in 1:3) { p[a, b, c] <- 1 + equals(a, c) + equals(b, c) } } }
    }";
    let y: Vec<String> = (0..144).map(|cell| format!("{}", 1 + cell * cell % 3)).collect();
    let data = format!("N <- 12\ny <- structure(c({}), .Dim = c(12, 12))", y.join(","));
    assert_same_without("eliminate", model, &data, "z[1,1],z[6,7],z[12,12]", 500);
}

#[test]
fn every_spelling_of_a_mixture_is_summed_out() {
    let spellings = [
        "z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], 1)",
        "y[i] ~ dnorm(m[i], 1)  m[i] <- mu[z[i] + 1]  z[i] ~ dbern(p)",
        "z[i] ~ dbern(p)  y[i] ~ dnorm(z[i] * mu[1] + (1 - z[i]) * mu[2], 1)",
        "z[i] ~ dbin(p, 1)  y[i] ~ dnorm(ifelse(z[i] == 1, mu[1], mu[2]), 1)",
    ];
    for rows in spellings {
        let model = format!(
            "model {{ for (i in 1:3) {{ {rows} }}  p ~ dbeta(1, 1)  w[1] <- p  w[2] <- 1 - p  total <- sum(z[])
               mu[1] ~ dnorm(-1, 1)  mu[2] ~ dnorm(1, 1) }}"
        );
        assert_eq!(rules_for(&model, "y <- c(-1, 0.5, 2)", "z"), ["eliminate"], "{rows}");
    }
}
