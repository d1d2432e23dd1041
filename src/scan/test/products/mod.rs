//! The default engine, whose statistics are all sums of a feature times an outcome.
//!
//! Matrix products give every sum, and [`screen`] judges them with a rough variance. The few pairs
//! that could be links then get their exact variance and the [`guards`].

mod clocks;
mod context;
mod detectable;
mod echoes;
mod effects;
mod fading;
mod fairness;
mod guards;
mod pair;
mod refine;
mod rivals;
mod rough;
mod screen;
mod sums;
mod targets;
mod trial;
mod volatility;

#[cfg(test)]
mod tests;

use super::engine::{Engine, Question};
use super::link::{Detectable, LagTest, Link};
use super::pairs::Pairs;
use super::verdicts::Verdicts;
use crate::error::check_room;
use crate::scan::align::panel::Panel;
use crate::scan::encode::channel::Encoder;
use crate::scan::encode::coded::Coded;
use crate::{Result, Runner};
use context::{Prepared, TestInputs};

/// The working memory that a thread takes for each step of the series that it encodes.
const STEP_BYTES: usize = 200;

pub struct Products(Prepared);

impl Products {
    pub fn new(panel: &Panel, encoder: &'static dyn Encoder, runner: &Runner) -> Result<Self> {
        let steps = panel.series.iter().map(|series| series.moves.values.len());
        let kept = steps.clone().sum::<usize>() * Coded::bytes(panel.settings.given.len());
        let working =
            steps.max().unwrap_or(0) * STEP_BYTES * runner.threads().min(panel.series.len());
        check_room::<u8>(kept + working, "this scan")?;
        Ok(Self(Prepared::new(encoder, encoder.encode(panel, runner)?)))
    }
}

impl Engine for Products {
    fn test(
        &self,
        panel: &Panel,
        pairs: &Pairs,
        question: Question,
        runner: &Runner,
    ) -> Result<Verdicts> {
        let trials = match question {
            Question::Lead => trial::leads(&self.0.statistics, panel.lags),
            Question::Overlap => vec![trial::OVERLAP],
            Question::Doubt => trial::doubts(&self.0.statistics, panel.lags),
        };
        screen::screen(TestInputs::new(panel, &self.0), &trials, pairs, runner)
    }

    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        let context = TestInputs::new(panel, &self.0);
        effects::measure(context, links, runner)?;
        rivals::weaken(context, links, runner)
    }

    fn profile(
        &self,
        panel: &Panel,
        pair: (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>> {
        let (context, (source, target)) = (TestInputs::new(panel, &self.0), pair);
        let untested = |lag| LagTest { lag, bits: f64::NAN, p: f64::NAN, effect: f64::NAN, n: 0 };
        if !panel.is_tested(source) || !panel.is_price(target) {
            return Ok((1..=lags).map(untested).collect());
        }
        let view = panel.view(source, target);
        let verdict = |lag| {
            let trials = trial::at_lag(&self.0.statistics, lag);
            let mut laid = [sums::SourceFeatures::new(context, source, &view, &trials)];
            fairness::choose_outcomes(context, &mut laid, &trials, panel.series[target].calendar);
            let verdict =
                guards::verdict(&pair::ProductPair::new(context, &laid[0], target), &trials);
            runner.advance(0).map(|()| verdict)
        };
        let verdicts = (1..=lags).map(verdict).collect::<Result<Vec<_>>>()?;
        let effects = effects::by_lag(context, pair, &verdicts, runner)?;
        let tests =
            (1..).zip(verdicts).zip(effects).map(|((lag, found), effect)| match found.p.is_nan() {
                true => LagTest { n: found.n, ..untested(lag) },
                false => LagTest { lag, bits: found.bits, p: found.p, effect, n: found.n },
            });
        Ok(tests.collect())
    }

    fn detectable(&self, panel: &Panel, pairs: &Pairs, level: f64) -> Option<Detectable> {
        detectable::least_lead(TestInputs::new(panel, &self.0), pairs, level)
    }
}
