//! Models of independent symbols and whole numbers.

use serde::{Deserialize, Serialize};

use super::checks::{are_counts, check_symbol};
use super::inspect::{Inspect, Kernel, Statistic, Summary};
use super::interval::{Interval, find_edge};
use super::model::{CompressionModel, Storable};
use super::tail::{Significance, Tail};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::saved::is_count;
use crate::symbols::{MAX_ALPHABET, Symbol};

/// The largest count. A p-value costs about its square root.
const MAX_COUNT: f64 = 1e9;
/// The most atoms that a kernel lists.
const MAX_ATOMS: usize = 1 << 22;

/// Exchangeable symbols. The summary is each one's count, and rarer symbols are stranger.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Categorical {
    counts: Vec<u64>,
}

/// The [`Categorical`] model of two symbols.
pub type Bernoulli = Categorical;

impl Categorical {
    pub(super) fn add(&mut self, symbol: Symbol, copies: u64) {
        self.counts.resize(self.counts.len().max(symbol as usize + 1), 0);
        self.counts[symbol as usize] += copies;
    }

    fn count(&self, symbol: usize) -> u64 {
        self.counts.get(symbol).copied().unwrap_or(0)
    }

    /// The tail of a symbol seen `own` times, from the sums of the counts up to that, up to one
    /// more, and in all.
    fn tail_of(own: u64, [rarer, tied, all]: [u64; 3]) -> Tail {
        Tail::of_counts((rarer - own) as usize, (tied - rarer + own + 1) as usize, all as usize + 1)
    }

    fn seen(&self) -> impl Iterator<Item = (Vec<f64>, u64)> {
        let seen = self.counts.iter().enumerate().filter(|(_, count)| **count > 0);
        seen.map(|(symbol, &count)| (vec![symbol as f64], count))
    }
}

impl CompressionModel for Categorical {
    type Label = Symbol;

    fn update(&mut self, _: &[f64], label: Symbol) -> Result<()> {
        check_symbol(label).map(|()| self.add(label, 1))
    }

    fn tail(&mut self, _: &[f64], label: Symbol) -> Result<Tail> {
        check_symbol(label)?;
        let own = self.count(label as usize);
        let sum = |most| self.counts.iter().filter(|&&count| count <= most).sum();
        Ok(Self::tail_of(own, [own, own + 1, u64::MAX].map(sum)))
    }

    fn tails(&mut self, _: &[f64], tails: &mut [Tail], _: &Runner) -> Result<()> {
        let mut sorted: Vec<(u64, u64)> = self.counts.iter().map(|&count| (count, 0)).collect();
        sorted.sort_unstable();
        let mut total = 0;
        for (count, sum) in &mut sorted {
            total += *count;
            *sum = total;
        }
        let sum =
            |most| sorted[..sorted.partition_point(|it| it.0 <= most)].last().map_or(0, |it| it.1);
        for (symbol, tail) in tails.iter_mut().enumerate() {
            let own = self.count(symbol);
            *tail = Self::tail_of(own, [sum(own), sum(own + 1), total]);
        }
        Ok(())
    }
}

impl Inspect for Categorical {
    fn summary(&self) -> Summary {
        let count = Statistic::Count(self.counts.iter().sum());
        vec![("count", count), ("examples", Statistic::Counts(self.seen().collect()))]
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        Ok(Kernel::of_weights(self.seen().map(|(symbol, count)| (symbol, count as f64))))
    }
}

impl Storable for Categorical {
    fn is_sound(&self) -> bool {
        self.counts.len() <= MAX_ALPHABET && are_counts(self.counts.iter().copied())
    }

    fn grown_bytes(&self) -> usize {
        size_of_val(&self.counts[..])
    }
}

/// How many whole numbers there have been, and their sum.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Total {
    count: f64,
    sum: f64,
}

impl Total {
    fn plus(self, label: f64) -> Self {
        Self { count: self.count + 1.0, sum: self.sum + label }
    }

    fn checked_plus(self, label: f64) -> Result<Self> {
        ensure!(label >= 0.0 && label.fract() == 0.0, "{label} is not a count: 0, 1, 2 and so on");
        ensure!(label <= MAX_COUNT, Limit, "counts may be {MAX_COUNT:e} at most, not {label}");
        Ok(self.plus(label))
    }

    fn is_sound(self) -> bool {
        is_count(self.count)
            && (0.0..=self.count * MAX_COUNT).contains(&self.sum)
            && self.sum.fract() == 0.0
    }

    fn summary(self) -> Summary {
        let whole = |value| Statistic::Count(value as u64);
        vec![("count", whole(self.count)), ("sum", whole(self.sum))]
    }

    fn kernel(self, law: impl Iterator<Item = (f64, f64)>) -> Result<Kernel> {
        if self.count < 2.0 {
            return Ok(Kernel::of_weights([(vec![self.sum], self.count)]));
        }
        let mut law: Vec<_> = law.take(MAX_ATOMS + 1).collect();
        ensure!(law.len() <= MAX_ATOMS, Limit, "the kernel has too many values to list");
        law.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(Kernel::of_weights(law.into_iter().map(|(label, weight)| (vec![label], weight))))
    }

