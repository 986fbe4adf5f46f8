//! Tests of equality on continuous values, where the result of the test is open.

use crate::continuous::{assert_everywhere, log_normal};
use crate::*;

fn density(sd: f64) -> f64 {
    log_normal(0.5 / sd).exp() / sd
}

#[test]
fn an_equality_inside_a_test_keeps_its_branch() {
    for condition in [
        "(or (and a (= (gaussian) 0.5)) (and (not a) (= (gaussian 0 2) 0.5)))",
        "(cond ((and a (equal? (gaussian) 0.5)) #t) (a #f) (else (= (gaussian 0 2) 0.5)))",
        "(if a (member (gaussian) '(0.5 0.5)) (= (gaussian 0 2) 0.5))",
        "(if a (case (gaussian) ((0.5) #t) (else #f)) (= (gaussian 0 2) 0.5))",
        "(any (list #f (= 0.5 (* (if a 1 2) (gaussian)))))",
    ] {
        assert_everywhere(&format!("(define a (flip)) a {condition}"), density(1.0) / (density(1.0) + density(2.0)));
    }
}

#[test]
fn the_densities_of_alternatives_add() {
    let (yes, no) = (density(1.0) + density(2.0), density(3.0) + density(2.0));
    for condition in [
        "(or (= (gaussian 0 (if a 1 3)) 0.5) (= (gaussian 0 2) 0.5))",
        // No execution fails here, so nothing but the test itself shows the other branch.
        "(if (= (gaussian 0 (if a 1 3)) 0.5) #t (= (gaussian 0 2) 0.5))",
    ] {
        assert_everywhere(&format!("(define a (flip)) a {condition}"), yes / (yes + no));
    }
    let either = "(evidence-query (member (gaussian) '(0.5 -0.5 x)))";
    assert_close(number(&run(ALL, either)), (2.0 * density(1.0)).ln());
}

#[test]
fn an_alternative_that_is_an_atom_outranks_a_density() {
    assert_everywhere("(define a (flip 0.3)) a (or (= (gaussian) 0.5) a)", 1.0);
    assert_everywhere("(define a (flip 0.3)) a (or (= (if a 0.5 (gaussian)) 0.5) (= (gaussian 0 2) 0.5))", 1.0);
}

#[test]
fn a_parameter_is_learned_through_many_alternatives() {
    // The second alternative has no density at these values, so the posterior is normal with mean 20 / 21.
    let text = "(mh-query 2000 10 (define m (gaussian)) m
                  (all (map (lambda (y) (or (= (gaussian m 1) y) (= (uniform 5 6) y))) (make-list 20 1))))";
    assert_mean(ALL, text, 20.0 / 21.0, 0.04);
}

#[test]
fn a_branch_that_cannot_be_recovered_is_an_error() {
    for body in [
        "(define x (gaussian)) x (or (= x 0.5) (= (gaussian x 2) 0.5))",
        "1 (if (= (abs (gaussian)) 0.5) #t (= (gaussian 0 2) 0.5))",
        "1 (if (assoc (gaussian) '((0.5 a))) #t (= (gaussian 0 2) 0.5))",
        "1 (or (equal? (list (gaussian)) '(0.5)) (= (gaussian 0 2) 0.5))",
        "(define a (flip)) a (= 0.5 (if a (rejection-query (gaussian)) (gaussian 0 2)))",
    ] {
        for query in ["mh-query 100 5", "rejection-query", "smc-query 100"] {
            let text = format!("({query} {body})");
            let error = try_run(under(ALL), &text).expect_err(&text);
            assert!(error.message.contains("tested for equality") && error.place.is_some(), "{error}");
        }
    }
}

#[test]
fn other_comparisons_of_continuous_values_pass_unremarked() {
    for body in [
        "(define x (gaussian)) (define y (if (= x 0) 1 x)) y (= 1 (gaussian y 1))",
        "(define x (gaussian)) x (if (= x 0) #f (> x 0)) (= 1 (gaussian x 1))",
        "(define x (gaussian)) (= x 0) (= 1 (gaussian x 1))",
        "(define x (gaussian)) x (if (= x 0) #f (> x 0))",
    ] {
        assert_eq!(warnings(&format!("(mh-query 200 5 {body})")), [""; 0], "{body}");
    }
}
