//! Distributions whose value, or some parameter, is an array.

mod choices;
mod intrinsic;
mod normal;
mod weights;
mod wishart;

pub use intrinsic::car_components;
pub use normal::draw_mv_normal_given;

use crate::parameter::{Checked, Domain, require};
use crate::{InvalidParameter, Rng};
use polya_math::dense::{self, Scratch};

/// Room for the derivatives by the value, then by each parameter. It starts at zero.
type Gradient<'a> = [&'a mut [f64]; 5];

/// What one array distribution must provide. The lengths are known to agree.
trait ArrayLaw {
    fn check(&self, params: &[&[f64]]) -> Checked;

    /// `None` for an impossible value or invalid parameters, which it must look for itself, so that
    /// a matrix is factored only once. `x` is finite.
    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64>;

    /// `None` for invalid parameters.
    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()>;
}

/// Each row gives a variant, its BUGS name, its parameters with their ranks, and its law.
macro_rules! array_families {
    ($($family:ident $name:literal ($($parameter:ident: $rank:literal),*) $law:expr,)*) => {
        /// A distribution with an array for its value or for a parameter. Arrays are column-major.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum ArrayFamily {
            $(#[doc = concat!("`", $name, "(", stringify!($($parameter),*), ")`")] $family,)*
        }

        impl ArrayFamily {
            /// Every family.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$family),*];

            /// The main BUGS name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$family => $name,)* }
            }

            /// What each parameter is called in messages.
            pub fn parameter_names(self) -> &'static [&'static str] {
                match self { $(Self::$family => &[$(stringify!($parameter)),*],)* }
            }

            /// For each parameter: 0 for a scalar, 1 for a vector, 2 for a square matrix.
            pub fn parameter_ranks(self) -> &'static [usize] {
                match self { $(Self::$family => &[$($rank),*],)* }
            }

            #[inline]
            fn law(self) -> &'static dyn ArrayLaw {
                match self { $(Self::$family => &$law,)* }
            }
        }
    };
}

array_families! {
    Categorical "dcat" (weights: 1) weights::Categorical,
    Multinomial "dmulti" (weights: 1, trials: 0) weights::Multinomial,
    Dirichlet "ddirch" (concentration: 1) weights::Dirichlet,
    MvNormal "dmnorm" (mean: 1, precision: 2) normal::ByPrecision,
    MvNormalCovariance "dmnorm.vcov" (mean: 1, covariance: 2) normal::ByCovariance,
    MvStudentT "dmt" (location: 1, precision: 2, df: 0) normal::ByPrecision,
    Wishart "dwish" (rate: 2, df: 0) wishart::Wishart,
    ScaledWishart "dscaled.wishart" (scale: 1, df: 0) wishart::ScaledWishart,
    Sample "dsample" (weights: 1, size: 0) weights::Sample,
    RandomWalk1 "drw1" (precision: 0, positions: 1) intrinsic::RandomWalk,
    NormalMixture "dnormmix" (means: 1, precisions: 1, weights: 1) choices::NormalMixture,
    MultiState "dmstate" (previous: 0, time: 0, intensities: 2) choices::MultiState,
    OrderedLogit "dordered.logit" (location: 0, cutpoints: 1) choices::Ordered(crate::Family::Logistic),
    OrderedProbit "dordered.probit" (location: 0, cutpoints: 1) choices::Ordered(crate::Family::Normal),
    CarNormal "car.normal" (adj: 1, weights: 1, num: 1, precision: 0) intrinsic::CarNormal,
}

impl ArrayFamily {
    /// The number of parameters.
    pub fn arity(self) -> usize {
        self.parameter_ranks().len()
    }

    /// Whether the value is made of whole numbers.
    pub fn is_discrete(self) -> bool {
        use ArrayFamily::*;
        matches!(self, Categorical | Multinomial | Sample | MultiState | OrderedLogit | OrderedProbit)
    }

    /// Whether the value is an array.
    #[inline]
    pub fn is_multivariate(self) -> bool {
        use ArrayFamily::*;
        !matches!(self, Categorical | NormalMixture | MultiState | OrderedLogit | OrderedProbit)
    }

