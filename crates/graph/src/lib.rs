//! Simplified expressions of a model's unknowns, and facts about them.
