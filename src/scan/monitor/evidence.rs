//! The evidence that each source leads one target, which may be looked at after every step.
//!
//! For a feature x and a surprise y, take S = Σxy and V = Σx²y². With no lead,
//! √(ρ / (V + ρ)) · exp(S² / 2(V + ρ)) is a mixture of supermartingales, so it ever passes c with
//! chance about 1/c at most. Sums that show nothing start again now and then, so that a lead which
//! is born late is not drowned. Each start has a share of the prior, which keeps the bound.

use std::array::from_fn;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::forecaster::Surprises;
use super::layout::{LANES, LiveTrial, Places, SourceLanes};
use super::schedule::Schedule;
use super::sources::{Bar, Turn, Visible};
use crate::scan::encode::statistic::{Feature, Through};
use crate::simd::prefetch;

/// ρ: a lead is expected to have a correlation of about one over its root.
const PRIOR_PRECISION: f32 = 64.0;
/// The step at which sums may first start again. Later chances are a quarter as far apart, or a
/// sixteenth of the steps so far.
const FIRST_RESTART: u64 = 1024;
/// Sums with a smaller z start again.
const IDLE: f32 = 1.25;
/// Two series' news is related a little at the first z, and surely at the second.
const AKIN: [f32; 2] = [1.5, 4.0];
/// The milder guard counts its z so many times.
const MILDER: f32 = 1.6;
/// The whole move flatly contradicts the news at this z.
const CONTRADICTS: f32 = 2.5;
/// Where a clock is in doubt, a larger z for the root of the steps shows one price under two dates.
const COPY: f32 = 0.5;
const AMONG_COINS: f32 = 0.4;
/// A lead ends if either series has not moved for so many steps, as when it is delisted.
const LONGEST_SILENCE: u16 = 250;
/// A steady lead is wrongly taken to have faded about once in so many steps.
const STEADY_STEPS: f32 = 100_000.0;

/// One trial's sums, for some sources. A bar's cost is that of reading these, so they lie on cache lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
struct TrialSums {
    sum: SourceLanes,
    variance: SourceLanes,
}

/// What a straight trial's guards need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
struct GuardSums {
    /// The sum with nothing held fixed.
    bare: SourceLanes,
    /// That less the same from the target to the source, and the variance of the difference.
    gap: SourceLanes,
    gap_variance: SourceLanes,
}

/// A trial of one source that has some evidence.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TrialLead {
    pub trial: usize,
    pub place: usize,
    /// The natural logarithm of its e-value.
    pub evidence: f32,
    pub through: Through,
    /// The chance that it is real.
    pub weight: f32,
    /// Σxy and Σx², whose ratio is its slope.
    fit: [f32; 2],
    /// How far the steps since some recent one favour no effect over that slope, in nats.
    doubt: f32,
    /// The steps since both series last moved.
    silence: u16,
}

impl TrialLead {
    pub fn slope(&self) -> f32 {
        self.fit[0] / self.fit[1]
    }

    pub fn is_valid(&self, layout: &Places) -> bool {
        self.trial < layout.trials() && self.place < layout.sources()
    }

    /// Its feature in `view`, times the sign of the target's last move if that turns it.
    #[inline(always)]
    fn feature(&self, view: &Visible, last_sign: f32, layout: &Places) -> f32 {
        let x = view.features.as_flattened()[self.trial * LANES * layout.blocks().0 + self.place];
        if layout.trial(self.trial).feature == Feature::Sign { x * last_sign } else { x }
    }

    /// What it expects of the target's plain surprise.
    #[inline(always)]
    pub fn push(&self, view: &Visible, last_sign: f32, layout: &Places) -> f32 {
        match layout.trial(self.trial).through() {
            Through::Own => self.weight * self.slope() * self.feature(view, last_sign, layout),
            Through::Shared => 0.0,
        }
    }
}

