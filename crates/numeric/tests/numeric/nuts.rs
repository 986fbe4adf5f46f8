//! Each comparison allows 4.5 Monte Carlo errors; among some 1,500, a false alarm has a chance of 1%.

use polya_dist::{Rng, draw, rng};
use polya_numeric::Nuts;

use crate::chains::{self, errors_away, mean};
use crate::shelf;

const ALLOWED: f64 = 4.5;

#[test]
fn easy_targets_are_mastered_quickly_and_have_the_right_moments() {
    for mut case in shelf::easy() {
        let run = chains::run(&mut case, 1, 2, None, 600);
        let (name, error) = (case.name, run.worst_error(&case.moments));
        assert!(error < ALLOWED, "{name}: {error} errors off");
        assert!(run.warmups.iter().all(|&length| length < 400), "{name}: {:?}", run.warmups);
        assert!(run.gradients / run.least_effective_sizes()[0] < 40.0, "{name}");
        assert_eq!(run.divergences, 0, "{name}");
    }
}

#[test]
fn a_normal_target_takes_three_gradients_a_draw_in_any_dimension() {
    for dim in [10, 300] {
        let mut case = shelf::equicorrelated("", dim, 1.0, 0.0, 2.0);
        let run = chains::run(&mut case, 10, 1, None, 1000);
        assert!(run.worst_error(&case.moments) < ALLOWED, "{dim}");
        assert!(run.gradients < 3200.0, "{dim}: {}", run.gradients);
    }
}

#[test]
fn jumps_between_far_modes_do_not_spoil_the_metric() {
    // Modes at -50 and 50 in the first coordinate. Another kernel changes its sign.
    let mut mirrored = |x: &[f64], g: &mut [f64]| {
        (g[0], g[1]) = (50f64.copysign(x[0]) - x[0], -x[1]);
        -0.5 * (g[0] * g[0] + g[1] * g[1])
    };
    let (rng, mut nuts, mut x) = (&mut rng(11, 0), Nuts::new(2), [50.0, 0.0]);
    for _ in 0..300 {
        nuts.transition(&mut mirrored, &mut x, false, rng);
        x[0] = x[0].copysign(draw::uniform(rng) - 0.5);
    }
    assert!(nuts.step_size() > 0.8, "{}", nuts.step_size());
}

#[test]
fn hard_targets_have_the_right_moments() {
    let names = ["schools", "funnel 1", "student 5", "log gamma 0.5", "log gamma 0.001", "banana 1", "walled"];
    for mut case in shelf::hard().into_iter().filter(|case| names.contains(&case.name)) {
        let error = chains::run(&mut case, 2, 4, None, 2500).worst_error(&case.moments);
        assert!(error < ALLOWED, "{}: {error} errors off", case.name);
    }
}

#[test]
fn a_funnel_earns_a_longer_warmup_and_a_smaller_step() {
    let [mild, sharp] = [0.3, 3.0].map(|sd| {
        let run = chains::run(&mut shelf::funnel("", 10, sd), 3, 4, None, 0);
        (run.warmups.iter().sum::<usize>(), run.samplers.iter().map(Nuts::step_size).sum::<f64>())
    });
    assert!(sharp.0 > 4 * mild.0 && sharp.1 < mild.1, "{mild:?} {sharp:?}");
}

#[test]
fn a_planned_warmup_of_any_length_works() {
    // With no time to tune, the draws must be right at whatever cost.
    for (length, most_gradients) in [(0, f64::INFINITY), (1, f64::INFINITY), (25, 60.0), (60, 15.0), (1000, 10.0)] {
        let mut case = shelf::equicorrelated("", 5, 1.0, 0.9, 2.0);
        let run = chains::run(&mut case, 4, 4, Some(length), 500);
        assert!(run.worst_error(&case.moments) < ALLOWED, "{length}");
        let cost = run.gradients / run.least_effective_sizes()[0];
        assert!(cost < most_gradients, "{length}: {cost}");
    }
}

