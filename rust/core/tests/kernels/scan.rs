use snpcore_core::simd::Backend;
use snpcore_core::{Stop, scan};

use crate::{assert_close, calls, centred, dot, pack};

#[test]
fn logistic_scan_of_a_two_by_two_table_gives_its_odds_ratio() {
    let cells = [
        (1, 1.0, 30),
        (1, 0.0, 10),
        (0, 1.0, 25),
        (0, 0.0, 50),
        (-1, 1.0, 7),
    ];
    let people = cells
        .iter()
        .flat_map(|&(call, y, count)| vec![(call, y); count]);
    let (row, y): (Vec<i8>, Vec<f64>) = people.unzip();
    let (n, separating) = (y.len(), y.iter().map(|&y| y as i8).collect());
    let se = (1.0 / 30.0 + 1.0 / 10.0 + 1.0 / 25.0 + 1.0 / 50.0f64).sqrt();
    let genotypes = pack(&vec![row, separating, vec![2; n]]);
    let whitened = vec![2.0 / (n as f64).sqrt(); n];
    // An intercept alone takes the path of counts, and with a column of zeros the quick fit. Given
    // three times, it is far from whitened, and needs the exact fit.
    let padded = [whitened.clone(), vec![0.0; n]].concat();
    for covariates in [&whitened, &padded, &whitened.repeat(3)] {
        for backend in Backend::available() {
            let (genotypes, stop) = (genotypes.clone().with_backend(backend), Stop::default());
            let found = scan::logistic(&genotypes, &y, covariates, &vec![0.0; n], &stop);
            let expected = [6f64.ln(), se, f64::NAN, f64::NAN, f64::NAN, f64::NAN];
            assert_close(&found.unwrap(), &expected, 1e-5);
        }
    }
}

#[test]
fn linear_scan_fits_a_line_through_the_called_samples() {
    let (n, calls) = (210, calls(210, 40, 0.05, 4));
    let y: Vec<f64> = (0..n).map(|i| (i * 5 % 7) as f64 - 3.0).collect();
    let design: Vec<f64> = y
        .iter()
        .flat_map(|&y| [(n as f64).sqrt().recip(), y])
        .collect();
    let (mut moments, mut expected) = (Vec::new(), Vec::new());
    for row in &calls {
        let (mean, x) = centred(row);
        let called: Vec<f64> = (0..n).filter(|&i| row[i] >= 0).map(|i| y[i]).collect();
        let (count, xx, xy) = (called.len() as f64, dot(&x, &x), dot(&x, &y));
        let yy = dot(&called, &called) - called.iter().sum::<f64>().powi(2) / count;
        let se = ((yy - xy * xy / xx) / (count - 2.0) / xx).sqrt();
        moments.push([count, mean, xx / count]);
        expected.extend(if xx > 0.0 {
            [xy / xx, se, count - 2.0]
        } else {
            [f64::NAN; 3]
        });
    }
    for backend in Backend::available() {
        let genotypes = pack(&calls).with_backend(backend);
        let found = scan::linear(&genotypes, &design, &moments, &Stop::default());
        assert_close(&found.unwrap(), &expected, 1e-10);
    }
}
