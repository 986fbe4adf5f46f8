//! The distribution of one random choice, and the factors that make up an execution's weight.

use std::rc::Rc;

use polya_dist::{Family as Bugs, Rng, draw};
use polya_math::{ln_beta, ln_gamma, ln_sum_exp, sigmoid, softplus};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::value::{Level, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) enum Family {
    #[default]
    Flip,
    /// One of `params[0]` indexes, by weight or uniformly.
    Choice,
    Binomial,
    Poisson,
    /// The seed of an inner query.
    Seed,
    Gaussian,
    Uniform,
    Gamma,
    Exponential,
    Beta,
    Dirichlet,
}

/// A number, with its node on the tape if it has one.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Scalar {
    pub x: f64,
    pub node: u32,
}

impl From<f64> for Scalar {
    fn from(x: f64) -> Scalar {
        Scalar { x, node: 0 }
    }
}

/// A list of numbers that are not negative.
pub(crate) struct Weights {
    pub list: Value,
    pub values: Vec<f64>,
    pub total: f64,
    /// Whether any of them is on the tape.
    pub is_recorded: bool,
}

/// A long list, ready for look-up either way.
pub(crate) struct Index {
    pub list: Value,
    pub items: Vec<Value>,
    pub positions: std::cell::OnceCell<FxHashMap<Value, Outcomes>>,
}

/// Some of the indexes of a finite law.
pub(crate) type Outcomes = SmallVec<[u32; 4]>;

#[derive(Clone, Default)]
pub(crate) enum Labels {
    /// The value of an outcome is its index.
    #[default]
    None,
    Short(Value),
    Long(Rc<Index>),
}

#[derive(Clone, Default)]
pub(crate) struct Law {
    pub family: Family,
    pub params: [Scalar; 2],
    pub weights: Option<Rc<Weights>>,
    pub labels: Labels,
}

/// The outcome of a choice: an index, or coordinates in which nothing underflows. Those are the log
/// of a gamma or exponential draw, the logit of a beta draw and the logs of a Dirichlet draw.
#[derive(Clone, PartialEq)]
pub(crate) enum Point {
    One(f64),
    Many(Rc<[f64]>),
}

impl Point {
    pub fn coordinates(&self) -> &[f64] {
        match self {
            Point::One(x) => std::slice::from_ref(x),
            Point::Many(xs) => xs,
        }
    }

    pub fn first(&self) -> f64 {
        self.coordinates()[0]
    }
}

pub(crate) fn uniform_index(count: usize, rng: &mut Rng) -> usize {
    ((draw::uniform(rng) * count as f64) as usize).min(count - 1)
}

/// Shifts logs of weights so that the weights sum to 1.
pub(crate) fn normalise_logs(logs: &mut [f64]) {
    let total = ln_sum_exp(logs);
    logs.iter_mut().for_each(|log| *log -= total);
}

pub(crate) fn draw_dirichlet_logs(alphas: impl Iterator<Item = f64>, rng: &mut Rng) -> Vec<f64> {
    let log = |alpha: f64| if alpha > 0.0 { draw::ln_gamma_variate(alpha, rng) } else { f64::NEG_INFINITY };
    let mut logs: Vec<f64> = alphas.map(log).collect();
    normalise_logs(&mut logs);
    logs
}

/// The Dirichlet log density of `exp(logs)`, times the product of those, which is the Jacobian.
pub(crate) fn dirichlet_log_prior(alphas: impl Iterator<Item = f64>, logs: &[f64]) -> f64 {
    let (mut total, mut density) = (0.0, 0.0);
    for (alpha, &log) in alphas.zip(logs) {
        total += alpha;
        density += match (alpha > 0.0, log > f64::NEG_INFINITY) {
            (true, _) => alpha * log - ln_gamma(alpha),
            (false, true) => f64::NEG_INFINITY,
            (false, false) => 0.0,
        };
    }
    density + ln_gamma(total)
}

