//! Single-variant logistic regression, and the saddlepoint correction of its score test.

use rayon::prelude::*;

use crate::counts;
use crate::error::{Result, Stop, require};
use crate::lanes::Floats;
use crate::rows::decode;
use crate::simd::{Backend, Isa};
use crate::store::Genotypes;

const MAX_STEPS: usize = 25;
/// Samples at a time, so that a dozen columns of them stay in the cache.
const STRETCH: usize = 512;

/// eˣ to about 1e-14, in arithmetic that vectorises.
#[inline(always)]
fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves it, biased, in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64 + 1023.0;
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * std::f64::consts::LOG2_E + SHIFT;
    let rest = x - (shifted - SHIFT) * std::f64::consts::LN_2;
    let mut series = 1.0;
    for term in (1..12).rev() {
        series = 1.0 + series * (rest * (1.0 / f64::from(term)));
    }
    series * f64::from_bits(shifted.to_bits() << 52)
}

/// Σab in 32 running sums, which vectorises and keeps the multipliers busy.
#[inline(always)]
fn dot(isa: Isa, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut sums = [Floats::splat(isa, 0.0); 4];
    for (a, b) in a.iter().zip(b) {
        for (part, sum) in sums.iter_mut().enumerate() {
            *sum = *sum + Floats(isa, a.as_chunks().0[part]) * Floats(isa, b.as_chunks().0[part]);
        }
    }
    let ((a, a_rest), (b, b_rest)) = (a_rest.as_chunks::<8>(), b_rest.as_chunks::<8>());
    for (a, b) in a.iter().zip(b) {
        sums[0] = sums[0] + Floats(isa, *a) * Floats(isa, *b);
    }
    let s = ((sums[0] + sums[1]) + (sums[2] + sums[3])).1;
    let whole = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    a_rest
        .iter()
        .zip(b_rest)
        .fold(whole, |sum, (a, b)| sum + a * b)
}

/// Solves H·x = b in place by Cholesky, for the lower triangle of H. Returns the last pivot, whose
/// inverse is the last diagonal entry of H⁻¹, or nothing if H is singular.
fn solve(h: &mut [f64], b: &mut [f64]) -> Option<f64> {
    let q = b.len();
    for i in 0..q {
        for j in 0..=i {
            let rest = h[i * q + j] - (0..j).map(|k| h[i * q + k] * h[j * q + k]).sum::<f64>();
            if j < i {
                h[i * q + j] = rest / h[j * q + j];
            } else if rest > 1e-10 * h[i * q + i] {
                h[i * q + i] = rest.sqrt();
            } else if i + 1 < q {
                // A covariate that is redundant among the called samples keeps its coefficient.
                h[i * q + i] = f64::INFINITY;
            } else {
                return None;
            }
        }
        b[i] = (b[i] - (0..i).map(|k| h[i * q + k] * b[k]).sum::<f64>()) / h[i * q + i];
    }
    for i in (0..q).rev() {
        b[i] = (b[i] - (i + 1..q).map(|k| h[k * q + i] * b[k]).sum::<f64>()) / h[i * q + i];
    }
    Some(h[q * q - 1].powi(2))
}

/// The numbers that [`fit`] needs for stretches of `n` samples, and `q` columns.
const fn workspace(n: usize, q: usize) -> usize {
    3 * n + q * (q + 2)
}

