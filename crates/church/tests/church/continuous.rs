//! Observed continuous values: Jacobians, atoms against densities, and posteriors in closed form.

use std::f64::consts::{E, LN_2, TAU};

use crate::*;

pub fn log_normal(x: f64) -> f64 {
    -0.5 * (x * x + TAU.ln())
}

#[test]
fn arithmetic_has_its_jacobian() {
    for (expression, observed, log_density) in [
        ("(+ 1 (gaussian) 1)", 3.0, log_normal(1.0)),
        ("(- 1 (gaussian 1 1))", 3.0, log_normal(3.0)),
        ("(* -2 (gaussian))", 3.0, log_normal(1.5) - LN_2),
        ("(/ (gaussian) 2)", 1.0, log_normal(2.0) + LN_2),
        ("(/ 2 (gaussian))", 4.0, log_normal(0.5) - 3.0 * LN_2),
        ("(exp (gaussian))", E, log_normal(1.0) - 1.0),
        ("(log (exponential 1))", 1.0, 1.0 - E),
        ("(sqrt (uniform 0 1))", 0.25, -LN_2),
        ("((lambda (m) (+ m (* 2 (exp (gaussian))))) 1)", 3.0, log_normal(0.0) - LN_2),
        ("(let ((x (gaussian))) (* 2 x))", 3.0, log_normal(1.5) - LN_2),
    ] {
        assert_close(number(&run(ALL, &format!("(evidence-query (= {expression} {observed}))"))), log_density);
    }
}

/// The query's expression must be true with this probability under every kind of query.
#[track_caller]
pub fn assert_everywhere(body: &str, wanted: f64) {
    assert_close(chance(&table(&run(ALL, &format!("(enumeration-query {body})"))), &Data::Bool(true)), wanted);
    for rules in [OBSERVING, ALL] {
        assert_mean(rules, &format!("(mh-query 2000 10 {body})"), wanted, 0.12);
        assert_mean(rules, &format!("(repeat 2000 (lambda () (rejection-query {body})))"), wanted, 0.12);
    }
    assert_mean(
        ALL,
        &format!("(map (lambda (i) (mean (map boolean->number (smc-query 200 {body})))) (iota 40))"),
        wanted,
        0.12,
    );
}

#[test]
fn branches_are_weighed_with_their_jacobians() {
    assert_everywhere("(define a (flip)) a (= 0.5 (if a (uniform 0 1) (* 3 (uniform 0 1))))", 0.75);
}

#[test]
fn an_atom_outranks_a_density() {
    let grade = "(define a (flip 0.1)) (define (grade) (if a (if (flip 0.3) 4 (uniform 0 4)) (uniform 0 10))) a";
    assert_everywhere(&format!("{grade} (= (grade) 4)"), 1.0);
    assert_everywhere(&format!("{grade} (equal? (repeat 2 grade) '(3 4))"), 1.0);
    assert_everywhere(&format!("{grade} (= (* 2 (grade)) 8)"), 1.0);
    assert_everywhere(&format!("{grade} (= (grade) 3)"), 0.0175 / (0.0175 + 0.09));
}

#[test]
fn a_value_that_cannot_be_solved_for_is_an_error() {
    for query in ["mh-query 100 10", "rejection-query", "smc-query 100"] {
        for unsolved in ["(expt (gaussian) 3)", "(if (flip) (gaussian) (abs (gaussian)))"] {
            let text = format!("(repeat 20 (lambda () ({query} 1 (= 0.5 {unsolved}))))");
            let error = try_run(under(ALL), &text).expect_err(&text);
            assert!(error.message.contains("tested for equality"), "{error}");
        }
    }
}

#[test]
fn chains_find_known_posteriors() {
    for (body, mean, precision) in [
        ("(define m (gaussian 0 1)) m (equal? '(1 2 3) (repeat 3 (lambda () (gaussian m 1))))", 1.5, 0.08),
        ("(define m (gaussian 0 1000)) m (= 5 (gaussian m 0.001))", 5.0, 0.0002),
        ("(define r (gamma 2 1)) r (equal? '(3 5) (repeat 2 (lambda () (poisson r))))", 10.0 / 3.0, 0.15),
        ("(define p (beta 2 3)) p (equal? '(#t #t #f) (repeat 3 (lambda () (flip p))))", 0.5, 0.03),
        ("(define p (dirichlet '(1 2 3))) (first p) (equal? 'a (multinomial '(a b c) p))", 2.0 / 7.0, 0.03),
        ("(define x (gaussian)) x (> x 0)", (4.0 / TAU).sqrt(), 0.08),
        // A proposal that the prior rules out may give `flip` a probability above 1.
        ("(define p (gaussian 0.5 0.05)) p (flip p)", 0.505, 0.006),
        // The number of choices changes.
        ("(define n (poisson 2)) (define xs (repeat n gaussian)) n (all (map positive? xs))", 1.0, 0.15),
        ("(define a (flip)) (define p (if a (beta 1 1) 0.5)) a (and (flip p) (flip p))", 4.0 / 7.0, 0.07),
        ("(define (g) (if (flip) 0 (+ 1 (g)))) (define n (g)) n (> n 1)", 3.0, 0.25),
    ] {
        for rules in [OBSERVING, ALL] {
            assert_mean(rules, &format!("(mh-query 4000 8 {body})"), mean, precision);
        }
    }
}

#[test]
fn a_negative_spread_draws_with_a_warning_and_observes_nothing() {
    let drawn = warnings("(gaussian 0 -1)");
    assert!(matches!(&drawn[..], [only] if only.contains("negative")), "{drawn:?}");
    assert_mean(ALL, "(mh-query 400 5 (define s (gaussian)) (> s 0) (= 1 (gaussian 0 s)))", 1.0, 1e-9);
    let interval = "(define a (uniform 0 1)) (define b (uniform 0 1)) (< a b) (uniform a b 0.5)";
    assert_mean(ALL, &format!("(mh-query 400 5 {interval})"), 1.0, 1e-9);
    assert_shown(&[("(list (beta 0 1) (beta 1 0) (gamma 0 1))", "(0 1 0)")]);
}

#[test]
fn a_filter_keeps_matches_by_atoms() {
    // The posterior is beta(31, 11).
    let inflated = "(repeat 40 (lambda () (mean (smc-query 200 (define p (uniform 0 1)) p
        (equal? (flatten (make-list 10 '(0 0 0.01 0))) (repeat 40 (lambda () (if (flip p) 0 (gaussian 0 0.1)))))))))";
    assert_mean(ALL, inflated, 31.0 / 42.0, 0.06);
    let evidence = "(repeat 40 (lambda () (exp (second (smc-query-evidence 500 1
        (equal? '(5 5 5 5) (repeat 4 (lambda () (if (flip 0.1) 5 (gaussian 5 0.1))))))))))";
    assert_mean(ALL, evidence, 1e-4, 5e-5);
}

#[test]
fn both_ways_of_observing_a_density_rank_alike() {
    let (narrow, wide) = (log_normal(0.5).exp(), log_normal(0.25).exp() / 2.0);
    let body = |other: &str| format!("(define a (flip)) (define seen (if a (gaussian 0 1 0.5) {other})) a");
    assert_everywhere(&body("(condition (= (gaussian 0 2) 0.5))"), narrow / (narrow + wide));
    assert_everywhere(&body("'nothing"), narrow / (narrow + 1.0));
}
