//! Stored runs, convergence diagnostics and model comparison.
