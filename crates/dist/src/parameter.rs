//! What a parameter may be.

/// A parameter that its distribution does not accept.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InvalidParameter {
    /// Its position, from 0.
    pub index: usize,
    /// Completes "it must be ...".
    pub requirement: &'static str,
}

pub(crate) type Checked = Result<(), InvalidParameter>;

#[inline(always)]
pub(crate) fn require(holds: bool, index: usize, requirement: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(InvalidParameter { index, requirement }) }
}

/// Whether `x` is a finite whole number.
#[inline(always)]
pub(crate) fn is_whole(x: f64) -> bool {
    x as i64 as f64 == x || (x.abs() > 1e18 && x.is_finite())
}

/// The values that one number may take. None admits NaN or an infinity.
#[derive(Clone, Copy)]
pub(crate) enum Domain {
    Real,
    Positive,
    NonNegative,
    Probability,
    PositiveProbability,
    Count,
}

impl Domain {
    #[inline(always)]
    pub(crate) fn check(self, index: usize, x: f64) -> Checked {
        let (holds, requirement) = match self {
            Self::Real => (x.is_finite(), "a finite number"),
            Self::Positive => (x > 0.0 && x < f64::INFINITY, "positive and finite"),
            Self::NonNegative => ((0.0..f64::INFINITY).contains(&x), "zero or more, and finite"),
            Self::Probability => ((0.0..=1.0).contains(&x), "between 0 and 1"),
            Self::PositiveProbability => (x > 0.0 && x <= 1.0, "above 0 and at most 1"),
            Self::Count => (x >= 0.0 && is_whole(x), "a whole number, zero or more"),
        };
        require(holds, index, requirement)
    }
}