#[test]
fn a_chain_that_is_still_climbing_when_warmup_ends_keeps_plain_steps() {
    // Plain leapfrog steps keep the energy exactly on an even slope, and those that are fitted to a normal do not.
    let mut slope = |x: &[f64], g: &mut [f64]| {
        g[0] = 1.0;
        x[0]
    };
    let (rng, mut nuts, mut x) = (&mut rng(12, 0), Nuts::new(1), [0.0]);
    nuts.plan_warmup(6);
    (0..6).for_each(|_| _ = nuts.transition(&mut slope, &mut x, false, rng));
    nuts.finish_adaptation();
    for _ in 0..10 {
        let accept = nuts.transition(&mut slope, &mut x, false, rng).accept;
        assert!(accept > 0.9999, "{accept}");
    }
}

#[test]
fn the_estimate_of_cost_is_near_the_measured_one() {
    for mut case in [shelf::equicorrelated("", 10, 0.0, 0.0, 1.0), shelf::funnel("", 30, 1.0)] {
        let run = chains::run(&mut case, 5, 1, None, 4000);
        let measured = run.gradients / run.least_effective_sizes()[0];
        let ratio = run.samplers[0].gradients_per_effective_draw().unwrap() / measured;
        assert!((0.4..2.5).contains(&ratio), "{ratio}");
    }
}

const SIZE: usize = 6;

/// Logs of gamma variables, mixed so that the coordinates are skewed and correlated.
fn skewed(shape: f64) -> impl FnMut(&[f64], &mut [f64]) -> f64 {
    move |x, g| {
        g.fill(0.0);
        (0..x.len()).fold(0.0, |sum, i| {
            let log = if i == 0 { x[0] } else { x[i] - 3.0 * x[0] };
            g[i] += shape - log.exp();
            g[0] -= if i == 0 { 0.0 } else { 3.0 * (shape - log.exp()) };
            sum + shape * log - log.exp()
        })
    }
}

fn draw_skewed(shape: u32, dim: usize, rng: &mut Rng) -> Vec<f64> {
    let logs: Vec<f64> = (0..dim).map(|_| (0..shape).map(|_| draw::exponential(rng)).sum::<f64>().ln()).collect();
    (0..dim).map(|i| if i == 0 { logs[0] } else { logs[i] + 3.0 * logs[0] }).collect()
}

/// Exact draws, moved by `step`, must stay exact draws, and must move (Gandy and Scott).
fn assert_invariant(dim: usize, rng: &mut Rng, mut step: impl FnMut(&mut [f64], u32, &mut Rng)) {
    let mut changes = vec![Vec::new(); 6];
    let mut jumps = Vec::new();
    for _ in 0..6000 {
        let shape = 2 + u32::from(draw::uniform(rng) < 0.5);
        let before = draw_skewed(shape, dim, rng);
        let mut after = before.clone();
        step(&mut after, shape, rng);
        let [before, after] = [before, after].map(|x| {
            let log_density = skewed(2.0)(&x, &mut vec![0.0; dim]);
            [x[0], x[0] * x[0], x[1], x[1] * x[2], (x[2] - 3.0 * x[0]).exp(), log_density]
        });
        (0..6).for_each(|k| changes[k].push(after[k] - before[k]));
        jumps.push((after[0] - before[0]).powi(2));
    }
    for (k, changes) in changes.iter().enumerate() {
        assert!(errors_away(changes, 1, 0.0).abs() < ALLOWED, "statistic {k} in {dim} dimensions");
    }
    // Independent draws would give twice the variance, which is about 1.
    assert!(mean(&jumps) > 0.5, "{}", mean(&jumps));
}

fn adapted(dim: usize, cost: f64, rng: &mut Rng) -> Nuts {
    let (mut nuts, mut x) = (Nuts::with_gradient_cost(dim, cost), vec![0.0; dim]);
    for _ in 0..300 {
        nuts.transition(&mut skewed(3.0), &mut x, false, rng);
    }
    nuts.finish_adaptation();
    nuts
}

