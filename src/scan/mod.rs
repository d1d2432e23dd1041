//! Who leads whom, over all pairs.
//!
//! A link says that what the source had already done when the target's return window opened helps
//! to predict the target's move, beyond the target's own past.
//!
//! Give each [`Series`] its name and times, line them up in a [`Dataset`], and call
//! [`Dataset::scan`] or [`Dataset::rolling`]. A [`Watch`] follows links as bars come, and a [`Walk`]
//! tells what its forecasts were worth. Under them, [`Scan`] and [`Monitor`] take bare columns.
//!
//! ```
#![doc = include_str!("../../examples/scan.rs")]
//! ```

mod align;
mod clean;
mod clocks;
mod encode;
mod input;
mod monitor;
mod named;
mod observations;
mod pipeline;
mod result;
mod settings;
mod simulate;
mod stamp;
mod test;
mod windows;
mod words;

pub use clean::kind::Kind;
pub use clean::reading::Reading;
pub use clean::record::{SeriesInfo, Skipped};
pub use clocks::close::Close;
pub use encode::statistic::{Shape, Through};
pub use input::{Columns, Times};
pub use monitor::{
    Decile, Forecast, LinkChange, LiveLink, Monitor, Revision, Trail, Update, Walk, Worth,
};
pub use named::dataset::Dataset;
pub use named::findings::Findings;
pub use named::rolling::Window;
pub use named::series::Series;
pub use named::watch::Watch;
pub use pipeline::Scan;
pub use result::leaders::Leader;
pub use result::part::Part;
pub use result::table::Table;
pub use settings::{Channel, Measure, Settings};
pub use simulate::{Market, Planted, simulate};
pub use stamp::Stamp;
pub use test::link::{Delay, Detectable, LagTest, Link};
pub use test::ticks::cross_correlation::Shifted;
pub use windows::Length;

pub(crate) use clean::{columns::readings, kind::detect_kind};

/// What only the Python package needs.
#[cfg(feature = "python")]
pub(crate) use {
    clocks::finder::{Stated, find_clocks},
    clocks::tickers::Shown,
    input::Clock,
    monitor::TRADING_EDGE,
    observations::{Observations, Ragged},
    windows::{check_size, windows},
};
