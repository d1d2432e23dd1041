//! Judges every pair from its sums, and takes a second look at the few that could be links.

use std::collections::HashMap;
use std::mem::take;
use std::ops::Range;

use super::context::TestInputs;
use super::fairness::{choose_from, choose_outcomes, witnesses};
use super::pair::ProductPair;
use super::refine::Refiner;
use super::rough::Rough;
use super::sums::{Multiplier, ProductSums, SourceFeatures, Sum};
use super::targets::{TARGETS, Targets};
use super::trial::Trial;
use super::volatility::inflate;
use crate::error::check_room;
use crate::linear::arena::Piece;
use crate::scan::align::chains::{self, chains};
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::test::pairs::Pairs;
use crate::scan::test::verdicts::{SourceVerdicts, Verdict, Verdicts};
use crate::{Result, Runner};

/// The most sources that meet each target together, and so share the cost of fetching it.
const SOURCES: usize = 264;
/// The sums with so many targets stay in the cache, if they are all found at once.
const FEW_TARGETS: usize = 4 * TARGETS;
/// A block takes at most this many bytes, and about this many products between looks at the runner.
const BLOCK_BYTES: usize = 1 << 26;
const BLOCK_WORK: usize = 1 << 33;

pub fn screen(
    context: TestInputs,
    trials: &[Trial],
    pairs: &Pairs,
    runner: &Runner,
) -> Result<Verdicts> {
    let panel = context.panel;
    let steps = panel.calendars.iter().map(|calendar| calendar.steps).max().unwrap_or(0);
    let bytes = (trials.len() + 2) * steps.max(1);
    let copied = if panel.calendars.len() > 1 { bytes } else { 0 };
    let most = SOURCES.min(BLOCK_BYTES / copied.max(1)).min(BLOCK_WORK / (TARGETS * bytes)).max(1);
    // Equal blocks, as many for each thread, and a whole number of the kernel's tiles in each.
    let blocks = pairs.sources.len().div_ceil(most).max(1).next_multiple_of(runner.threads());
    let block = pairs.sources.len().div_ceil(blocks);
    let block = if block > 6 { block.next_multiple_of(6) } else { block.max(1) };
    check_room::<u8>(block * copied * runner.threads(), "this scan")?;

    let (mut by_chain, mut untested) = (vec![Vec::new(); panel.calendars.len()], Vec::new());
    let groups = &context.prepared.encoded.groups;
    let chains = chains(&panel.calendars, |calendar| groups[calendar].factor_count > 0);
    let link = |place: usize| chains[panel.series[pairs.targets[place]].calendar];
    for (place, &target) in pairs.targets.iter().enumerate() {
        match panel.is_tested(target) {
            true => by_chain[link(place).0].push(place),
            false => untested.push(place),
        }
    }
    by_chain.iter_mut().for_each(|places| places.sort_by_key(|&place| link(place).1));
    let at_once = (2 * BLOCK_WORK / (block * bytes)).clamp(4, TARGETS);
    let chunks = by_chain.iter().flat_map(|places| places.chunks(at_once));
    let chunks = runner.map(chunks.collect::<Vec<_>>(), |places| {
        Ok(Targets::new(context, trials, &pairs.targets, places))
    })?;

    let screen = PairScreen { context, trials, refiner: Refiner::new(context, trials) };
    let scratch = || (Piece::default(), Rough::new(trials.len()));
    let mut verdicts = Verdicts::new(pairs, runner)?;
    let mut rows = verdicts.by_source(pairs);
    runner.map_with(rows.chunks_mut(block), scratch, |scratch, block| {
        let mut tested = Vec::new();
        for rows in block {
            if panel.is_tested(rows.source) {
                untested.iter().for_each(|&place| rows.set(place, Verdict::untested(0)));
                tested.push(rows);
            } else {
                (0..pairs.targets.len()).for_each(|place| rows.set(place, Verdict::untested(0)));
            }
        }
        chunks
            .chunk_by(|a, b| link(a.places[0]) == link(b.places[b.places.len() - 1]))
            .try_for_each(|chunks| screen.block(&mut tested, chunks, scratch, runner))
    })?;
    Ok(verdicts)
}

struct PairScreen<'a> {
    context: TestInputs<'a>,
    trials: &'a [Trial],
    refiner: Refiner<'a>,
}

