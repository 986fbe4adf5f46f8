mod elimination;
mod fallbacks;
mod harness;
