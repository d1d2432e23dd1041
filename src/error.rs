//! The crate's one error type.

/// Why a call gave no result. Messages name the offending value and a remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or the data cannot be used.
    #[error("{0}")]
    Input(String),
    /// The request is past a stated limit, and was refused before allocating.
    #[error("{0}")]
    Limit(String),
    /// Stored bytes are truncated, altered, foreign or from a later release.
    #[error("{0}")]
    Format(String),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The [`Runner`](crate::Runner)'s watcher asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// A value, or this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Input`], or the variant named, unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $variant:ident, $($message:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::Error::$variant(format!($($message)+)).into());
        }
    }};
    ($holds:expr, $($message:tt)+) => {
        $crate::error::ensure!($holds, Input, $($message)+)
    };
}
pub(crate) use ensure;

/// The end of a message that offers the choice nearest to `word`, if one is near.
pub(crate) fn suggestion<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> Option<String> {
    // No choice is longer, and a huge word would be slow to compare.
    let word: String = word.to_uppercase().chars().take(100).collect();
    let likeness = |choice: &str| strsim::jaro_winkler(&word, &choice.to_uppercase());
    let near = choices.map(|choice| (likeness(choice), choice)).filter(|near| near.0 > 0.85);
    near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| format!("did you mean {choice:?}?"))
}

/// `text` with control characters, which a terminal would obey, spelled out.
pub(crate) fn printable(text: impl ToString) -> String {
    let spelled =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.to_string().chars().map(spelled).collect()
}

/// An empty vector with room for `len` items, or [`Error::Limit`] where allocating would abort.
pub(crate) fn with_room<T>(len: usize, what: &str) -> Result<Vec<T>> {
    let mut items = Vec::new();
    ensure!(
        items.try_reserve_exact(len).is_ok(),
        Limit,
        "{what} needs {:.1} GB, more memory than is available",
        len as f64 * size_of::<T>() as f64 / 1e9
    );
    Ok(items)
}

/// Makes room for `more` items, or fails with [`Error::Limit`] and `message` where growing would abort.
#[inline]
pub(crate) fn make_room<T>(items: &mut Vec<T>, more: usize, message: &str) -> Result<()> {
    ensure!(
        items.try_reserve(more).is_ok() || items.try_reserve_exact(more).is_ok(),
        Limit,
        "{message}"
    );
    Ok(())
}

/// Fails where `len` items would not fit, before work that would allocate as much piece by piece.
pub(crate) fn check_room<T>(len: usize, what: &str) -> Result<()> {
    // Otherwise the compiler may drop the unused allocation.
    with_room::<T>(len, what).map(|room| drop(std::hint::black_box(room)))
}

/// `len` zeros, or [`Error::Limit`]. The pages stay untouched until a thread writes to them.
pub(crate) fn zeroed<T: Clone + Default>(len: usize, what: &str) -> Result<Vec<T>> {
    check_room::<T>(len, what)?;
    Ok(vec![T::default(); len])
}
