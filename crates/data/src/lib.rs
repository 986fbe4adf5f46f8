//! Named arrays with holes and labels, and the file formats they come in.
