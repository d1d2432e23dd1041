//! A closer look at one target's links: their delays, their sizes, and whether they are direct.

use super::delay;
use super::effects::Outcomes;
use super::lead::{Leads, TickLead, score};
use super::market::{Past, TickMarket};
use super::screen::{leads_of_prices, scale_of};
use super::sums::LANES;
use super::sweep::{Merged, groups};
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::scan::align::panel::Panel;
use crate::scan::test::link::{Link, RIVALS, steps_in};
use crate::{Result, Runner};

pub fn examine(
    (market, panel): (&TickMarket, &Panel),
    links: &mut [Link],
    mut known: Leads,
    runner: &Runner,
) -> Result<()> {
    // A given series is not held fixed when it is the source, so its link is examined apart.
    let given_of = |link: &Link| panel.settings.given.contains(&link.source).then_some(link.source);
    let mut work = Workspace::new(panel.settings.backend);
    let mut first = 0;
    while let Some(link) = links.get(first) {
        let (given, target) = (given_of(link), link.target);
        let end = first + links[first..].iter().take_while(|link| given_of(link) == given).count();
        let past = market.past(panel, &mut work, (given, target), runner)?;
        let target = TickTarget { market, panel, series: target, past: &past };
        let leads = target.measure(&mut links[first..end], &mut known, runner)?;
        target.weaken(&mut links[..end], &leads, runner)?;
        first = end;
    }
    Ok(())
}

struct TickTarget<'a> {
    market: &'a TickMarket,
    panel: &'a Panel,
    series: usize,
    past: &'a Past<'a>,
}

impl TickTarget<'_> {
    /// Fills in the delay and the size of each of `links`, and returns their leads.
    fn measure(
        &self,
        links: &mut [Link],
        known: &mut Leads,
        runner: &Runner,
    ) -> Result<Vec<TickLead>> {
        let Self { market, panel, series, past } = *self;
        let controls = past.controls(&[]);
        let returns = panel.info[series].reading.share().map(|share| {
            Vec::from_iter(panel.ticks[series].changes().1.into_iter().map(|x| x * share))
        });
        let outcomes =
            Outcomes::new(past, &controls, returns.as_ref().and_then(|all| all.get(1..)));

        // Pairs that another process tested are tested again.
        let is_new = |&i: &usize| panel.is_price(i) && !known.contains_key(&(i, series));
        let unknown = links.iter().map(|link| link.source).filter(is_new).collect();
        for sources in groups(&market.streams, unknown, LANES) {
            let merged = Merged::new(&market.streams, &[series], &[past.surprises(&[])])?;
            let found = leads_of_prices((market, panel), &sources, &merged, runner)?;
            known.extend(sources.into_iter().zip(found).map(|(i, leads)| ((i, series), leads[0])));
        }

        let measure = |link: &mut Link| {
            let pair = (link.source, series);
            let of_signal =
                || TickLead::of_signal((market, panel), pair, past, &past.surprises(&[]));
            let lead = known.get(&pair).copied().unwrap_or_else(of_signal);
            outcomes.measure(&self.feature(link.source, &lead), link);

            let streams = (&market.streams[link.source], &market.streams[series]);
            let scale = scale_of((market, panel), &lead, series);
            let delay = delay::measure(streams, lead.sign.into(), scale, runner)?;
            link.lag = steps_in(delay.estimate.as_micros() as i64, panel.every.unwrap_or(1)) as i16;
            link.delay = Some(delay);
            Ok(lead)
        };
        links.iter_mut().map(measure).collect()
    }

    /// Tests the last of `links`, whose `leads` these are, given each rival that outranks them.
    fn weaken(&self, links: &mut [Link], leads: &[TickLead], runner: &Runner) -> Result<()> {
        let Self { market, panel, series, past } = *self;
        let given_rival = |rival: &Link| {
            let mut held =
                market.features(panel, past.work, (rival.source, series), &market.scales);
            // The scales are too coarse to pin down which of the rival's moves reach each window.
            let delay = rival.delay.map_or(0, |delay| delay.estimate.as_micros() as i64);
            held.extend(market.streams[rival.source].beside(
                past.work,
                &market.streams[series],
                delay,
            ));
            runner.advance(0).map(|()| (rival.source, past.surprises(&held)))
        };
        let rivals = links.iter().take(RIVALS.min(links.len() - 1)).map(given_rival);
        let rivals = rivals.collect::<Result<Vec<_>>>()?;
        let ranked = links.iter_mut().enumerate().rev().zip(leads.iter().rev());
        for ((rank, link), lead) in ranked.filter(|((rank, _), _)| *rank > 0) {
            let feature = self.feature(link.source, lead);
            for (rival, left) in rivals.iter().take(rank) {
                link.weaken(*rival, market.p(lead.sign * score(&feature, left).0));
            }
            runner.advance(0)?;
        }
        Ok(())
    }

    /// The feature of `source` that shows its `lead` most clearly.
    fn feature(&self, source: usize, lead: &TickLead) -> ColumnHandle<'_> {
        let scale = self.market.scales.get(lead.feature).map_or(&[][..], std::slice::from_ref);
        self.market
            .features(self.panel, self.past.work, (source, self.series), scale)
            .swap_remove(0)
    }
}
