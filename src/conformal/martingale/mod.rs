//! Conformal test martingales.

mod path;
mod shift;
mod simple;

pub use path::Martingale;
pub use shift::ShiftJumper;
pub use simple::SimpleJumper;