    /// The counts admitted, given that p-values fall away on both sides of `peak` or its successor.
    fn interval(
        self,
        peak: f64,
        level: Significance,
        theta: f64,
        tail: impl Fn(Self, f64) -> Tail,
    ) -> Result<Interval> {
        if self.count == 0.0 {
            return Ok(Interval::FROM_ZERO.if_tied(level, theta));
        }
        let admits =
            |label| label >= 0.0 && level.admits(tail(self.plus(label), label).p_value(theta));
        let edge = |from, stride| {
            // Past the largest count, everything is taken as admitted.
            let admits = |label| Ok(label > 2.0 * MAX_COUNT || admits(label));
            find_edge(from, stride, 1.0, 40, admits).map(|(last, _)| last)
        };
        match [peak, peak + 1.0].into_iter().find(|&label| admits(label)) {
            Some(from) => Ok(Interval { lower: edge(from, -1.0)?, upper: edge(from, 1.0)? }),
            None => Ok(Interval::EMPTY),
        }
    }
}

/// Independent Poisson counts. Given their sum, the last is binomial.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Poisson {
    total: Total,
    upper_tail: bool,
}

impl Poisson {
    /// The model in which larger counts are stranger. By default less likely ones are.
    pub fn upper_tail() -> Self {
        Self { upper_tail: true, ..Self::default() }
    }

    /// The weight of `observed`; then counts and their weights, from the mode as far as they matter.
    fn law(total: Total, observed: f64) -> (f64, impl Iterator<Item = (f64, f64)>) {
        let Total { count, sum } = total;
        let mode = ((sum + 1.0) / count).floor().min(sum);
        let side = move |way: f64| {
            let next = move |&(at, weight): &(f64, f64)| {
                let (above, below) = (at.max(at + way), at.min(at + way));
                let (gain, loss) = (sum - below, above * (count - 1.0));
                let ratio = if way > 0.0 { gain / loss } else { loss / gain };
                Some((at + way, weight * ratio)).filter(|next| next.1 > 1e-300)
            };
            std::iter::successors(Some((mode, 1.0)), next)
        };
        let first = if observed < mode { -1.0 } else { 1.0 };
        let own = side(first).find(|&(at, _)| at == observed).map_or(0.0, |(_, weight)| weight);
        let matters = move |&(_, weight): &(f64, f64)| weight > 1e-17 * own;
        (own, side(1.0).take_while(matters).chain(side(-1.0).skip(1).take_while(matters)))
    }

    fn tail_in(&self, total: Total, label: f64) -> Tail {
        if total.count < 2.0 {
            return Tail::TIED;
        }
        let (own, law) = Self::law(total, label);
        if self.upper_tail {
            return Tail::of_law(law.map(|(at, weight)| (weight, at - label)), 0.0);
        }
        Tail::of_law(law.map(|(_, weight)| (weight, -weight)), -own)
    }
}

impl CompressionModel for Poisson {
    type Label = f64;

    fn update(&mut self, _: &[f64], label: f64) -> Result<()> {
        self.total.checked_plus(label).map(|total| self.total = total)
    }

    fn tail(&mut self, _: &[f64], label: f64) -> Result<Tail> {
        Ok(self.tail_in(self.total.checked_plus(label)?, label))
    }

    fn one_sided(&mut self, object: &[f64], label: f64, tail: Tail) -> Result<Tail> {
        if self.upper_tail {
            Ok(tail)
        } else {
            Self { upper_tail: true, ..*self }.tail(object, label)
        }
    }

    fn interval(&mut self, _: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        let peak = if self.upper_tail { 0.0 } else { (self.total.sum / self.total.count).floor() };
        self.total.interval(peak, level, theta, |total, label| self.tail_in(total, label))
    }
}

impl Inspect for Poisson {
    fn summary(&self) -> Summary {
        self.total.summary()
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        self.total.kernel(Self::law(self.total, -1.0).1)
    }
}

impl Storable for Poisson {
    fn is_sound(&self) -> bool {
        self.total.is_sound()
    }
}

/// Independent geometric counts from 0. Sequences with one sum are equally likely, and larger
/// counts are stranger.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Geometric {
    total: Total,
}

impl Geometric {
    fn tail_in(Total { count, sum }: Total, label: f64) -> Tail {
        let others = count - 1.0;
        if others == 0.0 {
            return Tail::TIED;
        }
        // The ratio of binomial coefficients is symmetric in these two, so take the fewer factors.
        let (factors, gap) = (label.min(others), label.max(others));
        let at_least = (0..factors as u64)
            .map(|i| 1.0 - gap / (sum + others - i as f64))
            .try_fold(1.0, |product, factor| Some(product * factor).filter(|&p| p > 1e-300))
            .unwrap_or(0.0);
        let equal = at_least * (others / (sum - label + others));
        Tail { greater: at_least - equal, equal }
    }
}

impl CompressionModel for Geometric {
    type Label = f64;

    fn update(&mut self, _: &[f64], label: f64) -> Result<()> {
        self.total.checked_plus(label).map(|total| self.total = total)
    }

    fn tail(&mut self, _: &[f64], label: f64) -> Result<Tail> {
        Ok(Self::tail_in(self.total.checked_plus(label)?, label))
    }

    fn interval(&mut self, _: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        self.total.interval(0.0, level, theta, Self::tail_in)
    }
}

impl Inspect for Geometric {
    fn summary(&self) -> Summary {
        self.total.summary()
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        let Total { count, sum } = self.total;
        let next = |&(at, weight): &(f64, f64)| {
            let next = (at + 1.0, weight * (sum - at) / (sum - at + count - 2.0));
            (at < sum && next.1 > 1e-300).then_some(next)
        };
        self.total.kernel(std::iter::successors(Some((0.0, 1.0)), next))
    }
}

impl Storable for Geometric {
    fn is_sound(&self) -> bool {
        self.total.is_sound()
    }
}
