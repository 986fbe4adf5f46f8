mod elimination;
mod fallbacks;
mod fields;
mod generated;
mod harness;
mod hierarchies;
mod modes;
mod optimize;
