//! For a variant that a score test marked out in a binary trait: the saddlepoint tail of its
//! score, and its effect by Firth's penalised fit.
//!
//! Each person is a case with their own risk under the null model. g is the variant less its
//! regression on the covariates, so the covariates need no refit but for the intercept.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::simd::Backend;
use crate::single::{exp, ln};

const MAX_STEPS: usize = 60;
/// People whose terms are summed in single precision.
const STRETCH: usize = 2048;

/// The null model. A person outside the study has a risk of 0.
pub struct Null<'a> {
    pub risk: &'a [f32],
    /// Each status less its risk.
    pub residual: &'a [f32],
    /// Covariates × people.
    pub covariates: &'a [f32],
}

/// What the score test gave: the deviate, and the one-step estimate of the effect.
pub type Test = [f32; 2];

struct Variant<'a> {
    g: &'a [f32],
    risk: &'a [f32],
}

impl Variant<'_> {
    /// The sums over people of `terms(g, risk)`.
    #[inline(always)]
    fn sums<const N: usize>(&self, terms: impl Fn(f32, f32) -> [f32; N]) -> [f64; N] {
        let mut totals = [0.0; N];
        for (g, risk) in self.g.chunks(STRETCH).zip(self.risk.chunks(STRETCH)) {
            let mut sums = [0.0f32; N];
            for (&g, &risk) in g.iter().zip(risk) {
                for (sum, term) in sums.iter_mut().zip(terms(g, risk)) {
                    *sum = sum.algebraic_add(term);
                }
            }
            totals
                .iter_mut()
                .zip(sums)
                .for_each(|(total, sum)| *total += f64::from(sum));
        }
        totals
    }

    /// The normal deviate with the tail that Σg(y − risk) has beyond `score`, in Barndorff-Nielsen's form.
    #[inline(always)]
    fn deviate(&self, score: f64, variance: f64) -> f64 {
        let side = score.signum() as f32;
        let [reach] = self.sums(
            #[inline(always)]
            |g, risk| {
                [if g * side > 0.0 && risk > 0.0 {
                    g * side
                } else {
                    0.0
                } - g * side * risk]
            },
        );
        // An offset can push the score past what any statuses could give.
        let goal = score.abs().min(0.98 * reach);
        let (mut t, mut below, mut above) = (goal / variance, 0.0, f64::INFINITY);
        let mut spread = variance;
        for _ in 0..MAX_STEPS {
            let tilt = t as f32 * side;
            let mean;
            [mean, spread] = self.sums(
                #[inline(always)]
                |g, risk| {
                    let p = tilted(risk, tilt * g);
                    [side * g * (p - risk), g * g * p * (1.0 - p)]
                },
            );
            if (mean - goal).powi(2) < 1e-4 * spread {
                break;
            }
            *(if mean < goal { &mut below } else { &mut above }) = t;
            t -= (mean - goal) / spread;
            if !(below < t && t < above.min(4.0 * below + 4.0)) {
                t = 0.5 * (below + above.min(4.0 * below + 4.0));
            }
        }
        let tilt = t as f32 * side;
        let [cumulant] = self.sums(
            #[inline(always)]
            |g, risk| [ln(1.0 - risk + risk * exp(tilt * g)) - tilt * g * risk],
        );
        let w = (2.0 * (t * goal - cumulant)).sqrt();
        w + (t * spread.sqrt() / w).ln() / w
    }

    /// Firth's estimate and its variance, for statuses whose score is `score`. None if no statuses
    /// with as many cases could give it.
    #[inline(always)]
    fn firth(&self, score: f64, variance: f64) -> Option<[f64; 2]> {
        let [largest] = self.sums(
            #[inline(always)]
            |g, risk| [(g * g) * (g * g) * risk * (1.0 - risk)],
        );
        // A step that moves the log odds of typical carriers by more than this overshoots.
        let most = 1.5 / (largest / variance).sqrt();
        let (mut intercept, mut slope) = (0.0, (score / variance).clamp(-most, most));
        for _ in 0..MAX_STEPS {
            let (a, t) = (intercept as f32, slope as f32);
            let [cases, own, w0, w1, w2, s0, s1, s2, s3] = self.sums(
                #[inline(always)]
                |g, risk| {
                    let p = tilted(risk, a + t * g);
                    let (w, gg) = (p * (1.0 - p), g * g);
                    let skew = w * (0.5 - p);
                    [
                        p - risk,
                        g * (p - risk),
                        w,
                        w * g,
                        w * gg,
                        skew,
                        skew * g,
                        skew * gg,
                        skew * gg * g,
                    ]
                },
            );
            let [aa, at, tt] = [w2, -w1, w0].map(|entry| entry / (w0 * w2 - w1 * w1));
            let pull_a = aa * s0 + 2.0 * at * s1 + tt * s2 - cases;
            let pull_t = aa * s1 + 2.0 * at * s2 + tt * s3 + score - own;
            let (step_a, step_t) = (aa * pull_a + at * pull_t, at * pull_a + tt * pull_t);
            let share = (most / step_t.abs()).min(1.5 / step_a.abs()).min(1.0);
            (intercept, slope) = (intercept + share * step_a, slope + share * step_t);
            if step_a * pull_a + step_t * pull_t < 1e-4 && tt > 0.0 {
                return Some([slope, tt]);
            }
        }
        None
    }
}

