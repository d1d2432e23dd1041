//! What a test for a lead reports.

use std::f64::consts::LN_2;
use std::fmt;

use super::draws::Method;
use super::judge::Judgement;
use super::readings::SourceCoding;

/// Below this p-value, choosing the strongest reading no longer biases its size.
const CLEAR: f64 = 1e-3;

/// The result of a test for a lead.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lead {
    /// The p-value of "given the strata, the target is independent of the source's past".
    pub p: f64,
    /// The information carried, in bits per step, less `null_bits`. It averages zero with no lead.
    pub bits: f64,
    /// What counting would find on average with no lead: the small-sample bias.
    pub null_bits: f64,
    /// The lag with the strongest evidence, from 1.
    pub lag: usize,
    /// The steps used.
    pub n: usize,
    /// Whether the table behind `bits` has few steps for its size, so that `bits` is rough.
    pub is_sparse: bool,
    /// Where `p` came from.
    pub method: Method,
    /// The evidence at each lag: roughly `-ln p`, allowing for the number of readings.
    pub scores: Vec<f64>,
    /// The number of surrogates drawn.
    pub draws: usize,
    /// With [`Draws::Exactly`](super::Draws::Exactly), each surrogate's largest score. `p` is the rank of the real one.
    pub surrogates: Vec<f64>,
}

impl fmt::Display for Lead {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bits, lag, p, n, .. } = self;
        write!(out, "{bits:.4} bits per step, strongest at lag {lag}, p = {p:.2e}, n = {n}")
    }
}

impl Lead {
    pub(super) fn new(readings: &[SourceCoding], steps: usize, verdict: Judgement) -> Self {
        let Judgement { p, method, draws, surrogates } = verdict;
        let mut scores = vec![f64::NEG_INFINITY; readings[readings.len() - 1].lag];
        let mut strongest = &readings[0];
        for reading in readings {
            scores[reading.lag - 1] = scores[reading.lag - 1].max(reading.own_score());
            if reading.own_score() > strongest.own_score() {
                strongest = reading;
            }
        }
        let is_clear = p.min(libm::exp(-strongest.own_score())) < CLEAR;
        let measured = if is_clear { strongest } else { &readings[readings.len() - 1] };
        let to_bits = 0.5 / (LN_2 * steps as f64);
        Self {
            p: p.clamp(f64::MIN_POSITIVE, 1.0),
            bits: (measured.statistic - measured.law.mean) * to_bits,
            null_bits: measured.law.mean * to_bits,
            lag: strongest.lag,
            n: steps,
            is_sparse: 5.0 * measured.law.freedom > steps as f64,
            method,
            scores,
            draws,
            surrogates,
        }
    }
}
