//! What a series' own past says: the leaf of its best context tree at each step.

use crate::Runner;
use crate::causality::codes::Codes;
use crate::error::Result;
use crate::predict::TreePrior;
use crate::symbols::{MISSING, Sequence};
use crate::tree::{ContextTree, Counts};

/// Own memory is sought this far back even for a shallower test, since what is missed of it can
/// pass for a lead.
pub(super) const OWN_DEPTH: usize = 8;

/// The best tree, from as deep a search as leaves most steps a whole context.
pub(super) fn best_tree(series: &Codes, depth: usize, runner: &Runner) -> Result<ContextTree> {
    let stretches = series.ids.split(|&id| id == MISSING);
    let scored = |depth| stretches.clone().map(|s| s.len().saturating_sub(depth)).sum::<usize>();
    let enough = scored(depth) * 3;
    let depth = (depth..=OWN_DEPTH).rev().find(|&d| scored(d) * 4 >= enough).unwrap_or(depth);
    best_tree_within((&series.ids, series.count), depth, runner)
}

/// The best tree up to `depth`, for a series and its number of symbols.
pub(super) fn best_tree_within(
    (series, alphabet): (&dyn Sequence, usize),
    depth: usize,
    runner: &Runner,
) -> Result<ContextTree> {
    let prior = TreePrior::new(alphabet, depth, None)?;
    // The stage that counting begins must not replace the caller's.
    let quiet = runner.part();
    Ok(Counts::new(&[series], prior, &quiet)?.best_trees(1, &quiet)?.swap_remove(0))
}

/// The leaf that each step's past starts with, or [`MISSING`] where a gap hides it.
pub(super) fn leaves(series: &Codes, tree: &ContextTree, runner: &Runner) -> Result<Codes> {
    let leaf = |step: usize| Some(tree.leaf(series.ids[..step].iter().rev())? as u64);
    Codes::number(leaf, series.ids.len(), tree.size() as u64, runner)
}
