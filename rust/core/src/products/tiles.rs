//! The pieces of both products: rows decoded into registers, and a tile of sums kept in registers.
//!
//! With `WHOLE`, each 32-bit lane holds two 16-bit whole numbers, which multiply twice as fast as
//! floats do. Otherwise it holds one `T`.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Standardized;
use crate::dosages::{MISSING, ONE_COPY};
use crate::error::Result;
use crate::rows::{LOW_BITS, Rows};
use crate::simd::{Real, Simd, each};

/// Registers of genotypes in a tile of sums.
pub(super) const ROWS: usize = 6;
/// Multiplications into a lane before it is added to its total.
pub(super) const STEPS: usize = 32;
/// One copy of an allele as a whole number. The centre is rounded to it.
pub(super) const COPY: i32 = 8 * ONE_COPY as i32;
/// The largest factor for which a lane cannot overflow.
const LARGEST: i32 = i32::MAX / (2 * STEPS as i32 * 2 * COPY);

/// What decoding needs to know of a variant.
#[derive(Clone, Copy)]
pub(super) struct Standard<T> {
    /// The values of the four codes.
    pub values: [T; 4],
    /// A dosage is (its byte − `shift`) × `step`.
    shift: T,
    step: T,
    /// The centre in units of [`COPY`], and the codes' values less that, in the low half of a lane.
    center: i32,
    wholes: [u32; 4],
}

impl<T: Real> Standardized<'_, T> {
    #[inline(always)]
    pub(super) fn standard(&self, variant: usize) -> Standard<T> {
        let (center, scale) = (self.center[variant], self.scale[variant]);
        let value = |copies: u8| self.power((T::from(copies) - center) * scale);
        let rounded = (center.into() * f64::from(COPY) + 0.5) as i32;
        let whole = |copies: i32| u32::from((copies * COPY).wrapping_sub(rounded) as u16);
        Standard {
            values: [value(2), T::default(), value(1), value(0)],
            shift: center * T::from(ONE_COPY),
            step: scale / T::from(ONE_COPY),
            center: rounded,
            wholes: [whole(2), 0, whole(1), whole(0)],
        }
    }

    #[inline(always)]
    fn power(&self, x: T) -> T {
        if self.squared { x * x } else { x }
    }

    /// What each called entry of a variant loses when its centre is rounded.
    #[inline(always)]
    pub(super) fn rounding(&self, variant: usize) -> f64 {
        let rounded = f64::from(self.standard(variant).center) / f64::from(COPY);
        (rounded - self.center[variant].into()) * self.scale[variant].into()
    }

    /// The words of a row: two bits a call, or a byte a dosage.
    pub(super) fn row_words(&self) -> usize {
        self.genotypes.row_words() * if self.dosages { 4 } else { 1 }
    }

    #[inline(always)]
    pub(super) fn read(&self, rows: &mut Rows, at: usize, row: &mut [u64]) -> Result<()> {
        if self.dosages {
            cast_slice_mut(row).copy_from_slice(rows.dosages(at)?);
        } else {
            row.copy_from_slice(rows.get(at)?);
        }
        Ok(())
    }

    /// The share of the samples that are called in `row`.
    #[inline(always)]
    pub(super) fn call_rate(&self, row: &[u64]) -> f64 {
        let mut called = 0;
        if self.dosages {
            for &byte in cast_slice::<_, u8>(row) {
                called += u32::from(byte != MISSING);
            }
        } else {
            for word in row {
                called += ((!word | word >> 1) & LOW_BITS).count_ones();
            }
        }
        f64::from(called) / self.genotypes.n_samples() as f64
    }

    /// Fills `output` with the entries of `row` from sample `first` on. Both are multiples of 16.
    #[inline(always)]
    pub(super) fn decode<S: Simd>(
        &self,
        simd: S,
        (row, standard, first): Source<T>,
        output: &mut [T],
    ) {
        if self.dosages {
            let Standard { shift, step, .. } = *standard;
            for (entry, &byte) in output.iter_mut().zip(&cast_slice::<_, u8>(row)[first..]) {
                let value = self.power((T::from(byte) - shift) * step);
                *entry = std::hint::select_unpredictable(byte == MISSING, T::default(), value);
            }
            return;
        }
        let table = simd.table(standard.values);
        let codes = &cast_slice::<_, u32>(row)[first / 16..];
        for (output, &codes) in output.as_chunks_mut::<16>().0.iter_mut().zip(codes) {
            for (part, output) in output
                .chunks_exact_mut(S::BYTES / size_of::<T>())
                .enumerate()
            {
                simd.store(simd.decode::<T>(table, codes, part), output);
            }
        }
    }

    /// [`Self::decode`] of two sources as whole numbers, in the low and the high half of each lane.
    #[inline(always)]
    pub(super) fn decode_pairs<S: Simd>(
        &self,
        simd: S,
        [(low_row, low, low_first), (high_row, high, high_first)]: [Source<T>; 2],
        output: &mut [u32],
    ) {
        if self.dosages {
            let whole = |byte: u8, center: i32| {
                let value = (i32::from(byte) * (COPY / i32::from(ONE_COPY)) - center) as u32;
                std::hint::select_unpredictable(byte == MISSING, 0, value)
            };
            let lows = &cast_slice::<_, u8>(low_row)[low_first..];
            let highs = &cast_slice::<_, u8>(high_row)[high_first..];
            let (low, high) = (low.center, high.center);
            for ((lane, &a), &b) in output.iter_mut().zip(lows).zip(highs) {
                *lane = whole(a, low) & 0xffff | whole(b, high) << 16;
            }
            return;
        }
        let low = simd.table(low.wholes);
        let high = simd.table(each(|code| high.wholes[code] << 16));
        let lows = &cast_slice::<_, u32>(low_row)[low_first / 16..];
        let highs = &cast_slice::<_, u32>(high_row)[high_first / 16..];
        for ((output, &a), &b) in output
            .as_chunks_mut::<16>()
            .0
            .iter_mut()
            .zip(lows)
            .zip(highs)
        {
            for (part, output) in output.chunks_exact_mut(S::BYTES / 4).enumerate() {
                let (a, b) = (
                    simd.decode::<u32>(low, a, part),
                    simd.decode::<u32>(high, b, part),
                );
                simd.store(simd.xor(a, b), output);
            }
        }
    }
}

