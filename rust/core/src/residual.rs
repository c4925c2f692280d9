//! What a regression on genotypes leaves over, and the two products that a sampler needs of it.
//!
//! Both take `rows`, which is `means.len()` rows of [`Genotypes::row_words`](crate::Genotypes::row_words)
//! words as [`Rows::get`](crate::rows::Rows::get) gives them. Both run on the calling thread.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::simd::{Backend, Simd, add_rows, each, vectorized};

/// One copy of an allele as a byte, the most that `dot_bytes` allows. A missing call is the nearest
/// byte to the mean, and so at most 1/32 of a copy from it.
const COPY: u8 = 16;
/// Up to this many root mean squares, one byte a person is off by under 0.014 of a standard error.
const FAR: f32 = 6.0;
/// Bytes of a row at a time, so that their people's bytes of four columns stay in the first-level cache.
const STRETCH: usize = 1536;

/// 256 people's weighted values as signed bytes. Byte `b` of quarter `q` is person `4b + q`, whose
/// code is in byte `b` of a row.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Quarters([[u8; 64]; 4]);

/// Weighted values, rounded to multiples of `step`.
#[derive(Clone, Default)]
struct Limb {
    blocks: Vec<Quarters>,
    step: f32,
    total: i64,
}

impl Limb {
    /// Rounds `values` × `weights` less their multiples of `coarse`, unless that is zero.
    #[inline(always)]
    fn fill(&mut self, values: &[f32], weights: &[f32], coarse: f32, step: f32) {
        // Adding this rounds to a whole number, and leaves it in the low bits.
        const SHIFT: f32 = (3 << 22) as f32;
        let (values, weights) = (values.as_chunks::<256>().0, weights.as_chunks::<256>().0);
        self.blocks.resize(values.len(), Quarters([[0; 64]; 4]));
        (self.step, self.total) = (step, 0);
        let (per_coarse, per_step) = (coarse.recip(), step.recip());
        for ((block, values), weights) in self.blocks.iter_mut().zip(values).zip(weights) {
            let (mut fours, mut total) = ([0u32; 64], 0);
            let bytes: &mut [u8] = cast_slice_mut(&mut fours);
            for ((byte, value), weight) in bytes.iter_mut().zip(values).zip(weights) {
                let mut x = value * weight;
                if coarse > 0.0 {
                    x -= (x * per_coarse + SHIFT - SHIFT) * coarse;
                }
                let bits = (x * per_step + SHIFT).to_bits();
                *byte = bits as u8;
                total = bits.wrapping_sub(SHIFT.to_bits()).wrapping_add(total);
            }
            for (quarter, bytes) in block.0.iter_mut().enumerate() {
                for (byte, four) in bytes.iter_mut().zip(&fours) {
                    *byte = (four >> (8 * quarter)) as u8;
                }
            }
            self.total += i64::from(total as i32);
        }
    }
}

/// A value and a weight for each person.
#[derive(Clone)]
pub struct Residual {
    n: usize,
    n_weighted: usize,
    /// Both padded with zeros to whole [`Quarters`].
    values: Vec<f32>,
    weights: Vec<f32>,
    /// The second holds what the first rounds off, and serves only where some values are far out.
    limbs: [Limb; 2],
}

impl Residual {
    /// Panics unless there is one weight for each value.
    pub fn new(values: &[f32], weights: &[f32]) -> Self {
        assert_eq!(values.len(), weights.len());
        let padding = vec![0.0; values.len().next_multiple_of(256) - values.len()];
        Self {
            n: values.len(),
            n_weighted: weights.iter().filter(|&&weight| weight != 0.0).count(),
            values: [values, &padding].concat(),
            weights: [weights, &padding].concat(),
            limbs: Default::default(),
        }
    }

    pub fn values(&self) -> &[f32] {
        &self.values[..self.n]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values[..self.n]
    }