/// What all targets share.
#[derive(Clone, Copy)]
pub struct SharedInputs<'a> {
    pub schedule: &'a Schedule,
    pub layout: &'a Places,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningEvidence {
    /// The target's place.
    pub place: usize,
    /// For each trial, each block of sources.
    sums: Vec<TrialSums>,
    /// The same for the straight trials, which come first.
    guards: Vec<GuardSums>,
    /// How many chances to start again there had been, when the sums last did.
    starts: Vec<[u8; LANES]>,
    /// Of the products of each source's news and the target's.
    together: Vec<TrialSums>,
    /// Whether the target has a strong memory, which even slightly related sources help to read.
    pub remembers: bool,
    steps: u64,
    restarts: u8,
    next_restart: u64,
    /// By trial, and then by place.
    pub leads: Vec<TrialLead>,
}

impl RunningEvidence {
    /// The memory that each trial of a pair takes.
    pub const TRIAL_BYTES: usize = (size_of::<TrialSums>() + size_of::<GuardSums>()) / LANES + 1;

    pub fn new(place: usize, layout: &Places) -> Self {
        Self {
            place,
            sums: vec![TrialSums::default(); layout.trials() * layout.blocks().1],
            guards: vec![GuardSums::default(); layout.straight_trials() * layout.blocks().1],
            starts: vec![[0; LANES]; layout.trials() * layout.blocks().1],
            together: vec![Default::default(); layout.blocks().1],
            remembers: false,
            steps: 0,
            restarts: 0,
            next_restart: FIRST_RESTART,
            leads: Vec::new(),
        }
    }

    /// Learns from a bar on which the target did not step: what it did for those that did.
    #[inline(always)]
    pub fn watch(&mut self, bar: &Bar, layout: &Places) {
        let (all, blocks) = layout.blocks();
        for turn in &bar.turns {
            for trial in 0..layout.straight_trials() {
                let own = turn.closed.features.as_flattened()[trial * LANES * all + self.place];
                for place in layout.sources_of[turn.group].clone() {
                    let (block, lane) = (place / LANES, place % LANES);
                    let reverse = own * bar.now[trial * all + block][lane];
                    let guards = &mut self.guards[trial * blocks + block];
                    guards.gap[lane] -= reverse;
                    guards.gap_variance[lane] += reverse * reverse;
                }
            }
        }
    }

    /// Learns from a bar on which the target took this `turn`.
    #[inline(always)]
    pub fn learn(
        &mut self,
        bar: &Bar,
        turn: &Turn,
        y: Surprises,
        context: SharedInputs,
        work: &mut Work,
    ) {
        let (layout, (all, blocks)) = (context.layout, context.layout.blocks());
        let unexplained = self.follow_leads(&turn.closed, y, layout);
        let news = bar.now.as_flattened()[self.place];
        for (sums, x) in self.together.iter_mut().zip(&bar.now) {
            add(sums, x, news, news * news, 0.0);
        }

        work.hits.clear();
        work.reverse.clear();
        work.reverse.resize(blocks, [0.0; LANES]);
        for (index, sums) in self.sums.chunks_mut(blocks).enumerate() {
            let trial = layout.trial(index);
            let (y, square) = match trial.feature {
                Feature::Whole => (y.alone, y.inflation * y.alone * y.alone),
                Feature::Sign => (unexplained * y.last_sign, y.inflation * y.plain * y.plain),
                _ => (unexplained, y.inflation * y.plain * y.plain),
            };
            // No smaller square of a z reaches the floor.
            let least = 2.0 * (floor(layout) + 2.0);
            let (xs, own) =
                (&turn.closed.features[index * all..], index * all * LANES + self.place);
            if !trial.is_straight() {
                for (block, (sums, x)) in sums.iter_mut().zip(xs).enumerate() {
                    if add(sums, x, y, square, least) {
                        work.hits.push((index, block));
                    }
                }
                continue;
            }
            for Turn { group, closed, .. } in &bar.turns {
                let places: Range<usize> = layout.sources_of[*group].clone();
                work.reverse.as_flattened_mut()[places].fill(closed.features.as_flattened()[own]);
            }
            let (now, nows) = (bar.now.as_flattened()[own], &bar.now[index * all..]);
            let own = sums.iter_mut().zip(&mut self.guards[index * blocks..]);
            let each = own.zip(xs).zip(work.reverse.iter().zip(nows));
            for (block, (((sums, guards), x), (then, their_now))) in each.enumerate() {
                fetch_ahead(guards);
                let gap: SourceLanes = from_fn(|i| x[i] * now - then[i] * their_now[i]);
                *guards = GuardSums {
                    bare: from_fn(|i| guards.bare[i] + x[i] * now),
                    gap: from_fn(|i| guards.gap[i] + gap[i]),
                    gap_variance: from_fn(|i| guards.gap_variance[i] + gap[i] * gap[i]),
                };
                if add(sums, x, y, square, least) {
                    work.hits.push((index, block));
                }
            }
        }
        self.steps += u64::from(y.plain != 0.0);
        if self.steps >= self.next_restart {
            self.restart_idle(turn, context);
        }
        self.list_leads(turn, context, work);
    }

