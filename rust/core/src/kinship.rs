//! Comparisons of samples with each other: KING kinship, and the distances behind the mixed model.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::{Error, Result, Stop, require};
use crate::lanes::{Floats, LANES, Lanes, each};
use crate::planes::{PairCounts, Planes};
use crate::rows::{LOW_BITS, Rows};
use crate::simd::Isa;
use crate::store::Genotypes;

/// Words of 64 variants in a stripe. Two groups of one stripe fit the first-level cache.
const STRIPE_WORDS: usize = 64;
/// Groups compared together, so that a group read from memory serves many pairs.
const BAND: usize = 8;

/// Up to 4,096 variants, by sample: the words of each group of eight samples lie together.
struct Stripe {
    words: usize,
    planes: Vec<Planes>,
}

/// Transposes a 64 × 64 bit matrix in each lane, by swapping ever smaller blocks.
#[inline(always)]
fn transpose(rows: &mut [Lanes; 64]) {
    let mut mask = u64::MAX;
    for width in [32, 16, 8, 4, 2, 1] {
        mask ^= mask << width;
        for row in (0..64).filter(|row| row & width == 0) {
            let (upper, lower) = (rows[row], rows[row + width]);
            let swap: Lanes = each(|l| (upper[l] >> width ^ lower[l]) & mask);
            rows[row] = each(|l| upper[l] ^ swap[l] << width);
            rows[row + width] = each(|l| lower[l] ^ swap[l]);
        }
    }
}

impl Stripe {
    #[inline(always)]
    fn new(genotypes: &Genotypes) -> Result<Self> {
        let words = genotypes.n_variants().div_ceil(64);
        let groups = genotypes.n_samples().div_ceil(LANES);
        let mut planes = vec![Planes::default(); groups * words];
        let mut rows = Rows::new(genotypes);
        let mut squares = vec![[[0; LANES]; 64]; genotypes.row_words().div_ceil(LANES)];
        for word in 0..words {
            squares.fill([[LOW_BITS; LANES]; 64]);
            for (bit, variant) in (word * 64..genotypes.n_variants()).take(64).enumerate() {
                for (square, part) in squares.iter_mut().zip(rows.get(variant)?.chunks(LANES)) {
                    square[bit][..part.len()].copy_from_slice(part);
                }
            }
            for square in &mut squares {
                transpose(square);
            }
            for group in 0..groups {
                let (square, column) = (&squares[group / 32], group / 4 % LANES);
                for lane in 0..LANES {
                    let bit = (group % 4 * LANES + lane) * 2;
                    let (low, high) = (square[bit][column], square[bit + 1][column]);
                    planes[group * words + word].set(lane, low, high);
                }
            }
        }
        Ok(Self { words, planes })
    }

    #[inline(always)]
    fn group(&self, group: usize) -> &[Planes] {
        &self.planes[group * self.words..][..self.words]
    }
}

fn stripes(genotypes: &Genotypes, stop: &Stop) -> Result<Vec<Stripe>> {
    let (n_variants, step) = (genotypes.n_variants(), 64 * STRIPE_WORDS);
    let starts = (0..n_variants).into_par_iter().step_by(step);
    starts
        .map(|start| {
            stop.check()?;
            let part = genotypes.slice(start..n_variants.min(start + step));
            genotypes.backend().run(
                #[inline(always)]
                |_| Stripe::new(&part),
            )
        })
        .collect()
}

