//! Does one series' past help to predict another? Tests and measures for symbols, real values and
//! event times.

mod codes;
mod events;
mod flow;
mod fourier;
mod granger;
mod lagged;
mod lead;
mod measured;
mod seasons;

pub use events::{
    Episode, EventInformation, EventSettings, episode_information, event_information,
};
pub use flow::{AdjustedFlow, Alphabetic, adjusted_flow};
pub use granger::{
    Granger, GrangerTarget, Guards, MAX_LAGS, RobustErrors, granger, guarded_granger,
};
pub use lagged::lagged_matrix;
#[cfg(feature = "python")]
pub(crate) use lead::streamed_test;
pub use lead::{Draws, Lead, LeadTarget, MAX_DRAWS, Method, lead_test, with_gaps_before};
pub use measured::{MAX_MEASURED_STEPS, Measured, MeasuredLead, MeasuredTarget};
pub use seasons::Seasons;
