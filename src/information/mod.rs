//! Entropy rate and directed information.
