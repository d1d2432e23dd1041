//! Turns each column into a [`Series`], alone, so that no series can affect another's pairs.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use super::holidays::FilledHolidays;
use super::kind::{Guess, Kind, usual_kind};
use super::moves::Reading;
use super::panel::{Columns, DAY, Times, map_columns};
use super::schedule::Schedule;
use super::series::{MIN_STEPS, Series, directions};
use super::ticks::Ticks;
use super::{Channel, Measure, Scan, Settings, discrete, memory, ranks, size};
use crate::error::{check_room, ensure};
use crate::{Error, Result, Runner};

/// The working memory that a thread takes for each step, or each tick, of its series.
const STEP_BYTES: usize = 32;
const TICK_BYTES: usize = 128;

/// What a scan made of one series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeriesInfo {
    /// How its numbers were read.
    pub reading: Reading,
    /// Its nonzero moves.
    pub moves: usize,
    /// Values taken as missing: infinities, and prices that are not positive.
    pub dropped: usize,
    /// Why its pairs are not tested, if they are not.
    pub skipped: Option<Skipped>,
    /// An earlier series with the same moves.
    pub duplicate_of: Option<usize>,
}

/// Why a series cannot be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skipped {
    /// It never moves.
    Constant,
    /// It has fewer than [`MIN_STEPS`] moves.
    TooShort,
}

/// What fixes a series' schedule.
#[derive(PartialEq, Eq, Hash)]
enum Steps {
    None,
    EveryRow,
    /// A bit for each row with a value, and the clock.
    Dates(Vec<u64>, Option<usize>),
    /// The schedule is the column's own.
    Ticks(usize),
}

struct Column {
    series: Series,
    info: SeriesInfo,
    steps: Steps,
    schedule: Option<Schedule>,
}

#[derive(Default)]
struct Scratch {
    values: Vec<f64>,
    moves: Vec<f64>,
    scales: Vec<f64>,
}

struct Preparer<'a> {
    times: &'a Times,
    settings: &'a Settings,
    every: Option<i64>,
}

pub(super) fn prepare(
    values: &dyn Columns,
    times: &Times,
    settings: Settings,
    runner: &Runner,
) -> Result<Scan> {
    let settings = &settings;
    if settings.kind == Some(Kind::Symbols) {
        return discrete::prepare(values, times, settings, runner);
    }
    let (rows, series) = values.shape()?;
    let at_once = runner.threads().min(series);
    if !matches!(times, Times::Instants(_)) {
        let kept = if settings.measure == Measure::Granger { 2 + size_of::<f64>() } else { 2 };
        check_room::<u8>(rows.saturating_mul(kept * series + STEP_BYTES * at_once), "this scan")?;
    }
    let preparer = Preparer { times, settings, every: grid(values, times, settings, runner)? };
    let prepare = |scratch: &mut Scratch, index, column: &mut [f64], kind| {
        settings.backend.run(
            #[inline(always)]
            || preparer.column(scratch, index, column, kind, runner),
        )
    };

    let mut found = map_columns(values, runner, |scratch, index, column| {
        let guess = if settings.kind.is_none() { Guess::of(column) } else { Guess::default() };
        let kind = settings.kind.or(guess.certain());
        Ok((guess, kind.map(|kind| prepare(scratch, index, column, kind)).transpose()?))
    })?;
    let usual = settings.kind.or_else(|| usual_kind(found.iter().map(|(guess, _)| *guess)));
    let kind = usual.ok_or_else(|| {
        let remedy = "say which with kind: prices, returns, relatives or symbols";
        Error::Input(format!("cannot tell what these numbers are; {remedy}"))
    })?;
    if kind == Kind::Symbols {
        return discrete::prepare(values, times, settings, runner);
    }
    let doubtful = found.iter_mut().enumerate().filter(|(_, (_, column))| column.is_none());
    runner.map_with(
        doubtful.collect::<Vec<_>>(),
        Scratch::default,
        |scratch, (index, (guess, slot))| {
            let mut column = [vec![0.0; rows]];
            values.read(index, &mut column);
            *slot = Some(prepare(scratch, index, &mut column[0], guess.among(kind))?);
            Ok(())
        },
    )?;

    let columns = found.into_iter().filter_map(|(_, column)| column);
    let mut prepared = preparer.assemble(kind, rows, columns, runner)?;
    if settings.channel == Channel::Size {
        let tested = prepared.info.iter().filter(|info| info.skipped.is_none()).count();
        ensure!(
            tested >= size::MIN_MARKET,
            "the size channel needs at least {} series, not {tested}, to tell spill-over from the \
             volatility that the market shares; add more of the same market",
            size::MIN_MARKET
        );
        size::remove_volatility(
            &mut prepared.series,
            &prepared.schedules,
            settings.backend,
            runner,
        )?;
    }
    Ok(prepared)
}

