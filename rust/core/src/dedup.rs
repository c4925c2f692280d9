//! The parts of Algorithm 1 of Saha 2021: hash variants into buckets, then check Hamming distance.
//!
//! Missing is a fourth value, and a variant with its alleles swapped counts as the same variant.

use std::collections::HashMap;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, Stop, require};
use crate::rows::{LOW_BITS, Rows};
use crate::store::Genotypes;

/// The low bit of each homozygous call.
#[inline(always)]
fn homozygous(word: u64) -> u64 {
    !(word ^ word >> 1) & LOW_BITS
}

/// Swaps the alleles if need be, so that the first homozygous call is for A1.
#[inline(always)]
fn orient(row: &mut [u64]) {
    let first = row.iter().find(|&&word| homozygous(word) != 0);
    if first.is_some_and(|&word| word >> homozygous(word).trailing_zeros() & 1 == 1) {
        row.iter_mut()
            .for_each(|word| *word ^= homozygous(*word) * 3);
    }
}

/// A bucket key for each variant, from the samples of this view. Duplicates get the same key.
pub fn keys(genotypes: &Genotypes, stop: &Stop) -> Result<Vec<u64>> {
    genotypes.map_rows(
        1,
        stop,
        #[inline(always)]
        |_, row, key| {
            orient(row);
            key[0] = xxh3_64(bytemuck::cast_slice(row));
        },
    )
}

/// For each key, the index of the first one equal to it.
pub fn first_in_bucket(keys: &[u64]) -> Vec<u32> {
    let mut first =
        HashMap::with_capacity_and_hasher(keys.len(), foldhash::fast::FixedState::default());
    let indexed = keys.iter().zip(0..);
    indexed
        .map(|(&key, index)| *first.entry(key).or_insert(index))
        .collect()
}

/// Whether each variant of `left` is at Hamming distance zero from the same row of `right`.
pub fn identical(left: &Genotypes, right: &Genotypes, stop: &Stop) -> Result<Vec<bool>> {
    require(
        (left.n_samples(), left.n_variants()) == (right.n_samples(), right.n_variants()),
        "the two sets of genotypes differ in shape",
    )?;
    let mut same = vec![false; left.n_variants()];
    let step = left.task_variants();
    let tasks = same.par_chunks_mut(step).enumerate();
    tasks.try_for_each(|(task, same)| {
        stop.check()?;
        let (mut left, mut right) = (Rows::new(left), Rows::new(right));
        for (variant, same) in (task * step..).zip(same) {
            let (a, b) = (left.get(variant)?, right.get(variant)?);
            orient(a);
            orient(b);
            *same = a == b;
        }
        Ok(())
    })?;
    Ok(same)
}
