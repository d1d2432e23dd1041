//! What two series of symbols share that neither's recent past shows: a season, a drift, or an
//! old symbol of the target that the source repeats late. Each would pass for a lead.

use std::f64::consts::LN_2;
use std::ops::Range;

use super::own_past::OWN_DEPTH;
use super::sums::Logs;
use super::table::{Strata, Tallies};
use super::tails::x_ln_x;
use crate::Runner;
use crate::causality::codes::Codes;
use crate::causality::glance::{GLANCE, changes, lively_stretch};
use crate::causality::seasons::Seasons;
use crate::error::Result;
use crate::simd::Backend;
use crate::symbols::{Gaps, MISSING, Sequence, read_checked};

/// A late copy is sought this far back.
const LONGEST_DELAY: usize = 256;
/// Of each series, so many symbols are searched for seasons.
const SYMBOLS_SEARCHED: u32 = 3;
/// The `-ln p` with which both series must depend on a season.
const SEASON_SURPRISE: f64 = 3.0;
/// The same for the source, and for the target, on an old symbol.
const COPY_SURPRISE: (f64, f64) = (20.0, 2.0);
/// The same for a stretch of time. It is high, since persistent series differ between stretches.
pub(super) const DRIFT_SURPRISE: f64 = 20.0;
/// A background can pass on no more than it tells of either series, or adds to the target's last
/// symbols. Below this share of the lead it is left out, as more strata would only blur the test.
const TELLING: f64 = 0.3;

/// Strata that hold the pair's shared background fixed, if it has one. The source seems to lead
/// at `lag`, by so many `bits` a step.
pub(in crate::causality) fn shared_background(
    source: &Codes,
    target: &Codes,
    (lag, bits): (usize, f64),
    runner: &Runner,
) -> Result<Option<Codes>> {
    let len = target.ids.len();
    let late_source = Codes::empty(len).refined(source, lag, runner)?;
    let liveliness = |steps: Range<usize>| {
        Ok(symbol_changes(&source.ids[steps.clone()]).min(symbol_changes(&target.ids[steps])))
    };
    let (glance, mut candidates) = (lively_stretch(len, liveliness)?, Vec::new());
    // Without its own old memory, the target's surprises are not independent, whatever the source.
    let remembered = copied_lag(target, target, &glance).filter(|&old| old > OWN_DEPTH);
    let copied = copied_lag(&late_source, target, &glance).filter(|&old| old != lag);
    for (old, bars) in [(copied, COPY_SURPRISE), (remembered, (f64::NEG_INFINITY, COPY_SURPRISE.0))]
    {
        // A step with no such symbol is left out, as there the source has news of it.
        if let Some(old) =
            old.filter(|&old| 2 * steps_with_past(target, old) > steps_with_past(target, 1))
        {
            candidates.push((Codes::empty(len).refined(target, old, runner)?, bars));
        }
    }
    for series in [target, source] {
        let bars = (SEASON_SURPRISE, SEASON_SURPRISE);
        candidates.extend(phases(series, &glance, runner)?.into_iter().map(|phase| (phase, bars)));
    }
    let stretches = stretches(len);
    let stretch = |step: usize| Some(step as u64 * stretches / len as u64);
    candidates
        .push((Codes::number(stretch, len, stretches, runner)?, (DRIFT_SURPRISE, DRIFT_SURPRISE)));

    let logs = Logs::up_to(len);
    let observe = |series: &Codes, strata: &Codes, candidate: &Codes| {
        let is_known =
            |&step: &u32| [series, strata, candidate].iter().all(|codes| codes.at(step) != MISSING);
        let table =
            Strata::new(&Vec::from_iter((0..len as u32).filter(is_known)), strata, series, runner)?;
        Ok::<_, crate::Error>(table.observe(candidate, &logs, &mut Tallies::default()))
    };
    let least = least_telling(bits, len);
    let (mut strata, mut is_shared) = (Codes::empty(len), false);
    for (candidate, bars) in candidates {
        let surprise = |series: &Codes| {
            let (statistic, law) = observe(series, &strata, &candidate)?;
            let tells = is_shared || statistic - law.mean > least;
            // Strata already taken leave only scraps, which need more evidence.
            let surprise = law.surprise(statistic) / if is_shared { 4.0 } else { 1.0 };
            Ok::<_, crate::Error>(if law.freedom > 0.0 && tells { surprise } else { 0.0 })
        };
        let could_tell = || {
            let recent = Codes::empty(len).with_past(target, 2, runner)?;
            let (statistic, law) = observe(target, &recent, &candidate)?;
            let most = statistic - law.mean + 2.0 * (2.0 * law.freedom).sqrt();
            Ok::<_, crate::Error>(most > least)
        };
        if surprise(&late_source)? > bars.0
            && surprise(target)? > bars.1
            && (is_shared || could_tell()?)
        {
            (strata, is_shared) = (strata.refined(&candidate, 0, runner)?, true);
        }
    }
    Ok(is_shared.then_some(strata))
}

/// How many equal stretches of time are compared, in search of a drift.
pub(super) fn stretches(len: usize) -> u64 {
    len.isqrt().clamp(2, 256) as u64
}

/// The excess of G below which a background cannot explain a lead of so many `bits`.
pub(super) fn least_telling(bits: f64, len: usize) -> f64 {
    TELLING * bits * 2.0 * LN_2 * len as f64
}

