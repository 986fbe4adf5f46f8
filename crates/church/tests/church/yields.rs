//! A program's own yields and stacks, and near misses of them, against plain enumeration.

use polya_dist::{Rng, draw};

use crate::*;

/// The body of `(define (y t) ...)`.
const YIELDS: &[&str] = &[
    "(if (list? t) (flatten (map y (rest t))) (list t))",
    "(if (list? t) (flatten (map y t)) (list t))",
    "(if (pair? t) (append (y (second t)) (y (third t))) (list t))",
    "(if (pair? t) (append (y (first t)) (y (second t))) (list t))",
    "(if (pair? t) (append (y (third t)) (y (second t))) (list t))",
    "(if (pair? t) (y (second t)) (list t))",
    "(if (pair? t) (let* ((later (rest t)) (l (first later)) (r (second later))) (append (y l) (y r))) (list t))",
    "(if (pair? t) (let ((l (third t)) (r (second t))) (append (y l) (y r))) (list t))",
    "(if (pair? t) (let ((t (rest t))) (flat-map y (rest t))) (list t))",
    "(let ((l (second t))) (if (symbol? l) (list l) (let ((r (third t))) (append (y l) (y r)))))",
    "(if (pair? t) (flat-map y (rest (rest t))) (list t))",
    "(cond ((not (pair? t)) (list t)) ((= (length t) 2) (y (second t))) (else (append (y (second t)) (y (third t)))))",
    "(cond ((null? t) '()) ((symbol? t) (list t)) ((null? (rest t)) '()) ((< (length t) 3) (y (second t)))
           (else (append (y (second t)) (y (list-ref t 2)))))",
    "(cond ((not (pair? t)) (list t)) ((> (length t) 2) (y (second t))) (else (flat-map y (rest t))))",
    "(cond ((not (pair? t)) (list t)) ((= (length t) 2) (rest t)) (else (append (y (second t)) (y (third t)))))",
    "(cond ((not (pair? t)) (list t)) ((null? (rest (rest t))) (list (second t))) (else (flat-map y (rest t))))",
    "(cond ((not (pair? t)) (list t)) ((= (length t) 2) (rest t)) (else (flatten (map y (rest t)))))",
    "(cond ((not (pair? t)) (list t)) ((pair? (second t)) (flat-map y (rest t))) (else (list (second t))))",
    "(if (list? (second t)) (flat-map y (rest t)) (list (second t)))",
    "(if (symbol? (second t)) (list (second t)) (append (y (second t)) (y (third t))))",
    "(if (= (length t) 2) (list (second t)) (append (y (second t)) (y (third t))))",
];

/// `T` stands for a smaller tree. The later forms are errors for more of the yields.
const NODES: [&str; 12] = [
    "(if (flip 0.4) T T)",
    "(list 'a T T)",
    "(pair 'b (list T T))",
    "(list 'a T T T)",
    "(pair 'b (append (list T) (list T)))",
    "(sample (lambda () (list 'a T (if (flip) T T))))",
    "(list 'b T)",
    "(append (list 'a) (list T))",
    "(pair 'a (repeat (+ 1 (random-integer 2)) (lambda () T)))",
    "(list 'a (if (flip) '() T) T)",
    "(if (flip) '(b) T)",
    "(list 'a (if (flip) (pair 'a 'b) T))",
];
const TIPS: [&str; 5] = [
    "(list 'b (uniform-draw '(a b)))",
    "'(a b)",
    "(uniform-draw '(a b))",
    "'b",
    "(uniform-draw '(a (b a b) (a (b a))))",
];

fn tree(rng: &mut Rng, depth: usize, kinds: [&[&str]; 2]) -> String {
    let forms = kinds[usize::from(depth == 0)];
    let form = forms[(draw::uniform(rng) * forms.len() as f64) as usize];
    let mut fill = |mark: char| match mark {
        'T' => {
            let depth = if draw::uniform(rng) < 0.5 { depth - 1 } else { 0 };
            tree(rng, depth, kinds)
        }
        _ => mark.to_string(),
    };
    form.chars().map(&mut fill).collect()
}

/// Compares the evidence for each short sentence. False if the program is an error, or gives none of them.
fn agrees(definitions: &str, body: &str) -> bool {
    let sentences = "(() (a) (b) (a b) (b a) (b b) (a b b) (b a b) (b b b) (b b a b) (b b b b) ((a b)))";
    let text = format!("{definitions} (map (lambda (data) (exp (evidence-query {body}))) '{sentences})");
    let Ok(wanted) = try_run(under(PLAIN), &text).map(|found| numbers(&found)) else { return false };
    for rules in [OBSERVING, ALL] {
        let found = numbers(&run(rules, &text));
        let is_same = found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() <= 1e-9 * b);
        assert!(is_same, "{found:?}, not {wanted:?}, under {rules:?}\n{text}");
    }
    wanted.iter().any(|&p| p > 0.0)
}

