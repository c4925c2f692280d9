//! Least squares. One product serves every variant, and its missing samples are then taken out.

use super::{dot, eliminate};
use crate::counts::for_each_missing;
use crate::dosages::MISSING;
use crate::error::{Result, Stop, require};
use crate::products::Standardized;
use crate::rows::Rows;
use crate::store::Genotypes;

/// The samples without a call at a variant.
#[inline(always)]
fn find_missing(genotypes: &Genotypes, rows: &mut Rows, at: usize) -> Result<Vec<usize>> {
    let n = genotypes.n_samples();
    if genotypes.has_dosages() {
        return Ok(memchr::memchr_iter(MISSING, &rows.dosages(at)?[..n]).collect());
    }
    let mut missing = Vec::new();
    for_each_missing(rows.get(at)?, n, |sample| missing.push(sample));
    Ok(missing)
}

/// For each variant: the effect of a copy of A1, its standard error, and the degrees of freedom. All
/// are NaN where the covariates explain the variant, or no freedom is left.
///
/// `design` is samples × (q + 1): an orthonormal basis of the covariates, the intercept among them, and
/// then what they leave of the trait. `moments` has each variant's number of calls, mean and variance.
pub fn linear(
    genotypes: &Genotypes,
    design: &[f64],
    moments: &[[f64; 3]],
    stop: &Stop,
) -> Result<Vec<f64>> {
    let n = genotypes.n_samples();
    require(
        !design.is_empty() && design.len().is_multiple_of(n),
        "the trait and the covariates need one entry for each sample",
    )?;
    let (k, q) = (design.len() / n, design.len() / n - 1);
    let means: Vec<f64> = moments.iter().map(|moments| moments[1]).collect();
    let ones = vec![1.0; means.len()];
    let products = Standardized::new(genotypes, &means, &ones)?.transposed_dot(design, k, stop)?;
    let trait_squares: f64 = design.chunks_exact(k).map(|row| row[q] * row[q]).sum();
    genotypes.map_variants(
        3,
        stop,
        #[inline(always)]
        |rows, variant, at, output: &mut [f64]| {
            let (products, [called, _, variance]) =
                (&products[variant * k..][..k], moments[variant]);
            let squares = called * variance;
            let (mut yy, mut xy, mut rank) = (trait_squares, products[q], q);
            let mut xx = squares - dot(&products[..q], &products[..q]);
            if called < n as f64 {
                // The products of the covariates, the trait and the variant, over the called samples.
                let size = k + 1;
                let mut matrix = vec![0.0; size * size];
                for (j, row) in matrix.chunks_exact_mut(size).enumerate().take(k) {
                    (row[j], row[k]) = (if j < q { 1.0 } else { yy }, products[j]);
                }
                matrix[size * size - 1] = squares;
                for sample in find_missing(genotypes, rows, at)? {
                    let values = &design[sample * k..][..k];
                    for (row, factor) in matrix.chunks_exact_mut(size).zip(values) {
                        for (entry, value) in row.iter_mut().zip(values) {
                            *entry -= factor * value;
                        }
                    }
                }
                rank = eliminate(&mut matrix, size, q);
                (yy, xy, xx) = (
                    matrix[q * size + q],
                    matrix[q * size + k],
                    matrix[k * size + k],
                );
            }
            let (beta, freedom) = (xy / xx, called - rank as f64 - 1.0);
            let se = ((yy - beta * xy).max(0.0) / (freedom * xx)).sqrt();
            let exists = freedom > 0.0 && variance > 1e-12 && xx > 1e-9 * squares;
            output.copy_from_slice(&if exists {
                [beta, se, freedom]
            } else {
                [f64::NAN; 3]
            });
            Ok(())
        },
    )
}