pub(crate) fn dirichlet_log_density(alphas: impl Iterator<Item = f64>, xs: impl Iterator<Item = f64>) -> f64 {
    let (mut total, mut sum, mut density) = (0.0, 0.0, 0.0);
    for (alpha, x) in alphas.zip(xs) {
        if x < 0.0 || (alpha == 0.0 && x > 0.0) {
            return f64::NEG_INFINITY;
        }
        (total, sum) = (total + alpha, sum + x);
        density += if alpha > 0.0 { polya_math::x_ln_y(alpha - 1.0, x) - ln_gamma(alpha) } else { 0.0 };
    }
    if (sum - 1.0_f64).abs() > 1e-6 { f64::NEG_INFINITY } else { density + ln_gamma(total) }
}

impl Family {
    pub fn is_continuous(self) -> bool {
        !matches!(self, Family::Flip | Family::Choice | Family::Binomial | Family::Poisson | Family::Seed)
    }

    /// What is wrong with these parameters, if anything.
    #[inline]
    pub fn objection(self, [a, b]: [f64; 2]) -> Option<&'static str> {
        let positive = |x: f64| x > 0.0 && x.is_finite();
        let (valid, rule) = match self {
            Family::Flip => ((0.0..=1.0).contains(&a), "a probability from 0 to 1"),
            Family::Binomial => (
                (0.0..=1.0).contains(&a) && b >= 0.0 && b.fract() == 0.0,
                "a probability from 0 to 1, and then a whole number of trials",
            ),
            Family::Poisson => (a == 0.0 || positive(a), "a mean that is not negative"),
            Family::Gaussian => (
                a.is_finite() && (b == 0.0 || positive(b)),
                "a finite mean, and a standard deviation that is not negative",
            ),
            Family::Uniform => (a <= b && (b - a).is_finite(), "finite bounds, the lower first"),
            Family::Gamma => (positive(a) && positive(b), "a positive shape and a positive scale"),
            Family::Exponential => (positive(a), "a positive rate"),
            Family::Beta => (positive(a) && positive(b), "two positive shapes"),
            Family::Choice | Family::Seed | Family::Dirichlet => (true, ""),
        };
        (!valid).then_some(rule)
    }

    /// The log density or mass of a scalar family, or NaN if the parameters are invalid.
    #[inline]
    pub fn log_density(self, x: f64, [a, b]: [f64; 2]) -> f64 {
        if self.objection([a, b]).is_some() {
            return f64::NAN;
        }
        let certain = |at: f64| if x == at { 0.0 } else { f64::NEG_INFINITY };
        match self {
            Family::Flip => if x == 0.0 { 1.0 - a } else { a }.ln(),
            Family::Binomial if a == 0.0 || a == 1.0 || b == 0.0 => certain(a * b),
            Family::Binomial => Bugs::Binomial.log_density(x, &[a, b]),
            Family::Poisson => Bugs::Poisson.log_density(x, &[a]),
            Family::Gaussian if b == 0.0 => certain(a),
            // Not through the precision, which overflows at standard deviations that programs use.
            Family::Gaussian => -0.5 * ((x - a) / b).powi(2) - b.ln() - 0.918_938_533_204_672_7,
            Family::Uniform if a == b => certain(a),
            Family::Uniform => Bugs::Uniform.log_density(x, &[a, b]),
            Family::Gamma => Bugs::Gamma.log_density(x / b, &[a, 1.0]) - b.ln(),
            Family::Exponential => Bugs::Exponential.log_density(x, &[a]),
            Family::Beta => Bugs::Beta.log_density(x, &[a, b]),
            Family::Choice | Family::Seed | Family::Dirichlet => 0.0,
        }
    }

    /// The log density of a scalar's coordinate.
    pub fn log_prior(self, u: f64, [a, b]: [f64; 2]) -> f64 {
        match self {
            Family::Gamma => a * (u - b.ln()) - u.exp() / b - ln_gamma(a),
            Family::Exponential => a.ln() + u - a * u.exp(),
            Family::Beta => -a * softplus(-u) - b * softplus(u) - ln_beta(a, b),
            _ => self.log_density(u, [a, b]),
        }
    }

    /// The number that a coordinate stands for.
    pub fn number_at(self, u: f64) -> f64 {
        match self {
            Family::Gamma | Family::Exponential => u.exp().max(f64::MIN_POSITIVE),
            Family::Dirichlet => u.exp(),
            Family::Beta => sigmoid(u),
            _ => u,
        }
    }

    pub fn draw_coordinate(self, [a, b]: [f64; 2], rng: &mut Rng) -> f64 {
        match self {
            Family::Flip => f64::from(draw::uniform(rng) < a),
            Family::Choice => (draw::uniform(rng) * a).floor().min(a - 1.0),
            Family::Binomial => draw::binomial(b, a, rng),
            Family::Poisson => draw::poisson(a, rng),
            Family::Seed | Family::Dirichlet => (draw::uniform(rng) * 2f64.powi(53)).floor(),
            Family::Gaussian => a + b * draw::normal(rng),
            Family::Uniform => a + (b - a) * draw::uniform(rng),
            Family::Gamma => draw::ln_gamma_variate(a, rng) + b.ln(),
            Family::Exponential => (draw::exponential(rng) / a).ln(),
            Family::Beta => draw::ln_gamma_variate(a, rng) - draw::ln_gamma_variate(b, rng),
        }
    }

    /// Roughly the spread of a coordinate under the prior.
    pub fn spread(self, [a, b]: [f64; 2]) -> f64 {
        match self {
            Family::Gaussian => b,
            Family::Uniform => (b - a) / 3.0,
            Family::Gamma => a.recip().max(a.sqrt().recip()),
            _ => 1.0,
        }
    }
}

