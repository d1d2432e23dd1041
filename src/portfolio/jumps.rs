//! Steps in prices that an unadjusted split or a change of unit would make.

/// A jump changes a price by more than this factor, up or down.
const LEAST_RATIO: f64 = 1.45;
/// And its log is more than so many times that of the series' median move.
const USUAL_MOVES: f64 = 10.0;

/// What to do with a price that jumps as at a split or a change of unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jumps {
    /// Fail, naming the asset and the row.
    #[default]
    Refuse,
    /// Count it as no move.
    Skip,
    /// Trade on it.
    Keep,
}

/// The places of prices that are far from the last one known, and the ratio of each to it.
/// A series that is not positive throughout has none.
pub(crate) fn find_jumps(prices: &[f64]) -> Vec<(usize, f64)> {
    // Most series end at one of these two checks, with no division or logarithm.
    if is_smooth(prices) {
        return Vec::new();
    }
    let mut known = prices.to_vec();
    known.retain(|price| price.is_finite());
    if is_smooth(&known) || known.iter().any(|&price| price <= 0.0) {
        return Vec::new();
    }
    let rows = (0..prices.len()).filter(|&row| prices[row].is_finite()).skip(1);
    let ratios = rows.zip(known.windows(2).map(|pair| pair[1] / pair[0]));
    let size = |ratio: f64| libm::log(ratio).abs();
    let mut moves = Vec::from_iter(ratios.clone().map(|it| size(it.1)).filter(|&size| size > 0.0));
    let middle = [moves.len().saturating_sub(1) / 2, moves.len() / 2];
    let [low, high] = middle.map(|place| *moves.select_nth_unstable_by(place, f64::total_cmp).1);
    let least = size(LEAST_RATIO).max(USUAL_MOVES * (low + high) / 2.0);
    ratios.filter(|&(_, ratio)| size(ratio) > least).collect()
}

/// Whether each price is near the one before, which NaN is not. It has no branch, so it vectorises.
fn is_smooth(prices: &[f64]) -> bool {
    let steps = prices.iter().zip(prices.get(1..).unwrap_or_default());
    steps.fold(true, |all, (&a, &b)| all & (a <= LEAST_RATIO * b) & (b <= LEAST_RATIO * a))
}

/// A crash may be as large as a split, but is seldom so near a round factor.
pub(super) fn is_like_a_split(ratio: f64) -> bool {
    let factor = ratio.max(1.0 / ratio);
    factor >= 2.8 || [1.5, 2.0, 2.5].iter().any(|split| (factor / split - 1.0).abs() <= 0.04)
}
