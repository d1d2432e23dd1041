//! Whether a wrong clock could explain what a pair shows at lag 1.
//!
//! A series that closes later holds some of the news that an earlier one shows the next day. Where
//! nothing proves that two close together, such a lead is an overlap. A link through news that the
//! two do not share is a link on any clocks.

use super::context::{Bystanders, TestInputs};
use super::pair::{ProductPair, score};
use super::trial::Trial;
use crate::linear::columns::{map_into, sums};
use crate::linear::products::product;
use crate::scan::align::calendar::{Calendar, Doubt};
use crate::scan::align::view::View;
use crate::scan::encode::coded::ByteRow;
use crate::scan::encode::statistic::Feature;

/// The errors that show two series to share news, or one to close later. They are few, since a
/// miss makes a false link.
const HINT: f64 = 2.0;
/// The errors that show a series to follow the market, or a pair to have a straight lead.
const CLEAR: f64 = 3.0;
/// A clock that made a link would show about as strongly against the market, and surely this much.
const SHARE_SEEN: f64 = 0.35;
/// A lead with a higher correlation is one price under two dates,
const COPY: f64 = 0.9;
/// or, between coins, two vendors' days.
const AMONG_COINS: f64 = 0.5;
/// With fewer series, the factors are too few to take out the news of each clock.
const WIDE: usize = 25;
/// There, taking them out may add only so much to a z.
const SHARPENED: f64 = 1.4;
/// The series that stand for the market.
const BYSTANDERS: usize = 32;

/// What the pair's clocks leave of the `trial`'s z, which has this `sign` and `size`.
pub fn left(pair: &ProductPair, trial: &Trial, sign: f64, size: f64) -> f64 {
    let calendars =
        [pair.source.series, pair.target].map(|series| pair.context.panel.calendar(series));
    let Some(doubt) = calendars[0].doubt(calendars[1]).filter(|_| trial.lag > 0) else {
        return size;
    };
    if trial.lag == 1
        && could_explain(pair, trial, (doubt, calendars), sign, size) != trial.is_doubt
    {
        return 0.0;
    }
    let is_straight = trial.is_linear() && pair.context.prepared.encoder.predicts_moves();
    if trial.is_doubt || doubt != Doubt::Hour || !is_straight {
        return size;
    }
    if pair.has_own_news() {
        // Removing factors that span several clocks makes leads that the whole move does not show.
        return match (bystanders(pair).has_several_clocks, is_narrow(pair)) {
            (true, true) => size.min(SHARPENED * sign * pair.plainly(trial.lag)),
            (true, false) => size.min(sign * pair.plainly(trial.lag) / SHARE_SEEN),
            (false, _) => size,
        };
    }
    // An overlap at lag 1 carries the source's own momentum or reversal to lag 2.
    let source = pair.source.coded;
    let memory = f64::from(source.memory / source.squares(Feature::Moved).max(1.0).sqrt());
    if trial.lag == 2 { size - (sign * memory * pair.plainly(1)).max(0.0) } else { size }
}

fn is_narrow(pair: &ProductPair) -> bool {
    pair.context.group(pair.target).members.len() < WIDE
}

/// Whether a wrong clock could give a trial at lag 1 its z.
fn could_explain(
    pair: &ProductPair,
    trial: &Trial,
    (doubt, calendars): (Doubt, [&Calendar; 2]),
    sign: f64,
    size: f64,
) -> bool {
    let context = pair.context;
    if !context.prepared.encoder.predicts_moves() {
        return doubt == Doubt::Hour && sign * pair.together(Feature::News).z > HINT;
    }
    // A clock moves at most one session's news into the next step.
    let spared = f64::from(calendars[1].dating.sessions) - 1.0;
    let allowance = || CLEAR + pair.together(Feature::Whole).z.abs() / spared;
    if spared > 0.0 && pair.plainly(1).abs() > allowance() {
        return false;
    }
    if trial.is_shared_lead() && doubt == Doubt::Hour {
        return true;
    }
    // Skewed returns let a straight lead show in other shapes too.
    let straight = if trial.is_linear() { sign * size } else { pair.plainly(1) };
    let (sign, size) = (straight.signum(), straight.abs());
    if !trial.is_linear() && size < CLEAR {
        return false;
    }
    let is_signal = context.panel.is_signal(pair.source.series);
    let is_over = |most: f64| !is_signal && correlation(pair).abs() > most;
    let is_later = |found: &Lateness, errors: f64| found.z > errors.max(SHARE_SEEN * size);
    if doubt == Doubt::Vendor {
        return is_over(AMONG_COINS)
            || lateness(pair).is_some_and(|found| found.days > 0.5 && is_later(&found, HINT));
    }
    let are_exchanges =
        !is_signal && calendars.iter().any(|calendar| calendar.dating.keeps_holidays);
    if share_news(pair, sign, are_exchanges) || is_over(COPY) {
        return true;
    }
    // Real markets may close so far apart that they share next to none of one date's news.
    let Some(found) = lateness(pair) else { return are_exchanges };
    is_later(
        &found,
        if is_narrow(pair) && bystanders(pair).has_several_clocks { HINT / 2.0 } else { HINT },
    )
}

/// The correlation of the source's move with the target's next.
fn correlation(pair: &ProductPair) -> f64 {
    let x = pair.source.view.read(pair.source.coded.rows(), Feature::Whole.index(), 1);
    let sum = product(pair.context.backend, &x, pair.coded.row(Feature::Whole));
    let variances =
        pair.source.coded.variance(Feature::Whole) * pair.coded.variance(Feature::Whole);
    sum / f64::from(pair.steps(1).max(1)) / f64::from(variances).max(1.0).sqrt()
}

