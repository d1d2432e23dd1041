//! From links to forecasts: the scan's question, asked again after every bar.
//!
//! A scan may use the whole history at each step. Here every scale, factor, slope and choice of
//! sources comes from earlier rows alone, so each stage keeps running sums instead:
//!
//! | Stage | Files | Gives |
//! |---|---|---|
//! | At first | `readings`, `schedule`, `layout` | Kinds and clocks, from the scan's `clean` and `align` |
//! | Each row | `track`, `factors`, `lateness`, `sources` | What each target may know when its window opens |
//! | Each target | `forecaster`, `leftover`, `evidence` | Forecasts, surprises, and an e-value for each source |
//! | All pairs | `ledger`, `reports` | The links, and the results that users see |
//! | Again | `youth`, `open_row`, `digest` | Rows that are read anew, or found to be revised |
//!
//! `learner` takes rows through these stages. `live` decides which rows of an update it gets.

mod digest;
mod evidence;
mod factors;
mod forecaster;
mod lateness;
mod layout;
mod learner;
mod ledger;
mod leftover;
mod live;
mod open_row;
mod readings;
mod reports;
mod schedule;
mod sources;
mod target;
#[cfg(test)]
mod tests;
mod track;
mod walk;
mod youth;

pub use digest::Revision;
pub use live::Monitor;
pub use reports::{Forecast, LinkChange, LiveLink, Update};
#[cfg(feature = "python")]
pub use walk::TRADING_EDGE;
pub use walk::{Decile, Trail, Walk, Worth};
