//! X·W. A register holds neighbouring samples, and each entry of W is spread over all its lanes.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::Standardized;
use super::tiles::{COPY, ROWS, Run, STEPS, Standard, add_products, encode};
use crate::error::{Result, Stop};
use crate::rows::Rows;
use crate::simd::{Real, Simd, add_rows};

/// Samples in a tile: whole sixteens, and on every backend whole [`ROWS`] of registers.
const SAMPLES: usize = 96;
/// The genotypes, and the part of W, that the threads hold at a time.
const PIECE_BYTES: usize = 1 << 22;

/// The rows of W for these variants.
type Weights<'a, T> = dyn Fn(Range<usize>) -> Result<Cow<'a, [T]>> + Sync + 'a;

/// One column of W for a run of variants.
#[derive(Clone, Copy)]
struct Column<T> {
    lanes: [T; STEPS],
    unit: T,
}

impl<S: Simd, T: Real> Run<S, T> for Column<T> {
    #[inline(always)]
    fn register(&self, simd: S, step: usize) -> S::V {
        simd.splat(self.lanes[step])
    }

    #[inline(always)]
    fn unit(&self) -> T {
        self.unit
    }
}

/// A run of variants, one or two for each step.
struct Part<T> {
    standards: Vec<Standard<T>>,
    columns: Vec<Column<T>>,
    /// What each column of the product loses when the centres are rounded.
    lost: Vec<f64>,
}

