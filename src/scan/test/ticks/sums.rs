//! The sums behind a pair's verdict, and their errors from blocks of the target's steps.

use std::array::from_fn;

/// The sources that are tested side by side.
pub const LANES: usize = 16;
/// A target's steps are cut into at most so many blocks.
pub const BLOCKS: usize = 512;

pub type TickLanes = [f32; LANES];

/// A sum over blocks, and the sum of the blocks' squares.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlockTotal {
    pub sum: TickLanes,
    squares: TickLanes,
}

impl BlockTotal {
    #[inline(always)]
    pub fn add(&mut self, block: TickLanes) {
        self.sum = from_fn(|lane| self.sum[lane] + block[lane]);
        self.squares = from_fn(|lane| self.squares[lane] + block[lane] * block[lane]);
    }

    /// A few large blocks cannot make this large, so a normal tail is safe for it.
    pub fn z(&self, lane: usize) -> f32 {
        self.sum[lane] / self.squares[lane].max(1.0).sqrt()
    }

    /// How far Student's t², over so many `blocks`, exceeds its mean under the null.
    pub fn excess(&self, lane: usize, blocks: usize) -> f32 {
        let (square, blocks) = (self.z(lane).powi(2), blocks as f32);
        let is_used = self.squares[lane] > 0.0 && blocks > 3.0;
        if is_used { square * (blocks - 3.0) / (blocks - square).max(1.0) - 1.0 } else { 0.0 }
    }
}

/// One block's products at one scale.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct BlockProducts {
    /// The source's move before each window, times the target's move in it.
    pub forward: TickLanes,
    /// The source's move after each window, times the same: `forward` with the roles swapped.
    pub backward: TickLanes,
    /// As `forward`, with the target's surprise.
    pub surprise: TickLanes,
    /// The squares of the terms of `surprise`.
    pub spread: TickLanes,
}

/// All blocks' products at one scale.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rung {
    pub forward: BlockTotal,
    pub backward: BlockTotal,
    /// `forward` less `backward`.
    pub lopsided: BlockTotal,
    pub surprise: BlockTotal,
    /// What `surprise` gains over the next shorter scale.
    pub gain: BlockTotal,
    pub spread: TickLanes,
}

/// One target's sums.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TickSums {
    pub rungs: Vec<Rung>,
    /// The products of moves whose windows overlap.
    pub together: BlockTotal,
    pub blocks: usize,
}

impl TickSums {
    pub fn new(scales: usize) -> Self {
        Self { rungs: vec![Rung::default(); scales], ..Self::default() }
    }

    /// Adds a block at each scale, and empties it.
    #[inline(always)]
    pub fn close(&mut self, blocks: &mut [BlockProducts], together: &mut TickLanes) {
        let mut shorter = [0.0; LANES];
        for (rung, block) in self.rungs.iter_mut().zip(blocks) {
            let BlockProducts { forward, backward, surprise, spread } = std::mem::take(block);
            rung.forward.add(forward);
            rung.backward.add(backward);
            rung.lopsided.add(from_fn(|lane| forward[lane] - backward[lane]));
            rung.surprise.add(surprise);
            rung.gain.add(from_fn(|lane| surprise[lane] - shorter[lane]));
            rung.spread = from_fn(|lane| rung.spread[lane] + spread[lane]);
            shorter = surprise;
        }
        self.together.add(std::mem::take(together));
        self.blocks += 1;
    }
}
