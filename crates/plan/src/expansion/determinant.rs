//! The log determinant of a multiple of a matrix: `logdet(c * A) = size * log(c) + logdet(A)`.

use polya_graph::{Op, Term};
use polya_math::ArrayFn;

use super::{Affine, Expander};

impl Expander<'_> {
    /// If `term` is such a determinant and only one factor depends on the unknowns, that factor's weighted part.
    pub(super) fn factor_of_determinant(&mut self, term: Term) -> Option<(f64, Term)> {
        let (Some(Op::Output), &[call, _]) = (self.graph.op(term), self.graph.operands(term)) else { return None };
        let (operation, cells) = self.graph.called(call);
        let size = cells.len().isqrt();
        let cells = (operation.output_len() == 1 && size * size == cells.len()).then(|| cells.to_vec())?;
        (self.graph.apply(ArrayFn::LogDet, &cells)[0] == term).then_some(())?;
        let product = |&cell: &Term| match self.affine(cell)? {
            Affine { offset: Term::ZERO, parts } if parts.len() == 1 => Some(parts[0]),
            _ => None,
        };
        let products = cells.iter().filter(|&&cell| cell != Term::ZERO).map(product);
        let (atoms, coefficients): (Vec<Term>, Vec<Term>) = products.collect::<Option<_>>()?;
        let positive_common = |terms: &[Term]| {
            let is_common = |&first: &Term| terms.iter().all(|&other| other == first);
            terms.first().copied().filter(is_common).filter(|&common| self.graph.facts(common).is_positive())
        };
        if let Some(multiplier) = positive_common(&atoms) {
            return Some((size as f64, self.graph.log(multiplier)));
        }
        let is_multiple = atoms.len() == cells.len() && positive_common(&coefficients)? != Term::ONE;
        is_multiple.then(|| (1.0, self.graph.apply(ArrayFn::LogDet, &atoms)[0]))
    }
}
