//! Each dated series' clock, as far as what was stated and its holidays prove one.

use super::bits;
use super::exchanges::EXCHANGES;
use super::holidays::{Holidays, IdleEvidence};
use crate::scan::clean::moves::Moves;
use crate::scan::input::{Clock, DAY, word};
use crate::simd::Backend;
use crate::{Result, Runner};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proof {
    /// A place among the stated clocks.
    Stated(usize),
    /// The exchange whose holidays it keeps.
    Exchange(usize),
    Unproven,
}

/// A series with values.
pub struct Dated<'a> {
    pub moves: &'a Moves,
    pub present: &'a [u64],
    pub is_signal: bool,
    pub stated: Option<usize>,
}

/// The proof of each of `series`, and what its holidays showed.
pub fn prove(
    series: &[&Dated],
    (days, clocks): (&[i32], &[Clock]),
    backend: Backend,
    runner: &Runner,
) -> Result<Vec<(Proof, IdleEvidence)>> {
    let stated = |own: &Dated| match own.stated {
        Some(clock) if clocks[clock] != Clock::Unknown => Proof::Stated(clock),
        _ => Proof::Unproven,
    };
    if series.iter().all(|own| stated(own) != Proof::Unproven) {
        return Ok(series.iter().map(|own| (stated(own), IdleEvidence::default())).collect());
    }
    let holidays = Holidays::new(days);
    let mut evidence = runner.map(series, |own| {
        Ok(backend.run(
            #[inline(always)]
            || holidays.evidence(&traded(own)),
        ))
    })?;

    let mut proofs: Vec<Proof> = series.iter().map(|own| stated(own)).collect();
    for exchange in 0..EXCHANGES.len() {
        let keeps = |i: &usize| evidence[*i].exchange == Some(exchange);
        let members: Vec<usize> = (0..series.len()).filter(keeps).collect();
        let mut present = vec![0; days.len().div_ceil(64)];
        members.iter().for_each(|&i| bits::add(&mut present, series[i].present));
        let is_proven = !members.is_empty() && holidays.has_every_session(exchange, &present);
        let mut peers = members.iter().filter_map(|&i| series[i].stated);
        let peer = peers.find(|&clock| closes_with(&clocks[clock], days, exchange));
        for i in members {
            if is_proven && series[i].stated.is_none() {
                proofs[i] = peer.map_or(Proof::Exchange(exchange), Proof::Stated);
            } else {
                evidence[i].exchange = None;
            }
        }
    }
    Ok(proofs.into_iter().zip(evidence).collect())
}

#[inline(always)]
fn traded(series: &Dated) -> Vec<u64> {
    let mut rows = series.present.to_vec();
    if !series.is_signal {
        for (rows, chunk) in rows.iter_mut().zip(series.moves.values.chunks(64)) {
            *rows &= word(chunk, |x| x != 0.0);
        }
    }
    rows
}

/// Whether a stated clock is the exchange's own. Gold futures keep New York's holidays too.
fn closes_with(clock: &Clock, days: &[i32], exchange: usize) -> bool {
    let Clock::Closes(closes) = clock else { return false };
    let [earliest, latest] = EXCHANGES[exchange].closes;
    let times = closes.iter().zip(days).map(|(close, &day)| close - i64::from(day) * DAY);
    4 * times.filter(|time| (earliest..=latest).contains(time)).count() >= 3 * days.len()
}
