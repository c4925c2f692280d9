//! Genotypes as bit planes, eight vectors side by side, and the popcount kernel over them.
//!
//! A call is -1, 0 or 1: `homozygous` marks ±1, and `sign` tells which. Every sum that LD and kinship
//! need is then a popcount of two planes. Each SIMD lane holds another vector (a variant for LD, a
//! sample for kinship), so no sum across lanes is ever taken.

use crate::simd::{Doubles, Simd};

pub(crate) const LANES: usize = 8;
pub(crate) type Lanes = [u64; LANES];

/// 64 calls of each of eight vectors. The default is all missing.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Planes {
    called: Lanes,
    homozygous: Lanes,
    sign: Lanes,
}

impl Planes {
    /// Sets one vector from the low and the high bits of its 64 codes.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, low: u64, high: u64) {
        self.called[lane] = high | !low;
        self.homozygous[lane] = !(low ^ high);
        self.sign[lane] = low & high;
    }
}

/// The three planes of a word, in registers.
#[derive(Clone, Copy)]
struct Word<V> {
    called: V,
    homozygous: V,
    sign: V,
}

/// One vector x, and as many vectors y as a register has lanes, over the same words.
#[derive(Clone, Copy)]
pub(crate) struct Pairs<'a> {
    pub xs: &'a [Planes],
    pub x: usize,
    pub ys: &'a [Planes],
    /// The lane of the first y.
    pub y: usize,
}

impl Pairs<'_> {
    /// The calls at which x and each y are homozygous for opposite alleles.
    #[inline(always)]
    pub fn opposite<S: Simd>(self, simd: S) -> S::V {
        let mut total = simd.zero();
        self.count(
            simd,
            [&mut total],
            #[inline(always)]
            |x, y| {
                [simd.and(
                    simd.and(x.homozygous, y.homozygous),
                    simd.xor(x.sign, y.sign),
                )]
            },
        );
        total
    }

    /// Adds to each of `totals` the set bits of its entry in `bits(x, y)`, over all the words.
    #[inline(always)]
    fn count<S: Simd, const N: usize>(
        self,
        simd: S,
        totals: [&mut S::V; N],
        bits: impl Fn(Word<S::V>, Word<S::V>) -> [S::V; N],
    ) {
        // As many as a tally holds, or any number where its lanes are whole words.
        let run = if S::WORDS == LANES { usize::MAX } else { 31 };
        let (x, y) = (self.x % LANES, self.y % LANES / S::WORDS * S::WORDS);
        let (mut xs, mut ys) = (self.xs, &self.ys[..self.xs.len()]);
        while !xs.is_empty() {
            let words = run.min(xs.len());
            let mut tallies = [simd.zero(); N];
            for (xs, ys) in xs[..words].iter().zip(ys) {
                let x = Word {
                    called: simd.splat(xs.called[x]),
                    homozygous: simd.splat(xs.homozygous[x]),
                    sign: simd.splat(xs.sign[x]),
                };
                let y = Word {
                    called: simd.load(&ys.called[y..]),
                    homozygous: simd.load(&ys.homozygous[y..]),
                    sign: simd.load(&ys.sign[y..]),
                };
                let bits = bits(x, y);
                for at in 0..N {
                    tallies[at] = simd.tally_bits(tallies[at], bits[at]);
                }
            }
            for at in 0..N {
                *totals[at] = simd.add_u64(*totals[at], simd.tallied(tallies[at]));
            }
            (xs, ys) = (&xs[words..], &ys[words..]);
        }
    }
}

/// Counts over the calls that a vector x shares with each vector y of a register.
#[derive(Clone, Copy)]
pub(crate) struct PairCounts<S: Simd> {
    simd: S,
    pub called: S::V,
    /// Σx², the homozygous calls of x.
    pub xx: S::V,
    pub yy: S::V,
    /// Calls at which both are homozygous, and of those, the ones for opposite alleles.
    both: S::V,
    opposite: S::V,
    /// Homozygous calls with the sign set.
    pub x_negative: S::V,
    pub y_negative: S::V,
}

impl<S: Simd> PairCounts<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = simd.zero();
        Self {
            simd,
            called: zero,
            xx: zero,
            yy: zero,
            both: zero,
            opposite: zero,
            x_negative: zero,
            y_negative: zero,
        }
    }

    /// Counts for [`Self::xy`]. Where no call is missing, the rest are each vector's own totals.
    #[inline(always)]
    pub fn add_products(&mut self, pairs: Pairs) {
        let simd = self.simd;
        pairs.count(
            simd,
            [&mut self.both, &mut self.opposite],
            #[inline(always)]
            |x, y| {
                let both = simd.and(x.homozygous, y.homozygous);
                [both, simd.and(both, simd.xor(x.sign, y.sign))]
            },
        );
    }

    /// Counts `called`, `xx` and `yy`.
    #[inline(always)]
    pub fn add_squares(&mut self, pairs: Pairs) {
        let simd = self.simd;
        pairs.count(
            simd,
            [&mut self.called, &mut self.xx, &mut self.yy],
            #[inline(always)]
            |x, y| {
                [
                    simd.and(x.called, y.called),
                    simd.and(x.homozygous, y.called),
                    simd.and(x.called, y.homozygous),
                ]
            },
        );
    }

    /// Counts `x_negative` and `y_negative`.
    #[inline(always)]
    pub fn add_signs(&mut self, pairs: Pairs) {
        let simd = self.simd;
        pairs.count(
            simd,
            [&mut self.x_negative, &mut self.y_negative],
            #[inline(always)]
            |x, y| [simd.and(x.sign, y.called), simd.and(x.called, y.sign)],
        );
    }

    #[inline(always)]
    pub fn doubles(&self, counts: S::V) -> Doubles<S> {
        Doubles::from_counts(self.simd, counts)
    }

    /// Σxy.
    #[inline(always)]
    pub fn xy(&self) -> Doubles<S> {
        let opposite = self.doubles(self.opposite);
        self.doubles(self.both) - opposite - opposite
    }

    /// Σx and Σy.
    #[inline(always)]
    pub fn sums(&self) -> [Doubles<S>; 2] {
        let (x, y) = (self.doubles(self.x_negative), self.doubles(self.y_negative));
        [self.doubles(self.xx) - x - x, self.doubles(self.yy) - y - y]
    }

    /// Σ(x − y)².
    #[inline(always)]
    pub fn squared_distance(&self) -> Doubles<S> {
        let xy = self.xy();
        self.doubles(self.xx) + self.doubles(self.yy) - xy - xy
    }
}
