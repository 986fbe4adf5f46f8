//! The ways in which people write HMMs and grammars, at real lengths. Each paragraph of a file in `styles/`
//! is the body of a query.

use crate::continuous::log_normal;
use crate::sequences::*;
use crate::*;

fn paragraphs(file: &str) -> Vec<&str> {
    file.split("\n\n").collect()
}

#[test]
fn an_hmm_of_a_fixed_length() {
    let length = 200;
    let evidence = |query: &str| evidence_within(20_000 + 100 * length, &hmm(length, query));
    check_styles(&paragraphs(include_str!("styles/hmm.church")), forward(length, |a, b| a + b), evidence);
}

#[test]
fn an_hmm_that_stops_by_itself() {
    let length = 25;
    let next = "(define (next s) (if (flip 0.1) 'stop (step s)))";
    let evidence = |query: &str| evidence_within(20_000, &hmm(length, &format!("{next} {query}")));
    let stopping = 0.1_f64.ln() + (length - 1) as f64 * 0.9_f64.ln();
    check_styles(
        &paragraphs(include_str!("styles/stopping.church")),
        forward(length, |a, b| a + b) + stopping,
        evidence,
    );
}

#[test]
fn a_grammar() {
    let length = 20_usize;
    let evidence = |query: &str| evidence_within(12 * length.pow(3), &hmm(length, &format!("{GRAMMAR} {query}")));
    check_styles(&paragraphs(include_str!("styles/grammar.church")), inside(&sounds(length)), evidence);
}

#[test]
fn a_chain_of_numbers_that_is_grown_from_its_history() {
    let data: Vec<f64> = (0..200).map(|t| f64::from(t % 7)).collect();
    let listed = data.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
    let wanted = data.windows(2).map(|step| log_normal(step[1] - step[0])).sum();
    for grown in [
        "(fold (lambda (t so-far) (append so-far (list (gaussian (last so-far) 1)))) '(0) (iota 199))",
        "(reverse (foldl (lambda (so-far t) (pair (gaussian (first so-far) 1) so-far)) '(0) (iota 199)))",
        "(let loop ((so-far '(0 start)))
           (if (= (length so-far) 201) (rest (reverse so-far)) (loop (pair (gaussian (first so-far) 1) so-far))))",
    ] {
        assert_close(number(&run(ALL, &format!("(evidence-query (equal? '({listed}) {grown}))"))), wanted);
    }
}

/// A path that only a network can sum.
const GROWN: &str = "(define states (fold (lambda (i so-far) (append so-far (list (step (last so-far))))) (list (start)) (iota (- n 1))))";

/// The posterior of the state at `at`, by the forward and backward algorithms.
fn marginal(length: usize, at: usize) -> [f64; 3] {
    let mut joint = [0, 1, 2].map(|_| [1.0; 3]);
    for (t, sound) in sounds(length).into_iter().enumerate() {
        for (state, before) in joint.iter_mut().enumerate() {
            let now = [0, 1, 2].map(|s| before[s] * EMISSION[s][sound] * f64::from(t != at || s == state));
            *before = [0, 1, 2].map(|to| (0..3).map(|s| now[s] * TRANSITION[s][to]).sum());
        }
    }
    let totals = joint.map(|weights| weights.iter().sum::<f64>());
    totals.map(|total| total / totals.iter().sum::<f64>())
}

