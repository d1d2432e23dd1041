//! Granger's measure, with the classical and the robust F test.

mod almanac;
mod almanac_search;
mod cycles;
mod design;
mod guards;
mod textbook;

pub use self::guards::{Guards, guarded_granger};
pub(super) use self::textbook::check_lags;
pub use self::textbook::{Granger, GrangerTarget, RobustErrors, granger};
