//! What the two ways of storing counts have in common.

use std::ops::Range;

use crate::symbols::Symbol;

/// The part of a layout that holds the steps whose past starts with one context.
pub(super) type Span = Range<usize>;

/// Counts, ordered so that every context is a [`Span`].
///
/// In broken data a context may run into the start of its sequence. The start is then spelt as one
/// more symbol, numbered after the alphabet, which fills the rest of the context.
pub(super) trait ContextOrder {
    /// The span of the empty context.
    fn root(&self) -> Span;

    /// Calls `add(symbol, count)` for what followed, perhaps more than once for a symbol.
    fn tally(&self, span: Span, add: impl FnMut(Symbol, u64));

    /// The counts of a span that is one whole context, if they lie in order of symbol.
    fn row(&self, _span: &Span) -> Option<&[u32]> {
        None
    }

    /// Splits the first child, which may be empty, off what is left of a context of length `depth`.
    fn next_child(&self, rest: &mut Span, depth: usize, index: usize) -> (Symbol, Span);

    /// Whether the span is known to hold one whole context, so that it need not be split.
    fn is_one_context(&self, span: &Span) -> bool;

    /// The children of a context of length `depth`, in order. Unseen ones may be left out.
    #[inline(always)]
    fn children(&self, mut span: Span, depth: usize) -> impl Iterator<Item = (Symbol, Span)> {
        (0..).map_while(move |i| (!span.is_empty()).then(|| self.next_child(&mut span, depth, i)))
    }
}
