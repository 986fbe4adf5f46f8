//! Faults and limits end a run with a message that has a place.

use polya_church::{ErrorKind, Limits};

use crate::*;

#[track_caller]
fn assert_fails(kind: ErrorKind, cases: &[(&str, &str)]) {
    let limits = Limits { depth: 20_000, loops: 50_000, tries: 5_000, branches: 50_000 };
    for (text, wanted) in cases {
        let error = try_run(Settings { limits, ..under(ALL) }, text).expect_err(text);
        assert!(error.kind == kind && error.message.contains(wanted) && error.place.is_some(), "{text}\n{error}");
    }
}

#[test]
fn an_error_shows_its_line_and_the_call_stack() {
    let text = "(define (inner x) (+ x 'a))\n(define (outer) (list (inner 1)))\n(outer)";
    let wanted = "\
test:1:19: `+` needs a number, not `a`
 1 | (define (inner x) (+ x 'a))
   |                   ^^^^^^^^
  in inner, at test:1:19
  in outer, at test:2:23
  in the program, at test:3:1";
    assert_eq!(try_run(under(ALL), text).unwrap_err().to_string(), wanted);
}

#[test]
fn malformed_programs_are_refused() {
    assert_fails(ErrorKind::Unfinished, &[("(list 1", "no closing `)`"), ("\"a", "no closing")]);
    assert_fails(
        ErrorKind::Syntax,
        &[
            ("(list 1]", "expected `)`"),
            ("(let (x) x)", "(name value)"),
            ("(set! x 1)", "no `set!`"),
            ("(mh-query (define x 1) x #t)", "samples lag"),
            ("(load \"helpers.js\")", "JavaScript"),
            ("(load \"absent.church\")", "cannot load"),
            (&"(".repeat(100_000), "nested more than"),
        ],
    );
}

#[test]
fn faults_say_what_is_wrong() {
    assert_fails(
        ErrorKind::Runtime,
        &[
            ("(gausian 0 1)", "did you mean `gaussian`"),
            ("(flip 2)", "a probability from 0 to 1"),
            ("(first '())", "not empty"),
            ("(1 2)", "not a procedure"),
            ("(map first 3)", "`map` needs a list"),
            ("(js-debug)", "JavaScript"),
            ("(load-url \"x\")", "network"),
            ("(runPhysics 1 2)", "physics"),
            ("(enumeration-query (gaussian))", "cannot be enumerated"),
            ("(mh-query 5 5 (define x (flip)) x (and x (not x)))", "cannot be met"),
            ("(rejection-query (flip) #f)", "cannot be met"),
            ("(mh-query 50 5 (define p (gaussian)) p (flip p))", "a probability from 0 to 1"),
        ],
    );
}

#[test]
fn every_endless_thing_ends_at_its_limit() {
    assert_fails(
        ErrorKind::Limit,
        &[
            ("(define (f) (+ 1 (f))) (f)", "--max-depth"),
            ("(define (f) (f)) (f)", "--max-loops"),
            ("(define (f) (if (flip 0.9) (+ (f) (f)) 1)) (repeat 50 (lambda () (rejection-query (f))))", "--max-depth"),
            ("(rejection-query (define x (uniform 0 1)) x (> x 2))", "--max-tries"),
            ("(mh-query 5 5 (define x (uniform 0 1)) x (> x 2))", "--max-tries"),
            ("(define (g) (if (flip) 0 (+ 1 (g)))) (enumeration-query (g))", "--max-branches"),
            ("(define (f) (enumeration-query (f))) (f)", "nested more than"),
            ("(smc-query 10 (flip) #f)", "particles failed"),
            ("(iota 1e12)", "too many"),
            ("(evidence-query (= 5e9 (random-integer 1e10)))", "too large"),
            ("(evidence-query (poisson 5e9 0 5e9))", "too large"),
            ("(define (s) (if (flip) (append (s) (s)) '())) (evidence-query (equal? '() (s)))", "--max-branches"),
            ("(define (s) (if (flip) (begin (factor 1) (s)) (flip))) (evidence-query (s))", "--max-branches"),
        ],
    );
}

#[test]
fn a_slow_fixed_point_can_be_interrupted() {
    let text = "(define (s) (if (flip 0.9999999) (s) (flip))) (display 'stop) (evidence-query (s))";
    assert_eq!(try_run(under(ALL), text).unwrap_err().kind, ErrorKind::Cancelled);
}
