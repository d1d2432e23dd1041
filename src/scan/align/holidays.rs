//! Whether two series keep the same holidays, and so may be taken to share a clock.

use std::ops::Range;

/// A longer gap, in days, is a suspension or lost data.
const LONGEST_HOLIDAY: i64 = 12;
/// One market's series lose the odd row, but agree on all but this share of days.
const STRAY: f64 = 0.006;
/// They may lose this share, if under a tenth of it recurs yearly, as holidays do.
const MOST_STRAY: f64 = 0.02;
/// The days to the same date, or the same weekday of the month, one and two years on.
const ANNIVERSARIES: [i64; 8] = [364, 365, 366, 371, 728, 730, 731, 735];
/// The days needed to see holidays recur.
const FEW_YEARS: f64 = 750.0;
/// The days open in a week, for a calendar that names a market: it has holidays, but no more than
/// any one market keeps. A table cut down to the days that several share has fewer.
const OPEN_PER_WEEK: Range<f64> = 4.55..4.95;

/// Series that share fewer of their days than this, as stocks and coins do, keep their own steps.
const ALIKE: f64 = 0.75;

/// A series' calendar, as bits counted from the panel's first date.
#[derive(Clone, Debug, Default)]
pub(super) struct Holidays {
    open: Vec<u64>,
    listed: Vec<u64>,
    /// Weekdays off that are also off on two anniversaries.
    recurring: Vec<u64>,
    /// Whether these holidays say which market the series trades on.
    pub telling: bool,
    /// Whether they seem to be those of several markets.
    pub merged: bool,
}

impl Holidays {
    pub fn of(own: &[i64], days: &[i32]) -> Self {
        let first = days.first().map_or(0, |&day| i64::from(day));
        let empty = vec![0; own.last().map_or(0, |last| (last - first) as usize / 64 + 1)];
        let (mut open, mut off, mut recurring) = (empty.clone(), empty.clone(), empty);
        own.iter().for_each(|day| insert(&mut open, (day - first) as usize));
        let (mut listed, mut weekdays_off) = (open.clone(), Vec::new());
        for pair in own.windows(2).filter(|pair| pair[1] - pair[0] <= LONGEST_HOLIDAY) {
            for day in pair[0] + 1..pair[1] {
                insert(&mut listed, (day - first) as usize);
                if is_weekday(day) {
                    insert(&mut off, (day - first) as usize);
                    weekdays_off.push(day - first);
                }
            }
        }
        for day in weekdays_off {
            let others = ANNIVERSARIES.into_iter().flat_map(|away| [day - away, day + away]);
            if others.filter(|&other| contains(&off, other as usize)).count() >= 2 {
                insert(&mut recurring, day as usize);
            }
        }
        let weeks = f64::from(listed.iter().map(|word| word.count_ones()).sum::<u32>()) / 7.0;
        let per_week = own.len() as f64 / weeks;
        // Far fewer days than that make a slower series, not a merged calendar.
        let merged = (3.0..OPEN_PER_WEEK.start).contains(&per_week) && weeks > 50.0;
        Self { open, listed, recurring, telling: OPEN_PER_WEEK.contains(&per_week), merged }
    }

    /// Whether both are open on most of the days on which either is, while both are listed.
    pub fn resembles(&self, other: &Self) -> bool {
        let (mut both, mut either) = (0, 0);
        let ours = self.open.iter().zip(&self.listed);
        for ((a, a_listed), (b, b_listed)) in ours.zip(other.open.iter().zip(&other.listed)) {
            both += (a & b).count_ones();
            either += ((a | b) & a_listed & b_listed).count_ones();
        }
        f64::from(both) >= ALIKE * f64::from(either.max(1))
    }

    #[inline(always)]
    pub fn agree(&self, other: &Self) -> bool {
        let len = self.open.len().min(other.open.len());
        let [open, listed, yearly] =
            [&self.open[..len], &self.listed[..len], &self.recurring[..len]];
        let theirs = [&other.open[..len], &other.listed[..len], &other.recurring[..len]];
        let [mut days, mut different, mut recurring] = [0u64; 3];
        for word in 0..len {
            let both = listed[word] & theirs[1][word];
            let either = (open[word] ^ theirs[0][word]) & both;
            days += u64::from(((open[word] | theirs[0][word]) & both).count_ones());
            different += u64::from(either.count_ones());
            recurring += u64::from((either & (yearly[word] | theirs[2][word])).count_ones());
        }
        let [days, different, recurring] = [days, different, recurring].map(|count| count as f64);
        different <= STRAY * days
            || (days >= FEW_YEARS && different.max(10.0 * recurring) <= MOST_STRAY * days)
    }
}

/// Holidays that a table hides by repeating the last price, as days of the year.
#[derive(Clone, Debug, Default)]
pub(super) struct FilledHolidays {
    /// The series never moves on these days, in more years than chance explains.
    shut: [u64; 6],
    /// It moves on these in most years.
    open: [u64; 6],
}

impl FilledHolidays {
    pub fn of(days: &[i32], moves: &[f32]) -> Self {
        // Holidays take more than one day in a hundred.
        let known = moves.iter().filter(|x| !x.is_nan()).count();
        if 100 * moves.iter().filter(|&&x| x == 0.0).count() < known {
            return Self { shut: [0; 6], open: [u64::MAX; 6] };
        }
        let (mut still, mut moved) = ([0; 366], [0; 366]);
        for (&day, size) in days.iter().zip(moves.iter().map(|x| x.abs())) {
            // Days since 1 March, in the four-year cycle that holds from 1901 to 2099.
            let day_of_year = ((4 * (i64::from(day) - 790) + 3).rem_euclid(1461) / 4) as usize;
            // A filled weekend says nothing of the market.
            still[day_of_year] += i32::from(size == 0.0 && is_weekday(day.into()));
            moved[day_of_year] += i32::from(size > 0.0);
        }
        let chance = f64::from(still.iter().sum::<i32>()) / known as f64;
        let mut found = Self::default();
        for (day, (still, moved)) in still.into_iter().zip(moved).enumerate() {
            if moved == 0 && still > 1 && 366.0 * libm::pow(chance, still.into()) < 0.001 {
                insert(&mut found.shut, day);
            } else if moved > 1 + 2 * still {
                insert(&mut found.open, day);
            }
        }
        found
    }

    pub fn agree(&self, other: &Self) -> bool {
        (0..6).all(|i| (self.shut[i] & other.open[i]) | (self.open[i] & other.shut[i]) == 0)
    }
}

fn is_weekday(day: i64) -> bool {
    (day + 3).rem_euclid(7) < 5
}

fn contains(bits: &[u64], place: usize) -> bool {
    bits.get(place / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
}

fn insert(bits: &mut [u64], place: usize) {
    bits[place / 64] |= 1 << (place % 64);
}
