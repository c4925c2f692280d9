//! Dosages: expected copies of A1, as a byte for the kernels or as a float at the file's precision.

use std::hint::select_unpredictable;

use crate::error::{Result, Stop};
use crate::store::Genotypes;

/// The byte of one copy. Whole copies are exact, and two leave a value free for [`MISSING`].
pub const ONE_COPY: u8 = 127;
pub const MISSING: u8 = 255;

pub trait Dosage: Copy + Default + Send + 'static {
    const MISSING: Self;
    /// The values of the four codes of a .bed.
    const CODES: [Self; 4];
    /// From 0 to 2 copies, or NaN.
    fn from_copies(copies: f32) -> Self;
    fn from_byte(byte: u8) -> Self;
    /// From 0 to 510, in units of 1/255 of a copy.
    fn from_255ths(parts: u16) -> Self;
    /// Twice the dosage, but at most two copies.
    fn doubled(self) -> Self;
}

impl Dosage for u8 {
    const MISSING: Self = MISSING;
    const CODES: [Self; 4] = [2 * ONE_COPY, MISSING, ONE_COPY, 0];

    #[inline(always)]
    fn from_copies(copies: f32) -> Self {
        // Adding 2²³ leaves the rounded value in the low bits, which vectorises where a cast does not.
        let rounded = (copies * f32::from(ONE_COPY) + 8_388_608.0).to_bits() as u8;
        select_unpredictable(copies.is_nan(), MISSING, rounded)
    }

    #[inline(always)]
    fn from_byte(byte: u8) -> Self {
        byte
    }

    #[inline(always)]
    fn from_255ths(parts: u16) -> Self {
        ((parts * u16::from(ONE_COPY) + 127) / 255) as u8
    }

    #[inline(always)]
    fn doubled(self) -> Self {
        (self.min(ONE_COPY) * 2).max(self)
    }
}

impl Dosage for f32 {
    const MISSING: Self = f32::NAN;
    const CODES: [Self; 4] = [2.0, f32::NAN, 1.0, 0.0];

    #[inline(always)]
    fn from_copies(copies: f32) -> Self {
        copies
    }

    #[inline(always)]
    fn from_byte(byte: u8) -> Self {
        let copies = f32::from(byte) / f32::from(ONE_COPY);
        select_unpredictable(byte == MISSING, f32::NAN, copies)
    }

    #[inline(always)]
    fn from_255ths(parts: u16) -> Self {
        f32::from(parts) / 255.0
    }

    #[inline(always)]
    fn doubled(self) -> Self {
        (2.0 * self).clamp(0.0, 2.0)
    }
}

/// The .bed codes of the whole numbers nearest to `bytes`, of which there are four for each of `codes`.
#[inline(always)]
pub(crate) fn nearest_codes(bytes: &[u8], codes: &mut [u8]) {
    const HALF: u8 = ONE_COPY / 2;
    let mut single = [0; 256];
    for (bytes, codes) in bytes.chunks(256).zip(codes.chunks_mut(64)) {
        for (code, &byte) in single.iter_mut().zip(bytes) {
            let (high, low) = (byte <= ONE_COPY + HALF, byte.wrapping_add(1) <= HALF + 1);
            *code = u8::from(high) << 1 | u8::from(low);
        }
        for (code, four) in codes.iter_mut().zip(single.as_chunks::<4>().0) {
            *code = (u32::from_le_bytes(*four).wrapping_mul(0x0104_1040) >> 24) as u8;
        }
    }
}

/// For each variant: the samples called, the sum of their bytes, the sum of the squares, and whether any
/// is not a whole number of copies.
pub fn sums(genotypes: &Genotypes, stop: &Stop) -> Result<Vec<u64>> {
    // The squares of this many bytes fit in 32 bits.
    const CHUNK: usize = 1 << 16;
    genotypes.map_variants(
        4,
        stop,
        #[inline(always)]
        |rows, _, variant, totals: &mut [u64]| {
            for bytes in rows.dosages(variant)?.chunks(CHUNK) {
                let (mut missing, mut sum, mut squares) = (0u32, 0u32, 0u32);
                for &byte in bytes {
                    missing += u32::from(byte == MISSING);
                    sum += u32::from(byte);
                    squares += u32::from(byte) * u32::from(byte);
                }
                let odd = |&byte: &u8| (byte != 0) & (byte != ONE_COPY) & (byte < 2 * ONE_COPY);
                let any_odd = |line: &[u8]| line.iter().fold(false, |any, byte| any | odd(byte));
                totals[0] += bytes.len() as u64 - u64::from(missing);
                totals[1] += u64::from(sum - missing * 255);
                totals[2] += u64::from(squares - missing * 255 * 255);
                totals[3] |= u64::from(bytes.chunks(64).any(any_odd));
            }
            Ok(())
        },
    )
}
