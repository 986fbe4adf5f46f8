//! Monitors, each with its own start and thinning, and the sampling that feeds them.

use std::ops::ControlFlow;

use super::script::Kind;
use crate::run::STATISTICS;
use crate::variable::{spans, width};
use crate::{Deviances, Draws, Error, Model, NodeDeviance, Result, Session, Variable};

/// The numbers that one stretch of sampling may hold for each chain.
const STRETCH_VALUES: usize = 1 << 22;

/// What a monitor watches.
pub enum Subject {
    Variable(Variable),
    /// A figure for each observed node, pooled over the chains.
    Nodes(fn(&NodeDeviance) -> f64),
    /// The penalty `pD` at each iteration, pooled over the chains.
    PenaltyTrace,
}

pub struct Monitor {
    pub name: String,
    pub kind: Kind,
    pub subject: Subject,
    pub thin: usize,
    /// The first iteration that it records.
    pub start: usize,
    pub count: usize,
    /// For each chain, or once if they are pooled: a trace's rows, or the means followed by the sums of squared
    /// deviations.
    pub values: Vec<Vec<f64>>,
    /// For [`Subject::Nodes`]: their names, and the number of draws behind `values`.
    node_names: Vec<String>,
    node_draws: usize,
}

impl Monitor {
    pub fn new(session: &Session, name: &str, kind: Kind, thin: usize, start: usize) -> Result<Monitor> {
        let model: &Model = session.model();
        let subject = match (name, kind) {
            _ if model.relations().variable_id(name).is_some() => None,
            ("deviance", Kind::Mean) => Some(Subject::Nodes(|node| node.mean)),
            ("WAIC", Kind::Mean) => Some(Subject::Nodes(|node| node.p_waic)),
            ("pD" | "popt", _) if session.chains() < 2 => return Err(Error::run("it needs at least two chains")),
            ("pD", Kind::Mean) => Some(Subject::Nodes(|node| node.p_d)),
            ("popt", Kind::Mean) => Some(Subject::Nodes(|node| node.p_opt)),
            ("pD", Kind::Trace) => Some(Subject::PenaltyTrace),
            _ => None,
        };
        let (subject, tables) = match subject {
            Some(_) if model.observed_count() == 0 => {
                return Err(Error::run("the model has no observed nodes"));
            }
            Some(pooled) => (pooled, 1),
            None => (Subject::Variable(model.monitored(&[name.into()])?.swap_remove(0)), session.chains()),
        };
        let values = vec![Vec::new(); tables];
        Ok(Monitor {
            name: name.into(),
            kind,
            subject,
            thin,
            start,
            count: 0,
            values,
            node_names: Vec::new(),
            node_draws: 0,
        })
    }

    pub fn is_pooled(&self) -> bool {
        !matches!(self.subject, Subject::Variable(_))
    }

    /// The name of each value in a row.
    pub fn names(&self) -> Vec<String> {
        match &self.subject {
            Subject::Variable(variable) => variable.elements().map(|element| variable.element_name(element)).collect(),
            Subject::Nodes(_) => self.node_names.clone(),
            Subject::PenaltyTrace => vec![self.name.clone()],
        }
    }