#[test]
fn a_network_answers_every_kind_of_question() {
    let (length, seen) = (100, "(equal? (map emit states) data)");
    let ask = |query: &str, value: &str| hmm(length, &format!("({query} {GROWN} {value} {seen})"));
    let wanted = marginal(length, 40);
    let found = table(&run(ALL, &ask("enumeration-query", "(list-ref states 40)")));
    (0..3).for_each(|state| assert_close(chance(&found, &Data::Number(state as f64)), wanted[state]));
    assert_mean(ALL, &ask("mh-query 2000 1", "(= (list-ref states 40) 0)"), wanted[0], 0.08);

    let last = marginal(length, length - 1);
    let next: f64 = (0..3).flat_map(|s| (0..3).map(move |to| last[s] * TRANSITION[s][to] * EMISSION[to][0])).sum();
    let found = table(&run(ALL, &ask("enumeration-query", "(emit (step (last states)))")));
    assert_close(chance(&found, &Data::Text("x".into())), next);
    assert_mean(ALL, &ask("mh-query 2000 1", "(eq? 'x (emit (step (last states))))"), next, 0.08);

    let total: f64 = (0..length).map(|at| marginal(length, at)).map(|p| p[1] + 2.0 * p[2]).sum();
    let found = table(&run(ALL, &ask("enumeration-query", "(sum states)")));
    assert_close(found.iter().map(|(value, p)| number(value) * p).sum(), total);

    let best = run(ALL, &ask("best-query", "states"));
    let path: Vec<usize> = numbers(&items(&best)[0]).into_iter().map(|state| state as usize).collect();
    let steps: f64 = path.windows(2).map(|step| TRANSITION[step[0]][step[1]].ln()).sum();
    let emissions: f64 = path.iter().zip(sounds(length)).map(|(&state, sound)| EMISSION[state][sound].ln()).sum();
    assert_close(steps + emissions - 3_f64.ln(), forward(length, f64::max));
}

#[test]
fn a_network_learns_a_parameter() {
    // Each state is seen as x with the same unknown probability, which therefore has a beta posterior.
    let length = 100;
    let query = format!(
        "(mh-query 1000 1 (define p (beta 1 1)) (define bias (mem (lambda (s) p))) {GROWN} (bias (first states))
           (equal? (map (lambda (s) (if (flip (bias s)) 'x 'y)) states) data))"
    );
    let xs = sounds(length).into_iter().filter(|&sound| sound == 0).count() as f64;
    assert_mean(ALL, &hmm(length, &query), (xs + 1.0) / (length as f64 + 2.0), 0.012);
    let explanation = in_session(under(ALL), |session| session.explain("test", &hmm(length, &query))).0;
    assert!(explanation.queries[0].methods[0].contains("variables eliminated"), "{explanation:?}");
}

#[test]
fn a_filter_that_draws_its_whole_path_first_says_so() {
    let query = "(smc-query 100 (define states (path (start) n)) (last states)
                   (equal? data (map (lambda (t) (emit (list-ref states t))) (iota n))))";
    let found = warnings(&hmm(200, query));
    assert!(matches!(&found[..], [only] if only.contains("copies of fewer than 10")), "{found:?}");
}

#[test]
fn a_prefix_of_an_endless_grammar_has_its_probability() {
    // The first word is x or y at once, or is that of the left half: p = 0.45 + 0.3 p.
    let expand = "(define (expand s) (if (terminal? s) (list s) (apply append (map expand (expansion s)))))";
    let text = format!("{GRAMMAR} {expand} (evidence-query (equal? (take (expand 'S) 1) '(x)))");
    assert_close(number(&run(ALL, &text)), (0.45_f64 / 0.7).ln());
}

#[test]
fn a_yield_follows_a_test_that_is_defined_again() {
    let first = "(define (leaf? t) (not (list? t)))
                 (define (yield t) (if (leaf? t) (list t) (apply append (map yield (rest t)))))
                 (define (ask) (exp (evidence-query (equal? '(a) (yield (if (flip 0.3) '(S a) 'a))))))
                 (ask)";
    let both = |session: &mut Session<'_>| {
        [first, "(define (leaf? t) #t) (ask)"]
            .map(|text| number(&session.run("test", text).unwrap().to_data().unwrap()))
    };
    let [before, after] = in_session(under(ALL), both).0;
    assert_close(before, 1.0);
    assert_close(after, 0.7);
}
