//! Elimination against a sum over every state, and against closed forms at scale.

use polya_dist::{Rng, draw, rng};
use polya_numeric::elimination::{Factors, Impossible, Schedule, Semiring, Workspace};

const ZERO: f64 = f64::NEG_INFINITY;

#[derive(Debug, Default)]
struct Field {
    cardinalities: Vec<u32>,
    factors: Vec<(Vec<u32>, usize)>,
    values: Vec<f64>,
}

fn below(rng: &mut Rng, count: usize) -> usize {
    (draw::uniform(rng) * count as f64) as usize
}

fn log_sum_exp(logs: &[f64]) -> f64 {
    let most = logs.iter().copied().fold(f64::MIN, f64::max);
    most + logs.iter().map(|log| (log - most).exp()).sum::<f64>().ln()
}

struct Logs;

impl Semiring for Logs {
    type Value = f64;

    fn product(&mut self, factors: &[f64]) -> f64 {
        factors.iter().sum()
    }

    fn sum(&mut self, terms: &[f64]) -> f64 {
        log_sum_exp(terms)
    }
}

impl Field {
    fn add(&mut self, scope: &[u32], table: &[f64]) {
        self.factors.push((scope.to_vec(), self.values.len()));
        self.values.extend(table);
    }

    /// Chains, trees and loops, with shared tables, repeated variables, constants and zeros.
    fn generated(rng: &mut Rng) -> Self {
        let mut field = Self::default();
        let common = [None, None, Some(2), Some(3), Some(4), Some(9)][below(rng, 6)];
        let room = 2 + below(rng, 1500) as u32;
        while field.cardinalities.iter().product::<u32>() < room / 4 + 1 || field.cardinalities.is_empty() {
            field.cardinalities.push(common.unwrap_or([1, 2, 2, 3, 4, 5, 8, 11][below(rng, 8)]));
        }
        let count = field.cardinalities.len();
        let (scale, zeros) = ([1.0, 1.0, 60.0, 400.0][below(rng, 4)], [0.0, 0.0, 0.1, 0.4][below(rng, 4)]);
        let mut scopes: Vec<Vec<u32>> = (1..count as u32).map(|v| vec![v - 1, v]).collect();
        scopes.retain(|_| draw::uniform(rng) < 0.7);
        let most_arity = 1 + below(rng, 3);
        for _ in 0..below(rng, 2 * count + 2) {
            let arity = below(rng, most_arity + 1).max(below(rng, 2));
            scopes.push((0..arity).map(|_| below(rng, count) as u32).collect());
        }
        for scope in scopes {
            let size = scope.iter().map(|&v| field.cardinalities[v as usize] as usize).product();
            if size <= field.values.len() && draw::uniform(rng) < 0.4 {
                field.factors.push((scope, 0));
            } else {
                let entry = |_| if draw::uniform(rng) < zeros { ZERO } else { scale * draw::normal(rng) };
                field.add(&scope, &(0..size).map(entry).collect::<Vec<_>>());
            }
        }
        field
    }

    fn schedule(&self, limit: usize) -> Result<Schedule, polya_numeric::elimination::TooWide> {
        let mut factors = Factors::new();
        self.factors.iter().for_each(|(scope, offset)| factors.push(scope, *offset));
        Schedule::new(&self.cardinalities, &factors, limit)
    }

    fn index(&self, scope: impl DoubleEndedIterator<Item = u32>, states: &[u32]) -> usize {
        scope.rev().fold(0, |index, v| index * self.cardinalities[v as usize] + states[v as usize]) as usize
    }

    fn places<'a>(&'a self, states: &'a [u32]) -> impl Iterator<Item = usize> + 'a {
        self.factors.iter().map(|(scope, offset)| offset + self.index(scope.iter().copied(), states))
    }

    fn score(&self, states: &[u32]) -> f64 {
        self.places(states).map(|place| self.values[place]).sum()
    }

