//! The correlation of each variant with those just before it, with a missing call at the mean.

use rayon::prelude::*;

use super::window::{Group, Window};
use crate::error::{Result, Stop, require};
use crate::planes::{LANES, PairCounts, Pairs};
use crate::simd::{Doubles, Simd, each, vectorized};
use crate::store::Genotypes;

/// Words at a time, so that two groups stay in the first-level cache while all their pairs are counted.
const STRETCH: usize = 62;

/// The mean of each variant of a group, and one over its norm, or zeros for a constant variant.
#[inline(always)]
fn standards(group: &Group) -> [[f64; LANES]; 2] {
    let totals = group.whole();
    let inverse = |lane: usize| match totals.spread[lane] {
        0.0 => 0.0,
        spread => (totals.called[lane] / spread).sqrt(),
    };
    let mean = |lane: usize| totals.sum[lane] / totals.called[lane].max(1.0);
    [each(mean), each(inverse)]
}

/// Fills the rows of the band from variant `start` on.
#[inline(always)]
fn sweep<S: Simd>(
    simd: S,
    genotypes: &Genotypes,
    (start, width): (usize, usize),
    band: &mut [f32],
    stop: &Stop,
) -> Result<()> {
    let end = start + band.len() / width;
    let (reachable, words) = (genotypes.slice(0..end), [genotypes.row_words() / 2]);
    let mut window = Window::new(&reachable, &words);
    let mut pending = Vec::new();
    for first in (start.saturating_sub(width)..end).step_by(LANES) {
        stop.check()?;
        let variants = first..end.min(first + LANES);
        window.advance(variants.clone(), first.saturating_sub(width))?;
        let later = &window.groups[window.groups.len() - 1];
        let [x_means, x_inverses] = standards(later);
        for earlier in &window.groups {
            let [y_means, y_inverses] = standards(earlier);
            pending.clear();
            for y in (0..LANES).step_by(S::WORDS) {
                let a = earlier.first + y;
                for b in start.max(first).max(a + 1)..variants.end.min(a + S::WORDS + width) {
                    let x = b - first;
                    let complete = later.is_complete(x, 1) && earlier.is_complete(y, S::WORDS);
                    pending.push((x, y, complete, PairCounts::new(simd)));
                }
            }
            for (xs, ys) in later
                .planes
                .chunks(STRETCH)
                .zip(earlier.planes.chunks(STRETCH))
            {
                for &mut (x, y, complete, ref mut counts) in &mut pending {
                    let pairs = Pairs { xs, x, ys, y };
                    counts.add_products(pairs);
                    if !complete {
                        counts.add_squares(pairs);
                        counts.add_signs(pairs);
                    }
                }
            }
            for &(x, y, complete, ref counts) in &pending {
                let x_mean = Doubles::splat(simd, x_means[x]);
                let y_mean = Doubles::load(simd, &y_means[y..]);
                let centred = if complete {
                    counts.xy() - Doubles::splat(simd, later.whole().sum[x]) * y_mean
                } else {
                    let ([x_sum, y_sum], n) = (counts.sums(), counts.doubles(counts.called));
                    counts.xy() - x_sum * y_mean - x_mean * (y_sum - n * y_mean)
                };
                let r = centred
                    * Doubles::splat(simd, x_inverses[x])
                    * Doubles::load(simd, &y_inverses[y..]);
                let b = first + x;
                let row = &mut band[(b - start) * width..][..width];
                for (a, &r) in (earlier.first + y..b).zip(r.lanes()) {
                    if let Some(entry) = row.get_mut(b - a - 1) {
                        *entry = r as f32;
                    }
                }
            }
        }
    }
    Ok(())
}

/// Variants × `width`, where entry (j, d) is the correlation of variant j with variant j − d − 1.
///
/// Calls are centred on their variant's mean over its called samples, a missing call is zero, and
/// each variant is scaled by its own norm. So this is a band of a true Gram matrix. An entry is zero
/// where there is no such variant, or either is constant.
pub fn band(genotypes: &Genotypes, width: usize, stop: &Stop) -> Result<Vec<f32>> {
    let size = genotypes.n_variants().checked_mul(width);
    require(width > 0 && size.is_some(), "a band needs a sound width")?;
    let mut band = vec![0.0; genotypes.n_variants() * width];
    // Each task loads one window again, so there are few of them.
    let tasks = 4 * rayon::current_num_threads();
    let step = genotypes.n_variants().div_ceil(tasks).max(LANES);
    let parts = band.par_chunks_mut(step.saturating_mul(width)).enumerate();
    parts.try_for_each(|(task, rows)| {
        vectorized!(genotypes.backend(), |simd| {
            sweep(simd, genotypes, (task * step, width), rows, stop)
        })
    })?;
    Ok(band)
}
