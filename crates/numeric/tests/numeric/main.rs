mod chains;
mod elimination;
mod nuts;
mod optimize;
mod shelf;
