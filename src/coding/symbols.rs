//! Arithmetic coding of symbols with any predictor.
//!
//! A code is a varint, 16 bits of the symbols' CRC-32, the range coder's bytes, and 16 bits of the
//! CRC-32 of all that. The varint's low two bits are the version, and the rest count the symbols.

use std::num::NonZeroU64;

use constriction::stream::model::{DecoderModel, EntropyModel};
use constriction::stream::queue::{RangeDecoder, RangeEncoder};
use constriction::stream::{Code, Decode, Encode};
use crc32fast::Hasher;

use super::range::{Share, Words};
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};
use crate::predict::{Dirichlet, Predictor};
use crate::symbols::{BLOCK, Gaps, Sequence, Symbol, check_alphabet, for_each_block};

const VERSION: u64 = 1;
/// The version of a code whose model starts with a short context. Version 1 awaited a whole one.
const SHORT_CONTEXT_VERSION: u64 = 2;
const VERSIONS: u64 = 4;
/// Rounding a law costs a symbol at most `alphabet / 2^36` nats, and rounding the range `2^-28`.
const PRECISION: usize = 36;

type SymbolEncoder = RangeEncoder<u64, u128>;

/// A law rounded to whole shares, none of them empty.
struct Rounded<'a> {
    probs: &'a [f64],
    scale: f64,
}

impl<'a> Rounded<'a> {
    #[inline]
    fn new(probs: &'a [f64]) -> Result<Self> {
        let total: f64 = probs.iter().sum();
        ensure!(
            (0.5..2.0).contains(&total) && probs.iter().all(|&prob| prob >= 0.0),
            "the predictor gave a law that is negative somewhere or does not sum to 1"
        );
        Ok(Self { probs, scale: ((1u64 << PRECISION) - probs.len() as u64 - 1) as f64 / total })
    }

    /// The first symbol whose share passes `test`, or else the last, which takes what is left.
    #[inline]
    fn find(&self, test: impl Fn(Symbol, u64) -> bool) -> (Symbol, Share<u64>) {
        let (last, mut start) = (self.probs.len() - 1, 0);
        for (symbol, prob) in (0..).zip(&self.probs[..last]) {
            let width = (prob * self.scale) as i64 as u64 + 1;
            if test(symbol, start + width) {
                return (symbol, Share { start, width });
            }
            start += width;
        }
        (last as Symbol, Share { start, width: (1 << PRECISION) - start })
    }
}

impl EntropyModel<PRECISION> for Rounded<'_> {
    type Symbol = Symbol;
    type Probability = u64;
}

impl DecoderModel<PRECISION> for Rounded<'_> {
    #[inline]
    fn quantile_function(&self, quantile: u64) -> (Symbol, u64, NonZeroU64) {
        let (symbol, share) = self.find(|_, end| quantile < end);
        (symbol, share.start, NonZeroU64::new(share.width).unwrap_or(NonZeroU64::MIN))
    }
}

/// The laws of the symbols that a model takes as context only: an even mixture of the uniform law
/// and one that expects repeats, so at most a bit worse than the better of them.
struct Opening {
    left: usize,
    repeats: Dirichlet,
    /// The posterior weight of `repeats`.
    weight: f64,
}

impl Opening {
    fn of(model: &(impl Predictor + ?Sized)) -> Result<Self> {
        let repeats = Dirichlet::symmetric(model.alphabet(), 1.0 / model.alphabet() as f64)?;
        Ok(Self { left: model.unscored(), repeats, weight: 0.5 })
    }

    /// Replaces the model's law, while the opening lasts.
    #[inline]
    fn predict(&self, probs: &mut [f64]) {
        if self.left > 0 {
            self.repeats.predict(probs);
            let uniform = self.uniform_share(probs);
            probs.iter_mut().for_each(|prob| *prob = self.weight * *prob + uniform);
        }
    }

    fn uniform_share(&self, probs: &[f64]) -> f64 {
        (1.0 - self.weight) / probs.len() as f64
    }

    /// Learns a symbol, whose law was `probs`.
    #[inline]
    fn update(&mut self, symbol: Symbol, probs: &[f64]) {
        if self.left > 0 {
            let weight = 1.0 - self.uniform_share(probs) / probs[symbol as usize];
            // Neither law may be rounded out of the mixture.
            self.weight = weight.clamp(1e-12, 1.0 - 1e-12);
            self.repeats.update(symbol);
            self.left -= 1;
        }
    }
}

fn short_sum(sum: u32) -> [u8; 2] {
    (sum as u16).to_le_bytes()
}

/// Steps between reports of progress, so that their laws stay in the cache.
fn stride(alphabet: usize) -> Result<usize> {
    check_alphabet(alphabet)?;
    Ok((BLOCK / alphabet).max(1))
}

fn hash_symbols(sum: &mut Hasher, symbols: &[Symbol]) {
    sum.update(&symbols.iter().flat_map(|symbol| symbol.to_le_bytes()).collect::<Vec<_>>());
}

