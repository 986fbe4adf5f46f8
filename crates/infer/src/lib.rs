//! Kernels that update a model's unknowns, and the chain that runs them.
