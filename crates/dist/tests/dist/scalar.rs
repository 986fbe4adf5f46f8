use crate::{Faults, Row, check_slope, rows};
use polya_dist::Family;

const INF: f64 = f64::INFINITY;

#[test]
fn every_proper_family_matches_r() {
    let mut faults = Faults::default();
    for row @ Row { family, params, x, want } in &rows().collect::<Vec<_>>() {
        faults.near(family.log_density(*x, params), want[0], 1e-11 * want[0].abs().max(1.0), row);
        faults.near(family.log_cdf(*x, params), want[1], 1e-9 * want[1].abs() + 1e-300, row);
        faults.near(family.log_survival(*x, params), want[2], 1e-9 * want[2].abs() + 1e-300, row);
    }
    for family in Family::ALL {
        faults.require(family == Family::Flat || rows().any(|row| row.family == family), family);
    }
}

#[test]
fn quantiles_undo_the_cdf() {
    let mut faults = Faults::default();
    for row in rows().filter(|row| row.want[1] > -700.0 && row.want[2] > -12.0) {
        let p = row.want[1].exp() * if row.family.is_discrete() { 1.0 - 1e-9 } else { 1.0 };
        faults.near(row.family.quantile(p, &row.params), row.x, 1e-9 * row.x.abs(), &row);
    }
    assert_eq!(Family::Binomial.quantile(0.5, &[0.5, 3.0]), 1.0);
    assert_eq!([0.0, 1.0].map(|p| Family::Pareto.quantile(p, &[3.0, 2.0])), [2.0, INF]);
}

/// Checks a gradient by `points`, then by the parameters.
fn check_gradient(faults: &mut Faults, row: &Row, points: &[f64], gradient: &[f64], f: impl Fn(&[f64]) -> f64) {
    let at = [points, &row.params].concat();
    for (i, &got) in gradient.iter().enumerate() {
        let is_whole = match i.checked_sub(points.len()) {
            Some(index) => row.family.check_parameter(index, 0.5).is_err(),
            None => row.family.is_discrete(),
        };
        if is_whole || at[i].is_infinite() {
            faults.near(got, 0.0, 0.0, (row, i));
        } else {
            let moved = |step: f64| {
                let mut at = at.clone();
                at[i] += step;
                f(&at)
            };
            check_slope(faults, got, moved, 2e-6 * if at[i] == 0.0 { 1.0 } else { at[i].abs() }, (row, points, i));
        }
    }
}

#[test]
fn density_gradients_match_differences() {
    let mut faults = Faults::default();
    for row in rows() {
        let mut gradient = vec![f64::NAN; 1 + row.params.len()];
        let value = row.family.log_density_gradient(row.x, &row.params, &mut gradient);
        assert_eq!(value, row.family.log_density(row.x, &row.params));
        check_gradient(&mut faults, &row, &[row.x], &gradient, |at| row.family.log_density(at[0], &at[1..]));
    }
}

#[test]
fn intervals_match_the_tails_and_their_gradients_match_differences() {
    let (mut faults, rows) = (Faults::default(), rows().collect::<Vec<_>>());
    for (i, row) in rows.iter().enumerate() {
        let mut intervals = vec![(-INF, row.x, row.want[1]), (row.x, INF, row.want[2])];
        if let Some(next) = rows.get(i + 1).filter(|next| next.family == row.family && next.params == row.params) {
            let (outer, inner) =
                if next.want[1] < row.want[2] { (next.want[1], row.want[1]) } else { (row.want[2], next.want[2]) };
            intervals.push((row.x, next.x, polya_math::ln_sub_exp(outer, inner)));
        }
        for (lo, hi, want) in intervals {
            let mut gradient = vec![f64::NAN; 2 + row.params.len()];
            let value = row.family.log_interval_gradient(lo, hi, &row.params, &mut gradient);
            faults.near(value, want, 1e-9 * want.abs().max(1.0), (row, lo, hi));
            // The gradient is a ratio taken in logs, so its relative error is about 1e-15 of `value`.
            if value > -1e8 {
                check_gradient(&mut faults, row, &[lo, hi], &gradient, |at| {
                    row.family.log_interval(at[0], at[1], &at[2..])
                });
            }
        }
    }
}

#[test]
fn a_narrow_interval_is_its_density_times_its_width() {
    let (width, params) = (2f64.powi(-45), [2.5, 3.0]);
    let want = Family::Gamma.log_density(1.0, &params) + width.ln();
    assert!((Family::Gamma.log_interval(1.0, 1.0 + width, &params) - want).abs() < 1e-12);
}

#[test]
fn degenerate_parameters_put_all_mass_on_one_value() {
    use Family::*;
    let cases: [(Family, &[f64], f64); 11] = [
        (Bernoulli, &[0.0], 0.0),
        (Bernoulli, &[1.0], 1.0),
        (Poisson, &[0.0], 0.0),
        (Binomial, &[0.4, 0.0], 0.0),
        (Binomial, &[0.0, 5.0], 0.0),
        (Binomial, &[1.0, 5000.0], 5000.0),
        (NegativeBinomial, &[1.0, 2.0], 0.0),
        (NegativeBinomial, &[0.5, 0.0], 0.0),
        (BetaBinomial, &[1.0, 2.0, 0.0], 0.0),
        (Geometric, &[1.0], 1.0),
        (Hypergeometric, &[3.0, 4.0, 7.0, 2.0], 3.0),
    ];
    for (family, params, x) in cases {
        let mut gradient = [0.0; 6];
        assert_eq!(family.log_density_gradient(x, params, &mut gradient), 0.0, "{family:?}");
        assert!(gradient.iter().all(|slope| slope.is_finite()), "{family:?}");
        assert_eq!([x - 1.0, x + 1.0].map(|x| family.log_density(x, params)), [-INF; 2], "{family:?}");
        assert_eq!(family.log_interval_gradient(x - 2.0, x + 1.0, params, &mut gradient), 0.0, "{family:?}");
        assert!(gradient.iter().all(|slope| slope.is_finite()), "{family:?}");
        let draw = family.draw(params, &mut polya_dist::rng(1, 0));
        assert_eq!([draw, family.typical(params), family.quantile(0.3, params)], [x; 3], "{family:?}");
    }
}

#[test]
fn unknown_parameters_widen_the_support_and_fail_the_check() {
    for Row { family, params, .. } in rows() {
        let known = family.support(&params);
        for index in 0..params.len() {
            let mut params = params.clone();
            params[index] = f64::NAN;
            let wide = family.support(&params);
            assert!(wide.0 <= known.0 && wide.1 >= known.1, "{family:?} {params:?}");
            assert_eq!(family.check(&params).unwrap_err().index, index);
            assert_eq!(family.log_density(1.0, &params), -INF);
        }
    }
    assert_eq!(Family::Uniform.support(&[0.0, f64::NAN]), (0.0, INF));
    assert_eq!(Family::Uniform.check(&[1.0, 1.0]).unwrap_err().index, 1);
    assert_eq!(Family::Poisson.log_density(1.5, &[2.0]), -INF);
}
