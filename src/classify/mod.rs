//! DNA and RNA classification.