impl Law {
    pub fn numbers(&self) -> [f64; 2] {
        [self.params[0].x, self.params[1].x]
    }

    /// How many outcomes there are, if finitely many. They are numbered from 0.
    pub fn size(&self) -> Option<usize> {
        match self.family {
            Family::Flip => Some(2),
            Family::Choice => Some(self.params[0].x as usize),
            Family::Binomial => Some((self.params[1].x as usize).saturating_add(1)),
            _ => None,
        }
    }

    pub fn is_same(&self, other: &Law) -> bool {
        self.family == other.family
            && self.params == other.params
            && self.weights.as_ref().map(|w| w.list.digest()) == other.weights.as_ref().map(|w| w.list.digest())
    }

    /// The probability of outcome `k` of a discrete law.
    #[inline]
    pub fn mass(&self, k: f64) -> f64 {
        let a = self.params[0].x;
        match (self.family, &self.weights) {
            (Family::Flip, _) if k == 0.0 => 1.0 - a,
            (Family::Flip, _) => a,
            (Family::Choice, _) if k >= a => 0.0,
            (Family::Choice, Some(weights)) => weights.values[k as usize] / weights.total,
            (Family::Choice, None) => a.recip(),
            _ => self.family.log_density(k, self.numbers()).exp(),
        }
    }

    pub fn log_prior(&self, point: &Point) -> f64 {
        match (self.family, &self.weights) {
            (Family::Flip | Family::Choice, _) => self.mass(point.first()).ln(),
            (Family::Dirichlet, Some(alphas)) => {
                dirichlet_log_prior(alphas.values.iter().copied(), point.coordinates())
            }
            (family, _) => family.log_prior(point.first(), self.numbers()),
        }
    }

    /// How much [`Self::log_prior`] exceeds the log density of the value itself.
    pub fn log_jacobian(&self, point: &Point) -> f64 {
        match self.family {
            Family::Gamma | Family::Exponential => point.first(),
            Family::Beta => -softplus(point.first()) - softplus(-point.first()),
            Family::Dirichlet => point.coordinates().iter().filter(|log| log.is_finite()).sum(),
            _ => 0.0,
        }
    }

