use std::time::Duration;

use jiff::civil::{Date, date};
use jiff::{Timestamp, ToSpan};

use crate::saved::Saved;
use crate::scan::*;
use crate::{Result, Runner};

const DAYS: usize = 2500;

fn weekdays() -> impl Iterator<Item = Date> + Clone {
    date(2018, 1, 1).series(1.day()).filter(|day| day.weekday().to_monday_one_offset() < 6)
}

/// Four series, of which "a" leads "b" by a row and "c" leads "d" by two.
fn market(rows: std::ops::Range<usize>) -> Vec<Series> {
    let each = ["a", "b", "c", "d"].into_iter().zip(simulate(4, DAYS, 0).prices);
    let bars = |prices: Vec<f64>| weekdays().zip(prices).take(rows.end).skip(rows.start);
    each.map(|(name, prices)| Series::daily(name, bars(prices))).collect()
}

fn closing(series: Vec<Series>, closes: [&str; 4]) -> Vec<Series> {
    series.into_iter().zip(closes).map(|(own, at)| own.closing(at.parse().unwrap())).collect()
}

fn scan(series: impl IntoIterator<Item = Series>) -> Result<Findings> {
    Dataset::new(series)?.scan(Settings::default(), &Runner::default())
}

fn has(links: &[Link<String>], pair: (&str, &str)) -> bool {
    links.iter().any(|link| (link.source.as_str(), link.target.as_str()) == pair)
}

#[test]
fn the_same_prices_are_a_lead_or_an_overlap_as_the_closes_decide() -> Result<()> {
    let eastern = scan(closing(market(0..DAYS), ["XTKS", "XNYS", "XLON", "XLON"]))?;
    assert!(has(&eastern.links, ("a", "b")));
    let western = scan(closing(market(0..DAYS), ["XNYS", "XTKS", "XLON", "XLON"]))?;
    assert!(!has(&western.links, ("a", "b")) && has(&western.overlaps, ("a", "b")));
    assert!(western.to_string().contains("\n  a overlaps b (trend"), "{western}");
    assert!(western.to_string().contains("\n  c leads d at lag 2 (trend"), "{western}");
    Ok(())
}

#[test]
fn with_no_closes_a_lead_that_a_clock_could_explain_is_no_link() -> Result<()> {
    let found = scan(market(0..DAYS))?;
    assert!(!has(&found.links, ("a", "b")) && has(&found.links, ("c", "d")));
    assert!(found.to_string().contains("No known close: 4"), "{found}");
    Ok(())
}

#[test]
fn different_dates_line_up_as_a_padded_table_does() -> Result<()> {
    let prices = simulate(3, 300, 1).prices;
    let is_kept = |series: usize, row: usize| !(row + 3 * series).is_multiple_of(7 + series);
    let series = prices.iter().enumerate().map(|(series, prices)| {
        let bars = weekdays().zip(prices.iter().copied()).enumerate();
        let mut bars: Vec<_> = bars.filter(|own| is_kept(series, own.0)).map(|own| own.1).collect();
        bars.reverse();
        bars.extend([bars[5], (bars[9].0, f64::NAN)]);
        Series::daily(series.to_string(), bars)
    });
    let data = Dataset::new(series)?;
    let rows: Vec<usize> = (0..300).filter(|&row| (0..3).any(|own| is_kept(own, row))).collect();
    let mut columns = vec![vec![0.0; rows.len()]; 3];
    assert_eq!(data.shape()?, (rows.len(), 3));
    data.read(0, &mut columns);
    for (place, &row) in rows.iter().enumerate() {
        assert_eq!(data.stamp(place), weekdays().nth(row).map(Stamp::Date));
        for own in 0..3 {
            let found = Some(columns[own][place]).filter(|value| !value.is_nan());
            assert_eq!(found, is_kept(own, row).then_some(prices[own][row]));
        }
    }
    Ok(())
}

#[test]
fn ticks_show_their_delay() -> Result<()> {
    let prices = simulate(1, 5000, 0).prices.remove(0);
    let venue = |name: &str, late: i64| {
        let times =
            (0..).map(|i: i64| Timestamp::from_microsecond(9_000 * i + i * i % 7919 + late));
        Series::ticks(name, times.flatten().zip(prices.clone()))
    };
    let link = scan([venue("slow", 40_000), venue("fast", 0)])?.links.remove(0);
    assert_eq!(link.source, "fast");
    assert!((35..45).contains(&link.delay.unwrap().estimate.as_millis()));
    Ok(())
}

