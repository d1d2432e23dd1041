//! The linear algebra of long series: products of bytes, sums over columns, and least squares.
//!
//! A BLAS orders its sums to suit the processor. These kernels add integers, or add in a fixed
//! order, so they give the same bits everywhere.

// Loops over an index, with every slice cut to one length first, are the ones that vectorise.
#![allow(clippy::needless_range_loop)]

pub(crate) mod arena;
pub(crate) mod byte_fit;
pub(crate) mod cholesky;
pub(crate) mod columns;
pub(crate) mod eigen;
pub(crate) mod least_squares;
pub(crate) mod matrix;
pub(crate) mod products;
