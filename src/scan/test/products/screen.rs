//! Judges every pair from its sums, and hands the few that could be links to the guards.
//!
//! Here a sum's variance is the product of the feature's and the outcome's. Shared volatility makes
//! the true one larger, so the screen errs towards a second look.

use std::collections::HashMap;

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::context::Context;
use super::fairness::choose_outcomes;
use super::guards::{self, AKIN};
use super::pair::Pair;
use super::sums::{Source, Sum, Sums};
use super::trial::{Trial, bits, bound};
use crate::error::check_room;
use crate::linear::columns::{at_least, clip};
use crate::linear::products::product;
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::encode::coded::Row;
use crate::scan::encode::statistic::{Feature, Outcome};
use crate::scan::test::pairs::Pairs;
use crate::scan::test::verdicts::{Rows, Verdict, Verdicts};
use crate::{Result, Runner};

/// The sources whose rows stay in the second cache while every target passes.
const SOURCES: usize = 24;
/// The targets that are judged side by side.
const TARGETS: usize = 128;
/// A block takes at most this many bytes, and about this many products between looks at the runner.
const BLOCK_BYTES: usize = 1 << 26;
const BLOCK_WORK: usize = 1 << 33;
/// Every p-value under this, or under `fdr`, is exact.
const EXACT_BELOW: f64 = 0.05;
/// Past this squared correlation, too little of the source is left to judge it roughly.
const COLLINEAR: f32 = 0.8;

type Lanes = [f32; TARGETS];

/// Some targets of one calendar, and what the screen needs to know of each.
struct Targets {
    /// Their places in the list of targets.
    places: Vec<usize>,
    series: Vec<usize>,
    /// For each row, the reciprocal of its deviation.
    precisions: HashMap<usize, Lanes>,
    /// For each shared trial and sheet, the correlation of the target's own feature and outcome.
    own: HashMap<(usize, usize), Lanes>,
    loadings: Vec<Lanes>,
    /// The share of its moves that are usable.
    usable: Lanes,
}

pub fn screen(
    context: Context,
    trials: &[Trial],
    pairs: &Pairs,
    runner: &Runner,
) -> Result<Verdicts> {
    let panel = context.panel;
    let steps = panel.calendars.iter().map(|calendar| calendar.steps).max().unwrap_or(0);
    let bytes = (trials.len() + 2) * steps.max(1);
    let block =
        SOURCES.min(BLOCK_BYTES / bytes).min(pairs.sources.len().div_ceil(runner.threads())).max(1);
    check_room::<u8>(
        if panel.calendars.len() > 1 { block * bytes * runner.threads() } else { 0 },
        "this scan",
    )?;

    let (mut by_calendar, mut untested) = (vec![Vec::new(); panel.calendars.len()], Vec::new());
    for (place, &target) in pairs.targets.iter().enumerate() {
        match panel.is_tested(target) {
            true => by_calendar[panel.series[target].calendar].push(place),
            false => untested.push(place),
        }
    }
    let at_once = (BLOCK_WORK / (block * bytes)).clamp(4, TARGETS);
    let chunks = by_calendar.iter().flat_map(|places| places.chunks(at_once));
    let chunks: Vec<_> =
        chunks.map(|places| Targets::new(context, trials, pairs, places)).collect();

    let level = EXACT_BELOW.max(panel.settings.fdr);
    let needed = |trial: &Trial| {
        ChiSquared::new(1.0)
            .map_or(0.0, |law| law.inverse_cdf((1.0 - level * trial.share).max(0.0)) as f32)
    };
    let screen = Screen { context, trials, level, needed: trials.iter().map(needed).collect() };
    let mut verdicts = Verdicts::new(pairs)?;
    let mut rows = verdicts.by_source(pairs);
    runner.map_with(rows.chunks_mut(block), Scratch::default, |scratch, block| {
        let mut tested = Vec::new();
        for rows in block {
            if panel.is_tested(rows.source) {
                untested.iter().for_each(|&place| rows.set(place, Verdict::untested(0)));
                tested.push(rows);
            } else {
                (0..pairs.targets.len()).for_each(|place| rows.set(place, Verdict::untested(0)));
            }
        }
        let calendar = |targets: &Targets| panel.series[targets.series[0]].calendar;
        chunks
            .chunk_by(|a, b| calendar(a) == calendar(b))
            .try_for_each(|chunks| screen.block(&mut tested, chunks, scratch, runner))
    })?;
    Ok(verdicts)
}

