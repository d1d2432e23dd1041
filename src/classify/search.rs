//! Finding a query's family in passes, each more careful than the last and over fewer candidates.
//!
//! A candidate is a family on one strand of the query.

use std::borrow::Cow;

use super::contexts::FamilyContexts;
use super::members::{LANES, QueryTree};
use super::published::Leaves;
use super::references::References;
use super::sequences::{MIN_WORDS, SHALLOW, STRETCH, Word, pooled, reverse_complement, words};
use super::settings::{Method, Settings};
use super::table::ScoreTable;
use super::twins::QueryWords;
use crate::Runner;
use crate::error::{Result, check_room};
use crate::simd::Backend;

/// Families are built in batches, so that their columns never take much memory.
const FAMILIES_PER_BATCH: usize = 256;

/// A candidate is dropped if it trails the leader by more than this times the root of the length,
/// in bits: after the table, and after the families' whole models.
const TABLE_REACH: f64 = 6.0;
const FAMILY_REACH: f64 = 3.0;
/// It is allowed this many bits a base more, which a large family can gain by its size alone.
const SIZE_ALLOWANCE: f64 = 0.2;
/// A long query tries its strands on about this many bases, spread along it.
const PROBE: usize = 128;
/// A member shorter than the query is credited for at most this share of its own length.
const MOST_MISSING: f64 = 0.2;
/// Twins save the same on a query within these bits, and 2 more for each base that one lacks.
const TWIN_BITS: f64 = 16.0;
/// Contexts of this length give away a simple repeat.
const REPEAT_DEPTH: usize = 3;

enum FamilyModel {
    ParentPrior(FamilyContexts),
    Published(Leaves),
}

/// The models of all families.
pub(super) struct FamilyIndex {
    settings: Settings,
    members: Vec<Vec<usize>>,
    /// Families whose members are all held out.
    empty: Vec<usize>,
    models: Vec<FamilyModel>,
    table: ScoreTable,
    pub backend: Backend,
}

/// A query's best family.
#[derive(Debug, PartialEq)]
pub(super) struct Match {
    pub family: usize,
    pub reversed: bool,
    /// The number of bases scored.
    pub words: usize,
    /// The bits a base that the family saves over what the query saves by itself.
    pub fit: f64,
    /// For each rank, the lead over the best family in another taxon, as a share of the query's
    /// code length, times the root of its length.
    pub margins: Vec<f64>,
    /// For each rank, the most confidence that the query's own evidence allows.
    pub ceilings: Vec<f64>,
}

/// A member that was scored, the bits that it saves, and what it adds to its candidate's score.
struct ScoredMember<'a> {
    candidate: usize,
    codes: &'a [u8],
    saved: f64,
    gain: f64,
}

/// One thread's memory.
#[derive(Default)]
pub(super) struct SearchScratch {
    codes: Vec<u8>,
    strands: [Vec<Word>; 2],
    /// Each family's score on the first strand, then on the second.
    scores: Vec<f64>,
    votes: Vec<u32>,
    counts: Vec<[u32; 4]>,
    tree: QueryTree,
}

impl FamilyIndex {
    /// Models each family by the sequences that `members` lists for it.
    pub fn new(
        references: &References,
        members: Vec<Vec<usize>>,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let mut table = ScoreTable::new(members.len())?;
        let mut models = Vec::with_capacity(members.len());
        runner.begin(references.sequences.bases());
        for batch in members.chunks(FAMILIES_PER_BATCH) {
            let built = runner.map(batch, |places| {
                let codes: Vec<_> = places.iter().map(|&at| references.sequences.get(at)).collect();
                match settings.method {
                    Method::ParentPrior => FamilyContexts::new(&codes, &settings, runner)
                        .map(|(model, column)| (FamilyModel::ParentPrior(model), column)),
                    method => Leaves::new(&codes, method == Method::ContextTree, runner)
                        .map(|(model, column)| (FamilyModel::Published(model), column)),
                }
            })?;
            let (more, columns): (Vec<_>, Vec<_>) = built.into_iter().unzip();
            table.fill(models.len(), &columns, runner)?;
            models.extend(more);
        }
        let empty = (0..members.len()).filter(|&family| members[family].is_empty()).collect();
        Ok(Self { settings, members, empty, models, table, backend: Backend::default() })
    }