#[test]
fn unusable_series_are_named() {
    let (day, noon) = (date(2024, 1, 2), Timestamp::constant(43_200, 0));
    let daily = |name| Series::daily(name, [(day, 1.0)]);
    let midnights = [0, 86_400].map(|second| (Timestamp::constant(second, 0), 1.0));
    for (series, cause) in [
        (vec![], "no series"),
        (vec![daily("a"), daily("a")], r#"two series are named "a""#),
        (vec![Series::daily("a", [(day, 1.0), (day, 2.0)])], "different values on 2024-01-02"),
        (vec![daily("a"), Series::ticks("b", [(noon, 1.0)])], r#""b" has times of day"#),
        (vec![Series::undated("a", [1.0]), Series::undated("b", [])], "differ in length"),
        (vec![Series::undated("a", []).closing("XLON".parse().unwrap())], "for daily bars"),
        (vec![Series::ticks("a", midnights)], "only midnights"),
    ] {
        let message = Dataset::new(series).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let far = [Date::MIN, Date::MAX].map(|day| Series::daily(day.to_string(), [(day, 1.0)]));
    assert!(scan(far.map(|own| own.closing("XTKS".parse().unwrap()))).is_err());
}

#[test]
fn control_characters_in_names_are_spelled_out() -> Result<()> {
    let odd = |own: Series| Series { name: format!("\x1b[2J\r{}", own.name), ..own };
    let data = Dataset::new(market(0..DAYS).into_iter().map(odd))?;
    let (settings, runner) = (Settings::default, Runner::default());
    let (found, mut watch) =
        (data.scan(settings(), &runner)?, Watch::new(&data, settings(), &runner)?);
    let revised = Series::daily("a", [(weekdays().nth(DAYS - 1).unwrap(), 1.0)]);
    for text in [
        found.to_string(),
        found.links[0].to_string(),
        found.leaders[0].to_string(),
        watch.links()[0].to_string(),
        watch.forecast()[3].to_string(),
        watch.update([odd(revised)], &runner)?.to_string(),
    ] {
        assert!(text.contains(r"\u{1b}[2J\r") && !text.contains(['\x1b', '\r']), "{text:?}");
    }
    Ok(())
}

#[test]
fn each_window_is_a_scan_of_its_own_rows() -> Result<()> {
    let (runner, market) = (Runner::default(), |rows| closing(market(rows), ["XLON"; 4]));
    let data = Dataset::new(market(0..DAYS))?;
    let roll = |window, step| data.rolling(window, step, Settings::default(), &runner);
    let windows = roll(Length::Rows(1000), Some(Length::Rows(700)))?;
    assert_eq!(windows.len(), 4);
    for (window, end) in windows.iter().zip([1000, 1700, 2400, DAYS]) {
        assert_eq!(Some(window.end), data.stamp(end - 1));
        assert_eq!(window.findings.table.p, scan(market(end - 1000..end))?.table.p);
    }
    let weeks = |count: u64| Length::Time(Duration::from_secs(count * 7 * 86_400));
    assert_eq!(
        roll(weeks(200), Some(weeks(140)))?[3].findings.table.p,
        windows[3].findings.table.p
    );
    assert!(roll(Length::Rows(DAYS + 1), None).is_err() && roll(Length::Rows(0), None).is_err());
    Ok(())
}

#[test]
fn a_stored_watch_given_single_bars_ends_as_one_given_all() -> Result<()> {
    let (runner, closes) = (Runner::default(), ["XTKS", "XNYS", "XLON", "16:30 Europe/London"]);
    let start = |rows| {
        Watch::new(&Dataset::new(closing(market(0..rows), closes))?, Settings::default(), &runner)
    };
    let (whole, mut watch) = (start(DAYS)?, start(DAYS - 10)?);
    for row in DAYS - 10..DAYS {
        watch = Watch::from_bytes(&watch.to_bytes()?)?;
        assert_eq!(watch.update(market(row..row + 1).into_iter().rev(), &runner)?.rows, 1);
    }
    assert!(!whole.links().is_empty());
    assert_eq!((watch.links(), watch.forecast()), (whole.links(), whole.forecast()));

    let next = weekdays().nth(DAYS).unwrap();
    assert!(watch.update([Series::daily("e", [(next, 1.0)])], &runner).is_err());
    assert_eq!(watch.update([Series::daily("b", [(next, 90.0)])], &runner)?.rows, 1);
    assert_eq!(watch.monitor().spans()[1].unwrap().1, Stamp::Date(next));
    Ok(())
}

#[test]
fn a_date_that_was_skipped_is_reported_when_it_comes() -> Result<()> {
    let runner = Runner::default();
    let mut watch = Watch::new(&Dataset::new(market(0..100))?, Settings::default(), &runner)?;
    watch.update(market(101..102), &runner)?;
    let late = watch.update(market(100..101), &runner)?;
    let skipped = weekdays().nth(100).map(Stamp::Date).unwrap();
    let spans: Vec<_> = late.revisions.iter().map(|own| (own.from, own.to)).collect();
    assert_eq!((late.rows, spans), (0, vec![(skipped, skipped); 4]));
    Ok(())
}
