//! One site's distribution at given values of its parents.

use polya_dist::{Family, Rng};
use polya_graph::{Graph, Law, Site, Values};
use smallvec::SmallVec;

/// A site's parameters as numbers. One of these serves many sites in turn.
#[derive(Clone, Default)]
pub struct SiteValues {
    pub parameters: Vec<f64>,
    ends: SmallVec<[usize; 4]>,
    /// Both included.
    pub bounds: Option<(f64, f64)>,
    pub value: Vec<f64>,
}

impl SiteValues {
    pub fn load(&mut self, graph: &Graph, values: &Values, site: &Site) {
        self.parameters.clear();
        self.ends.clear();
        for &parameter in &site.parameters {
            values.extend(graph, parameter, &mut self.parameters);
            self.ends.push(self.parameters.len());
        }
        self.bounds = site.bounds.map(|bounds| (values.get(bounds.lower), values.get(bounds.upper)));
        self.value.clear();
        values.extend(graph, site.value, &mut self.value);
    }

    fn split<'a>(parameters: &'a [f64], ends: &[usize]) -> SmallVec<[&'a [f64]; 4]> {
        std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| &parameters[start..end]).collect()
    }

    pub fn arrays(&self) -> SmallVec<[&[f64]; 4]> {
        Self::split(&self.parameters, &self.ends)
    }

    fn open_interval(&self, family: Family) -> Option<(f64, f64)> {
        self.bounds.map(|(lower, upper)| (family.just_below(lower), upper))
    }

    /// Replaces `value` by a draw; NaN if there is none.
    pub fn draw(&mut self, law: Law, rng: &mut Rng) {
        match law {
            Law::Scalar(family) => {
                self.value[0] = match self.open_interval(family) {
                    Some((lower, upper)) => family.draw_between(lower, upper, &self.parameters, rng),
                    None => family.draw(&self.parameters, rng),
                };
            }
            Law::Array(family) => family.draw(&Self::split(&self.parameters, &self.ends), &mut self.value, rng),
            Law::Within | Law::Sum | Law::LogLikelihood | Law::Field => self.value.fill(f64::NAN),
        }
    }

    pub fn log_density(&self, site: &Site) -> f64 {
        let (x, parameters) = (self.value[0], &self.parameters[..]);
        let log_indicator = |holds: bool| if holds { 0.0 } else { f64::NEG_INFINITY };
        match site.law {
            Law::Scalar(family) => {
                let truncated =
                    self.open_interval(family).filter(|_| site.bounds.is_some_and(|bounds| !bounds.censors));
                let log_mass = truncated.map_or(0.0, |(lower, upper)| family.log_interval(lower, upper, parameters));
                let is_within = self.bounds.is_none_or(|(lower, upper)| lower <= x && x <= upper);
                family.log_density(x, parameters) - log_mass + log_indicator(is_within)
            }
            Law::Array(family) => family.log_density(&self.value, &self.arrays()),
            Law::Within => log_indicator(parameters[1] < parameters[0] && parameters[0] <= parameters[2]),
            Law::Sum => log_indicator(
                (parameters.iter().sum::<f64>() - x).abs() <= polya_graph::SUM_TOLERANCE * (1.0 + x.abs()),
            ),
            Law::LogLikelihood => parameters[0],
            Law::Field => f64::NAN,
        }
    }
}
