//! The operations on one vector register that the compiler does not find reliably, side by side for
//! every instruction set.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast, cast_slice, cast_slice_mut};

#[cfg(target_arch = "aarch64")]
use super::Neon;
#[cfg(target_arch = "x86_64")]
use super::{Avx2, Avx512};
use super::{Real, Scalar};

/// The scalar backend's register.
type Words = [u64; 2];

/// `f` of each lane, where `a` and `b` are lanes of `T`.
#[inline(always)]
fn lanes<T: Pod>(mut a: Words, b: Words, f: impl Fn(T, T) -> T) -> Words {
    for (a, &b) in cast_slice_mut(&mut a).iter_mut().zip(cast_slice(&b)) {
        *a = f(*a, b);
    }
    a
}

/// Declares [`Simd`] from rows of `fn name(registers) { avx512, avx2, neon, scalar }`. Each of the
/// four expressions may have any type of the register's size.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident $args:tt { $avx512:expr, $avx2:expr, $neon:expr, $scalar:expr $(,)? })*) => {
        pub(crate) trait Operations: Copy + Send + Sync {
            /// A register, whose lanes each operation reads in its own way.
            type V: Pod + Send + Sync;
            const REGISTERS: usize;

            /// Runs `body` compiled for this instruction set.
            fn enter<R>(self, body: impl FnOnce() -> R) -> R;
            $(operations!(@declare $(#[$doc])* $name $args);)*
        }
        #[cfg(target_arch = "x86_64")]
        operations!(@implement Avx512 __m512i, 32, $($name $args $avx512;)*);
        #[cfg(target_arch = "x86_64")]
        operations!(@implement Avx2 __m256i, 16, $($name $args $avx2;)*);
        #[cfg(target_arch = "aarch64")]
        operations!(@implement Neon uint8x16_t, 32, $($name $args $neon;)*);
        operations!(@implement Scalar Words, 16, $($name $args $scalar;)*);
    };
    (@declare $(#[$doc:meta])* $name:ident ($($arg:ident $([$count:literal])?),*) $(-> $result:ty)?) => {
        $(#[$doc])*
        fn $name(self, $($arg: operations!(@type $($count)?)),*) -> Self::V;
    };
    (@implement $set:ident $register:ty, $registers:literal, $($name:ident ($($arg:ident $([$count:literal])?),*) $body:expr;)*) => {
        #[allow(unused_unsafe)]
        impl Operations for $set {
            type V = $register;
            const REGISTERS: usize = $registers;

            #[inline(always)]
            fn enter<R>(self, body: impl FnOnce() -> R) -> R {
                $set::enter(self, body)
            }
            $(
                #[inline(always)]
                fn $name(self, $($arg: operations!(@type $($count)?)),*) -> Self::V {
                    // SAFETY: `self` proves the instruction set, and no operation touches memory.
                    cast(unsafe { $body })
                }
            )*
        }
    };
    (@type) => { Self::V };
    (@type $count:literal) => { [Self::V; $count] };
}

operations! {
    fn and(a, b) {
        _mm512_and_si512(a, b),
        _mm256_and_si256(a, b),
        vandq_u8(a, b),
        lanes::<u64>(a, b, |a, b| a & b),
    }
    fn xor(a, b) {
        _mm512_xor_si512(a, b),
        _mm256_xor_si256(a, b),
        veorq_u8(a, b),
        lanes::<u64>(a, b, |a, b| a ^ b),
    }
    fn add_u64(a, b) {
        _mm512_add_epi64(a, b),
        _mm256_add_epi64(a, b),
        vaddq_u64(cast(a), cast(b)),
        lanes(a, b, u64::wrapping_add),
    }
    /// Each 32-bit lane of `a`, shifted right by that of `counts`, which is below 32.
    fn shift_right(a, counts) {
        _mm512_srlv_epi32(a, counts),
        _mm256_srlv_epi32(a, counts),
        vshlq_u32(cast(a), vnegq_s32(cast(counts))),
        lanes(a, counts, u32::wrapping_shr),
    }
    /// For each byte of `index`, which is below 16, that byte of a table that repeats after 16.
    fn pick_bytes(table, index) {
        _mm512_shuffle_epi8(table, index),
        _mm256_shuffle_epi8(table, index),
        vqtbl1q_u8(table, index),
        lanes::<u8>(index, index, |at, _| bytes_of(&table)[usize::from(at % 16)]),
    }
    /// For the two low bits of each 32-bit lane of `index`, that lane of a table that repeats after 4.
    fn pick(table, index) {
        _mm512_permutevar_ps(cast(table), index),
        _mm256_permutevar_ps(cast(table), index),
        {
            let codes = vandq_u32(cast(index), vdupq_n_u32(3));
            vqtbl1q_u8(table, cast(vmlaq_n_u32(vdupq_n_u32(0x0302_0100), codes, 0x0404_0404)))
        },
        lanes::<u32>(index, index, |at, _| cast_slice(&table)[at as usize % 4]),
    }
    /// As `pick`, for 64-bit lanes. Both halves of a lane of `index` are the same.
    fn pick_wide(table[2], index) {
        _mm512_permutexvar_pd(index, cast(table[0])),
        {
            let halves = _mm256_or_si256(_mm256_add_epi32(index, index), _mm256_set1_epi64x(1 << 32));
            _mm256_permutevar8x32_epi32(table[0], halves)
        },
        {
            let codes = vandq_u32(cast(index), vdupq_n_u32(3));
            let bytes = vmlaq_n_u32(cast([0x0706_0504_0302_0100u64; 2]), codes, 0x0808_0808);
            vqtbl2q_u8(uint8x16x2_t(table[0], table[1]), cast(bytes))
        },
        lanes::<u64>(index, index, |at, _| table.as_flattened()[at as usize % 4]),
    }
    /// Adds the set bits of each 64-bit lane to a tally, which holds 31 such additions.
    fn tally_bits(tally, bits) {
        _mm512_add_epi64(tally, _mm512_popcnt_epi64(bits)),
        {
            let counts = cast([[0u8, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]; 2]);
            let nibble = _mm256_set1_epi8(15);
            let low = _mm256_shuffle_epi8(counts, _mm256_and_si256(bits, nibble));
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bits), nibble);
            _mm256_add_epi8(tally, _mm256_add_epi8(low, _mm256_shuffle_epi8(counts, high)))
        },
        vaddq_u8(tally, vcntq_u8(bits)),
        lanes::<u64>(tally, bits, |tally, bits| tally + u64::from(bits.count_ones())),
    }
    /// The count of a tally, in each 64-bit lane.
    fn tallied(tally) {
        tally,
        _mm256_sad_epu8(tally, _mm256_setzero_si256()),
        vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(tally))),
        tally,
    }
    /// Adds the products of bytes `x`, from 0 to 32, and signed bytes `a`, from −127 on, to any of the
    /// i32 lanes of `sums`. In that range, four pairs of products fit 16 bits.
    fn dot_bytes(sums, x[4], a[4]) {
        {
            let sums = _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(sums, x[0], a[0]), x[1], a[1]);
            _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(sums, x[2], a[2]), x[3], a[3])
        },
        {
            let pairs = _mm256_add_epi16(
                _mm256_add_epi16(_mm256_maddubs_epi16(x[0], a[0]), _mm256_maddubs_epi16(x[1], a[1])),
                _mm256_add_epi16(_mm256_maddubs_epi16(x[2], a[2]), _mm256_maddubs_epi16(x[3], a[3])),
            );
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        },
        {
            let mut pairs = vdupq_n_s16(0);
            for at in 0..4 {
                let (x, a): (int8x16_t, int8x16_t) = (cast(x[at]), cast(a[at]));
                pairs = vmlal_high_s8(vmlal_s8(pairs, vget_low_s8(x), vget_low_s8(a)), x, a);
            }
            vpadalq_s16(cast(sums), pairs)
        },
        {
            let products = bytes_of(&x).iter().zip(bytes_of(&a));
            let total: i32 = products.map(|(&x, &a)| i32::from(x) * i32::from(a as i8)).sum();
            lanes(sums, cast([total, 0, 0, 0]), i32::wrapping_add)
        },
    }
    /// Adds to each i32 lane of `sums` the two products of its i16 halves in `a` and `b`.
    fn dot_pairs(sums, a, b) {
        _mm512_dpwssd_epi32(sums, a, b),
        _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)),
        {
            let (a, b): (int16x8_t, int16x8_t) = (cast(a), cast(b));
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_s32(cast(sums), vpaddq_s32(low, vmull_high_s16(a, b)))
        },
        {
            let dot = |a: [i16; 2], b: [i16; 2]| {
                cast(i32::from(a[0]) * i32::from(b[0]) + i32::from(a[1]) * i32::from(b[1]))
            };
            lanes(sums, lanes(a, b, dot), i32::wrapping_add)
        },
    }
    /// From i32 lanes.
    fn to_f32(a) {
        _mm512_cvtepi32_ps(a),
        _mm256_cvtepi32_ps(a),
        vcvtq_f32_s32(cast(a)),
        lanes::<i32>(a, a, |a, _| cast(a as f32)),
    }
    fn multiply_add_f32(sums, a, b) {
        _mm512_fmadd_ps(cast(a), cast(b), cast(sums)),
        _mm256_fmadd_ps(cast(a), cast(b), cast(sums)),
        vfmaq_f32(cast(sums), cast(a), cast(b)),
        lanes::<f32>(sums, lanes::<f32>(a, b, |a, b| a * b), |a, b| a + b),
    }
    fn multiply_add_f64(sums, a, b) {
        _mm512_fmadd_pd(cast(a), cast(b), cast(sums)),
        _mm256_fmadd_pd(cast(a), cast(b), cast(sums)),
        vfmaq_f64(cast(sums), cast(a), cast(b)),
        lanes::<f64>(sums, lanes::<f64>(a, b, |a, b| a * b), |a, b| a + b),
    }
    fn add_f32(a, b) {
        _mm512_add_ps(cast(a), cast(b)),
        _mm256_add_ps(cast(a), cast(b)),
        vaddq_f32(cast(a), cast(b)),
        lanes::<f32>(a, b, |a, b| a + b),
    }
    fn add_f64(a, b) {
        _mm512_add_pd(cast(a), cast(b)),
        _mm256_add_pd(cast(a), cast(b)),
        vaddq_f64(cast(a), cast(b)),
        lanes::<f64>(a, b, |a, b| a + b),
    }
    fn sub_f64(a, b) {
        _mm512_sub_pd(cast(a), cast(b)),
        _mm256_sub_pd(cast(a), cast(b)),
        vsubq_f64(cast(a), cast(b)),
        lanes::<f64>(a, b, |a, b| a - b),
    }
    fn mul_f64(a, b) {
        _mm512_mul_pd(cast(a), cast(b)),
        _mm256_mul_pd(cast(a), cast(b)),
        vmulq_f64(cast(a), cast(b)),
        lanes::<f64>(a, b, |a, b| a * b),
    }
    /// In the lowest byte, a bit for each f64 lane in which `a` ≤ `b`.
    fn at_most_f64(a, b) {
        _mm512_set1_epi32(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(cast(a), cast(b)).into()),
        _mm256_set1_epi32(_mm256_movemask_pd(_mm256_cmp_pd::<_CMP_LE_OQ>(cast(a), cast(b)))),
        [vaddvq_u64(vandq_u64(vcleq_f64(cast(a), cast(b)), cast([1u64, 2]))), 0],
        {
            let [a, b]: [[f64; 2]; 2] = cast([a, b]);
            [u64::from(a[0] <= b[0]) | u64::from(a[1] <= b[1]) << 1, 0]
        },
    }
}

