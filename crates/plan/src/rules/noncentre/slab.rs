//! The prior of a coefficient that is switched on and off, as a centre and a precision.

use polya_dist::Family;
use polya_graph::{Bounds, Graph, Law, Site, Term};

use super::limits::Limits;

pub struct Slab {
    pub centre: Term,
    /// Only its rough size matters.
    pub precision: Term,
    pub(super) limits: Limits,
}

impl Slab {
    /// If the prior has a location and a scale, and any limits are fixed.
    pub fn of(graph: &mut Graph, site: &Site) -> Option<Slab> {
        let Law::Scalar(family) = site.law else { return None };
        let limits = Limits::of(site).filter(|_| site.bounds.is_none_or(|bounds| !bounds.censors))?;
        Some(match (family, &site.parameters[..]) {
            (Family::Normal | Family::StudentT, &[centre, precision, ..]) => Slab { centre, precision, limits },
            (Family::DoubleExponential | Family::Logistic, &[centre, rate]) => {
                let square = graph.power(rate, 2.0);
                Slab { centre, precision: graph.scale(0.4, square), limits }
            }
            (Family::Uniform, &[lower, upper]) if site.bounds.is_none() => {
                let limits =
                    Limits::of(&Site { bounds: Some(Bounds { lower, upper, censors: false }), ..site.clone() })?;
                let (lower, upper) = (lower.value(), upper.value());
                Slab {
                    centre: (0.5 * (lower + upper)).into(),
                    precision: (12.0 / (upper - lower).powi(2)).into(),
                    limits,
                }
            }
            _ => return None,
        })
    }
}
