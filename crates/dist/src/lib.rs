//! Probability distributions: support, density, gradient, draw, cdf and quantile.
