//! Times the summary of one element, for chains that mix well and badly.

use std::hint::black_box;
use std::time::Instant;

use polya_draws::Summariser;

fn main() {
    let mut seed = 1_u64;
    let mut summariser = Summariser::new();
    for (length, autocorrelation) in [(500, 0.0), (500, 0.7), (500, 0.99), (1000, 0.3)] {
        let mut step = |x: &mut f64, _| {
            seed = seed * 48271 % 2147483647;
            *x = autocorrelation * *x + polya_math::probit(seed as f64 / 2147483647.0);
            Some(*x)
        };
        let mut time_one = || {
            let chains: [Vec<f64>; 4] = std::array::from_fn(|_| (0..length).scan(0.0, &mut step).collect());
            let start = Instant::now();
            black_box(summariser.summarise(&chains));
            start.elapsed()
        };
        let mut times: Vec<_> = (0..501).map(|_| time_one()).collect();
        times.sort();
        println!("4 x {length} draws, autocorrelation {autocorrelation}: median {:.0?}", times[times.len() / 2]);
    }
}