    pub fn draw(&self, rng: &mut Rng) -> Point {
        match (self.family, &self.weights) {
            (Family::Choice, Some(weights)) => Point::One(draw::categorical(&weights.values, rng) as f64),
            (_, Some(alphas)) => Point::Many(draw_dirichlet_logs(alphas.values.iter().copied(), rng).into()),
            (family, None) => Point::One(family.draw_coordinate(self.numbers(), rng)),
        }
    }

    /// The value of a discrete outcome.
    pub fn outcome(&self, k: f64) -> Value {
        match &self.labels {
            Labels::None if self.family == Family::Flip => Value::Bool(k != 0.0),
            Labels::None => Value::Num(k),
            Labels::Short(list) => list.items().nth(k as usize).cloned().unwrap_or_default(),
            Labels::Long(index) => index.items[k as usize].clone(),
        }
    }

    /// The value that a program sees, for a choice of the query at `level`.
    pub fn value(&self, point: &Point, level: Level) -> Value {
        let number = |&u: &f64| match (self.family.number_at(u), level) {
            (x, 0) => Value::Num(x),
            (x, level) => Value::Real { x, node: 0, level },
        };
        match point {
            Point::One(k) if !self.family.is_continuous() => self.outcome(*k),
            Point::One(u) => number(u),
            Point::Many(logs) => Value::list(logs.iter().map(number)),
        }
    }
}

/// A random choice that the machine is waiting for.
#[derive(Clone)]
pub(crate) struct Draw {
    pub law: Law,
    /// The only outcomes that meet the want, if there is one that rules others out.
    pub allowed: Option<Outcomes>,
    /// The hash of the path of calls that led here, or 0 inside a tabulated call.
    pub address: u64,
}

impl Draw {
    /// The prior probability of the allowed outcomes. A sampler chooses among those, and weighs by this.
    pub fn allowed_mass(&self) -> f64 {
        self.allowed.as_ref().map_or(1.0, |allowed| allowed.iter().map(|&k| self.law.mass(k.into())).sum())
    }

    pub fn sample(&self, rng: &mut Rng) -> Point {
        let Some(allowed) = &self.allowed else { return self.law.draw(rng) };
        let masses: SmallVec<[f64; 8]> = allowed.iter().map(|&k| self.law.mass(k.into())).collect();
        Point::One(allowed[draw::categorical(&masses, rng)].into())
    }

    /// The log probability that [`Self::sample`] gives `point`.
    pub fn log_prior(&self, point: &Point) -> f64 {
        match &self.allowed {
            None => self.law.log_prior(point),
            Some(allowed) if !allowed.contains(&(point.first() as u32)) => f64::NEG_INFINITY,
            Some(_) => self.law.log_prior(point) - self.allowed_mass().ln(),
        }
    }

    /// How many outcomes there are to choose from, if finitely many.
    pub fn options(&self) -> Option<usize> {
        self.allowed.as_ref().map(Outcomes::len).or_else(|| self.law.size())
    }

    pub fn option(&self, index: usize) -> f64 {
        self.allowed.as_ref().map_or(index as f64, |allowed| allowed[index].into())
    }
}

/// One factor of an execution's weight.
pub(crate) enum Term {
    Log(Scalar),
    Mass(Law, f64),
    /// `dimensions` is how many densities this counts as, when executions are ranked.
    Density {
        law: Law,
        at: Value,
        dimensions: u32,
    },
}

impl Term {
    pub fn log_weight(&self) -> f64 {
        match self {
            Term::Log(log) => log.x,
            Term::Mass(law, k) => law.log_prior(&Point::One(*k)),
            Term::Density { law, at, .. } => match &law.weights {
                Some(alphas) => {
                    dirichlet_log_density(alphas.values.iter().copied(), at.items().filter_map(Value::as_number))
                }
                None => law.family.log_density(at.as_number().unwrap_or(f64::NAN), law.numbers()),
            },
        }
    }

    pub fn dimensions(&self) -> u32 {
        if let Term::Density { dimensions, .. } = self { *dimensions } else { 0 }
    }
}