    /// The value's dimensions (none for a scalar), or why parameters of these lengths do not fit.
    /// The other methods take lengths that passed this.
    pub fn value_dims(self, param_lengths: &[usize]) -> Result<Vec<usize>, String> {
        use ArrayFamily::*;
        let (name, names, lengths) = (self.name(), self.parameter_names(), param_lengths);
        if lengths.len() != self.arity() {
            return Err(format!("{name} takes ({}), but was given {} parameters", names.join(", "), lengths.len()));
        }
        let fault = |i: usize, wanted: &str| {
            Err(format!("`{}` of {name} must be {wanted}, but has length {}", names[i], lengths[i]))
        };
        for (i, (&rank, &length)) in self.parameter_ranks().iter().zip(lengths).enumerate() {
            match rank {
                0 if length != 1 => return fault(i, "a single number"),
                1 if length == 0 => return fault(i, "a vector"),
                2 if length == 0 || length.isqrt().pow(2) != length => return fault(i, "a square matrix"),
                _ => {}
            }
        }
        let n = lengths[0];
        let as_first = |i: usize| fault(i, &format!("of length {n}, like `{}`", names[0]));
        match self {
            MvNormal | MvNormalCovariance | MvStudentT if lengths[1].isqrt() != n => {
                fault(1, &format!("{n} by {n}, to match `{}`", names[0]))
            }
            NormalMixture | CarNormal if lengths[1] != n => as_first(1),
            NormalMixture if lengths[2] != n => as_first(2),
            Categorical | NormalMixture | MultiState | OrderedLogit | OrderedProbit => Ok(vec![]),
            Multinomial | Dirichlet | MvNormal | MvNormalCovariance | MvStudentT | Sample => Ok(vec![n]),
            Wishart => Ok(vec![n.isqrt(); 2]),
            ScaledWishart => Ok(vec![n; 2]),
            RandomWalk1 => Ok(vec![lengths[1]]),
            CarNormal => Ok(vec![lengths[2]]),
        }
    }

    /// Checks the parameters' values. NaN is never valid.
    pub fn check(self, params: &[&[f64]]) -> Result<(), InvalidParameter> {
        self.law().check(params)
    }

    /// The log density or mass: minus infinity for an impossible value or invalid parameters, and
    /// never NaN. `RandomWalk1` and `CarNormal` ignore the level of `x`, which the caller constrains.
    pub fn log_density(self, x: &[f64], params: &[&[f64]]) -> f64 {
        self.evaluate(x, params, None)
    }

    /// `log_density`, writing its derivatives by `x`, then by each parameter. They are 0 where the
    /// log density is infinite, and for whole numbers. Each cell of a symmetric matrix counts as
    /// its own variable, so an unknown that fills two cells takes their sum.
    pub fn log_density_gradient(self, x: &[f64], params: &[&[f64]], gradient: &mut [f64]) -> f64 {
        let length = |i: usize| if i == 0 { x.len() } else { params.get(i - 1).map_or(0, |p| p.len()) };
        let gradient = &mut gradient[..(0..5).map(length).sum()];
        gradient.fill(0.0);
        let mut rest = &mut *gradient;
        let parts = std::array::from_fn(|i| rest.split_off_mut(..length(i)).unwrap_or_default());
        let value = self.evaluate(x, params, Some(parts));
        if !value.is_finite() {
            gradient.fill(0.0);
        }
        value
    }

    fn evaluate(self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> f64 {
        let is_finite = x.iter().all(|x| x.is_finite());
        let value = is_finite.then(|| self.law().ln_density(x, params, gradient)).flatten();
        value.filter(|value| !value.is_nan()).unwrap_or(f64::NEG_INFINITY)
    }

    /// Fills `out` with a draw, or with NaN if the parameters are invalid.
    pub fn draw(self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) {
        if self.law().draw(params, out, rng).is_none() {
            out.fill(f64::NAN);
        }
    }
}

fn check_each(params: &[&[f64]], index: usize, domain: Domain) -> Checked {
    params[index].iter().try_for_each(|&x| domain.check(index, x))
}

/// The total of a parameter that holds weights.
fn total_weight(params: &[&[f64]], index: usize) -> Result<f64, InvalidParameter> {
    let (total, is_signed) =
        params[index].iter().fold((0.0, false), |(total, is_signed), &w| (total + w, is_signed | (w < 0.0)));
    require(!is_signed && f64::is_finite(total), index, "zero or more, and finite")?;
    require(total > 0.0, index, "positive in at least one element")?;
    Ok(total)
}

/// The lower Cholesky factor of a symmetric positive definite matrix.
fn factor(matrix: &[f64]) -> Option<Scratch> {
    let (n, mut factor) = (matrix.len().isqrt(), Scratch::from_slice(matrix));
    (dense::is_symmetric(matrix, n) && dense::cholesky(&mut factor, n)).then_some(factor)
}

fn factor_parameter(params: &[&[f64]], index: usize) -> Result<Scratch, InvalidParameter> {
    factor(params[index]).ok_or(InvalidParameter { index, requirement: "symmetric and positive definite" })
}

/// The position, from 0, of a label from 1 to `count`.
fn position(label: f64, count: usize) -> Option<usize> {
    let whole = label as usize;
    (whole as f64 == label && (1..=count).contains(&whole)).then(|| whole - 1)
}

fn draw_label(weights: &[f64], rng: &mut Rng) -> f64 {
    (crate::draw::categorical(weights, rng) + 1) as f64
}
