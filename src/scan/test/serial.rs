//! Tests that take one pair at a time, after preparing its target once for many sources.

use super::link::{Link, RIVALS};
use super::pairs::Pairs;
use super::verdicts::{Verdict, Verdicts};
use crate::scan::align::panel::Panel;
use crate::scan::clean::record::MIN_STEPS;
use crate::{Error, Result, Runner};

/// The targets whose verdicts are held at once, before they go into the table.
const TARGETS_AT_ONCE: usize = 256;

pub trait PairTest: Sync {
    /// A prepared target.
    type Target;

    fn prepare(
        &self,
        panel: &Panel,
        target: usize,
        given: &[usize],
        runner: &Runner,
    ) -> Result<Self::Target>;

    /// Tests a source against a target, which is also given as `prepared`.
    fn judge(
        &self,
        panel: &Panel,
        prepared: &Self::Target,
        pair: (usize, usize),
        runner: &Runner,
    ) -> Result<Verdict>;
}

/// As [`Engine::test`](super::engine::Engine::test).
pub fn test(
    test: &impl PairTest,
    panel: &Panel,
    pairs: &Pairs,
    runner: &Runner,
) -> Result<Verdicts> {
    let mut verdicts = Verdicts::new(pairs, runner)?;
    let mut rows = verdicts.by_source(pairs);
    for (first, targets) in
        (0..).step_by(TARGETS_AT_ONCE).zip(pairs.targets.chunks(TARGETS_AT_ONCE))
    {
        let found = runner.map(targets, |&target| {
            let found = test_each(test, panel, (&pairs.sources, target), &[], runner)?;
            runner.advance(found.len()).map(|()| found)
        })?;
        for (place, found) in (first..).zip(found) {
            rows.iter_mut().zip(found).for_each(|(rows, verdict)| rows.set(place, verdict));
        }
    }
    Ok(verdicts)
}

/// Tests each of one target's `links` given each of the strongest that outrank it.
pub fn weaken(
    test: &impl PairTest,
    panel: &Panel,
    links: &mut [Link],
    runner: &Runner,
) -> Result<()> {
    for rank in 0..RIVALS.min(links.len() - 1) {
        let Link { source: rival, target, .. } = links[rank];
        let outranked: Vec<usize> = links[rank + 1..].iter().map(|link| link.source).collect();
        let found = test_each(test, panel, (&outranked, target), &[rival], runner)?;
        for (link, found) in links[rank + 1..].iter_mut().zip(found) {
            weaken_by(link, rival, found);
        }
    }
    Ok(())
}

/// Notes what was `found` of `link` given `rival`.
pub fn weaken_by(link: &mut Link, rival: usize, found: Verdict) {
    // A rival that is absent for most of the link's steps cannot explain it.
    if found.n >= (link.n / 2).max(MIN_STEPS as u32) {
        link.weaken(rival, found.p);
    }
}

/// Tests each of `sources`, given the scan's given series and `rivals`.
pub fn test_each(
    test: &impl PairTest,
    panel: &Panel,
    (sources, target): (&[usize], usize),
    rivals: &[usize],
    runner: &Runner,
) -> Result<Vec<Verdict>> {
    if !panel.is_tested(target) {
        return Ok(vec![Verdict::untested(0); sources.len()]);
    }
    let prepare = |source: usize| {
        let given = panel.settings.given.iter().copied().filter(|given| !rivals.contains(given));
        let given =
            given.chain(rivals.iter().copied()).filter(|given| ![source, target].contains(given));
        if_testable(test.prepare(panel, target, &given.collect::<Vec<_>>(), runner))
    };
    let usual = prepare(target)?;
    let verdict = |&source: &usize| {
        runner.advance(0)?;
        let own = panel.settings.given.contains(&source).then(|| prepare(source)).transpose()?;
        let found = match own.as_ref().unwrap_or(&usual) {
            Some(prepared) if source != target && panel.is_tested(source) => {
                if_testable(test.judge(panel, prepared, (source, target), runner))?
            }
            _ => None,
        };
        Ok(found.unwrap_or(Verdict::untested(0)))
    };
    sources.iter().map(verdict).collect()
}

/// `None` where a pair has too few steps, which spoils no other pair.
fn if_testable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Input(_)) => Ok(None),
        result => result.map(Some),
    }
}