fn steps_with_past(series: &Codes, lag: usize) -> usize {
    series
        .ids
        .iter()
        .zip(&series.ids[lag..])
        .filter(|&(&old, &now)| old.max(now) != MISSING)
        .count()
}

/// Each step's place in each of the series' seasons.
fn phases(series: &Codes, glance: &Range<usize>, runner: &Runner) -> Result<Vec<Codes>> {
    let len = series.ids.len();
    let seasons_of = |symbol: u32, steps: Range<usize>| {
        let mark = |&id: &u32| if id == MISSING { f64::NAN } else { f64::from(id == symbol) };
        Seasons::find(&Vec::from_iter(series.ids[steps].iter().map(mark)), runner)
    };
    let mut found = Vec::new();
    // With two symbols, the second shows nothing that the first does not.
    let searched = if series.count == 2 { 1 } else { SYMBOLS_SEARCHED.min(series.count as u32) };
    for symbol in 0..searched {
        let seasons = seasons_of(symbol, glance.clone())?;
        if !seasons.is_empty() {
            found.push(if len > GLANCE { seasons_of(symbol, 0..len)? } else { seasons });
        }
    }
    let mut phases = Vec::new();
    for period in found.iter().filter_map(|seasons| seasons.period) {
        let place = |step: usize| Some((step % period) as u64);
        phases.push(Codes::number(place, len, period as u64, runner)?);
    }
    // The slowest comes first, as the others may be its harmonics.
    let mut waves = Vec::from_iter(found.iter().flat_map(|seasons| seasons.waves.iter().take(2)));
    waves.sort_by(|a, b| a.total_cmp(b));
    // A wave with little noise needs the finer parts.
    let coarse = len.isqrt().clamp(8, 256) as u64;
    for (cycles, parts) in
        waves.into_iter().flat_map(|cycles| [(cycles, coarse), (cycles, 6 * coarse)])
    {
        let part = |step: usize| Some(((cycles * step as f64).fract() * parts as f64) as u64);
        phases.push(Codes::number(part, len, parts, runner)?);
    }
    Ok(phases)
}

#[inline(always)]
fn common_bits(first: &[u64], second: &[u64]) -> u32 {
    let mut count = 0;
    for (a, b) in first.iter().zip(second) {
        count += (a & b).count_ones();
    }
    count
}

/// The lag of the target's symbol that `late_source` has most to do with.
fn copied_lag(late_source: &Codes, target: &Codes, glance: &Range<usize>) -> Option<usize> {
    const CLASSES: usize = 4;
    const WORD: usize = u64::BITS as usize;
    let len = glance.len();
    // A row of bits for each class of symbols, so that a table's cell is a count of common bits.
    let rows = |series: &Codes| {
        let mut rows = vec![vec![0u64; len.div_ceil(WORD) + 1]; series.count.min(CLASSES)];
        let ids = series.ids[glance.clone()].iter();
        for (step, &id) in ids.enumerate().filter(|(_, id)| **id != MISSING) {
            rows[id as usize % CLASSES][step / WORD] |= 1 << (step % WORD);
        }
        rows
    };
    let (theirs, mut own) = (rows(late_source), rows(target));
    let (mut best, backend) = ((0.0, None), Backend::default());
    for lag in 1..=LONGEST_DELAY.min(len / 4) {
        for row in &mut own {
            (1..row.len()).rev().for_each(|i| row[i] = row[i] << 1 | row[i - 1] >> (WORD - 1));
            row[0] <<= 1;
        }
        let (mut margins, mut half_g) = ([[0.0; CLASSES]; 2], 0.0);
        for (i, j) in (0..theirs.len()).flat_map(|i| (0..own.len()).map(move |j| (i, j))) {
            let count = f64::from(backend.run(
                #[inline(always)]
                || common_bits(&theirs[i], &own[j]),
            ));
            margins[0][i] += count;
            margins[1][j] += count;
            half_g += x_ln_x(count);
        }
        half_g += x_ln_x(margins[0].iter().sum());
        half_g -= margins.as_flattened().iter().map(|&count| x_ln_x(count)).sum::<f64>();
        if half_g > best.0 {
            best = (half_g, Some(lag));
        }
    }
    best.1.filter(|_| best.0 > COPY_SURPRISE.0)
}

fn symbol_changes(symbols: &[u32]) -> usize {
    changes(symbols, |symbol| symbol != MISSING)
}

/// The stretch of a long pair in which to look for a background first.
pub(in crate::causality) fn glance(pair: [(&dyn Sequence, usize); 2]) -> Result<[Codes; 2]> {
    let len = pair[0].0.len();
    let mut symbols = [(); 2].map(|()| vec![0; len.min(GLANCE)]);
    let mut read = |steps: Range<usize>| {
        for ((series, alphabet), symbols) in pair.into_iter().zip(&mut symbols) {
            read_checked(series, steps.start, symbols, alphabet, Gaps::Keep)?;
        }
        Ok(symbol_changes(&symbols[0]).min(symbol_changes(&symbols[1])))
    };
    let stretch = lively_stretch(len, &mut read)?;
    read(stretch)?;
    Ok([Codes::of(&symbols[0], "a series")?, Codes::of(&symbols[1], "a series")?])
}