/// A row, its variant's standard, and a sample at which to start.
pub(super) type Source<'a, T> = (&'a [u64], &'a Standard<T>, usize);

/// Writes `values` to `lanes`, and returns their unit. As whole numbers, the first half of them goes
/// to the low halves of the lanes, in the unit that makes the largest as large as it may be.
#[inline(always)]
pub(super) fn encode<T: Real, const WHOLE: bool>(values: &[T], lanes: &mut [T]) -> T {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const SHIFT: f32 = (3 << 22) as f32;
    if !WHOLE {
        lanes[..values.len()].copy_from_slice(values);
        return T::from(1);
    }
    let values: &[f32] = cast_slice(values);
    let largest = values.iter().fold(0, |most, x| x.abs().to_bits().max(most));
    // A NaN stays one, and so reaches the product.
    let unit = f32::from_bits(largest).clamp(1e-30, f32::MAX) / LARGEST as f32;
    let whole = |x: f32| (x * unit.recip() + SHIFT).to_bits();
    let (lows, highs) = values.split_at(values.len() / 2);
    for ((lane, &low), &high) in cast_slice_mut::<_, u32>(lanes)
        .iter_mut()
        .zip(lows)
        .zip(highs)
    {
        *lane = whole(low) & 0xffff | whole(high) << 16;
    }
    T::narrow(unit.into())
}

/// One run of a column of the other factor: its lanes for each of [`STEPS`] steps, and their unit.
pub(super) trait Run<S: Simd, T> {
    fn register(&self, simd: S, step: usize) -> S::V;
    fn unit(&self) -> T;
}

/// For each of `runs`, adds its products with each row of `left` to its entry of `totals`.
#[inline(always)]
pub(super) fn add_products<S: Simd, T: Real, const WHOLE: bool>(
    simd: S,
    steps: usize,
    left: impl Fn(usize, usize) -> S::V + Copy,
    runs: &[impl Run<S, T>],
    totals: &mut [[S::V; ROWS]],
) {
    // The sums take three quarters of the registers.
    let most = S::REGISTERS / 8;
    for (runs, totals) in runs.chunks(most).zip(totals.chunks_mut(most)) {
        match runs.len().min(most) {
            1 => add_tile::<S, T, WHOLE, 1>(simd, steps, left, runs, totals),
            2 => add_tile::<S, T, WHOLE, 2>(simd, steps, left, runs, totals),
            3 => add_tile::<S, T, WHOLE, 3>(simd, steps, left, runs, totals),
            _ => add_tile::<S, T, WHOLE, 4>(simd, steps, left, runs, totals),
        }
    }
}

#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "fixed indices keep the sums in registers"
)]
fn add_tile<S: Simd, T: Real, const WHOLE: bool, const C: usize>(
    simd: S,
    steps: usize,
    left: impl Fn(usize, usize) -> S::V,
    runs: &[impl Run<S, T>],
    totals: &mut [[S::V; ROWS]],
) {
    let (runs, totals) = (&runs[..C], &mut totals[..C]);
    let mut sums = [[simd.zero(); ROWS]; C];
    for step in 0..steps.min(STEPS) {
        let mut right = [simd.zero(); C];
        for c in 0..C {
            right[c] = runs[c].register(simd, step);
        }
        for r in 0..ROWS {
            let x = left(step, r);
            for c in 0..C {
                sums[c][r] = match WHOLE {
                    true => simd.dot_pairs(sums[c][r], x, right[c]),
                    false => simd.multiply_add::<T>(sums[c][r], x, right[c]),
                };
            }
        }
    }
    for c in 0..C {
        let unit = simd.splat(runs[c].unit());
        for r in 0..ROWS {
            let sum = if WHOLE {
                simd.to_f32(sums[c][r])
            } else {
                sums[c][r]
            };
            totals[c][r] = simd.multiply_add::<T>(totals[c][r], sum, unit);
        }
    }
}