    /// Limbs that add up to the weighted values.
    #[inline(always)]
    fn rounded(&mut self) -> &[Limb] {
        let (mut largest, mut squares) = (0, 0f32);
        for (value, weight) in self.values.iter().zip(&self.weights) {
            let x = value * weight;
            largest = x.abs().to_bits().max(largest);
            squares = squares.algebraic_add(x * x);
        }
        let largest = f32::from_bits(largest);
        let step = largest.clamp(1e-30, f32::MAX) / 127.0;
        self.limbs[0].fill(&self.values, &self.weights, 0.0, step);
        if largest * largest * self.n_weighted as f32 <= FAR * FAR * squares {
            return &self.limbs[..1];
        }
        self.limbs[1].fill(&self.values, &self.weights, step, step / 253.0);
        &self.limbs
    }

    fn row_words(&self, rows: &[u64], means: &[f32]) -> usize {
        let words = self.n.div_ceil(64) * 2;
        assert_eq!(rows.len(), means.len() * words);
        words
    }
}

/// Sets `out[c * means.len() + j]` to Σ (copies − `means[j]`) × weight × value over the people called
/// at row `j`, for residual `c`, to about 0.01 of its null standard error.
///
/// No column's result depends on another column. Panics if the shapes disagree.
pub fn correlate(
    backend: Backend,
    rows: &[u64],
    means: &[f32],
    residuals: &mut [&mut Residual],
    out: &mut [f32],
) {
    assert_eq!(out.len(), residuals.len() * means.len());
    out.fill(0.0);
    if rows.is_empty() {
        return;
    }
    let (mut limbs, mut columns) = (Vec::new(), Vec::new());
    for (column, residual) in residuals.iter_mut().enumerate() {
        residual.row_words(rows, means);
        limbs.extend(backend.run(
            #[inline(always)]
            |_| residual.rounded(),
        ));
        columns.resize(limbs.len(), column);
    }
    let block = Block {
        bytes: cast_slice(rows),
        row_bytes: size_of_val(rows) / means.len(),
        tables: means.iter().map(|&mean| tables(mean)).collect(),
    };
    let mut sums = vec![0; limbs.len() * means.len()];
    vectorized!(backend, |simd| block.multiply(simd, &limbs, &mut sums));
    for ((limb, column), sums) in limbs.iter().zip(columns).zip(sums.chunks(means.len())) {
        for ((out, &sum), &mean) in out[column * means.len()..].iter_mut().zip(sums).zip(means) {
            // Centring by the total of the rounded values keeps their mean error out.
            let centred = sum as f64 / f64::from(COPY) - f64::from(mean) * limb.total as f64;
            *out += centred as f32 * limb.step;
        }
    }
}

/// The byte of the first and of the second code of each nibble.
fn tables(mean: f32) -> [[u8; 16]; 2] {
    let missing = (mean.clamp(0.0, 2.0) * f32::from(COPY) + 0.5) as u8;
    let bytes = [2 * COPY, missing, COPY, 0];
    [each(|at| bytes[at % 4]), each(|at| bytes[at / 4])]
}

struct Block<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    tables: Vec<[[u8; 16]; 2]>,
}

