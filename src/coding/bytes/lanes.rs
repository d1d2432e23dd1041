//! Fixed-point arithmetic on all the binary decisions of a nibble, for two contexts at once.
//!
//! The compiler does not vectorise 16-bit products reliably, so the instructions are spelt out.

use wide::i16x16;

use crate::simd::Backend;

/// One number for each node of a nibble's binary tree. The root is lane 1, the children of lane
/// `i` are `2i` and `2i + 1`, and lane 0 is spare.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct NibbleRow(pub [i16; 16]);

impl NibbleRow {
    pub const ZERO: Self = Self([0; 16]);
}

/// Two [`NibbleRow`]s in registers. Every implementation gives the same bits.
///
/// Work on a single row is done on two copies of it. Where they lie in separate registers, the
/// compiler computes only one.
pub trait NibbleLanes: Copy {
    fn pair(first: &NibbleRow, second: &NibbleRow) -> Self;
    fn rows(self) -> [NibbleRow; 2];
    /// Two copies of the first row, and two of the second.
    fn apart(self) -> [Self; 2];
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
    /// Over `2^bits`, rounded down.
    fn shifted(self, bits: i32) -> Self;

    #[inline(always)]
    fn twice(row: &NibbleRow) -> Self {
        Self::pair(row, row)
    }

    #[inline(always)]
    fn adjacent(rows: &[NibbleRow; 2]) -> Self {
        Self::pair(&rows[0], &rows[1])
    }

    #[inline(always)]
    fn all(value: i16) -> Self {
        Self::twice(&NibbleRow([value; 16]))
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self.scaled(self)
    }

    /// A function of each lane's low four bits, which some processors look up in a table.
    #[inline(always)]
    fn map_low_bits(self, function: impl Fn(Self) -> Self) -> Self {
        function(self.and(Self::all(15)))
    }
}

/// The methods that take two operands.
macro_rules! binary {
    ($apply:ident |$a:ident, $b:ident| $($name:ident: $value:expr,)+) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            $apply!(self, other, |$a, $b| $value)
        }
    )+};
}

/// An operation on rows that have a register each.
macro_rules! by_rows {
    ($x:expr, $y:expr, |$a:ident, $b:ident| $value:expr) => {{
        let ($a, $b) = ($x.0, $y.0);
        let first = $value;
        let ($a, $b) = ($x.1, $y.1);
        Self(first, $value)
    }};
}

/// The target's baseline: SSE2, NEON or plain integers.
#[derive(Clone, Copy)]
struct Portable(i16x16, i16x16);

impl NibbleLanes for Portable {
    #[inline(always)]
    fn pair(first: &NibbleRow, second: &NibbleRow) -> Self {
        Self(first.0.into(), second.0.into())
    }

    #[inline(always)]
    fn rows(self) -> [NibbleRow; 2] {
        [NibbleRow(self.0.to_array()), NibbleRow(self.1.to_array())]
    }

    #[inline(always)]
    fn apart(self) -> [Self; 2] {
        [Self(self.0, self.0), Self(self.1, self.1)]
    }

    #[inline(always)]
    fn shifted(self, bits: i32) -> Self {
        Self(self.0 >> bits, self.1 >> bits)
    }

