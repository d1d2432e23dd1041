//! The default channel: which way, and how far, the target moves.

use super::channel::Encoder;
use super::coded::{Coded, Encoded, FEATURE_RANGE, Group, Rounder};
use super::factors::{Factors, Market};
use super::own_past::{OwnPast, STEPS_PER_CONTROL};
use super::signal;
use super::standardise::{self, Standardised, mean_and_precisions, residual_precisions};
use super::statistic::{Feature, Outcome, Statistic, Through};
use super::surprise::{Surprise, scores};
use crate::linear::columns::{Column, Workspace, at_most, clip};
use crate::linear::least_squares::Fit;
use crate::linear::matrix::{Matrix, width};
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

/// The share of the false discovery rate for own links. The rest is for shared ones.
const OWN: f64 = 0.75;
const SLOW_DECAY: f32 = 0.8;
/// News with a lower autocorrelation is undone by the next step. Pure bounce has -0.5.
const ONLY_BOUNCE: f64 = -0.35;

pub struct Direction;

impl Encoder for Direction {
    fn statistics(&self, encoded: &Encoded) -> Vec<Statistic> {
        // Without factors a series' news is its whole move, and one statistic serves for both.
        let has_factors = encoded.groups.iter().any(|group| group.factor_count > 0);
        let own = |feature, outcome, share: f64, informs| {
            let share = if has_factors { OWN * share } else { share };
            Statistic { feature, outcome, through: Through::Own, share, informs }
        };
        let mut statistics = vec![
            own(Feature::News, Outcome::Sharp, 0.45, !has_factors),
            own(Feature::Size, Outcome::Sharp, 0.2, true),
            own(Feature::Sign, Outcome::TurnedSharp, 0.25, true),
            own(Feature::Slow, Outcome::Sharp, 0.1, false),
        ];
        if has_factors {
            let (feature, outcome, through) = (Feature::Whole, Outcome::Alone, Through::Shared);
            statistics.push(Statistic {
                feature,
                outcome,
                through,
                share: 1.0 - OWN,
                informs: true,
            });
        }
        statistics
    }

    fn predicts_moves(&self) -> bool {
        true
    }

    fn encode(&self, panel: &Panel, runner: &Runner) -> Result<Encoded> {
        let backend = panel.settings.backend;
        let longest = panel.calendars.iter().map(|calendar| calendar.steps).max().unwrap_or(0);
        let rounder = &Rounder::new(backend, longest);
        let workspace = || Workspace::new(backend);
        runner.begin(2 * panel.series.len());
        let mut series = runner.map_with(0..panel.series.len(), workspace, |work, series| {
            runner.advance(1).map(|()| standardise(work, rounder, panel, series))
        })?;

        let members = panel.members();
        let commons = members.iter().zip(&panel.calendars).map(|(members, calendar)| {
            let wholes = members.iter().map(|&member| &series[member]);
            let market = Market {
                rows: wholes.clone().map(|coded| coded.row(Feature::Whole)).collect(),
                squares: wholes.map(|coded| coded.squares(Feature::Whole).into()).collect(),
                steps: calendar.steps,
                rounder,
                backend,
            };
            let factors = market.factors(runner)?;
            Ok(factors.map(|factors| Common::new(factors, members, &mut series, panel)))
        });
        let commons = commons.collect::<Result<Vec<_>>>()?;
        let given: Vec<Given> =
            panel.settings.given.iter().map(|&i| Given::new(panel, i, &series[i])).collect();

        let tested = series.iter_mut().enumerate().filter(|(series, _)| panel.is_price(*series));
        runner.map_with(tested, workspace, |work, (series, coded)| {
            let work = work.of_width(coded.rows().width());
            let common = commons[panel.series[series].calendar].as_ref();
            Coder { work, rounder, panel, series, common, given: &given, runner }.encode(coded)
        })?;
        let group = |(members, common): (Vec<usize>, Option<Common>)| match common {
            Some(Common { factors: Factors { count, bytes, .. }, .. }) => {
                Group { members, factors: bytes, factor_count: count, has_own_news: true }
            }
            None => Group { members, ..Group::default() },
        };
        Ok(Encoded { series, groups: members.into_iter().zip(commons).map(group).collect() })
    }
}

