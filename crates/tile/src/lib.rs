//! The vectorised evaluator, with reverse-mode gradients.