/// The encoder's words as bytes, rounded up within the final range to as few bytes as will do.
fn shortest_bytes(encoder: SymbolEncoder) -> Vec<u8> {
    let spare = (encoder.state().range().ilog2() as usize - 64) / 8;
    let mut words = Vec::from(encoder);
    // A narrow range is sealed with a zero word, which the decoder supplies anyway.
    words.pop_if(|word| spare == 0 && *word == 0);
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u64::to_be_bytes).collect();
    let mut carry = bytes.drain(bytes.len().saturating_sub(spare)..).any(|byte| byte != 0);
    for byte in bytes.iter_mut().rev() {
        (*byte, carry) = byte.overflowing_add(carry.into());
        if !carry {
            break;
        }
    }
    bytes
}

/// Codes `symbols` as `model` learns them, in its code length plus five to ten bytes. Symbols that
/// are context only cost up to `log2(alphabet)` bits each, and less if they repeat.
///
/// ```
/// use prequential::{Runner, coding, predict::Ctw};
///
/// let symbols = [0, 1, 1].repeat(1000);
/// let code = coding::encode(&mut Ctw::new(2, 4)?, &symbols, &Runner::default())?;
/// assert!(code.len() < 16);
/// assert_eq!(coding::decode(&mut Ctw::new(2, 4)?, &code, &Runner::default())?, symbols);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn encode(
    model: &mut (impl Predictor + ?Sized),
    symbols: &(impl Sequence + ?Sized),
    runner: &Runner,
) -> Result<Vec<u8>> {
    let m = model.alphabet();
    let stride = stride(m)?;
    let mut laws = vec![0.0; stride.min(symbols.len()) * m];
    let (mut encoder, mut sum) = (SymbolEncoder::new(), Hasher::new());
    let version = if model.has_short_context() { SHORT_CONTEXT_VERSION } else { VERSION };
    let mut opening = Opening::of(model)?;
    runner.begin(symbols.len());
    for_each_block(symbols, m, Gaps::Refuse, runner, |block| {
        hash_symbols(&mut sum, block);
        for symbols in block.chunks(stride) {
            model.reserve(symbols.len())?;
            model.step_all(symbols, &mut laws[..symbols.len() * m]);
            for (&symbol, probs) in symbols.iter().zip(laws.chunks_exact_mut(m)) {
                opening.predict(probs);
                opening.update(symbol, probs);
                let (_, share) = Rounded::new(probs)?.find(|found, _| found == symbol);
                Encode::<PRECISION>::encode_symbol(&mut encoder, (), share)
                    .expect("no share is empty");
            }
            runner.advance(0)?;
        }
        Ok(())
    })?;
    let header: Header = (symbols.len() as u64 * VERSIONS + version, short_sum(sum.finalize()));
    let mut code = postcard::to_stdvec(&header).expect("numbers can be written to a vector");
    code.extend(shortest_bytes(encoder));
    code.extend(short_sum(crc32fast::hash(&code)));
    Ok(code)
}

type Header = (u64, [u8; 2]);

/// Restores what [`encode`] wrote. `model` must be as the encoder's was at the start.
///
/// Fails with [`Error::Format`] if the code is damaged or the model differs.
pub fn decode(
    model: &mut (impl Predictor + ?Sized),
    code: &[u8],
    runner: &Runner,
) -> Result<Vec<Symbol>> {
    let ((first, expected), body): (Header, _) = code
        .split_last_chunk()
        .filter(|(body, sum)| short_sum(crc32fast::hash(body)) == **sum)
        .and_then(|(body, _)| postcard::take_from_bytes(body).ok())
        .ok_or(Error::Format("this is no code of symbols, or it is truncated or altered".into()))?;
    let (len, version) = (first / VERSIONS, first % VERSIONS);
    let is_known = [VERSION, SHORT_CONTEXT_VERSION].contains(&version);
    ensure!(is_known, Format, "the code has version {version}; upgrade prequential");
    if version == VERSION && model.has_short_context() {
        model.await_context();
    }
    let mismatch =
        || Error::Format("the code was made with another model; pass one in the same state".into());

    let len = usize::try_from(len).unwrap_or(usize::MAX);
    let mut symbols = with_room(len, "the sequence that the code claims to hold")?;
    let stride = stride(model.alphabet())?;
    let (mut probs, mut sum) = (vec![0.0; model.alphabet()], Hasher::new());
    let mut decoder =
        RangeDecoder::<u64, u128, _>::with_backend(Words::new(body)).map_err(|()| mismatch())?;
    let mut opening = Opening::of(model)?;
    runner.begin(len);
    for start in (0..len).step_by(stride) {
        let steps = stride.min(len - start);
        model.reserve(steps)?;
        for _ in 0..steps {
            model.predict(&mut probs);
            opening.predict(&mut probs);
            let symbol = decoder.decode_symbol(Rounded::new(&probs)?).map_err(|_| mismatch())?;
            model.update(symbol);
            opening.update(symbol, &probs);
            symbols.push(symbol);
        }
        hash_symbols(&mut sum, &symbols[start..]);
        runner.advance(steps)?;
    }
    if short_sum(sum.finalize()) == expected { Ok(symbols) } else { Err(mismatch()) }
}
