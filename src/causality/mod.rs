//! Does one series' past help to predict another? Tests and measures for symbols, real values and
//! event times.

mod codes;
mod events;
mod granger;
mod lagged;
mod lead;

pub use events::{EventInformation, EventSettings, event_information};
pub use granger::{Granger, GrangerTarget, MAX_LAGS, RobustErrors, granger};
pub use lagged::lagged_matrix;
#[cfg(feature = "python")]
pub(crate) use lead::streamed_test;
pub use lead::{Draws, Lead, LeadTarget, MAX_DRAWS, Method, lead_test, with_gaps_before};