/// An instruction set that the CPU has, with its registers.
pub(crate) trait Simd: Operations {
    const BYTES: usize = size_of::<Self::V>();
    /// The 64-bit lanes of a register.
    const WORDS: usize = Self::BYTES / 8;

    /// Runs `body` compiled for this instruction set. Mark it `#[inline(always)]`.
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        self.enter(body)
    }

    #[inline(always)]
    fn zero(self) -> Self::V {
        Self::V::zeroed()
    }

    /// `value` over and over.
    #[inline(always)]
    fn splat<T: Pod>(self, value: T) -> Self::V {
        let mut register = self.zero();
        for lane in cast_slice_mut(bytes_of_mut(&mut register)) {
            *lane = value;
        }
        register
    }

    /// The first of `values`. Panics if they do not fill a register.
    #[inline(always)]
    fn load<T: Pod>(self, values: &[T]) -> Self::V {
        bytemuck::pod_read_unaligned(&cast_slice(values)[..Self::BYTES])
    }

    #[inline(always)]
    fn store<T: Pod>(self, register: Self::V, values: &mut [T]) {
        let bytes: &mut [u8] = &mut cast_slice_mut(values)[..Self::BYTES];
        // SAFETY: `bytes` is as long as a register, and any bytes are valid as `T`.
        unsafe {
            bytes
                .as_mut_ptr()
                .cast::<Self::V>()
                .write_unaligned(register)
        }
    }

    #[inline(always)]
    fn lanes<T: Pod>(self, register: &Self::V) -> &[T] {
        cast_slice(std::slice::from_ref(register))
    }

    #[inline(always)]
    fn add<T: Real>(self, a: Self::V, b: Self::V) -> Self::V {
        if T::SINGLE {
            self.add_f32(a, b)
        } else {
            self.add_f64(a, b)
        }
    }

    #[inline(always)]
    fn multiply_add<T: Real>(self, sums: Self::V, a: Self::V, b: Self::V) -> Self::V {
        if T::SINGLE {
            self.multiply_add_f32(sums, a, b)
        } else {
            self.multiply_add_f64(sums, a, b)
        }
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn total<T: Real>(self, register: Self::V) -> T {
        if T::SINGLE {
            cast(
                self.lanes(&register)
                    .iter()
                    .fold(-0.0, |sum: f32, &x| sum.algebraic_add(x)),
            )
        } else {
            cast(
                self.lanes(&register)
                    .iter()
                    .fold(-0.0, |sum: f64, &x| sum.algebraic_add(x)),
            )
        }
    }

    /// The values of the four codes, of 32 or 64 bits each, for [`Self::decode`].
    #[inline(always)]
    fn table<T: Pod>(self, values: [T; 4]) -> [Self::V; 2] {
        if size_of_val(&values) <= Self::BYTES {
            [self.splat(values); 2]
        } else {
            [self.load(&values), self.load(&values[2..])]
        }
    }

    /// Sixteen codes fill several registers of `T`. This is register `part` of them, with each code
    /// replaced by its entry in `table`.
    #[inline(always)]
    fn decode<T>(self, table: [Self::V; 2], codes: u32, part: usize) -> Self::V {
        let places: &[u32] = match size_of::<T>() {
            4 => &const { places(1) },
            _ => &const { places(2) },
        };
        let index = self.shift_right(
            self.splat(codes),
            self.load(&places[part * Self::BYTES / 4..]),
        );
        match size_of::<T>() {
            4 => self.pick(table[0], index),
            _ => self.pick_wide(table, index),
        }
    }
}

/// The place of each code in a word, `times` over.
const fn places(times: u32) -> [u32; 32] {
    let (mut places, mut at) = ([0; 32], 0);
    while at < 32 {
        places[at as usize] = at / times * 2;
        at += 1;
    }
    places
}

impl<S: Operations> Simd for S {}