/// Compares each sample of a band with every group up to its own. `add` takes in one stripe, given
/// its number and the two groups; `finish` gets the total of a sample and the first of its partners.
#[inline(always)]
fn sweep_band<T: Copy + Default>(
    stripes: &[Stripe],
    band: usize,
    n_samples: usize,
    stop: &Stop,
    add: impl Fn(&mut T, usize, &[Planes], usize, &[Planes]),
    mut finish: impl FnMut(usize, usize, &T),
) -> Result<()> {
    let samples = band * BAND * LANES..n_samples.min((band + 1) * BAND * LANES);
    let mut totals = [T::default(); BAND * LANES];
    for group in 0..samples.end.div_ceil(LANES) {
        stop.check()?;
        let rows = samples.start.max(group * LANES)..samples.end;
        totals.fill(T::default());
        for (number, stripe) in stripes.iter().enumerate() {
            for (x, total) in rows.clone().zip(&mut totals) {
                let (xs, ys) = (stripe.group(x / LANES), stripe.group(group));
                add(total, number, xs, x % LANES, ys);
            }
        }
        for (x, total) in rows.zip(&totals) {
            finish(x, group * LANES, total);
        }
    }
    Ok(())
}

/// Counts over the variants called in both samples of a pair: how many, the squared distance, and
/// the heterozygous calls of the first sample and of the second.
pub type Shared = [u32; 4];

#[inline(always)]
fn shared(isa: Isa, counts: &PairCounts, lane: usize) -> Shared {
    let called = counts.called[lane];
    [
        called as u32,
        counts.squared_distance(isa).1[lane] as u32,
        (called - counts.yy[lane]) as u32,
        (called - counts.xx[lane]) as u32,
    ]
}

/// KING-robust kinship, ½ − Σ(gᵢ − gⱼ)² / (4 min(Hᵢ, Hⱼ)).
///
/// Inbred lines have no heterozygous calls to scale by. For them `inbred_distance`, the mean
/// squared distance of unrelated lines, stands in; kinship is then ½ for copies and 0 for strangers.
#[inline(always)]
pub fn king([called, distance, first, second]: Shared, inbred_distance: Option<f64>) -> f64 {
    let unrelated = match inbred_distance {
        Some(mean) => mean * f64::from(called),
        None => 2.0 * f64::from(first.min(second)),
    };
    0.5 - 0.5 * f64::from(distance) / unrelated
}

/// A bit for each of eight pairs that [`king`] may put at `min_kinship` or above, found without dividing.
#[inline(always)]
fn may_be_close(
    isa: Isa,
    counts: &PairCounts,
    min_kinship: f64,
    inbred_distance: Option<f64>,
) -> u8 {
    let called = Floats::from_counts(isa, counts.called);
    let unrelated = match inbred_distance {
        Some(mean) => Floats::splat(isa, mean) * called,
        None => Floats::splat(isa, 2.0) * (called - Floats::from_counts(isa, counts.xx)),
    };
    let share = (1.0 - 2.0 * min_kinship + 1e-9).min(1e30);
    counts
        .squared_distance(isa)
        .at_most(unrelated * Floats::splat(isa, share))
}

/// Every pair `a < b` with a kinship of at least `min_kinship`, in no stated order.
pub fn close_pairs(
    genotypes: &Genotypes,
    min_kinship: f64,
    inbred_distance: Option<f64>,
    max_pairs: usize,
    stop: &Stop,
) -> Result<Vec<(u32, u32, Shared)>> {
    let (n, stripes) = (genotypes.n_samples(), stripes(genotypes, stop)?);
    let found = AtomicUsize::new(0);
    let bands = (0..n.div_ceil(BAND * LANES)).into_par_iter();
    let search = |band| {
        let mut pairs = Vec::new();
        genotypes.backend().run(
            #[inline(always)]
            |isa| {
                sweep_band(
                    &stripes,
                    band,
                    n,
                    stop,
                    #[inline(always)]
                    |counts: &mut PairCounts, _, xs, x, ys| counts.add::<false>(isa, xs, x, ys),
                    #[inline(always)]
                    |b, first, counts| {
                        let near = may_be_close(isa, counts, min_kinship, inbred_distance);
                        for lane in (0..LANES.min(b - first)).filter(|lane| near >> lane & 1 == 1) {
                            let pair = shared(isa, counts, lane);
                            if king(pair, inbred_distance) >= min_kinship {
                                pairs.push(((first + lane) as u32, b as u32, pair));
                            }
                        }
                    },
                )
            },
        )?;
        if found.fetch_add(pairs.len(), Ordering::Relaxed) > max_pairs {
            let advice = "too many pairs of relatives to hold: raise the kinship threshold";
            return Err(Error::Input(advice.into()));
        }
        Ok(pairs)
    };
    let parts: Result<Vec<_>> = bands.with_max_len(1).map(search).collect();
    Ok(parts?.concat())
}

