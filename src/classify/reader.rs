//! FASTA and FASTQ, plain or gzipped, a batch at a time.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::bufread::MultiGzDecoder;
use needletail::FastxReader;
use needletail::parser::{FastaReader, FastqReader};

use super::fastq::{Unspaced, skip_blanks};
use super::piped::Piped;
use super::sequences::{MAX_BASES, Sequences};
use crate::Runner;
use crate::error::{Error, Result, ensure};

/// The most bytes in a record or line: room for the longest sequence, its qualities and line ends.
const MAX_RECORD: usize = 3 * MAX_BASES;

type Text<'a> = BufReader<Box<dyn Read + Send + 'a>>;
/// [`Runner::advance`], without the runner's own lifetime.
type Advance<'a> = Arc<dyn Fn(usize) -> Result<()> + Send + Sync + 'a>;

/// Bytes to read, with a name for messages.
pub struct Source<'a> {
    name: String,
    bytes: Box<dyn Read + Send + 'a>,
    size: usize,
}

impl<'a> Source<'a> {
    /// Any stream of bytes.
    pub fn new(name: &str, bytes: impl Read + Send + 'a) -> Self {
        Self { name: name.to_owned(), bytes: Box::new(bytes), size: 0 }
    }

    /// A file, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        if name == "-" {
            return Ok(Self::new("standard input", Piped::new(|| Ok(io::stdin()))?));
        }
        ensure!(!path.is_dir(), "{name} is a folder; name a file");
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{name}: {error}"));
        if !path.metadata().map_err(named)?.is_file() {
            let path = path.to_owned();
            return Ok(Self::new(&name, Piped::new(|| File::open(path))?));
        }
        let file = File::open(path).map_err(named)?;
        Ok(Self { size: file.metadata()?.len() as usize, ..Self::new(&name, file) })
    }

    /// Starts a stage whose progress is the share of bytes read, and skips any byte order mark.
    pub(super) fn text(self, runner: &'a Runner) -> Result<(Origin<'a>, Text<'a>)> {
        runner.begin(self.size);
        let advance: Advance<'a> = Arc::new(|units| runner.advance(units));
        let origin = Origin { name: self.name, pending: Arc::default(), advance: advance.clone() };
        let open = || {
            let watched = Watched { bytes: self.bytes, advance: advance.clone(), pending: None };
            let (gzipped, bytes) = starts_with(watched, b"\x1f\x8b")?;
            let bytes = BufReader::new(bytes);
            let bytes: Box<dyn Read + Send> =
                if gzipped { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
            let watched = Watched { bytes, advance, pending: Some(origin.pending.clone()) };
            let (marked, text) = starts_with(watched, "\u{feff}".as_bytes())?;
            let mut text = Text::new(Box::new(text));
            text.read_exact(&mut [0; 3][..if marked { 3 } else { 0 }])?;
            io::Result::Ok(text)
        };
        let text = open().map_err(|error| origin.explain(error))?;
        Ok((origin, text))
    }
}

/// Whether `bytes` start with `prefix`, and all of them again.
fn starts_with<R: Read>(mut bytes: R, prefix: &[u8]) -> io::Result<(bool, impl Read + use<R>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(prefix.len() as u64).read_to_end(&mut start)?;
    Ok((start == prefix, io::Cursor::new(start).chain(bytes)))
}

/// Keeps reading interruptible. It counts bytes as progress, or text as `pending` in its record.
struct Watched<'a, R> {
    bytes: R,
    advance: Advance<'a>,
    pending: Option<Arc<AtomicUsize>>,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = loop {
            match self.bytes.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    (self.advance)(0).map_err(io::Error::other)?;
                }
                outcome => break outcome?,
            }
        };
        let progress = match &self.pending {
            Some(pending) if pending.fetch_add(read, Relaxed) + read > MAX_RECORD => {
                return Err(ErrorKind::OutOfMemory.into());
            }
            // A crash or a failed download leaves these, and a header would swallow them unseen.
            Some(_) if buffer[..read].contains(&0) => {
                return Err(io::Error::other("it holds NUL bytes, which text in UTF-8 never does"));
            }
            Some(_) => 0,
            None => read,
        };
        (self.advance)(progress).map_err(io::Error::other)?;
        Ok(read)
    }
}

