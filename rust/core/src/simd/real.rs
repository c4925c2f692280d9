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
}

impl Real for f32 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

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
