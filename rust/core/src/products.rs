//! Matrix products over packed genotypes, which are decoded one small tile at a time.
//!
//! X is samples × variants, with each call replaced by (copies − centre) × scale and a missing call
//! by zero. Every sum runs in an order fixed by the shapes, so threads never change a result.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::lanes::Real;
use crate::rows::{Rows, decode, decode_into};
use crate::simd::Isa;
use crate::store::Genotypes;

/// Rows of the output that the inner loop keeps in registers.
const ROWS: usize = 6;
/// Columns are padded to a multiple of this.
const COLUMNS: usize = 16;

/// A left factor whose entry (row, k) is `values[row * row_step + k * depth_step]`.
#[derive(Clone, Copy)]
struct Left<'a, T> {
    values: &'a [T],
    row_step: usize,
    depth_step: usize,
}

/// Adds `left` × `right` to `W` wide columns of `output`, from `column` on. Both have `width` of them.
#[inline(always)]
fn add_columns<T: Real, const W: usize>(
    isa: Isa,
    left: Left<T>,
    right: &[T::Wide],
    output: &mut [T::Wide],
    (column, width): (usize, usize),
) {
    let depth = right.len() / width;
    assert!(column + W <= width);
    for (block, output) in output.chunks_exact_mut(ROWS * width).enumerate() {
        let values = &left.values[block * ROWS * left.row_step..];
        assert!((ROWS - 1) * left.row_step + (depth - 1) * left.depth_step < values.len());
        let mut sums = [[output[0]; W]; ROWS];
        for (r, sums) in sums.iter_mut().enumerate() {
            for (c, sum) in sums.iter_mut().enumerate() {
                *sum = output[r * width + column + c];
            }
        }
        for k in 0..depth {
            for (r, sums) in sums.iter_mut().enumerate() {
                for (c, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: the two assertions cover the largest r, k and c.
                    let (x, factors) = unsafe {
                        (
                            values.get_unchecked(r * left.row_step + k * left.depth_step),
                            right.get_unchecked(k * width + column + c),
                        )
                    };
                    *sum = x.multiply_add(isa, *factors, *sum);
                }
            }
        }
        for (r, sums) in sums.iter().enumerate() {
            for (c, sum) in sums.iter().enumerate() {
                output[r * width + column + c] = *sum;
            }
        }
    }
}

/// Adds `left` × `right` to `output`, as many columns at a time as the registers hold.
#[inline(always)]
fn add_product<T: Real>(isa: Isa, left: Left<T>, right: &[T], output: &mut [T], width: usize) {
    let (right, output) = (
        bytemuck::cast_slice(right),
        bytemuck::cast_slice_mut(output),
    );
    let width = width * size_of::<T>() / size_of::<T::Wide>();
    let most = if isa == Isa::Avx512 { 4 } else { 1 };
    for column in (0..width).step_by(most) {
        let place = (column, width);
        match most.min(width - column) {
            4 => add_columns::<T, 4>(isa, left, right, output, place),
            3 => add_columns::<T, 3>(isa, left, right, output, place),
            2 => add_columns::<T, 2>(isa, left, right, output, place),
            _ => add_columns::<T, 1>(isa, left, right, output, place),
        }
    }
}

/// A row-major matrix of `from` columns, cut or padded with zeros to `to`.
fn with_width<T: Real>(matrix: &[T], rows: usize, from: usize, to: usize) -> Vec<T> {
    let mut output = vec![T::default(); rows * to];
    for (target, source) in output.chunks_exact_mut(to).zip(matrix.chunks_exact(from)) {
        target[..from.min(to)].copy_from_slice(&source[..from.min(to)]);
    }
    output
}