impl<T: Real> Standardized<'_, T> {
    pub(super) fn over_variants<S: Simd, const WHOLE: bool>(
        &self,
        simd: S,
        weights: &Weights<T>,
        k: usize,
        stop: &Stop,
    ) -> Result<Vec<T>> {
        let (n, p) = (self.genotypes.n_samples(), self.genotypes.n_variants());
        let (words, run) = (self.row_words(), STEPS << usize::from(WHOLE));
        let (tiles, per_group) = (n.div_ceil(SAMPLES), ROWS * S::BYTES / size_of::<T>());
        let per_tile = SAMPLES / per_group * k;
        let mut totals = vec![[simd.zero(); ROWS]; tiles * per_tile];
        let mut lost = vec![0.0; k];
        let step = (PIECE_BYTES / (8 * words + k * size_of::<T>())).max(256) / run * run;
        // A task reads whole cache lines of each row, unless that leaves too few tasks.
        let task_tiles = (tiles / 8).clamp(1, 8);
        for first in (0..p).step_by(step) {
            let variants = first..p.min(first + step);
            let piece = self.genotypes.slice(variants.clone());
            let packed =
                piece.map_variants(words, stop, |rows, _, at, row| self.read(rows, at, row))?;
            let w = weights(variants)?;
            let parts = w.par_chunks(run * k).enumerate().map(|(number, w)| {
                simd.run(
                    #[inline(always)]
                    || self.part::<WHOLE>(first + number * run, w, k),
                )
            });
            let parts: Vec<_> = parts.collect();
            let tasks = totals.par_chunks_mut(task_tiles * per_tile).enumerate();
            tasks.try_for_each(|(task, totals)| {
                let from = task * task_tiles * SAMPLES;
                simd.run(
                    #[inline(always)]
                    || self.add_parts::<S, WHOLE>(simd, &parts, &packed, from, totals),
                );
                stop.check()
            })?;
            for part in &parts {
                lost.iter_mut()
                    .zip(&part.lost)
                    .for_each(|(sum, lost)| *sum += lost);
            }
        }
        let mut product = vec![T::default(); n * k];
        let groups = product
            .par_chunks_mut(per_group * k)
            .zip(totals.par_chunks(k));
        groups.for_each(|(product, totals)| {
            for (column, (totals, &lost)) in totals.iter().zip(&lost).enumerate() {
                let entries = product[column..].iter_mut().step_by(k);
                for (entry, &total) in entries.zip(cast_slice::<_, T>(totals)) {
                    *entry = total + T::narrow(lost);
                }
            }
        });
        Ok(product)
    }

    /// The variants from `first` on, whose rows of W are `w`.
    #[inline(always)]
    fn part<const WHOLE: bool>(&self, first: usize, w: &[T], k: usize) -> Part<T> {
        let count = w.len() / k;
        let (mut standards, mut lost) = (Vec::with_capacity(count), vec![0.0; k]);
        let mut scales = [T::from(1); 2 * STEPS];
        for ((variant, w), scale) in (first..).zip(w.chunks_exact(k)).zip(&mut scales) {
            standards.push(self.standard(variant));
            if WHOLE {
                *scale = self.scale[variant] / T::narrow(COPY.into());
                let rounding = self.rounding(variant);
                for (lost, &w) in lost.iter_mut().zip(w) {
                    *lost += rounding * w.into();
                }
            }
        }
        let mut columns = Vec::with_capacity(k);
        for column in 0..k {
            let (mut values, mut lanes) = ([T::default(); 2 * STEPS], [T::default(); STEPS]);
            for ((value, w), &scale) in values.iter_mut().zip(w.chunks_exact(k)).zip(&scales) {
                *value = w[column] * scale;
            }
            let unit = encode::<T, WHOLE>(&values[..STEPS << usize::from(WHOLE)], &mut lanes);
            columns.push(Column { lanes, unit });
        }
        Part {
            standards,
            columns,
            lost,
        }
    }

    /// Adds every part's product to the tiles of `totals`, of which the first starts at sample `from`.
    #[inline(always)]
    fn add_parts<S: Simd, const WHOLE: bool>(
        &self,
        simd: S,
        parts: &[Part<T>],
        packed: &[u64],
        from: usize,
        totals: &mut [[S::V; ROWS]],
    ) {
        let (words, run) = (self.row_words(), STEPS << usize::from(WHOLE));
        let width = SAMPLES * size_of::<T>() / S::BYTES;
        let mut tile = vec![simd.zero(); STEPS * width];
        for (part, packed) in parts.iter().zip(packed.chunks(run * words)) {
            let (count, k) = (part.standards.len(), part.columns.len());
            for (number, totals) in totals.chunks_exact_mut(width / ROWS * k).enumerate() {
                let first = from + number * SAMPLES;
                // Past the last variant, W is zero and any row will do.
                let source = |at: usize| {
                    let at = at.min(count - 1);
                    (&packed[at * words..][..words], &part.standards[at], first)
                };
                for (step, tile) in tile.chunks_exact_mut(width).enumerate().take(count) {
                    if WHOLE {
                        let pair = [source(step), source(step + STEPS)];
                        self.decode_pairs(simd, pair, cast_slice_mut(tile));
                    } else {
                        self.decode(simd, source(step), cast_slice_mut(tile));
                    }
                }
                for (group, totals) in totals.chunks_exact_mut(k).enumerate() {
                    let tile = &tile[group * ROWS..][..(STEPS - 1) * width + ROWS];
                    let left = |step: usize, r: usize| tile[step * width + r];
                    add_products::<S, T, WHOLE>(simd, count, left, &part.columns, totals);
                }
            }
        }
    }

    /// X·w for one column of hard calls, where a call costs one addition.
    pub(super) fn scores<S: Simd>(&self, simd: S, w: &[T], stop: &Stop) -> Result<Vec<T>> {
        const PARTS: usize = 16;
        let (n, words) = (self.genotypes.n_samples(), self.row_words());
        let step = w.len().div_ceil(PARTS).max(self.genotypes.task_variants());
        let part_sums = |(task, w): (usize, &[T])| {
            let part = self.genotypes.slice(task * step..task * step + w.len());
            let (mut rows, mut packed) = (Rows::new(&part), vec![0; ROWS * words]);
            let mut sums = vec![T::default(); 32 * words];
            for (first, w) in (0..).step_by(ROWS).zip(w.chunks(ROWS)) {
                stop.check()?;
                let mut terms = [(&[][..], [T::default(); 4]); ROWS];
                for (r, (&weight, row)) in w.iter().zip(packed.chunks_exact_mut(words)).enumerate()
                {
                    self.read(&mut rows, first + r, row)?;
                    let values = self.standard(task * step + first + r).values;
                    terms[r] = (row, values.map(|x| x * weight));
                }
                add_rows(simd, &terms[..w.len()], &mut sums);
            }
            Ok(sums)
        };
        let parts: Result<Vec<_>> = w.par_chunks(step).enumerate().map(part_sums).collect();
        let mut total = vec![T::default(); n];
        for sums in parts? {
            for (total, sum) in total.iter_mut().zip(sums) {
                *total = *total + sum;
            }
        }
        Ok(total)
    }
}
