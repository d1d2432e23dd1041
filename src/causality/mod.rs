//! Does one series' past help to predict another? Tests and measures for symbols, real values and
//! event times.

mod codes;
mod columns;
mod events;
mod flow;
mod fourier;
mod glance;
mod granger;
mod lagged;
mod lead;
mod measured;
mod seasons;
mod short_seasons;

pub use events::{
    Episode, EventInformation, EventSettings, episode_information, event_information,
};
pub use flow::{AdjustedFlow, Alphabetic, adjusted_flow};
pub use granger::{Granger, GrangerTarget, Guards, RobustErrors, granger, guarded_granger};
pub use lagged::lagged_matrix;
#[cfg(feature = "python")]
pub(crate) use lead::streamed_test;
pub use lead::{Draws, Lead, LeadTarget, Method, lead_test};
pub use measured::{Measured, MeasuredLead, MeasuredTarget};
pub(crate) use seasons::Seasons;
