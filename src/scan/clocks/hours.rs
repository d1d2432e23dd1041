//! Each exchange's zone and closing hours, with its early closes.

use std::sync::LazyLock;

use crate::scan::input::MINUTE;

/// Each exchange's code and aliases, and the rest of its line, which is read only on use.
static LINES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let lines = include_str!("hours.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(';')).collect()
});

/// One exchange's hours. Days count from 1970, and closes are microseconds after local midnight.
#[derive(Debug, PartialEq, Eq)]
pub struct Hours {
    pub code: &'static str,
    pub zone: &'static str,
    pub has_sundays: bool,
    first_close: i64,
    /// The days on which the usual close changed, and what to.
    changes: Vec<(i32, i64)>,
    /// The days with a close of their own.
    special: Vec<(i32, i64)>,
}

impl Hours {
    /// Every code and alias.
    pub fn names() -> impl Iterator<Item = &'static str> {
        LINES.iter().flat_map(|(names, _)| names.split(' '))
    }

    /// The exchange with this code or alias, in any letter case.
    pub fn of(name: &str) -> Option<Self> {
        let is_named = |names: &str| names.split(' ').any(|own| own.eq_ignore_ascii_case(name));
        let (names, fields) = LINES.iter().find(|(names, _)| is_named(names))?;
        let mut fields = fields.split(';');
        Some(Self {
            code: names.split(' ').next()?,
            zone: fields.next()?,
            has_sundays: fields.next()? == "1",
            first_close: fields.next()?.parse::<i64>().ok()? * MINUTE,
            changes: dated_closes(fields.next()?),
            special: dated_closes(fields.next()?),
        })
    }

    pub fn usual_close(&self, day: i32) -> i64 {
        let earlier = &self.changes[..self.changes.partition_point(|&(since, _)| since <= day)];
        earlier.last().map_or(self.first_close, |&(_, close)| close)
    }

    /// A day with no session has the usual close.
    pub fn close(&self, day: i32) -> i64 {
        let special = self.special.binary_search_by_key(&day, |&(day, _)| day);
        special.map_or_else(|_| self.usual_close(day), |place| self.special[place].1)
    }
}

fn dated_closes(field: &str) -> Vec<(i32, i64)> {
    let numbers: Vec<i32> = field.split(' ').map_while(|number| number.parse().ok()).collect();
    let dated = numbers.as_chunks().0.iter().scan(0, |day, &[gap, minutes]| {
        *day += gap;
        Some((*day, i64::from(minutes) * MINUTE))
    });
    dated.collect()
}
