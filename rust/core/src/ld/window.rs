//! A window of variants as bit planes, which slides along the genome.

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::Result;
use crate::planes::{LANES, Planes};
use crate::rows::{LOW_BITS, Rows};

/// Sums over the called samples of each of eight variants, where a call is −1, 0 or 1.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Totals {
    pub called: [f64; LANES],
    pub sum: [f64; LANES],
    /// The centred sum of squares, times `called`.
    pub spread: [f64; LANES],
}

/// Eight neighbouring variants.
#[derive(Default)]
pub(super) struct Group {
    pub first: usize,
    pub planes: Vec<Planes>,
    /// Over the words up to each checkpoint.
    pub totals: Vec<Totals>,
    /// A bit for each variant with a missing call.
    gaps: u8,
}

impl Group {
    /// Whether none of the `count` variants from `lane` on has a missing call.
    #[inline(always)]
    pub fn is_complete(&self, lane: usize, count: usize) -> bool {
        u32::from(self.gaps) >> lane & ((1 << count) - 1) == 0
    }

    /// Over all the samples.
    #[inline(always)]
    pub fn whole(&self) -> &Totals {
        &self.totals[self.totals.len() - 1]
    }
}

pub(super) struct Window<'a> {
    rows: Rows<'a>,
    n_samples: usize,
    /// Rising numbers of words, of which the last is all of them.
    checkpoints: &'a [usize],
    pub groups: VecDeque<Group>,
}

impl<'a> Window<'a> {
    pub fn new(genotypes: &'a crate::Genotypes, checkpoints: &'a [usize]) -> Self {
        Self {
            rows: Rows::new(genotypes),
            n_samples: genotypes.n_samples(),
            checkpoints,
            groups: VecDeque::new(),
        }
    }

    /// Takes in up to eight `variants` as the last group, and lets go of the groups before `oldest`.
    #[inline(always)]
    pub fn advance(&mut self, variants: Range<usize>, oldest: usize) -> Result<()> {
        let mut group = Group::default();
        while let Some(old) = self.groups.pop_front_if(|g| g.first + LANES <= oldest) {
            group = old;
        }
        (group.first, group.gaps) = (variants.start, 0);
        group.totals.clear();
        group
            .totals
            .resize(self.checkpoints.len(), Totals::default());
        for (lane, variant) in variants.enumerate() {
            let pairs = self.rows.get(variant)?.as_chunks::<2>().0;
            group.planes.resize(pairs.len(), Planes::default());
            let (mut done, mut called, mut squares, mut negative) = (0, 0, 0, 0);
            for (&end, totals) in self.checkpoints.iter().zip(&mut group.totals) {
                for (planes, &[a, b]) in group.planes[done..end].iter_mut().zip(&pairs[done..]) {
                    // Sample order is immaterial, so two words interleave into one of each bit.
                    let low = a & LOW_BITS | (b & LOW_BITS) << 1;
                    let high = a >> 1 & LOW_BITS | b & !LOW_BITS;
                    planes.set(lane, low, high);
                    called += (high | !low).count_ones();
                    squares += (low ^ high).count_zeros();
                    negative += (low & high).count_ones();
                }
                let sum = f64::from(squares) - 2.0 * f64::from(negative);
                totals.called[lane] = f64::from(called);
                totals.sum[lane] = sum;
                totals.spread[lane] = f64::from(called) * f64::from(squares) - sum * sum;
                done = end;
            }
            group.gaps |= u8::from((called as usize) < self.n_samples) << lane;
        }
        self.groups.push_back(group);
        Ok(())
    }
}
