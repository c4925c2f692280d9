//! A regression of the trait on the covariates and each variant in turn, over the samples called there.

mod linear;
mod logistic;

pub use linear::linear;
pub use logistic::logistic;

use crate::simd::Real;

/// Σab, in whatever order vectorises.
#[inline(always)]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    let mut sum = T::default();
    for (&a, &b) in a.iter().zip(b) {
        sum = sum.plus_product(a, b);
    }
    sum
}

/// Eliminates the first `q` columns from a symmetric matrix of `size` rows, of which only the upper
/// triangle counts. What is left in the other rows is their Schur complement. Returns the rank of
/// those columns, whose entries should be near the identity's.
///
/// A column that is redundant among the called samples is passed over, and its row becomes zero.
/// Each other row ends up divided by its pivot.
#[inline(always)]
fn eliminate(matrix: &mut [f64], size: usize, q: usize) -> usize {
    let mut rank = 0;
    for j in 0..q {
        let (row, below) = matrix[j * size..].split_at_mut(size);
        let inverse = if row[j] > 1e-12 { row[j].recip() } else { 0.0 };
        rank += usize::from(inverse > 0.0);
        for (i, other) in (j + 1..size).zip(below.chunks_exact_mut(size)) {
            let factor = row[i] * inverse;
            for (entry, x) in other[i..].iter_mut().zip(&row[i..]) {
                *entry -= factor * x;
            }
        }
        row[j..].iter_mut().for_each(|entry| *entry *= inverse);
    }
    rank
}
