//! Ratios of sums of exponentials, so that a softmax written by hand is as fast and as safe from overflow as `softmax`.

use crate::graph::Derived;
use crate::{Graph, Op, Term, Unary};

/// Longer sums that overlap, as the risk sets of a partial likelihood do, must go on sharing their exponentials.
const LONGEST_APART: usize = 8;

impl Graph {
    pub fn softmax(&mut self, exponents: &[Term]) -> Vec<Term> {
        let log_total = self.log_sum_exp(exponents);
        let shares: Vec<Term> = exponents.iter().map(|&exponent| self.share(exponent, log_total)).collect();
        if !log_total.is_constant() {
            let list = self.list(&shares);
            self.declare_total(list, Term::ONE);
        }
        shares
    }

    fn share(&mut self, exponent: Term, log_total: Term) -> Term {
        let log = self.sub(exponent, log_total);
        self.exp(log)
    }

    /// The exponent and the log total, if these parts are the log of a share.
    pub(crate) fn as_log_share(&self, parts: &[(f64, Term)]) -> Option<(Term, Term)> {
        match *parts {
            [(1.0, x), (-1.0, total)] | [(-1.0, total), (1.0, x)] if self.op(total) == Some(Op::LogSumExp) => {
                Some((x, total))
            }
            _ => None,
        }
    }

    fn split_log_share(&self, log: Term) -> Option<(Term, Term)> {
        let (offset, parts) = self.parts(log);
        let mut parts = Vec::from_iter(parts.take(3));
        parts.extend((offset != 0.0 || parts.len() == 1).then_some((1.0, offset.into())));
        self.as_log_share(&parts)
    }

    /// The log of the other shares, given the log of one.
    pub(crate) fn log_of_other_shares(&mut self, log: Term) -> Option<Term> {
        let (exponent, log_total) = self.split_log_share(log)?;
        let mut others = Some(self.operands(log_total)).filter(|all| all.len() <= LONGEST_APART)?.to_vec();
        others.remove(others.iter().position(|&other| other == exponent)?);
        let log_others = self.log_sum_exp(&others);
        Some(self.sub(log_others, log_total))
    }

    /// Whether these are all the shares of one total.
    pub(crate) fn are_all_shares(&mut self, terms: &[Term]) -> bool {
        let split = |&term: &Term| self.split_log_share(self.operand_of(Unary::Exp, term)?);
        let shares = terms.iter().filter(|&&term| term != Term::ZERO).map(split).collect::<Option<Vec<_>>>();
        let (mut exponents, totals): (Vec<Term>, Vec<Term>) = shares.unwrap_or_default().into_iter().unzip();
        exponents.sort_unstable();
        !totals.is_empty()
            && totals.iter().all(|&total| total == totals[0])
            && self.log_sum_exp(&exponents) == totals[0]
    }

    /// The numerator and the denominator over one sum of exponentials, if they have this form.
    pub(crate) fn scaled_into_range(&mut self, above: Term, below: Term) -> Option<(Term, Term)> {
        let (offset, weight, inner) = self.as_affine(below);
        // Over one exponential a constant is safe, and `exp(x) / (1 + exp(x))` becomes a sigmoid.
        let is_single = self.operand_of(Unary::Exp, inner).is_some();
        if below.is_constant() || (is_single && (above.is_constant() || (offset, weight) == (1.0, 1.0))) {
            return None;
        }
        let above = self.exponents(above).filter(|exponents| !exponents.is_empty())?;
        if !self.derived.contains_key(&(Derived::Shift, below)) {
            let exponents = self.exponents(below)?;
            let (shift, lowered) = self.shift(&exponents)?;
            self.derived.extend([((Derived::Shift, below), shift), ((Derived::Lowered, below), lowered)]);
        }
        let [shift, below] = [Derived::Shift, Derived::Lowered].map(|kind| self.derived[&(kind, below)]);
        if above.len() > LONGEST_APART {
            return Some((self.sum_of_shares(&above, shift), below));
        }
        let log_above = self.log_sum_exp(&above);
        Some((self.share(log_above, shift), below))
    }

    /// What to take from a sum's exponents, and what the sum then is. `None` if an earlier long sum has only some of them.
    fn shift(&mut self, exponents: &[Term]) -> Option<(Term, Term)> {
        let varying = exponents.iter().filter(|exponent| exponents.len() > LONGEST_APART && !exponent.is_constant());
        let keys = Vec::from_iter(varying.map(|&exponent| (Derived::SharedShift, exponent)));
        if let Some(&shift) = keys.iter().find_map(|key| self.derived.get(key)) {
            let is_within = keys.iter().all(|key| self.derived.get(key) == Some(&shift));
            return is_within.then(|| (shift, self.sum_of_shares(exponents, shift)));
        }
        let shift = self.log_sum_exp(exponents);
        self.derived.extend(keys.into_iter().map(|key| (key, shift)));
        Some((shift, Term::ONE))
    }

    /// The logs of the parts of a sum of positive multiples of exponentials, in order.
    fn exponents(&mut self, sum: Term) -> Option<Vec<Term>> {
        let (offset, parts) = self.parts(sum);
        let parts = parts.map(|(weight, part)| Some((weight, self.operand_of(Unary::Exp, part)?)));
        let parts = parts.chain((offset != 0.0).then_some(Some((offset, Term::ZERO))));
        let parts = parts.map(|part| part.filter(|part| part.0 > 0.0 && part.0.is_finite()));
        let parts: Vec<(f64, Term)> = parts.collect::<Option<_>>()?;
        let mut logs = Vec::from_iter(parts.into_iter().map(|(weight, x)| self.affine(weight.ln(), 1.0, x)));
        logs.sort_unstable();
        Some(logs)
    }

    fn sum_of_shares(&mut self, exponents: &[Term], log_total: Term) -> Term {
        let shares = Vec::from_iter(exponents.iter().map(|&exponent| self.share(exponent, log_total)));
        self.sum(&shares)
    }
}