    /// The best family of `query`, unless it is too short to have one.
    pub fn search(
        &self,
        references: &References,
        query: &[u8],
        scratch: &mut SearchScratch,
        runner: &Runner,
    ) -> Result<Option<Match>> {
        let swapped = scratch.read(query, runner)?;
        let (families, words) = (self.models.len(), scratch.strands[0].len());
        if words < MIN_WORDS {
            return Ok(None);
        }
        self.first_pass(scratch, runner)?;
        let mut leaders = self.within(TABLE_REACH, words, self.settings.shortlist, &scratch.scores);
        let gains = self.family_gains(&leaders, scratch, runner)?;
        promote(&mut leaders, &gains, &mut scratch.scores);
        let (mut weight, mut members) = (1.0, Vec::new());
        if self.settings.method == Method::ParentPrior {
            let scores: Vec<_> = leaders.iter().map(|&leader| scratch.scores[leader]).collect();
            leaders
                .truncate(self.within(FAMILY_REACH, words, self.settings.finalists, &scores).len());
            members = self.score_members(references, &leaders, scratch, runner)?;
            let gain = |&leader: &usize| best_member(&members, leader).map(|member| member.gain);
            let gains: Vec<_> =
                leaders.iter().map(|leader| gain(leader).unwrap_or(f64::NEG_INFINITY)).collect();
            promote(&mut leaders, &gains, &mut scratch.scores);
            weight += f64::from(self.settings.member_weight);
        }
        let Some(&best) = leaders.first() else { return Ok(None) };
        let (family, strand, scores) = (best % families, best / families, &scratch.scores);
        let rivals = references.taxonomy.rivals(family, |f| scores[f].max(scores[families + f]));
        let per_base = |score: f64| score / (weight * words as f64);
        let scale = (words as f64).sqrt() / (2.0 - per_base(scores[best]));
        let twins = self.twins(best, &members, &scratch.strands);
        let ceiling = |(rank, rival): (usize, &f64)| {
            let agrees = |twin: &&usize| references.taxonomy.agreement(family, **twin) > rank;
            let vote = (1 + twins.iter().filter(agrees).count()) as f64 / (1 + twins.len()) as f64;
            // The models' own odds are far too sure of a lead, so they serve as a bound.
            vote.min(1.0 / (1.0 + libm::exp2((rival - scores[best]) / weight)))
        };
        Ok(Some(Match {
            family,
            reversed: swapped != (strand == 1),
            words,
            fit: per_base(scores[best]) - own_saving(&scratch.strands[strand]),
            margins: rivals.iter().map(|rival| scale * per_base(scores[best] - rival)).collect(),
            ceilings: rivals.iter().enumerate().map(ceiling).collect(),
        }))
    }

    /// The family of each other member that the query cannot tell from the best one of `best`, if
    /// any is a rival's.
    fn twins(&self, best: usize, members: &[ScoredMember], strands: &[Vec<Word>; 2]) -> Vec<usize> {
        let families = self.models.len();
        let words = &strands[best / families];
        let Some(first) = best_member(members, best).filter(|_| words.len() <= STRETCH) else {
            return Vec::new();
        };
        let could_be_twin = |member: &&ScoredMember| {
            let shorter = member.codes.len().min(first.codes.len());
            let lacking = (words.len() + SHALLOW).saturating_sub(shorter) as f64;
            !std::ptr::eq(*member, first)
                && (member.saved - first.saved).abs() <= TWIN_BITS + 2.0 * lacking
        };
        let (own, mut twins): (Vec<_>, Vec<_>) =
            members.iter().filter(could_be_twin).partition(|member| member.candidate == best);
        if twins.is_empty() {
            return Vec::new();
        }
        let query = QueryWords::new(words);
        let footprint = query.footprint(first.codes);
        let is_twin = |member: &&ScoredMember| {
            let codes = match member.candidate / families == best / families {
                true => Cow::from(member.codes),
                false => reverse_complement(member.codes).collect(),
            };
            query.footprint(&codes).is_twin_of(&footprint)
        };
        twins.retain(is_twin);
        if !twins.is_empty() {
            twins.extend(own.into_iter().filter(is_twin));
        }
        twins.iter().map(|member| member.candidate % families).collect()
    }

