//! The holidays and usual closing times of the main stock exchanges.

use std::sync::LazyLock;

use super::bits;
use crate::scan::input::MINUTE;

/// The days, since 1970, that any exchange's holidays may cover.
pub const FIRST_DAY: i32 = -6400;
pub const DAYS: usize = 32_768;

pub static EXCHANGES: LazyLock<Vec<Exchange>> = LazyLock::new(|| {
    let lines = include_str!("exchanges.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(Exchange::parse).collect()
});

pub struct Exchange {
    pub code: &'static str,
    /// Its earliest and latest usual close, after 00:00 UTC. Daylight saving moves it.
    pub closes: [i64; 2],
    /// The first and last day for which its holidays are listed, counted from [`FIRST_DAY`].
    pub covers: [usize; 2],
    /// The weekdays on which it is shut, counted likewise.
    pub holidays: Vec<u64>,
}

impl Exchange {
    fn parse(line: &'static str) -> Option<Self> {
        let (code, numbers) = line.split_once(' ')?;
        let mut numbers = numbers.split(' ').map_while(|number| number.parse::<i32>().ok());
        let closes = [numbers.next()?, numbers.next()?].map(|minutes| i64::from(minutes) * MINUTE);
        let covers = [numbers.next()?, numbers.next()?].map(|day| (day - FIRST_DAY) as usize);
        let (mut holidays, mut day) = (vec![0; DAYS / 64], covers[0]);
        for gap in numbers {
            day += gap as usize;
            bits::insert(&mut holidays, day);
        }
        Some(Self { code, closes, covers, holidays })
    }

    /// The part of a `span` of days for which its holidays are listed.
    pub fn within(&self, span: [usize; 2]) -> [usize; 2] {
        [span[0].max(self.covers[0]), span[1].min(self.covers[1])]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read() {
        assert_eq!(EXCHANGES.len(), include_str!("exchanges.txt").lines().count() - 3);
        let new_york = EXCHANGES.iter().find(|exchange| exchange.code == "XNYS").unwrap();
        let is_shut = |day: i32| bits::contains(&new_york.holidays, (day - FIRST_DAY) as usize);
        // From 3 to 5 July 2024.
        assert_eq!([19_907, 19_908, 19_909].map(is_shut), [false, true, false]);
    }
}
