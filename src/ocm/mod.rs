//! On-line compression models.
