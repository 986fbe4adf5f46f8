//! Log densities of the form `a * ln(w) - b * w` in a positive effect `w`, to which a gamma prior is conjugate.

use polya_graph::{Binary, Graph, Marks, Op, Sum, Term, Unary};

const DEEPEST: usize = 16;

/// Of the marked unknowns, the terms that it is given may read only `effect`.
pub struct Rate<'a> {
    pub graph: &'a mut Graph,
    pub marks: &'a mut Marks,
    pub effect: Term,
}

impl Rate<'_> {
    fn reads(&mut self, term: Term) -> bool {
        self.marks.extend(self.graph);
        self.marks.has(term)
    }

    /// A product or quotient as its operation, the operand that reads the effect, and the other.
    fn factors(&mut self, term: Term) -> Option<(Binary, Term, Term)> {
        let (Some(Op::Binary(op)), &[a, b]) = (self.graph.op(term), self.graph.operands(term)) else { return None };
        match op {
            Binary::Mul | Binary::Div if !self.reads(b) => Some((op, a, b)),
            Binary::Mul if !self.reads(a) => Some((op, b, a)),
            _ => None,
        }
    }

    /// What multiplies the effect to make `term`, if that does not depend on it.
    fn cofactor(&mut self, term: Term, depth: usize) -> Option<Term> {
        if term == self.effect {
            return Some(Term::ONE);
        }
        if let Some(exponent) = self.graph.operand_of(Unary::Exp, term) {
            let log = self.graph.log(self.effect);
            let rest = self.graph.sub(exponent, log);
            return (!self.reads(rest)).then(|| self.graph.exp(rest));
        }
        let (op, inner, other) = match self.graph.as_scaled(term) {
            (weight, inner) if inner != term => (Binary::Mul, inner, weight.into()),
            _ => self.factors(term)?,
        };
        let inner = (depth < DEEPEST).then(|| self.cofactor(inner, depth + 1))??;
        Some(self.graph.binary(op, inner, other))
    }

    /// The `a` and `b` of a log density.
    pub fn gains(&mut self, log_density: Term, depth: usize) -> Option<[Term; 2]> {
        (depth < DEEPEST).then_some(())?;
        let parts: Vec<(f64, Term)> = self.graph.parts(log_density).1.collect();
        let mut sums = [Sum::default(), Sum::default()];
        for (weight, part) in parts {
            let gains = self.gains_of_part(part, depth)?;
            sums.iter_mut().zip(gains).for_each(|(sum, gain)| sum.add(weight, gain));
        }
        Some(sums.map(|mut sum| sum.take(self.graph)))
    }

    fn gains_of_part(&mut self, part: Term, depth: usize) -> Option<[Term; 2]> {
        if !self.reads(part) {
            return Some([Term::ZERO; 2]);
        }
        if let Some(cofactor) = self.cofactor(part, 0) {
            return Some([Term::ZERO, self.graph.scale(-1.0, cofactor)]);
        }
        match (self.graph.op(part)?, self.graph.operands(part)) {
            (Op::Linear, _) => self.gains(part, depth + 1),
            (Op::Unary(Unary::Log), &[inner]) => self.cofactor(inner, 0).map(|_| [Term::ONE, Term::ZERO]),
            // The effect is positive, so the sign of a multiple does not depend on it.
            (Op::Unary(op), &[inner]) if op.is_guard() => self.cofactor(inner, 0).map(|_| [Term::ZERO; 2]),
            _ => {
                let (op, inner, other) = self.factors(part)?;
                Some(self.gains(inner, depth + 1)?.map(|gain| self.graph.binary(op, gain, other)))
            }
        }
    }
}