/// Genotypes with a centre and a scale for each variant.
pub struct Standardized<'a, T> {
    genotypes: &'a Genotypes,
    center: &'a [T],
    scale: &'a [T],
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

    #[inline(always)]
    fn values(&self, variant: usize) -> [T; 4] {
        let value = |copies| (T::from(copies) - self.center[variant]) * self.scale[variant];
        let values = [value(2), T::default(), value(1), value(0)];
        if self.squared {
            values.map(|x| x * x)
        } else {
            values
        }
    }

    /// Xᵀ itself, variants × samples.
    pub fn transposed(&self, stop: &Stop) -> Result<Vec<T>> {
        self.genotypes.decoded(
            stop,
            #[inline(always)]
            |variant| self.values(variant),
        )
    }

    /// Xᵀ·A, variants × `k`, for a row-major A of samples × `k`.
    pub fn transposed_dot(&self, a: &[T], k: usize, stop: &Stop) -> Result<Vec<T>> {
        const VARIANTS: usize = 8 * ROWS;
        const SAMPLES: usize = 256;
        // Rows a power of two apart would share cache sets.
        const STRIDE: usize = SAMPLES + 16;
        let genotypes = self.genotypes;
        let (n, words) = (genotypes.n_samples(), genotypes.row_words());
        require(k > 0 && a.len() == n * k, "A needs a row for each sample")?;
        let width = k.next_multiple_of(COLUMNS);
        let a = with_width(a, n, k, width);
        let mut product = vec![T::default(); genotypes.n_variants() * k];
        let step = genotypes.task_variants().next_multiple_of(VARIANTS);
        let tasks = product.par_chunks_mut(step * k).enumerate();
        tasks.try_for_each(|(task, product)| {
            let part = genotypes.slice(task * step..task * step + product.len() / k);
            let mut rows = Rows::new(&part);
            let mut packed = vec![0; VARIANTS * words];
            let mut tile = vec![T::default(); VARIANTS * STRIDE];
            let mut sums = vec![T::default(); VARIANTS * width];
            for (block, product) in product.chunks_mut(VARIANTS * k).enumerate() {
                stop.check()?;
                let (first, count) = (block * VARIANTS, product.len() / k);
                for (offset, row) in packed.chunks_exact_mut(words).take(count).enumerate() {
                    row.copy_from_slice(rows.get(first + offset)?);
                }
                sums.fill(T::default());
                genotypes.backend().run(
                    #[inline(always)]
                    |isa| {
                        for (stretch, a) in a.chunks(SAMPLES * width).enumerate() {
                            let samples = (a.len() / width).next_multiple_of(32);
                            for offset in 0..count {
                                let row = &packed[offset * words + stretch * SAMPLES / 32..];
                                let values = self.values(task * step + first + offset);
                                decode(row, values, &mut tile[offset * STRIDE..][..samples]);
                            }
                            let left = Left {
                                values: &tile,
                                row_step: STRIDE,
                                depth_step: 1,
                            };
                            add_product(isa, left, a, &mut sums, width);
                        }
                    },
                );
                for (product, sums) in product.chunks_exact_mut(k).zip(sums.chunks_exact(width)) {
                    product.copy_from_slice(&sums[..k]);
                }
            }
            Ok(())
        })?;
        Ok(product)
    }

    /// Adds X·W to `sums`. W and `sums` have `width` columns, and `sums` whole tiles of rows.
    fn add_dot(&self, w: &[T], sums: &mut [T], width: usize, stop: &Stop) -> Result<()> {
        const VARIANTS: usize = 128;
        let genotypes = self.genotypes;
        let words = genotypes.row_words();
        let step = (8 * genotypes.task_variants()).next_multiple_of(VARIANTS);
        for (piece, w) in w.chunks(step * width).enumerate() {
            let part = genotypes.slice(piece * step..piece * step + w.len() / width);
            let packed = part.map_rows(words, stop, |_, row, copy| copy.copy_from_slice(row))?;
            let tasks = sums.par_chunks_mut(DOT_SAMPLES * width).enumerate();
            tasks.for_each(|(task, sums)| {
                let first_word = task * DOT_SAMPLES / 32;
                let samples = DOT_SAMPLES.min((words - first_word) * 32);
                let mut tile = vec![T::default(); VARIANTS * DOT_SAMPLES];
                genotypes.backend().run(
                    #[inline(always)]
                    |isa| {
                        for (block, w) in w.chunks(VARIANTS * width).enumerate() {
                            let variants = (block * VARIANTS..).take(w.len() / width);
                            for (variant, tile) in variants.zip(tile.chunks_mut(DOT_SAMPLES)) {
                                let row = &packed[variant * words + first_word..];
                                let values = self.values(piece * step + variant);
                                decode(row, values, &mut tile[..samples]);
                            }
                            let left = Left {
                                values: &tile,
                                row_step: 1,
                                depth_step: DOT_SAMPLES,
                            };
                            add_product(isa, left, w, sums, width);
                        }
                    },
                );
            });
        }
        Ok(())
    }

    fn zero_sums(&self, width: usize) -> Vec<T> {
        vec![T::default(); self.genotypes.n_samples().next_multiple_of(DOT_SAMPLES) * width]
    }

    /// X·w for one column, where a call costs one addition.
    fn scores(&self, w: &[T], stop: &Stop) -> Result<Vec<T>> {
        const PARTS: usize = 64;
        let (genotypes, n) = (self.genotypes, self.genotypes.n_samples());
        let step = w.len().div_ceil(PARTS).max(genotypes.task_variants());
        let part_sums = |(task, w): (usize, &[T])| {
            let part = genotypes.slice(task * step..task * step + w.len());
            let (mut rows, mut sums) =
                (Rows::new(&part), vec![T::default(); n.next_multiple_of(32)]);
            genotypes.backend().run(
                #[inline(always)]
                |_| {
                    for (offset, &weight) in w.iter().enumerate() {
                        stop.check()?;
                        let values = self.values(task * step + offset).map(|x| x * weight);
                        decode_into(rows.get(offset)?, values, &mut sums, T::add);
                    }
                    Ok(sums)
                },
            )
        };
        let parts: Result<Vec<_>> = w.par_chunks(step).enumerate().map(part_sums).collect();
        let mut total = vec![T::default(); n];
        for sums in parts? {
            total
                .iter_mut()
                .zip(sums)
                .for_each(|(total, sum)| *total = *total + sum);
        }
        Ok(total)
    }

    /// X·W, samples × `k`, for a row-major W of variants × `k`.
    pub fn dot(&self, w: &[T], k: usize, stop: &Stop) -> Result<Vec<T>> {
        let (n, p) = (self.genotypes.n_samples(), self.genotypes.n_variants());
        require(k > 0 && w.len() == p * k, "W needs a row for each variant")?;
        if k == 1 {
            return self.scores(w, stop);
        }
        let width = k.next_multiple_of(COLUMNS);
        let mut sums = self.zero_sums(width);
        self.add_dot(&with_width(w, p, k, width), &mut sums, width, stop)?;
        Ok(with_width(&sums, n, width, k))
    }

    /// The Gram matrix X·Xᵀ, samples × samples.
    pub fn gram(&self, stop: &Stop) -> Result<Vec<T>> {
        const VARIANTS: usize = 512;
        let (n, p) = (self.genotypes.n_samples(), self.genotypes.n_variants());
        let width = n.next_multiple_of(COLUMNS);
        let mut sums = self.zero_sums(width);
        for first in (0..p).step_by(VARIANTS) {
            let end = p.min(first + VARIANTS);
            let genotypes = &self.genotypes.slice(first..end);
            let part = Standardized {
                genotypes,
                center: &self.center[first..end],
                scale: &self.scale[first..end],
                squared: self.squared,
            };
            let transposed = genotypes.map_rows(
                width,
                stop,
                #[inline(always)]
                |variant, row, output| decode(row, part.values(variant), output),
            )?;
            part.add_dot(&transposed, &mut sums, width, stop)?;
        }
        Ok(with_width(&sums, n, width, n))
    }
}

/// Samples in a tile of X·W: whole words, and whole blocks of [`ROWS`].
const DOT_SAMPLES: usize = 96;
