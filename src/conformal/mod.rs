//! Conformal prediction and test martingales.
