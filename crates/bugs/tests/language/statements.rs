//! What statements mean: sizes, loops, data blocks, bounds and the shorthands.

use polya_bugs::{Addition, Compiled};
use polya_dist::Family;

use crate::{assert_close, compiled, data, log_density, values};

fn dims<'a>(compiled: &'a Compiled, name: &str) -> &'a [usize] {
    &compiled.model.variables[compiled.model.variable_id(name).unwrap()].dims
}

fn normal(x: f64, mean: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) + std::f64::consts::TAU.ln())
}

#[test]
fn the_text_may_be_saved_and_spaced_in_any_usual_way() {
    let text = "\u{feff}var T, I[2]\r\nmodel;\r\n{ /* a\r\n */ T\u{a0}= 1.;; I[1]<-.5E1\rI[2] <- T } # end";
    assert_eq!(values(&compiled(text, ""), "I", &[]), [5.0, 1.0]);
}

#[test]
fn loops_may_be_ragged_empty_or_over_a_vector() {
    let model = compiled(
        "model {
          for (i in 1:3) { for (j in 1:n[i]) { x[i, j] <- 10 * i + j } }
          for (i in c(4, 2)) { y[i] <- i }
          for (i in 2:1) { y[i] <- never.defined[i] }
        }",
        "n <- c(1, 0, 2)",
    );
    assert_eq!(format!("{:?}", values(&model, "x", &[])), "[11.0, NaN, 31.0, NaN, NaN, 32.0]");
    assert_eq!(format!("{:?}", values(&model, "y", &[])), "[NaN, 2.0, NaN, 4.0]");
}

#[test]
fn a_counter_hides_a_variable_only_where_it_has_no_index() {
    let model = compiled("model { for (i in 1:2) { x[i] <- i + i[i] } }", "i <- c(10, 20)");
    assert_eq!(values(&model, "x", &[]), [11.0, 22.0]);
}

#[test]
fn sizes_may_be_computed_from_data_in_any_order() {
    let model = compiled(
        "var x[K]
        model {
          for (k in 1:K) { for (j in 1:n[k]) { y[k, j] ~ dnorm(0, 1) } }
          for (k in 1:length(x)) { n[k] <- 2 * k  x[k] <- k }
          K <- sum(seen)
          for (i in 1:3) { seen[i] ~ dbern(0.5) }
        }",
        "seen <- c(1, 0, 1)",
    );
    assert_eq!(dims(&model, "y"), [2, 4]);
    assert_eq!(model.trace.network.unknowns().len(), 6);
}

#[test]
fn rows_of_one_statement_may_define_different_numbers_of_elements() {
    let model = compiled("model { for (i in 1:4) { x[i, 1:n[i]] <- i * (1:n[i]) } }", "n <- c(1, 1, 2, 1)");
    assert_eq!(format!("{:?}", values(&model, "x", &[])), "[1.0, 2.0, 3.0, 4.0, NaN, NaN, 6.0, NaN]");
}

#[test]
fn a_blank_on_the_left_may_be_sized_by_a_right_side_that_uses_the_variable() {
    let model = compiled(
        "model { for (t in 2:3) { N[t, ] <- A %*% N[t - 1, ] }  N[1, 1:2] <- c(1, 0) }",
        "A <- matrix(c(1, 1, 1, 0), 2)",
    );
    assert_eq!(values(&model, "N", &[]), [1.0, 1.0, 2.0, 0.0, 1.0, 1.0]);
}

#[test]
fn a_formula_may_fill_the_holes_in_data() {
    let model = compiled("model { x[1] <- 5  x[3] ~ dnorm(x[1] + x[2], 1) }", "x <- c(NA, 2, NA)");
    assert_close(log_density(&model, &[6.0]), normal(6.0, 7.0));
}

#[test]
fn the_data_block_makes_data_and_draws_by_the_seed() {
    let text = "data { D <- dim(x)  for (i in 1:D[1]) { y[i] ~ dnorm(x[i] - mean(x), 1e6) T(-1, ) } }
                model { for (i in 1:D) { y[i] ~ dnorm(m, 1) }  m ~ dflat() }";
    let run = |seed| polya_bugs::compile("model.bug", text, data("x <- c(1, 2, 6)"), seed).unwrap();
    let y = values(&run(1), "y", &[0.0]);
    assert!(y[0] > -1.0 && y.iter().zip([-1.0, -1.0, 3.0]).all(|(found, near)| (found - near).abs() < 0.01), "{y:?}");
    assert_eq!(y, values(&run(1), "y", &[0.0]));
    assert_ne!(y, values(&run(2), "y", &[0.0]));
    assert!(run(1).notes.is_empty());
}

