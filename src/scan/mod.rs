//! Who leads whom, over all pairs.
//!
//! A link says that what the source had already done when the target's return window opened helps
//! to predict the target's move, beyond the target's own past.
//!
//! Data flows one way through five stages: `clean`, `align`, `encode`, `test` and `result`.
//!
//! ```
//! use prequential::Runner;
//! use prequential::scan::{Scan, Settings, Times, simulate};
//!
//! let market = simulate(8, 2500, 0);
//! let runner = Runner::default();
//! let scan = Scan::new(&market.prices, &Times::Rows, Settings::default(), &runner)?;
//! let table = scan.table(&runner)?;
//! let strongest = &scan.links(&table, &runner)?[0];
//! assert!(market.links.iter().any(|l| (l.source, l.target) == (strongest.source, strongest.target)));
//! # Ok::<(), prequential::Error>(())
//! ```

mod align;
mod clean;
mod encode;
mod input;
mod monitor;
mod observations;
mod pipeline;
mod result;
mod settings;
mod simulate;
mod test;

pub use clean::columns::readings;
pub use clean::kind::{Kind, detect_kind};
pub use clean::reading::Reading;
pub use clean::record::{MIN_STEPS, SeriesInfo, Skipped};
pub use encode::statistic::{Shape, Through};
pub use input::{Clock, Columns, Times};
pub use monitor::{
    Decile, Forecast, LinkChange, LiveLink, MAX_WATCHED, Monitor, Revision, TRADING_EDGE, Trail,
    Update, Walk, Worth,
};
pub use observations::Observations;
#[cfg(feature = "python")]
pub(crate) use observations::Ragged;
pub use pipeline::{MAX_ROWS, MAX_SERIES, Scan};
pub use result::leaders::Leader;
pub use result::part::Part;
pub use result::table::Table;
pub use settings::{Channel, MAX_GIVEN, MAX_LAGS, MIN_MARKET, Measure, Settings};
pub use simulate::{Market, Planted, simulate};
pub use test::link::{Delay, Detectable, LagTest, Link};
pub use test::ticks::cross_correlation::Shifted;
pub use test::verdicts::MAX_PAIRS;
