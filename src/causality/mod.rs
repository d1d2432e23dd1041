//! Tests and measures of whether one series leads another.
