//! Gibbs sampling of a block of neighbouring variants, from their scores and correlations alone.
//!
//! Everything is in standard errors. A variant's `score` is its z against the residual, so its z
//! given all the other effects is `score + effect`. An effect is zero, or normal with the variance
//! of one of the prior's components.

use fastrand::Rng;

use crate::single::exp;

/// The normal components of the prior.
pub const COMPONENTS: usize = 5;
/// Variants whose probabilities are worked out together. Most stay at zero, and cost no more.
pub(super) const CHUNK: usize = 16;
pub(super) type Chunk = [f32; CHUNK];

/// The correlations among a block's variants.
pub(super) trait Correlations {
    /// Those of one variant with each, padded with zeros to whole chunks.
    fn row(&mut self, variant: usize) -> &[Chunk];
}

/// For each component, the prior odds that a variant's effect is of it, and its variance.
#[derive(Clone, Copy)]
pub struct Mixture {
    pub odds: [f32; COMPONENTS],
    /// In rising order.
    pub variances: [f32; COMPONENTS],
}

/// What a variant's z must be weighed by: the posterior odds of a component are
/// `weight` × exp(`shrink` z² / 2), and its effect then has mean `shrink` z and variance `shrink`.
#[derive(Clone, Copy, Default)]
struct Prior {
    weight: [Chunk; COMPONENTS],
    shrink: [Chunk; COMPONENTS],
}

impl Prior {
    /// The probability of each component.
    #[inline(always)]
    fn given(&self, z: &Chunk) -> [Chunk; COMPONENTS] {
        let mut odds = [[0.0; CHUNK]; COMPONENTS];
        for lane in 0..CHUNK {
            let half = 0.5 * z[lane] * z[lane];
            let most = half * self.shrink[COMPONENTS - 1][lane];
            // The floor keeps every product below clear of the slow subnormal numbers.
            let mut total = exp((-most).max(-40.0));
            for k in 0..COMPONENTS {
                let power = (half * self.shrink[k][lane] - most).max(-40.0);
                odds[k][lane] = self.weight[k][lane] * exp(power);
                total += odds[k][lane];
            }
            let inverse = 1.0 / total;
            for odds in &mut odds {
                odds[lane] *= inverse;
            }
        }
        odds
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub score: Vec<Chunk>,
    pub effect: Vec<Chunk>,
    pub component: Vec<[u8; CHUNK]>,
    /// From the last sweep: each effect's conditional mean, and the part of it that the
    /// components above the first give.
    pub means: Vec<[Chunk; 2]>,
    prior: Vec<Prior>,
    odds: Vec<Chunk>,
}

/// A standard normal number, by Marsaglia's polar method.
fn normal(rng: &mut Rng) -> f32 {
    loop {
        let (a, b) = (2.0 * rng.f32() - 1.0, 2.0 * rng.f32() - 1.0);
        let radius = a * a + b * b;
        if radius > 0.0 && radius < 1.0 {
            return a * (-2.0 * radius.ln() / radius).sqrt();
        }
    }
}

/// The item in which a running sum of `weights` passes `left`, which becomes what is left inside
/// that item. Where rounding falls short, it is the last item of any weight.
#[inline(always)]
fn pick(weights: impl Iterator<Item = f32>, left: &mut f32) -> usize {
    let mut chosen = 0;
    for (item, weight) in weights.enumerate().filter(|(_, weight)| *weight > 0.0) {
        chosen = item;
        if *left < weight {
            break;
        }
        *left -= weight;
    }
    chosen
}

#[inline(always)]
fn sum(chunk: &Chunk) -> f32 {
    chunk.iter().fold(0.0, |sum, &x| sum.algebraic_add(x))
}

impl Block {
    /// Makes room for a block whose scores and effects are all zero. `inclusion` multiplies each
    /// variant's prior odds, and `spread` its prior variances.
    #[inline(always)]
    pub fn begin(&mut self, mixture: &Mixture, inclusion: &[f32], spread: &[f32]) {
        let chunks = inclusion.len().div_ceil(CHUNK);
        for values in [&mut self.score, &mut self.effect, &mut self.odds] {
            values.clear();
            values.resize(chunks, [0.0; CHUNK]);
        }
        self.component.resize(chunks, [0; CHUNK]);
        self.means.resize(chunks, Default::default());
        self.prior.resize(chunks, Prior::default());
        // Until a lift needs them, two of the arrays hold these, padded with zeros.
        self.odds.as_flattened_mut()[..spread.len()].copy_from_slice(spread);
        self.score.as_flattened_mut()[..inclusion.len()].copy_from_slice(inclusion);
        for ((prior, spread), inclusion) in self.prior.iter_mut().zip(&self.odds).zip(&self.score) {
            for k in 0..COMPONENTS {
                for lane in 0..CHUNK {
                    let variance = mixture.variances[k] * spread[lane];
                    let kept = 1.0 / (1.0 + variance);
                    prior.shrink[k][lane] = variance * kept;
                    prior.weight[k][lane] = mixture.odds[k] * inclusion[lane] * kept.sqrt();
                }
            }
        }
        self.score.fill([0.0; CHUNK]);
    }

