//! The container: a header, then one checksummed frame for each block. `docs/compression.md` gives
//! the layout.

use std::io::{Read, Write};

use crc32fast::Hasher;

use super::bytes;
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};

/// The most bytes in a block, and the number in every block but the last.
pub const BLOCK_LEN: usize = 4 << 20;
const MAGIC: &[u8] = b"\x89PQZ";
const VERSION: u8 = 1;
/// Marks the length of the last block.
const LAST: u32 = 1 << 31;

/// A block as it is stored.
pub struct Frame {
    pub len: usize,
    pub is_last: bool,
    block_sum: u32,
    /// The block's code if that is shorter, and otherwise the block.
    payload: Vec<u8>,
}

impl Frame {
    pub fn pack(block: Vec<u8>, is_last: bool, runner: &Runner) -> Result<Self> {
        let (len, block_sum) = (block.len(), crc32fast::hash(&block));
        let code = bytes::encode(&block, runner)?;
        Ok(Self { len, is_last, block_sum, payload: if code.len() < len { code } else { block } })
    }

    pub fn unpack(self, runner: &Runner) -> Result<Vec<u8>> {
        let block = if self.payload.len() == self.len {
            runner.advance(self.len)?;
            Some(self.payload)
        } else {
            bytes::decode(&self.payload, self.len, runner)?
        };
        block.filter(|block| crc32fast::hash(block) == self.block_sum).ok_or_else(altered)
    }
}

fn altered() -> Error {
    Error::Format("the compressed data has been altered: a checksum does not match".into())
}

/// Up to `len` bytes: fewer only at the end of the input.
pub fn read_up_to(input: &mut impl Read, len: usize) -> Result<Vec<u8>> {
    let mut bytes = with_room(len.min(1 << 13), "a block")?;
    input.take(len as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Each frame ends with the checksum of all that precedes it, earlier checksums aside, so frames
/// cannot be dropped, repeated or reordered unnoticed.
pub struct FrameWriter<W> {
    output: W,
    sum: Hasher,
}

impl<W: Write> FrameWriter<W> {
    pub fn new(output: W) -> Result<Self> {
        let mut writer = Self { output, sum: Hasher::new() };
        writer.put(&[MAGIC, &[VERSION]].concat())?;
        Ok(writer)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.sum.update(bytes);
        Ok(self.output.write_all(bytes)?)
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let len = frame.len as u32 | if frame.is_last { LAST } else { 0 };
        let fields = [len, frame.payload.len() as u32, frame.block_sum];
        self.put(fields.map(u32::to_le_bytes).as_flattened())?;
        self.put(&frame.payload)?;
        self.output.write_all(&self.sum.clone().finalize().to_le_bytes())?;
        Ok(self.output.flush()?)
    }
}

/// Yields frames whose stored bytes are intact, and stops after the last.
pub struct FrameReader<R> {
    input: R,
    sum: Hasher,
    ended: bool,
}

impl<R: Read> FrameReader<R> {
    pub fn new(mut input: R) -> Result<Self> {
        let magic = read_up_to(&mut input, MAGIC.len())?;
        ensure!(!magic.is_empty(), Format, "the input is empty, which compressed data never is");
        ensure!(MAGIC.starts_with(&magic), Format, "this was not compressed by prequential");
        let mut reader = Self { input, sum: Hasher::new(), ended: false };
        reader.sum.update(MAGIC);
        let version = reader.summed(1)?[0];
        ensure!(
            version == VERSION,
            Format,
            "the compressed data has format version {version}: it is altered, or needs a later \
             release of prequential"
        );
        Ok(reader)
    }

    fn exactly(&mut self, len: usize) -> Result<Vec<u8>> {
        let bytes = read_up_to(&mut self.input, len)?;
        ensure!(bytes.len() == len, Format, "the compressed data is truncated: it ends too soon");
        Ok(bytes)
    }

    fn summed(&mut self, len: usize) -> Result<Vec<u8>> {
        self.exactly(len).inspect(|bytes| self.sum.update(bytes))
    }

    fn frame(&mut self) -> Result<Frame> {
        let fields = self.summed(12)?;
        let field = |index: usize| u32::from_le_bytes(fields.as_chunks().0[index]);
        let (len, is_last) = ((field(0) & !LAST) as usize, field(0) & LAST != 0);
        let stored = field(1) as usize;
        ensure!(
            (len == BLOCK_LEN || is_last && len < BLOCK_LEN) && stored <= len,
            Format,
            "the compressed data has been altered: it claims an impossible size, {len} bytes \
             stored in {stored}"
        );
        let payload = self.summed(stored)?;
        if self.exactly(4)? != self.sum.clone().finalize().to_le_bytes() {
            return Err(altered());
        }
        ensure!(
            !is_last || read_up_to(&mut self.input, 1)?.is_empty(),
            Format,
            "the compressed data has been altered: other bytes follow its end"
        );
        Ok(Frame { len, is_last, block_sum: field(2), payload })
    }
}

impl<R: Read> Iterator for FrameReader<R> {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = (!self.ended).then(|| self.frame())?;
        self.ended = frame.as_ref().map_or(true, |frame| frame.is_last);
        Some(frame)
    }
}
