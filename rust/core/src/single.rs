//! The exponential and the logarithm in single precision, in arithmetic that vectorises.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// eˣ to about 3e-7, for x held within ±80.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves it, biased, in the low bits.
    const SHIFT: f32 = (3 << 22) as f32 + 127.0;
    let x = x.clamp(-80.0, 80.0);
    let shifted = x * LOG2_E + SHIFT;
    let rest = x - (shifted - SHIFT) * LN_2;
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = rest.algebraic_mul(series).algebraic_add(term);
    }
    series * f32::from_bits(shifted.to_bits() << 23)
}

/// ln x to about 1e-7 of its size, for a positive normal x.
#[inline(always)]
pub(crate) fn ln(x: f32) -> f32 {
    let power = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let rest = f32::from_bits(x.to_bits().wrapping_sub((power << 23) as u32));
    let ratio = (rest - 1.0) / (rest + 1.0);
    let mut series = 2.0 / 9.0;
    for term in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = (ratio * ratio).algebraic_mul(series).algebraic_add(term);
    }
    power as f32 * LN_2 + ratio * series
}

#[test]
fn both_follow_the_standard_library() {
    for x in (-790..790).map(|step| step as f32 / 10.0 + 0.013) {
        assert!((exp(x) / x.exp() - 1.0).abs() < 4e-7 + 1e-7 * x.abs());
        assert!((ln(x.exp()) - x).abs() < 2e-7 * (1.0 + x.abs()));
    }
}
