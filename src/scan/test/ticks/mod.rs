//! The engine for ticks, which needs no grid.
//!
//! A lead may take a millisecond or minutes, so the source's move is tested over a ladder of
//! scales, each ending where the target's window opens: at its last price change.

mod correlogram;
pub mod cross_correlation;
mod delay;
mod effects;
mod examine;
mod ladder;
mod lead;
mod market;
mod repeats;
mod screen;
mod stamps;
mod stream;
mod sums;
mod sweep;

#[cfg(test)]
mod tests;

use super::engine::{Engine, Question};
use super::link::{LagTest, Link};
use super::pairs::Pairs;
use super::verdicts::Verdicts;
use crate::scan::align::panel::Panel;
use crate::{Error, Result, Runner};
use market::Market;

pub struct Ladder(Market);

impl Ladder {
    pub fn new(panel: &Panel, runner: &Runner) -> Result<Self> {
        Market::new(panel, runner).map(Self)
    }
}

impl Engine for Ladder {
    /// Ticks keep one clock, so the only question is who leads.
    fn test(&self, panel: &Panel, pairs: &Pairs, _: Question, runner: &Runner) -> Result<Verdicts> {
        screen::screen(&self.0, panel, pairs, runner)
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        examine::examine(&self.0, panel, links, runner)
    }

    fn profile(&self, _: &Panel, _: (usize, usize), _: usize, _: &Runner) -> Result<Vec<LagTest>> {
        Err(Error::Input("ticks have lags only once they are on a grid".into()))
    }
}
