//! How many steps and surrogates a test takes.

use crate::error::{Result, ensure};
use crate::information::MIN_STEPS;

/// The most surrogates that one test may draw.
const MAX_DRAWS: usize = 100_000_000;
pub(super) const MAX_STEPS: usize = 1 << 26;

pub(in crate::causality) fn check_draws(draws: usize) -> Result<()> {
    ensure!(draws > 0, "a test needs at least one surrogate");
    ensure!(draws <= MAX_DRAWS, Limit, "at most {MAX_DRAWS} surrogates can be drawn, not {draws}");
    Ok(())
}

pub(in crate::causality) fn check_enough(steps: usize) -> Result<()> {
    ensure!(
        steps as u64 >= MIN_STEPS,
        "too few rows: {steps} steps have a whole history, and a test needs at least {MIN_STEPS}; \
         bring more rows or lower the depth"
    );
    Ok(())
}
