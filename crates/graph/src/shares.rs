//! Ratios of sums of exponentials, as in a softmax written by hand, which would overflow though the ratio does not.

use crate::graph::Derived;
use crate::{Binary, Graph, Term, Unary};

/// The exponential of a number within this of zero is safe to square, as the slope of its reciprocal does.
const SAFE_EXPONENT: f64 = 300.0;

impl Graph {
    /// The numerator and the denominator, each over the denominator's greatest exponential, if they have this form.
    pub(crate) fn scaled_into_range(&mut self, above: Term, below: Term) -> Option<(Term, Term)> {
        let (offset, weight, inner) = self.as_affine(below);
        // Over one exponential a constant is safe, and `exp(x) / (1 + exp(x))` becomes a sigmoid.
        if self.operand_of(Unary::Exp, inner).is_some() && (above.is_constant() || (offset, weight) == (1.0, 1.0)) {
            return None;
        }
        self.exponentials(above)?;
        if !self.derived.contains_key(&(Derived::GreatestExponent, below)) {
            let parts = self.exponentials(below)?;
            let is_safe = |x: Term| self.facts(x).lower > -SAFE_EXPONENT && self.facts(x).upper < SAFE_EXPONENT;
            (!parts.iter().all(|part| is_safe(part.1))).then_some(())?;
            let varying = parts.iter().map(|part| part.1).filter(|exponent| !exponent.is_constant());
            let greatest = varying.reduce(|a, b| self.binary(Binary::Max, a, b))?;
            // Unlike a maximum with 0, a softplus leaves the shares known to be positive.
            let greatest = if self.parts(below).0 == 0.0 { greatest } else { self.unary(Unary::Softplus, greatest) };
            let lowered = self.lowered(below, greatest)?;
            self.derived.insert((Derived::GreatestExponent, below), greatest);
            self.derived.insert((Derived::Lowered, below), lowered);
        }
        let [greatest, below] = [Derived::GreatestExponent, Derived::Lowered].map(|kind| self.derived[&(kind, below)]);
        Some((self.lowered(above, greatest)?, below))
    }

    /// A sum of positive multiples of exponentials, as weights and exponents. A constant has the exponent 0.
    fn exponentials(&self, sum: Term) -> Option<Vec<(f64, Term)>> {
        let (offset, parts) = self.parts(sum);
        let parts = parts.map(|(weight, part)| Some((weight, self.operand_of(Unary::Exp, part)?)));
        let constant = (offset != 0.0).then_some(Some((offset, Term::ZERO)));
        parts.chain(constant).map(|part| part.filter(|part| part.0 > 0.0 && part.0.is_finite())).collect()
    }

    /// `sum / exp(by)`
    fn lowered(&mut self, sum: Term, by: Term) -> Option<Term> {
        let mut parts = self.exponentials(sum)?;
        for part in &mut parts {
            let exponent = self.sub(part.1, by);
            part.1 = self.exp(exponent);
        }
        Some(self.linear(0.0, &parts))
    }
}
