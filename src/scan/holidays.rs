//! Whether two series keep the same holidays, and so may be taken to share a clock.

use serde::{Deserialize, Serialize};

/// A longer gap, in days, is a suspension or lost data.
const LONGEST_HOLIDAY: i64 = 12;
/// Markets hours apart differ on 2% of days or more; one market's series lose the odd row.
const MOST_DIFFERENT: f64 = 0.006;
/// A calendar with fewer weekdays off than this names no market.
const FEWEST_OFF: f64 = 0.01;

/// The days on which a series has a value, as bits counted from the panel's first date.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Holidays {
    open: Vec<u64>,
    listed: Vec<u64>,
    /// Whether these holidays say which market the series trades on.
    pub telling: bool,
}

impl Holidays {
    pub fn of(own: &[i64], days: &[i32]) -> Self {
        let first = days.first().map_or(0, |&day| i64::from(day));
        let words = own.last().map_or(0, |last| (last - first) as usize / 64 + 1);
        let (mut open, mut listed) = (vec![0; words], vec![0; words]);
        let mut weekdays_off = 0;
        own.iter().for_each(|day| insert(&mut open, (day - first) as usize));
        listed.copy_from_slice(&open);
        for pair in own.windows(2).filter(|pair| pair[1] - pair[0] <= LONGEST_HOLIDAY) {
            for day in pair[0] + 1..pair[1] {
                insert(&mut listed, (day - first) as usize);
                weekdays_off += usize::from((day + 3).rem_euclid(7) < 5);
            }
        }
        Self { open, listed, telling: weekdays_off as f64 > FEWEST_OFF * own.len() as f64 }
    }

    pub fn agree(&self, other: &Self) -> bool {
        let (mut days, mut different) = (0, 0);
        let own = self.open.iter().zip(&self.listed);
        for ((a, listed_a), (b, listed_b)) in own.zip(other.open.iter().zip(&other.listed)) {
            days += ((a | b) & listed_a & listed_b).count_ones();
            different += ((a ^ b) & listed_a & listed_b).count_ones();
        }
        f64::from(different) <= MOST_DIFFERENT * f64::from(days)
    }
}

/// Holidays that a table hides by repeating the last price, as days of the year.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct FilledHolidays {
    /// The series never moves on these days, in more years than chance explains.
    shut: [u64; 6],
    /// It moves on these in most years.
    open: [u64; 6],
}

impl FilledHolidays {
    pub fn of(days: impl Iterator<Item = i32>, moves: &[f64]) -> Self {
        // Holidays take more than one day in a hundred.
        if 100 * moves.iter().filter(|&&x| x == 0.0).count() < moves.len() {
            return Self { shut: [0; 6], open: [u64::MAX; 6] };
        }
        let (mut still, mut moved) = ([0; 366], [0; 366]);
        for (day, size) in days.zip(moves.iter().map(|x| x.abs())) {
            // Days since 1 March, in the four-year cycle that holds from 1901 to 2099.
            let day_of_year = ((4 * (i64::from(day) - 790) + 3).rem_euclid(1461) / 4) as usize;
            // A filled weekend says nothing of the market.
            still[day_of_year] += i32::from(size == 0.0 && (day + 3).rem_euclid(7) < 5);
            moved[day_of_year] += i32::from(size > 0.0);
        }
        let chance = f64::from(still.iter().sum::<i32>()) / moves.len() as f64;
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

    pub fn hides_any(&self) -> bool {
        self.shut != [0; 6]
    }

    pub fn agree(&self, other: &Self) -> bool {
        (0..6).all(|i| (self.shut[i] & other.open[i]) | (self.open[i] & other.shut[i]) == 0)
    }
}

fn insert(bits: &mut [u64], place: usize) {
    bits[place / 64] |= 1 << (place % 64);
}
