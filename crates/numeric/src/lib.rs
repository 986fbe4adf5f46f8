//! Algorithms that know no model: NUTS, L-BFGS, variable elimination, sparse Gaussians.
