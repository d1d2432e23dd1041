//! The default channel: which way, and how far, the target moves.

use super::channel::Encoder;
use super::coded::{CalendarGroup, Coded, Encoded, FEATURE_RANGE, Rounder};
use super::common::Common;
use super::factors::{Factors, StandardMoves};
use super::given::Given;
use super::standardise::{self, Standardised, mean_and_precisions};
use super::statistic::{Feature, PairStatistic, Response};
use super::target::Target;
use super::{news, signal};
use crate::linear::arena::Arena;
use crate::linear::columns::Workspace;
use crate::linear::matrix::{Matrix, width};
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

pub struct DirectionEncoder;

impl Encoder for DirectionEncoder {
    fn statistics(&self, encoded: &Encoded) -> Vec<PairStatistic> {
        news::statistics(encoded.groups.iter().any(|group| group.factor_count > 0))
    }

    fn predicts_moves(&self) -> bool {
        true
    }

    fn encode(&self, panel: &Panel, runner: &Runner) -> Result<Encoded> {
        let backend = panel.settings.backend;
        let longest = panel.calendars.iter().map(|calendar| calendar.steps).max().unwrap_or(0);
        let kept_rounder = Rounder::new(backend, longest);
        let rounder = &kept_rounder;
        let workspace = || Workspace::new(backend);
        let prices = || (0..panel.series.len()).filter(|&series| panel.is_price(series));
        let widths = prices().map(|series| width(panel.series[series].moves.values.len()));
        let threads = runner.threads().min(panel.series.len());
        // What each thread will take for so many rows of every price.
        let share = |rows| {
            widths.clone().map(|width| Matrix::<i8>::size(rows, width)).sum::<usize>() / threads
        };
        runner.begin(2 * panel.series.len());
        let scratch = || (workspace(), Arena::new(share(1)), Arena::new(share(1)));
        let mut series = runner.map_with(0..panel.series.len(), scratch, |scratch, series| {
            runner.advance(1).map(|()| standardise(scratch, rounder, panel, series))
        })?;

        let members = panel.members();
        let commons = members.iter().zip(&panel.calendars).map(|(members, calendar)| {
            let wholes = members.iter().map(|&member| &series[member]);
            let market = StandardMoves {
                rows: wholes.clone().map(|coded| coded.row(Feature::Whole)).collect(),
                squares: wholes.map(|coded| coded.squares(Feature::Whole).into()).collect(),
                steps: calendar.steps,
                rounder,
                backend,
            };
            let factors = market.factors(runner)?;
            Ok(factors.map(|factors| Common::new(factors, members, &mut series, rounder, backend)))
        });
        let commons = commons.collect::<Result<Vec<_>>>()?;
        let given: Vec<Given> =
            panel.settings.given.iter().map(|&i| Given::new(panel, i, &series[i])).collect();

        let tested = series.iter_mut().enumerate().filter(|(series, _)| panel.is_price(*series));
        let scratch = || (workspace(), Arena::new(share(Coded::row_count(given.len()))));
        runner.map_with(tested, scratch, |(work, arena), (series, coded)| {
            let work = work.of_width(coded.rows().width());
            let common = commons[panel.series[series].calendar].as_ref();
            coded.complete(arena, given.len());
            let precisions = std::mem::take(&mut coded.precisions);
            {
                let own = &Standardised::new(
                    work,
                    &panel.series[series].moves.values,
                    coded.mean,
                    &precisions,
                );
                rounder.write_mask(coded, Feature::Moved, &own.moved);
                rounder.write_mask(coded, (Response::Usable, 0), &own.usable);
                let diluted = common.map(|common| common.diluted(work, &precisions));
                let today: Vec<&[f32]> =
                    common.into_iter().flat_map(Common::today).chain(diluted.as_deref()).collect();
                let news = news::encode(work, rounder, own, &today, coded);
                runner.advance(0)?;
                let (today, news, given) = (&today[..], news.as_ref(), &given[..]);
                Target { work, rounder, panel, series, own, common, today, news, given, runner }
                    .encode(coded)?;
            }
            coded.precisions = precisions;
            runner.advance(1)
        })?;
        let group = |(members, common): (Vec<usize>, Option<Common>)| match common {
            Some(Common { factors: Factors { count, bytes, .. }, .. }) => {
                CalendarGroup { members, factors: bytes, factor_count: count, has_own_news: true }
            }
            None => CalendarGroup { members, ..CalendarGroup::default() },
        };
        Ok(Encoded {
            series,
            rounder: kept_rounder,
            groups: members.into_iter().zip(commons).map(group).collect(),
        })
    }
}

/// What can be made of a series before the factors are known.
fn standardise(
    (work, bytes, floats): &mut (Workspace, Arena<i8>, Arena<f32>),
    rounder: &Rounder,
    panel: &Panel,
    series: usize,
) -> Coded {
    let moves = &panel.series[series].moves.values;
    if !panel.is_tested(series) {
        return Coded::default();
    }
    let work = work.of_width(width(moves.len()));
    let mut coded = Coded::whole_only(bytes, moves.len());
    if panel.is_signal(series) {
        coded.complete(bytes, panel.settings.given.len());
        let (scores, known) = signal::encode(work, rounder, moves, &mut coded);
        news::write_features(work, rounder, &scores, &known, &mut coded);
        return coded;
    }
    let (mean, precisions) = mean_and_precisions(work, moves);
    (coded.mean, coded.precisions) = (mean, floats.copy(&precisions));
    let z = standardise::deviations(work, moves, mean, &precisions);
    rounder.write(&mut coded, Feature::Whole, [&z], FEATURE_RANGE, |[z]| z);
    coded
}
