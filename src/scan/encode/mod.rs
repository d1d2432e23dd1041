//! The third stage: from moves to the features that a source offers and the surprises that a
//! target needs explained, as rows of bytes.

pub mod channel;
pub mod coded;
mod direction;
mod factors;
pub mod own_past;
pub mod ranks;
mod signal;
mod size;
pub mod standardise;
pub mod statistic;
mod surprise;

use super::settings::Channel;
use channel::Encoder;

/// The one place that knows every channel.
pub fn encoder(channel: Channel) -> &'static dyn Encoder {
    match channel {
        Channel::Direction => &direction::Direction,
        Channel::Size => &size::Size,
    }
}