    /// Scores every candidate by the table, except those on a strand that is plainly wrong.
    fn first_pass(
        &self,
        SearchScratch { strands, scores, .. }: &mut SearchScratch,
        runner: &Runner,
    ) -> Result<()> {
        let families = self.models.len();
        scores.resize(2 * families, 0.0);
        let step = strands[0].len() / PROBE;
        let mut tops = [0.0; 2];
        if step >= 4 {
            for (top, words) in tops.iter_mut().zip(&*strands) {
                let sample: Vec<_> = words.iter().step_by(step).copied().collect();
                self.table.score(&sample, self.backend, runner, scores)?;
                *top = scores[..families].iter().copied().fold(f64::NEG_INFINITY, f64::max);
            }
        }
        for (strand, scores) in scores.chunks_mut(families).enumerate() {
            if tops[1 - strand] - tops[strand] > TABLE_REACH * (PROBE as f64).sqrt() {
                scores.fill(f64::NEG_INFINITY);
            } else {
                self.table.score(&strands[strand], self.backend, runner, scores)?;
                self.empty.iter().for_each(|&family| scores[family] = f64::NEG_INFINITY);
            }
        }
        Ok(())
    }

    /// Up to `most` of the highest scores: the first two, and those within `reach` of the first.
    fn within(&self, reach: f64, words: usize, most: usize, scores: &[f64]) -> Vec<usize> {
        let allowed = reach * (words as f64).sqrt() + SIZE_ALLOWANCE * words as f64;
        let floor = match highest(scores, 2, f64::NEG_INFINITY)[..] {
            // A published model learns from the query, so the table does not bound it.
            [first, second] if self.settings.method == Method::ParentPrior => {
                (scores[first] - allowed).min(scores[second].next_down())
            }
            _ => f64::NEG_INFINITY,
        };
        highest(scores, most, floor)
    }

    /// What each candidate's whole model adds to its score from the table.
    fn family_gains(
        &self,
        leaders: &[usize],
        scratch: &mut SearchScratch,
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        let families = self.models.len();
        let gain = |&candidate: &usize| {
            let words = &scratch.strands[candidate / families];
            if words.len() > STRETCH {
                runner.advance(0)?;
            }
            Ok(match &self.models[candidate % families] {
                FamilyModel::ParentPrior(contexts) => contexts.saving(words, self.backend),
                FamilyModel::Published(leaves) => {
                    leaves.score(words, &mut scratch.counts) - scratch.scores[candidate]
                }
            })
        };
        leaders.iter().map(gain).collect()
    }

    /// The nearest members of each candidate.
    fn score_members<'a>(
        &self,
        references: &'a References,
        leaders: &[usize],
        SearchScratch { strands, scores, votes, tree, .. }: &mut SearchScratch,
        runner: &Runner,
    ) -> Result<Vec<ScoredMember<'a>>> {
        let member = self.settings.member;
        let families = self.models.len();
        let mut scored = Vec::new();
        for (strand, words) in strands.iter().enumerate() {
            let (mut owners, mut members) = (Vec::new(), Vec::new());
            for (owner, candidate) in leaders.iter().enumerate() {
                if candidate / families == strand {
                    let nearest = self.nearest_members(candidate % families, words, votes);
                    members.extend(nearest.iter().map(|&place| references.sequences.get(place)));
                    owners.resize(members.len(), owner);
                }
                if words.len() > STRETCH {
                    runner.advance(0)?;
                }
            }
            if !members.is_empty() {
                tree.grow(words, self.backend, runner)?;
            }
            for (owners, members) in owners.chunks(LANES).zip(members.chunks(LANES)) {
                let saved = tree.score(words, members, member, self.backend, runner)?;
                for ((&owner, &codes), saved) in owners.iter().zip(members).zip(saved) {
                    let candidate = leaders[owner];
                    let family = (scores[candidate], self.members[candidate % families].len());
                    let gain = member_gain(&self.settings, words.len(), family, (saved, codes));
                    scored.push(ScoredMember { candidate, codes, saved, gain });
                }
            }
        }
        Ok(scored)
    }

    fn nearest_members(&self, family: usize, words: &[Word], votes: &mut Vec<u32>) -> Vec<usize> {
        let members = &self.members[family];
        match &self.models[family] {
            FamilyModel::ParentPrior(contexts) if members.len() > self.settings.members => {
                votes.clear();
                votes.resize(members.len(), 0);
                contexts.vote(words, self.backend, votes);
                highest(votes, self.settings.members, -1.0).iter().map(|&at| members[at]).collect()
            }
            _ => members.clone(),
        }
    }
}

