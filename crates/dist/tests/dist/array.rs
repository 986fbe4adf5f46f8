use crate::{Faults, check_slope, family_named, numbers};
use polya_dist::{ArrayFamily, car_components, draw_mv_normal_given, rng};

/// A triangle, a pair and an island: rank 3 and a sum of squares of 8.75. JAGS has no `car.normal`.
const MAP: &str = "car.normal | -10.4670948287741 | 1 -1 0 0.5 -0.5 0 | 2 3 1 3 1 2 5 4 | 1 2 1 0.5 2 0.5 2.25 2.25 | 2 2 2 1 1 0 | 2";

/// Each line's name, log density, and value followed by the parameters.
fn lines() -> impl Iterator<Item = (&'static str, f64, Vec<Vec<f64>>)> {
    include_str!("jags.txt").lines().chain([MAP]).map(|line| {
        let mut fields = line.split(" | ");
        (fields.next().unwrap(), numbers(fields.next().unwrap())[0], fields.map(numbers).collect())
    })
}

fn cases() -> impl Iterator<Item = (ArrayFamily, f64, Vec<Vec<f64>>)> {
    let named = |name| ArrayFamily::ALL.into_iter().find(|family| family.name() == name);
    lines().filter_map(move |(name, want, arrays)| Some((named(name)?, want, arrays)))
}

fn params(arrays: &[Vec<f64>]) -> Vec<&[f64]> {
    arrays[1..].iter().map(Vec::as_slice).collect()
}

#[test]
fn densities_match_jags() {
    let mut faults = Faults::default();
    for (name, want, arrays) in lines() {
        if let Some(family) = family_named(name) {
            faults.near(family.log_density(arrays[0][0], &arrays[1..].concat()), want, 1e-9, family);
        }
    }
    // JAGS leaves out the scaled Wishart's constant; the test of scores below checks ours.
    let mut constant = None;
    for (family, want, arrays) in cases() {
        let got = family.log_density(&arrays[0], &params(&arrays));
        let offset = if family == ArrayFamily::ScaledWishart { *constant.get_or_insert(got - want) } else { 0.0 };
        faults.near(got, want + offset, 1e-11, family);
        let lengths: Vec<usize> = arrays[1..].iter().map(Vec::len).collect();
        assert_eq!(family.value_dims(&lengths).unwrap().iter().product::<usize>(), arrays[0].len());
        assert_eq!(family.check(&params(&arrays)), Ok(()));
    }
    faults.require(ArrayFamily::ALL.iter().all(|&family| cases().any(|case| case.0 == family)), "a family is missing");
    let alone = ArrayFamily::ScaledWishart.log_density(&[1.3], &[&[2.0], &[5.0]]);
    faults.near(alone, polya_dist::Family::ScaledGamma.log_density(1.3, &[2.0, 5.0]), 1e-12, "one by one");
}

/// A move that keeps the arrays valid: cells of their concatenation, each with its speed.
type Direction = Vec<(usize, f64)>;

/// The moves of array `which`: the value for 0, then each parameter.
fn directions(family: ArrayFamily, arrays: &[Vec<f64>], which: usize) -> Vec<Direction> {
    use ArrayFamily::*;
    let (start, len) = (arrays[..which].concat().len(), arrays[which].len());
    let n = len.isqrt();
    let direction = |cell: usize| match (family, which) {
        (_, 0) if family.is_discrete() => vec![],
        (Multinomial | Sample | RandomWalk1, 2) | (MultiState, 1) | (CarNormal, 1 | 3) => vec![],
        (Dirichlet, 0) => vec![(cell, 1.0), ((cell + 1) % len, -1.0)],
        (MultiState, 3) => vec![(cell, 1.0), (cell % n * (n + 1), -1.0)],
        _ if len == 9 => vec![(cell, 1.0), (cell / n + cell % n * n, 1.0)],
        _ => vec![(cell, 1.0)],
    };
    (0..len).map(|cell| direction(cell).into_iter().map(|(cell, speed)| (start + cell, speed)).collect()).collect()
}

fn along(direction: &Direction, gradient: &[f64]) -> f64 {
    direction.iter().map(|&(cell, speed)| speed * gradient[cell]).sum()
}

#[test]
fn gradients_match_differences() {
    let mut faults = Faults::default();
    for (family, _, arrays) in cases() {
        let mut gradient = vec![f64::NAN; arrays.concat().len()];
        family.log_density_gradient(&arrays[0], &params(&arrays), &mut gradient);
        for direction in (0..arrays.len()).flat_map(|which| directions(family, &arrays, which)) {
            let moved = |step: f64| {
                let mut arrays = arrays.clone();
                for &(cell, speed) in &direction {
                    *arrays.iter_mut().flatten().nth(cell).unwrap() += speed * step;
                }
                family.log_density(&arrays[0], &params(&arrays))
            };
            check_slope(&mut faults, along(&direction, &gradient), moved, 1e-4, (family, &direction));
        }
    }
}

