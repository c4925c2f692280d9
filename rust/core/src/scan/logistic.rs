//! Logistic regression by Newton's method.
//!
//! The covariates come whitened, so that their block of the Hessian is the identity at the null fit.
//! One variant moves it little. The quick fit therefore keeps the identity, and pays for each covariate
//! once and not for each pair. It keeps the variant orthogonal to the covariates as the weights change,
//! so the estimate and its standard error converge to the exact ones. It runs in single precision.
//! Where it stalls, an exact fit in double precision takes over, which backs off from a worse likelihood.

use rayon::prelude::*;

use super::{dot, eliminate};
use crate::counts;
use crate::dosages::{MISSING, ONE_COPY};
use crate::error::{Result, Stop, require};
use crate::rows::Rows;
use crate::simd::{Real, Scalar, Simd, each, vectorized};
use crate::store::Genotypes;

const QUICK_STEPS: usize = 12;
const EXACT_STEPS: usize = 60;
/// Samples at a time, so that a dozen columns of them stay in the cache.
const STRETCH: usize = 512;

/// The null model: a row for each whitened covariate, and the linear predictor.
#[derive(Clone, Copy)]
struct Null<'a, T> {
    covariates: &'a [T],
    predictor: &'a [T],
}

/// One variant's regression, with room for its work.
struct Fit<'a, T> {
    null: Null<'a, T>,
    /// Each sample has this share of cases and these copies, and counts this many times.
    y: Vec<T>,
    copies: Vec<T>,
    counts: Vec<T>,
    /// The linear predictor, and the copies less their regression on the covariates.
    eta: Vec<T>,
    rest: Vec<T>,
    /// The covariates' gradient and their column of the Hessian with `rest`; then both over their block.
    gradient: Vec<f64>,
    cross: Vec<f64>,
    /// For the exact fit: the covariates' block, with those two as further columns.
    hessian: Vec<f64>,
    /// The last step: what `eta` and `rest` gain of each covariate.
    shares: Vec<[T; 2]>,
    stretch: [[T; STRETCH]; 3],
}

/// Σxa and Σxb.
#[inline(always)]
fn dots<T: Real>(x: &[T], a: &[T], b: &[T]) -> (f64, f64) {
    let (mut first, mut second) = (T::default(), T::default());
    let (a, b) = (&a[..x.len()], &b[..x.len()]);
    for i in 0..x.len() {
        first = first.plus_product(x[i], a[i]);
        second = second.plus_product(x[i], b[i]);
    }
    (first.into(), second.into())
}

/// Adds to `eta` and to `rest` their shares of each column, which are `stride` apart in `columns`.
#[inline(always)]
fn shift<S: Simd, T: Real>(
    simd: S,
    (columns, stride): (&[T], usize),
    shares: &[[T; 2]],
    targets: [&mut [T]; 2],
) {
    let (m, lanes) = (targets[0].len(), S::BYTES / size_of::<T>());
    let whole = m / (4 * lanes) * (4 * lanes);
    for at in (0..whole).step_by(4 * lanes) {
        let mut sums = [[simd.zero(); 2]; 4];
        for (j, shares) in shares.iter().enumerate() {
            let column = &columns[j * stride + at..][..4 * lanes];
            for (part, sums) in sums.iter_mut().enumerate() {
                let x = simd.load(&column[part * lanes..]);
                for side in 0..2 {
                    sums[side] = simd.multiply_add::<T>(sums[side], x, simd.splat(shares[side]));
                }
            }
        }
        for (part, sums) in sums.into_iter().enumerate() {
            for side in 0..2 {
                let target = &mut targets[side][at + part * lanes..];
                simd.store(simd.add::<T>(simd.load(target), sums[side]), target);
            }
        }
    }
    for i in whole..m {
        for (j, shares) in shares.iter().enumerate() {
            for side in 0..2 {
                targets[side][i] = targets[side][i] + shares[side] * columns[j * stride + i];
            }
        }
    }
}

