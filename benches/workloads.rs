//! One workload for each kernel.

use snpcore_core::products::Standardized;
use snpcore_core::{Genotypes, Stop, counts, dedup, kinship, ld};

pub const SAMPLES: usize = 4096;
const WINDOW: usize = 200;
const COLUMNS: usize = 64;

/// What the work of a kernel is counted in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// Bytes read.
    Memory,
    /// 64-bit words counted.
    Popcount,
    /// Single-precision multiply-adds.
    MultiplyAdd,
}

pub struct Workload {
    pub name: &'static str,
    pub limit: Limit,
    pub variants: usize,
    /// For each variant.
    pub work: usize,
    pub run: fn(&Genotypes) -> usize,
}

pub fn random_genotypes(variants: usize) -> Genotypes {
    let mut bytes = vec![0; SAMPLES / 4 * variants];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    Genotypes::from_packed(bytes, SAMPLES).unwrap()
}

fn ld_pairs(genotypes: &Genotypes) -> usize {
    let starts = (0..genotypes.n_variants()).map(|b| b.saturating_sub(WINDOW) as u32);
    let (starts, stop) = (starts.collect::<Vec<_>>(), Stop::default());
    ld::edges(genotypes, &starts, 0, 0.9, usize::MAX, &stop)
        .unwrap()
        .len()
}

fn product(genotypes: &Genotypes, transposed: bool) -> usize {
    let (p, stop) = (genotypes.n_variants(), Stop::default());
    let ones = vec![1.0f32; p.max(SAMPLES) * COLUMNS];
    let x = Standardized::new(genotypes, &ones[..p], &ones[..p]).unwrap();
    let result = match transposed {
        true => x.transposed_dot(&ones[..SAMPLES * COLUMNS], COLUMNS, &stop),
        false => x.dot(&ones[..p * COLUMNS], COLUMNS, &stop),
    };
    result.unwrap().len()
}

pub fn all() -> [Workload; 6] {
    let workload = |name, limit, variants, work, run| Workload {
        name,
        limit,
        variants,
        work,
        run,
    };
    // Unrelated variants are settled at LD's first checkpoint, after 11 of their 64 words.
    [
        workload("counts", Limit::Memory, 1 << 18, SAMPLES / 4, |g| {
            counts::by_variant(g, &Stop::default()).unwrap().len()
        }),
        workload("dedup hash", Limit::Memory, 1 << 18, SAMPLES / 4, |g| {
            dedup::keys(g, &Stop::default()).unwrap().len()
        }),
        workload("LD", Limit::Popcount, 1 << 14, WINDOW * 11 * 7, ld_pairs),
        workload(
            "kinship",
            Limit::Popcount,
            1 << 12,
            SAMPLES * SAMPLES / 2 / 64 * 2,
            |g| {
                kinship::close_pairs(g, 0.4, None, usize::MAX, None, &Stop::default())
                    .unwrap()
                    .len()
            },
        ),
        workload(
            "Xt.A",
            Limit::MultiplyAdd,
            1 << 13,
            SAMPLES * COLUMNS,
            |g| product(g, true),
        ),
        workload("X.W", Limit::MultiplyAdd, 1 << 13, SAMPLES * COLUMNS, |g| {
            product(g, false)
        }),
    ]
}
