//! Comparisons of samples with each other: KING kinship.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::counts;
use crate::error::{Error, Result, Stop, require};
use crate::planes::{LANES, Lanes, PairCounts, Pairs, Planes};
use crate::rows::{LOW_BITS, Rows};
use crate::simd::{Doubles, Simd, each, vectorized};
use crate::store::Genotypes;

/// Words of 64 variants in a stripe. Two groups of one stripe fit the first-level cache.
const STRIPE_WORDS: usize = 64;
/// Groups compared together, so that a group read from memory serves many pairs.
const BAND: usize = 8;
/// Words over which opposite homozygotes rule pairs out.
const SCREEN_WORDS: usize = 12;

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
    fn group(&self, sample: usize) -> &[Planes] {
        &self.planes[sample / LANES * self.words..][..self.words]
    }

    /// Sample `x` against a register of samples, among which is `y`.
    #[inline(always)]
    fn pairs(&self, x: usize, y: usize) -> Pairs<'_> {
        let (xs, ys) = (self.group(x), self.group(y));
        Pairs { xs, x, ys, y }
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

/// Compares each sample of a band with every register of samples up to its own. `add` takes in one
/// stripe, given its number; `finish` gets the total of a sample and the first of its partners.
#[inline(always)]
fn sweep_band<S: Simd, T: Copy>(
    stripes: &[Stripe],
    (band, n_samples): (usize, usize),
    stop: &Stop,
    zero: T,
    add: impl Fn(&mut T, usize, Pairs),
    mut finish: impl FnMut(usize, usize, T),
) -> Result<()> {
    let samples = band * BAND * LANES..n_samples.min((band + 1) * BAND * LANES);
    let mut totals = [zero; BAND * LANES];
    for y in (0..samples.end).step_by(S::WORDS) {
        stop.check()?;
        let rows = samples.start.max(y)..samples.end;
        totals.fill(zero);
        for (number, stripe) in stripes.iter().enumerate() {
            for (x, total) in rows.clone().zip(&mut totals) {
                add(total, number, stripe.pairs(x, y));
            }
        }
        for (x, &total) in rows.zip(&totals) {
            finish(x, y, total);
        }
    }
    Ok(())
}

/// Counts over the variants called in both samples of a pair: how many, the squared distance, and
/// the heterozygous calls of the first sample and of the second.
pub type Shared = [u32; 4];
pub type Pair = (u32, u32, Shared);

