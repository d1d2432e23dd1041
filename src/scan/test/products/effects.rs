//! How large a lead is, with the target's own past held fixed.

use super::context::TestInputs;
use super::fading::has_faded;
use crate::linear::byte_fit::Gram;
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::linear::kernels::dot;
use crate::linear::least_squares::Fit;
use crate::linear::products::{LARGEST, products};
use crate::linear::triangle::Triangle;
use crate::scan::encode::coded::ByteRow;
use crate::scan::encode::own_past::{self, OwnPast};
use crate::scan::encode::standardise::Standardised;
use crate::scan::encode::statistic::{Feature, Response, Shape};
use crate::scan::test::link::{ERRORS, Link};
use crate::scan::test::verdicts::Verdict;
use crate::{Result, Runner};

/// The target's past is fitted again for a source that is there for a smaller share of its steps,
/// since its memory may have been different then.
const MOST_STEPS: f32 = 0.8;

/// Fills in `effect`, `bp` and `faded` for one target's links.
pub fn measure(context: TestInputs, links: &mut [Link], runner: &Runner) -> Result<()> {
    let target = links[0].target;
    let measure = |target: &Unexplained, link: &mut Link| {
        let (source, lag) = (link.source, link.lag as usize);
        let EffectSize { effect, bp, error, faded } = target.size(source, link.feature, lag);
        (link.effect, link.faded) = (effect, Some(faded));
        (link.bp, link.bp_low, link.bp_high) = (bp, bp - ERRORS * error, bp + ERRORS * error);
        runner.advance(0)
    };
    let steps = context.coded(target).squares((Response::Usable, 0));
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
    context: TestInputs,
    (source, target): (usize, usize),
    verdicts: &[Verdict],
    runner: &Runner,
) -> Result<Vec<f64>> {
    with_target(context, target, Some((source, 1)), |target| {
        let effect = |(lag, verdict): (usize, &Verdict)| {
            runner.advance(0).map(|()| target.size(source, verdict.fired.0, lag).effect)
        };
        (1..).zip(verdicts).map(effect).collect()
    })
}

/// What a target's own past leaves unexplained.
struct Unexplained<'a> {
    context: TestInputs<'a>,
    series: usize,
    work: &'a Workspace,
    usable: &'a [i8],
    /// Its past as bytes, and then what that leaves of whether it rose.
    rows: Vec<&'a [i8]>,
    triangle: Triangle,
    /// What its past leaves of its move, and the products of that with the unit controls.
    moves: ColumnHandle<'a>,
    move_moments: Vec<f64>,
}

struct EffectSize {
    effect: f64,
    bp: f64,
    /// The robust error of `bp`.
    error: f64,
    faded: bool,
}

/// With `beside`, a source and a lag, only the steps at which that source moved are used.
fn with_target<T>(
    context: TestInputs,
    series: usize,
    beside: Option<(usize, usize)>,
    then: impl FnOnce(&Unexplained) -> T,
) -> T {
    let (coded, mut work) = (context.coded(series), Workspace::new(context.backend));
    let work = work.of_width(coded.rows().width());
    let usable = coded.row((Response::Usable, 0));
    let moved = beside.map(|(source, lag)| {
        context.view(source, series).read(context.coded(source).rows(), Feature::Moved.index(), lag)
    });
    let mask = work.masked(usable, moved.as_deref().unwrap_or(usable), |one| one);
    let usable = work.map([&mask], |[one]| one.into());
    let [steps] = work.sums([&usable], |one| one);
    // Another channel's outcome is a surprise already.
    let surprise: Vec<f32>;
    let (moves, mean, precisions) = if context.prepared.encoder.predicts_moves() {
        (&context.panel.series[series].moves.values[..], coded.mean, &coded.precisions[..])
    } else {
        surprise = coded.row((Response::Alone, 0)).iter().map(|&y| f32::from(y) + 0.5).collect();
        (&surprise[..], 0.0, &vec![0.1; surprise.len()][..])
    };
    let own = Standardised::new(work, moves, mean, precisions);
    let past = OwnPast::new(work, &own, &usable, steps as usize);
    let controls = past.controls();
    let fit = Fit::new(work, &controls, &usable);
    let left = |values: ColumnHandle| fit.residual(&values, controls.len());
    let z = left(work.map([&own.z, &usable], |[z, usable]| z * usable));
    let rises = left(work.map([moves, &usable], |[x, usable]| f32::from(x > 0.0) * usable));
    let moves = work.map([&z, precisions], |[z, precision]| z / precision);

    let rounder = &context.prepared.encoded.rounder;
    let mut bytes = own_past::bytes(work, rounder, &own, coded.rows(), &mask, steps as usize);
    let count = bytes.len();
    bytes.push(work.bytes());
    rounder.round(&mut bytes[count], [&rises], 1.0, |[rise]| rise);
    let rows: Vec<&[i8]> = bytes.iter().map(|row| &row[..]).collect();
    let triangle = Gram::new(work, &rows[..count]).factor(&Vec::from_iter(0..count));
    let moment =
        |row: &&[i8]| work.sums([&work.map([row], |[x]| x.into()), &moves], |[x, y]| [x * y])[0];
    let mut move_moments: Vec<f64> = rows[..count].iter().map(moment).collect();
    triangle.whiten(&mut move_moments);
    then(&Unexplained { context, series, work, usable: &mask, rows, triangle, moves, move_moments })
}

