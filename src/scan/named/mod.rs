//! The scan and the monitor for named series, each with its own dates.

pub mod dataset;
pub mod findings;
pub mod rolling;
pub mod series;
#[cfg(test)]
mod tests;
pub mod watch;