impl SearchScratch {
    /// Reads both strands, in an order that is the same for a query and its reverse complement,
    /// so that even ties fall alike. Returns whether the query as given comes second.
    fn read(&mut self, query: &[u8], runner: &Runner) -> Result<bool> {
        if query.len() > self.codes.capacity().max(STRETCH) {
            check_room::<(u8, [Word; 2])>(query.len(), "a query this long")?;
        }
        self.codes.clear();
        self.codes.extend(reverse_complement(query));
        let swapped = self.codes[..] < *query;
        for (strand, codes) in [query, &self.codes].into_iter().enumerate() {
            let strand = &mut self.strands[strand ^ usize::from(swapped)];
            strand.clear();
            strand.reserve_exact(codes.len());
            strand.extend(words(codes));
            if codes.len() > STRETCH {
                runner.advance(0)?;
            }
        }
        Ok(swapped)
    }
}

fn best_member<'s, 'a>(
    members: &'s [ScoredMember<'a>],
    candidate: usize,
) -> Option<&'s ScoredMember<'a>> {
    let own = members.iter().filter(|member| member.candidate == candidate);
    own.max_by(|a, b| a.gain.total_cmp(&b.gain))
}

/// What a member that saves `saved` bits on a query adds to the `score` of its family of `size`.
///
/// References are often cut short, and then lose to a whole gene from a neighbouring family. So the
/// bases that a member lacks are credited at the rate of those it has, as far as it resembles the
/// query. Its family gets the member's share of that credit.
fn member_gain(
    settings: &Settings,
    words: usize,
    (score, size): (f64, usize),
    (saved, codes): (f64, &[u8]),
) -> f64 {
    let weight = f64::from(settings.member_weight);
    let (words, held) = (words as f64, codes.len().saturating_sub(SHALLOW).max(1) as f64);
    if held >= words || saved <= 0.0 {
        return weight * saved;
    }
    let [family_most, member_most] = [settings.family, settings.member].map(|of| of.most_saved());
    let likeness = (saved / (held * member_most)).min(1.0);
    let share = likeness * (words / held - 1.0).min(MOST_MISSING);
    // A short repeat can match all of a long query, and nothing beats a perfect match.
    let credit = |score: f64, share: f64, most: f64| (share * score).min(most * words - score);
    weight * (saved + credit(saved, share, member_most))
        + credit(score, share / size as f64, family_most).max(0.0)
}

/// The places of the `most` highest scores above `bar`, highest first. Ties go to the earlier place.
fn highest(scores: &[impl Copy + Into<f64>], most: usize, mut bar: f64) -> Vec<usize> {
    let mut places: Vec<usize> = Vec::with_capacity(most.min(scores.len()) + 1);
    for (place, &score) in scores.iter().enumerate() {
        let score = score.into();
        if score > bar {
            places.insert(places.partition_point(|&held| scores[held].into() >= score), place);
            if places.len() >= most {
                places.truncate(most);
                bar = scores[places[most - 1]].into();
            }
        }
    }
    places
}

/// Adds each leader's gain, and ranks the leaders anew. The other candidates are given the least
/// of the gains, which keeps them behind and comparable.
fn promote(leaders: &mut [usize], gains: &[f64], scores: &mut [f64]) {
    let least = gains.iter().copied().fold(f64::INFINITY, f64::min);
    scores.iter_mut().for_each(|score| *score += least);
    leaders.iter().zip(gains).for_each(|(&leader, gain)| scores[leader] += gain - least);
    leaders.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
}

/// The bits a base that the query saves by itself: by the frequencies of its bases or, if it is a
/// simple repeat, by those after each short context.
fn own_saving(words: &[Word]) -> f64 {
    let mut counts = [[0u32; 4]; 1 << (2 * REPEAT_DEPTH)];
    words.iter().for_each(|word| counts[word.context(REPEAT_DEPTH)][word.base()] += 1);
    let bits = |counts: [u32; 4]| {
        let total = f64::from(counts.iter().sum::<u32>());
        let seen = counts.into_iter().filter(|&count| count > 0).map(f64::from);
        seen.map(|count| count * libm::log2(total / count)).sum::<f64>()
    };
    // Each base is spelled out the first time that it follows a context.
    let spelled = counts.as_flattened().iter().filter(|&&count| count > 0).count();
    let as_repeat = 2.0 * spelled as f64 + counts.into_iter().map(bits).sum::<f64>();
    2.0 - bits(pooled(counts)).min(as_repeat) / words.len() as f64
}
