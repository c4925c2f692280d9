//! Single and double precision under one name.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, cast_slice};

use super::{Simd, each};

/// `f32` or `f64`.
pub trait Real:
    Pod
    + Default
    + Send
    + Sync
    + From<u8>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const SINGLE: bool = size_of::<Self>() == 4;

    /// The nearest number to `value`.
    fn narrow(value: f64) -> Self;

    /// `self` + `a` × `b`, which the compiler may fuse and reorder, so that a sum vectorises.
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// e to this power, to nearly full precision, in arithmetic that vectorises. It is never zero or infinite.
    fn quick_exp(self) -> Self;
}

macro_rules! real {
    ($type:ident, $limit:literal, $terms:literal) => {
        impl Real for $type {
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn plus_product(self, a: Self, b: Self) -> Self {
                self.algebraic_add(a.algebraic_mul(b))
            }

            #[inline(always)]
            fn quick_exp(self) -> Self {
                const BITS: u32 = $type::MANTISSA_DIGITS - 1;
                // Adding this rounds to a whole number, and leaves it, biased, in the low bits.
                const SHIFT: $type = (3u64 << (BITS - 1)) as $type + ($type::MAX_EXP - 1) as $type;
                let x = self.clamp(-$limit, $limit);
                let shifted = x * std::$type::consts::LOG2_E + SHIFT;
                let rest = x - (shifted - SHIFT) * std::$type::consts::LN_2;
                let mut series = INVERSE_FACTORIALS[$terms] as Self;
                for term in (0..$terms).rev() {
                    series = (INVERSE_FACTORIALS[term] as Self).plus_product(series, rest);
                }
                series * Self::from_bits(shifted.to_bits() << BITS)
            }
        }
    };
}

real!(f32, 50.0, 6);
real!(f64, 700.0, 11);

const INVERSE_FACTORIALS: [f64; 12] = {
    let (mut terms, mut term) = ([1.0; 12], 1);
    while term < 12 {
        terms[term] = terms[term - 1] / term as f64;
        term += 1;
    }
    terms
};

/// A row of calls, and a value for each of the four codes.
pub(crate) type Term<'a, T> = (&'a [u64], [T; 4]);

/// Adds to each of `values`, which are whole sixteens, the value of its code in every term.
pub(crate) fn add_rows<S: Simd, T: Real>(simd: S, terms: &[Term<T>], values: &mut [T]) {
    simd.run(
        #[inline(always)]
        || {
            for terms in terms.chunks(6) {
                match terms.len() {
                    1 => add_few::<S, T, 1>(simd, terms, values),
                    2 => add_few::<S, T, 2>(simd, terms, values),
                    3 => add_few::<S, T, 3>(simd, terms, values),
                    4 => add_few::<S, T, 4>(simd, terms, values),
                    5 => add_few::<S, T, 5>(simd, terms, values),
                    _ => add_few::<S, T, 6>(simd, terms, values),
                }
            }
        },
    );
}

/// `R` terms for each load and store of the values.
#[inline(always)]
fn add_few<S: Simd, T: Real, const R: usize>(simd: S, terms: &[Term<T>], values: &mut [T]) {
    let values = values.as_chunks_mut::<16>().0;
    let rows: [&[u32]; R] = each(|r| &cast_slice(terms[r].0)[..values.len()]);
    let tables: [_; R] = each(|r| simd.table(terms[r].1));
    for (at, values) in values.iter_mut().enumerate() {
        for (part, values) in values
            .chunks_exact_mut(S::BYTES / size_of::<T>())
            .enumerate()
        {
            let mut sum = simd.load(values);
            for r in 0..R {
                sum = simd.add::<T>(sum, simd.decode::<T>(tables[r], rows[r][at], part));
            }
            simd.store(sum, values);
        }
    }
}
