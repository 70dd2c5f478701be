//! Running a loop with the widest vectors that the processor has.

/// Compiles some work for each width of vector that processors have, and runs the widest that this one has. Nothing is
/// fused or reordered, so the result is the same to the bit on all of them. What it calls must be inlined.
macro_rules! simd_dispatch {
    (|$simd:ident| $work:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => $crate::math::simd::compiled_for(
                $simd,
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $crate::math::simd::compiled_for(
                $simd,
                #[inline(always)]
                || $work,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $work
            }
        }
    };
}
pub(super) use simd_dispatch;

/// A closure that could be called twice would not be inlined.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn compiled_for<T>(simd: impl pulp::Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}
