//! Room for a model's tables.

use crate::error::{Result, ensure, make_room};

/// Makes room for `more` items in a table that is indexed by `u32`.
pub(crate) fn grow<T>(table: &mut Vec<T>, more: usize) -> Result<()> {
    const OUTGROWN: &str =
        "the model has outgrown the available memory; use a smaller depth or less data";
    ensure!(more < u32::MAX as usize - table.len(), Limit, "{OUTGROWN}");
    make_room(table, more, OUTGROWN)
}
