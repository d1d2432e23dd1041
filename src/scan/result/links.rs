//! The links of a scan, and which of them are direct.

use super::discoveries::family;
use super::table::Table;
use crate::scan::align::calendar::Calendar;
use crate::scan::align::panel::Panel;
use crate::scan::input::spacing;
use crate::scan::test::engine::Engine;
use crate::scan::test::link::{Delay, Link};
use crate::stats::benjamini_hochberg_within;
use crate::{Result, Runner};

/// The rows of `table` with `q <= fdr`, smallest p first.
pub fn links(
    panel: &Panel,
    engine: &dyn Engine,
    table: &Table,
    runner: &Runner,
) -> Result<Vec<Link>> {
    let (fdr, given) = (panel.settings.fdr, &panel.settings.given);
    let found = (0..table.len()).filter(|&row| table.q[row] <= fdr).map(|row| link(table, row));
    let mut links: Vec<Link> =
        found.filter(|link| panel.is_tested(link.source) && panel.is_price(link.target)).collect();
    if let Some(every) = panel.every {
        // On a grid that is finer than its ticks, a series steps only when its price changes.
        let step = |calendar: &Calendar| Ok(spacing(&calendar.shared.opens, 2).max(every));
        let steps = runner.map(&panel.calendars, step)?;
        for link in &mut links {
            let [source, target] =
                [link.source, link.target].map(|i| steps[panel.series[i].calendar]);
            link.delay = Some(Delay::of_lag(link.lag, source, target));
        }
    }
    let strongest_first = |a: &Link, b: &Link| a.p.total_cmp(&b.p).then(b.bits.total_cmp(&a.bits));
    links.sort_by_key(|link| link.target);
    runner.begin(links.len());
    runner.map(links.chunk_by_mut(|a, b| a.target == b.target), |links| {
        links.sort_by(strongest_first);
        engine.examine(panel, links, runner)?;
        runner.advance(links.len())
    })?;

    // A link is direct if its largest p-value would have passed as well.
    let weakest: Vec<f64> = links.iter().map(|link| link.weakest).collect();
    let families: Vec<u8> =
        links.iter().map(|link| family(link.through, given.contains(&link.source))).collect();
    let q = benjamini_hochberg_within(&weakest, &families, table.all_tests, runner)?;
    for (link, q) in links.iter_mut().zip(q) {
        link.direct = q <= fdr || (table.all_tests > table.tests() && link.explained_by.is_none());
        link.explained_by = link.explained_by.filter(|_| !link.direct);
    }
    links.sort_by(strongest_first);
    Ok(links)
}

fn link(table: &Table, row: usize) -> Link {
    let ((source, target), (feature, through)) = (table.pair(row), table.fired[row]);
    Link {
        source,
        target,
        lag: table.lag[row],
        delay: None,
        bits: table.bits[row],
        p: table.p[row],
        q: table.q[row],
        n: table.n[row],
        through,
        effect: f64::NAN,
        bp: f64::NAN,
        bp_low: f64::NAN,
        bp_high: f64::NAN,
        faded: None,
        shape: feature.shape(),
        direct: true,
        explained_by: None,
        is_overlap: false,
        feature,
        weakest: table.p[row],
    }
}
