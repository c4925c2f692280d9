//! Which samples of a source a view holds, and in what order.

use std::ops::Range;

use crate::dosages::Dosage;
use crate::rows::LOW_BITS;
use crate::simd::Isa;

/// In an order of samples, one that the source lacks. All its calls are missing.
pub const ABSENT: u32 = u32::MAX;
/// Copying a run of neighbours costs about as much as gathering this many one by one.
const RUN_SAMPLES: usize = 12;

pub(crate) struct Samples {
    /// The source's sample at each place of the view.
    pub order: Vec<u32>,
    /// Both bits of each kept sample, word by word, if the order is the source's own.
    mask: Option<Vec<u64>>,
    /// `order` as runs of neighbours, if they are long.
    runs: Option<Vec<Range<usize>>>,
}

impl Samples {
    /// `None` if `order` is all of the source's samples as they stand.
    pub fn new(order: Vec<u32>, source_samples: usize) -> Option<Self> {
        let complete = !order.contains(&ABSENT);
        let rising = complete && order.is_sorted_by(|a, b| a < b);
        if rising && order.len() == source_samples {
            return None;
        }
        let mask = rising.then(|| {
            let mut words = vec![0; source_samples.div_ceil(32)];
            for &sample in &order {
                words[sample as usize / 32] |= 3 << (sample % 32 * 2);
            }
            words
        });
        let runs = || order.chunk_by(|a, b| a + 1 == *b);
        let runs = (complete && runs().count() * RUN_SAMPLES <= order.len()).then(|| {
            let span = |run: &[u32]| run[0] as usize..run[0] as usize + run.len();
            runs().map(span).collect()
        });
        Some(Self { order, mask, runs })
    }

    /// Replaces the source's codes in `row` by those of the view.
    #[inline(always)]
    pub fn pick_codes(&self, isa: Isa, row: &mut Vec<u64>, spare: &mut Vec<u64>) {
        if let Some(mask) = &self.mask {
            return compact(isa, mask, row);
        }
        spare.resize(row.len(), 0);
        for (word, samples) in spare.iter_mut().zip(self.order.chunks(32)) {
            let code = |&sample: &u32| {
                let word = row.get(sample as usize / 32).unwrap_or(&LOW_BITS);
                word >> (sample % 32 * 2) & 3
            };
            *word = (samples.iter().rev().map(code)).fold(0, |word, code| word << 2 | code);
        }
        std::mem::swap(row, spare);
    }

    /// Copies the view's values from a row of the source.
    pub fn pick<T: Dosage>(&self, source: &[T], mut view: &mut [T]) {
        if let Some(runs) = &self.runs {
            for run in runs {
                let (part, rest) = view.split_at_mut(run.len());
                part.copy_from_slice(&source[run.clone()]);
                view = rest;
            }
        } else {
            for (value, &sample) in view.iter_mut().zip(&self.order) {
                *value = *source.get(sample as usize).unwrap_or(&T::MISSING);
            }
        }
    }
}

/// Moves the samples under `mask` to the front of `row`.
#[inline(always)]
fn compact(isa: Isa, mask: &[u64], row: &mut [u64]) {
    let (mut pending, mut bits, mut written) = (0u128, 0, 0);
    for (at, &mask) in mask.iter().enumerate() {
        pending |= u128::from(extract(isa, row[at], mask)) << bits;
        bits += mask.count_ones();
        if bits >= 64 {
            row[written] = pending as u64;
            (pending, bits, written) = (pending >> 64, bits - 64, written + 1);
        }
    }
    row[written] = pending as u64;
}

/// The codes of `word` under `mask`, packed together.
#[inline(always)]
fn extract(isa: Isa, word: u64, mask: u64) -> u64 {
    match isa {
        // SAFETY: both instruction sets are chosen only where BMI2 is present.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 | Isa::Avx2 => unsafe { std::arch::x86_64::_pext_u64(word, mask) },
        _ => {
            let (mut packed, mut dropped) = (word & mask, !mask & LOW_BITS);
            while dropped != 0 {
                let below = (1 << dropped.ilog2()) - 1;
                packed = packed & below | packed >> 2 & !below;
                dropped &= below;
            }
            packed
        }
    }
}
