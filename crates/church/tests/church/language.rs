//! The forms and builtins, with the oddities that published programs rely on.

use polya_church::{PlotData, is_unfinished};

use crate::*;

#[test]
fn reader_and_printer() {
    assert_shown(&[
        ("[list .5 +5 1e3 1e-7 1e21 Infinity (/ 1 3)] ; why", "(0.5 5 1000 1e-7 1e+21 Infinity 0.3333333333333333)"),
        ("'(#T true #F false () (1 . 2) (1 2 . 3))", "(#t #t #f #f () (1 . 2) (1 2 . 3))"),
        (r#"(list (eq? 'a "a") "say \"hi\"" ())"#, r#"(#t say "hi" ())"#),
        ("(define x 1) (define xs '(2 3)) (list '(a ,x ,@xs b) `(,@xs ,x))", "((a 1 2 3 b) (2 3 1))"),
        ("'(0, 0)", "(0 0)"),
        (r#"(map (lambda (x) (if x 1 0)) (list #f 0 "" NaN (if #f 1) '() 'a))"#, "(0 0 0 0 0 1 1)"),
    ]);
    assert!(is_unfinished("(a \"b") && is_unfinished("(a (b)") && !is_unfinished("(a))") && !is_unfinished("a"));
}

#[test]
fn special_forms() {
    assert_shown(&[
        ("(define (f . xs) xs) (list (f 1 2) ((lambda xs xs)) ((lambda (a . b) b) 1 2))", "((1 2) () (2))"),
        ("(list ((lambda (a) a) 1 2) ((lambda (a b) b) 1))", "(1 undefined)"),
        ("(define (f) (define (g) y) (define early y) (define y 2) (list early (g))) (f)", "(undefined 2)"),
        ("(define (f x) (define (g) x) (define x (+ x 1)) (g)) (f 1)", "2"),
        ("(define x 1) (define (g) x) (define x 2) (g)", "2"),
        ("(define (sum list) (first list)) (sum '(4 5))", "4"),
        ("(list (cond (#f 1)) (case 1 ((2) 3)))", "(undefined undefined)"),
        ("(define y 2) (map (lambda (x) (case x (('a 'b) 1) ((y) 2) (else 3))) '(b 2 y))", "(1 2 3)"),
        ("(let loop ((n 3) (xs '())) (if (= n 0) xs (loop (- n 1) (pair n xs))))", "(1 2 3)"),
        ("(let ((x 1)) (list (let ((x 2) (y x)) y) (let* ((x 2) (y x)) y)))", "(1 2)"),
        (
            "(letrec ((e (lambda (n) (if (= n 0) #t (o (- n 1))))) (o (lambda (n) (if (= n 0) #f (e (- n 1)))))) (e 7))",
            "#f",
        ),
        ("(list (apply and '(#t #f)) (apply or '(#t #f)))", "(#f #t)"),
        ("(define (f x) (eval '(+ x 1))) (list (f 2) ((eval (list 'lambda '(y) '(* y y))) 3))", "(3 9)"),
        ("(load \"twice.church\") (twice 4)", "8"),
        ("(define (never) nowhere) (begin 1 (when #t 2 3))", "3"),
    ]);
}

#[test]
fn deterministic_builtins() {
    assert_shown(&[
        ("(list (modulo -7 3) (round -2.5) (round 2.5) (pow 2 3) (variance '(1 3)) (prod '(2 3)))", "(-1 -2 3 8 1 6)"),
        ("(list (< 1 3 2) (.<. 1 3 2) (soft= 1 2 1) (soft= 1 2 1.1))", "(#t #f #f #t)"),
        ("(list (eq? '(1) '(1)) (let ((x '(1))) (eq? x x)) (equal? '(1) '(1)) (is_null '()))", "(#f #t #t #t)"),
        ("(list (all '()) (none '(#f)) (some '(#f #t)) (number? 1) (even? 4))", "(#t #t #t #t #t)"),
        (
            "(define l '(a b c)) (list (list-ref l 1) (list-elt l 1) (take l 5) (drop l 5) (but-last l))",
            "(b a (a b c) () (a b))",
        ),
        (
            "(list (iota 3 1 2) (range 1 3) (update-list '(1 2) 0 5) (map-at '(1 2) 1 -))",
            "((1 3 5) (1 2 3) (5 2) (1 -2))",
        ),
        (
            "(list (zip '(1 2) '(3)) (zipT '(1 2) '(3)) (transpose '((1 2) (3 4))))",
            "(((1 3) (2 undefined)) ((1 3)) ((1 3) (2 4)))",
        ),
        (
            "(list (member 2 '(1 2 3)) (member 1 '(0 2) <) (assoc '(a) '(((a) 1))) (position '(a b) 'c))",
            "((2 3) (2) ((a) 1) -1)",
        ),
        (
            "(list (unique '((1) (1))) (nub '((1) (1))) (union '(1 2) '(2 3)) (difference '(1 2) '(2)))",
            "(((1)) ((1) (1)) (1 2 3) (1))",
        ),
        (
            "(list (map + '(1 2) '(3 4 5)) (partition odd? '(1 2 3)) (sort '(1 3 2) (lambda (a b) (- b a))))",
            "((4 6) ((1 3) (2)) (3 2 1))",
        ),
        ("(list (fold pair '() '(1 2)) (foldl list 0 '(1 2)) (foldr list 0 '(1 2)))", "((2 1) ((0 1) 2) ((0 2) 1))"),
        (
            "(list ((o - abs) -2) (((uncurry (lambda (a b) (- a b))) 5) 3) ((curry (lambda (a) (lambda (b) (- a b)))) 5 3))",
            "(-2 2 2)",
        ),
        (
            r#"(list (string-split "a.b" ".") (string-slice "hello" 1 3) (string->number "x") (string-append 'a 1))"#,
            "((a b) el #f a1)",
        ),
        (r#"(define g (make-gensym "t")) (list (gensym) (gensym) (g) (g))"#, "(g0 g1 t0 t1)"),
        (r#"(read-csv "rows.csv")"#, "((a b,c) (1 2))"),
        (r#"(define (draw) (set-seed "s") (gaussian)) (= (draw) (draw))"#, "#t"),
    ]);
}

#[test]
fn random_primitives_have_their_means() {
    for (draw, mean) in [
        ("(flip 0.3)", 0.3),
        ("(uniform 1 2)", 1.5),
        ("(expt (gaussian 0 2) 2)", 4.0),
        ("(gamma 2 3)", 6.0),
        ("(exponential 4)", 0.25),
        ("(beta 1 3)", 0.25),
        ("(first (dirichlet '(1 2 2)))", 0.2),
        ("(random-integer 4)", 1.5),
        ("(multinomial '(1 5) '(3 1))", 2.0),
        ("(sample-discrete '(2 0 2))", 1.0),
    ] {
        assert_mean(ALL, &format!("(repeat 20000 (lambda () {draw}))"), mean, 0.1 * mean);
    }
}

#[test]
fn queries_and_memoisation() {
    assert_shown(&[
        ("(enumeration-query (uniform-draw '(b 2 a 1)))", "((1 2 b a) (0.25 0.25 0.25 0.25))"),
        ("(list (enumeration-query (flip 1)) (enumeration-query 1 #f))", "(((#f #t) (0 1)) (() ()))"),
        ("(enumeration-query x (define x (flip)) (condition x))", "((#t) (1))"),
        ("(enumeration-query (define x (flip)) (if x (apply multinomial '(() ())) 1))", "((1) (1))"),
        ("(begin (condition #f) (factor 1) (gaussian 0 1 7))", "7"),
        ("(define f (mem (lambda (x) (gaussian)))) (list (= (f '(1)) (f (list 1))) (= (f 1) (f 2)))", "(#t #f)"),
        ("(define f (mem gaussian)) (length (unique (mh-query 50 1 (f))))", "1"),
        ("(define f (DPmem 0 gensym)) (f) (f) (f 'get-tables)", "((g0 . 2))"),
        ("((conditional '(enumeration) (define x (flip)) x x))", "#t"),
        (
            "(list ((conditional '(mh 5) (define x (flip)) x x)) ((conditional '(rejection) (define x (flip)) x x)))",
            "(#t #t)",
        ),
        ("(mh-query-scored 1 1 (define x (flip 1)) x (factor -2))", "((#t -2))"),
    ]);
    // Two customers share a table with probability 1 / (1 + alpha).
    assert_mean(ALL, "(mh-query 4000 5 (define f (DPmem 3 gaussian)) (define x (f)) (= x (f)) (> x 0))", 0.25, 0.06);
    // An observation counts even where the text does not show that it is one.
    let veiled = "(define (see draw) (draw 0.2 #t)) (define a (flip)) (define seen (if a (see flip))) a";
    assert_mean(ALL, &format!("(repeat 4000 (lambda () (rejection-query {veiled})))"), 1.0 / 6.0, 0.05);
    // A function memoised by the outer query is not conditioned by the inner one.
    let nested =
        "(define f (mem flip)) (define inner (rejection-query (define x (flip)) x (or x (f)))) (f) (boolean? inner)";
    assert_mean(ALL, &format!("(mh-query 4000 5 {nested})"), 0.5, 0.08);
    assert_close(chance(&table(&run(ALL, &format!("(enumeration-query {nested})"))), &Data::Bool(true)), 0.5);
}

#[test]
fn output_and_plots_reach_the_host() {
    let text = r#"(display 1 '(a "b")) (hist '(a b a a) "t") (write-csv '((1 "=x" "a,b")) "out.csv")"#;
    let (_, host) = in_session(under(ALL), |session| drop(session.run("test", text).unwrap()));
    assert_eq!(host.lines, ["1", "(a b)", "1,'=x,\"a,b\"\n"]);
    let data = PlotData::Hist { labels: vec!["a".into(), "b".into()], probs: vec![0.75, 0.25], numbers: None };
    assert_eq!(host.plots, [Plot { title: "t".into(), data }]);
}

#[test]
fn recursion_goes_a_million_deep() {
    assert_shown(&[
        ("(define (count n) (if (= n 0) 0 (+ 1 (count (- n 1))))) (count 1000000)", "1000000"),
        ("(define (nest n) (if (= n 0) '() (list (nest (- n 1))))) (equal? (nest 1000000) (nest 1000000))", "#t"),
        ("(define f (mem (lambda (n) (if (= n 0) 0 (+ 1 (f (- n 1))))))) (rejection-query (f 200000))", "200000"),
        (
            "(define (wrap n k) (if (= n 0) k (wrap (- n 1) (mem (lambda () (k)))))) (procedure? (wrap 300000 flip))",
            "#t",
        ),
    ]);
}

#[test]
fn a_seed_fixes_the_run() {
    let text = "(mh-query 20 5 (define f (mem (lambda (g) (gaussian)))) (f f) (> (f +) 0))";
    let with_seed = |seed| try_run(Settings { seed, ..Settings::default() }, text).unwrap();
    assert_eq!(with_seed(3), with_seed(3));
    assert_ne!(with_seed(3), with_seed(4));
}
