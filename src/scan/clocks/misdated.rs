//! Daily bars whose dates are a day off their exchange's week.
//!
//! Local midnight in another zone dates a week from Sunday to Thursday, in some seasons or all.

use crate::scan::input::weekday;

const FEWEST_WEEKS: usize = 5;
const MONDAY: usize = 0;
const FRIDAY: usize = 4;
pub const SATURDAY: usize = 5;
const SUNDAY: usize = 6;

/// How one series' dates slipped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slip {
    /// The days to add to a date that slipped.
    pub days: i32,
    /// The weeks in which nothing slipped, ascending.
    true_weeks: Vec<i32>,
}

impl Slip {
    /// The slip, if any, in the ascending days of a Monday-to-Friday market's bars.
    pub fn of(own: &[i32]) -> Option<Self> {
        [(SUNDAY, FRIDAY, 1), (SATURDAY, MONDAY, -1)].into_iter().find_map(|(stray, lost, days)| {
            let weeks_with = |wanted| own.iter().filter(move |&&day| weekday(day) == wanted);
            let true_weeks = weeks_with(lost).map(|&day| week(day, days)).collect();
            let slip = Self { days, true_weeks };
            let strays = weeks_with(stray).count();
            let in_true_weeks = weeks_with(stray).filter(|&&day| slip.meant(day) == day).count();
            let is_common = strays >= FEWEST_WEEKS && 50 * strays >= own.len();
            (is_common && 10 * in_true_weeks < strays).then_some(slip)
        })
    }

    /// The day that a bar dated `day` belongs to.
    pub fn meant(&self, day: i32) -> i32 {
        let is_true = self.true_weeks.binary_search(&week(day, self.days)).is_ok();
        if is_true { day } else { day + self.days }
    }
}

/// Weeks start on Sunday for bars dated early, and on Monday for those dated late, so that each
/// holds both its stray day and the one that it lost.
fn week(day: i32, slip: i32) -> i32 {
    (day + 3 + slip.max(0)).div_euclid(7)
}