    /// Follows each lead for a step, and returns what they leave of the plain surprise. The other
    /// sources are tested on that, or those with related news would echo a strong lead.
    #[inline(always)]
    fn follow_leads(&mut self, view: &Visible, y: Surprises, layout: &Places) -> f32 {
        let is_used = f32::from(y.plain != 0.0);
        let pushes = self.leads.iter().map(|lead| lead.push(view, y.last_sign, layout));
        let (left, blocks) = (is_used * (y.plain - pushes.sum::<f32>()), layout.blocks().1);
        let mut leads = std::mem::take(&mut self.leads);
        leads.retain_mut(|lead| {
            let x = is_used * lead.feature(view, y.last_sign, layout);
            lead.silence = if x == 0.0 { lead.silence.saturating_add(1) } else { 0 };
            let (push, slope) = (lead.push(view, y.last_sign, layout), lead.slope());
            let is_shared = layout.trial(lead.trial).through() == Through::Shared;
            let y = if is_shared { y.alone } else { left + push };
            let sums = &mut self.sums[lead.trial * blocks + lead.place / LANES];
            sums.sum[lead.place % LANES] += x * push;
            lead.fit = [lead.fit[0] + x * y, lead.fit[1] + x * x];
            // Page's cumulative sum. Its false alarms come sooner for a stronger lead.
            lead.doubt = 0f32.max(lead.doubt - slope * x * (y - slope * x / 2.0));
            let has_faded = lead.silence > LONGEST_SILENCE
                || (lead.doubt > 5.0
                    && lead.doubt > libm::logf(STEADY_STEPS * slope * slope / 2.0));
            if has_faded {
                self.restart(lead.trial * blocks, lead.place, self.restarts.saturating_add(1));
            }
            !has_faded
        });
        self.leads = leads;
        left
    }

    /// Empties a source's sums, for the trial whose blocks begin at `first`.
    fn restart(&mut self, first: usize, place: usize, start: u8) {
        let (block, lane) = (first + place / LANES, place % LANES);
        let TrialSums { sum, variance } = &mut self.sums[block];
        (sum[lane], variance[lane], self.starts[block][lane]) = (0.0, 0.0, start);
        if let Some(GuardSums { bare, gap, gap_variance }) = self.guards.get_mut(block) {
            (bare[lane], gap[lane], gap_variance[lane]) = (0.0, 0.0, 0.0);
        }
    }

    fn restart_idle(&mut self, turn: &Turn, context: SharedInputs) {
        self.restarts = self.restarts.saturating_add(1);
        self.next_restart = self.steps + (FIRST_RESTART / 4).max(self.steps / 16);
        let (layout, blocks) = (context.layout, context.layout.blocks().1);
        for trial in 0..layout.trials() {
            for place in 0..layout.sources() {
                let (sums, lane) = (&self.sums[trial * blocks + place / LANES], place % LANES);
                // The guards only lower a z, so most sums need not meet them.
                let is_small = sums.sum[lane].powi(2) < IDLE * IDLE * sums.variance[lane];
                if is_small || self.judge(trial, place, turn, context).0 < IDLE {
                    self.restart(trial * blocks, place, self.restarts);
                }
            }
        }
    }

