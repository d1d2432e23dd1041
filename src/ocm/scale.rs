//! The exponential and uniform models.

use libm::{exp, expm1, log, log1p, pow};
use serde::{Deserialize, Serialize};

use super::checks::check_real;
use super::inspect::{Inspect, Kernel, Statistic, Summary};
use super::interval::Interval;
use super::model::{CompressionModel, Storable};
use super::tail::{Significance, Tail};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::saved::is_count;

fn check_size(label: f64) -> Result<()> {
    check_real(label)?;
    ensure!(label >= 0.0, "{label} is negative, which this model rules out");
    Ok(())
}

/// The tail when every example so far was the same, which a continuous model does not allow for.
pub(super) fn tail_without_spread(is_the_same: bool) -> Tail {
    if is_the_same { Tail::TIED } else { Tail::continuous(0.0) }
}

/// Independent exponential waiting times. The summary is their sum, and longer is stranger.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exponential {
    count: f64,
    sum: f64,
    degenerate: bool,
}

impl CompressionModel for Exponential {
    type Label = f64;

    fn update(&mut self, _: &[f64], label: f64) -> Result<()> {
        check_size(label)?;
        self.degenerate |= self.count > 0.0 && self.sum == 0.0;
        self.count += 1.0;
        self.sum += label;
        Ok(())
    }

    fn tail(&mut self, _: &[f64], label: f64) -> Result<Tail> {
        check_size(label)?;
        if self.sum == 0.0 {
            return Ok(tail_without_spread(self.count == 0.0 || label == 0.0));
        }
        Ok(Tail::continuous(exp(-self.count * log1p(label / self.sum))))
    }

    fn interval(&mut self, _: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        Ok(match (self.count, self.sum) {
            (0.0, _) => Interval::FROM_ZERO.if_tied(level, theta),
            (_, 0.0) => Interval::around(0.0, 0.0).if_tied(level, theta),
            (count, sum) => Interval { lower: 0.0, upper: sum * expm1(-log(level.rate()) / count) },
        })
    }
}

impl Inspect for Exponential {
    fn summary(&self) -> Summary {
        vec![("count", Statistic::Count(self.count as u64)), ("sum", Statistic::Real(self.sum))]
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        Ok(match (self.count, self.sum) {
            (0.0, _) => Kernel::default(),
            (1.0, sum) | (_, sum @ 0.0) => Kernel::certain(sum),
            (count, sum) => Kernel::beta(0.0, sum, [1.0, count - 1.0]),
        })
    }

    fn is_degenerate(&self) -> bool {
        self.degenerate
    }
}

impl Storable for Exponential {
    fn is_sound(&self) -> bool {
        is_count(self.count) && self.sum.is_finite() && self.sum >= 0.0
    }
}

/// Independent values, uniform on an unknown interval. The summary is the extremes, and values
/// further from the middle are stranger.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Uniform {
    count: f64,
    least: f64,
    most: f64,
    from_zero: bool,
    degenerate: bool,
}

impl Uniform {
    /// The model in which the interval starts at 0, and larger values are stranger.
    pub fn from_zero() -> Self {
        Self { from_zero: true, ..Self::default() }
    }

    fn check(&self, label: f64) -> Result<()> {
        if self.from_zero { check_size(label) } else { check_real(label) }
    }

    fn unknown_ends(&self) -> f64 {
        if self.from_zero { 1.0 } else { 2.0 }
    }

    /// The least strange value, and the distance from it to the extremes.
    fn centre_and_radius(&self) -> (f64, f64) {
        let radius = (self.most - self.least) / self.unknown_ends();
        (self.most - radius, radius)
    }
}

impl CompressionModel for Uniform {
    type Label = f64;

    fn update(&mut self, _: &[f64], label: f64) -> Result<()> {
        self.check(label)?;
        self.degenerate |= self.count >= self.unknown_ends() && self.least == self.most;
        if self.count == 0.0 && !self.from_zero {
            (self.least, self.most) = (label, label);
        }
        (self.least, self.most) = (self.least.min(label), self.most.max(label));
        self.count += 1.0;
        Ok(())
    }

    fn tail(&mut self, _: &[f64], label: f64) -> Result<Tail> {
        self.check(label)?;
        let (ends, size) = (self.unknown_ends(), self.count + 1.0);
        let (centre, radius) = self.centre_and_radius();
        if size <= ends || radius == 0.0 {
            return Ok(tail_without_spread(size <= ends || label == centre));
        }
        let reach = (label - centre).abs() / radius;
        Ok(Tail::continuous(if reach <= 1.0 {
            1.0 - reach * (size - ends) / size
        } else {
            ends / size * pow(ends / (reach + ends - 1.0), size - ends)
        }))
    }

    fn one_sided(&mut self, _: &[f64], label: f64, tail: Tail) -> Result<Tail> {
        Ok(if self.from_zero { tail } else { tail.unfolded(label > self.centre_and_radius().0) })
    }

    fn interval(&mut self, _: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        let (ends, size, rate) = (self.unknown_ends(), self.count + 1.0, level.rate());
        let (centre, radius) = self.centre_and_radius();
        let support = if self.from_zero { Interval::FROM_ZERO } else { Interval::ALL };
        if size <= ends || radius == 0.0 {
            let tied = if size <= ends { support } else { Interval::around(centre, 0.0) };
            return Ok(tied.if_tied(level, theta));
        }
        let reach = if rate >= ends / size {
            (1.0 - rate) * size / (size - ends)
        } else {
            ends * pow(rate * size / ends, -1.0 / (size - ends)) - ends + 1.0
        };
        let Interval { lower, upper } = Interval::around(centre, reach * radius);
        Ok(Interval { lower: lower.max(support.lower), upper })
    }
}

impl Inspect for Uniform {
    fn summary(&self) -> Summary {
        let count = ("count", Statistic::Count(self.count as u64));
        let least = (!self.from_zero).then_some(("least", Statistic::Real(self.least)));
        [count].into_iter().chain(least).chain([("most", Statistic::Real(self.most))]).collect()
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        if self.least == self.most {
            return Ok(Kernel::of_weights([(vec![self.most], self.count)]));
        }
        let ends = &[self.least, self.most][usize::from(self.from_zero)..];
        let between = Kernel::beta(self.least, self.most, [1.0, 1.0]).spread;
        Ok(Kernel {
            atoms: ends.iter().map(|&end| (vec![end], 1.0 / self.count)).collect(),
            spread: between.filter(|_| self.count > self.unknown_ends()),
        })
    }

    fn is_degenerate(&self) -> bool {
        self.degenerate
    }
}

impl Storable for Uniform {
    fn is_sound(&self) -> bool {
        is_count(self.count)
            && self.least <= self.most
            && [self.least, self.most].iter().all(|&end| self.check(end).is_ok())
    }
}
