//! The first stage: from each column's values to its moves.

pub mod columns;
mod interpolation;
pub mod kind;
mod measurements;
pub mod moves;
pub mod reading;
pub mod record;
mod symbols;
pub mod ticks;
mod units;
