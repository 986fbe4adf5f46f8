//! Comparisons and roundings as a model means them, where values may tie.
//!
//! Simplifying adds a sum in another order than it was written in. So two sides that would be the same number as
//! written, like those of `m[k] - max(m[])`, may differ in their last bits, and must still count as equal.

use smallvec::SmallVec;

use crate::{Binary, Graph, Term, Unary};

/// Sides are equal if they differ by less than this share of the sizes of their parts.
const SLACK: f64 = 64.0 * f64::EPSILON;
/// Keeps an infinite side from making the slack infinite.
const MOST_SLACK: f64 = 1e280;

impl Graph {
    /// `op` must be a comparison.
    pub fn compare(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let Some(slack) = self.slack(a, b) else { return self.binary(op, a, b) };
        let mut raised = |op: Binary, high: Term, sign: f64, low: Term| {
            let high = self.linear(0.0, &[(1.0, high), (sign, slack)]);
            self.binary(op, high, low)
        };
        match op {
            Binary::Greater => raised(op, a, -1.0, b),
            Binary::Equal => {
                let both = [(a, b), (b, a)].map(|(high, low)| raised(Binary::GreaterEqual, high, 1.0, low));
                self.mul(both[0], both[1])
            }
            _ => raised(op, a, 1.0, b),
        }
    }

    /// `None` if nothing can have been reordered, or if all is exact.
    fn slack(&mut self, a: Term, b: Term) -> Option<Term> {
        let ((offset_a, of_a), (offset_b, of_b)) = (self.parts(a), self.parts(b));
        let mut parts: SmallVec<[(f64, Term); 8]> = of_a.chain(of_b).collect();
        let is_bare = |&(weight, part): &(f64, Term)| weight.abs() == 1.0 && self.as_unknown(part).is_some();
        let is_pair = parts.len() == 2 && (offset_a, offset_b) == (0.0, 0.0) && parts.iter().all(is_bare);
        if parts.len() < 2 || is_pair || (self.facts(a).whole && self.facts(b).whole) {
            return None;
        }
        for (weight, part) in &mut parts {
            (*weight, *part) = (SLACK * weight.abs(), self.unary(Unary::Abs, *part));
        }
        let slack = self.linear(SLACK * (offset_a.abs() + offset_b.abs()), &parts);
        Some(self.binary(Binary::Min, slack, MOST_SLACK.into()))
    }

    /// The nearest whole number, with halves going to the even one.
    pub fn round_to_even(&mut self, x: Term) -> Term {
        let rounded = self.unary(Unary::Round, x);
        if !self.is_discrete(x) {
            return rounded;
        }
        let (half_below, half) = (self.affine(-0.5, 1.0, rounded), self.scale(0.5, rounded));
        let (is_tie, whole_half) = (self.binary(Binary::Equal, x, half_below), self.unary(Unary::Floor, half));
        let is_odd = self.linear(0.0, &[(1.0, rounded), (-2.0, whole_half)]);
        let excess = self.mul(is_tie, is_odd);
        self.sub(rounded, excess)
    }
}
