//! Matrix products over packed genotypes, which are decoded one small tile at a time.
//!
//! X is samples × variants, with each call or dosage replaced by (copies − centre) × scale and a
//! missing one by zero. Every sum runs in an order fixed by the shapes, so threads never change a
//! result. Doubles are exact. In single precision the other factor may be rounded to 15 bits, which
//! leaves an error of about 10⁻⁴ of a column's typical size.

mod over_samples;
mod over_variants;
mod tiles;

use crate::error::{Result, Stop, require};
pub use crate::simd::Real;
use crate::simd::vectorized;
use crate::store::Genotypes;

/// While no copy is worth more than this many typical entries, whole numbers keep their precision. It
/// admits unit variances down to an allele frequency of 0.8%.
const LARGEST_SCALE: f64 = 8.0;
/// Fewer variants have no typical entry, and are quick in floats.
const FEWEST_VARIANTS: f64 = 32.0;

/// Genotypes with a centre and a scale for each variant.
#[derive(Clone, Copy)]
pub struct Standardized<'a, T> {
    genotypes: &'a Genotypes,
    center: &'a [T],
    scale: &'a [T],
    dosages: bool,
    squared: bool,
}

impl<'a, T: Real> Standardized<'a, T> {
    pub fn new(genotypes: &'a Genotypes, center: &'a [T], scale: &'a [T]) -> Result<Self> {
        require(
            center.len() == genotypes.n_variants() && scale.len() == center.len(),
            "each variant needs one centre and one scale",
        )?;
        Ok(Self {
            genotypes,
            center,
            scale,
            dosages: genotypes.has_dosages(),
            squared: false,
        })
    }

    /// The same matrix with each entry squared.
    pub fn squared(self) -> Self {
        Self {
            squared: true,
            ..self
        }
    }

    fn suits_whole_numbers(&self) -> bool {
        let (mut largest, mut variance, mut count) = (0f64, 0.0, 0.0);
        for (&center, &scale) in self.center.iter().zip(self.scale) {
            let (center, square): (f64, f64) = (center.into(), scale.into().powi(2));
            if !(0.0..=2.0).contains(&center) {
                return false;
            }
            largest = largest.max(square);
            variance += square * center * (1.0 - center / 2.0);
            count += f64::from(square > 0.0);
        }
        !self.squared
            && count >= FEWEST_VARIANTS
            && largest * count <= LARGEST_SCALE.powi(2) * variance
    }

    /// Xᵀ itself, variants × samples.
    pub fn transposed(&self, stop: &Stop) -> Result<Vec<T>> {
        let n = self.genotypes.n_samples();
        self.genotypes
            .map_variants(n, stop, |rows, variant, at, output| {
                let mut row = vec![0; self.row_words()];
                self.read(rows, at, &mut row)?;
                let (standard, mut last) = (self.standard(variant), [T::default(); 16]);
                let (whole, rest) = output.split_at_mut(n / 16 * 16);
                vectorized!(self.genotypes.backend(), |simd| {
                    self.decode(simd, (&row, &standard, 0), whole);
                    self.decode(simd, (&row, &standard, whole.len()), &mut last);
                });
                rest.copy_from_slice(&last[..n % 16]);
                Ok(())
            })
    }

    /// Xᵀ·A, variants × `k`, for a row-major A of samples × `k`.
    pub fn transposed_dot(&self, a: &[T], k: usize, stop: &Stop) -> Result<Vec<T>> {
        let n = self.genotypes.n_samples();
        require(k > 0 && a.len() == n * k, "A needs a row for each sample")?;
        vectorized!(self.genotypes.backend(), |simd| {
            if T::SINGLE && self.suits_whole_numbers() {
                self.over_samples::<_, true>(simd, a, k, stop)
            } else {
                self.over_samples::<_, false>(simd, a, k, stop)
            }
        })
    }

    /// X·W, samples × `k`, for a row-major W of variants × `k`.
    pub fn dot(&self, w: &[T], k: usize, stop: &Stop) -> Result<Vec<T>> {
        let p = self.genotypes.n_variants();
        require(k > 0 && w.len() == p * k, "W needs a row for each variant")?;
        let rows =
            |variants: std::ops::Range<usize>| Ok(w[variants.start * k..variants.end * k].into());
        vectorized!(self.genotypes.backend(), |simd| {
            if k == 1 && !self.dosages {
                self.scores(simd, w, stop)
            } else if T::SINGLE && self.suits_whole_numbers() {
                self.over_variants::<_, true>(simd, &rows, k, stop)
            } else {
                self.over_variants::<_, false>(simd, &rows, k, stop)
            }
        })
    }

    /// The Gram matrix X·Xᵀ, samples × samples, never in whole numbers.
    pub fn gram(&self, stop: &Stop) -> Result<Vec<T>> {
        let rows = |variants: std::ops::Range<usize>| {
            let part = Standardized {
                genotypes: &self.genotypes.slice(variants.clone()),
                center: &self.center[variants.clone()],
                scale: &self.scale[variants],
                ..*self
            };
            Ok(part.transposed(stop)?.into())
        };
        vectorized!(self.genotypes.backend(), |simd| {
            self.over_variants::<_, false>(simd, &rows, self.genotypes.n_samples(), stop)
        })
    }
}