#[test]
fn transitions_leave_the_target_invariant_with_dense_and_low_rank_metrics() {
    for (dim, cost) in [(SIZE, 1e5), (40, 100.0)] {
        let rng = &mut rng(6, 0);
        let mut nuts = adapted(dim, cost, rng);
        assert!(nuts.metric_rank() > 0);
        assert_invariant(dim, rng, |x, shape, rng| {
            // The target differs from one replicate to the next, and not within one.
            for changed in [true, false] {
                nuts.transition(&mut skewed(f64::from(shape)), x, changed, rng);
            }
        });
    }
}

#[test]
fn a_gibbs_sweep_has_the_joint_distribution() {
    // centre ~ N(0, 1), and x[i] ~ N(centre, sd[i]) is the block for NUTS.
    let sd = [0.7, 30.0, 2.0];
    let (rng, mut nuts, mut x, mut centre) = (&mut rng(7, 0), Nuts::new(3), [50.0; 3], 0.0);
    let mut sweep = |nuts: &mut Nuts| {
        let mut conditional = |x: &[f64], g: &mut [f64]| {
            (0..3).for_each(|i| g[i] = (centre - x[i]) / (sd[i] * sd[i]));
            -0.5 * (0..3).map(|i| g[i] * (centre - x[i])).sum::<f64>()
        };
        let transition = nuts.transition(&mut conditional, &mut x, true, rng);
        let mut gradient = [0.0; 3];
        assert_eq!(transition.log_density, conditional(&x, &mut gradient));
        let precision = 1.0 + sd.iter().map(|sd| sd.powi(-2)).sum::<f64>();
        centre = (0..3).map(|i| x[i] / (sd[i] * sd[i])).sum::<f64>() / precision + draw::normal(rng) / precision.sqrt();
        [x[0] * x[0], x[1] * x[1], x[2] * centre, f64::from(transition.gradients)]
    };
    while !nuts.is_adapted() {
        sweep(&mut nuts);
    }
    nuts.finish_adaptation();
    let draws: Vec<[f64; 4]> = (0..30_000).map(|_| sweep(&mut nuts)).collect();
    let column = |k: usize| draws.iter().map(|draw| draw[k]).collect::<Vec<_>>();
    for (k, expected) in [1.49, 901.0, 1.0].into_iter().enumerate() {
        assert!(errors_away(&column(k), 1, expected).abs() < ALLOWED, "statistic {k}");
    }
    assert!(mean(&column(3)) < 7.0);
}

#[test]
fn a_saved_sampler_resumes_bit_for_bit() {
    let course = |saves: bool| {
        let mut case = shelf::equicorrelated("", 20, 2.0, 0.99, 100.0);
        let rng = &mut rng(8, 0);
        let (mut nuts, mut x) = (Nuts::new(20), case.first_position(rng));
        let step = |index| {
            if saves {
                nuts = postcard::from_bytes(&postcard::to_stdvec(&nuts).unwrap()).unwrap();
            }
            match index {
                30 => nuts.restart_adaptation(),
                150 => nuts.finish_adaptation(),
                _ => {}
            }
            (nuts.transition(&mut case.density, &mut x, false, rng), x.clone(), nuts.is_adapted())
        };
        (0..200).map(step).collect::<Vec<_>>()
    };
    assert!(course(true) == course(false));
}

#[test]
fn a_start_outside_the_support_stays_put_and_says_so() {
    let (mut case, mut x, rng) = (shelf::walled(""), [-1.0, 0.0, 0.0], &mut rng(9, 0));
    let mut nuts = Nuts::new(3);
    let transition = nuts.transition(&mut case.density, &mut x, false, rng);
    assert!(transition.left_support && transition.log_density == f64::NEG_INFINITY && x == [-1.0, 0.0, 0.0]);
    x[0] = 1.0;
    assert!(nuts.transition(&mut case.density, &mut x, false, rng).log_density.is_finite());
}
