use crate::{Faults, Row, rows};
use polya_dist::{Family, draw, rng};

/// Compares the draws' cdf with `cdf` at 50 of them. By the Dvoretzky-Kiefer-Wolfowitz bound, a
/// right sampler fails less than once in a million.
fn check_cdf(faults: &mut Faults, mut draws: Vec<f64>, cdf: impl Fn(f64) -> f64, context: impl std::fmt::Debug) {
    draws.sort_by(f64::total_cmp);
    let n = draws.len() as f64;
    for &x in draws.iter().step_by(draws.len() / 50) {
        let share = draws.partition_point(|&other| other <= x) as f64 / n;
        faults.near(share, cdf(x), (2e6f64.ln() / (2.0 * n)).sqrt(), (&context, x));
    }
}

#[test]
fn draws_follow_the_cdf() {
    let (mut faults, mut rng) = (Faults::default(), rng(1, 0));
    let mut laws: Vec<_> = rows().map(|row| (row.family, row.params)).collect();
    laws.dedup();
    laws.extend([[2.0, 3.0, 0.0], [-2.0, 0.0, 3.0]].map(|p| (Family::GeneralizedInverseGaussian, p.to_vec())));
    for (family, params) in laws {
        let draws = (0..100_000).map(|_| family.draw(&params, &mut rng)).collect();
        check_cdf(&mut faults, draws, |x| family.log_cdf(x, &params).exp(), (family, &params));
    }
}

fn check_between(faults: &mut Faults, family: Family, params: &[f64], (lo, hi): (f64, f64), count: usize) {
    let (whole, mut rng) = (family.log_interval(lo, hi, params), rng(2, lo.to_bits() ^ hi.to_bits()));
    let draws: Vec<f64> = (0..count).map(|_| family.draw_between(lo, hi, params, &mut rng)).collect();
    let context = (family, params, lo, hi);
    faults.require(draws.iter().all(|&x| lo < x && x <= hi), context);
    check_cdf(faults, draws, |x| (family.log_interval(lo, x, params) - whole).exp(), context);
}

#[test]
fn truncated_draws_follow_the_cdf_in_both_far_tails() {
    let mut faults = Faults::default();

    for Row { family, params, x, want } in rows() {
        let (ends, ln_mass) =
            if want[1] < want[2] { ((f64::NEG_INFINITY, x), want[1]) } else { ((x, f64::INFINITY), want[2]) };
        // Left out: tails narrower than their own rounding, or reaching below the least number.
        if ln_mass > -1e8 && !(family == Family::Gamma && x < 1e-150) {
            check_between(&mut faults, family, &params, ends, 300);
        }
    }
    check_between(&mut faults, Family::Gamma, &[2.5, 3.0], (0.9, 1.3), 20_000);
    check_between(&mut faults, Family::Poisson, &[3.5], (5.5, 9.0), 20_000);
    for ends in [(-0.5, 1.0), (-1.0, 3.0), (0.2, 4.0), (0.6, 2.0), (-9.1, -9.0), (1.0, f64::INFINITY)] {
        check_between(&mut faults, Family::Normal, &[0.0, 1.0], ends, 50_000);
    }
    assert!(Family::Poisson.draw_between(1.2, 1.8, &[3.0], &mut rng(1, 0)).is_nan());
}

#[test]
fn a_normal_cut_far_from_its_mean_is_exponential() {
    let (mut faults, mut rng) = (Faults::default(), rng(3, 0));
    for (side, width) in [(1.0, f64::INFINITY), (-1.0, f64::INFINITY), (1.0, 0.5), (-1.0, 3.0)] {
        let (lo, hi) = if side > 0.0 { (0.0, width) } else { (-width, 0.0) };
        let draws = (0..20_000).map(|_| side * Family::Normal.draw_between(lo, hi, &[-side * 1e30, 1e-30], &mut rng));
        check_cdf(&mut faults, draws.collect(), |x| (-x).exp_m1() / (-width).exp_m1(), (side, width));
    }
}

#[test]
fn tiny_shapes_do_not_underflow() {
    let (mut faults, mut rng) = (Faults::default(), rng(3, 0));
    let draws = (0..20_000).map(|_| draw::ln_gamma_variate(0.001, &mut rng)).collect();
    check_cdf(&mut faults, draws, |ln_x| (0.001 * ln_x - polya_math::ln_factorial(0.001)).exp(), "gamma");
    for _ in 0..1000 {
        let mut shares = [0.0; 3];
        draw::dirichlet(&[0.001, 0.0, 0.001], &mut shares, &mut rng);
        assert!(shares[0] > 0.0 && shares[1] == 0.0 && (shares[0] + shares[2] - 1.0).abs() < 1e-15);
        let share = draw::beta(0.001, 0.001, &mut rng);
        assert!(share > 0.0 && share < 1.0 && draw::gamma(0.001, &mut rng) > 0.0);
    }
}

#[test]
fn each_seed_and_stream_has_its_own_draws() {
    let mut firsts: Vec<f64> = (0..2500).map(|i| draw::uniform(&mut rng(i / 50, i % 50))).collect();
    check_cdf(&mut Faults::default(), firsts.clone(), |x| x, "first draws");
    firsts.sort_by(f64::total_cmp);
    assert!(firsts.is_sorted_by(|a, b| a < b));
}

/// A fault in a rejection sampler's constants moves single masses, which a cdf would hide.
#[test]
fn rejection_samplers_give_each_count_its_mass() {
    use Family::{Binomial, Poisson};
    const DRAWS: u32 = 2_000_000;
    let (mut faults, mut rng) = (Faults::default(), rng(8, 0));
    let laws: [(Family, &[f64]); 5] = [
        (Poisson, &[10.0]),
        (Poisson, &[47.3]),
        (Binomial, &[0.5, 20.0]),
        (Binomial, &[0.011, 1000.0]),
        (Binomial, &[0.7, 90.0]),
    ];
    for (family, params) in laws {
        let mut counts = [0.0; 128];
        (0..DRAWS).for_each(|_| counts[family.draw(params, &mut rng) as usize] += 1.0);
        for (k, count) in counts.into_iter().enumerate() {
            let expected = f64::from(DRAWS) * family.log_density(k as f64, params).exp();
            faults.near(count, expected, 5.0 * expected.sqrt() + 4.0, (family, params, k));
        }
    }
}
