//! Times elimination, the overhead of NUTS and an iteration of L-BFGS. Each figure is the best of
//! many repeats. The argument picks one of `elimination`, `schedule`, `nuts` and `lbfgs`.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::time::Instant;

use polya_dist::{draw, rng};
use polya_numeric::Nuts;
use polya_numeric::elimination::{Factors, Schedule, Workspace};
use polya_numeric::optimize::{Settings, maximize};

/// Nanoseconds for each of the units of work that `work` says it did.
fn best(repeats: usize, mut work: impl FnMut() -> usize) -> f64 {
    let once = |_| {
        let start = Instant::now();
        let units = work();
        start.elapsed().as_nanos() as f64 / units as f64
    };
    (0..repeats).map(once).fold(f64::INFINITY, f64::min)
}

/// Chains of `length` with one shared pair table, and a table for each variable.
fn chains(states: usize, count: usize, length: usize) -> (Vec<u32>, Factors) {
    let mut factors = Factors::new();
    for v in 0..count {
        factors.push(&[v as u32], states * (states + v));
        if v % length > 0 {
            factors.push(&[v as u32 - 1, v as u32], 0);
        }
    }
    (vec![states as u32; count], factors)
}

fn elimination() {
    println!("{:24}{:>10}{:>10}{:>10}{:>10}  ns a variable", "", "log_sum", "sample", "marginals", "best");
    let (rng, work, count) = (&mut rng(0, 0), &mut Workspace::new(), 5000);
    for (states, length) in [(2, 1), (3, 1), (10, 1), (2, 8), (4, count), (6, count), (22, 24)] {
        let (cardinalities, factors) = chains(states, count, length);
        let schedule = Schedule::new(&cardinalities, &factors, 1 << 20).expect("a chain is narrow");
        let values: Vec<f64> = (0..states * (states + count)).map(|_| 2.0 * draw::normal(rng)).collect();
        let (mut gradient, mut labels) = (values.clone(), vec![0; count]);
        let times = [0, 1, 2, 3].map(|pass| {
            best(60, || {
                let done = match pass {
                    0 => schedule.log_sum(&values, work),
                    1 => schedule.sample(&values, &mut labels, work, rng).map(|()| 0.0),
                    2 => schedule.marginals(&values, &mut gradient, work),
                    _ => schedule.best(&values, &mut labels, work),
                };
                black_box(done).map(|_| count).expect("no weight is zero")
            })
        });
        println!("{:24}{}", format!("{states} states, length {length}"), times.map(|t| format!("{t:10.1}")).concat());
    }
}

fn schedule() {
    let count = 1_000_000;
    let mut grid = Factors::new();
    (1000..count as u32).for_each(|v| [1, 1000].into_iter().for_each(|back| grid.push(&[v - back, v], 0)));
    let shapes = [1, 20, count].map(|length| (format!("chains of {length}"), chains(4, count, length)));
    for (name, (cardinalities, factors)) in shapes.into_iter().chain([("a wide grid".into(), (vec![2; count], grid))]) {
        let time = best(2, || black_box(Schedule::new(&cardinalities, &factors, 1 << 20)).map_or(count, |_| count));
        println!("schedule for {name}: {time:.0} ns a variable, among a million");
    }
}

/// A Gaussian with one common factor, whose gradient is as cheap as any can be.
fn gaussian(shared: f64) -> impl FnMut(&[f64], &mut [f64]) -> f64 {
    move |x, g| {
        let sum: f64 = if shared > 0.0 { x.iter().sum() } else { 0.0 };
        g.iter_mut().zip(x).for_each(|(g, x)| *g = -x - shared * sum);
        0.5 * polya_math::dense::dot(x, g)
    }
}

fn nuts() {
    for (dim, shared) in [(3, 0.0), (3, 9.0), (10, 9.0), (30, 0.0), (30, 9.0), (300, 0.0), (300, 9.0), (3000, 0.0)] {
        let (mut target, rng) = (gaussian(shared), &mut rng(0, 0));
        let (mut x, mut g, calls) = (vec![0.5; dim], vec![0.0; dim], (6000 / dim).clamp(1, 100));
        let gradient = best(20, || (0..calls).map(|_| black_box(target(black_box(&x), &mut g))).count());
        let (mut nuts, mut transitions) = (Nuts::new(dim), 0);
        let warmup = best(5, || {
            (nuts, x, transitions) = (Nuts::new(dim), vec![0.5; dim], 0);
            while !nuts.is_adapted() {
                nuts.transition(&mut target, &mut x, false, rng);
                transitions += 1;
            }
            1000
        });
        nuts.finish_adaptation();
        let mut step = || nuts.transition(&mut target, &mut x, false, rng).gradients as usize;
        let leapfrog = best(50, || (0..calls).map(|_| step()).sum());
        let (rank, overhead) = (nuts.metric_rank(), leapfrog - gradient);
        println!(
            "NUTS, {dim} dimensions, rank {rank}: {overhead:.0} ns a gradient; {transitions} warm-up transitions in {warmup:.0} us"
        );
    }
}

fn lbfgs() {
    let dim = 700_000;
    let mut target = |x: &[f64], g: &mut [f64]| {
        (1..dim - 1).for_each(|i| g[i] = x[i - 1] + x[i + 1] - 2.001 * x[i]);
        (g[0], g[dim - 1]) = (x[1] - 2.001 * x[0], x[dim - 2] - 2.001 * x[dim - 1]);
        0.5 * polya_math::dense::dot(x, g)
    };
    let (rng, weights) = (&mut rng(0, 0), vec![1e-4; dim]);
    for l1_weights in [None, Some(&weights[..])] {
        let mut x: Vec<f64> = (0..dim).map(|_| draw::normal(rng)).collect();
        let (mut last, mut least) = (Instant::now(), f64::INFINITY);
        maximize(
            &mut target,
            &mut x,
            &Settings { most_iterations: 20, l1_weights, ..Settings::default() },
            &mut |progress| {
                let time = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
                least = if progress.iterations > 10 { least.min(time) } else { least };
                ControlFlow::Continue(())
            },
        );
        println!("L-BFGS, {dim} dimensions, L1 {}: {:.1} ms an iteration", l1_weights.is_some(), 1e3 * least);
    }
}

fn main() {
    let wanted = std::env::args().nth(1);
    let parts: [(&str, fn()); 4] =
        [("elimination", elimination), ("schedule", schedule), ("nuts", nuts), ("lbfgs", lbfgs)];
    parts.iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name)).for_each(|(_, run)| run());
}
