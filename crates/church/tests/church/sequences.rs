//! Long sequences, written in many styles, against the forward and inside algorithms.

use polya_church::Treatment;

use crate::*;

pub const TRANSITION: [[f64; 3]; 3] = [[0.8, 0.15, 0.05], [0.2, 0.6, 0.2], [0.3, 0.3, 0.4]];
pub const EMISSION: [[f64; 2]; 3] = [[0.9, 0.1], [0.5, 0.5], [0.25, 0.75]];

const HMM: &str = "
(define (step s) (multinomial '(0 1 2) (list-ref '((0.8 0.15 0.05) (0.2 0.6 0.2) (0.3 0.3 0.4)) s)))
(define (sounds s) (list-ref '((0.9 0.1) (0.5 0.5) (0.25 0.75)) s))
(define (emit s) (multinomial '(x y) (sounds s)))
(define (start) (random-integer 3))
(define (path s n) (if (= n 0) '() (pair s (path (step s) (- n 1)))))
(define n (length data))";

/// The body of an `evidence-query`.
const HMM_STYLES: &[&str] = &[
    "(define (go s n) (if (= n 0) '() (pair (emit s) (go (step s) (- n 1))))) (equal? data (go (start) n))",
    "(define (go s n) (cond ((= n 1) (list (emit s))) (else (let* ((o (emit s)) (t (step s))) (cons o (go t (- n 1)))))))
     (condition (equal? (go (start) n) data))",
    "(define (go s n) (define o (emit s)) (define later (if (= n 1) '() (go (step s) (- n 1)))) (append (list o) later))
     (define made (go (start) n)) (equal? made data)",
    "(define states (path (start) n)) (equal? (map emit states) data)",
    "(define states (path (start) n)) (define made (map emit states)) (equal? made data)",
    "(define states (path (start) n)) (all (map (lambda (s o) (equal? (emit s) o)) states data))",
    "(define states (path (start) n)) (define seen (map (lambda (s o) (multinomial '(x y) (sounds s) o)) states data))",
    "(define states (path (start) n)) (define seen (for-each (lambda (s o) (condition (equal? o (emit s)))) states data))",
    "(define state (mem (lambda (t) (if (= t 0) (start) (step (state (- t 1)))))))
     (equal? data (map (lambda (t) (emit (state t))) (iota n)))",
    "(define state (mem (lambda (t) (if (= t 0) (start) (step (state (- t 1)))))))
     (define seen (mem (lambda (t) (emit (state t)))))
     (all (map (lambda (t o) (equal? (seen t) o)) (iota n) data))",
    "(define (go s os) (if (null? os) #t (and (equal? (emit s) (first os)) (go (step s) (rest os))))) (go (start) data)",
    "(define (unfold stop? out next seed) (if (stop? seed) '() (pair (out seed) (unfold stop? out next (next seed)))))
     (equal? data (unfold (lambda (x) (= (rest x) 0)) (lambda (x) (emit (first x)))
                          (lambda (x) (pair (step (first x)) (- (rest x) 1))) (pair (start) n)))",
    "(define (go s n) (if (= n 0) '() (pair (list s (emit s)) (go (step s) (- n 1)))))
     (define both (go (start) n)) (equal? (map second both) data)",
    "(define (go s n) (if (= n 0) '() (pair (pair s (emit s)) (go (step s) (- n 1)))))
     (equal? (map rest (go (start) n)) data)",
    "(define end (fold (lambda (o s) (condition (equal? (emit s) o)) (step s)) (start) data))",
    "(equal? data (let loop ((s (start)) (n n) (so-far '()))
                    (if (= n 0) (reverse so-far) (loop (step s) (- n 1) (pair (emit s) so-far)))))",
    "(define (go s so-far) (if (= (length so-far) n) so-far (go (step s) (append so-far (list (emit s))))))
     (equal? data (go (start) '()))",
    "(define (go s n) (if (= n 0) '(() ())
                          (let* ((o (emit s)) (later (go (step s) (- n 1))))
                            (list (pair s (first later)) (pair o (second later))))))
     (define both (go (start) n)) (equal? (second both) data)",
    "(define (go n) (if (= n 1) (let ((s (start))) (list (list s) (list (emit s))))
                        (let* ((before (go (- n 1))) (s (step (first (first before)))))
                          (list (pair s (first before)) (pair (emit s) (second before))))))
     (equal? (reverse (second (go n))) data)",
    "(define states (path (start) n))
     (factor (sum (map (lambda (o s) (log (list-ref (sounds s) (position '(x y) o)))) data states)))",
    "(define states (path (start) n)) (equal? data (map (lambda (t s) (emit s)) (iota n) states))",
    "(define (go s n) (if (= n 0) '() (list (emit s) (go (step s) (- n 1))))) (equal? data (flatten (go (start) n)))",
    "(define (same? a b) (equal? a b)) (same? data (map emit (path (start) n)))",
    "(define (same? a b) (equal? b a)) (define made (map emit (path (start) n))) (same? made data)",
    "(define (observe a b) (condition (equal? a b))) (define seen (observe (map emit (path (start) n)) data))",
    "(define (go s n) (if (= n 0) '() (pair (emit s) (go (step s) (- n 1)))))
     (condition-equal (lambda () (go (start) n)) data)",
];

pub fn sounds(length: usize) -> Vec<usize> {
    (0..length).map(|t| usize::from(t * t % 7 > t % 4)).collect()
}

pub fn hmm(length: usize, query: &str) -> String {
    let data: Vec<&str> = sounds(length).into_iter().map(|sound| ["x", "y"][sound]).collect();
    format!("(define data '({})) {HMM} {query}", data.join(" "))
}

/// The log of the sum, or the maximum, over paths of the joint probability.
pub fn forward(length: usize, combine: fn(f64, f64) -> f64) -> f64 {
    let (mut before, mut log) = ([1.0 / 3.0; 3], 0.0);
    for sound in sounds(length) {
        let now = [0, 1, 2].map(|s| before[s] * EMISSION[s][sound]);
        let total = now.into_iter().fold(0.0, combine);
        log += total.ln();
        before = [0, 1, 2].map(|to| (0..3).map(|s| now[s] * TRANSITION[s][to] / total).fold(0.0, combine));
    }
    log
}

/// The log evidence, if no more than this many branches find it.
pub fn evidence_within(branches: usize, text: &str) -> Result<f64, Error> {
    let mut settings = under(ALL);
    settings.limits.branches = branches;
    try_run(settings, text).map(|value| number(&value))
}

/// Each of `styles` must give `wanted`.
pub fn check_styles(styles: &[&str], wanted: f64, evidence: impl Fn(&str) -> Result<f64, Error>) {
    let miss = |style: &&str| match evidence(&format!("(evidence-query {style})")) {
        Ok(found) if (found - wanted).abs() < 1e-9 * wanted.abs() => None,
        found => Some(format!("{style}\n  gives {:?}, not {wanted}", found.map_err(|error| error.message))),
    };
    let misses: Vec<String> = styles.iter().filter_map(miss).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn an_hmm_takes_linear_work_in_every_style() {
    for length in [60, 600] {
        let evidence = |query: &str| evidence_within(30_000 + 600 * length, &hmm(length, query));
        check_styles(HMM_STYLES, forward(length, |a, b| a + b), evidence);
    }
}

#[test]
fn the_best_path_is_that_of_viterbi() {
    let length = 300;
    let query = "(define (after s n) (if (= n 0) '() (let ((next (step s))) (pair next (after next (- n 1))))))
                 (best-query (define states (let ((s (start))) (pair s (after s (- n 1)))))
                   states (equal? (map emit states) data))";
    let found = run(ALL, &hmm(length, query));
    let path: Vec<usize> = numbers(&items(&found)[0]).into_iter().map(|state| state as usize).collect();
    let steps: f64 = path.windows(2).map(|step| TRANSITION[step[0]][step[1]].ln()).sum();
    let emissions: f64 = path.iter().zip(sounds(length)).map(|(&state, sound)| EMISSION[state][sound].ln()).sum();
    assert_close(steps + emissions - 3_f64.ln(), forward(length, f64::max));
    assert_close(number(&items(&found)[1]), forward(length, f64::max));
}

#[test]
fn a_particle_filter_follows_a_long_sequence() {
    let wanted = forward(40, |a, b| a + b);
    for style in [0, 3, 8].map(|index| HMM_STYLES[index]) {
        let query = format!("(repeat 40 (lambda () (exp (- (second (smc-query-evidence 40 1 {style})) {wanted}))))");
        assert_mean(ALL, &hmm(40, &query), 1.0, 0.8);
    }
}

/// S -> S S (0.3) | x S (0.1) | x (0.35) | y (0.25)
pub const GRAMMAR: &str = "
(define (expansion symbol) (multinomial '((S S) (x S) (x) (y)) '(0.3 0.1 0.35 0.25)))
(define (terminal? symbol) (not (equal? symbol 'S)))";

const GRAMMAR_STYLES: &[&str] = &[
    "(define (s) (case (sample-discrete '(0.3 0.1 0.35 0.25))
                   ((0) (append (s) (s))) ((1) (pair 'x (s))) ((2) '(x)) (else (list 'y))))
     (equal? (s) data)",
    "(define (expand symbol) (if (terminal? symbol) (list symbol) (apply append (map expand (expansion symbol)))))
     (equal? data (expand 'S))",
    "(define (expand symbol) (if (terminal? symbol) symbol (map expand (expansion symbol))))
     (define tree (expand 'S)) (equal? data (flatten tree))",
    "(define (expand symbol) (if (terminal? symbol) symbol (pair symbol (map expand (expansion symbol)))))
     (define tree (expand 'S)) (equal? data (leaves tree))",
    "(define (terminal word) (lambda () word))
     (define (s) (map sample (multinomial (list (list s s) (list (terminal 'x) s) (list (terminal 'x)) (list (terminal 'y)))
                                          '(0.3 0.1 0.35 0.25))))
     (equal? (flatten (s)) data)",
    "(define (expand symbols)
       (cond ((null? symbols) '())
             ((terminal? (first symbols)) (pair (first symbols) (expand (rest symbols))))
             (else (append (expand (expansion (first symbols))) (expand (rest symbols))))))
     (equal? (expand '(S)) data)",
    "(define (expand symbol)
       (if (terminal? symbol) (list symbol) (let ((parts (map expand (expansion symbol)))) (foldl append '() parts))))
     (equal? data (expand 'S))",
    "(define (s) (if (flip 0.6) (list (multinomial '(x y) '(0.35 0.25)))
                     (let* ((left (if (flip 0.75) (s) '(x))) (right (s))) (append left right))))
     (equal? (s) data)",
];

pub fn inside(words: &[usize]) -> f64 {
    let n = words.len();
    let mut spans = vec![vec![0.0; n + 1]; n + 1];
    for from in (0..n).rev() {
        spans[from][from + 1] = [0.35, 0.25][words[from]];
        for to in from + 2..=n {
            let splits: f64 = (from + 1..to).map(|at| spans[from][at] * spans[at][to]).sum();
            spans[from][to] = 0.3 * splits + if words[from] == 0 { 0.1 * spans[from + 1][to] } else { 0.0 };
        }
    }
    spans[0][n].ln()
}

#[test]
fn a_grammar_takes_cubic_work_in_every_style() {
    let length = 30_usize;
    let evidence = |query: &str| evidence_within(6 * length.pow(3), &hmm(length, &format!("{GRAMMAR} {query}")));
    check_styles(GRAMMAR_STYLES, inside(&sounds(length)), evidence);
}

#[test]
fn a_recursion_that_observes_nothing_is_summed_to_its_fixed_point() {
    // Of the rolls that are not repeated, one in three is a 0.
    let text = "(define (roll) (let ((k (random-integer 4))) (if (= k 3) (roll) k))) (evidence-query (= (roll) 0))";
    assert_close(number(&run(ALL, text)), -(3_f64.ln()));
}

#[test]
fn a_summary_of_the_hidden_states_does_not_stop_their_sum() {
    let query = "(mh-query 10 1 (define states (path (start) n)) (define total (sum states)) (define half (/ total 2))
                   half (equal? (map emit states) data))";
    let explanation = in_session(under(ALL), |session| session.explain("test", &hmm(100, query))).0;
    assert!(explanation.queries[0].methods[0].starts_with("independent samples"), "{explanation:?}");
}

#[test]
fn explain_says_what_stopped_a_value() {
    let text = "(mh-query 1000 10 (define p (beta 1 1)) p (flip p) (= 1 (abs (uniform-draw '(-1 0)))))";
    let explanation = in_session(under(ALL), |session| session.explain("test", text)).0;
    let [query] = &explanation.queries[..] else { panic!("{explanation:?}") };
    let treatments: Vec<_> = query.treatments.iter().map(|(treatment, at)| (*treatment, at.excerpt())).collect();
    let wanted = [(Treatment::Mass, "(flip p)".into()), (Treatment::Tested, "(abs (uniform-draw '(-1 0)))".into())];
    assert_eq!(treatments, wanted);
    assert!(query.methods[0].contains("1 drawn from exact conditionals"), "{query}");
}

#[test]
fn a_helper_is_opened_only_while_it_is_an_equality() {
    let text = "(define (same? a b) (< a b)) (define (ask) (exp (evidence-query (same? 1 (random-integer 5)))))
                (define before (ask)) (define (same? a b) (= a b)) (list before (ask))";
    let found = numbers(&run(ALL, text));
    assert_close(found[0], 0.6);
    assert_close(found[1], 0.2);
}

#[test]
fn condition_equal_weighs_by_a_conditional_probability() {
    let thunk = "(lambda () (define k (random-integer 4)) (condition (> k 0)) k)";
    assert_close(number(&run(ALL, &format!("(evidence-query (condition-equal {thunk} 2))"))), -3_f64.ln());
    assert_eq!(number(&run(ALL, &format!("(evidence-query (condition-equal {thunk} 0))"))), f64::NEG_INFINITY);
}
