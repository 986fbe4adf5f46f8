//! Nanoseconds an element for each lane function in a slice loop, beside its scalar twin.

use multiversion::multiversion;
use polya_math::lanes;
use std::hint::black_box;
use std::time::Instant;

const TILE: usize = 512;

/// The best of many short runs, which a busy machine disturbs least.
fn time(run: fn(&[f64], &mut [f64]), input: &[f64]) -> f64 {
    let mut output = [0.0; TILE];
    let once = |_| {
        let start = Instant::now();
        (0..20).for_each(|_| run(black_box(input), black_box(&mut output)));
        start.elapsed().as_secs_f64() * 1e9 / (20 * TILE) as f64
    };
    (0..200).map(once).fold(f64::INFINITY, f64::min)
}

macro_rules! compare {
    ($name:ident, $from:expr, $reduce:expr, $scalar:expr) => {{
        #[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+fma", "x86_64+avx2+fma"))]
        fn best(input: &[f64], output: &mut [f64]) {
            for (y, &x) in output.iter_mut().zip(input) {
                *y = $reduce(lanes::$name(x));
            }
        }
        #[multiversion(targets("x86_64+avx2+fma"))]
        fn avx2(input: &[f64], output: &mut [f64]) {
            for (y, &x) in output.iter_mut().zip(input) {
                *y = $reduce(lanes::$name(x));
            }
        }
        fn scalar(input: &[f64], output: &mut [f64]) {
            output.iter_mut().zip(input).for_each(|(y, &x)| *y = $scalar(x));
        }
        let input: Vec<f64> = (0..TILE).map(|i| $from + (i * 197 % TILE) as f64 / 40.0).collect();
        let [best, avx2, scalar] = [best, avx2, scalar].map(|run| time(run, &input));
        println!("{:22} best {best:5.2}  AVX2 {avx2:5.2}  scalar {scalar:5.2}", stringify!($name));
    }};
}

fn main() {
    use polya_math::{digamma, ln_gamma, ln_phi, sigmoid, softplus};
    use std::convert::identity;
    fn sum((value, slope): (f64, f64)) -> f64 {
        value + slope
    }
    compare!(exp, -6.0, identity, f64::exp);
    compare!(exp_m1, -6.0, identity, f64::exp_m1);
    compare!(ln, 0.1, identity, f64::ln);
    compare!(ln_1p, 0.1, identity, f64::ln_1p);
    compare!(sigmoid, -6.0, identity, sigmoid);
    compare!(softplus_and_sigmoid, -6.0, sum, |x| softplus(x) + sigmoid(x));
    compare!(ln_gamma_and_digamma, 0.1, sum, |x| ln_gamma(x) + digamma(x));
    compare!(ln_phi_and_slope, -6.0, sum, |x: f64| ln_phi(x) + (-0.5 * x * x - ln_phi(x)).exp());
}
