//! Whether today's factors may be taken out of a source's targets.
//!
//! That removes much of their noise. But a source that moves many series moves the factors too,
//! and then seems to lead all the rest with the opposite sign. Such a source is tested against the
//! plain outcome.

use super::context::TestInputs;
use super::sums::{Multiplier, ProductSums, SourceFeatures, Sum};
use super::trial::Trial;
use crate::linear::arena::Piece;
use crate::linear::columns::{LANES, total};
use crate::linear::products::{LARGEST, products};
use crate::scan::encode::coded::FEATURE_RANGE;
use crate::scan::encode::statistic::Response;

/// The series that are asked whether a source moves them. They are the same whichever pairs are
/// tested, so a pair's p-value is too.
const WITNESSES: usize = 2 * LANES;
/// A source is suspect if their squared z exceed noise by so many errors,
const CROWDED: f32 = 2.5;
/// or if it predicts a factor by so many.
const MOVES_FACTOR: f32 = 3.0;

/// The series whose sums decide the outcomes for the targets of `calendar`. There are none if
/// nothing is to be decided.
pub fn witnesses<'a>(context: TestInputs<'a>, trials: &[Trial], calendar: usize) -> &'a [usize] {
    let group = &context.prepared.encoded.groups[calendar];
    let is_open = group.factor_count > 0 && !sharp(trials).is_empty();
    &group.members[..if is_open { group.members.len().min(WITNESSES) } else { 0 }]
}

/// The places of the trials that could be unfair.
fn sharp(trials: &[Trial]) -> Vec<usize> {
    (0..trials.len()).filter(|&i| trials[i].outcome.plain() != trials[i].outcome).collect()
}

/// Gives each source's trials the plain outcome where the sharp one would be unfair to the targets
/// of this `calendar`.
pub fn choose_outcomes(
    context: TestInputs,
    sources: &mut [SourceFeatures],
    trials: &[Trial],
    calendar: usize,
) {
    let witnesses = witnesses(context, trials, calendar);
    if !witnesses.is_empty() {
        let wanted: Vec<Sum> = sharp(trials).into_iter().map(Sum::Trial).collect();
        let mut multiplier = Multiplier::new(context, sources, &wanted, Piece::default());
        multiplier.multiply(witnesses);
        let (sums, lanes) = (multiplier.into_sums(), Vec::from_iter(0..witnesses.len()));
        choose_from(context, sources, trials, calendar, (&sums, &lanes));
    }
}

/// The same from `sums` that have the [`witnesses`] at these `lanes`. It returns the sources and
/// trials that it changed.
pub fn choose_from(
    context: TestInputs,
    sources: &mut [SourceFeatures],
    trials: &[Trial],
    calendar: usize,
    (sums, lanes): (&ProductSums, &[usize]),
) -> Vec<(usize, usize)> {
    let group = &context.prepared.encoded.groups[calendar];
    let (witnesses, sharp) = (witnesses(context, trials, calendar), sharp(trials));
    let with_witnesses = |place: usize, sum: Sum| {
        let (all, mut theirs) = (sums.get(place, sum), [0.0; WITNESSES]);
        theirs.iter_mut().zip(lanes).for_each(|(sum, &lane)| *sum = all[lane]);
        theirs
    };
    let mut unfair = Vec::new();
    let factors: Vec<&[i8]> =
        (0..group.factor_count).map(|factor| group.factors.lagged(factor, 0)).collect();
    let factor_variance = (f32::from(LARGEST) / FEATURE_RANGE).powi(2);
    let straight = || sharp.iter().filter(|&&index| trials[index].outcome == Response::Sharp);
    let rows = sources.iter().flat_map(|source| straight().map(|&index| &source.rows[index][..]));
    let rows: Vec<&[i8]> = rows.collect();
    let mut with_factors = vec![0.0; rows.len() * factors.len()];
    products(context.backend, &factors, &rows, &mut with_factors);
    let mut strongest = (0..rows.len()).map(|row| {
        with_factors[row..].iter().step_by(rows.len()).fold(0.0, |most, sum| sum.abs().max(most))
    });

    let precisions = |outcome: Response| -> [f32; WITNESSES] {
        let precision = |&witness: &usize| 1.0 / context.coded(witness).variance((outcome, 0));
        std::array::from_fn(|lane| witnesses.get(lane).map_or(f32::NAN, precision))
    };
    let precisions = [Response::Sharp, Response::TurnedSharp].map(precisions);
    for (place, source) in sources.iter().enumerate() {
        let steps = &with_witnesses(place, Sum::Steps);
        let own =
            witnesses.iter().position(|&witness| witness == source.series).unwrap_or(WITNESSES);
        let most_steps = steps.iter().copied().fold(1.0, f32::max);
        for &index in &sharp {
            let (trial, variance) = (&trials[index], source.coded.variance(trials[index].feature));
            let precisions = &precisions[usize::from(trial.outcome == Response::TurnedSharp)];
            let found = with_witnesses(place, Sum::Trial(index));
            let crowding = context.backend.run(
                #[inline(always)]
                || {
                    let mut squares = [0.0; WITNESSES];
                    for lane in 0..WITNESSES {
                        let noise = steps[lane] * variance;
                        let square = found[lane] * found[lane] * precisions[lane] / noise;
                        squares[lane] = if lane == own { f32::NAN } else { square };
                    }
                    crowding(squares)
                },
            );
            let bound = MOVES_FACTOR.powi(2) * most_steps * variance * factor_variance;
            let moves_factor = trial.outcome == Response::Sharp
                && strongest.next().is_some_and(|sum| f64::from(sum).powi(2) > bound.into());
            if moves_factor || crowding > CROWDED {
                unfair.push((place, index));
            }
        }
    }
    for &(place, index) in &unfair {
        sources[place].outcomes[index] = trials[index].outcome.plain();
    }
    unfair
}

/// How far the known `squares` exceed noise, in errors, leaving aside the largest, which may be a
/// link.
#[inline(always)]
fn crowding(squares: [f32; WITNESSES]) -> f32 {
    let (mut known, mut count, mut largest) = ([0.0; WITNESSES], 0, 0);
    for (known, square) in known.iter_mut().zip(squares) {
        *known = if square < f32::INFINITY { square } else { 0.0 };
        count += u32::from(square < f32::INFINITY);
        // The bits of numbers that are not negative sort as they do.
        largest = largest.max(known.to_bits());
    }
    let (count, largest) = (count as f32 - 1.0, f32::from_bits(largest));
    let sum = total(std::array::from_fn(|lane| known[lane] + known[lane + LANES])) as f32;
    (sum - largest - count) / (2.0 * count).sqrt()
}
