//! One sort of an element's draws, from which come its quantiles and both kinds of normal scores.

use polya_math::probit;

#[derive(Default)]
pub(crate) struct Ranks {
    /// The draws, ascending.
    pub sorted: Vec<f64>,
    /// For each of `sorted`, where it was among the draws.
    origins: Vec<usize>,
    keys: Vec<u64>,
    /// The draws to be scored, as (value, origin), in ascending order of value.
    queue: Vec<(f64, usize)>,
    /// The normal score of each rank, which depends only on the number of draws.
    table: Vec<f64>,
    /// The same half a rank lower, or NaN until an even number of ties has needed it.
    halves: Vec<f64>,
    scores: Vec<f64>,
}

impl Ranks {
    /// Bare integers sort twice as fast as pairs, so each draw's position rides in the low bits of its key.
    pub fn sort(&mut self, draws: &[f64]) {
        let low_bits = draws.len().next_power_of_two() as u64 - 1;
        self.keys.clear();
        self.keys.extend(draws.iter().zip(0..).map(|(&x, position)| ordered_bits(x) & !low_bits | position));
        self.keys.sort_unstable();
        let draw = |key: &u64| draws[(key & low_bits) as usize];
        for run in self.keys.chunk_by_mut(|a, b| a ^ b <= low_bits).filter(|run| run.len() > 1) {
            run.sort_unstable_by(|a, b| draw(a).total_cmp(&draw(b)));
        }
        self.origins.clear();
        self.origins.extend(self.keys.iter().map(|key| (key & low_bits) as usize));
        self.sorted.clear();
        self.sorted.extend(self.keys.iter().map(draw));
    }

    /// The normal scores of the first `count` draws, in their first order.
    pub fn scores(&mut self, count: usize) -> &[f64] {
        self.queue.clear();
        self.queue.extend(self.sorted.iter().copied().zip(self.origins.iter().copied()));
        self.score_queue(count)
    }

    /// The same for their distances from `median`, whose order comes from merging the two sides.
    pub fn folded_scores(&mut self, count: usize, median: f64) -> &[f64] {
        let (mut low, mut high) = (0, self.sorted.len());
        self.queue.resize(high, (0.0, 0));
        for slot in self.queue.iter_mut().rev() {
            let (below, above) = ((self.sorted[low] - median).abs(), (self.sorted[high - 1] - median).abs());
            let is_low = below > above;
            let farthest = std::hint::select_unpredictable(is_low, low, high - 1);
            *slot = (below.max(above), self.origins[farthest]);
            low += usize::from(is_low);
            high -= usize::from(!is_low);
        }
        self.score_queue(count)
    }

    fn score_queue(&mut self, count: usize) -> &[f64] {
        // Blom's scores, for a rank counted from 0.
        let score = |rank: f64| probit((rank + 0.625) / (count as f64 + 0.25));
        if self.table.len() != count {
            (self.table, self.halves) = (vec![0.0; count], vec![f64::NAN; count]);
            for rank in 0..count / 2 {
                self.table[rank] = score(rank as f64);
                self.table[count - 1 - rank] = -self.table[rank];
            }
        }
        if self.queue.len() > count {
            self.queue.retain(|&(_, origin)| origin < count);
        }
        self.scores.resize(count, 0.0);
        let mut rank = 0;
        for ties in self.queue.chunk_by(|a, b| a.0 == b.0) {
            let middle = rank + ties.len() / 2;
            let is_even = ties.len() % 2 == 0;
            if is_even && self.halves[middle].is_nan() {
                self.halves[middle] = score(middle as f64 - 0.5);
            }
            let shared = if is_even { self.halves[middle] } else { self.table[middle] };
            for &(_, origin) in ties {
                self.scores[origin] = shared;
            }
            rank += ties.len();
        }
        &self.scores
    }
}

/// An integer that orders as `x` does.
fn ordered_bits(x: f64) -> u64 {
    let bits = x.to_bits();
    bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63)
}
