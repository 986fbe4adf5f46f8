//! The loop-level model and its reference evaluator.
