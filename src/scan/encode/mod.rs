//! The third stage: from moves to the features that a source offers and the surprises that a
//! target needs explained, as rows of bytes.

pub mod channel;
pub mod coded;
mod common;
mod direction;
pub mod factors;
mod given;
pub mod news;
pub mod own_past;
pub mod ranks;
pub mod score;
pub mod signal;
mod size;
pub mod standardise;
pub mod statistic;
mod target;

use super::settings::Channel;
use channel::Encoder;

/// The one place that knows every channel.
pub fn encoder(channel: Channel) -> &'static dyn Encoder {
    match channel {
        Channel::Direction => &direction::DirectionEncoder,
        Channel::Size => &size::SizeEncoder,
    }
}