/// For ticks, the grid: as asked, or the upper median of the series' own choices.
fn grid(
    values: &dyn Columns,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<Option<i64>> {
    let Times::Instants(instants) = times else {
        ensure!(settings.every.is_none(), "every needs times of day, and these rows have none");
        return Ok(None);
    };
    if let Some(every) = settings.every {
        ensure!(
            (1..=366 * DAY as u128).contains(&every.as_micros()),
            "every must be from a microsecond to a year, not {every:?}"
        );
        return Ok(Some(every.as_micros() as i64));
    }
    let choices = map_columns(values, runner, |(), _, column| {
        check_room_for_ticks(column.iter().filter(|value| !value.is_nan()).count(), runner)?;
        let kind = settings.kind.unwrap_or_else(|| Guess::of(column).among(Kind::Prices));
        let (reading, _) = Reading::clean(kind, column);
        Ticks::new(instants, column, reading).grid(runner)
    })?;
    let mut choices: Vec<i64> = choices.into_iter().flatten().collect();
    choices.sort_unstable();
    Ok(Some(choices.get(choices.len() / 2).copied().unwrap_or(DAY)))
}

/// Ticks may fill any share of the rows, so each series is checked as its turn comes.
fn check_room_for_ticks(ticks: usize, runner: &Runner) -> Result<()> {
    // Another thread may be about to take as much.
    check_room::<[u8; TICK_BYTES]>(ticks * runner.threads().min(2), "this scan")
}

impl Preparer<'_> {
    #[inline(always)]
    fn column(
        &self,
        scratch: &mut Scratch,
        index: usize,
        column: &mut [f64],
        kind: Kind,
        runner: &Runner,
    ) -> Result<Column> {
        // A series may be long enough for each stage to take a while.
        let pause = || runner.advance(0);
        pause()?;
        let Scratch { values, moves, scales } = scratch;
        let (reading, dropped) = Reading::clean(kind, column);
        let observed = column.iter().filter(|value| !value.is_nan()).count();
        pause()?;
        let mut series = Series::default();
        let mut ticks = None;
        let steps = match (self.times, self.every) {
            (Times::Dates { days, clock_of, .. }, _) => {
                // A series' steps are its own dates, whatever rows other series add.
                values.clear();
                if observed < column.len() {
                    values.extend(column.iter().filter(|value| !value.is_nan()));
                }
                reading.moves(if observed < column.len() { values } else { column }, moves);
                let own = days.iter().zip(&*column).filter(|(_, value)| !value.is_nan());
                series.filled = FilledHolidays::of(own.map(|(&day, _)| day), moves);
                let word = |chunk: &[f64]| {
                    chunk
                        .iter()
                        .zip(0..)
                        .fold(0, |word, (x, bit)| word | u64::from(!x.is_nan()) << bit)
                };
                Steps::Dates(column.chunks(64).map(word).collect(), clock_of[index])
            }
            (Times::Instants(instants), Some(every)) => {
                check_room_for_ticks(observed, runner)?;
                let observations = Ticks::new(instants, column, reading);
                pause()?;
                let steps = observations.steps(every, self.settings.lags_on(self.every));
                moves.clone_from(&steps.moves);
                ticks = Some((observations, steps, every));
                Steps::Ticks(index)
            }
            _ => {
                reading.moves(column, moves);
                Steps::EveryRow
            }
        };

        pause()?;
        let count = moves.iter().filter(|x| x.abs() > 0.0).count();
        let first = column.iter().find(|value| !value.is_nan());
        let skipped = match () {
            () if observed > MIN_STEPS && column.iter().all(|x| x.is_nan() || Some(x) == first) => {
                Some(Skipped::Constant)
            }
            () => (count < MIN_STEPS).then_some(Skipped::TooShort),
        };
        let info = SeriesInfo { reading, moves: count, dropped, skipped, duplicate_of: None };
        if skipped.is_some() {
            return Ok(Column {
                series: Series::default(),
                info,
                steps: Steps::None,
                schedule: None,
            });
        }

        series.outcomes = directions(moves);
        if self.settings.channel == Channel::Size {
            series.ranks = size::size_ranks(moves);
        } else {
            memory::remove_memory(&mut series.outcomes, moves, runner)?;
            ranks::scales(moves, scales);
            pause()?;
            series.ranks = ranks::ranks(moves, scales.iter().copied());
        }
        pause()?;
        let is_granger = self.settings.measure == Measure::Granger;
        if is_granger {
            series.moves.clone_from(moves);
        }
        let schedule = ticks.map(|(ticks, steps, every)| {
            if is_granger || self.settings.channel == Channel::Size {
                return ticks.schedule(steps.ends.clone(), steps.ends, every);
            }
            let news = ticks.news(every, &steps, scales);
            series.news = Some((news.ranks, news.previous));
            ticks.schedule(news.times, steps.ends, every)
        });
        Ok(Column { series, info, steps, schedule })
    }

    /// Gives series with the same steps one schedule, and notes duplicates.
    fn assemble(
        &self,
        kind: Kind,
        rows: usize,
        columns: impl Iterator<Item = Column>,
        runner: &Runner,
    ) -> Result<Scan> {
        let (mut all, mut infos) = (Vec::<Series>::new(), Vec::new());
        let (mut places, mut own_schedules) = (HashMap::new(), Vec::new());
        let mut fingerprints = HashMap::new();
        for (index, Column { mut series, mut info, steps, schedule }) in columns.enumerate() {
            series.schedule = *places.entry(steps).or_insert_with(|| {
                own_schedules.push(schedule);
                own_schedules.len() - 1
            });
            let len = series.ranks.len();
            let middle = &series.ranks[len / 2..len.min(len / 2 + 64)];
            let fingerprint = BuildHasherDefault::<DefaultHasher>::new().hash_one((len, middle));
            let first = *fingerprints.entry(fingerprint).or_insert(index);
            let is_same = |other: &Series| {
                other.ranks == series.ranks
                    && (other.schedule == series.schedule || self.every.is_some())
            };
            info.duplicate_of = (len > 0 && all.get(first).is_some_and(is_same)).then_some(first);
            all.push(series);
            infos.push(info);
        }
        let mut distinct: Vec<(Steps, usize)> = places.into_iter().collect();
        distinct.sort_unstable_by_key(|(_, place)| *place);
        let schedules =
            runner.map(distinct.into_iter().zip(own_schedules), |((steps, _), own)| {
                Ok(match (steps, self.times) {
                    (Steps::EveryRow, _) => Schedule::of_rows(rows),
                    (Steps::Dates(present, clock), Times::Dates { days, clocks, .. }) => {
                        let has_value =
                            |row: &u32| present[*row as usize / 64] >> (row % 64) & 1 == 1;
                        let rows: Vec<u32> = (0..rows as u32).filter(has_value).collect();
                        Schedule::of_dates(&rows, days, clock.map(|place| (place, &clocks[place])))
                    }
                    _ => own.unwrap_or_default(),
                })
            })?;
        let (settings, every) = (self.settings.clone(), self.every);
        let lags = settings.lags_on(every);
        Ok(Scan {
            settings,
            kind,
            lags,
            every,
            info: infos,
            series: all,
            schedules,
            one_clock: false,
        })
    }
}
