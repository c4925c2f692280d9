//! Genotypes as bit planes, eight vectors side by side, and the popcount kernel over them.
//!
//! A call is -1, 0 or 1: `homozygous` marks ±1, and `sign` tells which. Every sum that LD and kinship
//! need is then a popcount of two planes. Each SIMD lane holds another vector (a variant for LD, a
//! sample for kinship), so no sum across lanes is ever taken.

use std::array::from_fn;

pub const LANES: usize = 8;
pub type Lanes = [u64; LANES];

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

#[inline(always)]
fn add(total: &mut Lanes, bits: impl Fn(usize) -> u64) {
    *total = from_fn(|lane| total[lane] + u64::from(bits(lane).count_ones()));
}

impl PairCounts {
    /// Adds the calls of vector `x` of `xs` against all of `ys`.
    #[inline(always)]
    pub fn add<const SIGNS: bool>(&mut self, xs: &[Planes], x: usize, ys: &[Planes]) {
        let mut sums = *self;
        for (xs, y) in xs.iter().zip(ys) {
            let (called, homozygous, sign) = (xs.called[x], xs.homozygous[x], xs.sign[x]);
            add(&mut sums.called, |l| called & y.called[l]);
            add(&mut sums.xx, |l| homozygous & y.called[l]);
            add(&mut sums.yy, |l| called & y.homozygous[l]);
            add(&mut sums.both, |l| homozygous & y.homozygous[l]);
            add(&mut sums.opposite, |l| {
                homozygous & y.homozygous[l] & (sign ^ y.sign[l])
            });
            if SIGNS {
                add(&mut sums.x_negative, |l| sign & y.called[l]);
                add(&mut sums.y_negative, |l| called & y.sign[l]);
            }
            // Keeps the compiler from vectorising across words, which needs gathers.
            std::hint::black_box(());
        }
        *self = sums;
    }

    /// Σxy.
    #[inline(always)]
    pub fn xy(&self, lane: usize) -> i64 {
        self.both[lane] as i64 - 2 * self.opposite[lane] as i64
    }

    /// Σ(x − y)².
    #[inline(always)]
    pub fn squared_distance(&self, lane: usize) -> i64 {
        (self.xx[lane] + self.yy[lane]) as i64 - 2 * self.xy(lane)
    }
}