/// Rows of `n` values, each padded with zeros to `padded`.
fn narrowed<T: Real>(values: &[f64], n: usize, padded: usize) -> Vec<T> {
    let rows = values
        .chunks(n)
        .map(|row| row.iter().chain(std::iter::repeat(&0.0)).take(padded));
    rows.flatten().map(|&value| T::narrow(value)).collect()
}

impl<'a, T: Real> Fit<'a, T> {
    fn new(null: Null<'a, T>, y: &[T]) -> Self {
        let (n, q) = (y.len(), null.covariates.len() / y.len());
        Self {
            null,
            y: y.to_vec(),
            copies: vec![T::default(); n],
            counts: vec![T::default(); n],
            eta: vec![T::default(); n],
            rest: vec![T::default(); n],
            gradient: vec![0.0; q],
            cross: vec![0.0; q],
            hessian: vec![0.0; (q + 2) * (q + 2)],
            shares: vec![[T::default(); 2]; q],
            stretch: [[T::default(); STRETCH]; 3],
        }
    }

    #[inline(always)]
    fn load(&mut self, dosages: &[u8]) {
        let n = self.y.len();
        let (copies, counts, dosages) =
            (&mut self.copies[..n], &mut self.counts[..n], &dosages[..n]);
        for i in 0..n {
            copies[i] = T::from(dosages[i]) / T::from(ONE_COPY);
            counts[i] = T::from(u8::from(dosages[i] != MISSING));
        }
    }

    /// The mean of the copies, unless cases or controls lack an allele, whose effect is then not finite.
    #[inline(always)]
    fn mean(&self) -> Option<f64> {
        let (mut sums, n) = ([T::default(); 4], self.y.len());
        let (copies, counts) = (&self.copies[..n], &self.counts[..n]);
        for i in 0..n {
            let (cases, others) = (counts[i] * self.y[i], T::from(2) - copies[i]);
            sums[0] = sums[0].plus_product(cases, copies[i]);
            sums[1] = sums[1].plus_product(counts[i] - cases, copies[i]);
            sums[2] = sums[2].plus_product(cases, others);
            sums[3] = sums[3].plus_product(counts[i] - cases, others);
        }
        let sums: [f64; 4] = each(|at| sums[at].into());
        (!sums.contains(&0.0)).then_some(2.0 * (sums[0] + sums[1]) / sums.iter().sum::<f64>())
    }

    /// The log odds ratio and its standard error.
    #[inline(always)]
    fn newton<const EXACT: bool>(&mut self, simd: impl Simd, mean: f64) -> Option<[f64; 2]> {
        self.eta.copy_from_slice(self.null.predictor);
        for (rest, &copies) in self.rest.iter_mut().zip(&self.copies) {
            *rest = copies - T::narrow(mean);
        }
        let (mut beta, mut step, mut first) = (0.0, None, 0.0);
        let mut best = (f64::INFINITY, 0.0, Vec::new());
        for number in 0..if EXACT { EXACT_STEPS } else { QUICK_STEPS } {
            let (score, information) = self.advance::<EXACT>(simd, step);
            if EXACT {
                let loss = self.loss();
                if loss > best.0 * (1.0 + 1e-12) {
                    self.eta
                        .iter_mut()
                        .zip(&best.2)
                        .for_each(|(eta, &old): (_, &T)| {
                            *eta = old + T::narrow(0.25) * (*eta - old)
                        });
                    (beta, step) = (best.1 + 0.25 * (beta - best.1), None);
                    continue;
                }
                best = (loss, beta, self.eta.clone());
            }
            let [gained, shared, explained] = self.solve::<EXACT>();
            let precision = information - explained;
            if number == 0 {
                first = information;
            }
            if precision.is_nan() || precision <= first * if EXACT { 1e-10 } else { 1e-4 } {
                return None;
            }
            let change = (score - shared) / precision;
            // The last step is still taken, so the estimate is off by far less than so small a step.
            if gained + change * change * precision < 1e-5
                && change.abs() < 1e-4
                && (EXACT || (explained < 1e-4 * information && gained < 1e-8 * first.max(10.0)))
            {
                return Some([beta + change, precision.sqrt().recip()]);
            }
            // Full steps overshoot where cases are few and the effect is large.
            step = Some(change.clamp(-2.0, 2.0));
            beta += change.clamp(-2.0, 2.0);
        }
        None
    }

