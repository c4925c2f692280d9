//! One Bayesian regression of a trait on all variants, by Gibbs sampling in blocks of neighbours.
//!
//! A block needs Xᵀr once, and its correlations, which come from a band made once for the run. Its
//! sweeps then cost nothing that grows with the people, and r changes only by the effects that moved.
//! Folds, traits and repeats are chains of the same pass. No chain sees another, so neither the
//! threads nor the company change its result.

mod block;
mod region;

use std::ops::Range;

use fastrand::Rng;
use rayon::prelude::*;

use self::block::{Block, CHUNK, Chunk, Correlations};
pub use self::block::{COMPONENTS, Mixture};
pub use self::region::Region;
use crate::error::{Result, Stop, require};
use crate::residual::{Residual, correlate, subtract};
use crate::rows::Rows;
use crate::simd::Backend;
use crate::store::Genotypes;

/// X, samples × variants, each variant with mean 0 and variance 1.
#[derive(Clone, Copy)]
pub enum Design<'a> {
    /// Genotypes, means and scales: (copies − mean) × scale, and zero for a missing call.
    Packed(&'a Genotypes, &'a [f32], &'a [f32]),
    /// Xᵀ itself, row by row.
    Dense(&'a [f32]),
}

/// One chain. Its slices have an entry for each variant, or for each person.
pub struct Chain<'a> {
    pub effects: &'a mut [f32],
    pub components: &'a mut [u8],
    /// Each pass writes here the effects' conditional means, then the part of those that the
    /// components above the first give.
    pub means: &'a mut [f32],
    /// The trait less all that is fitted, for everyone.
    pub residual: &'a mut [f32],
    /// 1 for the people whom the chain learns from, else 0.
    pub weights: &'a [f32],
    /// √(xᵀx) over those people. It must be positive.
    pub norms: &'a [f32],
    /// What multiplies each variant's prior odds; 0 keeps it out.
    pub inclusion: &'a [f32],
    /// Its variances are on the scale of the effects.
    pub mixture: Mixture,
    /// The standard deviation of what no effect explains.
    pub noise: f32,
    pub seed: u64,
}

/// One pass over all variants.
pub struct Pass<'a> {
    pub design: Design<'a>,
    /// Variants × (block − 1): the correlation of each with those before it, nearest first.
    pub band: &'a [f32],
    /// What multiplies each variant's prior variances.
    pub spread: &'a [f32],
    /// How much shorter the first block is, so that the borders differ from pass to pass.
    pub offset: usize,
    pub sweeps: usize,
}

/// A block's correlations, each row put together from the band when it is first needed.
struct Banded<'a> {
    band: &'a [f32],
    width: usize,
    variants: Range<usize>,
    rows: Vec<Chunk>,
    ready: Vec<bool>,
}

impl Correlations for Banded<'_> {
    #[inline(always)]
    fn row(&mut self, variant: usize) -> &[Chunk] {
        let (width, size) = (self.width, self.variants.len());
        let chunks = size.div_ceil(CHUNK);
        let row = &mut self.rows[variant * chunks..][..chunks];
        if !std::mem::replace(&mut self.ready[variant], true) {
            let band = &self.band[(self.variants.start + variant) * width..];
            let (before, rest) = row.as_flattened_mut().split_at_mut(variant);
            before
                .iter_mut()
                .rev()
                .zip(band)
                .for_each(|(r, &known)| *r = known);
            rest[0] = 1.0;
            for distance in 1..size - variant {
                rest[distance] = band[distance * (width + 1) - 1];
            }
            rest[size - variant..].fill(0.0);
        }
        row
    }
}

/// The rows of the block in hand.
struct Loaded<'a> {
    design: Design<'a>,
    cursor: Option<Rows<'a>>,
    words: Vec<u64>,
    variants: Range<usize>,
}