/// Requires a mean within five standard errors.
fn check_mean(faults: &mut Faults, values: impl Iterator<Item = f64>, want: f64, context: impl std::fmt::Debug) {
    let (n, sum, squares) = values.fold((0.0, 0.0, 0.0), |(n, sum, squares), x| (n + 1.0, sum + x, squares + x * x));
    let error = f64::sqrt((squares / n - f64::powi(sum / n, 2)).abs() / n);
    faults.near(sum / n, want, 5.0 * error + 1e-12, context);
}

/// If draws follow the density, its derivative by each parameter has mean zero.
#[test]
fn scores_of_draws_have_mean_zero() {
    let (mut faults, mut rng) = (Faults::default(), rng(5, 0));
    for (family, _, arrays) in cases() {
        let (params, mut x) = (params(&arrays), arrays[0].clone());
        let score = |_| {
            let mut gradient = arrays.concat();
            family.draw(&params, &mut x, &mut rng);
            assert!(family.log_density_gradient(&x, &params, &mut gradient).is_finite(), "{family:?} {x:?}");
            gradient
        };
        let scores: Vec<Vec<f64>> = (0..20_000).map(score).collect();
        // The CAR density's constant leaves out the weights.
        for which in (1..arrays.len()).filter(|&which| (family, which) != (ArrayFamily::CarNormal, 2)) {
            for direction in directions(family, &arrays, which) {
                check_mean(&mut faults, scores.iter().map(|score| along(&direction, score)), 0.0, (family, &direction));
            }
        }
    }
}

#[test]
fn missing_cells_are_drawn_given_the_others() {
    let (mut faults, mut rng) = (Faults::default(), rng(6, 0));
    // The missing block is [2 -1; -1 1], whose inverse is [1 1; 1 2]; the known cell pulls by (1, 0.5).
    let precision = [2.0, 0.5, -1.0, 0.5, 3.0, 0.25, -1.0, 0.25, 1.0];
    let draw = |_| {
        let mut x = [f64::NAN, 4.0, f64::NAN];
        draw_mv_normal_given(&[1.0, 2.0, 3.0], &precision, &mut x, &mut rng);
        [x[0] - (1.0 - 1.5), x[1] - 4.0, x[2] - (3.0 - 2.0)]
    };
    let gaps: Vec<[f64; 3]> = (0..20_000).map(draw).collect();
    for (i, j, covariance) in [(0, 0, 1.0), (1, 1, 0.0), (2, 0, 1.0), (2, 2, 2.0)] {
        check_mean(&mut faults, gaps.iter().map(|gap| gap[i]), 0.0, i);
        check_mean(&mut faults, gaps.iter().map(|gap| gap[i] * gap[j]), covariance, (i, j));
    }
}

#[test]
fn each_component_of_a_map_sums_to_zero() {
    let (family, _, arrays) = cases().last().unwrap();
    assert_eq!(car_components(&arrays[1], &arrays[3]), [0, 0, 0, 1, 1, 2]);
    let mut x = [0.0; 6];
    family.draw(&params(&arrays), &mut x, &mut rng(7, 0));
    assert!((x[0] + x[1] + x[2]).abs() < 1e-12 && (x[3] + x[4]).abs() < 1e-12 && x[5] == 0.0);
}

#[test]
fn bad_parameters_and_values_are_refused() {
    use ArrayFamily::*;
    for (family, _, arrays) in cases() {
        for which in 1..arrays.len() {
            let mut arrays = arrays.clone();
            arrays[which][0] = f64::NAN;
            assert_eq!(family.check(&params(&arrays)).unwrap_err().index, which - 1, "{family:?}");
            assert_eq!(family.log_density(&arrays[0], &params(&arrays)), f64::NEG_INFINITY);
        }
    }
    assert!(CarNormal.check(&[&[2.0], &[1.0], &[1.0, 0.0], &[1.0]]).unwrap_err().requirement.starts_with("symmetric"));
    assert_eq!(
        MvNormal.value_dims(&[3, 4]).unwrap_err(),
        "`precision` of dmnorm must be 3 by 3, to match `mean`, but has length 4"
    );
    for x in [0.0, 1.5, 2.0, 3.0] {
        assert_eq!(Categorical.log_density(&[x], &[&[1.0, 0.0]]), f64::NEG_INFINITY);
    }
    assert_eq!(Dirichlet.log_density(&[0.2, 0.7], &[&[1.0, 1.0]]), f64::NEG_INFINITY);
    assert_eq!(Dirichlet.log_density(&[0.3, 0.0, 0.7], &[&[1.0, 0.0, 1.0]]), 0.0);
    assert_eq!(Multinomial.log_density(&[0.0, 0.0], &[&[0.0, 0.0], &[0.0]]), 0.0);
}
