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

/// Animals enter once, and stay for a while. `never` is 1 for an animal that has not been present before time `t`.
fn open_population(never: &str) -> String {
    format!(
        "model {{ stay ~ dbeta(3, 2)  enter ~ dbeta(2, 4)
           for (i in 1:M) {{
             z[i, 1] ~ dbern(enter)
             for (t in 2:T) {{ z[i, t] ~ dbern(stay * z[i, t - 1] + enter * {never}) }}
             for (t in 1:T) {{ y[i, t] ~ dbern(0.6 * z[i, t]) }}
           }} }}"
    )
}

#[test]
fn a_history_that_is_read_through_a_summary_is_summed_out_exactly() {
    const T: usize = 20;
    let seen = [vec![2, 4, 5], vec![11], vec![], vec![17, 19]];
    let y: Vec<String> =
        (0..T).flat_map(|t| seen.iter().map(move |at| u8::from(at.contains(&t)).to_string())).collect();
    let data = format!("M <- 4\nT <- {T}\ny <- structure(c({}), .Dim = c(4, {T}))", y.join(","));

    // A history is a stay from `first` up to `end`, or none at all.
    let weight = |at: &[usize], stay: f64, enter: f64, is_counted: &dyn Fn(usize, usize) -> bool| {
        let stays = (0..T).flat_map(|first| (first + 1..=T).map(move |end| (first, end))).chain([(T, T)]);
        let of_stay = |(first, end): (usize, usize)| {
            let (length, sightings) = ((end - first) as i32, at.len() as i32);
            let visit = enter * stay.powi(length - 1) * if end < T { 1.0 - stay } else { 1.0 };
            let detection = 0.6f64.powi(sightings) * 0.4f64.powi(length - sightings);
            (1.0 - enter).powi(first as i32) * if first < T { visit * detection } else { 1.0 }
        };
        let fits =
            |&(first, end): &(usize, usize)| at.iter().all(|t| (first..end).contains(t)) && is_counted(first, end);
        stays.filter(fits).map(of_stay).sum::<f64>()
    };
    let mut sums = [0.0; 4];
    for cell in 0..3600 {
        let [stay, enter] = [cell / 60, cell % 60].map(|step| (f64::from(step) + 0.5) / 60.0);
        let each = seen.each_ref().map(|at| weight(at, stay, enter, &|_, _| true));
        let mass = stay * stay * (1.0 - stay) * enter * (1.0 - enter).powi(3) * each.iter().product::<f64>();
        let present = weight(&seen[1], stay, enter, &|first, end| (first..end).contains(&9)) / each[1];
        sums.iter_mut().zip([1.0, stay, enter, present]).for_each(|(sum, value)| *sum += mass * value);
    }
    let spellings = [
        "prod(1 - z[i, 1:(t - 1)])",
        "(1 - max(z[i, 1:(t - 1)]))",
        "(1 - step(sum(z[i, 1:(t - 1)]) - 1))",
        "equals(sum(z[i, 1:(t - 1)]), 0)",
    ];
    for model in spellings.map(open_population) {
        assert_eq!(rules_for(&model, &data, "z"), ["eliminate"], "{model}");
        for without in [&[][..], &["sum-out"]] {
            let (names, fit) = (["stay", "enter", "z[2,10]"], fit(&model, &data, "stay,enter,z[2,10]", without, 1500));
            names.iter().zip(&sums[1..]).for_each(|(name, sum)| fit.assert_mean(name, sum / sums[0]));
        }
    }
}

#[test]
fn counts_that_are_seen_through_binomials_have_the_same_posterior_summed_out() {
    let model = "model { a ~ dnorm(1, 1)  p ~ dbeta(4, 4)  total <- sum(n[])
      for (i in 1:4) { n[i] ~ dpois(exp(a + i / 4))  for (j in 1:3) { y[i, j] ~ dbin(p * visited[j], n[i]) } } }";
    let data = "visited <- c(1, 0, 1)\ny <- structure(c(0, 3, 5, 9, 0, 0, 0, NA, 0, NA, 2, 9), .Dim = c(4, 3))";
    assert_same_without("thinning", model, data, "a,p,total,n[1],n[4]", 4000);
}

#[test]
fn a_huge_count_that_is_seldom_seen_keeps_its_digits() {
    // The data fix only the product of the mean and the chance, so the log of the mean keeps its prior.
    for chance in ["ilogit(log(rate) - size)", "rate * ilogit(-size)"] {
        let model = format!(
            "model {{ size ~ dnorm(45, 0.04)  rate ~ dgamma(2, 1)
               for (i in 1:3) {{ n[i] ~ dpois(exp(size))  y[i] ~ dbin({chance}, n[i]) }} }}"
        );
        let fit = fit(&model, "y <- c(3, 0, 5)", "size,rate", &[], 2000);
        fit.assert_mean("size", 45.0);
        fit.assert_mean("rate", 10.0 / 4.0);
    }
}

#[test]
fn counts_under_a_summed_chain_find_a_start() {
    let model = "model { z[1] ~ dcat(c(1, 1))  for (k in 1:2) { move[k, 1:2] ~ ddirch(c(2, 2)) }
        for (i in 2:16) { z[i] ~ dcat(move[z[i - 1], ]) }  rate ~ dgamma(3, 4)  p ~ dbeta(2, 2)
        for (i in 1:16) { all[i] ~ dpois(rate)  some[i] ~ dbin((z[i] == 2) * p, all[i])  y[i] ~ dbern(p * step(some[i] - 1)) } }";
    fit(model, "y <- c(0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 0)", "z[9]", &[], 200).assert_mean("z[9]", 2.0);
}
