//! Who leads whom, over all pairs.
