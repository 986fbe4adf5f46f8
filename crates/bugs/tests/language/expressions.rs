//! Operators and functions.

use crate::{compiled, is_close, values};

const DATA: &str = "
s <- 2
v <- c(3, 1, 2)
M <- structure(c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3))
S <- structure(c(2, 0.5, 0.5, 1), .Dim = c(2, 2))
Q <- structure(c(-1, 2, 1, -2), .Dim = c(2, 2))";

/// Each with what JAGS 4.3.1 prints for it.
const AS_IN_JAGS: &[(&str, &str)] = &[
    ("-2^2", "-4"),
    ("2^3^2", "512"),
    ("2**-1", "0.5"),
    ("1:3 + 1", "2 3 4"),
    ("-1:1", "-1 0 1"),
    ("7 - 2 - 1", "4"),
    ("12 / 3 / 2", "2"),
    ("1 + 2 * 3 > 6 && 2 < 1 || 3 >= 3", "1"),
    ("v != 2", "1 1 0"),
    ("ifelse(v > 1.5, v, 0)", "3 0 2"),
    ("equals(v, 1)", "0 1 0"),
    ("pow(v, 2) / s", "4.5 0.5 2"),
    ("c(step(0), step(-0.1))", "1 0"),
    ("c(round(2.5), round(-2.5), trunc(-1.7))", "3 -2 -1"),
    ("0 * log(0)", "0"),
    ("c(logit(0.2), probit(0.2), cloglog(0.2))", "-1.38629 -0.841621 -1.49994"),
    ("c(ilogit(0.3), phi(0.3), icloglog(0.3))", "0.574443 0.617911 0.740723"),
    ("c(logfact(4), loggam(4.5), sqrt(2), abs(-2), exp(1), log(3))", "3.17805 2.45374 1.41421 2 2.71828 1.09861"),
    ("c(sin(1), cos(1), tan(1), sinh(1), cosh(1), tanh(1))", "0.841471 0.540302 1.55741 1.1752 1.54308 0.761594"),
    (
        "c(arcsin(0.5), acos(0.5), arctan(2), asinh(2), arccosh(2), atanh(0.5))",
        "0.523599 1.0472 1.10715 1.44364 1.31696 0.549306",
    ),
    ("c(sum(v, M), prod(v, s), max(v, 2.5), min(M, v), mean(M), sd(v))", "27 12 3 1 3.5 1"),
    ("inprod(M, M)", "91"),
    ("M %*% v", "16 22"),
    ("v[1:2] %*% M", "5 13 21"),
    ("M %*% t(M)", "35 44 44 56"),
    ("v %*% v", "14"),
    ("2 * v %*% v", "28"),
    ("t(M)", "1 3 5 2 4 6"),
    ("inverse(S)", "0.571429 -0.285714 -0.285714 1.14286"),
    ("logdet(S)", "0.559616"),
    ("mexp(Q)", "0.683262 0.633475 0.316738 0.366525"),
    ("c(sort(v), order(v), rank(c(2, 1, 2)))", "1 2 3 2 3 1 2 1 3"),
    ("c(rep(v[1:2], 2), rep(v, c(0, 2, 1)))", "3 1 3 1 1 1 2"),
    ("v[c(3, 1)]", "2 3"),
    ("M[, 2:3]", "3 4 5 6"),
    ("M[2, v[2:3]]", "2 4"),
    ("c(s[1], s[])", "2 2"),
    ("c(interp.lin(1.5, 1:3, v), interp.lin(9, 1:3, v))", "2 2"),
    ("c(dinterval(2, 1:3), dinterval(2.5, 1:3), dround(1.26, 1), dsum(1, 2, s))", "1 2 1.3 5"),
    (
        "c(dnorm(1, 0, 4), pnorm(1, 0, 4), qnorm(0.3, 0, 4), logdensity.norm(1, 0, 4))",
        "0.107982 0.97725 -0.2622 -2.22579",
    ),
    (
        "c(dbin(2, 0.3, 5), pbin(2, 0.3, 5), qbin(0.9, 0.3, 5), ppois(2, 1.5), pgamma(1, 2, 3), pt(1, 0, 1, 3))",
        "0.3087 0.83692 3 0.808847 0.800852 0.804499",
    ),
    ("dpois(v, 2)", "0.180447 0.270671 0.270671"),
    ("c(logdensity.unif(1, 0, 4), logdensity.cat(2, v), logdensity.multi(v, v, 6))", "-1.38629 -1.79176 -1.97408"),
    (
        "c(logdensity.mnorm(v[1:2], c(0, 0), S), logdensity.mnorm.vcov(v[1:2], c(0, 0), S), logdensity.dirch(v / 6, v))",
        "-12.5581 -4.4034 1.60944",
    ),
    ("v[10 * 0.1 * 3]", "2"),
    ("v[0.1 * 3 * 10]", "2"),
];

