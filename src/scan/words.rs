//! Results with names in place of the series' numbers, and in words.

use std::fmt::{self, Display, Formatter};

use super::encode::statistic::{Shape, Through};
use super::monitor::{Forecast, LinkChange, LiveLink, Revision, Update, Worth};
use super::result::leaders::Leader;
use super::test::link::Link;
use crate::error::printable;

/// Gives a result the method `named`. It lists the fields that hold series, and then the rest.
macro_rules! nameable {
    ($type:ident, $names:ident; $($field:ident: $value:expr),* ; $own:ident keeps $($kept:ident),*) => {
        impl $type {
            /// The same, with each series' name in place of its number.
            ///
            /// # Panics
            /// If there are fewer `names` than series.
            pub fn named(&self, $names: &[String]) -> $type<String> {
                let $own = self;
                $type { $($field: $value,)* $($kept: $own.$kept),* }
            }
        }
    };
}
nameable!(Link, names;
    source: names[own.source].clone(), target: names[own.target].clone(),
    explained_by: own.explained_by.map(|rival| names[rival].clone());
    own keeps lag, delay, bits, p, q, n, through, effect, bp, bp_low, bp_high, faded, shape, direct,
        is_overlap, feature, weakest);
nameable!(Leader, names; series: names[own.series].clone(); own keeps net_lead);
nameable!(LiveLink, names; source: names[own.source].clone(), target: names[own.target].clone();
    own keeps lag, evidence, since, through, shape, strength);
nameable!(LinkChange, names; link: own.link.named(names); own keeps at, is_born);
nameable!(Revision, names; series: names[own.series].clone(); own keeps from, to);
nameable!(Update, names;
    changes: own.changes.iter().map(|change| change.named(names)).collect(),
    revisions: own.revisions.iter().map(|revision| revision.named(names)).collect();
    own keeps rows);
nameable!(Forecast, names;
    target: names[own.target].clone(),
    sources: own.sources.iter().map(|&source| names[source].clone()).collect();
    own keeps p_up, p_up_alone, expected, low, high);

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(["trend", "general", "interaction"][*self as usize])
    }
}

impl Display for Through {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(["own news", "shared news"][*self as usize])
    }
}

impl<S: Display> Display for Link<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { source, target, lag, q, bp, shape, through, .. } = self;
        let [source, target] = [source, target].map(printable);
        match self.delay {
            _ if self.is_overlap => write!(f, "{source} overlaps {target}")?,
            Some(delay) => write!(f, "{source} leads {target} by {:.1?}", delay.estimate)?,
            None => write!(f, "{source} leads {target} at lag {lag}")?,
        }
        write!(f, " ({shape}, {through}, q = {q:.1e}")?;
        if bp.is_finite() {
            write!(f, ", {bp:+.1} ± {:.1} bp", (self.bp_high - self.bp_low) / 2.0)?;
        }
        if let Some(rival) = &self.explained_by {
            write!(f, ", explained by {}", printable(rival))?;
        }
        f.write_str(if self.faded == Some(true) { ", faded)" } else { ")" })
    }
}

impl<S: Display> Display for Leader<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: a net lead of {:+.2e} bits a step", printable(&self.series), self.net_lead)
    }
}

impl<S: Display> Display for LiveLink<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { source, target, lag, since, shape, through, evidence, .. } = self;
        let [source, target] = [source, target].map(printable);
        write!(f, "{source} leads {target} at lag {lag} since {since} ")?;
        write!(f, "({shape}, {through}, e-value {evidence:.1e})")
    }
}

impl<S: Display> Display for LinkChange<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}: {}", self.at, if self.is_born { "born" } else { "faded" }, self.link)
    }
}

impl<S: Display> Display for Revision<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} was revised between {} and {}", printable(&self.series), self.from, self.to)
    }
}

impl<S: Display> Display for Update<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "New rows: {}", self.rows)?;
        self.changes.iter().try_for_each(|change| write!(f, "\n  {change}"))?;
        self.revisions.iter().try_for_each(|revision| write!(f, "\n  {revision}"))
    }
}

impl<S: Display> Display for Forecast<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { target, p_up, expected, low, high, .. } = self;
        write!(f, "{}: {:.1}% that its next change is a rise; ", printable(target), 100.0 * p_up)?;
        write!(f, "expected move {expected:+.5}, 90% interval {low:+.5} to {high:+.5}")?;
        let separators = ["; led by "].into_iter().chain(std::iter::repeat(", "));
        let sources = self.sources.iter().map(printable);
        separators.zip(sources).try_for_each(|(before, own)| write!(f, "{before}{own}"))
    }
}

impl Display for Worth {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { steps, bits, gain_bp, break_even_bp, .. } = self;
        let [with, alone] = [self.hit_rate, self.hit_rate_alone].map(|rate| 100.0 * rate);
        if *steps == 0 {
            return f.write_str("No move was forecast.");
        }
        write!(f, "Over {steps} moves the sources saved {bits:.5} bits a step. ")?;
        write!(f, "The hit rate was {with:.1}%, and {alone:.1}% without them.")?;
        if gain_bp.is_finite() {
            write!(f, " Trading gained {gain_bp:+.1} bp a step held, ")?;
            write!(f, "and would break even at a cost of {break_even_bp:.1} bp.")?;
        }
        Ok(())
    }
}
