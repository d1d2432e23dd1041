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

/// The level at which a pair shows a lead that a wrong clock could explain. It is lax, since the
/// other engine's guards weaken leads that Granger's test keeps.
const DOUBTFUL: f64 = 0.9;

/// It leaves overlaps, profiles and the sizes of leads to another engine.
pub struct GrangerEngine(pub Box<dyn Engine>);

impl GrangerEngine {
    /// Where a wrong clock could explain lag 1, the lags start at 2.
    fn leads(&self, panel: &Panel, pairs: &Pairs, runner: &Runner) -> Result<Verdicts> {
        let mut verdicts = serial::test(&LagsFrom(1), panel, pairs, runner)?;
        if panel.has_doubt() {
            let doubts = self.0.test(panel, pairs, Question::Doubt, runner)?;
            let later = serial::test(&LagsFrom(2), panel, pairs, runner)?;
            for row in (0..doubts.p.len()).filter(|&row| doubts.p[row] <= DOUBTFUL) {
                (verdicts.lag[row], verdicts.bits[row]) = (later.lag[row], later.bits[row]);
                (verdicts.p[row], verdicts.n[row]) = (later.p[row], later.n[row]);
            }
        }
        Ok(verdicts)
    }
}

impl Engine for GrangerEngine {
    fn test(
        &self,
        panel: &Panel,
        pairs: &Pairs,
        question: Question,
        runner: &Runner,
    ) -> Result<Verdicts> {
        match question {
            Question::Lead => self.leads(panel, pairs, runner),
            Question::Overlap | Question::Doubt => self.0.test(panel, pairs, question, runner),
        }
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        self.0.examine(panel, links, runner)?;
        if links[0].lag == 0 {
            return Ok(());
        }
        links.iter_mut().for_each(|link| (link.weakest, link.explained_by) = (link.p, None));
        serial::weaken(&LagsFrom(1), panel, links, runner)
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

/// The test of a source's lags from this one on.
struct LagsFrom(usize);

impl PairTest for LagsFrom {
    type Target = GrangerTarget;

    fn prepare(
        &self,
        panel: &Panel,
        target: usize,
        given: &[usize],
        runner: &Runner,
    ) -> Result<GrangerTarget> {
        let columns: Vec<_> =
            given.iter().flat_map(|&series| lagged_moves(panel, series, target, 1)).collect();
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        GrangerTarget::given(&panel.series[target].moves.exact, panel.lags, &columns, runner)
    }

    fn judge(
        &self,
        panel: &Panel,
        prepared: &GrangerTarget,
        (source, target): (usize, usize),
        runner: &Runner,
    ) -> Result<Verdict> {
        let fit = prepared.test_columns(
            &lagged_moves(panel, source, target, self.0),
            RobustErrors::default(),
            runner,
        )?;
        let fired = (Feature::Whole, Through::Own);
        Ok(Verdict {
            lag: fit.lag + self.0 - 1,
            bits: fit.bits,
            p: fit.robust_p,
            n: fit.n as u32,
            fired,
        })
    }
}

/// For each lag, the source's move beside each of the target's steps.
fn lagged_moves(panel: &Panel, source: usize, target: usize, first: usize) -> Vec<Vec<f64>> {
    let (view, moves) = (panel.view(source, target), &panel.series[source].moves.exact);
    (first..first + panel.lags).map(|lag| view.gather(moves, lag, f64::NAN)).collect()
}
