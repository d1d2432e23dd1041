//! The denoiser. A context tree learns the whole noisy sequence; the law of one symbol given all
//! the others is then in proportion to the probability of the sequence with that symbol changed
//! (Yu and Verdú, 2006).

use super::causal::default_depth;
use super::channel::Channel;
use crate::Runner;
use crate::error::{Result, ensure, with_room, zeroed};
use crate::predict::{Ctw, Predictor};
use crate::symbols::{BLOCK, Gaps, Sequence, Symbol, read_all};

/// The most entries in the table of laws.
const MOST_CELLS: usize = 1 << 24;
/// By default the table has at most this many entries for each step, so short inputs are quick.
const CELLS_PER_STEP: usize = 64;

/// A trained tree's law in every context of `depth` symbols.
struct Laws {
    alphabet: usize,
    /// Indexed by a word: a context and its next symbol as a base-`alphabet` number, oldest first.
    cells: Vec<f32>,
    /// What a symbol is worth in a word, for each age up to the depth.
    places: Vec<usize>,
}

/// The entries in a table of this depth.
fn cells(alphabet: usize, depth: usize) -> usize {
    alphabet.max(2).saturating_pow(depth.min(64) as u32 + 1)
}

impl Laws {
    fn learn(noisy: &[Symbol], m: usize, depth: usize, runner: &Runner) -> Result<Self> {
        let mut model = Ctw::new(m, depth)?;
        crate::predict::learn(&mut model, noisy, runner)?;
        let places: Vec<usize> = (0..=depth).map(|age| m.pow(age as u32)).collect();
        let (mut cells, mut law) = (with_room(places[depth] * m, "the laws")?, vec![0.0; m]);
        for context in 0..places[depth] {
            // The next `depth` symbols set the context and teach nothing.
            model.await_context();
            model.reserve(depth)?;
            places[..depth].iter().rev().for_each(|at| model.update((context / at % m) as Symbol));
            model.predict(&mut law);
            cells.extend(law.iter().map(|&prob| prob as f32));
            if context % 256 == 0 {
                runner.advance(0)?;
            }
        }
        Ok(Self { alphabet: m, cells, places })
    }

    /// The word that ends at each step of `noisy` after the first `depth`.
    fn words(&self, noisy: &[Symbol]) -> Vec<usize> {
        let depth = self.places.len() - 1;
        let mut context = 0;
        let words = noisy.iter().enumerate().map(|(step, &symbol)| {
            let word = context * self.alphabet + symbol as usize;
            let oldest = step.checked_sub(depth).map_or(0, |step| noisy[step] as usize);
            context = word - oldest * self.places[depth];
            word
        });
        words.collect::<Vec<_>>().split_off(depth.min(noisy.len()))
    }

    /// Writes, up to a factor, the law of a symbol that was `seen`, from the `words` that hold it.
    /// In the first of them its age is `youngest`.
    #[inline]
    fn given_the_rest(&self, seen: Symbol, words: &[usize], youngest: usize, law: &mut [f64]) {
        for (symbol, prob) in law.iter_mut().enumerate() {
            let change = symbol.wrapping_sub(seen as usize);
            let chance = |(word, place): (&usize, &usize)| {
                f64::from(self.cells[word.wrapping_add(change.wrapping_mul(*place))])
            };
            *prob = words.iter().zip(&self.places[youngest..]).map(chance).product();
        }
    }
}

/// The action of least expected loss at each step, given the whole noisy sequence.
///
/// Contexts reach up to `depth` steps to each side, and the data choose how much of that to use.
/// The default is 12 for two symbols, 6 for four, and less for large alphabets or short inputs.
pub fn denoise(
    noisy: &(impl Sequence + ?Sized),
    channel: &Channel,
    depth: Option<usize>,
    runner: &Runner,
) -> Result<Vec<Symbol>> {
    let (m, len) = (channel.alphabet(), noisy.len());
    let deepest = |most: usize| (1..).take_while(|&depth| cells(m, depth) <= most).count();
    let affordable = deepest(MOST_CELLS.min(len.saturating_mul(CELLS_PER_STEP)));
    let depth = depth.unwrap_or(default_depth(m).min(affordable).min(len / 4));
    let most = deepest(MOST_CELLS);
    ensure!(depth <= most, Limit, "with {m} symbols the depth may be {most}, not {depth}");
    let noisy = read_all(noisy, m, Gaps::Refuse, runner)?;
    let laws = Laws::learn(&noisy, m, depth, runner)?;

    let (mut actions, stride) = (zeroed(len, "the result")?, BLOCK / m * 4);
    runner.begin(len);
    runner.map(actions.chunks_mut(stride).enumerate(), |(chunk, actions)| {
        // The first word ends at step `first`.
        let (start, first) = (chunk * stride, depth.max(chunk * stride));
        let words = laws.words(&noisy[first - depth..len.min(start + stride + depth)]);
        let (mut law, mut decider) = (vec![0.0; m], channel.decider());
        for (step, action) in (start..).zip(&mut *actions) {
            let (words, youngest) =
                (&words[step.saturating_sub(first)..], first.saturating_sub(step));
            laws.given_the_rest(noisy[step], words, youngest, &mut law);
            *action = decider.decide(&law, noisy[step]);
        }
        runner.advance(actions.len())
    })?;
    Ok(actions)
}