/// A risk whose log odds are moved by `shift`.
#[inline(always)]
fn tilted(risk: f32, shift: f32) -> f32 {
    let odds = risk * exp(shift.clamp(-40.0, 40.0));
    odds / (1.0 - risk + odds)
}

impl Null<'_> {
    /// For each row of `rows` (variants × people): the size of the deviate that has its score's
    /// tail, the effect, and that effect's variance over the variance that it has under the null.
    /// `slopes` are the rows' regressions on the covariates. The rows become their residuals.
    pub fn refine(
        &self,
        rows: &mut [f32],
        slopes: &[f32],
        tests: &[Test],
        stop: &Stop,
    ) -> Result<Vec<[f64; 3]>> {
        let n = self.risk.len();
        let k = self.covariates.len() / n.max(1);
        require(
            k > 0
                && [
                    self.residual.len(),
                    self.covariates.len(),
                    rows.len(),
                    slopes.len(),
                ] == [n, k * n, tests.len() * n, tests.len() * k],
            "each test needs a row of genotypes and a slope for each covariate",
        )?;
        let backend = Backend::best();
        let variants = rows.par_chunks_mut(n).zip(slopes.par_chunks(k)).zip(tests);
        let refined = variants.map(|((g, slopes), &test)| {
            stop.check()?;
            Ok(backend.run(
                #[inline(always)]
                |_| self.refine_one(g, slopes, test),
            ))
        });
        refined.collect()
    }

    #[inline(always)]
    fn refine_one(&self, g: &mut [f32], slopes: &[f32], [z, effect]: Test) -> [f64; 3] {
        for (slope, covariate) in slopes.iter().zip(self.covariates.chunks(g.len())) {
            g.iter_mut()
                .zip(covariate)
                .for_each(|(g, x)| *g -= slope * x);
        }
        let variant = Variant { g, risk: self.risk };
        let [variance] = variant.sums(
            #[inline(always)]
            |g, risk| [g * g * risk * (1.0 - risk)],
        );
        let deviate = variant.deviate(f64::from(z) * variance.sqrt(), variance);
        let (mut score, mut fit) = (f64::from(effect) * variance, None);
        for _ in 0..2 {
            fit = variant.firth(score, variance);
            if fit.is_some() {
                break;
            }
            // The statuses' own score always has a finite fit.
            [score] = Variant {
                g,
                risk: self.residual,
            }
            .sums(|g, residual| [g * residual]);
        }
        let [slope, spread] = fit.unwrap_or([f64::NAN; 2]);
        [deviate, slope, spread * variance]
    }
}