    /// Lists the trials among `work.hits` whose evidence reaches the floor.
    #[inline(always)]
    fn list_leads(&mut self, turn: &Turn, context: SharedInputs, work: &mut Work) {
        let (layout, floor) = (context.layout, floor(context.layout));
        let mut earlier = self.leads.iter().peekable();
        work.leads.clear();
        for &(trial, block) in &work.hits {
            let sums = &self.sums[trial * layout.blocks().1 + block];
            for (lane, place) in (block * LANES..layout.sources()).take(LANES).enumerate() {
                let (sum, precision) = (sums.sum[lane], sums.variance[lane] + PRIOR_PRECISION);
                if sum * sum <= 2.0 * (floor + 2.0) * precision || place == self.place {
                    continue;
                }
                let (z, through) = self.judge(trial, place, turn, context);
                let gain = 0.5 * z * z * sums.variance[lane] / precision;
                if gain <= floor + 2.0 {
                    continue;
                }
                let start = self.starts[trial * layout.blocks().1 + block][lane];
                let prior = layout.trial(trial).share * prior_of_start(start);
                let evidence = gain + libm::logf(prior * (PRIOR_PRECISION / precision).sqrt());
                if evidence < floor {
                    continue;
                }
                while earlier.next_if(|old| (old.trial, old.place) < (trial, place)).is_some() {}
                let old = earlier.next_if(|old| (old.trial, old.place) == (trial, place));
                // A lead that has only just got here was probably lucky.
                let fresh = ([sum, precision + 100.0], 0.0, 0);
                let (fit, doubt, silence) =
                    old.map_or(fresh, |old| (old.fit, old.doubt, old.silence));
                // A target is expected to have about one source.
                let weight =
                    1.0 / (1.0 + layout.sources() as f32 * libm::expf(-evidence.min(60.0)));
                work.leads.push(TrialLead {
                    trial,
                    place,
                    evidence,
                    through,
                    weight,
                    fit,
                    doubt,
                    silence,
                });
            }
        }
        std::mem::swap(&mut self.leads, &mut work.leads);
    }

    /// A trial's z, as far as it shows a lead and not only prediction, and the kind of that lead.
    #[inline(always)]
    fn judge(
        &self,
        index: usize,
        place: usize,
        turn: &Turn,
        context: SharedInputs,
    ) -> (f32, Through) {
        let (SharedInputs { schedule, layout }, block, lane) =
            (context, place / LANES, place % LANES);
        let (trial, sums): (LiveTrial, _) =
            (layout.trial(index), &self.sums[index * layout.blocks().1 + block]);
        let (side, error) = (sums.sum[lane].signum(), sums.variance[lane].max(1.0).sqrt());
        let mut z = sums.sum[lane].abs() / error;
        let together = &self.together[block];
        let together = together.sum[lane] / together.variance[lane].max(1.0).sqrt();

        let group = layout.group_at[place];
        let (sight, shares_factors) =
            (schedule.sight(group, turn.group), turn.has_factors && group == turn.group);
        if trial.lag == 1 && (sight.doubts_hour || sight.doubts_vendor) {
            let most = if sight.doubts_hour { COPY } else { AMONG_COINS };
            // A wrong clock moves part of the news that two series share into the next step.
            let shared = if trial.is_straight() { side * together } else { together };
            let shared = if sight.doubts_hour { shared.max(0.0) } else { 0.0 };
            if shared > 2.0 || (trial.is_straight() && z * z > most * most * self.steps as f32) {
                return (0.0, Through::Own);
            }
            z = 0f32.max(z - shared);
        }
        if !trial.is_straight() {
            return (z, Through::Own);
        }
        // Momentum in shared news predicts both ways, and bounce only with the past held fixed.
        let guards = &self.guards[index * layout.blocks().1 + block];
        let lopsided = side * guards.gap[lane] / guards.gap_variance[lane].max(1.0).sqrt();
        let guarded = z.min(lopsided).min(side * guards.bare[lane] / error).max(0.0);
        if trial.through() == Through::Shared {
            return (guarded, Through::Shared);
        }
        // A shared lead casts an echo with the opposite sign on the news.
        let whole = (index + layout.lags) * layout.blocks().1 + block;
        let whole_error = self.sums[whole].variance[lane].max(1.0).sqrt();
        if side * self.guards[whole].bare[lane] < -CONTRADICTS * whole_error {
            return (0.0, Through::Own);
        }
        // Ticks seldom share a stamp, so nothing shows that their news is unrelated.
        let is_ticks = schedule.groups[group].is_ticks || schedule.groups[turn.group].is_ticks;
        let akin = |z: f32| {
            if is_ticks { 1.0 } else { ((z - AKIN[0]) / (AKIN[1] - AKIN[0])).clamp(0.0, 1.0) }
        };
        // Removing factors leaves any two series' news a little opposed, and for that the guard is milder.
        let others = schedule.groups[group].members.len() as f32 - 1.0;
        let opposed = if shares_factors { 2.0 * (self.steps as f32).sqrt() / others } else { 0.0 };
        let (at_all, plainly) = (akin(together.abs()), akin(together.max(-together - opposed)));
        let at_all = if self.remembers { 1.0 } else { at_all };
        let lost = (plainly * (z - guarded)).max(at_all * (z - MILDER * guarded));
        (z - lost, if plainly < 1.0 || shares_factors { Through::Own } else { Through::Shared })
    }

