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
pub type Lanes = [u64; LANES];

/// Like `std::array::from_fn`, which is not always inlined and then loses the instruction set.
#[inline(always)]
pub(crate) fn each<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

#[inline(always)]
pub(crate) fn xor(isa: Isa, a: Lanes, b: Lanes) -> Lanes {
    // SAFETY: here and below, `isa` comes from a backend that the CPU was found to have.
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => unsafe { cast(_mm512_xor_si512(cast(a), cast(b))) },
        _ => each(|lane| a[lane] ^ b[lane]),
    }
}

#[inline(always)]
pub(crate) fn and(isa: Isa, a: Lanes, b: Lanes) -> Lanes {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => unsafe { cast(_mm512_and_si512(cast(a), cast(b))) },
        _ => each(|lane| a[lane] & b[lane]),
    }
}

/// Adds to each lane of `total` the number of bits set in both `a` and `b`.
#[inline(always)]
pub fn count_shared(isa: Isa, total: &mut Lanes, a: Lanes, b: Lanes) {
    *total = match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => unsafe {
            cast(_mm512_add_epi64(
                cast(*total),
                _mm512_popcnt_epi64(cast(and(isa, a, b))),
            ))
        },
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => unsafe {
            // The count of each nibble comes from a table, and a sum of differences adds up the bytes.
            let table: __m256i = cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]);
            let nibble = _mm256_set1_epi8(15);
            let [mut sums, a, b]: [[__m256i; 2]; 3] = cast([*total, a, b]);
            for half in 0..2 {
                let bits = _mm256_and_si256(a[half], b[half]);
                let low = _mm256_shuffle_epi8(table, _mm256_and_si256(bits, nibble));
                let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bits), nibble);
                let bytes = _mm256_add_epi8(low, _mm256_shuffle_epi8(table, high));
                sums[half] =
                    _mm256_add_epi64(sums[half], _mm256_sad_epu8(bytes, _mm256_setzero_si256()));
            }
            cast(sums)
        },
        _ => each(|lane| total[lane] + u64::from((a[lane] & b[lane]).count_ones())),
    };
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

    #[inline(always)]
    pub fn from_counts(isa: Isa, counts: Lanes) -> Self {
        // A count in the low bits of 2⁵² is that much more, which needs no conversion instruction.
        let offset = Self::splat(isa, (1u64 << 52) as f64);
        Self(
            isa,
            bytemuck::cast(xor(isa, counts, bytemuck::cast(offset.1))),
        ) - offset
    }

    /// A bit for each lane in which `self` ≤ `other`.
    #[inline(always)]
    pub fn at_most(self, other: Self) -> u8 {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => unsafe { _mm512_cmp_pd_mask::<_CMP_LE_OQ>(cast(self.1), cast(other.1)) },
            _ => {
                let mut bits = 0;
                for lane in 0..LANES {
                    bits |= u8::from(self.1[lane] <= other.1[lane]) << lane;
                }
                bits
            }
        }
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
