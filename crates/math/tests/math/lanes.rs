use crate::assert_close;
use polya_math::{LN_SQRT_2PI, digamma, lanes, ln_gamma, ln_phi, sigmoid, softplus};

/// The special values, a fine grid, and every binade, with both signs.
fn inputs() -> impl Iterator<Item = f64> {
    let special = [0.0, 1.0, 2.0, 5e-324, 709.78, 709.79, 745.1, 745.2, f64::MAX, f64::INFINITY, f64::NAN];
    let grid = (0..40_000).map(|i| f64::from(i) * 0.001_003);
    let wide = (0..20_000).map(|i| f64::from(i) * 0.0377);
    let binades = (0..20_000).map(|i| f64::from_bits(i * (f64::MAX.to_bits() / 20_001)));
    let near_one = (1..53).flat_map(|k| [1.0 + 0.5f64.powi(k), 1.0 - 0.5f64.powi(k)]);
    special.into_iter().chain(grid).chain(wide).chain(binades).chain(near_one).flat_map(|x| [x, -x])
}

#[track_caller]
fn assert_ulps(got: f64, want: f64, ulps: f64, x: f64) {
    assert_close(got, want, ulps * f64::EPSILON, f64::MIN_POSITIVE, x);
}

#[test]
fn exponentials_and_logarithms_match_libm() {
    for x in inputs() {
        assert_ulps(lanes::exp(x), libm::exp(x), 2.0, x);
        assert_ulps(lanes::exp_m1(x), libm::expm1(x), 2.0, x);
        assert_ulps(lanes::ln(x), libm::log(x), 2.0, x);
        assert_ulps(lanes::ln_1p(x), libm::log1p(x), 3.0, x);
    }
}

#[test]
fn logistic_functions_match_the_scalar_ones() {
    for x in inputs() {
        let (value, slope) = lanes::softplus_and_sigmoid(x);
        assert_ulps(value, softplus(x), 5.0, x);
        assert_ulps(slope, sigmoid(x), 5.0, x);
        assert_ulps(lanes::sigmoid(x), sigmoid(x), 4.0, x);
    }
}

#[test]
fn probabilities_never_pass_one() {
    for x in inputs().filter(|x| !x.is_nan()) {
        assert!(lanes::sigmoid(x) <= 1.0 && lanes::softplus_and_sigmoid(x).1 <= 1.0, "{x}");
    }
}

#[test]
fn gamma_functions_match_the_scalar_ones() {
    for x in inputs() {
        let (value, slope) = lanes::ln_gamma_and_digamma(x);
        if x < 0.0 {
            assert!(value.is_nan() && slope.is_nan(), "{x}");
        } else {
            assert_close(value, ln_gamma(x), 8.0 * f64::EPSILON, 1.0, x);
            assert_close(slope, if x == 0.0 { f64::NEG_INFINITY } else { digamma(x) }, 12.0 * f64::EPSILON, 1.0, x);
        }
    }
}

#[test]
fn normal_cdfs_match_libm_and_each_other() {
    for x in inputs() {
        let (value, slope) = lanes::ln_phi_and_slope(x);
        // Rounding x^2 or x / sqrt 2 costs the scalar functions x^2 ulp.
        let ulps = 8.0 + 2.0 * (x * x).min(1600.0);
        assert_ulps(value, ln_phi(x), if x < 0.0 { 8.0 } else { ulps }, x);
        assert_ulps(polya_math::phi(x), 0.5 * libm::erfc(-x / 2f64.sqrt()), ulps, x);
        if x > -40.0 {
            assert_ulps(slope, (-0.5 * x * x - LN_SQRT_2PI - ln_phi(x)).exp(), ulps, x);
        } else if x < -1e4 {
            assert_ulps(slope, -x - 1.0 / x, 8.0, x);
        }
    }
}
