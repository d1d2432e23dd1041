//! The ways in which one series can lead another.
//!
//! A statistic multiplies a source's [`Feature`] by a target's [`Response`]. To add one, list its
//! feature here. Then write the feature's row, and give the statistic a share, in `news.rs`.

use serde::{Deserialize, Serialize};

/// The pattern that gave a link its p-value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// The target follows, or reverses, the source.
    #[default]
    Trend,
    /// Another pattern, such as a rise after a large move either way.
    General,
    /// The effect depends on the target's own move.
    Interaction,
}

/// The kind of a link. Each kind has its own false discovery rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Through {
    /// The source's own news, beyond the common factors, moves the target.
    #[default]
    Own,
    /// Both follow the same news, and the source shows it first.
    Shared,
}

/// How a feature depends on the source's moves. This decides its lags, the guards that apply to it,
/// and the [`Shape`] of its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureForm {
    /// It is in proportion to one move.
    Straight,
    /// It is a weighted sum of recent moves. That spans the lags, so it is tested at lag 1 alone.
    Smoothed,
    /// It is the same for a rise as for an equal fall.
    Even,
    /// It is any other function of one move.
    Curved,
    /// It is tested against a response that is turned by the sign of the target's last move.
    Turned,
}

macro_rules! features {
    ($($(#[$attribute:meta])* $feature:ident: $form:ident,)+) => {
        /// What a source offers at each step. It is zero where the source did not move.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Feature {
            $($(#[$attribute])* $feature,)+
        }

        impl Feature {
            pub const COUNT: usize = [$(Self::$feature),+].len();

            pub fn form(self) -> FeatureForm {
                match self {
                    $(Self::$feature => FeatureForm::$form,)+
                }
            }
        }
    };
}

// Saved tables and the monitor number the features in this order, so add new ones at the end.
features! {
    /// Its whole move, in deviations.
    Whole: Straight,
    /// What the common factors leave of its move.
    #[default]
    News: Straight,
    /// How large its news was, either way.
    Size: Even,
    /// Which way its news went.
    Sign: Turned,
    /// A moving average of its news, for leads that are spread over several steps.
    Slow: Smoothed,
    /// 1 where it moved.
    Moved: Curved,
}

impl Feature {
    pub fn shape(self) -> Shape {
        match self.form() {
            FeatureForm::Straight | FeatureForm::Smoothed => Shape::Trend,
            FeatureForm::Even | FeatureForm::Curved => Shape::General,
            FeatureForm::Turned => Shape::Interaction,
        }
    }
}

/// What is to be explained at each of a target's steps, which the engine also calls an outcome. It
/// is zero where the step is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// 1 where the step is used.
    Usable,
    /// Its move, with nothing held fixed.
    Bare,
    /// Its surprise, given its own past and that of the given series.
    Alone,
    /// The same, given also the factors' past.
    Plain,
    /// The same, given also today's factors. It has less noise, but is fair only to a source that
    /// does not move them.
    Sharp,
    /// `Plain` times the sign of the target's last move.
    TurnedPlain,
    /// `Sharp` times that sign.
    TurnedSharp,
}

impl Response {
    pub const COUNT: usize = 7;

    /// The outcome that leaves today's factors in.
    pub fn plain(self) -> Self {
        match self {
            Self::Sharp => Self::Plain,
            Self::TurnedSharp => Self::TurnedPlain,
            other => other,
        }
    }
}

/// The sum, over the target's steps, of a feature some steps earlier times an outcome.
#[derive(Clone, Copy, Debug)]
pub struct PairStatistic {
    pub feature: Feature,
    pub outcome: Response,
    pub through: Through,
    /// Its share of the significance level.
    pub share: f64,
    /// Whether it counts towards `bits`. Those that do must not repeat each other.
    pub informs: bool,
}
