//! Genotype counts by variant and by sample.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::rows::{LOW_BITS, Rows};
use crate::store::Genotypes;

/// For each variant, the samples with 0, 1 and 2 copies of A1, and those with a missing call.
pub fn by_variant(genotypes: &Genotypes, stop: &Stop) -> Result<Vec<u32>> {
    let n = genotypes.n_samples() as u32;
    genotypes.map_rows(
        4,
        stop,
        #[inline(always)]
        |_, row, counts: &mut [u32]| {
            let (mut high, mut none, mut both) = (0, 0, 0);
            for &word in &*row {
                high += u64::from((word & !LOW_BITS).count_ones());
                none += u64::from((word & word >> 1 & LOW_BITS).count_ones());
                both += u64::from((!(word | word >> 1) & LOW_BITS).count_ones());
            }
            let (high, none, both) = (high as u32, none as u32, both as u32);
            counts.copy_from_slice(&[none, high - none, both, n - high - both]);
        },
    )
}

/// Calls `visit` with each of the first `n` samples whose call is missing in `row`.
#[inline(always)]
pub(crate) fn for_each_missing(row: &[u64], n: usize, mut visit: impl FnMut(usize)) {
    for (number, word) in row.iter().enumerate() {
        let mut bits = word & !(word >> 1) & LOW_BITS;
        while bits != 0 {
            let sample = 32 * number + bits.trailing_zeros() as usize / 2;
            if sample >= n {
                return;
            }
            visit(sample);
            bits &= bits - 1;
        }
    }
}

/// Variants × `k`: the sum of each of `columns`, samples × `k`, over the samples without a call.
pub fn missing_sums(
    genotypes: &Genotypes,
    columns: &[f32],
    k: usize,
    stop: &Stop,
) -> Result<Vec<f32>> {
    let n = genotypes.n_samples();
    require(
        k > 0 && columns.len() == n * k,
        "the columns need a row for each sample",
    )?;
    genotypes.map_rows(
        k,
        stop,
        #[inline(always)]
        |_, row, sums: &mut [f32]| {
            for_each_missing(
                row,
                n,
                #[inline(always)]
                |sample| {
                    for (sum, value) in sums.iter_mut().zip(&columns[sample * k..]) {
                        *sum += value;
                    }
                },
            )
        },
    )
}

/// For each sample, its heterozygous and its missing calls.
pub fn by_sample(genotypes: &Genotypes, stop: &Stop) -> Result<Vec<u32>> {
    // A byte counts one sample, so a word counts eight at once, for up to 255 rows.
    const ROWS: usize = 255;
    const BYTE_ONES: u64 = 0x0101_0101_0101_0101;
    let (n, words) = (genotypes.n_samples(), genotypes.row_words());
    let add_rows = |mut totals: Vec<u32>, first: usize| {
        stop.check()?;
        let part = genotypes.slice(first..genotypes.n_variants().min(first + ROWS));
        let mut rows = Rows::new(&part);
        let mut counters = vec![0u64; 8 * words];
        genotypes.backend().run(
            #[inline(always)]
            |_| {
                for variant in 0..part.n_variants() {
                    let row = &*rows.get(variant)?;
                    // The eight bits of a byte: each counts when set while its partner in the code is not.
                    for (bit, counters) in counters.chunks_exact_mut(words).enumerate() {
                        for (counter, word) in counters.iter_mut().zip(row) {
                            *counter += word >> bit & !(word >> (bit ^ 1)) & BYTE_ONES;
                        }
                    }
                }
                Ok(())
            },
        )?;
        for (bit, counters) in counters.chunks_exact(words).enumerate() {
            let bytes: &[u8] = bytemuck::cast_slice(counters);
            for (total, &count) in totals.iter_mut().skip(bit ^ 1).step_by(8).zip(bytes) {
                *total += u32::from(count);
            }
        }
        Ok(totals)
    };
    (0..genotypes.n_variants())
        .into_par_iter()
        .step_by(ROWS)
        .try_fold(|| vec![0; 2 * n], add_rows)
        .try_reduce(
            || vec![0; 2 * n],
            |left, right| Ok(left.iter().zip(right).map(|(a, b)| a + b).collect()),
        )
}
