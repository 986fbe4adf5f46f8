//! The trace against the reference evaluator, at values drawn from the prior.

use polya_bugs::Compiled;
use polya_dist::Rng;
use polya_graph::{Law, Network, Op, Term};

use crate::{assert_close, compiled, is_close, log_density};

pub const CASES: &[(&str, &str)] = &[
    (
        "model {
          for (i in 1:N) {
            for (j in 1:J) { y[i, j] ~ dnorm(a[i] + b * (x[j] - mean(x[])) / 3 - inprod(w[], X[i, ]), 1 / s^2) }
            a[i] ~ dt(0, 1, 4)
          }
          for (k in 1:2) { w[k] ~ ddexp(0, 1) }
          b ~ dnorm(0, 1) T(-1, s)
          s ~ dunif(0.5, 2)
        }",
        "N <- 2; J <- 3; x <- c(1, 2, 4); y <- matrix(c(1, NA, 3, 2, 0, 1), 2); X <- matrix(c(1, 0, -2, 3), 2)",
    ),
    (
        "model {
          for (i in 1:3) {
            logit(p[i]) <- a + b * x[i]
            q[i] <- 1 / (1 + exp(-(a - x[i])))
            cloglog(r[i]) <- -a * x[i] / 4
            probit(s[i]) <- b - x[i] / 2
            log(m[i]) <- a + log(x[i])
            y[i] ~ dbern(p[i] * q[i])
            k[i] ~ dbin(r[i], 5)
            z[i] ~ dnegbin(s[i], 2)
            n[i] ~ dpois(m[i]) T(1, 7.5)
          }
          a ~ dnorm(0, 1)
          b ~ dlogis(0, 2)
        }",
        "x <- c(0.5, 1, 2); y <- c(1, 0, NA); k <- c(0, 5, 2); z <- c(3, NA, 0); n <- c(1, NA, 7)",
    ),
    (
        "model {
          e[1] <- 0
          for (t in 2:6) {
            m[t] <- a * y[t - 1] + b * e[t - 1]
            y[t] ~ dnorm(m[t], 2)
            e[t] <- y[t] - m[t]
          }
          a ~ dunif(-1, 1)
          b ~ dunif(-1, 1)
        }",
        "y <- c(1, 0.5, NA, -1, 2, 0)",
    ),
    (
        "model {
          for (k in 1:3) { move[k] ~ ddirch(1) }
          for (k in 1:3) { emit[k, 1:20] ~ ddirch(rep(2, 20)) }
          s[1] ~ dcat(c(1, 2, 3))
          for (t in 2:6) { s[t] ~ dcat(move[s[t - 1]]) }
          for (t in 1:6) {
            y[t] ~ dmulti(emit[s[t], ])
            total[t] <- sum(emit[s[t], 2:19]) + mean(emit[g[t], ] * 2) + move[s[t], s[1]] + max(emit[s[t], ])
          }
        }",
        "y <- c(1, 20, NA, 4, 4, 7); s <- c(NA, 2, NA, NA, NA, 1); g <- c(1, 2, 1, 2, 3, 1)",
    ),
    (
        "model {
          for (i in 1:40) {
            u[i] ~ dnorm(0, 1)
            centred[i] <- (u[i] - mean(u)) / sd(u[])
            y[i] ~ dnorm(centred[i] + sum(u[1:20] * u[21:40]) + level[z[i] + 1, 1 + step(u[i])], 1)
            z[i] ~ dbern(0.3)
          }
          for (i in 1:2) { for (j in 1:2) { level[i, j] ~ dgamma(2, i + j) } }
        }",
        "",
    ),
    (
        "model {
          P[1:2, 1:2] ~ dwish(R, 4)
          m[1:2] ~ dmnorm.vcov(c(0, 1), inverse(P))
          for (i in 1:3) { y[i, ] ~ dmnorm(R %*% m, P) }
          t[1:2] ~ dmt(m, R * 2, 5)
          p[1:2] <- softmax(t)
          counts[1:2] ~ dmulti(p, 6)
          grade ~ dordered.logit(m[1], sort(t))
          mixed ~ dnormmix(m, exp(t), p)
        }",
        "R <- matrix(c(2, 0.5, 0.5, 1), 2); y <- matrix(c(1, NA, NA, 2, 0, NA), 3); counts <- c(2, 4); grade <- 2",
    ),
    (
        "model {
          rate ~ dgamma(2, 2)
          for (i in 1:3) {
            t[i] ~ dweib(1.5, rate)
            late[i] ~ dinterval(t[i], limit[i])
            w[i] ~ dexp(rate) I(from[i], )
            k[i] ~ dpois(rate)
          }
          shown ~ dround(t[1] / 10, 0)
          total ~ dsum(k[1], k[2])
          free ~ dsum(k[1], k[3])
          zero ~ dloglik(-rate^2)
          low ~ dnorm(0, 1) I(, rate)
        }",
        "limit <- c(0.1, 5, 0.2); late <- c(1, 0, NA); t <- c(NA, 1, NA); w <- c(1, NA, 2); from <- c(3, 0.5, 0)
         shown <- 0; total <- 1; zero <- 0",
    ),
    ("model { a[1] ~ dnorm(0, 1) I(, a[2])  a[2] ~ dnorm(0, 1) I(a[1], 2) }", ""),
];

