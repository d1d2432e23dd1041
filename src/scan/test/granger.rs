//! The engine for Granger's test with robust errors.

use super::engine::{Engine, Question};
use super::link::{LagTest, Link};
use super::pairs::Pairs;
use super::serial::{self, PairTest};
use super::verdicts::{Verdict, Verdicts};
use crate::causality::{GrangerTarget, RobustErrors};
use crate::scan::align::panel::Panel;
use crate::scan::encode::statistic::{Feature, Through};
use crate::{Result, Runner};

/// It leaves overlaps, profiles and the sizes of leads to another engine.
pub struct Granger(pub Box<dyn Engine>);

impl Engine for Granger {
    fn test(
        &self,
        panel: &Panel,
        pairs: &Pairs,
        question: Question,
        runner: &Runner,
    ) -> Result<Verdicts> {
        match question {
            Question::Lead => serial::test::<GrangerTarget>(panel, pairs, runner),
            Question::Overlap => self.0.test(panel, pairs, question, runner),
        }
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        self.0.examine(panel, links, runner)?;
        if links[0].lag == 0 {
            return Ok(());
        }
        links.iter_mut().for_each(|link| (link.weakest, link.explained_by) = (link.p, None));
        serial::weaken::<GrangerTarget>(panel, links, runner)
    }

    fn profile(
        &self,
        panel: &Panel,
        pair: (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>> {
        self.0.profile(panel, pair, lags, runner)
    }
}

impl PairTest for GrangerTarget {
    fn prepare(panel: &Panel, target: usize, given: &[usize], runner: &Runner) -> Result<Self> {
        let columns: Vec<_> =
            given.iter().flat_map(|&series| lagged_moves(panel, series, target)).collect();
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        Self::given(&panel.series[target].moves.exact, panel.lags, &columns, runner)
    }

    fn test(
        &self,
        panel: &Panel,
        source: usize,
        target: usize,
        runner: &Runner,
    ) -> Result<Verdict> {
        let fit = self.test_columns(
            &lagged_moves(panel, source, target),
            RobustErrors::default(),
            runner,
        )?;
        let fired = (Feature::Whole, Through::Own);
        Ok(Verdict { lag: fit.lag, bits: fit.bits, p: fit.robust_p, n: fit.n as u32, fired })
    }
}

/// For each lag, the source's move beside each of the target's steps.
fn lagged_moves(panel: &Panel, source: usize, target: usize) -> Vec<Vec<f64>> {
    let (view, moves) = (panel.view(source, target), &panel.series[source].moves.exact);
    (1..=panel.lags).map(|lag| view.gather(moves, lag, f64::NAN)).collect()
}
