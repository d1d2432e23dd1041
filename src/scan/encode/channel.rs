//! What a channel provides.

use super::coded::Encoded;
use super::statistic::PairStatistic;
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

/// Says what about a target is predicted, and from what.
///
/// To add a channel, implement this in a file beside `size.rs`, which is the simpler example. Add a
/// variant at the end of `settings::Channel`, and the compiler then points to each list that needs it.
pub trait Encoder: Sync {
    /// The statistics of each pair, with shares that add up to 1.
    fn statistics(&self, encoded: &Encoded) -> Vec<PairStatistic>;

    /// The rows that those statistics read.
    fn encode(&self, panel: &Panel, runner: &Runner) -> Result<Encoded>;

    /// Whether the move itself is predicted, so that a lead has a size in basis points.
    fn predicts_moves(&self) -> bool;
}