#[test]
fn transformed_data_are_observed() {
    let model =
        compiled("model { for (i in 1:2) { z[i] ~ dnorm(m, 1)  z[i] <- sqrt(y[i]) }  m ~ dflat() }", "y <- c(4, 9)");
    assert_close(log_density(&model, &[1.0]), normal(2.0, 1.0) + normal(3.0, 1.0));
}

#[test]
fn only_truncation_renormalises() {
    let density = |statement: &str, data: &str, unknowns: &[f64]| {
        log_density(&compiled(&format!("model {{ m ~ dflat()  {statement} }}"), data), unknowns)
    };
    let tail = Family::Normal.log_survival(0.5, &[0.0, 1.0]);
    assert_close(density("y ~ dnorm(m, 1) T(0.5, )", "y <- 1", &[0.0]), normal(1.0, 0.0) - tail);
    assert_close(density("y ~ dnorm(m, 1) I(0.5, )", "", &[0.0, 1.0]), normal(1.0, 0.0));
    assert_close(density("y ~ dnorm(m, 1) I(0.5, )", "", &[0.0, 0.4]), f64::NEG_INFINITY);
    assert_close(density("y ~ dnorm(0, 1) C(m, )", "", &[0.5, 1.0]), normal(1.0, 0.0));
    // With fixed parameters, JAGS takes `I(,)` as truncation.
    assert_close(density("y ~ dnorm(0, 1) I(m, )", "", &[0.5, 1.0]), normal(1.0, 0.0) - tail);
    // Censoring has no effect on an observed value, so its bound may be missing.
    assert_close(density("y ~ dnorm(m, 1) I(from, )", "y <- 1; from <- NA", &[0.0]), normal(1.0, 0.0));
    assert_close(density("k ~ dpois(m) T(1, )", "k <- 1", &[2.0]), (2.0 / 2f64.exp_m1()).ln());
}

#[test]
fn bounds_that_refer_to_each_other_put_priors_in_order() {
    let model = compiled("model { a ~ dnorm(0, 1) I(, b)  b ~ dnorm(0, 1) I(a, ) }", "");
    let at = |a: f64, b: f64| {
        let a_is_first = model.model.unknown_name(&model.trace.network, 0) == "a";
        log_density(&model, &if a_is_first { [a, b] } else { [b, a] })
    };
    assert_close(at(-1.0, 2.0), normal(-1.0, 0.0) + normal(2.0, 0.0));
    assert_close(at(2.0, -1.0), f64::NEG_INFINITY);
}

#[test]
fn a_symmetric_dirichlet_is_as_long_as_what_its_categories_index() {
    let model = compiled("model { p ~ ddirch(1)  z ~ dcat(p)  y ~ dnorm(m[z], 1) }", "m <- c(1, 2, 3, 4)");
    assert_eq!(dims(&model, "p"), [4]);
}

#[test]
fn an_unknown_index_may_pass_over_holes_that_it_cannot_reach() {
    let model = compiled("model { z ~ dbern(0.5)  x <- m[2 * z + 1] }", "m <- c(5, NA, 7, NA)");
    assert_eq!(values(&model, "x", &[1.0]), [7.0]);
}

#[test]
fn each_addition_is_reported() {
    let cases = [
        ("K <- 2  for (k in 1:K) { x[k] <- k }", Addition::ComputedSize),
        ("p[2] ~ ddirch(a)", Addition::OmittedLastIndex),
        ("z ~ dcat(S[1])", Addition::OmittedLastIndex),
        ("p[1, ] ~ ddirch(a)", Addition::SizeFromRight),
        ("p[1:3] ~ ddirch(1)", Addition::SymmetricDirichlet),
        ("z ~ dmulti(a)", Addition::CategoricalDmulti),
        ("for (i in 1:2) { for (j in 1:2) { x[j] <- a[j] } }", Addition::RepeatedDefinition),
        ("x <- exp(a)", Addition::FunctionOfArray),
        ("x <- 0  x ~ dpois(1)", Addition::TransformedData),
        ("m ~ dexp(1)  x ~ dexp(m) I(1, )", Addition::Censoring),
        ("y ~ dmnorm(a, S)", Addition::PartlyObserved),
        ("x <- floor(1.5)", Addition::Function("floor".into())),
        ("x <- pgev(1, 0, 1, 0)", Addition::Function("pgev".into())),
        ("x ~ dgeom(0.5)", Addition::Distribution("dgeom".into())),
    ];
    for (statements, addition) in cases {
        let model = compiled(
            &format!("model {{ {statements} }}"),
            "a <- c(1, 2); S <- matrix(c(2, 1, 1, 2), 2); y <- c(1, NA)",
        );
        let found: Vec<_> = model.additions.iter().map(|(_, addition)| addition.clone()).collect();
        assert_eq!(found, [addition], "{statements}");
    }
}
