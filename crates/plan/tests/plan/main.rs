mod elimination;
mod fallbacks;
mod fields;
mod harness;
mod optimize;
