//! A fitted tree as a predictor.

use std::collections::VecDeque;

use super::model::ContextTree;
use crate::error::Result;
use crate::predict::Predictor;
use crate::symbols::{Gaps, MISSING, Sequence, Symbol, read_checked};

/// A [`ContextTree`] as a [`Predictor`] that follows the context and keeps its laws fixed. Sample
/// from it to simulate, and take its code lengths to score.
#[derive(Clone, Debug)]
pub struct TreeSource<'a> {
    pub(super) tree: &'a ContextTree,
    /// Newest first.
    pub(super) recent: VecDeque<Symbol>,
    unscored: usize,
}

impl ContextTree {
    /// The tree as a predictor whose context is the end of `past`, oldest symbol first. A past
    /// that is too short to reach a leaf is the start of a sequence.
    pub fn after(&self, past: &(impl Sequence + ?Sized)) -> Result<TreeSource<'_>> {
        let mut end = vec![0; self.height().min(past.len())];
        read_checked(past, past.len() - end.len(), &mut end, self.alphabet(), Gaps::Keep)?;
        let recent = end.into_iter().rev().take_while(|&symbol| symbol != MISSING).collect();
        Ok(TreeSource { tree: self, recent, unscored: 0 })
    }

    /// The tree as a predictor for one unbroken sequence, of which as many symbols as the longest
    /// leaf has are context only.
    pub fn source(&self) -> TreeSource<'_> {
        TreeSource { tree: self, recent: VecDeque::new(), unscored: self.height() }
    }
}

impl Predictor for TreeSource<'_> {
    fn alphabet(&self) -> usize {
        self.tree.alphabet()
    }

    fn predict(&self, probs: &mut [f64]) {
        self.tree.law_after(self.recent.iter(), probs);
    }

    fn update(&mut self, symbol: Symbol) {
        self.recent.push_front(symbol);
        self.recent.truncate(self.tree.height());
        self.unscored = self.unscored.saturating_sub(1);
    }

    fn unscored(&self) -> usize {
        self.unscored
    }

    fn restart(&mut self) {
        self.recent.clear();
        self.unscored = 0;
    }

    fn await_context(&mut self) {
        *self = self.tree.source();
    }
}