/// Newton's method for one variant, from the linear predictor `eta` of the covariates alone.
/// Each sample counts `called` times, and `space` is zeros. The first step takes the covariates' rows
/// of its Hessian from `shared`, if there are any.
#[inline(always)]
fn fit(
    isa: Isa,
    columns: &[&[f64]],
    called: &[f64],
    y: &[f64],
    shared: &[f64],
    eta: &mut [f64],
    space: &mut [f64],
) -> Option<[f64; 2]> {
    let (n, q) = (y.len(), columns.len());
    let (hessian, space) = space.split_at_mut(q * q);
    let (step, space) = space.split_at_mut(q);
    let (gradient, space) = space.split_at_mut(q);
    let mut beta = 0.0;
    for number in 0..MAX_STEPS {
        let given = if number == 0 { shared.len() } else { 0 };
        hessian.fill(0.0);
        hessian[..given].copy_from_slice(&shared[..given]);
        gradient.fill(0.0);
        for start in (0..n).step_by(STRETCH) {
            let m = STRETCH.min(n - start);
            let (eta, called, y) = (
                &mut eta[start..][..m],
                &called[start..][..m],
                &y[start..][..m],
            );
            let (weight, space) = space.split_at_mut(m);
            let (residual, weighted) = space[..2 * m].split_at_mut(m);
            for (column, step) in columns.iter().zip(&*step) {
                for (eta, x) in eta.iter_mut().zip(&column[start..]) {
                    *eta += step * x;
                }
            }
            for i in 0..m {
                let risk = 1.0 / (1.0 + exp(-eta[i]));
                weight[i] = called[i] * risk * (1.0 - risk);
                residual[i] = called[i] * (y[i] - risk);
            }
            for (j, column) in columns.iter().enumerate() {
                let column = &column[start..][..m];
                gradient[j] += dot(isa, column, residual);
                if j * q < given {
                    continue;
                }
                for ((weighted, weight), x) in weighted.iter_mut().zip(&*weight).zip(column) {
                    *weighted = weight * x;
                }
                for k in 0..=j {
                    hessian[j * q + k] += dot(isa, weighted, &columns[k][start..][..m]);
                }
            }
        }
        step.copy_from_slice(gradient);
        let precision = solve(hessian, step)?;
        // The last step is still taken, so the estimate is off by the square of so small a step.
        if dot(isa, gradient, step) < 1e-5 && step[q - 1].abs() < 1e-4 {
            return Some([beta + step[q - 1], precision.sqrt().recip()]);
        }
        // Full steps overshoot where cases are few and the effect is large.
        let damping = (2.0 / step[q - 1].abs()).min(1.0);
        step.iter_mut().for_each(|step| *step *= damping);
        beta += step[q - 1];
    }
    None
}

/// [`scan`] with an intercept alone, where the samples of one genotype are one weighted sample.
fn scan_tables(genotypes: &Genotypes, y: &[f64], intercept: f64, stop: &Stop) -> Result<Vec<f64>> {
    let cases: Vec<bool> = y.iter().map(|&status| status == 1.0).collect();
    let everyone = counts::by_variant(genotypes, stop)?;
    let cases = counts::by_variant(&genotypes.take_samples(&cases)?, stop)?;
    let estimate = |(everyone, cases): (&[u32], &[u32])| {
        let sizes = [0, 1, 2].map(|copies| f64::from(everyone[copies]));
        let shares = [0, 1, 2].map(|copies| f64::from(cases[copies]) / sizes[copies].max(1.0));
        let columns: [&[f64]; 2] = [&[1.0; 3], &[0.0, 1.0, 2.0]];
        let (eta, space) = (&mut [intercept; 3], &mut [0.0; workspace(3, 2)]);
        fit(Isa::Scalar, &columns, &sizes, &shares, &[], eta, space).unwrap_or([f64::NAN; 2])
    };
    let tables = everyone.par_chunks(4).zip(cases.par_chunks(4));
    Ok(tables.map(estimate).collect::<Vec<_>>().into_flattened())
}

/// For each variant, the log odds ratio of a copy of A1 and its standard error, over the samples
/// called there. Both are NaN where no finite estimate exists.
///
/// `covariates` has one row for each covariate, the intercept among them, and `null_predictor` is
/// the linear predictor of their fit to `y`.
pub fn scan(
    genotypes: &Genotypes,
    y: &[f64],
    covariates: &[f64],
    null_predictor: &[f64],
    stop: &Stop,
) -> Result<Vec<f64>> {
    let n = genotypes.n_samples();
    require(
        y.len() == n && null_predictor.len() == n && covariates.len().is_multiple_of(n),
        "the status and the covariates need one entry for each sample",
    )?;
    let constant = |values: &[f64]| values.iter().all(|&value| value == values[0]);
    if covariates.len() == n && constant(covariates) && constant(null_predictor) {
        return scan_tables(genotypes, y, null_predictor[0], stop);
    }
    // Before its first step, every variant with no missing call has these rows in its Hessian.
    let weights: Vec<f64> = null_predictor
        .iter()
        .map(|&eta| 0.5 / (1.0 + eta.cosh()))
        .collect();
    let mut shared = Vec::new();
    for column in covariates.chunks_exact(n) {
        let weighted: Vec<f64> = column.iter().zip(&weights).map(|(x, w)| x * w).collect();
        let products = covariates
            .chunks_exact(n)
            .map(|other| dot(Isa::Scalar, &weighted, other));
        shared.extend(products.chain([0.0]));
    }
    genotypes.map_rows(
        2,
        stop,
        #[inline(always)]
        |_, row, output| {
            let (mut copies, mut called) = (vec![0.0; n], vec![0.0; n]);
            decode(row, [2.0, 0.0, 1.0, 0.0], &mut copies);
            decode(row, [1.0, 0.0, 1.0, 1.0], &mut called);
            let columns: Vec<_> = covariates.chunks_exact(n).chain([&copies[..]]).collect();
            let shared = if called.contains(&0.0) {
                &[]
            } else {
                &shared[..]
            };
            let mut space = vec![0.0; workspace(STRETCH, columns.len())];
            let estimate = genotypes.backend().run(
                #[inline(always)]
                |isa| {
                    fit(
                        isa,
                        &columns,
                        &called,
                        y,
                        shared,
                        &mut null_predictor.to_vec(),
                        &mut space,
                    )
                },
            );
            output.copy_from_slice(&estimate.unwrap_or([f64::NAN; 2]));
        },
    )
}