impl Unexplained<'_> {
    /// The size of a lead by the feature that `fired`.
    fn size(&self, source: usize, fired: Feature, lag: usize) -> EffectSize {
        let (work, coded) = (self.work, self.context.coded(source));
        let view = self.context.view(source, self.series);
        let read = |feature: Feature| view.read(coded.rows(), feature.index(), lag);
        let mut x = work.masked(&read(fired), self.usable, |x| x);
        if fired.shape() == Shape::Interaction {
            let last = self.context.coded(self.series).lagged(Feature::Whole, 1);
            x = work.map_bytes([&x, last], |[x, last]| x * last.signum());
        }
        // 1 after the source's top fifth, and -1 after its bottom fifth.
        let straight = if fired.shape() == Shape::Trend { fired } else { Feature::News };
        let (bottom, top) = *self.context.prepared.fifths[source][straight.index()]
            .get_or_init(|| fifths(coded.row(straight), coded.row(Feature::Moved)));
        let side = work.map_bytes(
            [&read(straight), &read(Feature::Moved), self.usable],
            |[x, moved, usable]| (i8::from(x >= top) - i8::from(x <= bottom)) * (moved & usable),
        );

        let count = self.rows.len() - 1;
        let mut sums = vec![0.0; 2 * (count + 2)];
        products(work.backend, &[&self.rows[..], &[&side]].concat(), &[&x, &side], &mut sums);
        let [on_x, on_side] = [0, 1].map(|column| {
            let mut moments: Vec<f64> =
                (0..count).map(|row| sums[2 * row + column].into()).collect();
            self.triangle.whiten(&mut moments);
            moments
        });
        let sides = f64::from(sums[2 * count + 3]) - dot(&on_side, &on_side);
        let rises = f64::from(sums[2 * count + 1]) / f64::from(LARGEST);
        let effect = if sides > 1.0 { (2.0 * rises / sides).clamp(-1.0, 1.0) } else { 0.0 };

        let own = self.context.coded(self.series).lagged(fired, lag);
        let own = (fired.shape() == Shape::Trend && lag > 0).then_some(own);
        let faded = has_faded(work.backend, &x, self.rows[count], own);

        let x = work.map([&x], |[x]| x.into());
        let [xy, xx, xyxy, yy] =
            work.sums([&x, &self.moves], |[x, y]| [x * y, x * x, x * y * x * y, y * y]);
        let (sum, left) = (xy - dot(&on_x, &self.move_moments), (xx - dot(&on_x, &on_x)).max(1.0));
        let unexplained = (1.0 - sum * sum / (left * yy).max(1e-30)).max(0.0);
        // Cutting off the largest moves would otherwise make every lead seem a little smaller.
        let fidelity = if fired.shape() == Shape::Trend { coded.fidelity } else { 1.0 };
        let unit = f64::from(coded.variance(fired).sqrt() / fidelity)
            * self.context.basis_points(self.series);
        EffectSize {
            effect,
            faded,
            bp: sum / left * unit,
            error: (xyxy * unexplained / (xx.max(1.0) * left)).sqrt() * unit,
        }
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