/// What can be made of a series before the factors are known.
fn standardise(work: &mut Workspace, rounder: &Rounder, panel: &Panel, series: usize) -> Coded {
    let moves = &panel.series[series].moves.values;
    if !panel.is_tested(series) {
        return Coded::default();
    }
    let work = work.of_width(width(moves.len()));
    let mut coded = Coded::new(moves.len(), panel.settings.given.len());
    if panel.is_signal(series) {
        let (scores, known) = signal::encode(work, rounder, moves, &mut coded);
        write_features(work, rounder, &scores, &known, &mut coded);
        return coded;
    }
    (coded.mean, coded.precisions) = mean_and_precisions(work, moves);
    let z = standardise::deviations(work, moves, coded.mean, &coded.precisions);
    rounder.write(&mut coded, Feature::Whole, [&z], FEATURE_RANGE, |[z]| z);
    coded
}

fn write_features(
    work: &Workspace,
    rounder: &Rounder,
    news: &Column,
    moved: &[f32],
    coded: &mut Coded,
) {
    let size = |news: f32| at_most(news.abs(), 2.0);
    let [sizes, count] = work.sums([news, moved], |[news, moved]| [size(news), moved]);
    let usual = (sizes / count.max(1.0)) as f32;
    rounder.write(coded, Feature::News, [news], FEATURE_RANGE, |[news]| news);
    rounder.write(coded, Feature::Size, [news, moved], 2.0, |[news, moved]| {
        size(news) - usual * moved
    });
    rounder.write(coded, Feature::Sign, [news], 1.0, |[news]| soft_sign(news));
    rounder.write(coded, Feature::Slow, [&work.smooth(news, SLOW_DECAY)], 2.0, |[mean]| mean);
}

/// Like the sign, but small for a move so small that noise may have decided it.
#[inline(always)]
fn soft_sign(z: f32) -> f32 {
    clip(2.0 * z, 1.0)
}

/// The controls that a calendar's factors give to all its series.
struct Common {
    factors: Factors,
    /// The size of the first factor's move, its moving average, and the market's usual deviation.
    extras: Matrix<f32>,
}

impl Common {
    fn new(factors: Factors, members: &[usize], series: &mut [Coded], panel: &Panel) -> Self {
        let (market, mut extras) =
            (factors.moves.lagged(0, 0), Matrix::new(3, factors.moves.width()));
        let mut work = Workspace::new(panel.settings.backend);
        let work = work.of_width(market.len());
        extras.row_mut(0).copy_from_slice(&work.map([market], |[x]| at_most(x.abs(), 2.0)));
        extras
            .row_mut(1)
            .copy_from_slice(&work.smooth(&work.map([market], |[x]| 3.0 * x), SLOW_DECAY));
        // A float's bits grow as its logarithm, so their mean is about the geometric mean.
        let mut bits = vec![0u64; market.len()];
        for (place, &member) in members.iter().enumerate() {
            let coded = &mut series[member];
            work.backend.run(
                #[inline(always)]
                || {
                    bits.iter_mut()
                        .zip(&coded.precisions)
                        .for_each(|(sum, x)| *sum += u64::from(x.to_bits()))
                },
            );
            for factor in 0..factors.count {
                coded.loadings[factor] = factors.loadings[factor][place] as f32;
                coded.weights[factor] = factors.weights[factor][place] as f32;
            }
        }
        for (deviation, bits) in extras.row_mut(2).iter_mut().zip(bits) {
            *deviation = 1.0 / f32::from_bits((bits / members.len() as u64) as u32);
        }
        Self { factors, extras }
    }

    fn at_lag(&self, lag: usize) -> impl Iterator<Item = &[f32]> {
        (0..self.factors.count).map(move |factor| self.factors.moves.lagged(factor, lag))
    }

    fn past(&self) -> impl Iterator<Item = &[f32]> {
        let market = [2, 3].map(|lag| self.factors.moves.lagged(0, lag));
        self.at_lag(1).chain(market).chain([0, 1].map(|extra| self.extras.lagged(extra, 1)))
    }

