//! Arithmetic coding and compression.
