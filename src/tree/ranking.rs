//! The most probable trees, in order.
//!
//! Every tree is the best one with some choices reversed, and loses the sum of their regrets.
//! Reversing choices only from left to right reaches each tree once, so the next best tree is
//! always one reversal away from a tree already found.

use std::iter::Peekable;
use std::slice::Iter;

use super::fold::{Bare, Choice, bare_contexts, fold};
use super::layout::ContextOrder;
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::TreePrior;
use crate::symbols::Symbol;

/// The most trees that can be ranked.
pub(crate) const MAX_TREES: usize = 1000;

/// The most contexts that the ranked trees may have between them.
pub(crate) const MAX_NODES: usize = 1 << 22;

/// Every context of a tree, parent first.
pub(super) type TreeShape = Vec<Choice>;

struct Reversal {
    loss: f64,
    rank: usize,
    place: usize,
}

/// The log evidence, and the `top` best shapes.
pub(super) fn best(
    layout: &impl ContextOrder,
    prior: TreePrior,
    top: usize,
    runner: &Runner,
) -> Result<(f64, Vec<TreeShape>)> {
    ensure!(top > 0, "top must be at least 1");
    ensure!(top <= MAX_TREES, Limit, "top may be at most {MAX_TREES}, not {top}");
    let mut builder = Builder { prior, bare: bare_contexts(prior), room: MAX_NODES };
    let root = fold(layout, prior, layout.root(), 0, runner)?;
    let mut shapes = vec![TreeShape::new()];
    builder.complete(&mut root.choices.iter().peekable(), 0, 0, &mut shapes[0])?;
    let mut waiting = Vec::new();
    let (mut loss, mut from) = (0.0, 0);
    while shapes.len() < top {
        let rank = shapes.len() - 1;
        let choices = shapes[rank].iter().enumerate().skip(from);
        waiting.extend(
            choices
                .filter(|(_, choice)| choice.regret.is_finite())
                .map(|(place, choice)| Reversal { loss: loss + choice.regret, rank, place }),
        );
        waiting.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        waiting.truncate(top - shapes.len());
        if waiting.is_empty() {
            break;
        }
        let next = waiting.remove(0);
        shapes.push(builder.reverse(layout, &shapes[next.rank], next.place, runner)?);
        (loss, from) = (next.loss, next.place + 1);
    }
    Ok((root.log2_weighted, shapes))
}

struct Builder {
    prior: TreePrior,
    bare: Vec<Bare>,
    /// How many more contexts may be listed.
    room: usize,
}

impl Builder {
    fn extend(&mut self, shape: &mut TreeShape, choices: &[Choice]) -> Result<()> {
        ensure!(
            choices.len() <= self.room,
            Limit,
            "the trees have more than {MAX_NODES} contexts; lower the depth or top, or raise beta"
        );
        self.room -= choices.len();
        shape.extend(choices);
        Ok(())
    }

    /// Lists a context's best subtree, putting back the bare contexts that `folded` leaves out.
    fn complete(
        &mut self,
        folded: &mut Peekable<Iter<Choice>>,
        symbol: Symbol,
        depth: usize,
        shape: &mut TreeShape,
    ) -> Result<()> {
        let found = folded.next_if(|next| (next.symbol, next.depth.into()) == (symbol, depth));
        let choice = found.copied().unwrap_or(Choice { symbol, ..self.bare[depth].choice });
        self.extend(shape, &[choice])?;
        if choice.splits { self.complete_children(folded, depth, shape) } else { Ok(()) }
    }

    fn complete_children(
        &mut self,
        folded: &mut Peekable<Iter<Choice>>,
        depth: usize,
        shape: &mut TreeShape,
    ) -> Result<()> {
        let mut symbols = 0..self.prior.alphabet() as Symbol;
        symbols.try_for_each(|symbol| self.complete(folded, symbol, depth + 1, shape))
    }

    /// `old` with the choice at `place` reversed.
    fn reverse(
        &mut self,
        layout: &impl ContextOrder,
        old: &TreeShape,
        place: usize,
        runner: &Runner,
    ) -> Result<TreeShape> {
        let (choice, mut shape) = (old[place], TreeShape::new());
        self.extend(&mut shape, &old[..=place])?;
        shape[place].splits = !choice.splits;
        if !choice.splits {
            let mut context = vec![0; choice.depth.into()];
            for earlier in old[..=place].iter().skip(1) {
                if let Some(symbol) = context.get_mut(usize::from(earlier.depth) - 1) {
                    *symbol = earlier.symbol;
                }
            }
            let span = context.iter().enumerate().fold(layout.root(), |span, (depth, symbol)| {
                let mut children = layout.children(span, depth);
                children.find(|child| child.0 == *symbol).map_or(0..0, |child| child.1)
            });
            let folded = fold(layout, self.prior, span, context.len(), runner)?.choices;
            let below = folded.get(1..).unwrap_or_default();
            self.complete_children(&mut below.iter().peekable(), context.len(), &mut shape)?;
        }
        let after = &old[place + 1..];
        let below = after.iter().take_while(|next| next.depth > choice.depth).count();
        self.extend(&mut shape, &after[below..])?;
        Ok(shape)
    }
}
