//! One family's long contexts, each with its parent as its prior.
//!
//! A base is scored in the longest of its contexts that the family holds. Among the family's
//! contexts in sorted order, that is a prefix of the one nearest to the query's.

use super::sequences::{CONTEXTS, DEEP, SHALLOW, STRETCH, Word, count_shallow, pooled, words};
use super::settings::{Settings, Smoothing};
use super::table::{BaseCosts, UNITS_PER_BIT, cost};
use crate::Runner;
use crate::error::{Result, with_room, zeroed};
use crate::simd::Backend;

/// Keys are compared this many at a time.
const WINDOW: usize = 8;
/// Look-ups go step by step through this many words, so that their cache misses overlap.
const BLOCK: usize = 64;
/// A context that more members hold than this says too little about which is nearest.
const MOST_HOLDERS: usize = 64;
const CHANCE_STEPS: usize = 4096;
const WHAT: &str = "the classifier";

/// One family's [`Smoothing`], with the cost of every chance worked out.
struct SmoothedCosts {
    smoothing: Smoothing,
    costs: [u8; CHANCE_STEPS],
}

impl SmoothedCosts {
    fn new(smoothing: Smoothing) -> Self {
        let mut costs = [0; CHANCE_STEPS];
        for (step, units) in (0..).zip(&mut costs) {
            *units = cost(smoothing.with_noise(step as f32 / (CHANCE_STEPS - 1) as f32));
        }
        Self { smoothing, costs }
    }

    #[inline(always)]
    fn law(&self, counts: [u32; 4], parent: [f32; 4]) -> [f32; 4] {
        self.smoothing.law(counts.map(|count| count as i32 as f32), parent)
    }

    #[inline(always)]
    fn costs(&self, law: [f32; 4]) -> [u8; 4] {
        // Adding 2^23 leaves the nearest whole number in the low bits.
        let step = |chance: f32| (chance * (CHANCE_STEPS - 1) as f32 + 8_388_608.0).to_bits();
        law.map(|chance| self.costs[step(chance) as usize % CHANCE_STEPS])
    }

    /// The laws of the longest contexts, given their `counts`.
    fn laws(&self, counts: &[[u32; 4]]) -> Vec<[f32; 4]> {
        let parents = match counts.as_chunks::<4>().0 {
            [] => vec![[0.25; 4]],
            siblings => self.laws(&siblings.iter().map(|&four| pooled(four)).collect::<Vec<_>>()),
        };
        counts.iter().enumerate().map(|(at, &counts)| self.law(counts, parents[at / 4])).collect()
    }
}

/// A context of the greatest length.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct LongestContext {
    /// What each base saves over the first pass, in each prefix from length [`SHALLOW`] on.
    savings: [[i8; 4]; DEEP - SHALLOW + 1],
    first_holder: u32,
}

pub(super) struct FamilyContexts {
    /// Sorted, and padded by repeating the last.
    keys: Vec<u32>,
    /// One for each key, and one more to end the last one's holders.
    entries: Vec<LongestContext>,
    /// The members in which each context occurs.
    holders: Vec<u32>,
    /// Where the keys with each value of `key >> shift` start.
    starts: Vec<u32>,
    shift: u32,
}

/// A word of a member, and that member's place in its family.
type Occurrence = (Word, u32);

impl FamilyContexts {
    /// The model of `members`, and its column of the first pass.
    pub fn new(
        members: &[&[u8]],
        settings: &Settings,
        runner: &Runner,
    ) -> Result<(Self, BaseCosts)> {
        let counts = count_shallow(members, runner)?;
        let sorted = sort_words(members, &counts, runner)?;
        let changes = sorted.windows(2).filter(|pair| pair[0].0.key() != pair[1].0.key());
        let distinct = sorted.len().min(1) + changes.count();
        let estimator = &SmoothedCosts::new(settings.family_of(distinct));
        let laws = estimator.laws(&counts);
        let column: BaseCosts = laws.iter().map(|&law| estimator.costs(law)).collect();
        let mut model = Self {
            keys: with_room(distinct + WINDOW, WHAT)?,
            entries: with_room(distinct + 1, WHAT)?,
            holders: with_room(sorted.len(), WHAT)?,
            starts: Vec::new(),
            shift: 32 - distinct.max(2).ilog2(),
        };
        let mut rest = &sorted[..];
        for context in 0..CONTEXTS {
            let found;
            (found, rest) = rest.split_at(counts[context].iter().sum::<u32>() as usize);
            model.add_below(found, laws[context], column[context], estimator);
            if sorted.len() > STRETCH * 64 {
                runner.advance(0)?;
            }
        }
        model.finish()?;
        Ok((model, column))
    }

