#![allow(private_interfaces)]
//! The inner operations of the kernels, on 64 bytes at a time, for each instruction set.
//!
//! The compiler vectorises the code around them, but not these reliably. `isa` is a constant once
//! [`Backend::run`](crate::simd::Backend::run) has inlined its body, so each `match` folds away.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
#[cfg(target_arch = "x86_64")]
use bytemuck::cast;

use crate::simd::Isa;

pub const LANES: usize = 8;

/// Like `std::array::from_fn`, which is not always inlined and then loses the instruction set.
#[inline(always)]
pub(crate) fn each<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// `f32` or `f64`.
pub trait Real:
    Pod
    + Default
    + Send
    + Sync
    + From<u8>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    /// 64 bytes of numbers.
    type Wide: Pod;

    /// `self` × `factors` + `sums`.
    fn multiply_add(self, isa: Isa, factors: Self::Wide, sums: Self::Wide) -> Self::Wide;
}

macro_rules! real {
    ($type:ty, $count:expr, $fma512:ident, $splat512:ident, $half:ty, $fma256:ident, $splat256:ident) => {
        impl Real for $type {
            type Wide = [$type; $count];

            #[inline(always)]
            fn multiply_add(self, isa: Isa, factors: Self::Wide, sums: Self::Wide) -> Self::Wide {
                match isa {
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512 => unsafe {
                        cast($fma512($splat512(self), cast(factors), cast(sums)))
                    },
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 => unsafe {
                        let (x, [a, b]): (_, [[$half; 2]; 2]) =
                            ($splat256(self), cast([factors, sums]));
                        cast([$fma256(x, a[0], b[0]), $fma256(x, a[1], b[1])])
                    },
                    Isa::Neon => each(|lane| self.mul_add(factors[lane], sums[lane])),
                    _ => each(|lane| self * factors[lane] + sums[lane]),
                }
            }
        }
    };
}

real!(
    f32,
    16,
    _mm512_fmadd_ps,
    _mm512_set1_ps,
    __m256,
    _mm256_fmadd_ps,
    _mm256_set1_ps
);
real!(
    f64,
    8,
    _mm512_fmadd_pd,
    _mm512_set1_pd,
    __m256d,
    _mm256_fmadd_pd,
    _mm256_set1_pd
);

/// Eight doubles, for arithmetic on the counts of eight pairs at once.
#[derive(Clone, Copy)]
pub(crate) struct Floats(pub Isa, pub [f64; LANES]);

impl Floats {
    #[inline(always)]
    pub fn splat(isa: Isa, value: f64) -> Self {
        Self(isa, [value; LANES])
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for Floats {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let values = match self.0 {
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512 => unsafe { cast($intrinsic(cast(self.1), cast(other.1))) },
                    _ => each(|lane| self.1[lane].$method(other.1[lane])),
                };
                Self(self.0, values)
            }
        }
    };
}

operator!(Add, add, _mm512_add_pd);
operator!(Sub, sub, _mm512_sub_pd);
operator!(Mul, mul, _mm512_mul_pd);