fn share_news(pair: &ProductPair, sign: f64, are_exchanges: bool) -> bool {
    if pair.has_own_news() {
        // Removing factors leaves any two series' news a little opposed.
        return [Feature::News, Feature::Whole]
            .iter()
            .all(|&row| sign * pair.together(row).z > HINT);
    }
    // One exchange's factors hold only a part of what it shares with another.
    let feature = if are_exchanges { Feature::Whole } else { Feature::News };
    let news = pair.source.view.read(pair.source.coded.rows(), feature.index(), 0);
    let z = score(pair.context.backend, &news, pair.coded.row(Feature::Whole), None).z;
    sign * z > HINT || z.abs() > CLEAR
}

/// How much later than the target the source seems to close.
struct Lateness {
    days: f64,
    z: f64,
}

/// A late close goes with the market's next move, and an early one with its last. The market leaves
/// out both series, so a true link between them does not count. `None` unless both follow it.
fn lateness(pair: &ProductPair) -> Option<Lateness> {
    let (context, market) = (pair.context, bystanders(pair));
    let [x, y] = [
        moves(context, pair.source.series, pair.source.view),
        floats(context, pair.coded.row(Feature::Whole)),
    ];
    let signs = [pair.source.series, pair.target].map(|series| market.sign(series));
    let mut rest = vec![0.0; x.len()];
    map_into(context.backend, &mut rest, [&market.moves, &x, &y], |[all, x, y]| {
        all - signs[0] * x - signs[1] * y
    });
    let rows = [&rest[2..], &rest[1..], &rest, &x[1..], &y[1..]];
    let [x_all, y_all, x_noise, y_noise, x_ahead, y_ahead, xx, xy, yy] =
        sums(context.backend, rows, |[next, now, last, x, y]| {
            let (around, ahead) = (next + now + last, next - last);
            let (x_all, y_all, x, y) = (x * around, y * around, x * ahead, y * ahead);
            [x_all, y_all, x_all * x_all, y_all * y_all, x, y, x * x, x * y, y * y]
        });
    let is_clear = |sum: f64, noise: f64| sum * sum > CLEAR * CLEAR * noise;
    (is_clear(x_all, x_noise) && is_clear(y_all, y_noise)).then(|| {
        let days = x_ahead / x_all - y_ahead / y_all;
        let variance = xx / (x_all * x_all) - 2.0 * xy / (x_all * y_all) + yy / (y_all * y_all);
        Lateness { days, z: days / variance.max(1e-12).sqrt() }
    })
}

fn moves(context: TestInputs, series: usize, view: &View) -> Vec<f32> {
    floats(context, &view.read(context.coded(series).rows(), Feature::Whole.index(), 0))
}

fn floats(context: TestInputs, row: &[i8]) -> Vec<f32> {
    let mut floats = vec![0.0; row.len()];
    map_into(context.backend, &mut floats, [row], |[x]| f32::from(x));
    floats
}

fn bystanders<'a>(pair: &ProductPair<'a>) -> &'a Bystanders {
    let (context, target) = (pair.context, pair.target);
    context.prepared.bystanders[context.panel.series[target].calendar]
        .get_or_init(|| Bystanders::new(context, target))
}

impl Bystanders {
    /// For the calendar of `target`. It asks other calendars only if it has no factor of its own.
    fn new(context: TestInputs, target: usize) -> Self {
        let (panel, own) = (context.panel, context.group(target));
        let others = context.prepared.encoded.groups.iter();
        let others = others.filter(|group| own.factor_count == 0 && !std::ptr::eq(*group, own));
        let all = own.members.iter().chain(others.flat_map(|group| &group.members)).copied();
        let sessions = |series: usize| panel.calendar(series).dating.sessions;
        let alike = all.filter(|&series| sessions(series) == sessions(target)).take(BYSTANDERS);
        let (mut market, mut signs, mut rows) =
            (vec![0.0; context.coded(target).rows().width()], Vec::new(), Vec::new());
        for series in alike {
            let row = moves(context, series, &panel.view(series, target));
            let beside = [&market[2..], &market[1..], &market, &row[1..]];
            let [agreement] =
                sums(context.backend, beside, |[next, now, last, x]| [x * (next + now + last)]);
            let sign = if agreement < 0.0 { -1.0 } else { 1.0 };
            market.iter_mut().zip(&row).for_each(|(sum, x)| *sum += sign * x);
            signs.push((series, sign));
            rows.push(row);
        }
        // Each one's squared z for being ahead of the rest. Its own memory cancels.
        let ahead = |(row, (_, sign)): (&Vec<f32>, &(usize, f32))| {
            let beside = [&market[2..], &market, &row[2..], &row[1..], row];
            let [sum, noise] =
                sums(context.backend, beside, |[next, last, own_next, x, own_last]| {
                    let term = x * (next - last - sign * (own_next - own_last));
                    [term, term * term]
                });
            sum * sum / noise.max(1.0)
        };
        let (squares, count) = (rows.iter().zip(&signs).map(ahead).sum::<f64>(), rows.len() as f64);
        Self {
            has_several_clocks: squares > count + CLEAR * (2.0 * count).sqrt(),
            signs,
            moves: market,
        }
    }

    fn sign(&self, series: usize) -> f32 {
        self.signs.iter().find(|(own, _)| *own == series).map_or(0.0, |(_, sign)| *sign)
    }
}
