//! A regression of the trait on the covariates and each variant in turn, over the samples called there.

mod linear;
mod logistic;

pub use linear::linear;
pub use logistic::logistic;

/// eˣ to about 1e-14, in arithmetic that vectorises.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves it, biased, in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64 + 1023.0;
    const INVERSE_FACTORIALS: [f64; 12] = {
        let (mut terms, mut term) = ([1.0; 12], 1);
        while term < 12 {
            terms[term] = terms[term - 1] / term as f64;
            term += 1;
        }
        terms
    };
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * std::f64::consts::LOG2_E + SHIFT;
    let rest = x - (shifted - SHIFT) * std::f64::consts::LN_2;
    let mut series = INVERSE_FACTORIALS[11];
    for term in (0..11).rev() {
        series = series
            .algebraic_mul(rest)
            .algebraic_add(INVERSE_FACTORIALS[term]);
    }
    series * f64::from_bits(shifted.to_bits() << 52)
}

/// Σab, in whatever order vectorises.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0f64;
    for (a, b) in a.iter().zip(b) {
        sum = sum.algebraic_add(a.algebraic_mul(*b));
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
