//! Tests of the whole system, most of them through the `polya` program.

mod church;
mod desk;
mod predicting;
mod running;
mod text_and_series;
