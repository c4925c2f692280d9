//! Pairs of variants in linkage disequilibrium within a window.
//!
//! r² is the squared correlation of allele counts over the samples called at both variants.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::{Error, Result, Stop, require};
use crate::lanes::{Floats, LANES};
use crate::planes::{PairCounts, Planes};
use crate::rows::{LOW_BITS, Rows};
use crate::simd::Isa;
use crate::store::Genotypes;

/// Lets a pair exactly at the threshold pass, whatever the rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub a: u32,
    pub b: u32,
    pub r2: f64,
}

/// Eight neighbouring variants.
#[derive(Default)]
struct Group {
    first: usize,
    planes: Vec<Planes>,
    /// The most residual sum of squares that each can have against a partner that passes.
    allowance: [f64; LANES],
}

impl Group {
    #[inline(always)]
    fn load(&mut self, rows: &mut Rows, variants: Range<usize>, min_r2: f64) -> Result<()> {
        self.first = variants.start;
        self.allowance = [-1.0; LANES];
        for (lane, variant) in variants.enumerate() {
            let pairs = rows.get(variant)?.as_chunks::<2>().0;
            self.planes.resize(pairs.len(), Planes::default());
            let (mut called, mut squares, mut negative) = (0, 0, 0);
            for (planes, &[a, b]) in self.planes.iter_mut().zip(pairs) {
                // Sample order is immaterial, so two words interleave into one of each bit.
                let low = a & LOW_BITS | (b & LOW_BITS) << 1;
                let high = a >> 1 & LOW_BITS | b & !LOW_BITS;
                planes.set(lane, low, high);
                called += (high | !low).count_ones();
                squares += (low ^ high).count_zeros();
                negative += (low & high).count_ones();
            }
            let sum = f64::from(squares) - 2.0 * f64::from(negative);
            let spread = f64::from(squares) - sum * sum / f64::from(called);
            if spread > 0.0 {
                self.allowance[lane] = (1.0 - min_r2 + 1e-9) * spread;
            }
        }
        Ok(())
    }
}

/// Centred sums of squares and products, each times the number of shared calls.
#[derive(Clone, Copy)]
struct Moments {
    n: Floats,
    xx: Floats,
    yy: Floats,
    xy: Floats,
}

impl Moments {
    #[inline(always)]
    fn of(isa: Isa, counts: &PairCounts) -> Self {
        let n = Floats::from_counts(isa, counts.called);
        let (xx, yy) = (
            Floats::from_counts(isa, counts.xx),
            Floats::from_counts(isa, counts.yy),
        );
        let two = Floats::splat(isa, 2.0);
        let x = xx - two * Floats::from_counts(isa, counts.x_negative);
        let y = yy - two * Floats::from_counts(isa, counts.y_negative);
        Self {
            n,
            xx: n * xx - x * x,
            yy: n * yy - y * y,
            xy: n * counts.xy(isa) - x * y,
        }
    }

    /// A bit for each pair that can still pass, having seen a part of the samples.
    ///
    /// r² ≥ t leaves a residual sum of squares of at most (1 − t) times the whole, whichever variant
    /// is regressed on the other, and the residual over a part of the samples is never larger.
    #[inline(always)]
    fn can_pass(self, x_allowance: Floats, y_allowance: Floats) -> u8 {
        let Self { n, xx, yy, xy } = self;
        let (x_limit, y_limit, zero) = (n * x_allowance, n * y_allowance, Floats::splat(n.0, 0.0));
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

impl Search<'_> {
    /// Adds the edges from variant `lane` of `later` back to the variants of `earlier`.
    #[inline(always)]
    fn compare(
        &self,
        isa: Isa,
        later: &Group,
        lane: usize,
        earlier: &Group,
        edges: &mut Vec<Edge>,
    ) {
        let b = later.first + lane;
        let partners = self.window_start[b] as usize..b;
        if partners.start >= earlier.first + LANES || partners.end <= earlier.first {
            return;
        }
        let mut counts = PairCounts::default();
        let (mut done, mut open) = (0, u8::MAX);
        let allowance = Floats::splat(isa, later.allowance[lane]);
        for &end in &self.checkpoints {
            counts.add::<true>(
                isa,
                &later.planes[done..end],
                lane,
                &earlier.planes[done..end],
            );
            done = end;
            open &= Moments::of(isa, &counts).can_pass(allowance, Floats(isa, earlier.allowance));
            if open == 0 {
                return;
            }
        }
        let Moments { xx, yy, xy, .. } = Moments::of(isa, &counts);
        for other in (0..LANES).filter(|other| open >> other & 1 == 1) {
            let (a, r2) = (
                earlier.first + other,
                xy.1[other].powi(2) / (xx.1[other] * yy.1[other]),
            );
            if r2 >= self.min_r2 - ROUNDING && partners.contains(&a) {
                let (a, b) = (a as u32, b as u32);
                edges.push(Edge { a, b, r2 });
            }
        }
    }

    /// The edges whose later variant is in `targets`. Only the groups of one window are held.
    #[inline(always)]
    fn sweep(
        &self,
        isa: Isa,
        genotypes: &Genotypes,
        targets: Range<usize>,
        mut report: impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<Edge>> {
        let reachable = genotypes.slice(0..targets.end);
        let mut rows = Rows::new(&reachable);
        let mut window = VecDeque::<Group>::new();
        let mut edges = Vec::new();
        for first in (self.window_start[targets.start] as usize..targets.end).step_by(LANES) {
            let end = targets.end.min(first + LANES);
            let oldest = self.window_start[first.max(targets.start)] as usize;
            let mut group = Group::default();
            while window.front().is_some_and(|g| g.first + LANES <= oldest) {
                group = window.pop_front().unwrap_or_default();
            }
            group.load(&mut rows, first..end, self.min_r2)?;
            window.push_back(group);
            let (later, before) = (&window[window.len() - 1], edges.len());
            for earlier in &window {
                for lane in targets.start.saturating_sub(first)..end - first {
                    self.compare(isa, later, lane, earlier, &mut edges);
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
            genotypes.backend().run(
                #[inline(always)]
                |isa| search.sweep(isa, genotypes, targets, report),
            )
        })
        .collect();
    Ok(parts?.concat())
}