    #[inline(always)]
    fn set(&mut self, variant: usize, effect: f32, correlations: &mut impl Correlations) {
        let old = std::mem::replace(&mut self.effect.as_flattened_mut()[variant], effect);
        for (score, row) in self.score.iter_mut().zip(correlations.row(variant)) {
            for lane in 0..CHUNK {
                score[lane] += (old - effect) * row[lane];
            }
        }
    }

    /// Draws the effect of a variant from component `k`.
    #[inline(always)]
    fn draw(&mut self, variant: usize, k: usize, among: &mut impl Correlations, rng: &mut Rng) {
        let (chunk, lane) = (variant / CHUNK, variant % CHUNK);
        let shrink = self.prior[chunk].shrink[k][lane];
        let z = self.score[chunk][lane] + self.effect[chunk][lane];
        self.component[chunk][lane] = k as u8;
        self.set(variant, shrink * z + shrink.sqrt() * normal(rng), among);
    }

    /// Draws each effect in turn. Returns the expected number of effects in each component.
    #[inline(always)]
    pub fn sweep(&mut self, among: &mut impl Correlations, rng: &mut Rng) -> [f32; COMPONENTS] {
        let mut expected = [[0.0; CHUNK]; COMPONENTS];
        for chunk in 0..self.score.len() {
            let (mut chance, mut z) = ([0.0; CHUNK], [0.0; CHUNK]);
            for pair in chance.as_chunks_mut::<2>().0 {
                let bits = rng.u64(..);
                *pair = [bits as u32, (bits >> 32) as u32].map(|half| (half >> 8) as f32);
            }
            chance = chance.map(|bits| (bits + 0.5) / (1 << 24) as f32);
            // Each variant keeps the z that it had at its turn.
            let mut from = 0;
            let probability = loop {
                let (score, effect) = (self.score[chunk], self.effect[chunk]);
                for lane in 0..CHUNK {
                    let now = score[lane] + effect[lane];
                    z[lane] = if lane as u32 >= from { now } else { z[lane] };
                }
                let probability = self.prior[chunk].given(&z);
                let mut moves = 0u32;
                for lane in 0..CHUNK {
                    let total = probability.iter().fold(0.0, |sum, p| sum + p[lane]);
                    moves |= u32::from((chance[lane] < total) | (effect[lane] != 0.0)) << lane;
                }
                if moves >> from == 0 {
                    break probability;
                }
                from += (moves >> from).trailing_zeros() + 1;
                let lane = from as usize - 1;
                let choices = probability.iter().map(|p| p[lane]).chain([1.0]);
                match pick(choices, &mut chance[lane]) {
                    COMPONENTS => self.set(chunk * CHUNK + lane, 0.0, among),
                    k => self.draw(chunk * CHUNK + lane, k, among, rng),
                }
            };
            let shrink = &self.prior[chunk].shrink;
            for lane in 0..CHUNK {
                let large = (1..COMPONENTS)
                    .fold(0.0, |sum, k| sum + probability[k][lane] * shrink[k][lane]);
                let all = large + probability[0][lane] * shrink[0][lane];
                self.means[chunk][0][lane] = all * z[lane];
                self.means[chunk][1][lane] = large * z[lane];
                for k in 0..COMPONENTS {
                    expected[k][lane] += probability[k][lane];
                }
            }
        }
        expected.map(|chunk| sum(&chunk))
    }

    /// Lifts each effect of component `least` or above, and puts it down on any free variant of the
    /// block by its conditional probability. A sweep alone leaves an effect on the first proxy it met.
    #[inline(always)]
    pub fn lift(&mut self, least: u8, among: &mut impl Correlations, rng: &mut Rng) {
        let held = self
            .effect
            .as_flattened()
            .iter()
            .zip(self.component.as_flattened());
        let mut lifted: Vec<usize> = (0..)
            .zip(held)
            .filter_map(|(variant, (&effect, &k))| (effect != 0.0 && k >= least).then_some(variant))
            .collect();
        // An order that followed the effects' places would favour some arrangements over others.
        rng.shuffle(&mut lifted);
        for variant in lifted {
            let k = usize::from(self.component.as_flattened()[variant]);
            self.set(variant, 0.0, among);
            let mut highest = [0.0f32; CHUNK];
            for (chunk, (power, prior)) in self.odds.iter_mut().zip(&self.prior).enumerate() {
                let (score, effect) = (self.score[chunk], self.effect[chunk]);
                for lane in 0..CHUNK {
                    let free = (effect[lane] == 0.0) & (prior.weight[k][lane] > 0.0);
                    let own = 0.5 * prior.shrink[k][lane] * score[lane] * score[lane];
                    power[lane] = if free { own } else { -1.0 };
                    highest[lane] = highest[lane].max(power[lane]);
                }
            }
            let (most, mut total) = (highest.into_iter().fold(0.0, f32::max), [0.0; CHUNK]);
            for (odds, prior) in self.odds.iter_mut().zip(&self.prior) {
                for lane in 0..CHUNK {
                    let own = prior.weight[k][lane] * exp((odds[lane] - most).max(-40.0));
                    odds[lane] = if odds[lane] < 0.0 { 0.0 } else { own };
                    total[lane] += odds[lane];
                }
            }
            let mut left = rng.f32() * sum(&total);
            let chunk = pick(self.odds.iter().map(sum), &mut left);
            let lane = pick(self.odds[chunk].into_iter(), &mut left);
            self.draw(chunk * CHUNK + lane, k, among, rng);
        }
    }
}
