//! A test for each known fault of webchurch.

use crate::*;

/// The probability that the enumerated query gives `#t`, with and without the faster methods.
#[track_caller]
fn assert_chance(body: &str, wanted: f64) {
    for rules in [PLAIN, ALL] {
        assert_close(chance(&table(&run(rules, &format!("(enumeration-query {body})"))), &Data::Bool(true)), wanted);
    }
}

#[test]
fn a_chain_is_not_periodic() {
    for rules in [PLAIN, ALL] {
        assert_mean(rules, "(mh-query 4000 2 (define a (flip)) a (boolean? a))", 0.5, 0.07);
    }
}

#[test]
fn a_proposal_may_change_the_support_of_a_later_choice() {
    for rules in [PLAIN, ALL] {
        let bounds = "(define wide (flip)) (define x (uniform 0 (if wide 4 1))) wide (< x 2)";
        assert_mean(rules, &format!("(mh-query 8000 10 {bounds})"), 1.0 / 3.0, 0.05);
        let length = "(define long (flip)) (define k (random-integer (if long 8 2))) long (< k 4)";
        assert_mean(rules, &format!("(mh-query 8000 10 {length})"), 1.0 / 3.0, 0.05);
    }
}

#[test]
fn rejection_does_not_cap_weights() {
    let sampled = |body: &str| format!("(repeat 4000 (lambda () (rejection-query {body})))");
    for rules in [OBSERVING, ALL] {
        assert_mean(rules, &sampled("(define a (flip)) (factor (if a (log 9) (log 3))) a"), 0.75, 0.06);
        assert_mean(rules, &sampled("(define a (flip)) a (= 0 (gaussian 0 (if a 0.01 0.03)))"), 0.75, 0.06);
    }
}

#[test]
fn enumeration_heeds_an_observed_value_the_first_time() {
    assert_chance("(define a (flip)) (define seen (flip (if a 0.9 0.3) #t)) a", 0.75);
    assert_chance("(define a (flip)) a (equal? (flip (if a 0.9 0.3)) #t)", 0.75);
}

#[test]
fn an_inner_rejection_query_is_enumerated() {
    assert_chance("(rejection-query (define a (flip)) (define b (flip)) a (or a b))", 2.0 / 3.0);
}

#[test]
fn an_inner_chain_makes_an_enumeration_approximate() {
    let warnings = warnings("(enumeration-query (first (mh-query 1 1 (flip))))");
    assert!(matches!(&warnings[..], [only] if only.contains("approximate")), "{warnings:?}");
}

#[test]
fn an_outer_memo_is_drawn_from_its_prior_under_enumeration() {
    let text =
        "(repeat 2000 (lambda () (define f (mem (lambda () (flip 0.7)))) (first (first (enumeration-query (f))))))";
    assert_mean(ALL, text, 0.7, 0.08);
}

#[test]
fn every_primitive_takes_an_observed_value() {
    let given = |observation: &str| format!("(define a (flip)) (define seen {observation}) a");
    assert_chance(&given("(uniform-draw (if a '(x y) '(x y z w)) 'x)"), 2.0 / 3.0);
    assert_chance(&given("(multinomial (if a '(x) '(y)) '(1) 'x)"), 1.0);
    assert_chance(&given("(multinomial (if a '(x x y) '(x y y)) '(1 1 1) 'x)"), 2.0 / 3.0);
    assert_chance(&given("(dirichlet (if a '(2 1) '(1 1)) '(0.75 0.25))"), 0.6);
    assert_chance(&given("(sample-discrete (if a '(1 3) '(3 1)) #f 1)"), 0.75);
    assert_chance(&given("(poisson (if a 2 1) #f 0)"), 1.0 / (1.0 + 1_f64.exp()));
    assert_chance("(define a (flip)) a (equal? a #t)", 1.0);
}

#[test]
fn condition_equal_sees_every_value() {
    let thunk = "(lambda () (multinomial '(x y z) (if a '(1 1 6) '(3 3 2))))";
    assert_chance(&format!("(define a (flip)) a (condition-equal {thunk} 'z)"), 0.75);
    assert_chance(&format!("(define a (flip)) a (condition-repeat-equal {thunk} '(z z))"), 0.9);
}

#[test]
fn counts_are_right_for_large_parameters() {
    assert_mean(ALL, "(repeat 80000 (lambda () (poisson 30)))", 30.0, 0.15);
    assert_mean(ALL, "(repeat 80000 (lambda () (binomial 0.3 50)))", 15.0, 0.1);
    assert_close(number(&run(ALL, "(evidence-query (= (binomial 0.3 50) 50))")), 50.0 * 0.3_f64.ln());
}

#[test]
fn case_draws_its_key_once() {
    assert_chance("(case (flip 0.3) ((#f) #f) ((#t) #t))", 0.3);
    assert_chance("(boolean? (case (flip) ((#f) #f) ((#t) #t)))", 1.0);
}

#[test]
fn procedures_are_told_apart() {
    assert_shown(&[
        ("(define call (mem (lambda (f) (f 4)))) (list (call sqrt) (call -) (call (lambda (x) x)))", "(2 -4 4)"),
        (
            "(define (adder n) (lambda (x) (+ x n))) (second (enumeration-query (adder (random-integer 2))))",
            "(0.5 0.5)",
        ),
    ]);
}

#[test]
fn symbols_made_in_a_query_are_new() {
    assert_shown(&[("(define outer (gensym)) (rejection-query (equal? outer (gensym)))", "#f")]);
}

#[test]
fn list_builtins_are_sound() {
    assert_shown(&[
        ("(list (sort '(10 9 100)) (sort '(2 3 1) <) (sort '(2 3 1) >))", "((9 10 100) (1 2 3) (3 2 1))"),
        ("(null? (make-list 0 'x))", "#t"),
        ("(zip '(1) '((2 3)))", "((1 (2 3)))"),
        ("(filter null? '(() (1)))", "(())"),
        ("(stringify '(1 2))", "(1 2)"),
    ]);
}

#[test]
fn tokens_are_read_whole_and_bodies_run_whole() {
    assert_shown(&[("(list 1/2 '1st)", "(0.5 1st)"), ("(list (let () 1 2) (let () 1 2 3))", "(2 3)")]);
}

#[test]
fn aliases_and_foreign_keywords_are_ordinary_names() {
    assert_shown(&[("(define car 1) (define plus 2) (define new 3) (+ car plus new (first '(4)))", "10")]);
}