/// The normal deviate with the same upper tail as Σg(y − risk) has beyond `score` > 0, where each y
/// is an independent Bernoulli draw (Barndorff-Nielsen's form). Infinite if no y gives such a score.
#[inline(always)]
fn upper_deviate(isa: Isa, g: &[f64], risk: &[f64], score: f64) -> f64 {
    let (mean, n) = (dot(isa, g, risk), g.len());
    let reach = g.iter().map(|g| g.max(0.0)).sum::<f64>();
    if score + mean >= reach * (1.0 - 1e-9) {
        return f64::INFINITY;
    }
    let (mut tilted, mut spread, risk) = (vec![0.0; n], vec![0.0; n], &risk[..n]);
    let (mut t, mut below, mut above, mut variance) = (0.0, 0.0, f64::INFINITY, 0.0);
    for _ in 0..100 {
        for i in 0..n {
            tilted[i] = risk[i] / (risk[i] + (1.0 - risk[i]) * exp(-t * g[i]));
            spread[i] = g[i] * tilted[i] * (1.0 - tilted[i]);
        }
        let excess = dot(isa, g, &tilted) - mean - score;
        variance = dot(isa, g, &spread);
        if excess * excess < 1e-12 * variance {
            break;
        }
        *(if excess < 0.0 { &mut below } else { &mut above }) = t;
        t -= excess / variance;
        if !(below < t && t < above) {
            t = 0.5 * (below + above.min(4.0 * below + 1.0));
        }
    }
    // The cumulant is Σ ln(1 − risk + risk·e^(tg)), written so that nothing overflows.
    let mut logs = 0.0;
    for i in 0..n {
        let likely = if g[i] > 0.0 { risk[i] } else { 1.0 - risk[i] };
        tilted[i] = likely + (1.0 - likely) * exp(-t * g[i].abs());
    }
    // A logarithm costs far more than a product, and eight risks cannot underflow.
    for factors in tilted.chunks(8) {
        logs += factors.iter().product::<f64>().ln();
    }
    let cumulant = logs + t * (reach - mean);
    let w = (2.0 * (t * score - cumulant)).sqrt();
    w + (t * variance.sqrt() / w).ln() / w
}

/// For each row g of `rows`, the normal deviates that match the two tails of its score beyond
/// ±`scores`, the upper first.
pub fn saddlepoint(rows: &[f64], risk: &[f64], scores: &[f64], stop: &Stop) -> Result<Vec<f64>> {
    require(
        !risk.is_empty() && rows.len() == risk.len() * scores.len(),
        "each score needs a row with one entry for each sample",
    )?;
    let backend = Backend::best();
    let tails = |(g, score): (&[f64], &f64)| {
        stop.check()?;
        let negated: Vec<f64> = g.iter().map(|g| -g).collect();
        Ok([g, &negated].map(|g| {
            backend.run(
                #[inline(always)]
                |isa| upper_deviate(isa, g, risk, score.abs()),
            )
        }))
    };
    let deviates: Result<Vec<_>> = rows.par_chunks(risk.len()).zip(scores).map(tails).collect();
    Ok(deviates?.into_flattened())
}
