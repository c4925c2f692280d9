//! Polygenic scores, and how much of each score's weight rests on a call, in one pass.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::rows::Rows;
use crate::store::Genotypes;

/// What a variant adds to a score with 0, 1 and 2 copies of A1 and with a missing call, and its weight.
pub type Term = [f64; 5];
/// A score, and the weight of the variants that were called.
type Sums = [f64; 2];

/// The variants are summed in this many runs whatever the threads, so that they never change a result.
const RUNS: usize = 32;
/// Variants whose calls make one byte, which indexes a table of their sums.
const GROUP: usize = 4;
const FIRST_CODES: u64 = 0x0303_0303_0303_0303;

/// Samples × 2: each score and called weight. A dosage lies on the line between its nearest whole copies.
pub fn by_sample(genotypes: &Genotypes, terms: &[Term], stop: &Stop) -> Result<Vec<f64>> {
    require(
        terms.len() == genotypes.n_variants(),
        "each variant needs one term",
    )?;
    let step = terms.len().div_ceil(RUNS).max(1).next_multiple_of(GROUP);
    let run = |(number, terms): (usize, &[Term])| {
        let part = genotypes.slice(number * step..number * step + terms.len());
        let mut sums = vec![[0.0; 2]; 32 * genotypes.row_words()];
        genotypes.backend().run(
            #[inline(always)]
            |_| match genotypes.has_dosages() {
                true => add_dosages(&part, terms, &mut sums, stop),
                false => add_calls(&part, terms, &mut sums, stop),
            },
        )?;
        Ok(sums)
    };
    let runs: Vec<Vec<Sums>> = terms
        .par_chunks(step)
        .enumerate()
        .map(run)
        .collect::<Result<_>>()?;
    let mut totals = vec![[0.0; 2]; genotypes.n_samples()];
    for sums in runs {
        for (total, part) in totals.iter_mut().zip(sums) {
            *total = add(*total, part);
        }
    }
    Ok(totals.into_flattened())
}

#[inline(always)]
fn add(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn add_calls(part: &Genotypes, terms: &[Term], sums: &mut [Sums], stop: &Stop) -> Result<()> {
    let mut rows = Rows::new(part);
    let mut table = [[0.0; 2]; 256];
    // Byte b of word k of an entry holds the group's codes for sample 4b + k of that entry's 32.
    let mut bytes = vec![[0u64; 4]; part.row_words()];
    for (group, terms) in terms.chunks(GROUP).enumerate() {
        stop.check()?;
        bytes.fill([0; 4]);
        table[0] = [0.0; 2];
        for (place, &[none, one, two, missing, weight]) in terms.iter().enumerate() {
            for (words, &calls) in bytes.iter_mut().zip(&*rows.get(group * GROUP + place)?) {
                for (k, word) in words.iter_mut().enumerate() {
                    *word |= (calls >> (2 * k) & FIRST_CODES) << (2 * place);
                }
            }
            let filled = 1 << (2 * place);
            for index in 0..filled {
                let earlier = table[index];
                table[index] = add(earlier, [two, weight]);
                table[index + filled] = add(earlier, [missing, 0.0]);
                table[index + 2 * filled] = add(earlier, [one, weight]);
                table[index + 3 * filled] = add(earlier, [none, weight]);
            }
        }
        let indices: &[[[u8; 8]; 4]] = bytemuck::cast_slice(&bytes);
        for (sums, indices) in sums.as_chunks_mut::<32>().0.iter_mut().zip(indices) {
            for (sample, sum) in sums.iter_mut().enumerate() {
                *sum = add(*sum, table[usize::from(indices[sample % 4][sample / 4])]);
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn add_dosages(part: &Genotypes, terms: &[Term], sums: &mut [Sums], stop: &Stop) -> Result<()> {
    let mut rows = Rows::new(part);
    for (variant, &[none, one, two, missing, weight]) in terms.iter().enumerate() {
        stop.check()?;
        for (sum, &copies) in sums.iter_mut().zip(rows.copies(variant)?) {
            let beyond = f64::from(copies) - 1.0;
            let value = one + beyond * if beyond < 0.0 { one - none } else { two - one };
            sum[0] += if copies.is_nan() { missing } else { value };
            sum[1] += if copies.is_nan() { 0.0 } else { weight };
        }
    }
    Ok(())
}