impl Block<'_> {
    /// Adds the products of limbs × rows to `sums`.
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, limbs: &[&Limb], sums: &mut [i64]) {
        for start in (0..self.row_bytes).step_by(STRETCH) {
            for (limbs, sums) in limbs.chunks(4).zip(sums.chunks_mut(4 * self.tables.len())) {
                match (limbs.len(), S::REGISTERS) {
                    (1, 32) => self.add::<S, 6, 1>(simd, start, limbs, sums),
                    (2, 32) => self.add::<S, 4, 2>(simd, start, limbs, sums),
                    (3, 32) => self.add::<S, 4, 3>(simd, start, limbs, sums),
                    (_, 32) => self.add::<S, 3, 4>(simd, start, limbs, sums),
                    (1, _) => self.add::<S, 2, 1>(simd, start, limbs, sums),
                    (2, _) => self.add::<S, 1, 2>(simd, start, limbs, sums),
                    (3, _) => self.add::<S, 1, 3>(simd, start, limbs, sums),
                    _ => self.add::<S, 1, 4>(simd, start, limbs, sums),
                }
            }
        }
    }

    /// One stretch of every row, `R` rows at a time, against `C` limbs.
    #[inline(always)]
    fn add<S: Simd, const R: usize, const C: usize>(
        &self,
        simd: S,
        start: usize,
        limbs: &[&Limb],
        sums: &mut [i64],
    ) {
        let count = self.tables.len();
        let steps = STRETCH.min(self.row_bytes - start).div_ceil(64);
        let blocks: [_; C] = each(|c| &limbs[c].blocks[start / 64..][..steps]);
        // A row may run on into the next, where the limbs are zero. The last ones are copied.
        let mut last = [[0; STRETCH]; R];
        for first in (0..count).step_by(R) {
            let row = |r: usize| (first + r).min(count - 1);
            let mut rows: [&[[u8; 64]]; R] = [&[]; R];
            for (r, copy) in last.iter_mut().enumerate() {
                let mut bytes = &self.bytes[row(r) * self.row_bytes + start..];
                if bytes.len() < steps * 64 {
                    copy[..bytes.len()].copy_from_slice(bytes);
                    bytes = copy;
                }
                rows[r] = &bytes.as_chunks().0[..steps];
            }
            let mut tables = [[simd.zero(); 2]; R];
            for (r, tables) in tables.iter_mut().enumerate() {
                let [low, high] = self.tables[row(r)];
                *tables = [simd.splat(low), simd.splat(high)];
            }
            let mut totals = [[simd.zero(); C]; R];
            for step in 0..steps {
                for at in (0..64 / S::BYTES).map(|part| part * S::BYTES) {
                    for r in 0..R {
                        let x = unpack(simd, simd.load(&rows[r][step][at..]), tables[r]);
                        for c in 0..C {
                            let quarters = &blocks[c][step].0;
                            let a = each(|quarter| simd.load(&quarters[quarter][at..]));
                            totals[r][c] = simd.dot_bytes(totals[r][c], x, a);
                        }
                    }
                }
            }
            for (r, totals) in totals.into_iter().enumerate().take(count - first) {
                for (c, total) in totals.into_iter().enumerate() {
                    let total: i32 = simd.lanes::<i32>(&total).iter().sum();
                    sums[c * count + first + r] += i64::from(total);
                }
            }
        }
    }
}

/// The four quarters of a register of codes, as bytes.
#[inline(always)]
fn unpack<S: Simd>(simd: S, codes: S::V, [first, second]: [S::V; 2]) -> [S::V; 4] {
    let nibble = simd.splat(15u8);
    let low = simd.and(codes, nibble);
    let high = simd.and(simd.shift_right(codes, simd.splat(4u32)), nibble);
    [
        simd.pick_bytes(first, low),
        simd.pick_bytes(second, low),
        simd.pick_bytes(first, high),
        simd.pick_bytes(second, high),
    ]
}

/// Takes step × (copies − `means[j]`) off everyone's value, whatever their weight, for each `(j, step)`.
/// A missing call takes nothing off. Panics if the shapes disagree.
pub fn subtract(
    backend: Backend,
    rows: &[u64],
    means: &[f32],
    steps: &[(usize, f32)],
    residual: &mut Residual,
) {
    let words = residual.row_words(rows, means);
    let term = |&(j, step): &(usize, f32)| {
        let change = |copies: f32| step * (means[j] - copies);
        (
            &rows[j * words..][..words],
            [change(2.0), 0.0, change(1.0), change(0.0)],
        )
    };
    let (terms, values): (Vec<_>, _) = (steps.iter().map(term).collect(), &mut residual.values);
    vectorized!(backend, |simd| add_rows(
        simd,
        &terms,
        &mut values[..32 * words]
    ));
}
