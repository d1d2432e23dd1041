//! How a test may find its p-value, and how it did.

/// How many surrogates a test draws.
///
/// With a cap of `n`, draws give no p-value below `1 / n`, divided by the sparse tables' share of
/// the error rate. A lead that shows in a well-filled table, or is strong, needs none to go lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Draws {
    /// For one pair: none where chi-square tails hold, and otherwise until the p-value is known to
    /// about 15%, or this many.
    AtMost(usize),
    /// For one of many pairs, where only small p-values matter: like `AtMost`, but it stops sooner,
    /// and a pair that is plainly null gets a cautious p-value with no draws.
    Screening(usize),
    /// This many, whatever the data, on the runner's threads.
    Exactly(usize),
}

impl Draws {
    /// The p-value up to which a pair is searched for a shared background.
    pub(super) fn worth_a_closer_look(self) -> f64 {
        if matches!(self, Self::Screening(_)) { 0.005 } else { 0.1 }
    }
}

/// Where a p-value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The chi-square tail of a well-filled table.
    ChiSquare,
    /// A cautious tail for a sparse table, where draws would not change the conclusion.
    Bound,
    /// Surrogates of the source with the same transition counts.
    MarkovSurrogates,
    /// The source's past, dealt at random within strata.
    StratifiedSurrogates,
    /// For real values, the chi-square tail of a score test with robust errors.
    Regression,
    /// For real values, the target's surprises with random signs.
    SignSurrogates,
}
