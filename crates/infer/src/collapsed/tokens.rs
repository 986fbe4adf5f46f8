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

/// Aligned, so that no load spans two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block([f64; LANES]);

/// What a sweep keeps for each value of the labels.
#[derive(Clone, Copy, Default)]
struct Row {
    total: i32,
    weight: f64,
    /// One over the row's total weight: with a token less, as it is, and with a token more. A move then waits for no division.
    scale_without: f64,
    scale: f64,
    scale_with: f64,
}

impl Row {
    #[inline(always)]
    fn scale_at(&self, change: i32) -> f64 {
        1.0 / (self.weight + f64::from(self.total + change))
    }

    #[inline(always)]
    fn add(&mut self, change: i32) {
        self.total += change;
        (self.scale_without, self.scale, self.scale_with) = if change < 0 {
            (self.scale_at(-1), self.scale_without, self.scale)
        } else {
            (self.scale, self.scale_with, self.scale_at(1))
        };
    }
}

/// Inverts a distribution function that runs down each lane in turn. `sums` holds each lane's running sum.
#[inline(always)]
fn choose(sums: &[Block], target: f64) -> Option<usize> {
    let (lanes, mut below) = (&sums[sums.len() - 1].0, [0.0; LANES]);
    for lane in 1..LANES {
        below[lane] = below[lane - 1] + lanes[lane - 1];
    }
    let lane = below[1..].iter().map(|&sum| usize::from(sum <= target)).sum::<usize>() % LANES;
    let block = sums.iter().map(|sums| usize::from(sums.0[lane] <= target - below[lane])).sum::<usize>();
    (block < sums.len()).then_some(block * LANES + lane)
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn sweep(run: &Run, counts: &mut Counts, rng: &mut Rng) {
    // A known width unrolls the loops and drops their checks.
    match run.rows.len().div_ceil(LANES) {
        1 => sweep_blocks(1, run, counts, rng),
        2 => sweep_blocks(2, run, counts, rng),
        3 => sweep_blocks(3, run, counts, rng),
        blocks => sweep_blocks(blocks, run, counts, rng),
    }
}

/// Most labels keep their value, so that is tried first, and memory changes only on a move.
#[inline(always)]
fn sweep_blocks(blocks: usize, run: &Run, counts: &mut Counts, rng: &mut Rng) {
    let (labels, cells, weights) = (&mut counts.labels[..], &mut counts.cells[..], &counts.weights[..]);
    let (width, gain) = (blocks * LANES, f64::from(run.own_is_collapsed));
    let mut rows = vec![Row::default(); width];
    for (row, &vector) in rows.iter_mut().zip(&run.rows) {
        (row.total, row.weight) = (counts.totals[vector as usize], counts.total_weights[vector as usize]);
        [row.scale_without, row.scale, row.scale_with] = [-1, 0, 1].map(|change| row.scale_at(change));
    }
    // The window that starts `value` before the middle leaves that value out.
    let mut masks = vec![1.0; 2 * width];
    masks[width] = 0.0;
    let (mut factors, mut sums) = (vec![Block::default(); blocks], vec![Block::default(); blocks]);
    let (rows, factors, sums) = (&mut rows[..width], &mut factors[..blocks], &mut sums[..blocks]);
    let shared_prior =
        (run.is_symmetric && !counts.is_pinned).then(|| &weights[run.tokens[0].word as usize..][..width]);
    for tokens in run.tokens.chunk_by(|a, b| a.own == b.own) {
        let own = tokens[0].own as usize..tokens[0].own as usize + width;
        let own_prior = &weights[own.clone()];
        let in_own = |value: usize, count: i32| own_prior[value] + gain * f64::from(count);
        for (value, &count) in cells[own.clone()].iter().enumerate() {
            factors[value / LANES].0[value % LANES] = in_own(value, count) * rows[value].scale;
        }
        for token in tokens {
            let (label, first) = (&mut labels[token.label as usize], token.word as usize);
            let (old, word) = ((*label as usize).min(width - 1), &cells[first..first + width]);
            let (prior, mask) =
                (shared_prior.unwrap_or(&weights[first..first + width]), &masks[width - old..][..width]);
            let mut lanes = [0.0; LANES];
            for block in 0..blocks {
                let (count, prior) = (word.as_chunks::<LANES>().0[block], prior.as_chunks::<LANES>().0[block]);
                let (factor, mask) = (factors[block].0, mask.as_chunks::<LANES>().0[block]);
                lanes = std::array::from_fn(|i| lanes[i] + (prior[i] + f64::from(count[i])) * (factor[i] * mask[i]));
                sums[block].0 = lanes;
            }
            // Reading the lanes back from memory keeps the loop above in whole vectors.
            let lanes = &std::hint::black_box(&sums[blocks - 1]).0;
            let moving =
                ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
            let in_row = (prior[old] + f64::from(word[old] - 1)) * rows[old].scale_without;
            let target = draw::uniform(rng) * (moving + in_own(old, cells[own.clone()][old] - 1) * in_row);
            if target < moving
                && let Some(new) = choose(sums, target)
            {
                *label = new as u32;
                for (value, change) in [(old, -1), (new, 1)] {
                    let count = &mut cells[own.start + value];
                    *count += change;
                    rows[value].add(change);
                    // A whole block is written, since a vector that is read just after a part of it was written must wait.
                    let (factor, block) = (in_own(value, *count) * rows[value].scale, &mut factors[value / LANES].0);
                    let mask = masks[width - value % LANES..].as_chunks::<LANES>().0[0];
                    *block = std::array::from_fn(|i| block[i] * mask[i] + factor * (1.0 - mask[i]));
                    cells[first + value] += change;
                }
            }
        }
    }
    rows.iter().zip(&run.rows).for_each(|(row, &vector)| counts.totals[vector as usize] = row.total);
}
