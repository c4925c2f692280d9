//! Pairs of variants in linkage disequilibrium within a window.
//!
//! r² is the squared correlation of allele counts over the samples called at both variants.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::window::{Group, Totals, Window};
use crate::error::{Error, Result, Stop, require};
use crate::planes::{LANES, PairCounts, Pairs};
use crate::simd::{Doubles, Simd, each, vectorized};
use crate::store::Genotypes;

/// Lets a pair exactly at the threshold pass, whatever the rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub a: u32,
    pub b: u32,
    pub r2: f64,
}

/// Centred sums of squares and products, each times the number of shared calls.
#[derive(Clone, Copy)]
struct Moments<S: Simd> {
    n: Doubles<S>,
    xx: Doubles<S>,
    yy: Doubles<S>,
    xy: Doubles<S>,
}

impl<S: Simd> Moments<S> {
    #[inline(always)]
    fn counted(counts: &PairCounts<S>) -> Self {
        let (n, [x, y]) = (counts.doubles(counts.called), counts.sums());
        Self {
            n,
            xx: n * counts.doubles(counts.xx) - x * x,
            yy: n * counts.doubles(counts.yy) - y * y,
            xy: n * counts.xy() - x * y,
        }
    }

    /// Where no call is missing, so that all but Σxy is known of each variant alone.
    #[inline(always)]
    fn complete(xy: Doubles<S>, (xs, x): (&Totals, usize), (ys, y): (&Totals, usize)) -> Self {
        let simd = xy.0;
        let n = Doubles::splat(simd, xs.called[x]);
        Self {
            n,
            xx: Doubles::splat(simd, xs.spread[x]),
            yy: Doubles::load(simd, &ys.spread[y..]),
            xy: n * xy - Doubles::splat(simd, xs.sum[x]) * Doubles::load(simd, &ys.sum[y..]),
        }
    }

    /// A bit for each pair that can still pass, having seen a part of the samples.
    ///
    /// r² ≥ t leaves a residual sum of squares of at most (1 − t) times the whole, whichever variant
    /// is regressed on the other, and the residual over a part of the samples is never larger.
    #[inline(always)]
    fn can_pass(self, x_allowance: Doubles<S>, y_allowance: Doubles<S>) -> u8 {
        let Self { n, xx, yy, xy } = self;
        let (x_limit, y_limit, zero) = (n * x_allowance, n * y_allowance, Doubles::splat(n.0, 0.0));
        let unexplained = xx * yy - xy * xy;
        // A variant that is constant so far explains nothing of the other.
        unexplained.at_most(xx * y_limit)
            & unexplained.at_most(yy * x_limit)
            & (!xx.at_most(zero) | yy.at_most(y_limit))
            & (!yy.at_most(zero) | xx.at_most(x_limit))
    }
}

/// The words after which pairs are checked: first when unrelated variants have used up their
/// allowance with a margin, then ever less often, and last at the end.
fn checkpoints(words: usize, min_r2: f64) -> Vec<usize> {
    let first = (1.5 * (1.0 - min_r2) * words as f64) as usize + 2;
    let early = std::iter::successors(Some(first), |&at| Some(2 * at));
    let early = early.take_while(|&at| at + 1 < words);
    early.chain([words]).collect()
}

struct Search<'a> {
    window_start: &'a [u32],
    min_r2: f64,
    checkpoints: Vec<usize>,
}

/// A group, with the most residual sum of squares that each variant can have against a partner that passes.
type Allowed<'a> = (&'a Group, [f64; LANES]);