/// The counts of the pairs of samples `a[k]`, `b[k]`.
pub fn listed_pairs(
    genotypes: &Genotypes,
    a: &[u32],
    b: &[u32],
    stop: &Stop,
) -> Result<Vec<Shared>> {
    let exists = |&sample: &u32| (sample as usize) < genotypes.n_samples();
    require(
        a.len() == b.len() && a.iter().chain(b).all(exists),
        "a pair names a sample that does not exist",
    )?;
    let stripes = stripes(genotypes, stop)?;
    let count = |(&a, &b): (&u32, &u32)| {
        stop.check()?;
        let (a, b) = (a as usize, b as usize);
        genotypes.backend().run(
            #[inline(always)]
            |isa| {
                let mut counts = PairCounts::default();
                for stripe in &stripes {
                    let (xs, ys) = (stripe.group(b / LANES), stripe.group(a / LANES));
                    counts.add::<false>(isa, xs, b % LANES, ys);
                }
                Ok(shared(isa, &counts, a % LANES))
            },
        )
    };
    a.par_iter().zip(b).map(count).collect()
}

/// The weighted mean squared distance of each pair over the variants called in both: n × n, filled
/// up to the diagonal, and NaN for a pair that shares no call.
///
/// Popcount cannot weigh single variants, so each run of 1,024 takes one entry of `weights`.
pub fn distances(genotypes: &Genotypes, weights: &[f32], stop: &Stop) -> Result<Vec<f32>> {
    const RUN_WORDS: usize = WEIGHT_RUN / 64;
    require(
        weights.len() == genotypes.n_variants().div_ceil(WEIGHT_RUN),
        "each run of variants needs one weight",
    )?;
    let (n, stripes) = (genotypes.n_samples(), stripes(genotypes, stop)?);
    let mut matrix = vec![0.0; n * n];
    let bands = matrix.par_chunks_mut(BAND * LANES * n).enumerate();
    bands.with_max_len(1).try_for_each(|(band, rows)| {
        genotypes.backend().run(
            #[inline(always)]
            |isa| {
                sweep_band(
                    &stripes,
                    band,
                    n,
                    stop,
                    #[inline(always)]
                    |[distance, weight]: &mut [[f64; LANES]; 2], stripe, xs, x, ys| {
                        let mut sums = (Floats(isa, *distance), Floats(isa, *weight));
                        for run in 0..xs.len().div_ceil(RUN_WORDS) {
                            let words = run * RUN_WORDS..xs.len().min((run + 1) * RUN_WORDS);
                            let mut counts = PairCounts::default();
                            counts.add::<false>(isa, &xs[words.clone()], x, &ys[words]);
                            let w = weights[stripe * STRIPE_WORDS / RUN_WORDS + run];
                            let w = Floats::splat(isa, f64::from(w));
                            sums.0 = sums.0 + w * counts.squared_distance(isa);
                            sums.1 = sums.1 + w * Floats::from_counts(isa, counts.called);
                        }
                        (*distance, *weight) = (sums.0.1, sums.1.1);
                    },
                    #[inline(always)]
                    |x, first, [distance, weight]| {
                        let row = &mut rows[x % (BAND * LANES) * n..][first..=x];
                        for (lane, cell) in row.iter_mut().take(LANES).enumerate() {
                            *cell = (distance[lane] / weight[lane]) as f32;
                        }
                    },
                )
            },
        )
    })?;
    Ok(matrix)
}

/// The variants that share one weight in [`distances`].
pub const WEIGHT_RUN: usize = 1024;
