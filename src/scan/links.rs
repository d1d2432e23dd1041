//! The links of a scan, and which of them are direct.

use super::cmh::Shape;
use super::pairs::{FEW, conditions};
use super::schedule::Alignment;
use super::series::MIN_STEPS;
use super::tester::{Given, Tester};
use super::{Scan, Table};
use crate::stats::benjamini_hochberg_among;
use crate::{Result, Runner};

/// How many of a target's strongest sources may explain its other links.
pub(super) const RIVALS: usize = 3;

/// A source whose past helps to predict a target.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The series that leads.
    pub source: usize,
    /// The series that follows.
    pub target: usize,
    /// The lag with the strongest evidence; 0 for an overlap.
    pub lag: i16,
    /// The information carried, in bits per step.
    pub bits: f64,
    /// The p-value.
    pub p: f64,
    /// The p-value adjusted for false discoveries over the whole scan.
    pub q: f64,
    /// The steps used.
    pub n: u32,
    /// P(up after the source's top level) - P(up after its bottom level): positive if the target
    /// follows the source, and negative if it reverses it. NaN for symbols.
    pub effect: f64,
    /// The statistic that fired.
    pub shape: Shape,
    /// Whether the link survives conditioning on each of the target's strongest other sources.
    pub direct: bool,
    /// For a link that does not, the source that weakened it most, if any did.
    pub explained_by: Option<usize>,
}

impl Link {
    /// Notes that the link has this `p`, over `steps`, given `rival`.
    pub(super) fn weaken(&mut self, weakest: &mut f64, rival: usize, p: f64, steps: usize) {
        // A rival that is absent for most of the link's steps cannot explain it.
        if p > *weakest && steps >= (self.n as usize / 2).max(MIN_STEPS) {
            (*weakest, self.explained_by) = (p, Some(rival));
        }
    }
}

/// The rows of an adjusted table with `q <= fdr`, smallest p first.
///
/// `examine` gets one target's links, strongest first. It fills in their `effect`, `shape` and
/// `explained_by`, and returns for each its largest p-value, alone or given a rival.
pub(super) fn links<S: Default>(
    table: &Table,
    fdr: f64,
    runner: &Runner,
    examine: impl Fn(&mut S, &mut [Link]) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<Link>> {
    let found = table.q.iter().enumerate().filter(|(_, q)| **q <= fdr).map(|(row, &q)| {
        let (source, target) = table.pair(row);
        let (lag, bits, p, n) = (table.lag[row], table.bits[row], table.p[row], table.n[row]);
        let (effect, shape) = (f64::NAN, Shape::General);
        Link { source, target, lag, bits, p, q, n, effect, shape, direct: true, explained_by: None }
    });
    let mut links: Vec<Link> = found.collect();
    let strongest_first = |a: &Link, b: &Link| a.p.total_cmp(&b.p).then(b.bits.total_cmp(&a.bits));
    runner.begin(links.len());
    let by_target = links.chunk_by_mut(|a, b| a.target == b.target);
    let weakest = runner.map_with(by_target, S::default, |scratch, links| {
        links.sort_by(strongest_first);
        let weakest = examine(scratch, links)?;
        runner.advance(links.len()).map(|()| weakest)
    })?;
    let q = benjamini_hochberg_among(&weakest.concat(), table.tests() - links.len(), runner)?;
    for (link, q) in links.iter_mut().zip(q) {
        link.direct = q <= fdr;
        link.explained_by = link.explained_by.filter(|_| !link.direct);
    }
    links.sort_by(strongest_first);
    Ok(links)
}

impl Scan {
    /// The `examine` of [`links`], for the direction and size channels.
    pub(super) fn examine(
        &self,
        tester: &mut Tester,
        links: &mut [Link],
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        let target = links[0].target;
        let drivers = self.drivers(target, tester);
        let leads = links.iter().filter(|link| link.lag > 0).take(RIVALS);
        let rivals: Vec<Given> = leads.map(|link| (link.source, link.lag as usize)).collect();
        let mut weakest: Vec<f64> = links.iter().map(|link| link.p).collect();

        // Links that agree in these share their strata.
        let strata_key = |link: &Link| {
            let is_apart = self.alignment(link.source, target) == Alignment::Apart;
            (link.lag, is_apart, self.settings.given.iter().position(|&given| given == link.source))
        };
        let mut places: Vec<_> = links.iter().map(strata_key).zip(0..).collect();
        places.sort_unstable();
        for alike in places.chunk_by(|a, b| a.0 == b.0) {
            let alike: Vec<(usize, usize)> =
                alike.iter().map(|&(_, place): &(_, usize)| (place, links[place].source)).collect();
            let (source, lag) = (alike[0].1, links[alike[0].0].lag as usize);
            let aim = (target, self.alignment(source, target), lag);
            let conditions = conditions(&drivers, Some(source), lag);
            let mut test = |members: &[(usize, usize)], given: &[Given], visit: Visit| {
                tester.aim(self, aim, given, None);
                members.chunks(FEW).try_for_each(|few| {
                    let sources: Vec<usize> = few.iter().map(|member| member.1).collect();
                    tester.test_singly(self, aim, &sources);
                    few.iter().zip(0..).for_each(|(member, lane)| visit(member.0, tester, lane));
                    runner.advance(0)
                })
            };
            test(&alike, &conditions, &mut |place, tester, lane| {
                links[place].effect = tester.effect(lane);
                links[place].shape = tester.verdict(lane).0.shape(lane);
            })?;

            for (rank, &(rival, rival_lag)) in rivals.iter().enumerate() {
                let outranked = &alike[alike.partition_point(|member| member.0 <= rank)..];
                // The rival may move with the source, or stand between it and the target.
                let readings = [(rival, lag), (rival, rival_lag)];
                for reading in &readings[usize::from(lag == rival_lag)..] {
                    if outranked.is_empty() || conditions.contains(reading) {
                        continue;
                    }
                    let given = [&conditions[..], &[*reading]].concat();
                    test(outranked, &given, &mut |place, tester, lane| {
                        let verdicts = tester.verdict(lane).0;
                        let p = (verdicts.bound(lane) * self.lag_cost(lag)).min(1.0);
                        links[place].weaken(
                            &mut weakest[place],
                            rival,
                            p,
                            verdicts.steps.0[lane] as usize,
                        );
                    })?;
                }
            }
        }
        Ok(weakest)
    }
}

/// Receives a link's place, the tester that holds its verdict, and its lane there.
type Visit<'a> = &'a mut dyn FnMut(usize, &Tester, usize);
