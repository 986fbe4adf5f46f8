mod compare;
mod summary;
mod warnings;

type Chains = Vec<Vec<f64>>;

/// Draws are rounded to this grid so that they equal R's to the last bit, on which ties between ranks depend.
const GRID: f64 = (1 << 24) as f64;

/// Autoregressive chains of unit variance, the same as those of reference.R.
fn chains(count: usize, length: usize, phi: f64, mut seed: u64) -> Chains {
    let mut chain = || {
        let mut x = 0.0;
        let step = |_| {
            seed = seed * 48271 % 2147483647;
            x = polya_math::probit(seed as f64 / 2147483647.0) * (1.0 - phi * phi).sqrt() + phi * x;
            (x * GRID).round() / GRID
        };
        (0..length).map(step).collect()
    };
    (0..count).map(|_| chain()).collect()
}

/// Applies `change` to each draw, given its chain.
fn mapped(chains: &Chains, change: impl Fn(usize, f64) -> f64) -> Chains {
    chains.iter().enumerate().map(|(c, chain)| chain.iter().map(|&x| change(c, x)).collect()).collect()
}

#[track_caller]
fn assert_matches_r(name: &str, ours: &[f64]) {
    let line =
        include_str!("reference.txt").lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).unwrap();
    let theirs: Vec<f64> = line.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-8 * b.abs() || (a.is_nan() && b.is_nan());
    assert!(
        ours.len() == theirs.len() && ours.iter().zip(&theirs).all(agree),
        "{name}\n ours {ours:?}\n R's  {theirs:?}"
    );
}
