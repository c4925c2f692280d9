//! The saddlepoint correction of a logistic score test.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::scan::dot;
use crate::simd::{Backend, Real};

/// The normal deviate with the same upper tail as Σg(y − risk) has beyond `score` > 0, where each y
/// is an independent Bernoulli draw (Barndorff-Nielsen's form). Infinite if no y gives such a score.
#[inline(always)]
fn upper_deviate(g: &[f64], risk: &[f64], score: f64) -> f64 {
    let (mean, n) = (dot(g, risk), g.len());
    let reach = g.iter().map(|g| g.max(0.0)).sum::<f64>();
    if score + mean >= reach * (1.0 - 1e-9) {
        return f64::INFINITY;
    }
    let (mut tilted, mut spread, risk) = (vec![0.0; n], vec![0.0; n], &risk[..n]);
    let (mut t, mut below, mut above, mut variance) = (0.0, 0.0, f64::INFINITY, 0.0);
    for _ in 0..100 {
        for i in 0..n {
            tilted[i] = risk[i] / (risk[i] + (1.0 - risk[i]) * (-t * g[i]).quick_exp());
            spread[i] = g[i] * tilted[i] * (1.0 - tilted[i]);
        }
        let excess = dot(g, &tilted) - mean - score;
        variance = dot(g, &spread);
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
        tilted[i] = likely + (1.0 - likely) * (-t * g[i].abs()).quick_exp();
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
                |_| upper_deviate(g, risk, score.abs()),
            )
        }))
    };
    let deviates: Result<Vec<_>> = rows.par_chunks(risk.len()).zip(scores).map(tails).collect();
    Ok(deviates?.into_flattened())
}