#[inline(always)]
fn shared<S: Simd>(counts: &PairCounts<S>, lane: usize) -> Shared {
    let called = counts.doubles(counts.called);
    let shared = [
        called,
        counts.squared_distance(),
        called - counts.doubles(counts.yy),
        called - counts.doubles(counts.xx),
    ];
    each(|at| shared[at].lanes()[lane] as u32)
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

/// The search for close pairs. It counts Σxy of all pairs, and the rest only of those that the
/// samples' own totals cannot rule out.
struct Search {
    stripes: Vec<Stripe>,
    /// Each sample's heterozygous and missing calls, padded to whole groups.
    heterozygous: Vec<f64>,
    missing: Vec<f64>,
    n_variants: f64,
    min_kinship: f64,
    inbred_distance: Option<f64>,
    most_opposite: Option<u32>,
}

impl Search {
    /// A bit for each pair that [`king`] may put at `min_kinship` or above.
    #[inline(always)]
    fn may_be_close<S: Simd>(&self, x: usize, y: usize, xy: Doubles<S>) -> u8 {
        let simd = xy.0;
        let x_heterozygous = Doubles::splat(simd, self.heterozygous[x]);
        let y_heterozygous = Doubles::load(simd, &self.heterozygous[y..]);
        // No fewer are called in both, and at most one homozygous call is lost to each missing one.
        let called = Doubles::splat(simd, self.n_variants - self.missing[x])
            - Doubles::load(simd, &self.missing[y..]);
        let distance = called + called - x_heterozygous - y_heterozygous - xy - xy;
        let share = (1.0 - 2.0 * self.min_kinship + 1e-9).clamp(0.0, 1e30);
        if let Some(mean) = self.inbred_distance {
            return distance.at_most(Doubles::splat(simd, share * mean * self.n_variants));
        }
        let share = Doubles::splat(simd, 2.0 * share);
        distance.at_most(share * x_heterozygous) & distance.at_most(share * y_heterozygous)
    }

    /// Adds to `found` the close pairs among the lanes that are `open`, given their Σxy in `counts`.
    #[inline(always)]
    fn finish<S: Simd>(
        &self,
        (x, y): (usize, usize),
        open: u8,
        mut counts: PairCounts<S>,
        found: &mut Vec<Pair>,
    ) {
        let near = open & self.may_be_close(x, y, counts.xy());
        if near == 0 {
            return;
        }
        for stripe in &self.stripes {
            counts.add_squares(stripe.pairs(x, y));
        }
        for lane in (0..S::WORDS.min(x - y)).filter(|lane| near >> lane & 1 == 1) {
            let pair = shared(&counts, lane);
            if king(pair, self.inbred_distance) >= self.min_kinship {
                found.push(((y + lane) as u32, x as u32, pair));
            }
        }
    }

    #[inline(always)]
    fn band<S: Simd>(&self, simd: S, band: (usize, usize), stop: &Stop) -> Result<Vec<Pair>> {
        let mut found = Vec::new();
        let Some((most, first)) = self.most_opposite.zip(self.stripes.first()) else {
            sweep_band::<S, _>(
                &self.stripes,
                band,
                stop,
                PairCounts::new(simd),
                #[inline(always)]
                |counts, _, pairs| counts.add_products(pairs),
                #[inline(always)]
                |x, y, counts| self.finish((x, y), u8::MAX, counts, &mut found),
            )?;
            return Ok(found);
        };
        let (most, words) = (
            Doubles::splat(simd, most.into()),
            first.words.min(SCREEN_WORDS),
        );
        sweep_band::<S, _>(
            &self.stripes[..1],
            band,
            stop,
            0,
            #[inline(always)]
            |open, _, pairs| {
                let xs = &pairs.xs[..words];
                *open =
                    Doubles::from_counts(simd, Pairs { xs, ..pairs }.opposite(simd)).at_most(most);
            },
            #[inline(always)]
            |x, y, open| {
                if open != 0 {
                    let mut counts = PairCounts::new(simd);
                    for stripe in &self.stripes {
                        counts.add_products(stripe.pairs(x, y));
                    }
                    self.finish((x, y), open, counts, &mut found);
                }
            },
        )?;
        Ok(found)
    }
}

/// Every pair `a < b` with a kinship of at least `min_kinship`, in no stated order.
///
/// With `most_opposite`, a pair is left out if it is homozygous for opposite alleles at more than that
/// many of the first 768 variants, which is far quicker to count.
pub fn close_pairs(
    genotypes: &Genotypes,
    min_kinship: f64,
    inbred_distance: Option<f64>,
    max_pairs: usize,
    most_opposite: Option<u32>,
    stop: &Stop,
) -> Result<Vec<Pair>> {
    let n = genotypes.n_samples();
    let mut totals = counts::by_sample(genotypes, stop)?;
    totals.resize(2 * n.next_multiple_of(LANES), 0);
    let column = |at: usize| totals.chunks(2).map(|row| f64::from(row[at])).collect();
    let search = Search {
        stripes: stripes(genotypes, stop)?,
        heterozygous: column(0),
        missing: column(1),
        n_variants: genotypes.n_variants() as f64,
        min_kinship,
        inbred_distance,
        most_opposite,
    };
    let found = AtomicUsize::new(0);
    let bands = (0..n.div_ceil(BAND * LANES)).into_par_iter();
    let search = |band| {
        let pairs = vectorized!(genotypes.backend(), |simd| {
            search.band(simd, (band, n), stop)
        })?;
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
        vectorized!(genotypes.backend(), |simd| {
            let mut counts = PairCounts::new(simd);
            for stripe in &stripes {
                counts.add_products(stripe.pairs(b, a));
                counts.add_squares(stripe.pairs(b, a));
            }
            Ok(shared(&counts, a % counts.xy().lanes().len()))
        })
    };
    a.par_iter().zip(b).map(count).collect()
}
