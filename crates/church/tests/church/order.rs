//! What a faster method rearranges or merges must not show in the answer.

use crate::*;

#[test]
fn folds_and_loops_keep_the_order_of_their_effects() {
    for body in [
        "(define g (make-gensym))
         (equal? (fold (lambda (x so-far) (pair (list (g) (flip)) so-far)) '() '(1 2)) '((g1 #t) (g0 #t)))",
        "(define g (make-gensym))
         (equal? (foldr (lambda (so-far x) (append so-far (list (g) (flip)))) '() '(1 2)) '(g0 #t g1 #t))",
        "(define g (make-gensym))
         (define (loop name n so-far) (if (= n 0) (reverse so-far) (loop (g) (- n 1) (pair (list (g) (flip)) so-far))))
         (equal? (loop 0 2 '()) '((g1 #t) (g3 #t)))",
        "(define items (if (flip) '(a) '()))
         (define (step x so-far)
           (pair (if (= x 1) (begin (condition (pair? items)) (flip)) (first items)) so-far))
         (equal? (fold (lambda (x so-far) (pair (first (step x '())) so-far)) '() '(1 2)) '(a #t))",
        "(equal? (fold (lambda (x so-far) (pair (flip) so-far)) 'z '(1 2)) (pair #t (pair #t 'z)))",
    ] {
        assert_close(number(&run(ALL, &format!("(evidence-query {body})"))), 0.25_f64.ln());
    }
}

/// Enough work that a network is tried, and little enough that tabulation can finish in its place.
const PADDING: &str = "(define padding (repeat 13 flip))
                       (condition (equal? (list-ref (reverse padding) 3) (list-ref padding 5)))
                       (condition (> (sum (map boolean->number (reverse padding))) 3))";

#[test]
fn a_network_does_not_merge_zeros_whose_signs_show() {
    for sign in ["(/ 1 zero)", "(atan2 zero -1)", "(expt zero -1)"] {
        let text = format!("(enumeration-query {PADDING} (define zero (* (if (flip 0.3) 1 -1) 0)) (> {sign} 0))");
        assert_close(chance(&table(&run(ALL, &text)), &Data::Bool(true)), 0.3);
    }
}

#[test]
fn a_network_does_not_take_a_number_for_false() {
    let text =
        format!("(enumeration-query {PADDING} (define x (flip 0.3)) (define tests (list (if x #t 1))) x (all tests))");
    assert_eq!(try_run(under(ALL), &text).is_err(), try_run(under(OBSERVING), &text).is_err());
}
