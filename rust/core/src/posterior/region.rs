//! The posterior of one region, from its variants' z and their correlations.

use fastrand::Rng;

use super::block::{Block, CHUNK, Chunk, Correlations, Mixture};
use crate::error::{Result, Stop, require};
use crate::simd::Backend;

/// Draws that are thrown away before the first that is kept.
const BURN_IN: usize = 30;

struct Square {
    rows: Vec<Chunk>,
    chunks: usize,
}

impl Correlations for Square {
    #[inline(always)]
    fn row(&mut self, variant: usize) -> &[Chunk] {
        &self.rows[variant * self.chunks..][..self.chunks]
    }
}

/// A region: each variant's z, their correlations row by row, and what multiplies each one's prior variances.
pub struct Region<'a> {
    pub z: &'a [f32],
    pub correlations: &'a [f32],
    pub spread: &'a [f32],
}

impl Region<'_> {
    /// `draws` × variants: effects, in standard errors, from one chain that starts at zero.
    pub fn sample(
        &self,
        mixture: &Mixture,
        draws: usize,
        seed: u64,
        stop: &Stop,
    ) -> Result<Vec<f32>> {
        let size = self.z.len();
        require(
            size > 0 && self.correlations.len() == size * size && self.spread.len() == size,
            "each variant needs a z, a spread and a row of correlations",
        )?;
        let chunks = size.div_ceil(CHUNK);
        let mut among = Square {
            rows: vec![[0.0; CHUNK]; size * chunks],
            chunks,
        };
        for (padded, row) in among
            .rows
            .chunks_mut(chunks)
            .zip(self.correlations.chunks(size))
        {
            padded.as_flattened_mut()[..size].copy_from_slice(row);
        }
        let (mut block, mut rng) = (Block::default(), Rng::with_seed(seed));
        let mut kept = Vec::with_capacity(draws * size);
        Backend::best().run(
            #[inline(always)]
            |_| {
                block.begin(mixture, &vec![1.0; size], self.spread);
                block.score.as_flattened_mut()[..size].copy_from_slice(self.z);
                for draw in 0..BURN_IN + draws {
                    stop.check()?;
                    block.sweep(&mut among, &mut rng);
                    block.lift(0, &mut among, &mut rng);
                    if draw >= BURN_IN {
                        kept.extend_from_slice(&block.effect.as_flattened()[..size]);
                    }
                }
                Ok(kept)
            },
        )
    }
}
