//! Fixed-point arithmetic on all the binary decisions of a nibble at once.
//!
//! The compiler does not vectorise 16-bit products reliably, so the instructions are spelt out.

use wide::i16x16;

/// One number for each node of a nibble's binary tree. The root is lane 1, the children of lane
/// `i` are `2i` and `2i + 1`, and lane 0 is spare.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct NibbleRow(pub [i16; 16]);

impl NibbleRow {
    pub const ZERO: Self = Self([0; 16]);
}

/// A [`NibbleRow`] in registers. Every implementation gives the same bits.
pub trait NibbleLanes: Copy {
    fn load(row: &NibbleRow) -> Self;
    fn row(self) -> NibbleRow;
    /// The sum, saturating.
    fn plus(self, other: Self) -> Self;
    /// The difference, saturating.
    fn minus(self, other: Self) -> Self;
    /// The product over 2^15, rounded. Processors disagree if both factors are `i16::MIN`.
    fn scaled(self, other: Self) -> Self;
    /// The product, wrapping.
    fn times(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Over `2^BITS`, rounded down.
    fn shifted<const BITS: i32>(self) -> Self;

    #[inline(always)]
    fn all(value: i16) -> Self {
        Self::load(&NibbleRow([value; 16]))
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self.scaled(self)
    }

    #[inline(always)]
    fn add_to(self, row: &mut NibbleRow) {
        *row = Self::load(row).plus(self).row();
    }
}

macro_rules! binary {
    (|$a:ident, $b:ident| $($name:ident: $value:expr,)+) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            let ($a, $b) = (self.0, other.0);
            Self($value)
        }
    )+};
}

/// The target's baseline: SSE2, NEON or plain integers.
#[derive(Clone, Copy)]
pub struct Portable(i16x16);

impl NibbleLanes for Portable {
    #[inline(always)]
    fn load(row: &NibbleRow) -> Self {
        Self(i16x16::from(row.0))
    }

    #[inline(always)]
    fn row(self) -> NibbleRow {
        NibbleRow(self.0.to_array())
    }

    #[inline(always)]
    fn shifted<const BITS: i32>(self) -> Self {
        Self(self.0 >> BITS)
    }

    binary! { |a, b|
        plus: a.saturating_add(b),
        minus: a.saturating_sub(b),
        scaled: a.mul_scale_round(b),
        times: a * b,
        and: a & b,
        xor: a ^ b,
        max: a.max(b),
    }
}

/// Work that is written once for every kind of [`NibbleLanes`].
pub trait LaneWork {
    type Output;

    /// Only inlined code gains the instructions, so mark this `#[inline(always)]`.
    fn run<V: NibbleLanes>(self) -> Self::Output;
}

/// Runs `kernel` with the widest lanes that this machine has.
pub fn run_fastest<K: LaneWork>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the function needs only the feature just detected.
        return unsafe { avx2::run(kernel) };
    }
    kernel.run::<Portable>()
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{LaneWork, NibbleLanes, NibbleRow};

    #[target_feature(enable = "avx2")]
    pub fn run<K: LaneWork>(kernel: K) -> K::Output {
        kernel.run::<Avx2>()
    }

    #[derive(Clone, Copy)]
    struct Avx2(__m256i);

    macro_rules! avx2 {
        ($call:expr) => {
            // SAFETY: only `run`, which requires AVX2, names this private type; and a row and a
            // register are both 32 bytes of plain data.
            unsafe { $call }
        };
    }

    impl NibbleLanes for Avx2 {
        #[inline(always)]
        fn load(row: &NibbleRow) -> Self {
            Self(avx2!(transmute::<[i16; 16], __m256i>(row.0)))
        }

        #[inline(always)]
        fn all(value: i16) -> Self {
            Self(avx2!(_mm256_set1_epi16(value)))
        }

        #[inline(always)]
        fn row(self) -> NibbleRow {
            NibbleRow(avx2!(transmute::<__m256i, [i16; 16]>(self.0)))
        }

        #[inline(always)]
        fn shifted<const BITS: i32>(self) -> Self {
            Self(avx2!(_mm256_srai_epi16::<BITS>(self.0)))
        }

        binary! { |a, b|
            plus: avx2!(_mm256_adds_epi16(a, b)),
            minus: avx2!(_mm256_subs_epi16(a, b)),
            scaled: avx2!(_mm256_mulhrs_epi16(a, b)),
            times: avx2!(_mm256_mullo_epi16(a, b)),
            and: avx2!(_mm256_and_si256(a, b)),
            xor: avx2!(_mm256_xor_si256(a, b)),
            max: avx2!(_mm256_max_epi16(a, b)),
        }
    }
}