impl Loaded<'_> {
    /// Moves to `variants`, and writes their Xᵀr for each residual in turn.
    fn correlate(
        &mut self,
        variants: Range<usize>,
        residuals: &mut [Residual],
        chains: &[Chain],
        out: &mut [f32],
    ) -> Result<()> {
        self.variants = variants.clone();
        self.words.clear();
        if let Some(cursor) = &mut self.cursor {
            for variant in variants.clone() {
                self.words.extend_from_slice(cursor.get(variant)?);
            }
        }
        match self.design {
            Design::Packed(genotypes, means, scales) => {
                let mut residuals: Vec<_> = residuals.iter_mut().collect();
                correlate(
                    genotypes.backend(),
                    &self.words,
                    &means[variants.clone()],
                    &mut residuals,
                    out,
                );
                for out in out.chunks_mut(variants.len()) {
                    out.iter_mut()
                        .zip(&scales[variants.clone()])
                        .for_each(|(sum, scale)| *sum *= scale);
                }
            }
            Design::Dense(x) => {
                for ((residual, chain), out) in residuals
                    .iter()
                    .zip(chains)
                    .zip(out.chunks_mut(variants.len()))
                {
                    let n = chain.weights.len();
                    for (out, x) in out.iter_mut().zip(x[variants.start * n..].chunks(n)) {
                        let terms = x.iter().zip(residual.values()).zip(chain.weights);
                        *out = terms.fold(0.0, |sum, ((x, r), w)| sum.algebraic_add(x * r * w));
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes each listed row of the block, times its step, from the residual.
    fn subtract(&self, steps: &mut [(usize, f32)], residual: &mut Residual) {
        let first = self.variants.start;
        match self.design {
            Design::Packed(genotypes, means, scales) => {
                steps
                    .iter_mut()
                    .for_each(|(row, step)| *step *= scales[first + *row]);
                subtract(
                    genotypes.backend(),
                    &self.words,
                    &means[self.variants.clone()],
                    steps,
                    residual,
                );
            }
            Design::Dense(x) => {
                let values = residual.values_mut();
                for &mut (row, step) in steps {
                    let x = &x[(first + row) * values.len()..];
                    values.iter_mut().zip(x).for_each(|(r, x)| *r -= step * x);
                }
            }
        }
    }
}

/// What a thread reuses from block to block.
struct Workspace<'a> {
    block: Block,
    among: Banded<'a>,
    spread: Vec<f32>,
    before: Vec<f32>,
    steps: Vec<(usize, f32)>,
}

impl Pass<'_> {
    /// Draws every effect of every chain. Returns each chain's expected number in each component.
    pub fn run(&self, chains: &mut [Chain], stop: &Stop) -> Result<Vec<[f32; COMPONENTS]>> {
        let (p, n) = (
            self.spread.len(),
            chains.first().map_or(0, |chain| chain.weights.len()),
        );
        let design_fits = match self.design {
            Design::Packed(genotypes, means, scales) => {
                [genotypes.n_variants(), means.len(), scales.len()] == [p; 3]
                    && genotypes.n_samples() == n
            }
            Design::Dense(x) => x.len() == n * p,
        };
        let fits = |c: &Chain| {
            [
                c.effects.len(),
                c.components.len(),
                c.norms.len(),
                c.inclusion.len(),
            ] == [p; 4]
                && [c.residual.len(), c.weights.len(), c.means.len()] == [n, n, 2 * p]
                && c.components.iter().fold(0, |most, &k| k.max(most)) < COMPONENTS as u8
        };
        require(
            p > 0
                && n > 0
                && design_fits
                && chains.iter().all(fits)
                && self.band.len().is_multiple_of(p)
                && self.offset <= self.band.len() / p,
            "the chains, the band and the genotypes differ in shape",
        )?;
        let together = chains.len().div_ceil(rayon::current_num_threads());
        let parts = chains
            .par_chunks_mut(together)
            .map(|chains| self.run_together(chains, stop));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    fn run_together(&self, chains: &mut [Chain], stop: &Stop) -> Result<Vec<[f32; COMPONENTS]>> {
        let p = self.spread.len();
        let size = self.band.len() / p + 1;
        let (cursor, backend) = match self.design {
            Design::Packed(genotypes, ..) => (Some(Rows::new(genotypes)), genotypes.backend()),
            Design::Dense(_) => (None, Backend::best()),
        };
        let mut loaded = Loaded {
            design: self.design,
            cursor,
            words: Vec::new(),
            variants: 0..0,
        };
        let rows = vec![[0.0; CHUNK]; size * size.div_ceil(CHUNK)];
        let among = Banded {
            band: self.band,
            width: size - 1,
            variants: 0..0,
            rows,
            ready: vec![false; size],
        };
        let mut space = Workspace {
            block: Block::default(),
            among,
            spread: Vec::new(),
            before: Vec::new(),
            steps: Vec::new(),
        };
        let mut residuals: Vec<_> = chains
            .iter()
            .map(|c| Residual::new(c.residual, c.weights))
            .collect();
        let mut rngs: Vec<_> = chains
            .iter()
            .map(|chain| Rng::with_seed(chain.seed))
            .collect();
        let mut expected = vec![[0.0; COMPONENTS]; chains.len()];
        let mut products = vec![0.0; chains.len() * size];
        for end in (size - self.offset..p + size).step_by(size) {
            stop.check()?;
            let variants = end.saturating_sub(size)..end.min(p);
            let products = &mut products[..chains.len() * variants.len()];
            loaded.correlate(variants.clone(), &mut residuals, chains, products)?;
            space.among.variants = variants.clone();
            space.among.ready.fill(false);
            for (c, products) in products.chunks(variants.len()).enumerate() {
                let counts = backend.run(
                    #[inline(always)]
                    |_| self.update(&mut chains[c], products, &mut space, &mut rngs[c]),
                );
                expected[c]
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(sum, count)| *sum += count);
                loaded.subtract(&mut space.steps, &mut residuals[c]);
            }
        }
        for (chain, residual) in chains.iter_mut().zip(&residuals) {
            chain.residual.copy_from_slice(residual.values());
        }
        Ok(expected)
    }

    /// Samples one block of one chain given its Xᵀr, and lists the effects that moved.
    #[inline(always)]
    fn update(
        &self,
        chain: &mut Chain,
        products: &[f32],
        space: &mut Workspace,
        rng: &mut Rng,
    ) -> [f32; COMPONENTS] {
        let Workspace {
            block,
            among,
            spread,
            before,
            steps,
        } = space;
        let (variants, size, noise) = (among.variants.clone(), products.len(), chain.noise);
        let (norms, effects) = (
            &chain.norms[variants.clone()],
            &mut chain.effects[variants.clone()],
        );
        let components = &mut chain.components[variants.clone()];
        spread.resize(size, 0.0);
        before.resize(size, 0.0);
        for ((own, spread), norm) in spread
            .iter_mut()
            .zip(&self.spread[variants.clone()])
            .zip(norms)
        {
            *own = spread * (norm / noise) * (norm / noise);
        }
        for ((before, effect), norm) in before.iter_mut().zip(&*effects).zip(norms) {
            *before = effect * norm / noise;
        }
        block.begin(&chain.mixture, &chain.inclusion[variants.clone()], spread);
        for ((score, product), norm) in block
            .score
            .as_flattened_mut()
            .iter_mut()
            .zip(products)
            .zip(norms)
        {
            *score = product / (norm * noise);
        }
        block.effect.as_flattened_mut()[..size].copy_from_slice(before);
        block.component.as_flattened_mut()[..size].copy_from_slice(components);

        // The smallest effects come and go by themselves.
        block.lift(1, among, rng);
        let mut expected = [0.0; COMPONENTS];
        for _ in 0..self.sweeps {
            expected = block.sweep(among, rng);
        }

        components.copy_from_slice(&block.component.as_flattened()[..size]);
        steps.clear();
        for (row, (after, before)) in block.effect.as_flattened().iter().zip(&*before).enumerate() {
            if after != before {
                let effect = after * noise / norms[row];
                steps.push((row, effect - std::mem::replace(&mut effects[row], effect)));
            }
        }
        for (part, means) in chain.means.chunks_mut(self.spread.len()).enumerate() {
            let chunks = means[variants.clone()]
                .chunks_mut(CHUNK)
                .zip(norms.chunks(CHUNK));
            for ((means, norms), own) in chunks.zip(&block.means) {
                for ((mean, norm), own) in means.iter_mut().zip(norms).zip(own[part]) {
                    *mean = own * noise / norm;
                }
            }
        }
        expected
    }
}
