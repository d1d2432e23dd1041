//! A verdict on every pair.

use super::lead::{Leads, TickLead};
use super::market::TickMarket;
use super::repeats::confirm;
use super::sums::LANES;
use super::sweep::{Merged, groups, sweep};
use crate::linear::columns::Workspace;
use crate::scan::align::panel::Panel;
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::encode::statistic::Feature;
use crate::scan::test::link::steps_in;
use crate::scan::test::pairs::Pairs;
use crate::scan::test::verdicts::{Verdict, Verdicts};
use crate::{Result, Runner};

/// The targets of one sweep. Their unfinished blocks fit in a core's own cache.
const TARGETS: usize = 128;

/// The verdicts, and the leads that could be links.
pub fn screen(
    market: &TickMarket,
    panel: &Panel,
    pairs: &Pairs,
    runner: &Runner,
) -> Result<(Verdicts, Leads)> {
    let mut verdicts = Verdicts::new(pairs, runner)?;
    let mut rows = verdicts.by_source(pairs);
    for rows in &mut rows {
        (0..pairs.targets.len()).for_each(|place| rows.set(place, Verdict::untested(0)));
        runner.advance(0)?;
    }
    let place = |list: &[usize], series: usize| list.partition_point(|&other| other < series);
    let mut candidates = Leads::new();
    let mut record = |source: usize, target: usize, lead: &TickLead| {
        let verdict = verdict((market, panel), (source, target), lead);
        if verdict.p <= panel.settings.fdr {
            candidates.insert((source, target), *lead);
        }
        rows[place(&pairs.sources, source)].set(place(&pairs.targets, target), verdict);
    };

    // A given series is not held fixed when it is the source, so it meets other surprises.
    let tested = pairs.sources.iter().copied().filter(|&source| panel.is_tested(source));
    let (given, others): (Vec<_>, Vec<_>) = tested.partition(|i| panel.settings.given.contains(i));
    let alike = given.into_iter().map(|given| (Some(given), vec![given])).chain([(None, others)]);
    let targets = pairs.targets.iter().copied().filter(|&target| panel.is_price(target));
    let targets = groups(&market.streams, targets.collect(), TARGETS);

    for (given, sources) in alike.filter(|(_, sources)| !sources.is_empty()) {
        let (signals, prices): (Vec<_>, Vec<_>) =
            sources.iter().partition(|&&i| panel.is_signal(i));
        let prices = groups(&market.streams, prices, LANES);
        for targets in &targets {
            let workspace = || Workspace::new(panel.settings.backend);
            let prepared = runner.map_with(targets, workspace, |work, &target| {
                let past = market.past(panel, work, (given, target), runner)?;
                let surprises = past.surprises(&[]);
                let lead = |&signal: &usize| {
                    let lead =
                        TickLead::of_signal((market, panel), (signal, target), &past, &surprises);
                    runner.advance(1).map(|()| lead)
                };
                Ok((signals.iter().map(lead).collect::<Result<Vec<_>>>()?, surprises))
            })?;
            let (of_signals, surprises): (Vec<_>, Vec<_>) = prepared.into_iter().unzip();
            for (&target, leads) in targets.iter().zip(&of_signals) {
                signals.iter().zip(leads).for_each(|(&signal, lead)| record(signal, target, lead));
            }

            let merged = Merged::new(&market.streams, targets, &surprises)?;
            let of_prices = runner.map(&prices, |sources| {
                let mut leads = leads_of_prices((market, panel), sources, &merged, runner)?;
                for (&source, leads) in sources.iter().zip(&mut leads) {
                    for (&target, lead) in targets.iter().zip(leads) {
                        confirm((market, panel), (source, target), lead, runner)?;
                    }
                }
                runner.advance(sources.len() * targets.len()).map(|()| leads)
            })?;
            for (&source, leads) in prices.iter().flatten().zip(of_prices.iter().flatten()) {
                targets.iter().zip(leads).for_each(|(&target, lead)| record(source, target, lead));
                runner.advance(0)?;
            }
        }
    }
    Ok((verdicts, candidates))
}

/// For each of one group of `sources`, its lead on each of `targets`.
pub fn leads_of_prices(
    (market, panel): (&TickMarket, &Panel),
    sources: &[usize],
    targets: &Merged,
    runner: &Runner,
) -> Result<Vec<Vec<TickLead>>> {
    let merged = Merged::new(&market.streams, sources, &[])?;
    let sums = sweep(panel.settings.backend, (&merged, targets), &market.scales, runner)?;
    let of_lane = |lane| sums.iter().map(|sums| TickLead::of_price(sums, lane)).collect();
    Ok((0..sources.len()).map(of_lane).collect())
}

/// The scale of a `lead`. A signal's latest level tells of the target's next tick.
pub fn scale_of((market, panel): (&TickMarket, &Panel), lead: &TickLead, target: usize) -> i64 {
    market.scales.get(lead.feature).copied().unwrap_or(panel.ticks[target].usual_gap)
}

fn verdict(
    (market, panel): (&TickMarket, &Panel),
    pair: (usize, usize),
    lead: &TickLead,
) -> Verdict {
    // Counting the slower one's steps puts both directions of a pair on one footing.
    let (source, target) = (&market.streams[pair.0], &market.streams[pair.1]);
    let steps = target.steps_beside(source).min(source.steps_beside(target));
    if steps < MIN_STEPS {
        return Verdict::untested(steps as u32);
    }
    Verdict {
        lag: steps_in(scale_of((market, panel), lead, pair.1), panel.every.unwrap_or(1)),
        bits: lead.bits(steps),
        p: market.p(lead.z),
        n: steps as u32,
        fired: (Feature::Whole, lead.through),
    }
}