/// What is needed to say why reading failed.
pub(super) struct Origin<'a> {
    pub name: String,
    pending: Arc<AtomicUsize>,
    advance: Advance<'a>,
}

impl Origin<'_> {
    pub fn end_record(&self) {
        self.pending.store(0, Relaxed);
    }

    pub fn explain(&self, cause: impl std::fmt::Display) -> Error {
        let name = &self.name;
        match (self.advance)(0) {
            Err(interrupted) => interrupted,
            Ok(()) if self.pending.load(Relaxed) > MAX_RECORD => Error::Limit(format!(
                "{name} has a record of more than {MAX_RECORD} bytes; split it"
            )),
            Ok(()) => Error::Input(format!("{name} is damaged or cut short: {cause}")),
        }
    }
}

/// Records read from a file.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Records {
    /// Each header line, without its `>` or `@`.
    pub headers: Vec<String>,
    /// Each record's sequence.
    pub sequences: Sequences,
}

/// The first word of a header.
pub(crate) fn record_id(header: &str) -> &str {
    header.split_ascii_whitespace().next().unwrap_or_default()
}

/// Reads FASTA or FASTQ.
pub struct Reader<'a> {
    pub(super) origin: Origin<'a>,
    parser: Box<dyn FastxReader + 'a>,
}

impl<'a> Reader<'a> {
    /// Fails unless the text is blank, or starts like FASTA or FASTQ.
    pub fn new(source: Source<'a>, runner: &'a Runner) -> Result<Self> {
        let (origin, mut text) = source.text(runner)?;
        let first = skip_blanks(&mut text).map_err(|error| origin.explain(error))?;
        let parser: Box<dyn FastxReader> = match first {
            // The parser takes a last record with no sequence only if a blank line follows it.
            Some(b'>') => Box::new(FastaReader::new(text.chain(&b"\n\n"[..]))),
            Some(b'@') | None => Box::new(FastqReader::new(Unspaced::new(text))),
            Some(byte) => {
                return Err(Error::Input(format!(
                    "{} starts with '{}', not '>' or '@'; it must be FASTA or FASTQ in UTF-8, \
                     plain or gzipped",
                    origin.name,
                    byte.escape_ascii()
                )));
            }
        };
        Ok(Self { origin, parser })
    }

    /// Adds about `bytes` of records to `records`. Returns false if there were none left.
    pub fn read(&mut self, records: &mut Records, bytes: usize) -> Result<bool> {
        /// What a record costs beyond its text, so that empty ones fill a batch too.
        const OVERHEAD: usize = 32;
        let mut taken = 0;
        while taken < bytes.max(1)
            && let Some(record) = self.parser.next()
        {
            let record = record.map_err(|error| self.origin.explain(error))?;
            self.origin.end_record();
            let (name, line) = (&self.origin.name, record.start_line_number());
            let Ok(header) = str::from_utf8(record.id()).map(str::trim) else {
                return Err(Error::Input(format!(
                    "{name}, line {line} is not UTF-8; save the file as UTF-8"
                )));
            };
            ensure!(
                !header.contains('\r'),
                "{name}, line {line} ends with CR alone; save the file with LF or CRLF"
            );
            let id = record_id(header);
            records
                .sequences
                .push(record.raw_seq(), format_args!("{name}, record {id:?} at line {line},"))?;
            records.headers.push(header.to_owned());
            taken += OVERHEAD + header.len() + record.raw_seq().len();
        }
        Ok(taken > 0)
    }
}