    /// Takes the covariates' step and the variant's `step`, if there is one. Then fills the covariates'
    /// derivatives, and returns the variant's first and second.
    #[inline(always)]
    fn advance<const EXACT: bool>(&mut self, simd: impl Simd, step: Option<f64>) -> (f64, f64) {
        let (n, q) = (self.y.len(), self.gradient.len());
        let hessian = &mut self.hessian;
        for j in 0..q {
            self.shares[j] = [T::narrow(self.gradient[j]), T::narrow(-self.cross[j])];
            (self.gradient[j], self.cross[j]) = (0.0, 0.0);
        }
        if EXACT {
            hessian.fill(0.0);
        }
        let (mut score, mut information) = (0.0, 0.0);
        for start in (0..n).step_by(STRETCH) {
            let m = STRETCH.min(n - start);
            let column = |j: usize| &self.null.covariates[j * n + start..][..m];
            let (eta, rest) = (&mut self.eta[start..][..m], &mut self.rest[start..][..m]);
            if let Some(step) = step {
                shift(
                    simd,
                    (&self.null.covariates[start..], n),
                    &self.shares,
                    [eta, rest],
                );
                for (eta, &rest) in eta.iter_mut().zip(&*rest) {
                    *eta = eta.plus_product(T::narrow(step), rest);
                }
            }
            let (y, counts) = (&self.y[start..][..m], &self.counts[start..][..m]);
            let [weight, residual, weighted] = &mut self.stretch;
            for i in 0..m {
                let odds_against = (T::default() - eta[i]).quick_exp();
                let risk = T::from(1) / (T::from(1) + odds_against);
                let safety = odds_against * risk;
                weight[i] = counts[i] * risk * safety;
                residual[i] = counts[i] * (y[i] * safety - (T::from(1) - y[i]) * risk);
                weighted[i] = weight[i] * rest[i];
            }
            let own = dots(rest, residual, weighted);
            (score, information) = (score + own.0, information + own.1);
            for j in 0..q {
                let sums = dots(column(j), residual, weighted);
                self.gradient[j] += sums.0;
                self.cross[j] += sums.1;
            }
            for j in 0..if EXACT { q } else { 0 } {
                for ((weighted, &weight), &x) in weighted.iter_mut().zip(&*weight).zip(column(j)) {
                    *weighted = weight * x;
                }
                for k in j..q {
                    hessian[j * (q + 2) + k] += dot(column(k), weighted).into();
                }
            }
        }
        (score, information)
    }

    /// Divides the gradient g and the cross terms c by the covariates' block H, and returns gH⁻¹g,
    /// gH⁻¹c and cH⁻¹c.
    #[inline(always)]
    fn solve<const EXACT: bool>(&mut self) -> [f64; 3] {
        let (g, c, h) = (&mut self.gradient, &mut self.cross, &mut self.hessian);
        if !EXACT {
            return [dot(g, g), dot(g, c), dot(c, c)];
        }
        let (q, size) = (g.len(), g.len() + 2);
        for j in 0..q {
            (h[j * size + q], h[j * size + q + 1]) = (g[j], c[j]);
        }
        eliminate(h, size, q);
        for j in (0..q).rev() {
            let row = &h[j * size..][..size];
            g[j] = row[q] - dot(&row[j + 1..q], &g[j + 1..]);
            c[j] = row[q + 1] - dot(&row[j + 1..q], &c[j + 1..]);
        }
        [-h[q * size + q], -h[q * size + q + 1], -h[size * size - 1]]
    }

    /// The negative log likelihood.
    fn loss(&self) -> f64 {
        let samples = self.eta.iter().zip(&self.y).zip(&self.counts);
        let loss = |eta: f64, y: f64| eta.max(0.0) - y * eta + (-eta.abs()).exp().ln_1p();
        samples
            .map(|((&eta, &y), &count)| count.into() * loss(eta.into(), y.into()))
            .sum()
    }
}

