//! How much the volatility that a wide market shares enlarges the variance of a source's sums.
//!
//! With that allowed for, a rough p-value is right on average, and few pairs need a second look.

use super::context::TestInputs;
use super::sums::SourceFeatures;
use super::trial::Trial;
use crate::linear::columns::map_into;
use crate::linear::matrix::Matrix;
use crate::linear::products::{LARGEST, weighted_product};
use crate::scan::encode::coded::CalendarGroup;
use crate::scan::encode::statistic::Response;

/// The series that stand for the market.
const SAMPLE: usize = 32;
/// The size of a usual surprise, in the rows of deviations.
const USUAL: f32 = 10.0;

/// Lowers the source's `gains`, for the calendar of `target`.
pub fn inflate(context: TestInputs, source: &mut SourceFeatures, trials: &[Trial], target: usize) {
    let group = context.group(target);
    if !group.is_wide() || !source.view.is_in_step() {
        return;
    }
    let calendar = context.panel.series[target].calendar;
    let deviations =
        context.prepared.deviations[calendar].get_or_init(|| deviations(context, group));
    // A feature's lags share one ratio.
    let mut gain = 1.0;
    for (index, trial) in trials.iter().enumerate() {
        if index == 0 || trials[index - 1].feature != trial.feature {
            let x = &source.rows[index];
            let row = deviations.lagged(usize::from(trial.outcome == Response::Alone), 0);
            let ratio = weighted_product(context.backend, x, x, row) as f32
                / source.coded.squares(trial.feature).max(1.0);
            // Where the sample has no series, its deviation is zero, and the ratio too small.
            gain = 1.0 / (ratio / (USUAL * USUAL)).max(1.0).sqrt();
        }
        source.gains[index] *= gain;
    }
}

/// At each step, the deviation of the sample's sharp surprises, and of those given its own past.
fn deviations(context: TestInputs, group: &CalendarGroup) -> Matrix<i8> {
    let width = context.coded(group.members[0]).rows().width();
    let mut rows = Matrix::new(2, width);
    for (place, outcome) in [Response::Sharp, Response::Alone].into_iter().enumerate() {
        let (mut squares, mut counts) = (vec![0.0f32; width], vec![0.0f32; width]);
        for coded in group.members.iter().take(SAMPLE).map(|&member| context.coded(member)) {
            let gain = USUAL * USUAL / coded.variance((outcome, 0)).max(1.0);
            let steps = coded.row((outcome, 0)).iter().zip(coded.row((Response::Usable, 0)));
            context.backend.run(
                #[inline(always)]
                || {
                    for ((square, count), (&y, &usable)) in
                        squares.iter_mut().zip(&mut counts).zip(steps)
                    {
                        *square += gain * f32::from(y) * f32::from(y);
                        *count += f32::from(usable);
                    }
                },
            );
        }
        map_into(context.backend, rows.row_mut(place), [&squares, &counts], |[squares, count]| {
            ((squares / count.max(1.0)).sqrt() + 0.5).min(LARGEST.into()) as i8
        });
    }
    rows
}