    /// Adds the contexts that extend one of length [`SHALLOW`].
    fn add_below(
        &mut self,
        found: &[Occurrence],
        law: [f32; 4],
        costs: [u8; 4],
        by: &SmoothedCosts,
    ) {
        let mut laws = [law; DEEP - SHALLOW + 1];
        let mut entry = LongestContext::default();
        let mut rest = found;
        let mut shared = SHALLOW;
        while let [(first, _), ..] = *rest {
            // The prefixes up to `shared` are those of the entry before.
            let mut below = rest;
            for depth in shared + 1..=DEEP {
                let (mut counts, mut len) = ([0; 4], 0);
                while let Some((word, _)) = below.get(len)
                    && word.context(depth) == first.context(depth)
                {
                    let counted = if word.known() >= depth { word.base() } else { 4 };
                    counts = pooled([counts, ONE_HOT[counted]]);
                    len += 1;
                }
                below = &below[..len];
                let level = depth - SHALLOW;
                laws[level] = by.law(counts, laws[level - 1]);
                let deeper = by.costs(laws[level]);
                entry.savings[level] =
                    std::array::from_fn(|b| costs[b].wrapping_sub(deeper[b]) as i8);
            }
            entry.first_holder = self.holders.len() as u32;
            self.keys.push(first.key());
            self.entries.push(entry);
            let mut last = u32::MAX;
            for &(_, member) in below {
                if std::mem::replace(&mut last, member) != member {
                    self.holders.push(member);
                }
            }
            rest = &rest[below.len()..];
            shared = rest.first().map_or(0, |(next, _)| common_length(next.key() ^ first.key()));
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.starts = zeroed((1 << (32 - self.shift)) + 1, WHAT)?;
        self.keys.iter().for_each(|key| self.starts[(key >> self.shift) as usize + 1] += 1);
        (1..self.starts.len()).for_each(|at| self.starts[at] += self.starts[at - 1]);
        self.keys.extend([self.keys.last().copied().unwrap_or(0); WINDOW]);
        self.entries.push(LongestContext {
            first_holder: self.holders.len() as u32,
            ..LongestContext::default()
        });
        Ok(())
    }

    /// Calls `visit(word, entry, level)` with each word's nearest entry, and how far past
    /// [`SHALLOW`] the two agree.
    #[inline(always)]
    fn look_up(&self, words: &[Word], mut visit: impl FnMut(Word, usize, usize)) {
        let (mut spans, mut found) = ([(0, 0); BLOCK], [(0, 0); BLOCK]);
        let last = self.entries.len().saturating_sub(2);
        for words in words.chunks(BLOCK) {
            for (span, word) in spans.iter_mut().zip(words) {
                let bucket = (word.key() >> self.shift) as usize;
                // The nearest key may be the one just outside the bucket, on either side.
                *span = (self.starts[bucket].saturating_sub(1), self.starts[bucket + 1]);
            }
            for ((found, &(start, end)), word) in found.iter_mut().zip(&spans).zip(words) {
                let mut nearest = self.nearest_in_window(start, word.key());
                let mut next = start + WINDOW as u32;
                while next <= end {
                    nearest = nearest.min(self.nearest_in_window(next, word.key()));
                    next += WINDOW as u32;
                }
                let length = common_length((nearest >> 32) as u32).min(word.known());
                // A short match saves nothing, so any entry will do, and the first is in the cache.
                let entry = (nearest as u32 as usize).min(last) * usize::from(length > SHALLOW);
                *found = (entry, length.saturating_sub(SHALLOW));
            }
            for (&(entry, level), &word) in found.iter().zip(words) {
                visit(word, entry, level);
            }
        }
    }

    /// The least difference from `key` in the top half, and its entry in the bottom half.
    #[inline(always)]
    fn nearest_in_window(&self, start: u32, key: u32) -> u64 {
        let window = &self.keys[start as usize..][..WINDOW];
        let mut least = u32::MAX;
        for (lane, held) in window.iter().enumerate() {
            least = least.min(held ^ key ^ lane as u32);
        }
        u64::from(least & !0xff) << 32 | u64::from(start + (least & 0xff))
    }

    /// The bits that long contexts save on `words` over the first pass.
    pub fn saving(&self, words: &[Word], backend: Backend) -> f64 {
        let saved = backend.run(
            #[inline(always)]
            || {
                let mut saved = 0i64;
                self.look_up(
                    words,
                    #[inline(always)]
                    |word, entry, level| {
                        saved += i64::from(self.entries[entry].savings[level][word.base()]);
                    },
                );
                saved
            },
        );
        saved as f64 / f64::from(UNITS_PER_BIT)
    }

    /// Gives votes to the members that share the longest contexts with `words`.
    pub fn vote(&self, words: &[Word], backend: Backend, votes: &mut [u32]) {
        backend.run(
            #[inline(always)]
            || {
                self.look_up(
                    words,
                    #[inline(always)]
                    |_, entry, level| {
                        let [start, end] = [entry, entry + 1].map(|e| self.entries[e].first_holder);
                        let holders = &self.holders[start as usize..end as usize];
                        if level > 1 && holders.len() <= MOST_HOLDERS {
                            holders.iter().for_each(|&h| votes[h as usize] += level as u32 - 1);
                        }
                    },
                )
            },
        );
    }
}

const ONE_HOT: [[u32; 4]; 5] = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0; 4]];

/// The number of bases on which two keys agree, given their exclusive or.
#[inline(always)]
fn common_length(difference: u32) -> usize {
    difference.leading_zeros() as usize / 2
}

/// Deals the words out by their shallow contexts, then sorts each hand.
fn sort_words(members: &[&[u8]], counts: &[[u32; 4]], runner: &Runner) -> Result<Vec<Occurrence>> {
    let mut total = 0;
    let starts = counts.iter().map(|counts| {
        let start = total;
        total += counts.iter().sum::<u32>() as usize;
        start
    });
    let mut ends: Vec<usize> = starts.collect();
    let mut sorted: Vec<Occurrence> = zeroed(total, WHAT)?;
    for (member, codes) in members.iter().enumerate() {
        for word in words(codes) {
            let end = &mut ends[word.context(SHALLOW)];
            sorted[*end] = (word, member as u32);
            *end += 1;
        }
        runner.advance(0)?;
    }
    let mut start = 0;
    for end in ends {
        sorted[start..end].sort_by_key(|(word, _)| word.key());
        if end / STRETCH > start / STRETCH {
            runner.advance(0)?;
        }
        start = end;
    }
    Ok(sorted)
}