/// With an intercept alone and hard calls, the samples of one genotype are one weighted sample.
fn from_tables(genotypes: &Genotypes, y: &[f64], null: Null<f64>, stop: &Stop) -> Result<Vec<f64>> {
    let cases: Vec<bool> = y.iter().map(|&status| status == 1.0).collect();
    let everyone = counts::by_variant(genotypes, stop)?;
    let cases = counts::by_variant(&genotypes.take_samples(&cases)?, stop)?;
    let null = Null {
        covariates: &[null.covariates[0]; 3],
        predictor: &[null.predictor[0]; 3],
    };
    let estimate = |fit: &mut Box<Fit<f64>>, (everyone, cases): (&[u32], &[u32])| {
        for copies in 0..3 {
            fit.copies[copies] = copies as f64;
            fit.counts[copies] = everyone[copies].into();
            fit.y[copies] = f64::from(cases[copies]) / fit.counts[copies].max(1.0);
        }
        let mean = fit.mean();
        let estimate = |mean| {
            fit.newton::<false>(Scalar::ANYWHERE, mean)
                .or_else(|| fit.newton::<true>(Scalar::ANYWHERE, mean))
        };
        mean.and_then(estimate).unwrap_or([f64::NAN; 2])
    };
    let tables = everyone.par_chunks(4).zip(cases.par_chunks(4));
    let estimates = tables.map_init(|| Box::new(Fit::new(null, &[0.0; 3])), estimate);
    Ok(estimates.collect::<Vec<_>>().into_flattened())
}

/// For each variant, the log odds ratio of a copy of A1 and its standard error. Both are NaN where no
/// finite estimate exists.
///
/// `predictor` is the linear predictor of the covariates' fit to `y`. `covariates` has a row for each,
/// spans the intercept, and is orthonormal under that fit's weights.
pub fn logistic(
    genotypes: &Genotypes,
    y: &[f64],
    covariates: &[f64],
    predictor: &[f64],
    stop: &Stop,
) -> Result<Vec<f64>> {
    const TASK: usize = 64;
    let n = genotypes.n_samples();
    require(
        y.len() == n && predictor.len() == n && covariates.len().is_multiple_of(n),
        "the status and the covariates need one entry for each sample",
    )?;
    if covariates.len() == n && !genotypes.has_dosages() {
        return from_tables(
            genotypes,
            y,
            Null {
                covariates,
                predictor,
            },
            stop,
        );
    }
    // The padding reads as missing, and spares every loop its remainder.
    let (inputs, padded) = ([y, covariates, predictor], n.next_multiple_of(64));
    let single = inputs.map(|values| narrowed::<f32>(values, n, padded));
    let double = inputs.map(|values| narrowed::<f64>(values, n, padded));
    let mut estimates = vec![[f64::NAN; 2]; genotypes.n_variants()];
    let tasks = estimates.par_chunks_mut(TASK).enumerate();
    tasks.try_for_each(|(task, estimates)| {
        let part = genotypes.slice(task * TASK..task * TASK + estimates.len());
        let (mut rows, mut quick, mut exact) = (Rows::new(&part), start(&single), None);
        vectorized!(genotypes.backend(), |simd| {
            for (at, estimate) in estimates.iter_mut().enumerate() {
                stop.check()?;
                let dosages = rows.dosages(at)?;
                quick.load(dosages);
                let Some(mean) = quick.mean() else { continue };
                let mut found = quick.newton::<false>(simd, mean);
                if found.is_none() {
                    let exact = exact.get_or_insert_with(|| start(&double));
                    exact.load(dosages);
                    found = exact.newton::<true>(simd, mean);
                }
                *estimate = found.unwrap_or([f64::NAN; 2]);
            }
            Ok(())
        })
    })?;
    Ok(estimates.into_flattened())
}

fn start<T: Real>([y, covariates, predictor]: &[Vec<T>; 3]) -> Fit<'_, T> {
    Fit::new(
        Null {
            covariates,
            predictor,
        },
        y,
    )
}
