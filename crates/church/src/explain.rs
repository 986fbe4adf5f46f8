//! What became of each query's conditions, as seen in a short run.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use crate::error::Error;
use crate::source::{Place, Sources, Span};

/// What happened to a wanted value at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Treatment {
    /// A discrete choice took it, and gave its probability.
    Mass,
    /// A continuous choice took it, and gave its density.
    Density,
    /// It went no further: the value was computed and compared, and some executions failed.
    Tested,
    /// It went no further, and the value was continuous.
    Unsolved,
}

#[derive(Clone, Debug)]
pub struct QueryExplanation {
    /// The form, such as `mh-query`.
    pub form: String,
    pub place: Place,
    /// Empty if the program never ran the query, or stopped inside it.
    pub methods: Vec<String>,
    pub treatments: Vec<(Treatment, Place)>,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    pub queries: Vec<QueryExplanation>,
    /// What ended the run early, if anything did.
    pub error: Option<Error>,
}

#[derive(Default)]
struct QueryNotes {
    methods: Vec<String>,
    runs: usize,
    treatments: std::collections::BTreeSet<(Treatment, Span)>,
}

#[derive(Default)]
pub(crate) struct Notes(BTreeMap<Span, QueryNotes>);

impl Notes {
    pub fn treatment(&mut self, query: Span, at: Option<Span>, treatment: Treatment) {
        self.0.entry(query).or_default().treatments.insert((treatment, at.unwrap_or(query)));
    }

    /// Keeps the first of each kind of method; they differ after that only in their counts.
    pub fn method(&mut self, query: Span, method: impl FnOnce() -> String) {
        const MOST_RUNS: usize = 1_000;
        let notes = self.0.entry(query).or_default();
        notes.runs += 1;
        let kind = |method: &str| method.replace(|c: char| c.is_ascii_digit(), "");
        if let Some(method) = (notes.runs <= MOST_RUNS).then(method)
            && !notes.methods.iter().any(|known| kind(known) == kind(&method))
        {
            notes.methods.push(method);
        }
    }

    pub fn into_queries(mut self, written: &[(Span, Rc<str>)], sources: &Sources) -> Vec<QueryExplanation> {
        let mut forms: BTreeMap<Span, &str> = self.0.keys().map(|&span| (span, "query made by eval")).collect();
        forms.extend(written.iter().map(|(span, form)| (*span, &**form)));
        let explain = |(span, form): (Span, &str)| {
            let notes = self.0.remove(&span).unwrap_or_default();
            let treatments =
                notes.treatments.into_iter().map(|(treatment, at)| (treatment, sources.place(at))).collect();
            QueryExplanation { form: form.into(), place: sources.place(span), methods: notes.methods, treatments }
        };
        // File 0 is the prelude.
        forms.into_iter().filter(|(span, _)| span.file != 0).map(explain).collect()
    }
}

impl Treatment {
    pub fn name(self) -> &'static str {
        match self {
            Treatment::Mass => "mass",
            Treatment::Density => "density",
            Treatment::Tested => "tested",
            Treatment::Unsolved => "unsolved",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Treatment::Mass => "observed by value, with its probability",
            Treatment::Density => "observed by value, with its density",
            Treatment::Tested => "not handed further: this is computed first and then tested",
            Treatment::Unsolved => "not handed further: this continuous value cannot be solved for",
        }
    }
}

impl fmt::Display for QueryExplanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 70;
        writeln!(out, "{}: {}", self.place, self.form)?;
        for method in &self.methods {
            writeln!(out, "  method: {method}")?;
        }
        if self.treatments.is_empty() {
            let note = if self.methods.is_empty() {
                "never run to its end"
            } else {
                "no value was observed, and no condition failed"
            };
            writeln!(out, "  {note}")?;
        }
        for group in self.treatments.chunk_by(|a, b| a.0 == b.0) {
            writeln!(out, "  {}", group[0].0.describe())?;
            for (_, place) in group {
                writeln!(out, "    {place}  {:.LONGEST$}", place.excerpt())?;
            }
        }
        Ok(())
    }
}