    fn all_states(&self) -> Vec<Vec<u32>> {
        let digits = |mut index: u32| self.cardinalities.iter().map(|k| (index % k, index /= k).0).collect();
        (0..self.cardinalities.iter().product()).map(digits).collect()
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * (1.0 + expected.abs()), "{found} is not {expected}");
}

#[test]
fn generated_fields_equal_brute_force() {
    let (work, mut impossible) = (&mut Workspace::new(), 0);
    for seed in 0..1500 {
        let field = Field::generated(&mut rng(seed, 0));
        let (schedule, values) = (field.schedule(1 << 20).unwrap(), &field.values);
        let all = field.all_states();
        let scores: Vec<f64> = all.iter().map(|states| field.score(states)).collect();
        let log_sum = log_sum_exp(&scores);
        let (mut states, mut gradient) = (all[0].clone(), vec![1.0; values.len()]);
        let symbolic: f64 = schedule.eliminate(values, &mut Logs).iter().sum();
        if log_sum == ZERO {
            impossible += 1;
            assert_eq!(symbolic, ZERO);
            assert!(schedule.log_sum(values, work).is_err());
            assert!(schedule.marginals(values, &mut gradient, work).is_err());
            assert!(schedule.sample(values, &mut states, work, &mut rng(0, 0)).is_err());
            assert!(schedule.best(values, &mut states, work).is_err());
            continue;
        }
        assert_close(symbolic, log_sum);
        assert_close(schedule.log_sum(values, work).unwrap(), log_sum);
        assert_close(schedule.marginals(values, &mut gradient, work).unwrap(), log_sum);
        let mut expected = vec![1.0; values.len()];
        for (states, score) in all.iter().zip(&scores) {
            field.places(states).for_each(|place| expected[place] += (score - log_sum).exp());
        }
        gradient.iter().zip(&expected).for_each(|(&found, &expected)| assert_close(found, expected));
        let best = scores.iter().copied().fold(ZERO, f64::max);
        assert_close(schedule.best(values, &mut states, work).unwrap(), best);
        assert_close(field.score(&states), best);
    }
    assert!((30..500).contains(&impossible), "{impossible} fields were impossible");
}

#[test]
fn draws_have_the_joint_distribution() {
    const DRAWS: f64 = 2000.0;
    let work = &mut Workspace::new();
    let (mut chi_square, mut freedom) = (0.0, 0.0);
    for seed in 0..200 {
        let rng = &mut rng(seed, 1);
        let field = Field::generated(rng);
        let schedule = field.schedule(1 << 20).unwrap();
        let Ok(log_sum) = schedule.log_sum(&field.values, work) else { continue };
        let all = field.all_states();
        let (mut counts, mut states) = (vec![0.0; all.len()], all[0].clone());
        for _ in 0..DRAWS as usize {
            schedule.sample(&field.values, &mut states, work, rng).unwrap();
            counts[field.index(0..states.len() as u32, &states)] += 1.0;
        }
        for (states, count) in all.iter().zip(counts) {
            let p = (field.score(states) - log_sum).exp();
            assert!(p > 1e-12 || count == 0.0, "seed {seed}: drew {states:?}, of probability {p}");
            if (5.0..DRAWS / 2.0).contains(&(DRAWS * p)) {
                chi_square += (count - DRAWS * p).powi(2) / (DRAWS * p * (1.0 - p));
                freedom += 1.0;
            }
        }
    }
    assert!(
        freedom > 2000.0 && (chi_square - freedom).abs() < 5.0 * (2.0 * freedom).sqrt(),
        "{chi_square} on {freedom}"
    );
}

/// A chain that never changes state, whose evidence is `first` for one half and `second` after.
fn frozen_chain(states: usize, half: u32, first: f64, second: f64) -> Field {
    let mut field = Field { cardinalities: vec![states as u32; 2 * half as usize], ..Field::default() };
    field.values = (0..states * states).map(|at| if at % (states + 1) == 0 { 0.0 } else { ZERO }).collect();
    for t in 0..2 * half {
        let mut table = vec![0.0; states];
        table[0] = if t < half { first } else { second };
        field.add(&[t], &table);
        field.factors.extend((t > 0).then(|| (vec![t - 1, t], 0)));
    }
    field
}

