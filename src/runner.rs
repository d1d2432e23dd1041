//! Threads, progress and interruption for long calls.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::error::{Error, Result, ensure, with_room};

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// The other threads mostly finish within this, sooner than a sleeping one would wake.
const STAY_AWAKE: Duration = Duration::from_micros(200);
const MAX_THREADS: usize = 4096;

// Asking for the current thread each time would take two atomic operations.
thread_local!(static THREAD: ThreadId = thread::current().id());

type Watcher<'a> = Box<dyn FnMut(u64, u64) -> bool + Send + 'a>;

/// How a long call runs: on how many threads, and who may watch and stop it.
///
/// Threads live only as long as the call, so a forked child can use the crate, and the calling
/// thread works too, so the watcher can handle its signals. Results never depend on the runner.
///
/// ```
/// let squares = prequential::Runner::with_threads(2)?.map(0..4, |i| Ok(i * i))?;
/// assert_eq!(squares, [0, 1, 4, 9]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Default)]
pub struct Runner<'a> {
    /// Counting the cores reads files, so it is done once, and only if needed.
    threads: OnceLock<usize>,
    watch: Option<(ThreadId, Mutex<(Instant, Watcher<'a>)>)>,
    stopped: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl<'a> Runner<'a> {
    /// A runner on this many threads. [`Runner::default`] uses every core.
    pub fn with_threads(threads: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_THREADS).contains(&threads),
            "threads must be from 1 to {MAX_THREADS}, not {threads}; leave it out to use every core"
        );
        Ok(Self { threads: threads.into(), ..Self::default() })
    }

    /// Calls `watcher(done, total)` on this thread about 20 times a second. When it returns
    /// `false`, the call ends with [`Error::Interrupted`].
    pub fn watched(mut self, watcher: impl FnMut(u64, u64) -> bool + Send + 'a) -> Self {
        self.watch =
            Some((thread::current().id(), Mutex::new((Instant::now(), Box::new(watcher)))));
        self
    }

    /// A runner for one item of this one's work: it has one thread, reports no progress, and stops
    /// when this one does.
    pub(crate) fn part(&self) -> Runner<'_> {
        Runner { threads: 1.into(), ..Runner::default() }.watched(|_, _| self.advance(0).is_ok())
    }

    /// The number of threads that [`Runner::map`] may use.
    pub fn threads(&self) -> usize {
        *self.threads.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
    }

    /// Starts a stage of `total` units of work.
    pub fn begin(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total as u64, Relaxed);
    }

    /// Records `units` of finished work, and fails if the call should stop.
    ///
    /// It reads the clock, so call it once a block, not once a symbol.
    pub fn advance(&self, units: usize) -> Result<()> {
        if units > 0 {
            self.done.fetch_add(units as u64, Relaxed);
        }
        if let Some((owner, watch)) = &self.watch
            && *owner == THREAD.with(|id| *id)
            && let Ok((last, watcher)) = watch.lock().as_deref_mut()
            // Tests ask every time, so that where they stop does not depend on the clock.
            && (cfg!(test) || last.elapsed() >= WATCH_EVERY)
        {
            if !watcher(self.done.load(Relaxed), self.total.load(Relaxed)) {
                self.stopped.store(true, Relaxed);
            }
            *last = Instant::now();
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Applies `work` to each item in parallel. Results, and the first error, are in item order.
    pub fn map<I, T>(&self, items: I, work: impl Fn(I::Item) -> Result<T> + Sync) -> Result<Vec<T>>
    where
        I: IntoIterator<IntoIter: Send>,
        T: Send,
    {
        self.map_with(items, || (), |(), item| work(item))
    }

    /// Like [`Runner::map`], with one `scratch()` value per thread.
    pub fn map_with<I, S, T>(
        &self,
        items: I,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<T> + Sync,
    ) -> Result<Vec<T>>
    where
        I: IntoIterator<IntoIter: Send>,
        T: Send,
    {
        let items = items.into_iter();
        let threads = match items.size_hint().1 {
            Some(0 | 1) => 1,
            most => self.threads().min(most.unwrap_or(usize::MAX)),
        };
        let queue = Mutex::new(items.enumerate());
        let failed = AtomicBool::new(false);
        let next = || queue.lock().ok()?.next();
        let drain = || {
            let mut scratch = scratch();
            let mut results = Vec::new();
            while !failed.load(Relaxed)
                && let Some((index, item)) = next()
            {
                let result = self.advance(0).and_then(|()| work(&mut scratch, item));
                failed.fetch_or(result.is_err(), Relaxed);
                results.push((index, result));
            }
            results
        };
        let mut results = self.on_threads(threads, &drain);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// `len` copies of `value`, or [`Error::Limit`]. For a large table that will all be written,
    /// this is faster than leaving the system to supply zeros a small page at a time.
    pub(crate) fn filled<T>(&self, value: T, len: usize, what: &str) -> Result<Vec<T>>
    where
        T: Copy + Send + Sync,
    {
        const BYTES_AT_ONCE: usize = 8 << 20;
        let mut items = with_room(len, what)?;
        let parts = items.spare_capacity_mut()[..len].chunks_mut(BYTES_AT_ONCE / size_of::<T>());
        self.map(parts, |part| {
            part.fill(MaybeUninit::new(value));
            Ok(())
        })?;
        // SAFETY: `map` succeeds only if every part was written.
        unsafe { items.set_len(len) };
        Ok(items)
    }

    fn on_threads<T: Send>(&self, threads: usize, drain: &(dyn Fn() -> Vec<T> + Sync)) -> Vec<T> {
        thread::scope(|scope| {
            let (sender, receiver) = channel();
            for _ in 1..threads {
                let sender = sender.clone();
                // If the system refuses a thread, the others take its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || sender.send(drain()));
            }
            drop(sender);
            let mut results = drain();
            let finished = Instant::now();
            loop {
                let is_soon = threads > 1 && finished.elapsed() < STAY_AWAKE;
                match receiver.recv_timeout(if is_soon { Duration::ZERO } else { WATCH_EVERY }) {
                    Ok(more) => results.extend(more),
                    Err(RecvTimeoutError::Timeout) if is_soon => thread::yield_now(),
                    // Keep watching; the other threads see a stop at their next `advance`.
                    Err(RecvTimeoutError::Timeout) => drop(self.advance(0)),
                    Err(RecvTimeoutError::Disconnected) => return results,
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_error_in_item_order_wins() {
        let result = Runner::with_threads(4).unwrap().map(0..1000, |i| {
            ensure!(i < 500, "item {i}");
            Ok(i)
        });
        assert_eq!(result.unwrap_err().to_string(), "item 500");
    }

    #[test]
    fn a_watcher_stops_endless_work() {
        let runner = Runner::with_threads(2).unwrap().watched(|_, _| false);
        assert!(matches!(runner.map(0u64.., |_| Ok(())), Err(Error::Interrupted)));
    }
}
