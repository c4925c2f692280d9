use snpcore_core::products::{Real, Standardized};
use snpcore_core::simd::Backend;
use snpcore_core::{Genotypes, Stop};

use crate::{dot, for_each_case};

fn numbers(count: usize, seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f64::from(random.f32())).collect()
}

/// Each entry is within `tolerance` of the root mean square of them all, or of one.
fn assert_near<T: Real>(found: Vec<T>, expected: &[f64], tolerance: f64) {
    let typical = (dot(expected, expected) / expected.len() as f64)
        .sqrt()
        .max(1.0);
    let count = expected.len();
    assert_eq!(found.len(), count);
    for (&found, expected) in found.iter().zip(expected) {
        let found: f64 = found.into();
        assert!(
            (found - expected).abs() <= tolerance * typical,
            "{found} is not {expected}, among {count} of about {typical}"
        );
    }
}

/// `copies` is variants × samples, with NaN for a missing call.
fn check<T: Real>(
    copies: &[Vec<f64>],
    genotypes: &Genotypes,
    [least, spread]: [f64; 2],
    tolerance: f64,
) {
    let (n, p, stop) = (copies[0].len(), copies.len(), &Stop::default());
    let narrow = |values: &[f64]| values.iter().map(|&v| T::narrow(v)).collect::<Vec<_>>();
    let center: Vec<f64> = numbers(p, 1).iter().map(|c| least + 2.0 * c).collect();
    let scale: Vec<f64> = numbers(p, 2).iter().map(|&s| spread.powf(s)).collect();
    let entry = |i: usize, j: usize| match copies[j][i] {
        copies if copies.is_nan() => 0.0,
        copies => (copies - center[j]) * scale[j],
    };
    let table = |rows: usize, columns: usize, cell: &dyn Fn(usize, usize) -> f64| {
        let cells = (0..rows * columns).map(|at| cell(at / columns, at % columns));
        cells.collect::<Vec<_>>()
    };
    let (center, scale) = (narrow(&center), narrow(&scale));
    let x = Standardized::new(genotypes, &center, &scale).unwrap();
    assert_near(
        x.transposed(stop).unwrap(),
        &table(p, n, &|j, i| entry(i, j)),
        tolerance,
    );
    for k in [1, 2, 7] {
        let off_centre = |count| {
            numbers(count, 3)
                .iter()
                .map(|x| x - 0.4)
                .collect::<Vec<_>>()
        };
        let (a, w) = (off_centre(n * k), off_centre(p * k));
        for (x, power) in [(x, 1), (x.squared(), 2)] {
            let xta = table(p, k, &|j, c| {
                (0..n).map(|i| entry(i, j).powi(power) * a[i * k + c]).sum()
            });
            // A row's error goes with its own scale, so rows are compared without it.
            let unscaled = |(at, value): (usize, f64)| value / scale[at / k].into().powi(power);
            let found = x.transposed_dot(&narrow(&a), k, stop).unwrap();
            let found: Vec<f64> = found
                .into_iter()
                .map(T::into)
                .enumerate()
                .map(unscaled)
                .collect();
            let xta: Vec<f64> = xta.into_iter().enumerate().map(unscaled).collect();
            assert_near(found, &xta, tolerance);
        }
        let xw = table(n, k, &|i, c| {
            (0..p).map(|j| entry(i, j) * w[j * k + c]).sum()
        });
        assert_near(x.dot(&narrow(&w), k, stop).unwrap(), &xw, tolerance);
    }
    if n <= 100 {
        let gram = table(n, n, &|a, b| {
            (0..p).map(|j| entry(a, j) * entry(b, j)).sum()
        });
        assert_near(x.gram(stop).unwrap(), &gram, tolerance);
    }
}

fn check_precisions(copies: &[Vec<f64>], genotypes: &Genotypes) {
    check::<f64>(copies, genotypes, [0.0, 3.0], 1e-12);
    // Centres above two copies rule whole numbers out.
    check::<f32>(copies, genotypes, [2.5, 3.0], 1e-5);
    // The largest of thousands of errors in whole numbers, at like scales and at very unlike ones.
    check::<f32>(copies, genotypes, [0.0, 3.0], 1e-3);
    check::<f32>(copies, genotypes, [0.0, 1e4], 1e-3);
}

#[test]
fn products_of_calls_equal_those_of_the_plain_matrix() {
    for_each_case(|calls, genotypes, _| {
        let value = |&call: &i8| if call < 0 { f64::NAN } else { call.into() };
        let copies: Vec<_> = calls
            .iter()
            .map(|row| row.iter().map(value).collect())
            .collect();
        check_precisions(&copies, genotypes);
    });
}

#[test]
fn products_of_dosages_equal_those_of_the_plain_matrix() {
    for (n, p) in [(3, 2), (97, 131), (1100, 53)] {
        let mut random = fastrand::Rng::with_seed(n as u64);
        let bytes: Vec<u8> = (0..n * p)
            .map(|_| random.u32(..270).min(255) as u8)
            .collect();
        let value = |&byte: &u8| {
            if byte == 255 {
                f64::NAN
            } else {
                f64::from(byte) / 127.0
            }
        };
        let copies: Vec<_> = bytes
            .chunks(n)
            .map(|row| row.iter().map(value).collect())
            .collect();
        let genotypes = Genotypes::from_dosage_bytes(bytes, n).unwrap();
        for backend in Backend::available() {
            check_precisions(&copies, &genotypes.clone().with_backend(backend));
        }
    }
}

#[test]
fn whole_numbers_do_not_overflow_at_the_extremes() {
    let (n, p, stop) = (4096, 256, &Stop::default());
    let genotypes = Genotypes::from_dosages(n, p, |_, _| 2).unwrap();
    // Every entry of all but the last 32 variants is as far from its centre as can be.
    let center: Vec<f32> = (0..p).map(|j| f32::from(j >= p - 32)).collect();
    let sums = center
        .iter()
        .flat_map(|&c| [f64::from(2.0 - c) * 4096.0; 2]);
    let (sums, ones) = (sums.collect::<Vec<_>>(), vec![1f32; 2 * n]);
    for backend in Backend::available() {
        let genotypes = genotypes.clone().with_backend(backend);
        let x = Standardized::new(&genotypes, &center, &ones[..p]).unwrap();
        assert_near(x.transposed_dot(&ones, 2, stop).unwrap(), &sums, 1e-6);
        assert_near(
            x.dot(&ones[..2 * p], 2, stop).unwrap(),
            &vec![480.0; 2 * n],
            1e-6,
        );
    }
}