impl PairScreen<'_> {
    /// Tests a block of sources against `chunks` of one calendar's targets, or one chunk of a chain's.
    fn block(
        &self,
        block: &mut [&mut SourceVerdicts],
        chunks: &[Targets],
        (values, rough): &mut (Piece<f32>, Rough),
        runner: &Runner,
    ) -> Result<()> {
        let (context, panel, first) = (self.context, self.context.panel, chunks[0].series[0]);
        let calendars: Vec<_> =
            chunks[0].series.iter().map(|&target| panel.calendar(target)).collect();
        let mut views = HashMap::new();
        for rows in block.iter() {
            let own = panel.series[rows.source].calendar;
            views.entry(own).or_insert_with(|| chains::views(&panel.calendars[own], &calendars));
        }
        // A source is laid out once for each stretch of lanes that sees it alike.
        let (mut sources, mut asked) = (Vec::new(), Vec::new());
        for (index, rows) in block.iter_mut().enumerate() {
            for (lanes, view) in &views[&panel.series[rows.source].calendar] {
                if self.trials[0].applies(panel.calendar(rows.source), calendars[lanes.start]) {
                    sources.push(SourceFeatures::new(context, rows.source, view, self.trials));
                    asked.push((index, lanes));
                } else {
                    let places = chunks.iter().flat_map(|targets| {
                        targets.places.iter().take(lanes.end).skip(lanes.start)
                    });
                    places.for_each(|&place| rows.set(place, Verdict::untested(0)));
                }
            }
        }
        if sources.is_empty() {
            return Ok(());
        }
        sources.iter_mut().for_each(|source| inflate(context, source, self.trials, first));
        let wanted: Vec<Sum> =
            (0..self.trials.len()).map(Sum::Trial).chain([Sum::Together]).collect();
        let calendar = panel.series[first].calendar;
        if let Some((all, lanes)) = self.with_witnesses(chunks, sources.len()) {
            // The witnesses are among a few targets, so one product serves both ends.
            let mut multiplier = Multiplier::new(context, &sources, &wanted, take(values));
            multiplier.multiply(&all);
            let mut sums = multiplier.into_sums();
            let changed =
                choose_from(context, &mut sources, self.trials, calendar, (&sums, &lanes));
            sums.redo(context, &sources, &changed, &all);
            let mut lane = 0;
            for targets in chunks {
                self.judge(block, (&sources, &asked), targets, (&sums, lane), rough);
                lane += targets.series.len();
                runner.advance(block.len() * targets.series.len())?;
            }
            *values = sums.values;
            return Ok(());
        }
        choose_outcomes(context, &mut sources, self.trials, calendar);
        let mut multiplier = Multiplier::new(context, &sources, &wanted, take(values));
        for targets in chunks {
            multiplier.multiply(&targets.series);
            self.judge(block, (&sources, &asked), targets, (&multiplier.sums, 0), rough);
            runner.advance(block.len() * targets.series.len())?;
        }
        *values = multiplier.into_sums().values;
        Ok(())
    }

    /// All the targets and the witnesses' places among them, if they are all there, and so many
    /// `sources` can meet them at once.
    fn with_witnesses(
        &self,
        chunks: &[Targets],
        sources: usize,
    ) -> Option<(Vec<usize>, Vec<usize>)> {
        let (panel, first) = (self.context.panel, chunks[0].series[0]);
        let count: usize = chunks.iter().map(|targets| targets.series.len()).sum();
        let work = sources * count * self.trials.len() * panel.calendar(first).steps;
        let witnesses = witnesses(self.context, self.trials, panel.series[first].calendar);
        if witnesses.is_empty() || count > FEW_TARGETS || work > 2 * BLOCK_WORK {
            return None;
        }
        let all: Vec<usize> = chunks.iter().flat_map(|targets| &targets.series).copied().collect();
        let lanes = witnesses.iter().map(|witness| all.iter().position(|target| target == witness));
        let lanes = lanes.collect::<Option<_>>()?;
        Some((all, lanes))
    }

    /// Judges `sources` against `targets`. Each is `asked` for some lanes of one of the `block`.
    fn judge(
        &self,
        block: &mut [&mut SourceVerdicts],
        (sources, asked): (&[SourceFeatures], &[(usize, &Range<usize>)]),
        targets: &Targets,
        sums: (&ProductSums, usize),
        rough: &mut Rough,
    ) {
        let context = self.context;
        for (place, (source, &(index, lanes))) in sources.iter().zip(asked).enumerate() {
            if let Some(&(later, _)) = asked.get(place + 2) {
                block[later].prefetch(&targets.places);
            }
            let (rows, lanes) =
                (&mut *block[index], lanes.start..lanes.end.min(targets.series.len()));
            let doubts = context.backend.run_on(
                rough,
                #[inline(always)]
                |rough| {
                    rough.judge((source, place), targets, self.trials, sums);
                    self.record(rough, targets, lanes, rows)
                },
            );
            let is_ordinary = Refiner::is_ordinary(context, source, targets.series[0]);
            for lane in doubts {
                let (target, n) = (targets.series[lane], rough.n[lane]);
                let verdict = match (n as usize) < MIN_STEPS || target == source.series {
                    true => Verdict::untested(n),
                    false if is_ordinary && self.refiner.spares(rough, lane) => continue,
                    false => {
                        let pair = ProductPair::new(context, source, target);
                        self.refiner.refine(&pair, is_ordinary, rough, lane)
                    }
                };
                rows.set(targets.places[lane], verdict);
            }
        }
    }

    /// Writes the rough verdicts to the table, and returns the lanes of those that cannot stand.
    #[inline(always)]
    fn record(
        &self,
        rough: &Rough,
        targets: &Targets,
        Range { start, end: lanes }: Range<usize>,
        rows: &mut SourceVerdicts,
    ) -> impl Iterator<Item = usize> + use<> {
        let (lag, fired) = (&rough.lag[start..], &rough.fired[start..]);
        let (bits, p, n) = (&rough.bits[start..], &rough.p[start..], &rough.n[start..]);
        rows.set_all(&targets.places[start..lanes], (lag, bits, p, n, fired));
        let mut left = 0u64;
        for lane in 0..TARGETS {
            let is_short = rough.n[lane] < MIN_STEPS as u32;
            left |=
                u64::from((lane < lanes) & (self.refiner.doubts(rough, lane) | is_short)) << lane;
        }
        left &= u64::MAX << start;
        std::iter::from_fn(move || {
            let lane = (left != 0).then_some(left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            lane
        })
    }
}