    /// One chain's trace, means or variances.
    pub fn figures(&self, table: usize) -> std::borrow::Cow<'_, [f64]> {
        let values = &self.values[table][..];
        let (means, squares) = values.split_at(values.len() / 2);
        match self.kind {
            Kind::Mean if !self.is_pooled() => means.into(),
            Kind::Variance => squares.iter().map(|sum| sum / (self.count - 1) as f64).collect(),
            _ => values.into(),
        }
    }

    fn due(&self) -> usize {
        self.start + self.count * self.thin
    }

    /// Takes in draws that were made at the iterations `first`, `first + step` and so on.
    fn record(&mut self, draws: &Draws, deviances: Option<&Deviances>, first: usize, step: usize) {
        let rows = ((self.due() - first) / step..draws.len()).step_by((self.thin / step).max(1));
        match (&self.subject, deviances) {
            (Subject::Variable(variable), _) => {
                let Some((all, span)) = spans(draws.variables()).find(|(of, _)| of.name() == variable.name()) else {
                    return;
                };
                let all: Vec<usize> = all.elements().collect();
                let columns: Vec<usize> =
                    variable.elements().map(|at| span.start + all.partition_point(|&of| of < at)).collect();
                for (values, (_, table)) in self.values.iter_mut().zip(draws.chains()) {
                    for (row, count) in rows.clone().zip(self.count + 1..) {
                        let row = &table[row * draws.width()..];
                        add_row(values, self.kind, columns.iter().map(|&column| row[column]), count);
                    }
                }
            }
            (Subject::PenaltyTrace, Some(found)) => self.values[0].extend(rows.clone().map(|row| found.p_d_trace[row])),
            (Subject::Nodes(figure), Some(found)) => {
                // A variance cannot be had from the single draw that begins an update, so that gives way to the rest.
                let earlier = if self.node_draws == 1 { 0 } else { self.node_draws };
                if draws.len() > 1 || self.node_draws == 0 {
                    let share = draws.len() as f64 / (earlier + draws.len()) as f64;
                    let pooled = |(at, node)| match earlier {
                        0 => figure(node),
                        _ => (1.0 - share) * self.values[0][at] + share * figure(node),
                    };
                    self.values[0] = found.nodes.iter().enumerate().map(pooled).collect();
                    self.node_names = found.nodes.iter().map(|node| node.name.clone()).collect();
                    self.node_draws = earlier + draws.len();
                }
            }
            _ => {}
        }
        self.count += rows.len();
    }
}

/// `count` includes this row. Means and sums of squares follow Welford.
fn add_row(values: &mut Vec<f64>, kind: Kind, row: impl ExactSizeIterator<Item = f64>, count: usize) {
    if kind == Kind::Trace {
        return values.extend(row);
    }
    values.resize(2 * row.len(), 0.0);
    let (means, squares) = values.split_at_mut(row.len());
    for ((mean, square), value) in means.iter_mut().zip(squares).zip(row) {
        let before = value - *mean;
        *mean += before / count as f64;
        *square += before * (value - *mean);
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Runs the iterations after `now` up to `end`, and tells `show` of the iteration that has been reached.
pub fn update(
    session: &mut Session,
    monitors: &mut [Monitor],
    (mut now, end): (usize, usize),
    show: &mut dyn FnMut(usize),
) -> Result<()> {
    let of_variables = || monitors.iter().filter(|monitor| !monitor.is_pooled());
    let mut names: Vec<String> = of_variables().map(|monitor| monitor.name.clone()).collect();
    if names.is_empty() {
        names.push("deviance".into());
    }
    let first = monitors.iter().map(Monitor::due).min().unwrap_or(usize::MAX);
    let step = monitors.iter().fold(0, |step, monitor| gcd(gcd(step, monitor.thin), monitor.due() - first));
    let mut next = first;
    while now < end {
        let (from, model) = (now, session.model().clone());
        // The first recorded iteration is reached by itself, and the rest lie `step` apart.
        let (draws, thin) = match next {
            _ if next > end => (0, end - now),
            _ if next - now != step => (1, next - now),
            _ => {
                let held = width(&model.monitored(&names)?) + model.plan().network().unknowns().len();
                (((end - now) / step).min((STRETCH_VALUES / (held + STATISTICS.len())).max(2)), step)
            }
        };
        now += draws.max(1) * thin;
        let mut observer = |progress: &crate::Progress| {
            show(from + ((now - from) as f64 * progress.done as f64 / progress.total.max(1) as f64) as usize);
            ControlFlow::Continue(())
        };
        if draws == 0 {
            session.update(thin, &mut observer)?;
            break;
        }
        let fit = session.sample(&names, draws, thin, &mut observer)?;
        let deviances = monitors.iter().any(Monitor::is_pooled).then(|| fit.deviances()).transpose()?;
        let table = fit.draws()?;
        monitors.iter_mut().for_each(|monitor| monitor.record(&table, deviances.as_ref(), next, step));
        next = now + step;
    }
    show(end);
    Ok(())
}