impl Search<'_> {
    #[inline(always)]
    fn allowed<'a>(&self, group: &'a Group) -> Allowed<'a> {
        let Totals { called, spread, .. } = group.whole();
        let allowance = |lane: usize| match spread[lane] {
            0.0 => -1.0,
            spread => (1.0 - self.min_r2 + 1e-9) * spread / called[lane],
        };
        (group, each(allowance))
    }

    /// Adds the edges from variant `x` of `later` back to a register of those of `earlier`, from `y` on.
    #[inline(always)]
    fn compare<S: Simd, const COMPLETE: bool>(
        &self,
        simd: S,
        ((later, x_allowances), x): (&Allowed, usize),
        ((earlier, y_allowances), y): (&Allowed, usize),
        edges: &mut Vec<Edge>,
    ) {
        let x_allowance = Doubles::splat(simd, x_allowances[x]);
        let y_allowance = Doubles::load(simd, &y_allowances[y..]);
        let (mut counts, mut done, mut open) = (PairCounts::new(simd), 0, u8::MAX);
        for (checkpoint, &end) in self.checkpoints.iter().enumerate() {
            let (xs, ys) = (&later.planes[done..end], &earlier.planes[done..end]);
            let pairs = Pairs { xs, x, ys, y };
            counts.add_products(pairs);
            let moments = if COMPLETE {
                let (xs, ys) = (&later.totals[checkpoint], &earlier.totals[checkpoint]);
                Moments::complete(counts.xy(), (xs, x), (ys, y))
            } else {
                counts.add_squares(pairs);
                counts.add_signs(pairs);
                Moments::counted(&counts)
            };
            open &= moments.can_pass(x_allowance, y_allowance);
            if open == 0 {
                return;
            }
            done = end;
            if end == later.planes.len() {
                let Moments { xx, yy, xy, .. } = moments;
                let (shared, spread, b) = (xy * xy, xx * yy, later.first + x);
                for lane in (0..S::WORDS).filter(|lane| open >> lane & 1 == 1) {
                    let a = earlier.first + y + lane;
                    let r2 = shared.lanes()[lane] / spread.lanes()[lane];
                    let (a, b) = (a as u32, b as u32);
                    if r2 >= self.min_r2 - ROUNDING
                        && (self.window_start[b as usize]..b).contains(&a)
                    {
                        edges.push(Edge { a, b, r2 });
                    }
                }
            }
        }
    }

    /// The edges whose later variant is in `targets`. Only the groups of one window are held.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        genotypes: &Genotypes,
        targets: Range<usize>,
        report: impl Fn(usize) -> Result<()>,
    ) -> Result<Vec<Edge>> {
        let reachable = genotypes.slice(0..targets.end);
        let mut window = Window::new(&reachable, &self.checkpoints);
        let mut edges = Vec::new();
        for first in (self.window_start[targets.start] as usize..targets.end).step_by(LANES) {
            let (start, end) = (first.max(targets.start), targets.end.min(first + LANES));
            window.advance(first..end, self.window_start[start] as usize)?;
            let later = self.allowed(&window.groups[window.groups.len() - 1]);
            let before = edges.len();
            for earlier in &window.groups {
                let earlier = self.allowed(earlier);
                for y in (0..LANES).step_by(S::WORDS) {
                    let a = earlier.0.first + y;
                    let complete = earlier.0.is_complete(y, S::WORDS);
                    for b in start.max(a + 1)..end {
                        if self.window_start[b] as usize >= a + S::WORDS {
                            break;
                        }
                        let (x, y) = ((&later, b - first), (&earlier, y));
                        if complete && later.0.is_complete(x.1, 1) {
                            self.compare::<S, true>(simd, x, y, &mut edges);
                        } else {
                            self.compare::<S, false>(simd, x, y, &mut edges);
                        }
                    }
                }
            }
            report(edges.len() - before)?;
        }
        Ok(edges)
    }
}

/// Every pair `a < b` with `from <= b`, `window_start[b] <= a` and r² of at least `min_r2`, in no
/// stated order. `window_start` must never fall. More than `max_edges` pairs is an error.
pub fn edges(
    genotypes: &Genotypes,
    window_start: &[u32],
    from: usize,
    min_r2: f64,
    max_edges: usize,
    stop: &Stop,
) -> Result<Vec<Edge>> {
    let n_variants = genotypes.n_variants();
    require(
        window_start.len() == n_variants
            && window_start.is_sorted()
            && window_start.iter().zip(0..).all(|(&start, b)| start <= b),
        "each variant needs the start of its window, in order",
    )?;
    let search = Search {
        window_start,
        min_r2,
        checkpoints: checkpoints(genotypes.row_words() / 2, min_r2),
    };
    let found = AtomicUsize::new(0);
    let report = |new: usize| {
        if new > 0 && found.fetch_add(new, Ordering::Relaxed) + new > max_edges {
            let advice =
                "too many pairs in LD to hold: raise the r2 threshold or narrow the window";
            return Err(Error::Input(advice.into()));
        }
        stop.check()
    };
    // Each task loads one window again, so there are few of them.
    let tasks = 4 * rayon::current_num_threads();
    let step = n_variants.saturating_sub(from).div_ceil(tasks).max(LANES);
    let starts = (from..n_variants).into_par_iter().step_by(step);
    let parts: Result<Vec<_>> = starts
        .map(|start| {
            let targets = start..n_variants.min(start + step);
            vectorized!(genotypes.backend(), |simd| {
                search.sweep(simd, genotypes, targets, report)
            })
        })
        .collect();
    Ok(parts?.concat())
}
