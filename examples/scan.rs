//! Who leads whom among three markets that close at different times.

use prequential::jiff::{ToSpan, civil::date};
use prequential::scan::{Dataset, Series, Settings, simulate};

fn main() -> prequential::Result<()> {
    let prices = simulate(4, 2500, 0).prices; // In place of your own dates and prices.
    let days = date(2015, 1, 5).series(1.day()).filter(|d| d.weekday().to_monday_one_offset() < 6);
    let bars = |series: usize| days.clone().zip(prices[series].clone());
    let data = Dataset::new([
        Series::daily("Tokyo", bars(0)).closing("15:30 Asia/Tokyo".parse()?),
        Series::daily("New York", bars(1)).closing("NYSE".parse()?),
        Series::daily("^FTSE", bars(2)), // The ticker shows its exchange.
    ])?;
    let found = data.scan(Settings::default(), &prequential::Runner::default())?;
    println!("{found}");
    assert_eq!((&*found.links[0].source, &*found.links[0].target), ("Tokyo", "New York"));
    Ok(())
}
