//! Simulation-based calibration of `mh-query`: the truth must rank uniformly among the samples.
//!
//! The log likelihood is ranked too, or else a chain that ignored the data would pass.

use crate::*;

const BINS: usize = 5;
/// One less than a multiple of `BINS`.
const SAMPLES: usize = 19;
/// Chance exceeds this chi-squared on 4 degrees of freedom once in 100,000 times.
const CRITICAL: f64 = 28.5;

/// Each model defines its unknowns and `(observe)`, and gives the quantities to rank in terms of `data`.
const MODELS: [(&str, &str); 4] = [
    (
        "(define m (gaussian 0 2)) (define s (gamma 3 0.5)) (define (observe) (repeat 5 (lambda () (gaussian m s))))",
        "(list m s (sum (map (lambda (y) (gaussian_logprob y m s)) data)))",
    ),
    (
        "(define k (+ 1 (binomial 0.4 2))) (define parts (repeat k (lambda () (exponential 1))))
         (define (observe) (repeat 3 (lambda () (+ (sum parts) (* 0.7 (gaussian))))))",
        "(list k (first parts) (sum (map (lambda (y) (gaussian_logprob y (sum parts) 0.7)) data)))",
    ),
    (
        "(define scale (gamma 2 1)) (define row (mem (lambda (w) (dirichlet (list scale scale 1)))))
         (define (chain w n) (if (= n 0) '() (let ((next (sample-discrete (row w)))) (pair next (chain next (- n 1))))))
         (define (observe) (chain 0 10))",
        "(list scale (first (row 0)) (sum (map (lambda (w next) (log (list-ref (row w) next))) (pair 0 data) data)))",
    ),
    (
        "(define stay (beta 3 2)) (define gap (uniform 0 2))
         (define (path s n) (if (= n 0) '() (pair s (path (flip (if s stay (- 1 stay))) (- n 1)))))
         (define states (path (flip) 5))
         (define (observe) (map (lambda (s) (gaussian (if s gap 0) 1)) states))",
        "(list stay gap (sum (map (lambda (s y) (gaussian_logprob y (if s gap 0) 1)) states data)))",
    ),
];

/// The largest chi-squared among the quantities.
fn misfit(rules: Rules, lag: usize, (model, quantities): (&str, &str), condition: &str) -> f64 {
    let count = replicates(40);
    // Ties are broken at random.
    let text = format!(
        "(define (jitter xs) (map (lambda (x) (+ x (uniform 0 1e-9))) xs))
         (define (replicate)
           {model}
           (define data (observe))
           (define samples (map jitter (mh-query {SAMPLES} {lag} {model} {quantities} {condition})))
           (map (lambda (truth xs) (length (filter (lambda (x) (< x truth)) xs))) (jitter {quantities}) (transpose samples)))
         (transpose (repeat {count} replicate))"
    );
    let chi_squared = |ranks: &Data| {
        let mut bins = [0.0; BINS];
        numbers(ranks).into_iter().for_each(|rank| bins[rank as usize * BINS / (SAMPLES + 1)] += 1.0);
        let expected = count as f64 / BINS as f64;
        bins.iter().map(|n| (n - expected).powi(2) / expected).sum::<f64>()
    };
    items(&run(rules, &text)).iter().map(chi_squared).fold(0.0, f64::max)
}

#[test]
fn chains_are_calibrated() {
    for model in MODELS {
        for (rules, lag) in [(OBSERVING, 100), (ALL, 30)] {
            let misfit = misfit(rules, lag, model, "(equal? (observe) data)");
            assert!(misfit < CRITICAL, "chi-squared is {misfit} under {rules:?} for\n{}", model.0);
        }
    }
}

#[test]
fn a_chain_that_ignores_its_data_is_not_calibrated() {
    assert!(misfit(ALL, 10, MODELS[0], "#t") > CRITICAL);
}
