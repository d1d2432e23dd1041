//! The Hayashi–Yoshida covariance of two streams, as the source is shifted later in time.
//!
//! It sums the products of moves whose windows overlap. As the shift grows, it changes only when a
//! source's tick passes a target's, so one pass over nearby ticks gives the whole curve.

use super::stream::TickStream;
use crate::{Result, Runner};

/// The target's ticks are cut into at most so many blocks.
const BLOCKS: usize = 64;

/// Evenly spaced shifts, in microseconds.
#[derive(Clone, Copy, Debug)]
pub struct Shifts {
    pub first: f64,
    pub step: f64,
    pub count: usize,
}

impl Shifts {
    pub fn at(&self, place: f64) -> f64 {
        self.first + place * self.step
    }
}

/// For each block, the mean covariance within half a step of each shift.
pub struct Correlogram(pub Vec<Vec<f64>>);

impl Correlogram {
    pub fn new(
        (source, target): (&TickStream, &TickStream),
        shifts: Shifts,
        runner: &Runner,
    ) -> Result<Self> {
        let [source, target] = [source, target].map(|own| thinned(own, shifts.step as i64));
        let (start, per_step) = (shifts.at(-0.5), 1.0 / shifts.step);
        let [least, most] = [start, shifts.at(shifts.count as f64 - 0.5)].map(|x| x.ceil() as i64);
        // The source's ticks from `far` to `near` lie between `least` and `most` before a target's.
        let (mut far, mut near, mut level, mut level_at_open) = (0, 0, 0.0, 0.0);
        let block = |ticks: &[Tick]| {
            let (mut covariance, mut jumps) = (0.0, vec![[0.0; 2]; shifts.count]);
            for tick in ticks {
                while source.get(far).is_some_and(|other| tick.time - other.time >= most) {
                    far += 1;
                }
                while source.get(near).is_some_and(|other| tick.time - other.time >= least) {
                    (level, near) = (level + source[near].closed, near + 1);
                }
                let unfinished = source.get(near).map_or(0.0, |other| other.closed);
                covariance += tick.closed * (level + unfinished - level_at_open);
                level_at_open = level;
                for other in source.get(far..near).unwrap_or_default() {
                    let place = ((tick.time - other.time) as f64 - start) * per_step;
                    let jump = tick.opened * other.closed - tick.closed * other.opened;
                    let sums = &mut jumps[(place as u32 as usize).min(shifts.count - 1)];
                    *sums = [sums[0] + jump, sums[1] + jump * place];
                }
            }
            let means = (1..).zip(jumps).map(|(end, [jump, moment])| {
                let mean = covariance + jump * f64::from(end) - moment;
                covariance += jump;
                mean
            });
            runner.advance(0).map(|()| means.collect())
        };
        let blocks = target.chunks(target.len().div_ceil(BLOCKS).max(1));
        blocks.map(block).collect::<Result<_>>().map(Self)
    }

    /// The sum over blocks of what `value` makes of each one's curve, and its error.
    pub fn total(&self, value: impl Fn(&[f64]) -> f64) -> (f64, f64) {
        let add = |(sum, squares), x: f64| (sum + x, squares + x * x);
        let (sum, squares) = self.0.iter().map(|curve| value(curve)).fold((0.0, 0.0), add);
        let blocks = self.0.len().max(2) as f64;
        (sum, ((blocks * squares - sum * sum).max(0.0) / (blocks - 1.0)).sqrt())
    }
}

/// A tick, with the moves that it closes and opens.
struct Tick {
    time: i64,
    closed: f64,
    opened: f64,
}

/// The last tick in each `cell` of time, and those that open sessions. The rest would only add
/// detail between the shifts, at a cost that grows with the square of their rate.
fn thinned(stream: &TickStream, cell: i64) -> Vec<Tick> {
    let (cell, mut ticks) = (cell.max(1), Vec::<Tick>::with_capacity(stream.times.len()));
    let (mut cell_end, mut closed) = (i64::MIN, 0.0);
    for (i, (&time, &step)) in stream.times.iter().zip(&stream.moves).enumerate() {
        if time >= cell_end {
            cell_end = (time.div_euclid(cell) + 1) * cell;
        }
        closed += f64::from(step);
        if step == 0 || stream.times.get(i + 1).is_none_or(|&next| next >= cell_end) {
            if let Some(last) = ticks.last_mut() {
                last.opened = closed;
            }
            ticks.push(Tick { time, closed: std::mem::take(&mut closed), opened: 0.0 });
        }
    }
    ticks
}