#[test]
fn yields_agree_with_plain_enumeration() {
    let bodies = [
        "(equal? data (y (tree)))",
        "(define made (tree)) (equal? (y made) data) (factor (* 0.1 (length (flatten made))))",
        "(equal? (rest (pair 'a (y (tree)))) data)",
    ];
    let mut unsuited: Vec<&&str> = Vec::new();
    for (seed, body) in (0..).zip(YIELDS) {
        let mut rng = polya_dist::rng(seed, 11);
        let compared = (0..replicates(48)).filter(|case| {
            let tips = [&TIPS[..2], &TIPS[2..4], &TIPS[..], &TIPS[..2]][case / 4 % 4];
            let tree = tree(&mut rng, 2, [&NODES[..3 + case % 4 * 3], tips]);
            agrees(&format!("(define (y t) {body}) (define (tree) {tree})"), bodies[case % 3])
        });
        unsuited.extend((compared.count() < 4).then_some(body));
    }
    assert!(unsuited.is_empty(), "too few trees suit {unsuited:?}");
}

#[test]
fn stacks_agree_with_plain_enumeration() {
    let grammar = "(define (word? s) (member s '(a b)))
                   (define (parts s) (if (equal? s 'S) (uniform-draw '((A A) (A b A) (b))) (uniform-draw '(() (a) (b) (b b)))))";
    let ends = ["'()", "s", "'(b)"];
    let words = [
        "(pair (first s) (go (rest s)))",
        "(append (repeat (random-integer 2) (lambda () (first s))) (go (rest s)))",
        "(append (go (rest s)) (list (first s)))",
        "(if (null? (rest s)) '(b) (pair (first s) (go (rest s))))",
        "(list (first s))",
        "(let ((below (rest s))) (pair (if (null? below) 'b (first s)) (go below)))",
    ];
    let pushes = ["(append (parts (first s)) (rest s))", "(append (rest s) (parts (first s)))"];
    for (end, word, push) in
        ends.iter().flat_map(|end| words.iter().flat_map(move |word| pushes.map(|push| (end, word, push))))
    {
        let go =
            format!("{grammar} (define (go s) (cond ((null? s) {end}) ((word? (first s)) {word}) (else (go {push}))))");
        assert!(agrees(&go, "(equal? data (go '(S A)))"), "{go}");
        assert!(agrees(&go, "(define made (go '(S))) (equal? (take made 2) data) (factor (length made))"), "{go}");
    }
}

#[test]
fn an_unseen_item_may_be_a_leaf_that_is_no_atom() {
    let yields = "(define (y t) (if (pair? t) (flat-map y (rest t)) (list t)))
                  (define (tree) (list 'top (if (flip) '() 'a) 'b (if (flip) '() 'a)))";
    for (seen, words) in
        [("(drop (y (tree)) 1)", "(b a)"), ("(but-last (y (tree)))", "(a b)"), ("(rest (y (tree)))", "(b a)")]
    {
        assert_close(number(&run(ALL, &format!("{yields} (evidence-query (equal? {seen} '{words}))"))), 0.5_f64.ln());
    }
}

#[test]
fn a_name_keeps_its_old_meaning_until_it_is_defined() {
    let later = "(define (y t) (if (pair? t) (flat-map y t) (list t)))
                 (define before (evidence-query (equal? '(a) (y (if (flip 0.3) (list 'a) 'b)))))
                 (define (pair? t) (list? t))";
    let selector = "(define (y t) (if (list? t) (y (second t)) (list t)))
                    (define before (evidence-query (equal? '(a) (y (if (flip 0.3) (list 'b 'a) 'b)))))
                    (define (second t) (first t))";
    for text in [later, selector] {
        assert_close(number(&run(ALL, &format!("{text} before"))), 0.3_f64.ln());
    }
}

#[test]
fn the_best_parse_is_read_by_the_places_of_its_children() {
    let grammar = "(define (tree) (if (flip 0.3) (list 'S (tree) (tree)) (list 'S (uniform-draw '(x y)))))
                   (define (y t) (if (= (length t) 2) (rest t) (append (y (second t)) (y (third t)))))";
    let query = "(define best (best-query (define parse (tree)) parse (equal? (y parse) data)))
                 (list (equal? (y (first best)) data) (second best))";
    let found = numbers(&run(ALL, &sequences::hmm(20, &format!("{grammar} {query}"))));
    assert_close(found[0], 1.0);
    assert_close(found[1], 19.0 * 0.3_f64.ln() + 20.0 * 0.35_f64.ln());
}
