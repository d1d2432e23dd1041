//! The linear algebra of long series: products of bytes, sums over columns, and least squares.
//!
//! A BLAS orders its sums to suit the processor. These kernels add integers, or add in a fixed
//! order, so they give the same bits everywhere.
//!
//! Regressions are solved by [`triangle`]. The fits differ in how they sum their columns' products:
//! [`byte_fit`] in bytes, [`least_squares`] in single precision and [`weighted_fit`] in double.
//! Only [`fading_fit`] has a factor of its own.

// Loops over an index, with every slice cut to one length first, are the ones that vectorise.
#![allow(clippy::needless_range_loop)]

pub(crate) mod arena;
pub(crate) mod byte_fit;
pub(crate) mod columns;
pub(crate) mod eigen;
pub(crate) mod fading_fit;
pub(crate) mod kernels;
pub(crate) mod least_squares;
pub(crate) mod matrix;
pub(crate) mod products;
pub(crate) mod triangle;
pub(crate) mod weighted_fit;