    binary! { by_rows |a, b|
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
pub trait LaneWork: Sized {
    type Output;

    /// Only inlined code gains the instructions, so mark this `#[inline(always)]`.
    fn run<V: NibbleLanes>(self) -> Self::Output;

    /// Runs with the widest lanes that `backend` has.
    fn run_on(self, backend: Backend) -> Self::Output {
        #[cfg(target_arch = "x86_64")]
        {
            x86::run_on(self, backend)
        }
        #[cfg(not(target_arch = "x86_64"))]
        backend.run(|| self.run::<Portable>())
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{LaneWork, NibbleLanes, NibbleRow, Portable};
    use crate::simd::{Backend, Level};

    pub fn run_on<W: LaneWork>(work: W, backend: Backend) -> W::Output {
        match backend.level() {
            Level::Portable => work.run::<Portable>(),
            Level::Avx2 => backend.run(
                #[inline(always)]
                || work.run::<Avx2>(),
            ),
            Level::Avx512 => backend.run(
                #[inline(always)]
                || work.run::<Avx512>(),
            ),
        }
    }

    macro_rules! x86 {
        ($call:expr) => {
            // SAFETY: only `run_on` names these private types, each for a back end that has its
            // instructions; and rows and registers are plain data.
            unsafe { $call }
        };
    }

    #[inline(always)]
    fn register(row: &NibbleRow) -> __m256i {
        x86!(transmute::<[i16; 16], __m256i>(row.0))
    }

    #[inline(always)]
    fn row(register: __m256i) -> NibbleRow {
        NibbleRow(x86!(transmute::<__m256i, [i16; 16]>(register)))
    }

    #[derive(Clone, Copy)]
    struct Avx2(__m256i, __m256i);

    impl NibbleLanes for Avx2 {
        #[inline(always)]
        fn pair(first: &NibbleRow, second: &NibbleRow) -> Self {
            Self(register(first), register(second))
        }

        #[inline(always)]
        fn all(value: i16) -> Self {
            x86!(Self(_mm256_set1_epi16(value), _mm256_set1_epi16(value)))
        }

        #[inline(always)]
        fn rows(self) -> [NibbleRow; 2] {
            [row(self.0), row(self.1)]
        }

        #[inline(always)]
        fn apart(self) -> [Self; 2] {
            [Self(self.0, self.0), Self(self.1, self.1)]
        }

        #[inline(always)]
        fn shifted(self, bits: i32) -> Self {
            let bits = x86!(_mm_cvtsi32_si128(bits));
            x86!(Self(_mm256_sra_epi16(self.0, bits), _mm256_sra_epi16(self.1, bits)))
        }

        binary! { by_rows |a, b|
            plus: x86!(_mm256_adds_epi16(a, b)),
            minus: x86!(_mm256_subs_epi16(a, b)),
            scaled: x86!(_mm256_mulhrs_epi16(a, b)),
            times: x86!(_mm256_mullo_epi16(a, b)),
            and: x86!(_mm256_and_si256(a, b)),
            xor: x86!(_mm256_xor_si256(a, b)),
            max: x86!(_mm256_max_epi16(a, b)),
        }
    }

    /// An operation on rows that share a register.
    macro_rules! at_once {
        ($x:expr, $y:expr, |$a:ident, $b:ident| $value:expr) => {{
            let ($a, $b) = ($x.0, $y.0);
            Self(x86!($value))
        }};
    }

    #[derive(Clone, Copy)]
    struct Avx512(__m512i);

    impl NibbleLanes for Avx512 {
        #[inline(always)]
        fn pair(first: &NibbleRow, second: &NibbleRow) -> Self {
            let first = x86!(_mm512_castsi256_si512(register(first)));
            Self(x86!(_mm512_inserti64x4::<1>(first, register(second))))
        }

        #[inline(always)]
        fn adjacent(rows: &[NibbleRow; 2]) -> Self {
            Self(x86!(transmute::<[NibbleRow; 2], __m512i>(*rows)))
        }

        #[inline(always)]
        fn all(value: i16) -> Self {
            Self(x86!(_mm512_set1_epi16(value)))
        }

        #[inline(always)]
        fn rows(self) -> [NibbleRow; 2] {
            x86!([row(_mm512_castsi512_si256(self.0)), row(_mm512_extracti64x4_epi64::<1>(self.0))])
        }

        #[inline(always)]
        fn apart(self) -> [Self; 2] {
            let first = x86!(_mm512_shuffle_i64x2::<0b01_00_01_00>(self.0, self.0));
            [Self(first), Self(x86!(_mm512_shuffle_i64x2::<0b11_10_11_10>(self.0, self.0)))]
        }

        #[inline(always)]
        fn shifted(self, bits: i32) -> Self {
            Self(x86!(_mm512_sra_epi16(self.0, _mm_cvtsi32_si128(bits))))
        }

        #[inline(always)]
        fn map_low_bits(self, function: impl Fn(Self) -> Self) -> Self {
            // The lookup reads five bits, and the table's halves are alike.
            let arguments = NibbleRow([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
            let table = function(Self::twice(&arguments));
            Self(x86!(_mm512_permutexvar_epi16(self.0, table.0)))
        }

        binary! { at_once |a, b|
            plus: _mm512_adds_epi16(a, b),
            minus: _mm512_subs_epi16(a, b),
            scaled: _mm512_mulhrs_epi16(a, b),
            times: _mm512_mullo_epi16(a, b),
            and: _mm512_and_si512(a, b),
            xor: _mm512_xor_si512(a, b),
            max: _mm512_max_epi16(a, b),
        }
    }
}
