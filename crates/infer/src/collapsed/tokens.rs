//! The update of a label with one known child, such as the topic of a word in a document:
//!
//! `p(k) ~ (a[doc, k] + n[doc, k]) * (b[k, word] + n[k, word]) / (sum(b[k, ]) + sum(n[k, ]))`

use multiversion::multiversion;
use polya_dist::{Rng, draw};

use super::counts::Counts;

/// Rows of cells are padded to a multiple of this, with weights of zero.
pub const LANES: usize = 8;

/// A label, the first cell of the vector it is drawn from, and the first of its child's cells.
#[derive(Clone, Copy)]
pub struct Token {
    pub label: u32,
    pub own: u32,
    pub word: u32,
}

/// Tokens that choose among the same vectors.
pub struct Run {
    pub rows: Vec<u32>,
    pub tokens: Vec<Token>,
    /// Whether the vectors that the labels are drawn from are integrated out too.
    own_is_collapsed: bool,
    /// Whether each row's concentrations are all the same, so that one word's serve for all and stay in cache.
    pub is_symmetric: bool,
}

impl Run {
    pub fn new(rows: &[u32], own_is_collapsed: bool) -> Run {
        Run { rows: rows.to_vec(), tokens: Vec::new(), own_is_collapsed, is_symmetric: false }
    }
}

#[inline(always)]
fn blocks<T>(cells: &[T], first: u32, count: usize) -> &[[T; LANES]] {
    &cells[first as usize..].as_chunks().0[..count]
}

/// Inverts a distribution function that runs down each lane in turn. `sums` holds each lane's running sum.
#[inline(always)]
fn choose(sums: &[[f64; LANES]], lanes: [f64; LANES], uniform: f64) -> Option<usize> {
    let mut below = [0.0; LANES + 1];
    for lane in 0..LANES {
        below[lane + 1] = below[lane] + lanes[lane];
    }
    let target = uniform * below[LANES];
    let lane = below[1..LANES].iter().map(|&sum| usize::from(sum <= target)).sum::<usize>() % LANES;
    let rest = target - below[lane];
    let block = sums.iter().map(|sums| usize::from(sums[lane] <= rest)).sum::<usize>();
    (block < sums.len() && rest >= 0.0).then_some(block * LANES + lane)
}

/// Most labels keep their value, so a token's own count is taken off in registers, and memory changes only on a move.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn sweep(run: &Run, counts: &mut Counts, rng: &mut Rng) {
    let Counts { labels, cells, weights, totals, total_weights } = counts;
    let (count, gain) = (run.rows.len().div_ceil(LANES), f64::from(run.own_is_collapsed));
    // For each row, one over its total, with and without the token.
    let (mut scales, mut scales_without) = (vec![0.0; count * LANES], vec![0.0; count * LANES]);
    let scales_of = |row: usize, total: i32| {
        (1.0 / (total_weights[row] + f64::from(total)), 1.0 / (total_weights[row] + f64::from(total - 1)))
    };
    for (value, &row) in run.rows.iter().enumerate() {
        (scales[value], scales_without[value]) = scales_of(row as usize, totals[row as usize]);
    }
    let values: Vec<i32> = (0..(count * LANES) as i32).collect();
    let mut sums = vec![[0.0; LANES]; count];
    for token in &run.tokens {
        let old = labels[token.label as usize] as usize;
        let prior = if run.is_symmetric { run.tokens[0].word } else { token.word };
        let (own, own_prior) = (blocks(cells, token.own, count), blocks(weights, token.own, count));
        let (word, word_prior) = (blocks(cells, token.word, count), blocks(weights, prior, count));
        let (values, row_scales, without) = (blocks(&values, 0, count), blocks(&scales, 0, count), scales_without[old]);
        let mut lanes = [0.0; LANES];
        for (block, sums) in sums[..count].iter_mut().enumerate() {
            let (own, own_prior, word, word_prior) = (own[block], own_prior[block], word[block], word_prior[block]);
            let (values, row_scales) = (values[block], row_scales[block]);
            for lane in 0..LANES {
                let is_old = values[lane] == old as i32;
                let in_own = own_prior[lane] + gain * f64::from(own[lane] - i32::from(is_old));
                let in_row = word_prior[lane] + f64::from(word[lane] - i32::from(is_old));
                lanes[lane] += in_own * (in_row * if is_old { without } else { row_scales[lane] });
            }
            *sums = lanes;
        }
        let new = choose(&sums, lanes, draw::uniform(rng)).unwrap_or(old);
        if new != old {
            labels[token.label as usize] = new as u32;
            for (value, change) in [(old, -1), (new, 1)] {
                let row = run.rows[value] as usize;
                cells[token.own as usize + value] += change;
                cells[token.word as usize + value] += change;
                totals[row] += change;
                (scales[value], scales_without[value]) = scales_of(row, totals[row]);
            }
        }
    }
}
