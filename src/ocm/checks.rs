//! What the models ask of examples, stored counts and memory.

use crate::error::{Error, Result, check_room, ensure, make_room};
use crate::symbols::{MAX_ALPHABET, MISSING, Symbol};

/// The largest magnitude of a real value. Sums of squares stay finite below it.
pub(crate) const MAX_MAGNITUDE: f64 = 1e150;

/// More steps than any run takes. Sums of a few such counts cannot overflow.
pub(crate) const MAX_STEPS: u64 = 1 << 53;

const OUTGROWN: &str = "the examples have outgrown the memory";

/// Refuses NaN, infinities and values past [`MAX_MAGNITUDE`].
pub(crate) fn check_real(value: f64) -> Result<()> {
    ensure!(value.is_finite(), "the label is {value}; it must be a finite number");
    ensure!(value.abs() <= MAX_MAGNITUDE, Limit, "{value:e} is past {MAX_MAGNITUDE:e}; rescale");
    Ok(())
}

pub(crate) fn check_symbol(symbol: Symbol) -> Result<()> {
    ensure!(symbol != MISSING, "the label is missing");
    ensure!((symbol as usize) < MAX_ALPHABET, Limit, "there may be {MAX_ALPHABET} labels at most");
    Ok(())
}

/// Refuses an object that has a value unfit for [`check_real`], or not the `width` of earlier ones.
pub(crate) fn check_object(object: &[f64], width: Option<usize>) -> Result<()> {
    let (found, wanted) = (object.len(), width.unwrap_or(object.len()));
    ensure!(found == wanted, "the object has {found} features, but the model takes {wanted}");
    if object.iter().fold(true, |fit, value| fit & (value.abs() <= MAX_MAGNITUDE)) {
        return Ok(());
    }
    for (column, &value) in object.iter().enumerate() {
        ensure!(value.is_finite(), "feature {column} is {value}; drop the example or fill it in");
        check_real(value)?;
    }
    Ok(())
}

/// Whether `counts` could be those of one run.
pub(super) fn are_counts(counts: impl IntoIterator<Item = u64>) -> bool {
    counts.into_iter().fold(0, u64::saturating_add) < MAX_STEPS
}

pub(super) fn are_symbols<'a>(symbols: impl IntoIterator<Item = &'a Symbol>) -> bool {
    symbols.into_iter().all(|&symbol| check_symbol(symbol).is_ok())
}

/// Makes room for `more` items, or fails where growing would abort.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    make_room(items, more, OUTGROWN)
}

/// Fails unless `bytes` are free, before small allocations that cannot fail gracefully.
pub(crate) fn check_headroom(bytes: usize) -> Result<()> {
    check_room::<u8>(bytes, "").map_err(|_| Error::Limit(OUTGROWN.into()))
}
