//! The differentiable density that samplers and optimisers work on.

/// A log density on unconstrained coordinates, known up to a constant.
pub trait Target {
    /// Returns the log density and overwrites `gradient`. A value that is not finite means that
    /// `position` lies outside the support, and `gradient` may then hold anything.
    fn log_density_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64;
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64> Target for F {
    fn log_density_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self(position, gradient)
    }
}
