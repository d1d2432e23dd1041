//! What an engine provides.

use super::link::{Detectable, LagTest, Link};
use super::pairs::Pairs;
use super::verdicts::Verdicts;
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

/// What is asked of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether the source leads.
    Lead,
    /// Whether its move at lag 0 shares news with the target's. Only pairs on different clocks.
    Overlap,
    /// Whether it shows a lead at lag 1 that a wrong clock could explain.
    Doubt,
}

/// A way to test the pairs of the panel that it was made from.
///
/// To add one, implement this in a file beside `symbols.rs`, which is the shortest example, and say
/// in `mod.rs` which panels it takes. A new statistic for prices needs no engine: see
/// `encode/statistic.rs`.
pub trait Engine: Send + Sync {
    /// A verdict on each of `pairs`. It advances `runner` by one for each.
    fn test(
        &self,
        panel: &Panel,
        pairs: &Pairs,
        question: Question,
        runner: &Runner,
    ) -> Result<Verdicts>;

    /// Measures one target's `links`, strongest first, and tests each given the stronger ones.
    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()>;

    /// Tests one pair at each lag from 1 to `lags` alone.
    fn profile(
        &self,
        panel: &Panel,
        pair: (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>>;

    /// The least lead among `pairs` that would usually get a p-value of `level`, if known.
    fn detectable(&self, _panel: &Panel, _pairs: &Pairs, _level: f64) -> Option<Detectable> {
        None
    }
}
