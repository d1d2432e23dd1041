//! The engine for measurements: the lead test for real values on each pair.

use super::engine::{Engine, Question};
use super::link::{LagTest, Link, RIVALS};
use super::pairs::Pairs;
use super::serial::{self, PairTest, test_each, weaken_by};
use super::verdicts::{Verdict, Verdicts};
use crate::causality::{Measured, MeasuredTarget};
use crate::scan::align::panel::Panel;
use crate::scan::encode::statistic::{Feature, Through};
use crate::{Result, Runner};

/// A link must keep this p-value, given the rivals so far, to become one itself.
const STANDS: f64 = 0.01;

/// Every series, encoded. One that is skipped is empty.
pub struct Measurements(Vec<Measured>);

impl Measurements {
    pub fn new(panel: &Panel, runner: &Runner) -> Result<Self> {
        let encoded = runner.map(&panel.series, |series| {
            Measured::new(&Vec::from_iter(series.moves.values.iter().map(|&x| x.into())), runner)
        });
        encoded.map(Self)
    }

    fn target(
        &self,
        target: usize,
        given: &[usize],
        lags: usize,
        runner: &Runner,
    ) -> Result<MeasuredTarget> {
        let given = Vec::from_iter(given.iter().map(|&series| self.0[series].clone()));
        MeasuredTarget::new(&self.0[target], &given, lags, runner)
    }
}

impl Engine for Measurements {
    fn test(&self, panel: &Panel, pairs: &Pairs, _: Question, runner: &Runner) -> Result<Verdicts> {
        serial::test(self, panel, pairs, runner)
    }

    /// Rivals are chosen one at a time, each the source that adds most to those before, and are
    /// held fixed together. At the end each rival faces the others, since a series that mixes two
    /// causes can outrank both.
    fn examine(&self, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
        let target = links[0].target;
        // Each link that still stands, as its place and the bits that it adds.
        let mut standing = Vec::from_iter(links.iter().map(|link| link.bits).enumerate());
        let (mut rivals, mut places) = (Vec::new(), Vec::new());
        while rivals.len() < RIVALS && !standing.is_empty() {
            standing.sort_by(|a, b| b.1.total_cmp(&a.1));
            let place = standing.remove(0).0;
            places.push(place);
            rivals.push(links[place].source);
            if standing.is_empty() {
                break;
            }
            let sources = Vec::from_iter(standing.iter().map(|&(place, _)| links[place].source));
            let found = test_each(self, panel, (&sources, target), &rivals, runner)?;
            for ((other, bits), found) in standing.iter_mut().zip(found) {
                weaken_by(&mut links[*other], rivals[rivals.len() - 1], found);
                *bits = found.bits;
            }
            standing.retain(|&(place, bits)| links[place].weakest <= STANDS && !bits.is_nan());
        }
        for (rank, &place) in places.iter().enumerate().take(places.len() - 1) {
            let others = [&rivals[..rank], &rivals[rank + 1..]].concat();
            let found = test_each(self, panel, (&[rivals[rank]], target), &others, runner)?[0];
            weaken_by(&mut links[place], rivals[rank + 1], found);
        }
        Ok(())
    }

    fn profile(
        &self,
        panel: &Panel,
        (source, target): (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>> {
        let (mut by_lag, mut n) = (vec![(f64::NAN, f64::NAN); lags], 0);
        if lags > 0 && panel.is_tested(source) && panel.is_tested(target) {
            let mut given = panel.settings.given.clone();
            given.retain(|given| ![source, target].contains(given));
            let found = self
                .target(target, &given, lags, runner)?
                .test(&self.0[source..=source], runner)?;
            (by_lag, n) = (found.by_lag, found.lead.n as u32);
        }
        let test = |(lag, (p, bits))| LagTest { lag, bits, p, effect: f64::NAN, n };
        Ok((1..).zip(by_lag).map(test).collect())
    }
}

impl PairTest for Measurements {
    type Target = MeasuredTarget;

    fn prepare(
        &self,
        panel: &Panel,
        target: usize,
        given: &[usize],
        runner: &Runner,
    ) -> Result<MeasuredTarget> {
        self.target(target, given, panel.lags, runner)
    }

    fn judge(
        &self,
        _: &Panel,
        target: &MeasuredTarget,
        (source, _): (usize, usize),
        runner: &Runner,
    ) -> Result<Verdict> {
        let found = target.test(&self.0[source..=source], runner)?;
        let feature = if found.is_straight { Feature::Whole } else { Feature::Size };
        let lead = found.lead;
        Ok(Verdict {
            lag: lead.lag,
            bits: lead.bits,
            p: lead.p,
            n: lead.n as u32,
            fired: (feature, Through::Own),
        })
    }
}