/// Values for the unknowns, each drawn given those before it.
fn draw_unknowns(network: &mut Network, rng: &mut Rng) -> Vec<f64> {
    let mut unknowns = vec![f64::NAN; network.unknowns().len()];
    for id in 0..network.site_count() as u32 {
        let site = network.site(id);
        let mut numbers = |term: Term| {
            let elements = network.graph.elements(term);
            network.graph.evaluate(&elements, &unknowns)
        };
        let parameters: Vec<Vec<f64>> = site.parameters.iter().map(|&parameter| numbers(parameter)).collect();
        let (lower, upper) = site.bounds.map_or((f64::NEG_INFINITY, f64::INFINITY), |bounds| {
            (numbers(bounds.lower)[0] - 1e-9, numbers(bounds.upper)[0])
        });
        let mut value = vec![0.0; network.graph.length(site.value)];
        match site.law {
            Law::Scalar(family) => value[0] = family.draw_between(lower, upper, &parameters.concat(), rng),
            Law::Array(family) => {
                family.draw(&parameters.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut value, rng)
            }
            _ => {}
        }
        for unknown in network.unknowns_of(id) {
            unknowns[unknown as usize] = value[network.unknowns()[unknown as usize].position as usize];
        }
    }
    unknowns
}

/// Compares every element and every row's density. Returns whether the joint density is positive.
fn compare(compiled: &Compiled, network: &mut Network, unknowns: &[f64]) -> bool {
    let model = &compiled.model;
    let reference = model.evaluate(&compiled.trace, unknowns).unwrap();
    for (id, variable) in model.variables.iter().enumerate() {
        let term = |element| compiled.trace.elements.term(model, id, element).unwrap_or(Term::NAN);
        let terms: Vec<Term> = (0..variable.len()).map(term).collect();
        for (element, found) in network.graph.evaluate(&terms, unknowns).into_iter().enumerate() {
            let expected = reference.value(id, element);
            assert!(is_close(found, expected, 1e-9), "{} is {found}, not {expected}", variable.element_name(element));
        }
    }
    let sites: Vec<_> = network.sites().map(|(_, site)| site).collect();
    let terms: Vec<Term> = sites.iter().map(|site| site.log_density(&mut network.graph)).collect();
    let total: f64 = network.graph.evaluate(&terms, unknowns).iter().sum();
    let (found, expected) = (if total.is_finite() { total } else { f64::NEG_INFINITY }, reference.log_density());
    assert!(is_close(found, expected, 1e-8), "the log density is {found}, not {expected}, for {}", model.source.text);
    expected.is_finite()
}

#[test]
fn the_trace_agrees_with_the_reference() {
    for (model, data) in CASES {
        let compiled = compiled(model, data);
        let (mut network, mut rng) = (compiled.trace.network.clone(), polya_dist::rng(1, 0));
        let mut is_possible = |_: &usize| {
            let unknowns = draw_unknowns(&mut network, &mut rng);
            compare(&compiled, &mut network, &unknowns)
        };
        assert!((0..40).filter(&mut is_possible).count() > 0, "no draw has a positive density in {model}");
    }
}

#[test]
fn tracing_is_deterministic() {
    for (model, data) in CASES {
        let describe = |compiled: Compiled| format!("{:?}", compiled.trace.network.sites().collect::<Vec<_>>());
        assert_eq!(describe(compiled(model, data)), describe(compiled(model, data)));
    }
}

const FIELD: &str = "model {
  for (s in 1:2) {
    tag[first[s]:last[s]] ~ dfield(2) {
      for (t in first[s]:last[s]) { score w[tag[t]] * x[t] }
      for (t in (first[s] + 1):last[s]) { score 0.5 * (tag[t - 1] == tag[t]) }
    }
  }
  w[1] <- 0
  w[2] ~ dflat()
}";
const FIELD_DATA: &str = "first <- c(1, 3); last <- c(2, 3); x <- c(1, 2, 3); tag <- c(2, 2, NA)";

#[test]
fn a_field_is_normalised_over_its_own_left_side() {
    let w = 0.3_f64;
    let pair = 3.0 * w + 0.5 - (0.5_f64.exp() + w.exp() + (2.0 * w).exp() + (3.0 * w + 0.5).exp()).ln();
    let alone = -(1.0 + (3.0 * w).exp()).ln();
    assert_close(log_density(&compiled(FIELD, FIELD_DATA), &[w, 1.0]), pair + alone);
}

#[test]
fn traced_scores_are_written_in_labels_even_where_these_are_observed() {
    let mut network = compiled(FIELD, FIELD_DATA).trace.network;
    let (_, site) = network.sites().find(|(_, site)| site.law == Law::Field).unwrap();
    let scores = network.graph.elements(site.parameters[1]);
    fn labelled(network: &mut Network, term: Term, labels: [f64; 2]) -> Term {
        let operands = network.graph.operands(term).to_vec();
        match network.graph.op(term) {
            None | Some(Op::Unknown) => term,
            Some(Op::Label) => labels[operands[0].value() as usize].into(),
            Some(_) => {
                let operands: Vec<Term> =
                    operands.into_iter().map(|operand| labelled(network, operand, labels)).collect();
                network.graph.rebuild(term, &operands)
            }
        }
    }
    for (labels, expected) in [([1.0, 1.0], 0.5), ([2.0, 1.0], 0.3), ([1.0, 2.0], 0.6), ([2.0, 2.0], 1.4)] {
        let terms: Vec<Term> = scores.iter().map(|&score| labelled(&mut network, score, labels)).collect();
        assert_close(network.graph.evaluate(&terms, &[0.3]).iter().sum(), expected);
    }
}
