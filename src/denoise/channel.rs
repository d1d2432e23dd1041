//! The noise, the loss, and the decision that they imply.

use faer::MatRef;
use faer::linalg::solvers::DenseSolveCore;

use crate::error::{Result, ensure};
use crate::stats::dot;
use crate::symbols::Symbol;

/// The most symbols that a channel may have, and the most actions.
pub(crate) const MAX_SYMBOLS: usize = 1024;
/// An inverse with a larger entry would turn rounding error into decisions.
const LARGEST_INVERSE: f64 = 1e6;
/// Losses this close, relative to their scale, are tied.
const TIE: f64 = 1e-9;

/// Memoryless noise with a known, invertible matrix, and the loss by which to judge actions.
#[derive(Clone, Debug)]
pub struct Channel {
    alphabet: usize,
    /// `[clean][noisy]`.
    matrix: Vec<f64>,
    /// `[clean][noisy]`: the inverse, transposed.
    inverse: Vec<f64>,
    /// `[action][clean]`, scaled to at most 1. Without it, every error costs the same.
    loss: Option<Vec<f64>>,
}

impl Channel {
    /// From `matrix[clean][noisy]`, row after row. The actions are guesses of the clean symbol, and
    /// every wrong one costs the same.
    ///
    /// Fails unless each row is a law and the matrix is invertible.
    pub fn new(alphabet: usize, matrix: Vec<f64>) -> Result<Self> {
        let m = alphabet;
        ensure!(m <= MAX_SYMBOLS, Limit, "a channel may have {MAX_SYMBOLS} symbols, not {m}");
        ensure!(m > 0 && matrix.len() == m * m, "the channel must be a square matrix, not empty");
        for (clean, row) in matrix.chunks_exact(m).enumerate() {
            let total: f64 = row.iter().sum();
            ensure!(
                row.iter().all(|prob| (0.0..=1.0).contains(prob)),
                "row {clean} of the channel holds a value that is no probability"
            );
            ensure!(
                (total - 1.0).abs() <= 1e-6,
                "row {clean} of the channel sums to {total}, not 1; channel[clean, noisy] is the \
                 chance that the symbol `clean` is seen as `noisy`"
            );
        }
        let inverse = MatRef::from_row_major_slice(&matrix, m, m).partial_piv_lu().inverse();
        let inverse: Vec<f64> = (0..m * m).map(|cell| inverse[(cell % m, cell / m)]).collect();
        ensure!(
            inverse.iter().all(|entry| entry.abs() <= LARGEST_INVERSE),
            "the channel is singular, or nearly: different sources give the same noisy law, so \
             none can be recovered; merge the symbols that it cannot tell apart"
        );
        Ok(Self { alphabet, matrix, inverse, loss: None })
    }

    /// Judges by `loss[clean][action]`, row after row. There may be any number of actions.
    pub fn with_loss(self, loss: &[f64]) -> Result<Self> {
        let (m, actions) = (self.alphabet, loss.len() / self.alphabet);
        ensure!(
            actions > 0 && loss.len() == actions * m,
            "the loss must have a row for each of the {m} symbols, and a column for each action"
        );
        ensure!(actions <= MAX_SYMBOLS, Limit, "there may be {MAX_SYMBOLS} actions, not {actions}");
        ensure!(loss.iter().all(|cost| cost.is_finite()), "every loss must be a finite number");
        let scale = loss.iter().fold(f64::MIN_POSITIVE, |most, cost| most.max(cost.abs()));
        // Taking its least from a row changes no decision, and leaves sums that cannot cancel.
        let least: Vec<f64> = loss
            .chunks_exact(actions)
            .map(|row| row.iter().fold(f64::INFINITY, |least, cost| least.min(cost / scale)))
            .collect();
        let regret = |cell| loss[cell % m * actions + cell / m] / scale - least[cell % m];
        Ok(Self { loss: Some((0..loss.len()).map(regret).collect()), ..self })
    }

    /// The number of symbols.
    pub fn alphabet(&self) -> usize {
        self.alphabet
    }

    pub(super) fn decider(&self) -> Decider<'_> {
        Decider { channel: self, posterior: vec![0.0; self.alphabet] }
    }
}

pub(super) struct Decider<'a> {
    channel: &'a Channel,
    posterior: Vec<f64>,
}

impl Decider<'_> {
    /// The action of least expected loss, where the noisy symbol had this `law` and was `seen`. A
    /// tie goes to the symbol seen, and then to the first action.
    #[inline]
    pub fn decide(&mut self, law: &[f64], seen: Symbol) -> Symbol {
        let (Channel { alphabet: m, matrix, inverse, loss }, seen) = (self.channel, seen as usize);
        let rows = inverse.chunks_exact(*m).zip(matrix.chunks_exact(*m));
        for (weight, (inverse, row)) in self.posterior.iter_mut().zip(rows) {
            *weight =
                if row[seen] > 0.0 { dot::<4>(law, inverse).max(0.0) * row[seen] } else { 0.0 };
        }
        let posterior = &self.posterior;
        match loss {
            None => least(*m, seen, |guess| -posterior[guess]),
            Some(loss) => {
                least(loss.len() / m, seen, |action| dot::<4>(posterior, &loss[action * m..][..*m]))
            }
        }
    }
}

#[inline]
fn least(actions: usize, favourite: usize, cost: impl Fn(usize) -> f64) -> Symbol {
    let first = if favourite < actions { favourite } else { 0 };
    let better = |best: (usize, f64), action| {
        let cost = cost(action);
        if cost < best.1 - TIE * best.1.abs() { (action, cost) } else { best }
    };
    (0..actions).fold((first, cost(first)), better).0 as Symbol
}
