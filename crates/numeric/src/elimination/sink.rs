//! Where the backward passes put the marginals that they find.

use super::schedule::{Bucket, Schedule, Shape};
use crate::lanes::{WIDTH, lane_by_lane, plus_times};

/// What `marginals` adds to, and how many times each component counts.
pub struct Sink<'a> {
    pub gradient: &'a mut [f64],
    pub weights: Option<&'a [f64]>,
    /// One past the component whose root comes next, going backwards.
    pub component: usize,
}

impl Sink<'_> {
    #[inline(always)]
    pub fn next_weight(&mut self) -> f64 {
        self.component -= 1;
        self.weights.map_or(1.0, |weights| weights[self.component])
    }

    /// Hands the posterior of a bucket's variable to the inputs that mention it alone.
    #[inline(always)]
    pub fn spread(&mut self, bucket: &Bucket<'_>, posterior: &[f64], beliefs: &mut [f64]) {
        for &offset in bucket.tables {
            let gradient = &mut self.gradient[offset as usize..][..posterior.len()];
            let ((whole, rest), parts) = (gradient.as_chunks_mut::<WIDTH>(), posterior.as_chunks::<WIDTH>());
            for (sum, part) in whole.iter_mut().zip(parts.0) {
                *sum = plus_times(*sum, [1.0; WIDTH], *part);
                lane_by_lane();
            }
            rest.iter_mut().zip(parts.1).for_each(|(sum, part)| *sum += part);
        }
        for &offset in bucket.messages {
            beliefs[offset as usize..][..posterior.len()].copy_from_slice(posterior);
        }
    }

    /// Hands the joint posterior of a bucket's variable and separator to the inputs that span both.
    pub fn spread_table(
        &mut self,
        schedule: &Schedule,
        shape: &Shape,
        bucket: &Bucket<'_>,
        table: &[f64],
        beliefs: &mut [f64],
    ) {
        for (map, offset) in schedule.wide_of(shape, bucket) {
            let belief = &mut beliefs[offset..][..=map[map.len() - 1] as usize];
            belief.fill(0.0);
            scatter(shape, table, map, belief);
        }
        if shape.has_matrix {
            for (map, offset) in schedule.tables_of(bucket.matrix) {
                scatter(shape, table, map, &mut self.gradient[offset..]);
            }
        }
    }
}

/// Adds each entry of a bucket's table to its place in a table or message.
pub fn scatter(shape: &Shape, table: &[f64], map: &[u32], out: &mut [f64]) {
    for (row, map) in table.chunks(shape.strides().1).zip(map.chunks(shape.width)) {
        row.iter().zip(map).for_each(|(entry, &place)| out[place as usize] += entry);
    }
}
