//! Instruction sets, chosen at run time.
//!
//! Most kernels are safe Rust over fixed-size arrays, compiled once for each back end. Rust never fuses
//! or reorders floating-point operations, so every back end gives the same bits.

/// An instruction set that this machine can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// The target's baseline, which includes SSE2 on x86-64 and NEON on AArch64.
    Portable,
    /// The same, with kernels written for NEON.
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Backend {
    /// Every back end that this machine can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let faster = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2");
            let avx2 = avx2 && has!("popcnt") && has!("lzcnt");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            let avx512 = avx512 && has!("avx512vnni");
            [avx2.then_some(Level::Avx2), (avx2 && avx512).then_some(Level::Avx512)]
        };
        #[cfg(target_arch = "aarch64")]
        let faster = [Some(Level::Neon)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let faster = [None];
        std::iter::once(Level::Portable).chain(faster.into_iter().flatten()).map(Self)
    }

    /// `"portable"`, `"neon"`, `"avx2"` or `"avx512"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// For kernels that are written once for each instruction set.
    pub(crate) fn level(self) -> Level {
        self.0
    }

    /// Runs `kernel` with this back end's instructions. Only inlined code gains them, so mark the
    /// closure, and what it calls, `#[inline(always)]`.
    #[inline]
    pub(crate) fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        self.run_on(
            &mut (),
            #[inline(always)]
            |()| kernel(),
        )
    }

    /// The same for a kernel that writes to `out`. As an argument, `out` is known to overlap
    /// nothing that the kernel reads, without which many loops are not vectorised.
    #[inline]
    pub(crate) fn run_on<O: ?Sized, T>(self, out: &mut O, kernel: impl FnOnce(&mut O) -> T) -> T {
        match self.0 {
            Level::Portable => kernel(out),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => kernel(out),
            // SAFETY: only `available` makes this value, after detecting the features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(out, kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(out, kernel) },
        }
    }
}

impl Default for Backend {
    /// The fastest back end that this machine can run.
    fn default() -> Self {
        Self::available().last().unwrap_or(Self(Level::Portable))
    }
}

/// Asks for the memory at `address`, which is about to be read.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,lzcnt")]
fn with_avx2<O: ?Sized, T>(out: &mut O, kernel: impl FnOnce(&mut O) -> T) -> T {
    kernel(out)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(
    enable = "avx2,fma,bmi1,bmi2,popcnt,lzcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"
)]
fn with_avx512<O: ?Sized, T>(out: &mut O, kernel: impl FnOnce(&mut O) -> T) -> T {
    kernel(out)
}
