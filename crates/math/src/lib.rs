//! Special functions and small dense linear algebra.
