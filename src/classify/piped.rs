//! Reading a pipe that may stay silent for ever, without losing the power to stop.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const CHUNK: usize = 1 << 16;
const PATIENCE: Duration = Duration::from_millis(50);

/// Bytes that another thread waits for. A read gives [`ErrorKind::Interrupted`] if none come soon.
///
/// A signal alone would not do: its handler may be one that restarts a blocked read.
pub(super) struct Piped {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Piped {
    /// The thread ends with the pipe, or at its first read after this is dropped.
    pub fn new<R: Read>(open: impl FnOnce() -> io::Result<R> + Send + 'static) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let forward = |mut pipe: R| {
                let mut buffer = vec![0; CHUNK];
                loop {
                    match pipe.read(&mut buffer) {
                        Ok(read)
                            if read > 0 && sender.send(Ok(buffer[..read].to_vec())).is_ok() => {}
                        Err(error) if error.kind() == ErrorKind::Interrupted => {}
                        ended => return ended,
                    }
                }
            };
            if let Err(error) = open().and_then(forward) {
                drop(sender.send(Err(error)));
            }
        })?;
        Ok(Self { chunks, chunk: Cursor::default() })
    }
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self.chunks.recv_timeout(PATIENCE) {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::Interrupted.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.chunk.read(buffer)
    }
}
