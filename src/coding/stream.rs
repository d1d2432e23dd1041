//! Compressing and restoring bytes, a few independent blocks at a time.

use std::io::{self, ErrorKind, Read, Write};
use std::iter::{from_fn, once};

use super::frames::{BLOCK_LEN, Frame, FrameReader, FrameWriter, read_up_to};
use crate::Runner;
use crate::error::{Error, Result, with_room};

/// Bounds memory on a machine with many cores.
const MOST_AT_ONCE: usize = 16;

/// Applies `work` to a few items at a time, and hands the results to `emit` in order.
fn in_batches<I: Send, O: Send>(
    items: impl Iterator<Item = Result<I>>,
    runner: &Runner,
    work: impl Fn(I) -> Result<O> + Sync,
    mut emit: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    let mut items = items.peekable();
    while let Some(first) = items.next() {
        // Counting the cores takes longer than compressing a short text.
        let more = items.peek().map_or(0, |_| runner.threads().min(MOST_AT_ONCE) - 1);
        let batch: Vec<I> = once(first).chain(items.by_ref().take(more)).collect::<Result<_>>()?;
        runner.map(batch, &work)?.into_iter().try_for_each(&mut emit)?;
    }
    Ok(())
}

/// Compresses all of `input` in bounded memory. To show progress, call [`Runner::begin`] with its
/// length first.
pub fn compress_stream(mut input: impl Read, output: impl Write, runner: &Runner) -> Result<()> {
    let mut writer = FrameWriter::new(output)?;
    let mut ended = false;
    let blocks = from_fn(|| {
        let block = (!ended).then(|| read_up_to(&mut input, BLOCK_LEN))?;
        ended = block.as_ref().map_or(true, |block| block.len() < BLOCK_LEN);
        Some(block.map(|block| (block, ended)))
    });
    let pack = |(block, is_last)| Frame::pack(block, is_last, runner);
    in_batches(blocks, runner, pack, |frame| writer.write(&frame))
}

/// Restores what [`compress_stream`] wrote, in bounded memory. Each block is checked before it is
/// written; to find damage before any is, call [`verify`] first.
pub fn decompress_stream(input: impl Read, mut output: impl Write, runner: &Runner) -> Result<()> {
    let write = |block: Vec<u8>| Ok(output.write_all(&block)?);
    in_batches(FrameReader::new(input)?, runner, |frame| frame.unpack(runner), write)?;
    Ok(output.flush()?)
}

/// Checks the stored bytes as fast as they can be read, and returns the original's length.
///
/// Fails with [`Error::Format`] if they are truncated, altered, foreign or from a later release.
pub fn verify(input: impl Read, runner: &Runner) -> Result<u64> {
    FrameReader::new(input)?.map(|frame| runner.advance(0).and(Ok(frame?.len as u64))).sum()
}

/// Compresses `data`. The result is at most 21 bytes longer, plus 16 for every 4 MiB.
pub fn compress(data: &[u8], runner: &Runner) -> Result<Vec<u8>> {
    runner.begin(data.len());
    collect(Vec::new(), |output| compress_stream(data, output, runner))
}

/// Restores what [`compress`] wrote, or fails as [`verify`] does.
pub fn decompress(packed: &[u8], runner: &Runner) -> Result<Vec<u8>> {
    let len = usize::try_from(verify(packed, runner)?).unwrap_or(usize::MAX);
    runner.begin(len);
    collect(with_room(len, "the original")?, |output| decompress_stream(packed, output, runner))
}

/// A vector that fails, where an ordinary one would abort, when memory runs out.
struct Growing(Vec<u8>);

impl Write for Growing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn collect(room: Vec<u8>, fill: impl FnOnce(&mut Growing) -> Result<()>) -> Result<Vec<u8>> {
    let mut output = Growing(room);
    match fill(&mut output) {
        Err(Error::Io(error)) if error.kind() == ErrorKind::OutOfMemory => {
            Err(Error::Limit("the result does not fit in memory; write it to a file".into()))
        }
        outcome => outcome.map(|()| output.0),
    }
}
