//! When each series' daily price is known: its market's close on that local date.
//!
//! A [`Close`](close::Close) is stated, or shown by a ticker. Series with neither are left to the
//! `align` stage, which judges by their holidays.

pub mod close;
pub mod finder;
mod hours;
mod misdated;
pub mod tickers;
