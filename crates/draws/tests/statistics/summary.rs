use polya_draws::{Summariser, Summary};

use crate::*;

fn figures(summary: &Summary) -> Vec<f64> {
    [
        &[summary.mean, summary.sd, summary.mcse][..],
        &summary.quantiles,
        &[summary.ess_bulk, summary.ess_tail, summary.rhat],
    ]
    .concat()
}

#[test]
fn figures_match_posterior() {
    let mut summariser = Summariser::new();
    for (name, draws) in [
        ("independent", chains(4, 500, 0.0, 1)),
        ("antithetic", chains(4, 500, -0.7, 2)),
        ("slow", chains(4, 1000, 0.99, 3)),
        ("odd", chains(3, 333, 0.5, 4)),
        ("single", chains(1, 401, 0.6, 5)),
        ("short", chains(2, 7, 0.2, 6)),
        ("skewed", mapped(&chains(4, 250, 0.4, 7), |_, x| ((5.0 * x).exp() * GRID).round())),
        ("counts", mapped(&chains(4, 300, 0.7, 8), |_, x| (2.0 * x).floor())),
        ("binary", mapped(&chains(4, 300, 0.7, 9), |_, x| f64::from(x > 0.5))),
        ("unequal_scales", mapped(&chains(4, 400, 0.1, 11), |c, x| if c == 3 { 3.0 * x } else { x })),
    ] {
        assert_matches_r(name, &figures(&summariser.summarise(&draws)));
    }
}

#[test]
fn draws_that_differ_only_in_their_last_bits_keep_their_ranks() {
    let steps = mapped(&chains(4, 200, 0.3, 10), |_, x| (100.0 * x).round());
    let plain = Summariser::new().summarise(&steps);
    let crowded = Summariser::new().summarise(&mapped(&steps, |_, x| 1.5 + x * f64::EPSILON));
    assert_eq!(crowded.ess_bulk, plain.ess_bulk);
}

#[test]
fn degenerate_draws_give_what_can_be_given() {
    let mut summariser = Summariser::new();
    let constant = summariser.summarise(&[[0.1; 50]; 2]);
    assert_eq!((constant.mean, constant.sd, constant.mcse, constant.median()), (0.1, 0.0, 0.0, 0.1));
    assert!(constant.rhat.is_nan() && constant.ess().is_nan());

    let lone = summariser.summarise(&[[3.0]]);
    assert!(lone.mean == 3.0 && lone.sd.is_nan());
    let pair = summariser.summarise(&[[1.0], [3.0]]);
    assert!(pair.mean == 2.0 && pair.sd == 2_f64.sqrt() && pair.rhat.is_nan());
    assert!(summariser.summarise(&[[0.0; 0]]).mean.is_nan());
    assert!(figures(&summariser.summarise(&[[1.0, f64::NAN, 2.0]])).iter().all(|x| x.is_nan()));
    assert_eq!(summariser.summarise(&[[0.1; 50], [0.2; 50]]).rhat, f64::INFINITY);

    let mut draws = chains(2, 200, 0.0, 1);
    draws[0][0] = f64::INFINITY;
    let overflowed = summariser.summarise(&draws);
    assert!(overflowed.mean == f64::INFINITY && overflowed.median().abs() < 0.3 && overflowed.rhat < 1.05);
}

#[test]
fn every_draw_of_unequal_chains_counts() {
    let summary = Summariser::new().summarise(&[&[1.0, 2.0, 3.0, 4.0][..], &[], &[5.0, 6.0, 7.0, 8.0, 9.0]]);
    assert_eq!((summary.mean, summary.median()), (5.0, 5.0));
}

#[test]
fn whole_numbers_get_a_bin_each() {
    let summary = Summariser::new().summarise(&[[0.0, 0.0, 0.0, 1.0, 3.0]]);
    assert_eq!(summary.histogram[..5], [255, 85, 0, 85, 0]);
}