#[test]
fn a_state_that_underflows_can_still_win() {
    let work = &mut Workspace::new();
    for states in [2, 3, 6] {
        let field = frozen_chain(states, 1000, -2.0, 2.0);
        let schedule = field.schedule(100).unwrap();
        let mut gradient = vec![0.0; field.values.len()];
        assert_close(schedule.marginals(&field.values, &mut gradient, work).unwrap(), (states as f64).ln());
        gradient[states * states..].iter().for_each(|&p| assert_close(p, 1.0 / states as f64));
        let (mut draw, rng) = (vec![0; 2000], &mut rng(1, 0));
        let zeros = (0..300).filter(|_| {
            schedule.sample(&field.values, &mut draw, work, rng).unwrap();
            assert!(draw.iter().all(|&state| state == draw[0]));
            draw[0] == 0
        });
        let expected = 300.0 / states as f64;
        assert!((zeros.count() as f64 - expected).abs() < 4.0 * expected.sqrt());
    }
}

#[test]
fn many_components_are_weighted_and_a_bad_one_is_named() {
    let mut field = Field { cardinalities: vec![3; 3000], ..Field::default() };
    (0..3000).for_each(|v| field.add(&[v], &[0.0, f64::from(v), -1.0]));
    let (schedule, work) = (field.schedule(3).unwrap(), &mut Workspace::new());
    let weights: Vec<f64> = (0..3000).map(|c| f64::from(c % 5) - 1.0).collect();
    let mut gradient = vec![0.0; 9000];
    let total = schedule.weighted_marginals(&field.values, &weights, &mut gradient, work).unwrap();
    let logs: Vec<f64> = field.values.chunks(3).map(log_sum_exp).collect();
    assert_close(total, logs.iter().zip(&weights).map(|(log, weight)| log * weight).sum());
    for (place, &found) in gradient.iter().enumerate() {
        assert_close(found, weights[place / 3] * (field.values[place] - logs[place / 3]).exp());
        assert_close(work.component_log_sums()[schedule.component_of(place as u32 / 3)], logs[place / 3]);
    }
    for table in [[ZERO; 3], [0.0, f64::NAN, 0.0], [0.0, 0.0, f64::INFINITY]] {
        field.values[3 * 1234..][..3].copy_from_slice(&table);
        assert_eq!(schedule.log_sum(&field.values, work), Err(Impossible { component: 1234 }));
    }
}

fn grid(rows: u32, columns: u32) -> Field {
    let mut field = Field { cardinalities: vec![2; (rows * columns) as usize], ..Field::default() };
    field.values = vec![0.3, -0.3, -0.3, 0.3];
    for v in 0..rows * columns {
        field.factors.extend((v % columns > 0).then(|| (vec![v - 1, v], 0)));
        field.factors.extend((v >= columns).then(|| (vec![v - columns, v], 0)));
    }
    field
}

#[test]
fn a_long_chain_and_a_star_have_their_closed_form() {
    let (mut field, work) = (grid(1, 100_000), &mut Workspace::new());
    let expected = 2f64.ln() + 99_999.0 * (2.0 * 0.3f64.cosh()).ln();
    assert_close(field.schedule(4).unwrap().log_sum(&field.values, work).unwrap(), expected);
    field.factors.iter_mut().for_each(|(scope, _)| scope[0] = 0);
    assert_close(field.schedule(4).unwrap().log_sum(&field.values, work).unwrap(), expected);
}

#[test]
fn a_wide_grid_is_refused_and_a_narrow_one_is_not() {
    assert!(grid(300, 300).schedule(1 << 16).unwrap_err().size > 65_536.0);
    assert!(grid(4, 5000).schedule(1 << 8).is_ok());
}
