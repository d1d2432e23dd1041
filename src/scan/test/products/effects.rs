//! How large a lead is, with the target's own past held fixed.

use super::context::Context;
use crate::linear::columns::{Column, Workspace, clip};
use crate::linear::least_squares::Fit;
use crate::linear::products::LARGEST;
use crate::scan::encode::coded::Row;
use crate::scan::encode::own_past::OwnPast;
use crate::scan::encode::standardise::Standardised;
use crate::scan::encode::statistic::{Feature, Outcome, Shape};
use crate::scan::test::link::Link;
use crate::scan::test::verdicts::Verdict;
use crate::{Result, Runner};

/// The errors on each side of a 95% interval.
const ERRORS: f64 = 1.96;
/// The target's past is fitted again for a source that is there for a smaller share of its steps,
/// since its memory may have been different then.
const MOST_STEPS: f32 = 0.8;

/// Fills in `effect` and `bp` for one target's links.
pub fn measure(context: Context, links: &mut [Link], runner: &Runner) -> Result<()> {
    let target = links[0].target;
    let measure = |target: &Target, link: &mut Link| {
        let (source, lag) = (link.source, link.lag as usize);
        link.effect = target.effect(source, link.feature, lag);
        let (bp, error) = target.basis_points(source, link.feature, lag);
        (link.bp, link.bp_low, link.bp_high) = (bp, bp - ERRORS * error, bp + ERRORS * error);
        runner.advance(0)
    };
    let steps = context.coded(target).squares((Outcome::Usable, 0));
    let (long, short): (Vec<_>, Vec<_>) =
        links.iter_mut().partition(|link| link.n as f32 >= MOST_STEPS * steps);
    if !long.is_empty() {
        with_target(context, target, None, |target| {
            long.into_iter().try_for_each(|link| measure(target, link))
        })?;
    }
    short.into_iter().try_for_each(|link| {
        with_target(context, target, Some((link.source, link.lag as usize)), |target| {
            measure(target, link)
        })
    })
}

/// The `effect` of one pair at each lag from 1, given the `verdicts` there.
pub fn by_lag(
    context: Context,
    (source, target): (usize, usize),
    verdicts: &[Verdict],
    runner: &Runner,
) -> Result<Vec<f64>> {
    with_target(context, target, Some((source, 1)), |target| {
        let effect = |(lag, verdict): (usize, &Verdict)| {
            runner.advance(0).map(|()| target.effect(source, verdict.fired.0, lag))
        };
        (1..).zip(verdicts).map(effect).collect()
    })
}

/// What a target's own past leaves unexplained.
struct Target<'a> {
    context: Context<'a>,
    series: usize,
    work: &'a Workspace,
    fit: &'a Fit<'a>,
    controls: usize,
    usable: &'a [f32],
    /// The sign of its last move.
    turn: Column<'a>,
    /// Of whether it rose, and of its move.
    rises: Column<'a>,
    moves: Column<'a>,
}

/// With `beside`, a source and a lag, only the steps at which that source moved are used.
fn with_target<T>(
    context: Context,
    series: usize,
    beside: Option<(usize, usize)>,
    then: impl FnOnce(&Target) -> T,
) -> T {
    let (coded, mut work) = (context.coded(series), Workspace::new(context.backend));
    let work = work.of_width(coded.rows().width());
    let usable = coded.row((Outcome::Usable, 0));
    let moved = beside.map(|(source, lag)| {
        context.panel.view(source, series).read(
            context.coded(source).rows(),
            Feature::Moved.index(),
            lag,
        )
    });
    let usable = work.map([usable, moved.as_deref().unwrap_or(usable)], |[a, b]| (a & b).into());
    let [steps] = work.sums([&usable], |one| one);
    // Another channel's outcome is a surprise already.
    let surprise: Vec<f32>;
    let (moves, mean, precisions) = if context.prepared.encoder.predicts_moves() {
        (&context.panel.series[series].moves.values[..], coded.mean, &coded.precisions[..])
    } else {
        surprise = coded.row((Outcome::Alone, 0)).iter().map(|&y| f32::from(y) + 0.5).collect();
        (&surprise[..], 0.0, &vec![0.1; surprise.len()][..])
    };
    let own = Standardised::new(work, moves, mean, precisions);
    let past = OwnPast::new(work, &own, steps as usize);
    let controls = past.controls();
    let fit = Fit::new(work, &controls, &usable);
    let left = |values: Column| fit.residual(&values, controls.len());
    let z = left(work.map([&own.z, &usable], |[z, usable]| z * usable));
    then(&Target {
        context,
        series,
        work,
        fit: &fit,
        controls: controls.len(),
        usable: &usable,
        turn: work.map([own.z.lagged(1)], |[z]| clip(1e6 * z, 1.0)),
        rises: left(work.map([moves, &usable], |[x, usable]| f32::from(x > 0.0) * usable)),
        moves: work.map([&z, precisions], |[z, precision]| z / precision),
    })
}

