//! Adds the contexts' log odds, with weights learnt by gradient descent.

use super::history::Clues;
use super::lanes::{NibbleLanes, NibbleRow};
use super::nodes::{NO_NIBBLE, PATHS, squash};
use super::repeat::RepeatForecast;
use super::table::{CONTEXTS, Found, PAIRS, each_pair};

/// Weights for one half of a byte.
#[repr(C, align(64))]
struct MixerWeights {
    /// For each context and grade: of its opinion, and of its last nibble.
    by_grade: [[[NibbleRow; 2]; 16]; CONTEXTS],
    /// Added to the weights of the opinions, by how deep the tree and the repeat reach.
    by_depth: [[[NibbleRow; 2]; PAIRS]; 16],
    repeat: [NibbleRow; RepeatForecast::TRUSTS],
}

impl MixerWeights {
    fn new() -> Self {
        let repeat = |trust| NibbleRow([1500 + 400 * (trust % 16) as i16; 16]);
        Self {
            by_grade: [[[NibbleRow([8000; 16]), NibbleRow([1000; 16])]; 16]; CONTEXTS],
            by_depth: [[[NibbleRow::ZERO; 2]; PAIRS]; 16],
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
        found: [Found<V>; PAIRS],
        clues: Clues,
        code: impl FnOnce(NibbleRow) -> u8,
    ) -> u8 {
        // The remainders and the mask change nothing, and spare the checks of bounds.
        let (prefix, trust) =
            (usize::from(clues.prefix) % 32, usize::from(clues.trust) % RepeatForecast::TRUSTS);
        let (bias, weights) = (&mut self.bias[prefix], &mut self.weights[prefix >> 4]);
        let middle = [found[0].records[1], found[1].records[0], found[1].records[1]];
        let seen = middle.iter().filter(|record| record.is_seen()).count();
        let by_depth = &mut weights.by_depth[(4 * seen + usize::from(clues.reach)) % 16];
        let (by_grade, _) = weights.by_grade.as_chunks_mut::<2>();

        let guess = V::twice(&PATHS[usize::from(clues.guess) & (NO_NIBBLE | 15)].bits);
        let (old_bias, old_repeat) = (V::twice(bias), V::twice(&weights.repeat[trust]));
        let mut sum = old_bias.shifted(2).plus(guess.scaled(old_repeat));
        // Of each pair: its opinions and last nibbles, and their weights.
        let (mut inputs, mut old) = ([[guess; 2]; PAIRS], [[guess; 2]; PAIRS]);
        each_pair(
            #[inline(always)]
            |pair| {
                let [a, b] = found[pair].records;
                let lasts = V::pair(&PATHS[a.last()].bits, &PATHS[b.last()].bits);
                let (a, b) = (&by_grade[pair][0][a.grade()], &by_grade[pair][1][b.grade()]);
                let (own, last) = (V::pair(&a[0], &b[0]), V::pair(&a[1], &b[1]));
                let opinions = found[pair].opinions();
                (inputs[pair], old[pair]) = ([opinions, lasts], [own, last]);
                let own = opinions.scaled(own.plus(V::adjacent(&by_depth[pair])));
                // Sums saturate, so their order matters.
                let [a, b] = own.plus(lasts.scaled(last)).shifted(2).apart();
                sum = sum.plus(a).plus(b);
            },
        );
        let law = squash(sum);
        let nibble = code(law.rows()[0]);

        let path = &PATHS[usize::from(nibble & 15)];
        let error = V::twice(&path.bits).minus(law.shifted(1)).and(V::twice(&path.mask));
        let error = error.scaled(V::all(clues.rate));
        *bias = old_bias.plus(error.scaled(V::all(22_400))).rows()[0];
        weights.repeat[trust] = old_repeat.plus(error.scaled(guess)).rows()[0];
        each_pair(
            #[inline(always)]
            |pair| {
                let ([opinions, lasts], [own, last]) = (inputs[pair], old[pair]);
                let step = error.scaled(opinions);
                by_depth[pair] = V::adjacent(&by_depth[pair]).plus(step).rows();
                let (own, last) = (own.plus(step).rows(), last.plus(error.scaled(lasts)).rows());
                for side in 0..2 {
                    let grade = found[pair].records[side].grade();
                    by_grade[pair][side][grade] = [own[side], last[side]];
                }
            },
        );
        nibble
    }
}
