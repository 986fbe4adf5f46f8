//! Laws on an interval, and the improper flat law.

use crate::law::{Law, REAL_LINE, Slopes, Tails, over, slopes};
use crate::{Rng, draw};
use polya_math::{digamma, ln_beta, ln_binomial_term, ln_incomplete_beta, x_ln_1p_y, x_ln_y};

pub(crate) struct Beta {
    pub a: f64,
    pub b: f64,
}

impl Law for Beta {
    fn support(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn ln_density(&self, x: f64) -> f64 {
        let Self { a, b } = *self;
        if a.min(b) > 1e3 {
            (a + b - 1.0).ln() + ln_binomial_term(a - 1.0, b - 1.0, x, 1.0 - x)
        } else {
            x_ln_y(a - 1.0, x) + x_ln_1p_y(b - 1.0, -x) - ln_beta(a, b)
        }
    }

    fn slopes(&self, x: f64) -> Slopes {
        let Self { a, b } = *self;
        let shared = digamma(a + b);
        slopes([
            over(a - 1.0, x) - over(b - 1.0, 1.0 - x),
            x.ln() + shared - digamma(a),
            (-x).ln_1p() + shared - digamma(b),
        ])
    }

    fn tails(&self, x: f64) -> Tails {
        ln_incomplete_beta(self.a, self.b, x, 1.0 - x).into()
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        let Self { a, b } = *self;
        match x < (a + 1.0) / (a + b + 2.0) {
            // The digammas would cancel.
            _ if a.min(b) < 1e-5 || a.max(b) > 1e5 => None,
            true => lower_tail_slopes(a, b, x, 1.0 - x).map(|slopes| -slopes[parameter]),
            false => lower_tail_slopes(b, a, 1.0 - x, x).map(|slopes| slopes[1 - parameter]),
        }
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        draw::beta(self.a, self.b, rng)
    }

    fn typical(&self) -> f64 {
        self.a / (self.a + self.b)
    }
}

/// The derivatives of a beta's cdf by its shapes, over its density, if a short series gives them. With `y = 1 - x`, the
/// cdf is the density times `x y / a` times the sum over `n` of the products over `k < n` of `x (a + b + k) / (a + 1 + k)`.
fn lower_tail_slopes(a: f64, b: f64, x: f64, y: f64) -> Option<[f64; 2]> {
    const MOST_TERMS: u32 = 200;
    let (shared, ln_y) = (digamma(a + b), if x < 0.5 { (-x).ln_1p() } else { y.ln() });
    let mut log_slopes = [x.ln() + shared - digamma(a + 1.0), ln_y + shared - digamma(b)];
    let (mut term, mut sums) = (1.0, [0.0; 2]);
    for k in (0..MOST_TERMS).map(f64::from) {
        sums = [0, 1].map(|shape| sums[shape] + term * log_slopes[shape]);
        if term < 1e-17 {
            return Some(sums.map(|sum| x * y / a * sum));
        }
        let (above, below) = (1.0 / (a + b + k), 1.0 / (a + 1.0 + k));
        term *= x * (a + b + k) * below;
        log_slopes = [log_slopes[0] + above - below, log_slopes[1] + above];
    }
    None
}

pub(crate) struct Uniform {
    pub lower: f64,
    pub upper: f64,
}

impl Uniform {
    fn width(&self) -> f64 {
        self.upper - self.lower
    }
}

impl Law for Uniform {
    fn support(&self) -> (f64, f64) {
        (self.lower.max(f64::NEG_INFINITY), self.upper.min(f64::INFINITY))
    }

    fn ln_density(&self, _x: f64) -> f64 {
        -self.width().ln()
    }

    fn slopes(&self, _x: f64) -> Slopes {
        slopes([0.0, 1.0 / self.width(), -1.0 / self.width()])
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::from_smaller(((x - self.lower) / self.width()).ln(), ((self.upper - x) / self.width()).ln())
    }

    fn drift(&self, x: f64, parameter: usize) -> Option<f64> {
        Some([self.upper - x, x - self.lower][parameter] / self.width())
    }

    fn quantile(&self, target: Tails) -> f64 {
        let (tail, side) = target.smaller();
        (if side < 0.0 { self.lower } else { self.upper }) - side * tail.exp() * self.width()
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.lower + self.width() * draw::uniform(rng)
    }

    fn typical(&self) -> f64 {
        self.lower + 0.5 * self.width()
    }
}

/// Improper, so it has no cdf, quantiles or draws.
pub(crate) struct Flat {}

impl Law for Flat {
    fn support(&self) -> (f64, f64) {
        REAL_LINE
    }

    fn ln_density(&self, _x: f64) -> f64 {
        0.0
    }

    fn slopes(&self, _x: f64) -> Slopes {
        slopes([])
    }

    fn tails(&self, _x: f64) -> Tails {
        Tails::from_lower(f64::NAN)
    }

    fn quantile(&self, _target: Tails) -> f64 {
        f64::NAN
    }

    fn typical(&self) -> f64 {
        0.0
    }
}
