//! The fourth stage: a verdict on each pair, and a closer look at those that turn out to be links.

pub mod engine;
pub mod estimates;
mod granger;
pub mod link;
mod measurements;
pub mod pairs;
mod products;
mod serial;
mod symbols;
pub mod ticks;
pub mod verdicts;

use std::sync::Arc;

use super::align::panel::Panel;
use super::clean::kind::Kind;
use super::encode::encoder;
use super::settings::Measure;
use crate::{Result, Runner};
use engine::Engine;

/// The one place that knows every engine.
pub fn engine(panel: &Panel, runner: &Runner) -> Result<Arc<dyn Engine>> {
    let products = || products::Products::new(panel, encoder(panel.settings.channel), runner);
    Ok(match (panel.kind, panel.settings.measure) {
        (Kind::Symbols, _) => Arc::new(symbols::SymbolEngine),
        (Kind::Measurements, _) => Arc::new(measurements::Measurements::new(panel, runner)?),
        _ if panel.is_sparse() => Arc::new(ticks::Ladder::new(panel, runner)?),
        (_, Measure::Granger) => Arc::new(granger::GrangerEngine(Box::new(products()?))),
        _ => Arc::new(products()?),
    })
}
