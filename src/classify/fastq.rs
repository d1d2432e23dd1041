//! FASTQ without the blank lines that editors and `cat` leave between and after its records.

use std::io::{self, BufRead, Cursor, Read};

/// Passes records on whole. A blank line within one is kept, since a read may be empty.
pub(super) struct Unspaced<R> {
    text: R,
    record: Cursor<Vec<u8>>,
}

impl<R> Unspaced<R> {
    pub fn new(text: R) -> Self {
        Self { text, record: Cursor::default() }
    }
}

impl<R: BufRead> Read for Unspaced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.record.fill_buf()?.is_empty() {
            self.record.set_position(0);
            self.record.get_mut().clear();
            skip_blanks(&mut self.text)?;
            for _ in 0..4 {
                self.text.read_until(b'\n', self.record.get_mut())?;
            }
            let record = self.record.get_ref().trim_ascii_end();
            if !record.contains(&b'\n') && record.contains(&b'\r') {
                return Err(io::Error::other(
                    "its lines end with CR alone; save it with LF or CRLF",
                ));
            }
        }
        self.record.read(buffer)
    }
}

/// Skips white space, and returns the next byte.
pub(super) fn skip_blanks(text: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        match text.fill_buf()?.first() {
            Some(byte) if byte.is_ascii_whitespace() => text.consume(1),
            next => return Ok(next.copied()),
        }
    }
}
