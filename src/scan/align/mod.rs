//! The second stage: which series step together, and which of a source's moves were over when a
//! target's window opened.

pub mod calendar;
mod dates;
mod holidays;
mod instants;
pub mod lineup;
pub mod panel;
pub mod view;
