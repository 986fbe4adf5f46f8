//! The scalar distributions. A law's fields are its parameters, in BUGS order.

mod bounded;
mod counts;
mod extremes;
mod gamma;
mod inverse_gaussian;
mod noncentral;
mod ratios;
mod symmetric;
mod urns;

pub(crate) use bounded::*;
pub(crate) use counts::*;
pub(crate) use extremes::*;
pub(crate) use gamma::*;
pub(crate) use inverse_gaussian::*;
pub(crate) use noncentral::*;
pub(crate) use ratios::*;
pub(crate) use symmetric::*;
pub(crate) use urns::*;
