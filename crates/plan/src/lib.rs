//! Rules that choose kernels from facts about a model.
