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

use std::sync::{Mutex, PoisonError};

use super::engine::{Engine, Question};
use super::link::{LagTest, Link};
use super::pairs::Pairs;
use super::verdicts::Verdicts;
use crate::scan::align::panel::Panel;
use crate::{Error, Result, Runner};
use lead::Leads;
use market::TickMarket;

pub struct Ladder {
    market: TickMarket,
    /// The leads that could be links. A table keeps neither their scales nor their signs.
    candidates: Mutex<Leads>,
}

impl Ladder {
    pub fn new(panel: &Panel, runner: &Runner) -> Result<Self> {
        Ok(Self { market: TickMarket::new(panel, runner)?, candidates: Mutex::default() })
    }
}

impl Engine for Ladder {
    /// Ticks keep one clock, so the only question is who leads.
    fn test(&self, panel: &Panel, pairs: &Pairs, _: Question, runner: &Runner) -> Result<Verdicts> {
        let (verdicts, candidates) = screen::screen(&self.market, panel, pairs, runner)?;
        self.candidates.lock().unwrap_or_else(PoisonError::into_inner).extend(candidates);
        Ok(verdicts)
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        let all = self.candidates.lock().unwrap_or_else(PoisonError::into_inner);
        let pairs = links.iter().map(|link| (link.source, link.target));
        let known: Leads = pairs.filter_map(|pair| Some((pair, *all.get(&pair)?))).collect();
        drop(all);
        examine::examine((&self.market, panel), links, known, runner)
    }

    fn profile(&self, _: &Panel, _: (usize, usize), _: usize, _: &Runner) -> Result<Vec<LagTest>> {
        Err(Error::Input("ticks have lags only once they are on a grid".into()))
    }
}