    pub fn is_valid(&self, layout: &Places) -> bool {
        self.place < layout.series_at.len()
            && self.sums.len() == layout.trials() * layout.blocks().1
            && self.guards.len() == layout.straight_trials() * layout.blocks().1
            && self.starts.len() == self.sums.len()
            && self.together.len() == layout.blocks().1
            && self.steps < u64::MAX / 2
            && self.leads.iter().all(|lead| lead.is_valid(layout))
    }
}

/// A thread's working memory.
#[derive(Default)]
pub struct Work {
    /// The trials and blocks in which some source may reach the floor.
    hits: Vec<(usize, usize)>,
    /// The target's own feature, as each source's group saw it.
    reverse: Vec<SourceLanes>,
    leads: Vec<TrialLead>,
}

/// Adds a step to `sums`, and says whether any of their squared z is now above `least`.
#[inline(always)]
fn add(sums: &mut TrialSums, x: &SourceLanes, y: f32, square: f32, least: f32) -> bool {
    fetch_ahead(sums);
    let sum: SourceLanes = from_fn(|i| sums.sum[i] + x[i] * y);
    let variance: SourceLanes = from_fn(|i| sums.variance[i] + x[i] * x[i] * square);
    (sums.sum, sums.variance) = (sum, variance);
    (0..LANES)
        .fold(false, |any, i| any | (sum[i] * sum[i] > least * (variance[i] + PRIOR_PRECISION)))
}

/// Asks for a later block of the same list. The processor's own guesses stop at each page.
#[inline(always)]
fn fetch_ahead<T>(block: &T) {
    let later = std::ptr::from_ref(block).wrapping_add(16).cast::<SourceLanes>();
    (0..size_of::<T>() / size_of::<SourceLanes>())
        .for_each(|line| prefetch(later.wrapping_add(line)));
}

/// The least evidence that is listed. Less would give a lead a weight of under 5%.
#[inline(always)]
fn floor(layout: &Places) -> f32 {
    (layout.sources() / 20).max(1).ilog2() as f32 * std::f32::consts::LN_2
}

/// The first start has half of the prior. Sums start again when idle or when a lead fades, so each
/// later share is used twice.
#[inline(always)]
fn prior_of_start(start: u8) -> f32 {
    let start = f32::from(start);
    if start == 0.0 { 0.5 } else { 4.0 / ((start + 15.0) * (start + 16.0)) }
}
