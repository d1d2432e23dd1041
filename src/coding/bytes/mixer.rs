//! Adds the contexts' log odds, with weights learnt by gradient descent.

use super::history::Clues;
use super::lanes::{NibbleLanes, NibbleRow};
use super::nodes::{NO_NIBBLE, PATHS, squash};
use super::repeat::Repeat;
use super::table::{CONTEXTS, SlotHistory};

/// Weights for one half of a byte.
struct MixerWeights {
    /// For each context and grade: of its opinion, and of its last nibble.
    by_grade: [[[NibbleRow; 2]; 16]; CONTEXTS],
    /// Added to the weights of the opinions, by how deep the tree and the repeat reach.
    by_depth: [[NibbleRow; CONTEXTS]; 16],
    repeat: [NibbleRow; Repeat::TRUSTS],
}

impl MixerWeights {
    fn new() -> Self {
        let repeat = |trust| NibbleRow([1500 + 400 * (trust % 16) as i16; 16]);
        Self {
            by_grade: [[[NibbleRow([8000; 16]), NibbleRow([1000; 16])]; 16]; CONTEXTS],
            by_depth: [[NibbleRow::ZERO; CONTEXTS]; 16],
            repeat: std::array::from_fn(repeat),
        }
    }
}

pub struct Mixer {
    weights: [MixerWeights; 2],
    /// The log odds with no context, for each prefix of a byte.
    bias: [NibbleRow; 32],
}

impl Mixer {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            weights: [MixerWeights::new(), MixerWeights::new()],
            bias: [NibbleRow::ZERO; 32],
        })
    }

    /// Learns one nibble, and returns it. `code` gets `2p - 1` for each of its decisions in units
    /// of 2^-15, and tells which nibble it was.
    #[inline(always)]
    pub fn learn<V: NibbleLanes>(
        &mut self,
        opinions: &[NibbleRow; CONTEXTS],
        records: [SlotHistory; CONTEXTS],
        clues: Clues,
        code: impl FnOnce(NibbleRow) -> u8,
    ) -> u8 {
        // The remainders and the mask change nothing, and spare the checks of bounds.
        let (prefix, trust) =
            (usize::from(clues.prefix) % 32, usize::from(clues.trust) % Repeat::TRUSTS);
        let (bias, weights) = (&mut self.bias[prefix], &mut self.weights[prefix >> 4]);
        let seen = records[1..4].iter().filter(|record| record.grade() != 0).count();
        let by_depth = &mut weights.by_depth[(4 * seen + usize::from(clues.reach)) % 16];

        let guess = V::load(&PATHS[usize::from(clues.guess) & (NO_NIBBLE | 15)].bits);
        let mut sum =
            V::load(bias).shifted::<2>().plus(guess.scaled(V::load(&weights.repeat[trust])));
        let mut lasts = [guess; CONTEXTS];
        for i in 0..CONTEXTS {
            let [own, last] = &weights.by_grade[i][records[i].grade()];
            lasts[i] = V::load(&PATHS[records[i].last()].bits);
            let own = V::load(&opinions[i]).scaled(V::load(own).plus(V::load(&by_depth[i])));
            sum = sum.plus(own.plus(lasts[i].scaled(V::load(last))).shifted::<2>());
        }
        let law = squash(sum);
        let nibble = code(law.row());

        let path = &PATHS[usize::from(nibble & 15)];
        let error = V::load(&path.bits).minus(law.shifted::<1>()).and(V::load(&path.mask));
        let error = error.scaled(V::all(clues.rate));
        error.scaled(V::all(22_400)).add_to(bias);
        error.scaled(guess).add_to(&mut weights.repeat[trust]);
        for i in 0..CONTEXTS {
            let [own, last] = &mut weights.by_grade[i][records[i].grade()];
            error.scaled(V::load(&opinions[i])).add_to(own);
            error.scaled(V::load(&opinions[i])).add_to(&mut by_depth[i]);
            error.scaled(lasts[i]).add_to(last);
        }
        nibble
    }
}