impl Target<'_> {
    /// A source's feature beside the target's usable steps.
    fn feature(
        &self,
        source: usize,
        feature: Feature,
        lag: usize,
        f: impl Fn(i8) -> f32,
    ) -> Column<'_> {
        let view = self.context.panel.view(source, self.series);
        let [row, moved] = [feature, Feature::Moved]
            .map(|row| view.read(self.context.coded(source).rows(), row.index(), lag));
        let values = self.work.map([&row, &moved], |[x, moved]| f(x) * f32::from(moved));
        self.work.map([&values, self.usable], |[x, usable]| x * usable)
    }

    /// The chance of a rise after the source's top fifth, less that after its bottom fifth.
    fn effect(&self, source: usize, fired: Feature, lag: usize) -> f64 {
        let feature =
            if matches!(fired, Feature::Whole | Feature::Slow) { fired } else { Feature::News };
        let coded = self.context.coded(source);
        let (bottom, top) = fifths(coded.row(feature), coded.row(Feature::Moved));
        let side =
            self.feature(source, feature, lag, |x| f32::from(x >= top) - f32::from(x <= bottom));
        let side = self.fit.residual(&side, self.controls);
        let [sum, squares] =
            self.work.sums([&side, &self.rises], |[side, rise]| [side * rise, side * side]);
        if squares > 1.0 { (2.0 * sum / squares).clamp(-1.0, 1.0) } else { 0.0 }
    }

    /// The target's move for one deviation of the feature, and its robust error.
    fn basis_points(&self, source: usize, feature: Feature, lag: usize) -> (f64, f64) {
        let mut x = self.feature(source, feature, lag, f32::from);
        if feature == Feature::Sign {
            x = self.work.map([&x, &self.turn], |[x, turn]| x * turn);
        }
        let x = self.fit.residual(&x, self.controls);
        let [sum, squares] = self.work.sums([&x, &self.moves], |[x, y]| [x * y, x * x]);
        let slope = (sum / squares.max(1.0)) as f32;
        let [variance] =
            self.work.sums([&x, &self.moves], |[x, y]| [(x * (y - slope * x)).powi(2)]);
        let coded = self.context.coded(source);
        // Cutting off the largest moves would otherwise make every lead seem a little smaller.
        let fidelity = if feature.shape() == Shape::Trend { coded.fidelity } else { 1.0 };
        let deviation = f64::from(coded.variance(feature).sqrt() / fidelity);
        let unit = deviation * self.context.basis_points(self.series);
        (f64::from(slope) * unit, variance.sqrt() / squares.max(1.0) * unit)
    }
}

/// The highest value of the bottom fifth of a row, and the lowest of its top fifth. Ties go in.
fn fifths(row: &[i8], moved: &[i8]) -> (i8, i8) {
    let mut counts = [0u32; 256];
    row.iter().zip(moved).for_each(|(&x, &moved)| counts[usize::from(x as u8)] += moved as u32);
    let fifth = counts.iter().sum::<u32>().div_ceil(5);
    let edge = |sign: i8| {
        let mut seen = 0;
        let mut inward = (-LARGEST..=LARGEST).map(|x| -sign * x);
        inward.find(|&x| {
            seen += counts[usize::from(x as u8)];
            seen >= fifth
        })
    };
    (edge(-1).unwrap_or(0), edge(1).unwrap_or(0))
}
