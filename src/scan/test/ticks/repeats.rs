//! A second test of lopsidedness, for prices that are often seen again unchanged.
//!
//! A window opens at the last price change, since a repeated price may be stale. But if it was
//! fresh and merely rounded, that favours one direction of time, and momentum then passes for a
//! lead. So a lead must also be lopsided when windows open at the last observation.

use super::lead::TickLead;
use super::market::TickMarket;
use super::stream::TickStream;
use super::sweep::{Merged, sweep};
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

/// With fewer repeats than one in so many observations, the two tests hardly differ.
const RARE: usize = 50;

/// Lowers the evidence for `lead` to that of this test, if it could otherwise be a link.
pub fn confirm(
    (market, panel): (&TickMarket, &Panel),
    (source, target): (usize, usize),
    lead: &mut TickLead,
    runner: &Runner,
) -> Result<()> {
    let has_repeats = |series: usize| {
        let seen = panel.ticks[series].times.len();
        RARE * (seen - market.streams[series].times.len()) > seen
    };
    // Series on common rows have one rate of trading, or else were filled forward.
    if market.p(lead.z) > panel.settings.fdr
        || !(source != target && (has_repeats(source) || has_repeats(target)))
        || panel.ticks[source].shares_stamps(&panel.ticks[target])
    {
        return Ok(());
    }
    let streams = [source, target].map(|i| as_observed(&market.streams[i], &panel.ticks[i].times));
    let (sources, targets) = (Merged::new(&streams, &[0], &[])?, Merged::new(&streams, &[1], &[])?);
    let sums = sweep(panel.settings.backend, (&sources, &targets), &market.scales, runner)?;
    let each = sums[0].rungs.iter().map(|rung| lead.sign * rung.lopsided.z(0));
    lead.z = lead.z.min(each.fold(f32::MIN, f32::max));
    Ok(())
}

/// The `stream`, with a move of zero up to the last of `seen` before each change.
fn as_observed(stream: &TickStream, seen: &[i64]) -> TickStream {
    let mut observed = TickStream { stamps: stream.stamps, ..TickStream::default() };
    let mut place = 0;
    for (&time, &step) in stream.times.iter().zip(&stream.moves) {
        let repeats = seen[place..].iter().take_while(|&&earlier| earlier < time).count();
        if repeats > 0 {
            observed.times.push(seen[place + repeats - 1]);
            observed.moves.push(0);
        }
        observed.times.push(time);
        observed.moves.push(step);
        place += repeats + 1;
    }
    observed
}
