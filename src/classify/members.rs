//! A query's score under single training sequences, whose models are never stored.
//!
//! Only the query's own contexts matter. They form a tree; each base of a member is counted at the
//! deepest node that it reaches, and one pass up and one down give the laws of eight members.

use std::array::from_fn;

use super::sequences::{STRETCH, UNKNOWN, Word, words};
use super::settings::Smoothing;
use crate::Runner;
use crate::error::Result;
use crate::simd::Backend;
use crate::stats::fast;

/// The longest context of a single member.
pub(super) const MEMBER_DEPTH: usize = 8;
/// How many members are scored at once.
pub(super) const LANES: usize = 8;
/// A product of this many chances cannot underflow.
const FACTORS: usize = 16;

/// For each base and member: first a count, then the bits of a chance.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct MemberNode([[u32; LANES]; 4]);

/// The tree of one query's contexts. It keeps its memory from one query to the next.
#[derive(Default)]
pub(super) struct QueryTree {
    /// For every context of every length, the node of its longest prefix in the tree.
    deepest: Vec<u32>,
    /// Parents come before their children.
    parents: Vec<u32>,
    nodes: Vec<MemberNode>,
}

/// The number of contexts shorter than `depth`.
#[inline(always)]
const fn shorter_than(depth: usize) -> usize {
    0x5555_5555 & ((1 << (2 * depth)) - 1)
}

#[inline(always)]
fn node_of(deepest: &[u32], word: Word) -> usize {
    let place = match word.known() {
        MEMBER_DEPTH.. => shorter_than(MEMBER_DEPTH) + word.context(MEMBER_DEPTH),
        depth => shorter_than(depth) + word.context(depth),
    };
    deepest[place] as usize
}

impl QueryTree {
    pub fn grow(&mut self, query: &[Word], backend: Backend, runner: &Runner) -> Result<()> {
        let most = shorter_than(MEMBER_DEPTH + 1);
        self.deepest.resize(most, 0);
        self.parents.resize(most.min(query.len() * MEMBER_DEPTH + 1) + 1, 0);
        let (deepest, parents) = (&mut self.deepest[..], &mut self.parents[..]);
        let len = backend.run(
            #[inline(always)]
            || {
                let mut len = 1;
                for depth in 1..=MEMBER_DEPTH {
                    let (above, level) = deepest.split_at_mut(shorter_than(depth));
                    let above = &above[shorter_than(depth - 1)..];
                    for (children, &node) in level.as_chunks_mut::<4>().0.iter_mut().zip(above) {
                        *children = [node; 4];
                    }
                    let first = len;
                    for word in query {
                        let node = &mut level[word.context(depth)];
                        let is_new = (*node < first) & (word.known() >= depth);
                        parents[len as usize] = *node;
                        *node = std::hint::select_unpredictable(is_new, len, *node);
                        len += u32::from(is_new);
                    }
                    if query.len() > STRETCH {
                        runner.advance(0)?;
                    }
                }
                Result::Ok(len)
            },
        )?;
        self.parents.truncate(len as usize);
        Ok(())
    }