    /// The first factor, at a loading that falls as the series grows wilder than the market.
    fn diluted<'w>(&self, work: &'w Workspace, precisions: &[f32]) -> Column<'w> {
        let (market, usual) = (self.factors.moves.lagged(0, 0), self.extras.lagged(2, 0));
        let [calm] = work.sums([precisions, usual], |[precision, usual]| [precision * usual]);
        let gain = (precisions.len() as f64 / calm) as f32;
        work.map([market, precisions, usual], |[x, precision, usual]| {
            x * at_most(gain * precision * usual, 4.0)
        })
    }
}

/// A series whose past every test holds fixed.
struct Given {
    series: usize,
    /// Its moves in deviations, and as they are. A target may respond to either.
    z: Vec<f32>,
    centred: Vec<f32>,
}

impl Given {
    fn new(panel: &Panel, series: usize, coded: &Coded) -> Self {
        let (moves, mut work) =
            (&panel.series[series].moves.values, Workspace::new(panel.settings.backend));
        let work = work.of_width(coded.rows().width());
        if panel.is_signal(series) {
            return Self { series, z: signal::scores(work, moves).0.to_vec(), centred: Vec::new() };
        }
        let own = Standardised::new(work, moves, coded.mean, &coded.precisions);
        Self { series, z: own.z.to_vec(), centred: own.centred.to_vec() }
    }
}

/// Encodes one series, once the factors are known.
struct Coder<'a, 'r> {
    work: &'a Workspace,
    rounder: &'a Rounder,
    panel: &'a Panel,
    series: usize,
    common: Option<&'a Common>,
    given: &'a [Given],
    runner: &'a Runner<'r>,
}

impl Coder<'_, '_> {
    fn encode(&self, coded: &mut Coded) -> Result<()> {
        let &Self { work, rounder, .. } = self;
        let precisions = std::mem::take(&mut coded.precisions);
        let own = Standardised::new(
            work,
            &self.panel.series[self.series].moves.values,
            coded.mean,
            &precisions,
        );
        rounder.write_mask(coded, Feature::Moved, &own.moved);
        rounder.write_mask(coded, (Outcome::Usable, 0), &own.usable);

        let diluted = self.common.map(|common| common.diluted(work, &precisions));
        let today =
            self.common.into_iter().flat_map(|common| common.at_lag(0)).chain(diluted.as_deref());
        let today: Vec<&[f32]> = today.collect();
        self.write_news(&own, &today, coded);
        self.runner.advance(0)?;
        self.write_surprises(&own, &today, coded)?;
        drop(own);
        coded.precisions = precisions;
        self.runner.advance(1)
    }

    fn write_news(&self, own: &Standardised, today: &[&[f32]], coded: &mut Coded) {
        let work = self.work;
        let controls = [&[&own.moved[..]], today].concat();
        let is_long = coded.squares(Feature::Moved) as usize >= STEPS_PER_CONTROL * controls.len();
        let has_factors = is_long && !today.is_empty();
        let news = has_factors.then(|| {
            let left = Fit::new(work, &controls, &own.moved).residual(&own.z, controls.len());
            let precisions = residual_precisions(work, &left, &own.moved);
            work.map([&left, &precisions], |[x, precision]| x * precision)
        });
        let uncut = news.as_ref().unwrap_or(&own.z);
        let news = work.map([uncut], |[x]| clip(x, FEATURE_RANGE));
        let [undone, squares, both, uncut] =
            work.sums([&news, news.lagged(1), uncut], |[x, last, uncut]| [x * last, x * x, x * uncut, uncut * uncut]);
        coded.has_no_news = has_factors && undone < ONLY_BOUNCE * squares;
        coded.fidelity = (both / (squares * uncut).max(1e-30).sqrt()) as f32;
        write_features(work, self.rounder, &news, &own.moved, coded);
    }

