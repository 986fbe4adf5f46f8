use polya_draws::WarningKind::*;
use polya_draws::{Sampling, Summariser, Warning, WarningKind, diagnose};

use crate::*;

const SAMPLING: Sampling = Sampling { chains: 4, draws: 1000, divergences: 0, depth_limits: 0 };

fn warnings(elements: &[Chains], sampling: Sampling) -> Vec<Warning> {
    let names: Vec<String> = (1..=elements.len()).map(|i| format!("mu[{i}]")).collect();
    let mut summariser = Summariser::new();
    diagnose(&names, &elements.iter().map(|draws| summariser.summarise(draws)).collect::<Vec<_>>(), sampling)
}

fn kinds(elements: &[Chains], sampling: Sampling) -> Vec<WarningKind> {
    warnings(elements, sampling).iter().map(|warning| warning.kind).collect()
}

fn around(means: [f64; 4], seed: u64) -> Chains {
    mapped(&chains(4, 1000, 0.3, seed), |c, x| means[c] + x)
}

#[test]
fn a_good_run_of_many_elements_earns_none() {
    let mut elements: Vec<Chains> = (1..300).map(|seed| chains(4, 1000, 0.6, seed * 7919)).collect();
    elements.push(vec![vec![1.0; 1000]; 4]);
    assert_eq!(warnings(&elements, SAMPLING), []);
}

#[test]
fn slow_mixing_is_not_taken_for_modes() {
    for seed in 1..30 {
        assert_eq!(kinds(&[chains(4, 1000, 0.999, seed * 7919)], SAMPLING), [HighRhat, LowEss]);
    }
    let found = warnings(&[chains(4, 1000, 0.0, 1), chains(4, 1000, 0.99, 3)], SAMPLING);
    assert!(found[1].message.starts_with("4000 draws of `mu[2]` are worth only"), "{found:?}");
}

#[test]
fn swapped_components_are_told_from_other_modes() {
    let low = around([0.0, 8.0, 0.0, 0.0], 1);
    assert_eq!(kinds(&[low.clone(), around([8.0, 0.0, 8.0, 8.0], 2)], SAMPLING), [LabelSwitching]);
    assert_eq!(kinds(&[low.clone(), around([20.0, 30.0, 20.0, 20.0], 2)], SAMPLING), [SeparateModes]);
    assert_eq!(kinds(&[low], SAMPLING), [SeparateModes]);
}

#[test]
fn trouble_in_the_sampler_is_passed_on() {
    assert_eq!(kinds(&[], Sampling { divergences: 1, depth_limits: 400, ..SAMPLING }), [Divergences, TreeDepth]);
    assert_eq!(kinds(&[vec![vec![f64::NAN]]], Sampling { draws: 1, ..SAMPLING }), [NotFinite, FewDraws]);
}
