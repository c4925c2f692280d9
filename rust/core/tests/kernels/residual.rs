use snpcore_core::residual::{Residual, correlate, subtract};
use snpcore_core::rows::Rows;
use snpcore_core::simd::Backend;

use crate::{Calls, assert_close, calls, centred, dot, pack};

fn rows_and_means(calls: &Calls) -> (Vec<u64>, Vec<f32>) {
    let genotypes = pack(calls);
    let mut rows = Rows::new(&genotypes);
    let words = (0..calls.len()).flat_map(|j| rows.get(j).unwrap().to_vec());
    let means = calls.iter().map(|row| centred(row).0 as f32);
    (words.collect(), means.collect())
}

/// Bell-shaped values around 0.3, with a fifth of people masked. Every third column has a far value,
/// and the fifth is all zero.
fn column(n: usize, number: usize) -> (Vec<f32>, Vec<f32>) {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let mut draw = |_| (0..12).map(|_| random.f32()).sum::<f32>() - 5.7;
    let mut values: Vec<f32> = (0..n).map(&mut draw).collect();
    let weights = (0..n).map(|i| f32::from(!(i + number).is_multiple_of(5) && number != 4));
    if number % 3 == 2 {
        values[n / 2] = -60.0;
    }
    (values, weights.collect())
}

#[test]
fn correlations_are_within_a_small_share_of_a_standard_error() {
    for (n, p, missing) in [(70, 3, 0.0), (513, 29, 0.01), (7001, 13, 0.01)] {
        let calls = calls(n, p, missing, n as u64);
        let (rows, means) = rows_and_means(&calls);
        let columns: Vec<_> = (0..7).map(|number| column(n, number)).collect();
        let found = |backend, columns: &[(Vec<f32>, Vec<f32>)]| {
            let mut residuals: Vec<_> = columns.iter().map(|c| Residual::new(&c.0, &c.1)).collect();
            let mut residuals: Vec<_> = residuals.iter_mut().collect();
            let mut out = vec![f32::NAN; columns.len() * p];
            correlate(backend, &rows, &means, &mut residuals, &mut out);
            out
        };
        for backend in Backend::available() {
            let (all, mut squares) = (found(backend, &columns), 0.0);
            for ((values, weights), all) in columns.iter().zip(all.chunks(p)) {
                let products = values.iter().zip(weights).map(|(v, w)| f64::from(v * w));
                let r: Vec<f64> = products.collect();
                let typical = r.iter().map(|r| r.abs().min(4.0).powi(2)).sum::<f64>() / n as f64;
                for (row, &found) in calls.iter().zip(all) {
                    let x = centred(row).1;
                    let se = (dot(&x, &x) * typical).sqrt().max(1e-3);
                    let error = (f64::from(found) - dot(&x, &r)) / se;
                    assert!(error.abs() < 0.06, "off by {error} on {backend:?}");
                    squares += error * error;
                }
            }
            assert!((squares / all.len() as f64).sqrt() < 0.015);
            for count in 1..5 {
                assert_eq!(found(backend, &columns[..count]), all[..count * p]);
            }
        }
    }
}

#[test]
fn steps_come_off_everyone() {
    for (n, count) in (0..14).map(|count| (1 + 47 * count, count)) {
        let calls = calls(n, 9, 0.1, 3);
        let (rows, means) = rows_and_means(&calls);
        let (values, weights) = column(n, 1);
        let steps: Vec<_> = (0..count).map(|k| (k * 4 % 9, k as f32 - 2.5)).collect();
        let mut expected: Vec<f64> = values.iter().map(|&value| value.into()).collect();
        for &(j, step) in &steps {
            for (value, x) in expected.iter_mut().zip(centred(&calls[j]).1) {
                *value -= f64::from(step) * x;
            }
        }
        for backend in Backend::available() {
            let mut residual = Residual::new(&values, &weights);
            subtract(backend, &rows, &means, &steps, &mut residual);
            let found: Vec<f64> = residual.values().iter().map(|&v| v.into()).collect();
            assert_close(&found, &expected, 1e-5);
        }
    }
}