    fn write_surprises(
        &self,
        own: &Standardised,
        today: &[&[f32]],
        coded: &mut Coded,
    ) -> Result<()> {
        let &Self { work, rounder, .. } = self;
        let z = work.map([&own.z, &own.usable], |[z, usable]| z * usable);
        let steps = coded.squares((Outcome::Usable, 0)) as usize;

        let bare = scores(work, &z);
        let [total] = work.sums([&bare], |bare| bare);
        let mean = (total / steps.max(1) as f64) as f32;
        let bare = work.map([&bare, &own.usable], |[score, usable]| score - mean * usable);
        let [kept, variance] = work.sums([&bare, own.z.lagged(1)], |[y, x]| [x * y, x * y * x * y]);
        coded.memory = (kept / variance.max(1e-30).sqrt()) as f32;
        rounder.write(coded, (Outcome::Bare, 0), [&bare], 2.0, |[y]| y);

        let mut past = OwnPast::new(work, own, steps);
        let given: Vec<_> = self.given.iter().map(|given| self.given_past(given, own)).collect();
        let (mut sheet, mut is_settled) = (0, false);
        while sheet <= given.len() {
            self.runner.advance(0)?;
            let mut controls = past.controls();
            let own_count = controls.len();
            let others = given.iter().enumerate().filter(|(place, _)| place + 1 != sheet);
            controls
                .extend(others.flat_map(|(_, columns)| columns.iter().map(|column| &column[..])));
            controls.truncate((steps / 4).max(own_count));
            let alone = controls.len();
            controls.extend(self.common.into_iter().flat_map(Common::past));
            let mut counts = [alone, controls.len(), controls.len() + today.len()];
            controls.extend(today);
            if controls.len() * STEPS_PER_CONTROL > steps {
                counts = [alone; 3];
            }
            let fit = Fit::new(work, &controls[..counts[2]], &own.usable);
            let left = fit.residual(&z, alone);
            if !std::mem::replace(&mut is_settled, true)
                && let Some(longer) = past.further(work, own, &left)
            {
                drop(left);
                past.lengthen(work, own, longer);
                continue;
            }
            self.write_sheet(&fit, counts, (&z, left), own, sheet, coded)?;
            sheet += 1;
        }
        Ok(())
    }

    /// Writes the surprises that are left by the first so many controls, for each of `counts`.
    fn write_sheet(
        &self,
        fit: &Fit,
        counts: [usize; 3],
        (z, mut left): (&[f32], Column),
        own: &Standardised,
        sheet: usize,
        coded: &mut Coded,
    ) -> Result<()> {
        let &Self { work, rounder, .. } = self;
        let mut surprise = Surprise::new(work, fit, counts[0], &left, &own.usable);
        rounder.write(coded, (Outcome::Alone, sheet), [&surprise.scores], surprise.range, |[y]| y);
        let outcomes =
            [(Outcome::Plain, Outcome::TurnedPlain), (Outcome::Sharp, Outcome::TurnedSharp)];
        for (counts, (outcome, turned)) in counts.windows(2).zip(outcomes) {
            self.runner.advance(0)?;
            if counts[1] > counts[0] {
                left.copy_from_slice(&fit.residual(z, counts[1]));
                surprise = Surprise::new(work, fit, counts[1], &left, &own.usable);
            }
            let Surprise { scores, range } = &surprise;
            rounder.write(coded, (outcome, sheet), [scores], *range, |[y]| y);
            rounder.write(coded, (turned, sheet), [scores, own.z.lagged(1)], *range, |[y, z]| {
                y * soft_sign(3.0 * z)
            });
        }
        if sheet == 0 {
            let [squares, steps] = work
                .sums([&left, own.precisions, &own.usable], |[e, p, usable]| {
                    [(e / p) * (e / p), usable]
                });
            coded.noise = (squares / steps.max(1.0)).sqrt() as f32;
        }
        Ok(())
    }

    /// A given series' moves at each lag, beside this one's steps.
    fn given_past(&self, given: &Given, own: &Standardised) -> Vec<Column<'_>> {
        let (view, mut columns) = (self.panel.view(given.series, self.series), Vec::new());
        for lag in (1..=self.panel.lags).filter(|_| given.series != self.series) {
            let z = view.gather(&given.z, lag, 0.0);
            columns.push(self.work.map([&z], |[z]| clip(z, FEATURE_RANGE)));
            if lag <= 3 {
                let centred = view.gather(&given.centred, lag, 0.0);
                columns.push(self.work.map([&centred, own.precisions], |[x, p]| clip(x * p, 12.0)));
            }
            if lag == 1 {
                columns.push(self.work.map([&z], |[z]| at_most(z.abs(), 2.0)));
            }
        }
        columns
    }
}
