//! The BUGS language: text and data to a model.
