//! Denoising and filtering.