impl Targets {
    fn new(context: Context, trials: &[Trial], pairs: &Pairs, places: &[usize]) -> Self {
        let series: Vec<usize> = places.iter().map(|&place| pairs.targets[place]).collect();
        let lanes = |value: &dyn Fn(&crate::scan::encode::coded::Coded) -> f32| {
            std::array::from_fn(|lane| {
                series.get(lane).map_or(0.0, |&target| value(context.coded(target)))
            })
        };
        let mut precisions = HashMap::from([(
            Feature::Whole.index(),
            lanes(&|coded| precision(coded.variance(Feature::Whole))),
        )]);
        let mut own = HashMap::new();
        for sheet in 0..=context.panel.settings.given.len() {
            for (index, trial) in trials.iter().enumerate() {
                for row in [(trial.outcome, sheet), (trial.outcome.plain(), sheet)] {
                    precisions
                        .entry(row.index())
                        .or_insert_with(|| lanes(&|coded| precision(coded.variance(row))));
                }
                if trial.is_linear() && trial.informs {
                    let row = (trial.outcome, sheet);
                    own.insert(
                        (index, sheet),
                        lanes(&|coded| {
                            let sum = product(
                                context.backend,
                                coded.lagged(trial.feature, trial.lag),
                                coded.row(row),
                            );
                            sum as f32
                                * precision(coded.squares(trial.feature))
                                * precision(coded.squares(row))
                        }),
                    );
                }
            }
        }
        let factors = context.group(series[0]).factor_count;
        Self {
            places: places.to_vec(),
            precisions,
            own,
            loadings: (0..factors).map(|factor| lanes(&|coded| coded.loadings[factor])).collect(),
            usable: lanes(&|coded| {
                coded.squares((Outcome::Usable, 0)) / coded.squares(Feature::Moved).max(1.0)
            }),
            series,
        }
    }
}

fn precision(variance: f32) -> f32 {
    if variance > 0.0 { 1.0 / variance.sqrt() } else { 0.0 }
}

struct Screen<'a> {
    context: Context<'a>,
    trials: &'a [Trial],
    level: f64,
    /// For each trial, the squared z whose p-value is `level`.
    needed: Vec<f32>,
}

#[derive(Default)]
struct Scratch {
    sums: Sums,
    /// For each trial, the rough squared z with each target.
    squares: Vec<Lanes>,
}

/// The rough verdicts on one source and some targets.
struct Rough {
    trial: [u32; TARGETS],
    p: [f64; TARGETS],
    bits: Lanes,
    /// The larger squared correlation, of their moves or of their news.
    closeness: Lanes,
}

