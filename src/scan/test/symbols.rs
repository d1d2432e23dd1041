//! The engine for symbols: the lead test on each pair.

use super::engine::{Engine, Question};
use super::link::{LagTest, Link};
use super::pairs::Pairs;
use super::serial::{self, PairTest};
use super::verdicts::{Fired, Verdict, Verdicts};
use crate::causality::{Draws, LeadTarget};
use crate::scan::align::panel::Panel;
use crate::scan::encode::statistic::Shape;
use crate::{Error, Result, Runner};

pub struct SymbolEngine;

impl Engine for SymbolEngine {
    fn test(&self, panel: &Panel, pairs: &Pairs, _: Question, runner: &Runner) -> Result<Verdicts> {
        serial::test(self, panel, pairs, runner)
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        links.iter_mut().for_each(|link| link.shape = Shape::General);
        serial::weaken(self, panel, links, runner)
    }

    fn profile(&self, _: &Panel, _: (usize, usize), _: usize, _: &Runner) -> Result<Vec<LagTest>> {
        Err(Error::Input("a lag profile needs moves; for symbols use lead_test".into()))
    }
}

impl PairTest for SymbolEngine {
    type Target = LeadTarget;

    fn prepare(
        &self,
        panel: &Panel,
        target: usize,
        given: &[usize],
        runner: &Runner,
    ) -> Result<LeadTarget> {
        let alone = LeadTarget::new(&panel.series[target].symbols, panel.lags, runner)?;
        let given: Vec<_> = given.iter().map(|&series| &panel.series[series].symbols[..]).collect();
        if given.is_empty() { Ok(alone) } else { alone.given(&given, runner) }
    }

    fn judge(
        &self,
        panel: &Panel,
        target: &LeadTarget,
        (source, _): (usize, usize),
        runner: &Runner,
    ) -> Result<Verdict> {
        // Enough surrogates for a lone link to pass, within reason.
        let needed = 2.0 * (panel.series.len() as f64).powi(2) / panel.settings.fdr;
        let draws = Draws::Screening(needed.clamp(1e4, 1e6) as usize);
        let lead =
            target.test(&panel.series[source].symbols, &[], panel.settings.seed, draws, runner)?;
        Ok(Verdict {
            lag: lead.lag,
            bits: lead.bits,
            p: lead.p,
            n: lead.n as u32,
            fired: Fired::default(),
        })
    }
}
