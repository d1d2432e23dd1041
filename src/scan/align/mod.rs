//! The second stage: which series step together, and which of a source's moves were over when a
//! target's window opened.

pub mod bits;
pub mod calendar;
pub mod chains;
mod dates;
mod exchanges;
mod holidays;
mod instants;
pub mod lineup;
pub mod panel;
mod proof;
pub mod sparse;
pub mod view;
