//! Updates that are stopped, at each point where they can be.

use std::fmt::Debug;
use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::date;

use crate::saved::Saved;
use crate::scan::{Dataset, Monitor, Series, Settings, Times, Update, Watch, simulate};
use crate::{Error, Result, Runner};

/// Stops `update` at each of its polls in turn. The state must be as it was, and the same update
/// must then give what it would have given at first. Returns that, and the state after it.
fn stopped_everywhere<T: Saved + Clone, S: Debug + PartialEq>(
    start: &T,
    update: impl Fn(&mut T, &Runner) -> Result<Update<S>>,
) -> Result<(Update<S>, T)> {
    let (runner, mut finished) = (Runner::with_threads(1)?, start.clone());
    let expected = update(&mut finished, &runner)?;
    let (before, after) = (start.to_bytes()?, finished.to_bytes()?);
    for allowed in 0.. {
        let (mut state, mut polls) = (start.clone(), 0..allowed);
        let stopping = Runner::with_threads(1)?.watched(move |_, _| polls.next().is_some());
        let first = update(&mut state, &stopping);
        let is_stopped = matches!(first, Err(Error::Interrupted));
        assert!(!is_stopped || state.to_bytes()? == before, "changed by a stop at poll {allowed}");
        let found = if is_stopped { update(&mut state, &runner)? } else { first? };
        assert_eq!(found, expected, "poll {allowed}");
        assert!(state.to_bytes()? == after, "another state after a stop at poll {allowed}");
        if !is_stopped {
            assert!(allowed > 0, "it was never stopped");
            break;
        }
    }
    Ok((expected, finished))
}

/// The row of 27 October 2014, from which Moscow's clocks were an hour behind Dubai's.
const PARTING: usize = 650;

/// The `rows` of one of four series, times `scale`. Series 3 closes with the others at first, so a
/// young monitor reads its rows again when it reaches `PARTING`.
fn bars(series: usize, rows: Range<usize>, scale: f64) -> Series {
    let days = date(2012, 4, 30).series(1.day());
    let days = days.filter(|day| day.weekday().to_monday_one_offset() < 6);
    let prices = simulate(4, 1700, 0).prices.swap_remove(series);
    let all = days.zip(prices.into_iter().map(|price| price * scale));
    let close = if series == 3 { "16:00 Europe/Moscow" } else { "16:00 Asia/Dubai" };
    Series::daily(series.to_string(), all.take(rows.end).skip(rows.start))
        .closing(close.parse().unwrap())
}

/// A watch of so many `rows`, on the last of which series 2 has no value yet.
fn waiting(rows: usize) -> Result<Watch> {
    let history = (0..4).map(|own| bars(own, 0..rows - usize::from(own == 2), 1.0));
    Watch::new(&Dataset::new(history)?, Settings::default(), &Runner::default())
}

#[test]
fn a_stopped_update_keeps_the_last_date_that_it_was_completing() -> Result<()> {
    // Few new rows and many, with and without a new clock, for young monitors and a grown one.
    let young = [(500, 500), (500, 502), (100, 500), (645, 660), (600, 900), (600, 1100)];
    for (rows, end) in young.into_iter().chain([(1100, 1102), (1100, 1700)]) {
        // Only the late value comes for the open date, so the monitor alone has the others.
        let new = [0, 1, 2, 3].map(|own| bars(own, rows - usize::from(own == 2)..end, 1.0));
        let start = waiting(rows)?;
        let (update, watch) =
            stopped_everywhere(&start, |watch, runner| watch.update(new.clone(), runner))?;
        assert_eq!(update.rows, end - rows + 1);

        let whole = Dataset::new((0..4).map(|own| bars(own, 0..end, 1.0)))?;
        let whole = Watch::new(&whole, Settings::default(), &Runner::default())?;
        assert_eq!((watch.links(), watch.forecast()), (whole.links(), whole.forecast()));
        let clocks = [&start, &watch].map(|own| own.monitor().learner.schedule.groups.len());
        assert_eq!(clocks, [rows, end].map(|read| 1 + usize::from(read > PARTING)));
    }
    Ok(())
}

#[test]
fn a_revision_that_a_stopped_update_met_is_reported_by_the_next() -> Result<()> {
    for (rows, end) in [(500, 502), (600, 900), (1100, 1102), (1100, 1700)] {
        let split = |own| bars(own, rows - 5..end, if own == 0 { 0.5 } else { 1.0 });
        let new = [0, 1, 2, 3].map(split);
        let (update, _) =
            stopped_everywhere(&waiting(rows)?, |watch, runner| watch.update(new.clone(), runner))?;
        assert_eq!(Vec::from_iter(update.revisions.iter().map(|own| &own.series)), ["0"]);
    }
    Ok(())
}

#[test]
fn undated_rows_of_a_stopped_update_are_read_once_and_their_links_reported() -> Result<()> {
    let prices = simulate(4, 2500, 0).prices;
    let (history, new): (Vec<_>, Vec<_>) = prices.iter().map(|own| own.split_at(50)).unzip();
    let start = Monitor::new(&history, &Times::Rows, Settings::default(), &Runner::default())?;
    let (update, monitor) =
        stopped_everywhere(&start, |monitor, runner| monitor.update(&new, &Times::Rows, runner))?;
    assert_eq!(monitor.rows(), 2500);
    assert!(update.changes.iter().any(|change| change.is_born));
    Ok(())
}
