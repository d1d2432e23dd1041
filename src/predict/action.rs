//! Decisions from predictions.

use super::minimax::check_law;
use crate::error::{Result, ensure};

/// The action of least expected loss under `law`, and the first such if several tie.
///
/// `loss` has a row for each symbol and a column for each action. An infinite loss rules an action
/// out, unless its symbol is impossible.
///
/// ```
/// // Rain is unlikely, but being caught without an umbrella (action 0) costs 10.
/// assert_eq!(prequential::predict::best_action(&[0.8, 0.2], &[0.0, 1.0, 10.0, 1.0])?, 1);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn best_action(law: &[f64], loss: &[f64]) -> Result<usize> {
    check_law(law)?;
    ensure!(
        !loss.is_empty() && loss.len().is_multiple_of(law.len()),
        "loss must have a row for each of the {} symbols, and a column for each action",
        law.len()
    );
    ensure!(loss.iter().all(|&loss| loss > f64::NEG_INFINITY), "a loss cannot be NaN or -inf");
    let mut risks = vec![0.0; loss.len() / law.len()];
    for (&prob, row) in law.iter().zip(loss.chunks(risks.len())).filter(|(prob, _)| **prob > 0.0) {
        risks.iter_mut().zip(row).for_each(|(risk, loss)| *risk += prob * loss);
    }
    Ok((0..risks.len()).fold(0, |best, next| if risks[next] < risks[best] { next } else { best }))
}
