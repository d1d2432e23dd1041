//! A closer look at one target's links: their delays, their sizes, and whether they are direct.

use std::collections::HashMap;

use super::delay;
use super::effects::Outcomes;
use super::lead::{Lead, score};
use super::market::Market;
use super::screen::{leads_of_prices, scale_of};
use super::sums::LANES;
use super::sweep::{Merged, groups};
use crate::linear::columns::Workspace;
use crate::scan::align::panel::Panel;
use crate::scan::test::link::{Link, RIVALS, steps_in};
use crate::{Result, Runner};

pub fn examine(market: &Market, panel: &Panel, links: &mut [Link], runner: &Runner) -> Result<()> {
    let given_of = |link: &Link| panel.settings.given.contains(&link.source).then_some(link.source);
    let mut givens: Vec<Option<usize>> = links.iter().map(given_of).collect();
    givens.sort_unstable();
    givens.dedup();
    let rivals: Vec<usize> = links.iter().take(RIVALS).map(|link| link.source).collect();
    for given in givens {
        let own = links.iter_mut().enumerate().filter(|(_, link)| given_of(link) == given);
        examine_alike((market, panel), own.collect(), (given, &rivals), runner)?;
    }
    Ok(())
}

/// The same for `links`, each with its rank, that hold the same series fixed: all but `given`.
fn examine_alike(
    (market, panel): (&Market, &Panel),
    links: Vec<(usize, &mut Link)>,
    (given, rivals): (Option<usize>, &[usize]),
    runner: &Runner,
) -> Result<()> {
    let (target, mut work) = (links[0].1.target, Workspace::new(panel.settings.backend));
    let past = market.past(panel, &mut work, (given, target), runner)?;
    let (controls, surprises) = (past.controls(&[]), [past.surprises(&[])]);
    let returns = panel.info[target].reading.is_relative().then(|| panel.ticks[target].changes().1);
    let outcomes = Outcomes::new(&past, &controls, returns.as_ref().and_then(|all| all.get(1..)));

    // The table does not keep the scale or the sign of a lead, so they are found again.
    let prices = links.iter().map(|(_, link)| link.source).filter(|&i| panel.is_price(i));
    let merged = Merged::new(&market.streams, &[target], &surprises)?;
    let mut leads = HashMap::new();
    for sources in groups(&market.streams, prices.collect(), LANES) {
        let found = leads_of_prices((market, panel), &sources, &merged, runner)?;
        leads.extend(sources.into_iter().zip(found.into_iter().map(|of_targets| of_targets[0])));
    }

    let outranking = links.last().map_or(0, |&(rank, _)| rank);
    let given_rival = |&rival: &usize| {
        let features = market.features(panel, past.work, (rival, target), &market.scales);
        runner.advance(0).map(|()| past.surprises(&features))
    };
    let given_rivals =
        rivals.iter().take(outranking).map(given_rival).collect::<Result<Vec<_>>>()?;

    for (rank, link) in links {
        let pair = (link.source, target);
        let of_signal = || Lead::of_signal((market, panel), pair, &past, &surprises[0]);
        let lead = leads.get(&link.source).copied().unwrap_or_else(of_signal);
        let scale = market.scales.get(lead.feature).map_or(&[][..], std::slice::from_ref);
        let feature = market.features(panel, past.work, pair, scale).swap_remove(0);
        outcomes.measure(&feature, link);

        let streams = (&market.streams[link.source], &market.streams[target]);
        let scale = scale_of((market, panel), &lead, target);
        let delay = delay::measure(streams, lead.sign.into(), scale, runner)?;
        link.lag = steps_in(delay.estimate.as_micros() as i64, panel.every.unwrap_or(1)) as i16;
        link.delay = Some(delay);

        for (&rival, left) in rivals.iter().zip(&given_rivals).take(rank) {
            link.weaken(rival, market.p(lead.sign * score(&feature, left).0));
        }
    }
    Ok(())
}
