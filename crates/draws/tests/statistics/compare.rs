use polya_draws::{Criteria, Observation, Pointwise, WarningKind, rank};

use crate::*;

const Y: [f64; 8] = [-1.2, -0.4, 0.0, 0.3, 0.9, 1.7, 2.5, 7.0];

/// Gives the observations in two pieces.
fn fit(spread: f64, phi: f64, seed: u64) -> Criteria {
    let means = chains(4, 500, phi, seed);
    let mut pointwise = Pointwise::new();
    for piece in Y.chunks(5) {
        let row = |mu: &f64| piece.iter().map(|y| -(y - spread * mu).powi(2) / 2.0).collect::<Vec<_>>();
        let rows: Chains = means.iter().map(|chain| chain.iter().flat_map(row).collect()).collect();
        pointwise.add_rows(&rows, piece.len());
    }
    pointwise.finish()
}

#[test]
fn criteria_match_loo() {
    let wide = fit(0.7, 0.8, 21);
    let each = |figure: fn(&Observation) -> f64| wide.observations.iter().map(figure).collect::<Vec<_>>();
    assert_matches_r("r_eff", &each(|one| one.r_eff));
    assert_matches_r("pareto_k", &each(|one| one.pareto_k));
    assert_matches_r("elpd_loo", &each(|one| one.elpd_loo));
    let totals = [wide.elpd_loo, wide.p_loo, wide.elpd_waic, wide.p_waic].map(|total| [total.value, total.se]);
    assert_matches_r("totals", &[totals.as_flattened(), &[wide.dic()]].concat());

    let warnings = wide.warnings(|i| format!("y[{}]", i + 1));
    assert!(warnings[0].kind == WarningKind::HighParetoK && warnings[0].message.contains("worst `y[8]`"));
}

#[test]
fn differences_match_loo() {
    let ranked = rank(&[fit(0.7, 0.8, 21), fit(0.2, 0.0, 22)]).unwrap();
    assert_eq!((ranked[0].fit, ranked[0].loo_difference.value), (1, 0.0));
    let (loo, waic) = (ranked[1].loo_difference, ranked[1].waic_difference);
    assert_matches_r("differences", &[loo.value, loo.se, waic.value, waic.se]);
    assert!(rank(&[fit(0.2, 0.0, 22), Pointwise::new().finish()]).is_err());
}

#[test]
fn a_constant_likelihood_is_exact_and_an_impossible_one_is_flagged() {
    let mut pointwise = Pointwise::new();
    pointwise.add(&[[-1.5; 100]]);
    pointwise.add(&[[f64::NEG_INFINITY; 100]]);
    let criteria = pointwise.finish();
    assert!((criteria.observations[0].elpd_loo + 1.5).abs() < 1e-12);
    assert_eq!(criteria.unreliable(), [1]);
}

#[test]
fn rows_give_the_figures_of_their_columns() {
    const WIDTH: usize = 11;
    let rows = chains(2, WIDTH * 40, 0.0, 1);
    let (mut by_rows, mut by_columns) = (Pointwise::new(), Pointwise::new());
    by_rows.add_rows(&rows, WIDTH);
    for column in 0..WIDTH {
        let draws: Chains =
            rows.iter().map(|chain| chain.iter().copied().skip(column).step_by(WIDTH).collect()).collect();
        by_columns.add(&draws);
    }
    let figures = |pointwise: Pointwise| pointwise.finish().observations.iter().map(|one| one.lpd).collect::<Vec<_>>();
    assert_eq!(figures(by_rows), figures(by_columns));
}