const ADDED: &[(&str, &str)] = &[
    ("c(!(s == 2), !0)", "0 1"),
    ("c(length(M), length(M[1, ]), dim(M), dim(M[1, ]), length(v + 1))", "6 3 2 3 1 3 3"),
    ("exp(v)", "20.0855 2.71828 7.38906"),
    ("softmax(v + 1000)", "0.665241 0.0900306 0.244728"),
    ("logsumexp(v)", "3.40761"),
    ("c(floor(-1.5), ceiling(-1.5), log1p(1))", "-2 -1 0.693147"),
    ("cumsum(v)", "3 4 6"),
    ("diag(S)", "2 1"),
    ("diag(v[1:2])", "3 0 0 1"),
    ("chol(S)", "1.41421 0.353553 0 0.935414"),
    ("c(ranked(v, 1), ranked(v, 3), rank(v, 1), rank(c(2, 1, 2), 1))", "1 3 3 3"),
];

#[test]
fn expressions_have_their_values() {
    for (expression, expected) in AS_IN_JAGS.iter().chain(ADDED) {
        let found = values(&compiled(&format!("model {{ r <- {expression} }}"), DATA), "r", &[]);
        let expected: Vec<f64> = expected.split(' ').map(|number| number.parse().unwrap()).collect();
        let agree = found.len() == expected.len() && found.iter().zip(&expected).all(|(&a, &b)| is_close(a, b, 5e-6));
        assert!(agree, "{expression} is {found:?}, not {expected:?}");
    }
}

#[test]
fn what_jags_accepts_uses_no_addition() {
    for (expression, _) in AS_IN_JAGS {
        assert_eq!(compiled(&format!("model {{ r <- {expression} }}"), DATA).additions, [], "{expression}");
    }
}

/// The same expressions, with the data replaced by unknowns that take the same values.
#[test]
fn traced_expressions_have_the_same_values() {
    let definitions = "
        s ~ dunif(0, 9)
        for (i in 1:3) { v[i] ~ dcat(c(1, 1, 1)) }
        for (j in 1:3) { for (i in 1:2) { M[i, j] ~ dnorm(0, 1) } }
        S[1:2, 1:2] ~ dwish(diag(c(1, 1)), 3)
        for (j in 1:2) { for (i in 1:2) { Q[i, j] ~ dnorm(0, 1) } }";
    let given = crate::data(DATA);
    let has_vector_index = |expression: &str| expression.contains("v[2:3]]");
    for (expression, _) in AS_IN_JAGS.iter().chain(ADDED).filter(|case| !has_vector_index(case.0)) {
        let expected = values(&compiled(&format!("model {{ r <- {expression} }}"), DATA), "r", &[]);
        let symbolic = compiled(&format!("model {{ r <- {expression} {definitions} }}"), "");
        let (model, network) = (&symbolic.model, &symbolic.trace.network);
        let value_of = |id: usize| {
            let (variable, element) = model.unknown_element(network, id as u32);
            given.get(&model.variables[variable].name).unwrap().values[element]
        };
        let unknowns: Vec<f64> = (0..network.unknowns().len()).map(value_of).collect();
        let monitors = polya_bugs::monitored(model, &symbolic.trace.elements, "r").unwrap();
        let terms: Vec<_> = monitors.iter().map(|monitor| monitor.term).collect();
        let found = network.graph.evaluate(&terms, &unknowns);
        let agree = found.len() == expected.len() && found.iter().zip(&expected).all(|(&a, &b)| is_close(a, b, 1e-12));
        assert!(agree, "{expression} is {found:?}, not {expected:?}");
    }
}
