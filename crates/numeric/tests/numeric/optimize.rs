use std::ops::ControlFlow;

use polya_dist::{draw, rng};
use polya_numeric::Target;
use polya_numeric::optimize::{Report, Settings, Stop, hessian, maximize};

use crate::shelf;

fn solve(target: &mut dyn Target, position: &mut [f64], settings: Settings<'_>) -> Report {
    maximize(target, position, &settings, &mut |_| ControlFlow::Continue(()))
}

fn rosenbrock(x: &[f64], g: &mut [f64]) -> f64 {
    g.fill(0.0);
    (1..x.len()).fold(0.0, |sum, i| {
        let (off, short) = (x[i] - x[i - 1] * x[i - 1], 1.0 - x[i - 1]);
        g[i] -= 200.0 * off;
        g[i - 1] += 400.0 * off * x[i - 1] + 2.0 * short;
        sum - 100.0 * off * off - short * short
    })
}

#[test]
fn a_curved_valley_is_followed_to_its_end() {
    for (dim, most) in [(2, 200), (30, 600)] {
        let mut x = vec![-1.2; dim];
        let report = solve(&mut rosenbrock, &mut x, Settings::default());
        assert!(report.stop == Stop::Converged && report.progress.evaluations < most, "{report:?}");
        assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-6), "{x:?}");
    }
}

#[test]
fn badly_scaled_targets_converge_to_one_mode() {
    // A centred hierarchy has a second mode in its neck.
    for mut case in shelf::easy().into_iter().filter(|case| !case.name.starts_with("growth")) {
        let tops = [0, 1, 2].map(|seed| {
            let mut x = case.first_position(&mut rng(seed, 0));
            let report = solve(&mut case.density, &mut x, Settings::default());
            assert_eq!(report.stop, Stop::Converged, "{}: {report:?}", case.name);
            assert!(x.iter().zip(&case.moments).all(|(x, (mean, sd))| (x - mean).abs() < 1e-3 * sd), "{}", case.name);
            report.progress.objective
        });
        assert!(tops.iter().all(|top| (top - tops[0]).abs() < 1e-6), "{}: {tops:?}", case.name);
    }
}

#[test]
fn a_large_problem_is_solved_with_a_memory_in_single_precision() {
    let mut case = shelf::autoregression("", 20_001, 0.5);
    let mut x = case.first_position(&mut rng(0, 0));
    let report = solve(&mut case.density, &mut x, Settings::default());
    assert!(report.stop == Stop::Converged && report.progress.evaluations < 60, "{report:?}");
    assert!(x.iter().all(|x| x.abs() < 1e-6));
}

#[test]
fn an_l1_penalty_gives_exact_zeros_that_meet_the_optimality_conditions() {
    for (seed, penalty) in [(0, 0.5), (1, 5.0), (2, 20.0), (3, 60.0)] {
        let mut case = shelf::logistic("", 200, 30, 0.5);
        let weights: Vec<f64> = (0..30).map(|i| if i == 0 { 0.0 } else { penalty }).collect();
        let rng = &mut rng(seed, 0);
        let (mut x, mut g): (Vec<f64>, _) = ((0..30).map(|_| draw::normal(rng)).collect(), [0.0; 30]);
        let report = solve(&mut case.density, &mut x, Settings { l1_weights: Some(&weights), ..Settings::default() });
        assert!(report.stop == Stop::Converged && report.progress.evaluations < 500, "{report:?}");
        (case.density)(&x, &mut g);
        for i in 0..30 {
            let is_optimal =
                if x[i] == 0.0 { g[i].abs() <= weights[i] } else { (g[i] - weights[i].copysign(x[i])).abs() < 1e-3 };
            assert!(is_optimal, "coordinate {i} is {} with gradient {}", x[i], g[i]);
        }
        assert!(penalty < 20.0 || x.iter().filter(|&&x| x == 0.0).count() >= 4);
    }
}

#[test]
fn the_search_stays_inside_the_support() {
    let mut narrow = |x: &[f64], g: &mut [f64]| {
        (g[0], g[1]) = (2.0 / x[0] - 1e6, 3.0 / x[1] - 1.0 / (1.0 - x[1]));
        2.0 * x[0].ln() - 1e6 * x[0] + 3.0 * x[1].ln() + (1.0 - x[1]).ln()
    };
    let mut x = [0.5, 0.999];
    assert_eq!(solve(&mut narrow, &mut x, Settings::default()).stop, Stop::Converged);
    assert!((x[0] / 2e-6 - 1.0).abs() < 1e-5 && (x[1] - 0.75).abs() < 1e-5, "{x:?}");
    assert_eq!(solve(&mut narrow, &mut [-1.0, 0.5], Settings::default()).stop, Stop::BadStart);
}

#[test]
fn a_search_that_has_not_converged_says_why() {
    let line = |edge: f64| {
        move |x: &[f64], g: &mut [f64]| {
            g[0] = 1.0;
            if x[0] > edge { f64::NEG_INFINITY } else { x[0] }
        }
    };
    assert_eq!(solve(&mut line(f64::INFINITY), &mut [0.0], Settings::default()).stop, Stop::Unbounded);
    let mut x = [0.0];
    assert_eq!(solve(&mut line(3.0), &mut x, Settings::default()).stop, Stop::Stalled);
    assert!((x[0] - 3.0).abs() < 1e-6);
    let mut neck = shelf::eight_schools("", true);
    let mut x = neck.first_position(&mut rng(0, 0));
    assert_ne!(solve(&mut neck.density, &mut x, Settings::default()).stop, Stop::Converged);

    let few = Settings { most_iterations: 3, ..Settings::default() };
    assert_eq!(solve(&mut rosenbrock, &mut [-1.2, 1.0], few).stop, Stop::IterationLimit);
    let mut cancel = |progress: &polya_numeric::optimize::Progress| match progress.iterations {
        5 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let mut x = [-1.2, 1.0];
    let report = maximize(&mut rosenbrock, &mut x, &Settings::default(), &mut cancel);
    assert_eq!((report.stop, report.progress.iterations), (Stop::Cancelled, 5));
    assert_eq!(report.progress.objective, rosenbrock(&x, &mut [0.0; 2]));
}

#[test]
fn the_hessian_is_right_at_any_scale() {
    for scale in [1e-7, 1.0, 1e6] {
        let mut scaled = |x: &[f64], g: &mut [f64]| {
            let value = rosenbrock(&[x[0] / scale, x[1]], g);
            g[0] /= scale;
            value
        };
        let found = hessian(&mut scaled, &[scale, 1.0]).unwrap();
        let expected = [-802.0 / (scale * scale), 400.0 / scale, 400.0 / scale, -200.0];
        assert!(found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-7), "{found:?}");
    }
    let mut walled = shelf::walled("");
    assert!((hessian(&mut walled.density, &[-0.499_999, 0.0, 0.0]).unwrap()[0] + 1.0).abs() < 1e-7);
    assert_eq!(hessian(&mut walled.density, &[-0.5, 0.0, 0.0]), Err(0));
}
