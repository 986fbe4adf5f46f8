//! The block of a `dfield`.

use polya_graph::{Origin, Term};

use crate::interpret::{Interpreter, Outcome};
use crate::{Diagnostic, Expr, Score, limits};

impl Interpreter<'_> {
    /// The number of labels, against which the row's observations are checked.
    pub(crate) fn label_count(&mut self, origin: Origin, labels: &Expr, data: &[f64]) -> Outcome<usize> {
        let count = self.whole_number(labels)?;
        if count < 1 {
            let message = format!("a field needs at least one label, but {}", self.stating(labels, count.into()));
            return Err(Diagnostic::at(labels.span, message).with_help("give `dfield` the number of labels").into());
        }
        match data.iter().position(|&x| !x.is_nan() && (x < 1.0 || x > count.into() || x.fract() != 0.0)) {
            Some(position) => {
                let help = "number the labels from 1, and write NA for one that is not known";
                Err(self.impossible(origin, position, data[position], &format!("the labels are 1 to {count}"), help))
            }
            None => Ok(count as usize),
        }
    }

    /// The scores of a row when the elements on its left have the values `labels`.
    pub(crate) fn scores(&mut self, origin: Origin, block: &[Score], labels: &[Term]) -> Outcome<Vec<Term>> {
        let relation = self.relation(origin);
        let elements = relation.elements(origin.row as usize).iter().map(|&element| element as usize);
        self.memory.labels = Some((relation.target.variable, elements.zip(labels.iter().copied()).collect()));
        let mut scores = Vec::new();
        let outcome = self.gather_scores(block, 1, &mut scores);
        self.memory.labels = None;
        outcome.map(|()| scores)
    }

    /// `runs` is the product of the lengths of the block's loops that are open.
    fn gather_scores(&mut self, block: &[Score], runs: usize, scores: &mut Vec<Term>) -> Outcome<()> {
        for statement in block {
            match statement {
                Score::Term(expr) => {
                    let score = self.scalar(expr)?;
                    if (score == Term::NAN || score == Term::INFINITY) && !self.memory.manner.plain {
                        let message = format!("a score must be a number, but {}", self.stating(expr, score.value()));
                        return Err(Diagnostic::at(expr.span, message)
                            .with_help("check the data that it is computed from")
                            .into());
                    }
                    scores.push(score);
                }
                Score::Loop(id, body) => {
                    let over = &self.model.loops[*id].over;
                    let values = self.loop_values(over)?;
                    let runs = runs.saturating_mul(values.len());
                    if runs.max(scores.len()) > limits::LOOP_ROWS {
                        return Err(limits::long_loop(over.span).into());
                    }
                    let outer = self.memory.scope.replace(*id);
                    for value in values.into_values() {
                        self.memory.counters.push(value);
                        self.gather_scores(body, runs, scores)?;
                        self.memory.counters.pop();
                    }
                    self.memory.scope = outer;
                }
            }
        }
        Ok(())
    }
}
