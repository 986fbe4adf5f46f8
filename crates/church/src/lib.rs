//! The Church language: reader, compiler, machine and queries.
