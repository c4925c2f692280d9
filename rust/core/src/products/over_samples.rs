//! Xᵀ·A. A register holds neighbouring samples, and its lanes are added up at the end.

use bytemuck::cast_slice_mut;
use rayon::prelude::*;

use super::Standardized;
use super::tiles::{COPY, ROWS, Run, STEPS, add_products, encode};
use crate::error::{Result, Stop};
use crate::rows::Rows;
use crate::simd::{Real, Simd};

/// Variants that share each read of A.
const VARIANTS: usize = 8 * ROWS;

/// A stretch of samples of one column of A.
#[derive(Clone, Copy)]
struct Stretch<V, T> {
    registers: [V; STEPS],
    unit: T,
}

impl<S: Simd, T: Real> Run<S, T> for Stretch<S::V, T> {
    #[inline(always)]
    fn register(&self, _: S, step: usize) -> S::V {
        self.registers[step]
    }

    #[inline(always)]
    fn unit(&self) -> T {
        self.unit
    }
}

/// A, as the kernel reads it.
struct Factor<V, T> {
    /// Stretches × columns.
    stretches: Vec<Stretch<V, T>>,
    /// Of each column.
    sums: Vec<f64>,
}

/// The samples of a register.
const fn per_register<S: Simd, T, const WHOLE: bool>() -> usize {
    S::BYTES / if WHOLE { 2 } else { size_of::<T>() }
}

impl<T: Real> Standardized<'_, T> {
    pub(super) fn over_samples<S: Simd, const WHOLE: bool>(
        &self,
        simd: S,
        a: &[T],
        k: usize,
        stop: &Stop,
    ) -> Result<Vec<T>> {
        let length = STEPS * per_register::<S, T, WHOLE>();
        let stretches = a.par_chunks(length * k).flat_map_iter(|a| {
            (0..k).map(move |column| {
                let mut values: Vec<T> = a[column..].iter().step_by(k).copied().collect();
                values.resize(values.len().next_multiple_of(64), T::default());
                let mut registers = [simd.zero(); STEPS];
                let unit = encode::<T, WHOLE>(&values, cast_slice_mut(&mut registers));
                Stretch { registers, unit }
            })
        });
        let mut factor = Factor {
            stretches: stretches.collect(),
            sums: vec![0.0; k],
        };
        for row in a.chunks_exact(k) {
            for (sum, &value) in factor.sums.iter_mut().zip(row) {
                *sum += value.into();
            }
        }
        let mut product = vec![T::default(); self.genotypes.n_variants() * k];
        let step = self.genotypes.task_variants().next_multiple_of(VARIANTS);
        let tasks = product.par_chunks_mut(step * k).enumerate();
        tasks.try_for_each(|(task, product)| {
            simd.run(
                #[inline(always)]
                || self.fill::<S, WHOLE>(simd, task * step, &factor, product, stop),
            )
        })?;
        Ok(product)
    }

    /// The rows of the product from variant `start` on.
    #[inline(always)]
    fn fill<S: Simd, const WHOLE: bool>(
        &self,
        simd: S,
        start: usize,
        factor: &Factor<S::V, T>,
        product: &mut [T],
        stop: &Stop,
    ) -> Result<()> {
        let (k, words) = (factor.sums.len(), self.row_words());
        let per_register = per_register::<S, T, WHOLE>();
        let padded = self.genotypes.n_samples().next_multiple_of(64);
        let part = self.genotypes.slice(start..start + product.len() / k);
        let mut rows = Rows::new(&part);
        let (mut packed, mut standards) = (vec![0; VARIANTS * words], Vec::new());
        let mut tile = [[simd.zero(); STEPS]; ROWS];
        let mut totals = vec![[simd.zero(); ROWS]; VARIANTS / ROWS * k];
        for (block, product) in product.chunks_mut(VARIANTS * k).enumerate() {
            stop.check()?;
            let (first, count) = (block * VARIANTS, product.len() / k);
            standards.clear();
            for (at, row) in (first..first + count).zip(packed.chunks_exact_mut(words)) {
                self.read(&mut rows, at, row)?;
                standards.push(self.standard(start + at));
            }
            totals.fill([simd.zero(); ROWS]);
            for (number, runs) in factor.stretches.chunks_exact(k).enumerate() {
                let from = number * STEPS * per_register;
                let samples = (STEPS * per_register).min(padded - from);
                let steps = samples / per_register;
                let groups = standards.chunks(ROWS).zip(packed.chunks(ROWS * words));
                for ((standards, packed), totals) in groups.zip(totals.chunks_exact_mut(k)) {
                    for (r, (standard, tile)) in standards.iter().zip(&mut tile).enumerate() {
                        let (row, tile) = (&packed[r * words..][..words], &mut tile[..steps]);
                        if WHOLE {
                            let halves =
                                [(row, standard, from), (row, standard, from + samples / 2)];
                            self.decode_pairs(simd, halves, cast_slice_mut(tile));
                        } else {
                            self.decode(simd, (row, standard, from), cast_slice_mut(tile));
                        }
                    }
                    let left = |step: usize, r: usize| tile[r][step];
                    add_products::<S, T, WHOLE>(simd, steps, left, runs, totals);
                }
            }
            for (at, product) in product.chunks_exact_mut(k).enumerate() {
                let variant = start + first + at;
                let (mut scale, mut lost) = (T::from(1), 0.0);
                if WHOLE {
                    scale = self.scale[variant] / T::narrow(COPY.into());
                    lost = self.rounding(variant) * self.call_rate(&packed[at * words..][..words]);
                }
                let columns = totals[at / ROWS * k..].iter().zip(&factor.sums);
                for (entry, (totals, sum)) in product.iter_mut().zip(columns) {
                    *entry = simd.total::<T>(totals[at % ROWS]) * scale;
                    if WHOLE {
                        *entry = *entry + T::narrow(lost * sum);
                    }
                }
            }
        }
        Ok(())
    }
}
