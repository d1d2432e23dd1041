//! Nucleotide text as codes, and codes as bases with their contexts.

use crate::error::{Error, Result, ensure, make_room};

/// The most bases that one sequence may have.
pub(crate) const MAX_BASES: usize = 20_000_000;
/// A query with fewer bases than this in whole contexts is not classified.
pub(super) const MIN_WORDS: usize = 10;
/// A base counts once this many known bases precede it.
pub(super) const SHALLOW: usize = 6;
/// The longest context.
pub(super) const DEEP: usize = 12;
/// The number of contexts of length [`SHALLOW`].
pub(super) const CONTEXTS: usize = 1 << (2 * SHALLOW);
/// Long loops check for an interruption after this many bases.
pub(super) const STRETCH: usize = 1 << 14;

/// The code of N and the other ambiguous letters. A, C, G and T are 0 to 3.
pub(super) const UNKNOWN: u8 = 4;
const DROPPED: u8 = 5;
const FOREIGN: u8 = 8;

const CODES: [u8; 256] = {
    let mut codes = [FOREIGN; 256];
    let mut byte = 0u8;
    while byte < 128 {
        codes[byte as usize] = match byte.to_ascii_uppercase() {
            b'A' => 0,
            b'C' => 1,
            b'G' => 2,
            b'T' | b'U' => 3,
            b'N' | b'R' | b'Y' | b'S' | b'W' | b'K' | b'M' | b'B' | b'D' | b'H' | b'V' => UNKNOWN,
            b'I' | b'X' | b'?' => UNKNOWN,
            b'-' | b'.' | b'~' | b' ' | b'\t' | b'\r' | b'\n' => DROPPED,
            _ => FOREIGN,
        };
        byte += 1;
    }
    codes
};

/// DNA or RNA sequences. Case, U for T, gaps and white space make no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sequences {
    codes: Vec<u8>,
    ends: Vec<usize>,
}

impl Sequences {
    /// Fails as [`Sequences::push`] does, naming the sequence by its place from 0.
    pub fn new(texts: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self> {
        let mut sequences = Self::default();
        for (place, text) in texts.into_iter().enumerate() {
            sequences.push(text.as_ref(), format_args!("sequence {place}"))?;
        }
        Ok(sequences)
    }

    /// Adds a sequence, which errors call `name`. Fails on a letter that is no nucleotide code,
    /// and past 20 million bases.
    pub fn push(&mut self, text: &[u8], name: impl std::fmt::Display) -> Result<()> {
        let start = self.codes.len();
        let outcome = text.chunks(STRETCH).try_for_each(|piece| {
            self.encode(piece, &name)?;
            ensure!(
                self.codes.len() - start <= MAX_BASES,
                Limit,
                "{name} has more than {MAX_BASES} bases; split it"
            );
            Ok(())
        });
        match outcome {
            Ok(()) => self.ends.push(self.codes.len()),
            Err(_) => self.codes.truncate(start),
        }
        outcome
    }

    fn encode(&mut self, text: &[u8], name: &impl std::fmt::Display) -> Result<()> {
        let mut end = self.codes.len();
        make_room(&mut self.codes, text.len(), "the sequences need more memory than is available")?;
        self.codes.resize(end + text.len(), 0);
        let mut seen = 0;
        for &letter in text {
            let code = CODES[letter as usize];
            self.codes[end] = code;
            end += usize::from(code < DROPPED);
            seen |= code;
        }
        self.codes.truncate(end);
        if seen < FOREIGN {
            return Ok(());
        }
        let foreign = text.iter().find(|&&letter| CODES[letter as usize] == FOREIGN);
        Err(Error::Input(format!(
            "{name} holds '{}', which is not a nucleotide code; only DNA and RNA can be classified",
            foreign.unwrap_or(&0).escape_ascii()
        )))
    }

    pub(super) fn push_codes(&mut self, codes: &[u8]) {
        self.codes.extend(codes);
        self.ends.push(self.codes.len());
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The number of bases in all the sequences.
    pub fn bases(&self) -> usize {
        self.codes.len()
    }

    pub(super) fn get(&self, place: usize) -> &[u8] {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.codes[start..self.ends[place]]
    }
}

pub(super) fn reverse_complement(codes: &[u8]) -> impl Iterator<Item = u8> {
    codes.iter().rev().map(|&code| if code == UNKNOWN { code } else { 3 - code })
}

/// A base and what precedes it: 24 bits of context with the most recent base on top, how much of
/// that is known, and the base. Sorting words gathers every context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Word(u32);

impl Word {
    /// The whole context in the top bits, with zeros where it is unknown.
    #[inline(always)]
    pub fn key(self) -> u32 {
        self.0 & !0xff
    }

    #[inline(always)]
    pub fn context(self, depth: usize) -> usize {
        (u64::from(self.0) >> (32 - 2 * depth)) as usize
    }

    /// The length of the context, from [`SHALLOW`] to [`DEEP`].
    #[inline(always)]
    pub fn known(self) -> usize {
        (self.0 >> 2 & 15) as usize
    }

    #[inline(always)]
    pub fn base(self) -> usize {
        (self.0 & 3) as usize
    }
}

/// The bases that count, in order. An unknown base restarts the context.
#[inline(always)]
pub(super) fn words(codes: &[u8]) -> impl Iterator<Item = Word> {
    let (mut past, mut known) = (0u32, 0u32);
    codes.iter().filter_map(move |&code| {
        if code == UNKNOWN {
            (past, known) = (0, 0);
            return None;
        }
        let word = Word(past & !0xff | known.min(DEEP as u32) << 2 | u32::from(code));
        past = past >> 2 | u32::from(code) << 30;
        known += 1;
        (known > SHALLOW as u32).then_some(word)
    })
}

/// How often each base followed each context of length [`SHALLOW`].
pub(super) fn count_shallow(members: &[&[u8]], runner: &crate::Runner) -> Result<Vec<[u32; 4]>> {
    let mut counts = vec![[0; 4]; CONTEXTS];
    for codes in members {
        words(codes).for_each(|word| counts[word.context(SHALLOW)][word.base()] += 1);
        runner.advance(codes.len())?;
    }
    Ok(counts)
}

/// The counts of several contexts together.
#[inline(always)]
pub(super) fn pooled(counts: impl IntoIterator<Item = [u32; 4]>) -> [u32; 4] {
    counts.into_iter().fold([0; 4], |sum, more| std::array::from_fn(|base| sum[base] + more[base]))
}
