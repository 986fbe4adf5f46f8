//! Tests of the whole system, most of them through the `polya` program.

mod church;
mod comparing;
mod desk;
mod latent_examples;
mod normal_examples;
mod optimizing;
mod predicting;
mod resuming;
mod running;
mod stored;
mod terminal;
mod text_and_series;
mod tutorial;
