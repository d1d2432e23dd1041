//! Whether today's factors may be taken out of a source's targets.
//!
//! That removes much of their noise. But a source that moves many series moves the factors too,
//! and then seems to lead all the rest with the opposite sign. Such a source is tested against the
//! plain outcome.

use super::context::Context;
use super::sums::{Source, Sum, Sums};
use super::trial::Trial;
use crate::linear::arena::Piece;
use crate::linear::columns::{LANES, total};
use crate::linear::products::{LARGEST, products};
use crate::scan::encode::coded::FEATURE_RANGE;
use crate::scan::encode::statistic::Outcome;

/// The series that are asked whether a source moves them. They are the same whichever pairs are
/// tested, so a pair's p-value is too.
const WITNESSES: usize = 2 * LANES;
/// A source is suspect if their squared z exceed noise by so many errors,
const CROWDED: f32 = 2.5;
/// or if it predicts a factor by so many.
const MOVES_FACTOR: f32 = 3.0;

/// Gives each source's trials the plain outcome where the sharp one would be unfair to the targets
/// of this `calendar`.
pub fn choose_outcomes(
    context: Context,
    sources: &mut [Source],
    trials: &[Trial],
    calendar: usize,
) {
    let group = &context.prepared.encoded.groups[calendar];
    let sharp: Vec<usize> =
        (0..trials.len()).filter(|&i| trials[i].outcome.plain() != trials[i].outcome).collect();
    if group.factor_count == 0 || sharp.is_empty() {
        return;
    }
    let witnesses = &group.members[..group.members.len().min(WITNESSES)];
    let wanted: Vec<Sum> = sharp.iter().map(|&index| Sum::Trial(index)).collect();
    let (mut values, mut unfair) = (Piece::default(), Vec::new());
    let mut sums = Sums::new(context, sources, &wanted, &mut values);
    sums.multiply(witnesses);

    let factors: Vec<&[i8]> =
        (0..group.factor_count).map(|factor| group.factors.lagged(factor, 0)).collect();
    let factor_variance = (f32::from(LARGEST) / FEATURE_RANGE).powi(2);
    let straight = || sharp.iter().filter(|&&index| trials[index].outcome == Outcome::Sharp);
    let rows = sources.iter().flat_map(|source| straight().map(|&index| &source.rows[index][..]));
    let rows: Vec<&[i8]> = rows.collect();
    let mut with_factors = vec![0.0; rows.len() * factors.len()];
    products(context.backend, &factors, &rows, &mut with_factors);
    let mut strongest = (0..rows.len()).map(|row| {
        with_factors[row..].iter().step_by(rows.len()).fold(0.0, |most, sum| sum.abs().max(most))
    });

    let precisions = |outcome: Outcome| -> Vec<f32> {
        witnesses
            .iter()
            .map(|&witness| 1.0 / context.coded(witness).variance((outcome, 0)))
            .collect()
    };
    let precisions = [Outcome::Sharp, Outcome::TurnedSharp].map(precisions);
    for (place, source) in sources.iter().enumerate() {
        let steps = sums.get(place, Sum::Steps);
        let own = witnesses.iter().position(|&witness| witness == source.series);
        let most_steps = steps.iter().copied().fold(1.0, f32::max);
        for &index in &sharp {
            let (trial, variance) = (&trials[index], source.coded.variance(trials[index].feature));
            let precisions = &precisions[usize::from(trial.outcome == Outcome::TurnedSharp)];
            let each = sums.get(place, Sum::Trial(index)).iter().zip(steps).zip(precisions);
            let mut squares = [f32::NAN; WITNESSES];
            for (square, ((sum, steps), precision)) in squares.iter_mut().zip(each) {
                *square = sum * sum * precision / (steps * variance);
            }
            own.iter().for_each(|&own| squares[own] = f32::NAN);
            let bound = MOVES_FACTOR.powi(2) * most_steps * variance * factor_variance;
            let moves_factor = trial.outcome == Outcome::Sharp
                && strongest.next().is_some_and(|sum| f64::from(sum).powi(2) > bound.into());
            if moves_factor || crowding(squares) > CROWDED {
                unfair.push((place, index));
            }
        }
    }
    for (place, index) in unfair {
        sources[place].outcomes[index] = trials[index].outcome.plain();
    }
}

/// How far the known `squares` exceed noise, in errors, leaving aside the largest, which may be a
/// link.
fn crowding(squares: [f32; WITNESSES]) -> f32 {
    let known = squares.map(|square| if square < f32::INFINITY { square } else { 0.0 });
    let count = squares.iter().filter(|&&square| square < f32::INFINITY).count() as f32 - 1.0;
    // The bits of numbers that are not negative sort as they do.
    let largest = f32::from_bits(known.iter().fold(0, |most, square| most.max(square.to_bits())));
    let sum = total(std::array::from_fn(|lane| known[lane] + known[lane + LANES])) as f32;
    (sum - largest - count) / (2.0 * count).sqrt()
}