    /// The bits that each of up to [`LANES`] members saves on the query that the tree grew from.
    pub fn score(
        &mut self,
        query: &[Word],
        members: &[&[u8]],
        smoothing: Smoothing,
        backend: Backend,
        runner: &Runner,
    ) -> Result<[f64; LANES]> {
        self.nodes.clear();
        self.nodes.resize(self.parents.len(), MemberNode::default());
        let (nodes, deepest, parents) = (&mut self.nodes[..], &self.deepest[..], &self.parents[..]);
        backend.run(
            #[inline(always)]
            || {
                for (lane, codes) in members.iter().enumerate() {
                    let mut rest = *codes;
                    while !rest.is_empty() {
                        let known = known_prefix(rest);
                        count(&rest[..known], lane % LANES, nodes, deepest);
                        rest = rest.get(known + 1..).unwrap_or_default();
                    }
                    if codes.len() > STRETCH {
                        runner.advance(0)?;
                    }
                }
                add_up(nodes, parents);
                estimate_down(nodes, parents, smoothing);
                let mut bits = [2.0 * query.len() as f64; LANES];
                for (done, words) in (1usize..).zip(query.chunks(FACTORS)) {
                    if done.is_multiple_of(STRETCH) {
                        runner.advance(0)?;
                    }
                    let mut product = [1.0; LANES];
                    for &word in words {
                        let chances = nodes[node_of(deepest, word)].0[word.base()];
                        for lane in 0..LANES {
                            product[lane] *= smoothing.with_noise(f32::from_bits(chances[lane]));
                        }
                    }
                    for lane in 0..LANES {
                        bits[lane] += f64::from(fast::ln(product[lane])) * std::f64::consts::LOG2_E;
                    }
                }
                Ok(bits)
            },
        )
    }
}

/// The number of bases before the first unknown one.
#[inline(always)]
fn known_prefix(codes: &[u8]) -> usize {
    let blocks = codes.as_chunks::<32>().0.iter();
    let clear =
        32 * blocks.take_while(|block| block.iter().fold(0, |a, b| a | b) < UNKNOWN).count();
    clear + codes[clear..].iter().take_while(|&&code| code != UNKNOWN).count()
}

/// Counts a stretch of known bases, each at its deepest node.
#[inline(always)]
fn count(codes: &[u8], lane: usize, nodes: &mut [MemberNode], deepest: &[u32]) {
    const BLOCK: usize = 128;
    for word in words(&codes[..codes.len().min(MEMBER_DEPTH)]) {
        nodes[node_of(deepest, word)].0[word.base()][lane] += 1;
    }
    let longest = &deepest[shorter_than(MEMBER_DEPTH)..][..1 << (2 * MEMBER_DEPTH)];
    // In three short loops, the first vectorises and no look-up waits for a count to be stored.
    let (mut contexts, mut found) = ([0u16; BLOCK], [0; BLOCK]);
    for start in (MEMBER_DEPTH..codes.len()).step_by(BLOCK) {
        let bases = &codes[start..codes.len().min(start + BLOCK)];
        let contexts = &mut contexts[..bases.len()];
        contexts.fill(0);
        for back in (1..=MEMBER_DEPTH).map(|back| &codes[start - back..]) {
            for (context, &base) in contexts.iter_mut().zip(back) {
                *context = *context << 2 | u16::from(base);
            }
        }
        for (node, &context) in found.iter_mut().zip(&*contexts) {
            *node = longest[usize::from(context)];
        }
        for (&node, &base) in found.iter().zip(bases) {
            nodes[node as usize].0[usize::from(base & 3)][lane] += 1;
        }
    }
}

#[inline(always)]
fn add_up(nodes: &mut [MemberNode], parents: &[u32]) {
    for child in (1..nodes.len()).rev() {
        let counts = nodes[child];
        let sums = nodes[parents[child] as usize].0.as_flattened_mut();
        for (sum, count) in sums.iter_mut().zip(counts.0.as_flattened()) {
            *sum += count;
        }
    }
}

#[inline(always)]
fn estimate_down(nodes: &mut [MemberNode], parents: &[u32], smoothing: Smoothing) {
    for child in 0..nodes.len() {
        let uniform = MemberNode([[0.25f32.to_bits(); LANES]; 4]);
        let parent = if child == 0 { uniform } else { nodes[parents[child] as usize] };
        let mut node = nodes[child];
        for lane in 0..LANES {
            let counts = from_fn(|base| node.0[base][lane] as i32 as f32);
            let law = smoothing.law(counts, from_fn(|base| f32::from_bits(parent.0[base][lane])));
            for (chances, chance) in node.0.iter_mut().zip(law) {
                chances[lane] = chance.to_bits();
            }
        }
        nodes[child] = node;
    }
}
