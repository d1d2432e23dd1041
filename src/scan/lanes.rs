//! Eight numbers handled as one, for eight sources' tests side by side.
//!
//! `wide::f32x8` fixes its instructions at compile time; a plain array takes the back end's.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

pub(super) const LANES: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn all(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn of_counts(counts: &[u32; LANES]) -> Self {
        let mut lanes = Self::ZERO;
        for (lane, &count) in lanes.0.iter_mut().zip(counts) {
            *lane = count as i32 as f32;
        }
        lanes
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn at_least(self, floor: f32) -> Self {
        self.zip(Self::all(floor), |x, floor| if x > floor { x } else { floor })
    }

    /// Zero wherever `support` is under `least`.
    #[inline(always)]
    pub fn if_supported(self, support: Self, least: f32) -> Self {
        self.zip(support, |x, support| if support >= least { x } else { 0.0 })
    }

    #[inline(always)]
    pub fn sum<const N: usize>(terms: &[Self; N]) -> Self {
        let mut sum = terms[0];
        for term in &terms[1..] {
            sum += *term;
        }
        sum
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),+) => {$(
        impl $operator for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, $operator::$method)
            }
        }
    )+};
}
lanewise!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
