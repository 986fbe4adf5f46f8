use crate::assert_close;
use polya_math::*;

#[test]
fn special_functions_match_exact_values() {
    let numbers = |text: &str| text.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
    for line in include_str!("reference.txt").lines() {
        let (name, rest) = line.split_once(' ').unwrap();
        let (x, want) = rest.split_once('=').map(|(x, want)| (numbers(x), numbers(want))).unwrap();
        let check = |got: &[f64], tolerance, floor| {
            got.iter().zip(&want).for_each(|(&got, &want)| assert_close(got, want, tolerance, floor, line));
        };
        let pair = <[f64; 2]>::from;
        match name {
            "gamma" => {
                check(&[ln_gamma(x[0]), digamma(x[0])], 2e-15, 1.0);
                check(&pair(lanes::ln_gamma_and_digamma(x[0])), 2e-15, 1.0);
            }
            "trigamma" => check(&[trigamma(x[0])], 1e-14, 0.0),
            "phi" => {
                check(&[ln_phi(x[0])], 1e-12, 0.0);
                check(&pair(lanes::ln_phi_and_slope(x[0])), 2e-15, 0.0);
                assert_close(probit_of_ln(want[0]), x[0], 1e-14, 1.0, line);
            }
            "ln_beta" => check(&[ln_beta(x[0], x[1])], 1e-14, 0.0),
            "incomplete_gamma" => check(&pair(ln_incomplete_gamma(x[0], x[1])), 1e-11, 1e-300),
            "incomplete_beta" => check(&pair(ln_incomplete_beta(x[0], x[1], x[2], 1.0 - x[2])), 1e-11, 1e-300),
            "bessel" => check(&<[f64; 3]>::from(ln_bessel_k_and_slopes(x[0], x[1])), 1e-12, 1.0),
            _ => panic!("no function for {line}"),
        }
    }
}

#[test]
fn probit_undoes_phi() {
    for x in (-3700..200).map(|i| f64::from(i) / 100.0) {
        assert_close(probit(phi(x)), x, 1e-14, 0.1, x);
    }
    assert_eq!([0.0, 0.5, 1.0].map(probit), [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].map(probit).iter().all(|x| x.is_nan()));
}

#[test]
fn log_arithmetic_keeps_its_limits() {
    const ZERO: f64 = f64::NEG_INFINITY;
    assert_eq!([ln_add_exp(ZERO, ZERO), ln_sum_exp(&[]), ln_sum_exp(&[ZERO]), ln_1m_exp(0.0)], [ZERO; 4]);
    assert_eq!([ln_add_exp(ZERO, 3.0), ln_sub_exp(3.0, ZERO), ln_sum_exp(&[3.0, ZERO])], [3.0; 3]);
    assert!(ln_add_exp(f64::NAN, 1.0).is_nan() && ln_sum_exp(&[1.0, f64::NAN]).is_nan());
    assert_close(ln_sum_exp(&[1000.0, 1000.0]), 1000.0 + 2f64.ln(), 1e-15, 0.0, "large");
    assert_close(ln_1m_exp(-1e-20), 1e-20f64.ln(), 1e-15, 0.0, "near 0");
    assert_close(logit(sigmoid(-40.0)), -40.0, 1e-15, 0.0, "logit");
    assert_close(ln_choose(5000.0, 2.0), 12_497_500f64.ln(), 1e-14, 0.0, "choose");
}