impl Screen<'_> {
    /// Tests a block of sources against `chunks` of one calendar's targets.
    fn block(
        &self,
        block: &mut [&mut Rows],
        chunks: &[Targets],
        scratch: &mut Scratch,
        runner: &Runner,
    ) -> Result<()> {
        let (context, panel, first) = (self.context, self.context.panel, chunks[0].series[0]);
        let mut views = HashMap::new();
        let mut asked = Vec::new();
        for rows in block {
            // Only series on different clocks overlap.
            if self.trials[0].lag == 0
                && panel.calendar(rows.source).clock == panel.calendar(first).clock
            {
                let places = chunks.iter().flat_map(|targets| &targets.places);
                places.for_each(|&place| rows.set(place, Verdict::untested(0)));
            } else {
                views
                    .entry(panel.series[rows.source].calendar)
                    .or_insert_with(|| panel.view(rows.source, first));
                asked.push(rows);
            }
        }
        let lay = |series: usize| {
            Source::new(context, series, &views[&panel.series[series].calendar], self.trials)
        };
        let mut sources: Vec<Source> = asked.iter().map(|rows| lay(rows.source)).collect();
        if sources.is_empty() {
            return Ok(());
        }
        choose_outcomes(context, &mut sources, self.trials, panel.series[first].calendar);
        let wanted: Vec<Sum> =
            (0..self.trials.len()).map(Sum::Trial).chain([Sum::Together]).collect();
        scratch.squares.resize(self.trials.len(), [0.0; TARGETS]);
        for targets in chunks {
            scratch.sums.multiply(context, &sources, &targets.series, &wanted);
            for (place, (source, rows)) in sources.iter().zip(&mut asked).enumerate() {
                let rough = context.backend.run(
                    #[inline(always)]
                    || self.judge(source, place, targets, scratch),
                );
                let steps = scratch.sums.get(place, Sum::Steps);
                for (lane, (&target, &slot)) in
                    targets.series.iter().zip(&targets.places).enumerate()
                {
                    let (trial, n) = (&self.trials[rough.trial[lane] as usize], steps[lane] as u32);
                    let fired = (trial.feature, trial.through);
                    let mut verdict = Verdict {
                        lag: trial.lag,
                        bits: rough.bits[lane].into(),
                        p: rough.p[lane],
                        n,
                        fired,
                    };
                    if (n as usize) < MIN_STEPS || target == source.series {
                        verdict = Verdict::untested(n);
                    } else if rough.closeness[lane] > COLLINEAR {
                        verdict = guards::verdict(&Pair::new(context, source, target), self.trials);
                    } else if verdict.p <= self.level {
                        self.refine(
                            &Pair::new(context, source, target),
                            &mut scratch.squares,
                            lane,
                            &mut verdict,
                        );
                    }
                    rows.set(slot, verdict);
                }
                runner.advance(targets.series.len())?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn judge(
        &self,
        source: &Source,
        place: usize,
        targets: &Targets,
        scratch: &mut Scratch,
    ) -> Rough {
        let (lanes, coded) = (targets.series.len().min(TARGETS), source.coded);
        let sum = |sum| &scratch.sums.get(place, sum)[..lanes];
        let (steps, together) = (sum(Sum::Steps), sum(Sum::Together));
        let mut rough = Rough { trial: [0; _], p: [0.0; _], bits: [0.0; _], closeness: [0.0; _] };

        // What the factors explain of the source, of the target, and of their correlation.
        let (mut source_share, mut target_share, mut common) =
            (0.0, [0.0; TARGETS], [0.0; TARGETS]);
        for (loadings, own) in
            targets.loadings.iter().zip(coded.loadings).filter(|_| source.view.is_in_step())
        {
            source_share += own * own;
            for lane in 0..lanes {
                target_share[lane] += loadings[lane] * loadings[lane];
                common[lane] += own * loadings[lane];
            }
        }
        let (mut per_step, mut moves, mut news) = ([0.0; TARGETS], [0.0; TARGETS], [0.0; TARGETS]);
        let (gain, precisions) = (
            precision(coded.variance(Feature::Whole)),
            &targets.precisions[&Feature::Whole.index()],
        );
        for lane in 0..lanes {
            per_step[lane] = 1.0 / at_least(steps[lane], 1.0);
            moves[lane] = clip(
                together[lane] * gain * precisions[lane] * per_step[lane] * targets.usable[lane],
                0.999,
            );
            let left =
                at_least(1.0 - source_share, 0.01) * at_least(1.0 - target_share[lane], 0.01);
            news[lane] = clip((moves[lane] - common[lane]) / left.sqrt(), 0.999);
            rough.closeness[lane] = at_least(moves[lane] * moves[lane], news[lane] * news[lane]);
        }
        // A feature's variance is only what the target's own leaves of it.
        let (mut move_gains, mut news_gains) = ([0.0; TARGETS], [0.0; TARGETS]);
        for lane in 0..lanes {
            move_gains[lane] = steps[lane] / (1.0 - moves[lane] * moves[lane]);
            news_gains[lane] = steps[lane] / (1.0 - news[lane] * news[lane]);
        }

        let (mut ranks, mut best, mut costs) =
            ([f32::NEG_INFINITY; TARGETS], [0.0; TARGETS], [0.0; TARGETS]);
        let mut explained = [0.0; TARGETS];
        for (index, (trial, squares)) in self.trials.iter().zip(&mut scratch.squares).enumerate() {
            let (sums, gain) = (sum(Sum::Trial(index)), precision(coded.variance(trial.feature)));
            let precisions = &targets.precisions[&(source.outcomes[index], source.sheet).index()];
            let own = targets.own.get(&(index, source.sheet)).unwrap_or(&[0.0; TARGETS]);
            let gains = match trial.feature {
                _ if !trial.is_linear() => steps,
                Feature::Whole => &move_gains[..lanes],
                _ => &news_gains[..lanes],
            };
            let (informs, is_shared) = (f32::from(trial.informs), trial.is_shared_lead());
            let (handicap, cost) = (trial.handicap(), (1.0 / trial.share) as f32);
            for lane in 0..lanes {
                let correlation =
                    sums[lane] * gain * precisions[lane] * per_step[lane] - moves[lane] * own[lane];
                let square = correlation * correlation * gains[lane];
                explained[lane] += informs * (square - 1.0);
                let is_akin = moves[lane] * moves[lane] * steps[lane] > (AKIN * AKIN) as f32;
                let counts = !is_shared | (is_akin & (correlation * moves[lane] > 0.0));
                squares[lane] = if counts { square } else { 0.0 };
                let is_best = squares[lane] + handicap > ranks[lane];
                ranks[lane] = if is_best { squares[lane] + handicap } else { ranks[lane] };
                best[lane] = if is_best { squares[lane] } else { best[lane] };
                costs[lane] = if is_best { cost } else { costs[lane] };
                rough.trial[lane] = if is_best { index as u32 } else { rough.trial[lane] };
            }
        }
        for lane in 0..lanes {
            rough.p[lane] = bound(best[lane], costs[lane]);
            rough.bits[lane] = bits(explained[lane] * per_step[lane]);
        }
        rough
    }

    /// Makes the best trial exact, until the best is one that is exact or that does not matter.
    fn refine(&self, pair: &Pair, squares: &mut [Lanes], lane: usize, verdict: &mut Verdict) {
        let mut exact = Vec::new();
        loop {
            let rank = |index: usize| squares[index][lane] + self.trials[index].handicap();
            let index = (1..self.trials.len())
                .fold(0, |best, i| if rank(i) > rank(best) { i } else { best });
            let trial = &self.trials[index];
            (verdict.lag, verdict.p) = (trial.lag, trial.p(squares[index][lane]));
            if verdict.p > self.level || exact.contains(&index) {
                let through = if verdict.p > self.level {
                    trial.through
                } else {
                    guards::through(pair, trial)
                };
                verdict.fired = (trial.feature, through);
                return;
            }
            let z = pair.score(index, trial, pair.source.outcomes[index]).z;
            squares[index][lane] =
                guards::guarded(pair, index, trial, z, 0.99 * self.needed[index]);
            exact.push(index);
        }
    }
}
