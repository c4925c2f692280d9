//! Genotypes as bit planes, eight vectors side by side, and the popcount kernel over them.
//!
//! A call is -1, 0 or 1: `homozygous` marks ±1, and `sign` tells which. Every sum that LD and kinship
//! need is then a popcount of two planes. Each SIMD lane holds another vector (a variant for LD, a
//! sample for kinship), so no sum across lanes is ever taken.

use crate::lanes::{Floats, LANES, Lanes, and, count_shared, xor};
use crate::simd::Isa;

/// 64 calls of each of eight vectors. The default is all missing.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Planes {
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

/// Counts over the calls that a vector x shares with each of eight vectors y.
#[derive(Clone, Copy, Default)]
pub struct PairCounts {
    pub called: Lanes,
    /// Σx², the homozygous calls of x.
    pub xx: Lanes,
    pub yy: Lanes,
    /// Calls at which both are homozygous, and of those, the ones for opposite alleles.
    pub both: Lanes,
    pub opposite: Lanes,
    /// Homozygous calls with the sign set. Only counted if asked for.
    pub x_negative: Lanes,
    pub y_negative: Lanes,
}

impl PairCounts {
    /// Adds the calls of vector `x` of `xs` against all of `ys`.
    #[inline(always)]
    pub(crate) fn add<const SIGNS: bool>(
        &mut self,
        isa: Isa,
        xs: &[Planes],
        x: usize,
        ys: &[Planes],
    ) {
        let mut sums = *self;
        for (xs, y) in xs.iter().zip(ys) {
            let called = [xs.called[x]; LANES];
            let (homozygous, sign) = ([xs.homozygous[x]; LANES], [xs.sign[x]; LANES]);
            count_shared(isa, &mut sums.called, called, y.called);
            count_shared(isa, &mut sums.xx, homozygous, y.called);
            count_shared(isa, &mut sums.yy, called, y.homozygous);
            count_shared(isa, &mut sums.both, homozygous, y.homozygous);
            let both = and(isa, homozygous, y.homozygous);
            count_shared(isa, &mut sums.opposite, both, xor(isa, sign, y.sign));
            if SIGNS {
                count_shared(isa, &mut sums.x_negative, sign, y.called);
                count_shared(isa, &mut sums.y_negative, called, y.sign);
            }
        }
        *self = sums;
    }

    /// Σxy.
    #[inline(always)]
    pub(crate) fn xy(&self, isa: Isa) -> Floats {
        let opposite = Floats::from_counts(isa, self.opposite);
        Floats::from_counts(isa, self.both) - opposite - opposite
    }

    /// Σ(x − y)².
    #[inline(always)]
    pub(crate) fn squared_distance(&self, isa: Isa) -> Floats {
        let xy = self.xy(isa);
        Floats::from_counts(isa, self.xx) + Floats::from_counts(isa, self.yy) - xy - xy
    }
}
