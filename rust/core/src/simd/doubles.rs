//! A register of doubles, with the arithmetic operators.

use std::ops::{Add, Mul, Sub};

use super::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Doubles<S: Simd>(pub S, pub S::V);

impl<S: Simd> Doubles<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat(value))
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        Self(simd, simd.load(values))
    }

    /// From 64-bit lanes of counts.
    #[inline(always)]
    pub fn from_counts(simd: S, counts: S::V) -> Self {
        // A count in the low bits of 2⁵² is that much more, which needs no conversion instruction.
        let offset = Self::splat(simd, (1u64 << 52) as f64);
        Self(simd, simd.xor(counts, offset.1)) - offset
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[f64] {
        self.0.lanes(&self.1)
    }

    /// A bit for each lane in which `self` ≤ `other`.
    #[inline(always)]
    pub fn at_most(self, other: Self) -> u8 {
        self.0.lanes(&self.0.at_most_f64(self.1, other.1))[0]
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $operation:ident) => {
        impl<S: Simd> $name for Doubles<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$operation(self.1, other.1))
            }
        }
    };
}

operator!(Add, add, add_f64);
operator!(Sub, sub, sub_f64);
operator!(Mul, mul, mul_f64);
