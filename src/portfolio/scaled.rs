//! Wealth that cannot underflow, so that a strategy far behind can still recover.

/// `2^-256`.
const TINY: f64 = f64::from_bits((1023 - 256) << 52);

/// The number `mantissa * TINY^level`, which is not negative.
#[derive(Clone, Copy, Debug)]
pub struct Scaled {
    mantissa: f64,
    level: u32,
}

impl Scaled {
    pub const ZERO: Self = Self { mantissa: 0.0, level: u32::MAX };
    pub const ONE: Self = Self::unit(0);

    pub const fn unit(level: u32) -> Self {
        Self { mantissa: 1.0, level }
    }

    /// `factor` is at most about 1.
    #[inline]
    pub fn times(mut self, factor: f64) -> Self {
        self.mantissa *= factor;
        while self.mantissa < TINY {
            if self.mantissa <= 0.0 {
                return Self::ZERO;
            }
            self = Self { mantissa: self.mantissa / TINY, level: self.level.saturating_add(1) };
        }
        self
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let level = self.level.min(other.level);
        Self { mantissa: self.at(level) + other.at(level), level }
    }

    /// The number in units of `TINY^level`, where `level` is at most its own.
    #[inline]
    pub fn at(self, level: u32) -> f64 {
        const POWERS: [f64; 5] = [1.0, TINY, TINY * TINY, TINY * TINY * TINY, 0.0];
        self.mantissa * POWERS[(self.level - level).min(4) as usize]
    }

    /// The level at which the largest of `numbers` keeps its precision.
    pub fn common_level(numbers: impl IntoIterator<Item = Self>) -> u32 {
        numbers.into_iter().map(|number| number.level).min().unwrap_or(0)
    }
}

/// The standard error of the mean of independent `draws`, over that mean.
pub fn relative_error(draws: &[Scaled]) -> f64 {
    let (level, n) = (Scaled::common_level(draws.iter().copied()), draws.len() as f64);
    let mean = draws.iter().map(|draw| draw.at(level)).sum::<f64>() / n;
    let deviations = draws.iter().map(|draw| draw.at(level) / mean - 1.0);
    (deviations.map(|deviation| deviation * deviation).sum::<f64>() / (n * (n - 1.0))).sqrt()
}
