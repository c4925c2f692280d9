//! Every kernel, on every instruction set of this CPU, against its plain definition.

mod products;
mod residual;
mod scan;

use snpcore_core::simd::Backend;
use snpcore_core::store::BED_MAGIC;
use snpcore_core::{Error, Genotypes, Stop, counts, dedup, graph, hardy_weinberg, kinship, ld};

/// Variants × samples of allele counts, -1 for missing.
type Calls = Vec<Vec<i8>>;

/// Each variant is rare, common, or a noisy or swapped copy of the one before.
fn calls(samples: usize, variants: usize, missing: f64, seed: u64) -> Calls {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows: Calls = Vec::new();
    for _ in 0..variants {
        let (frequency, noise) = (
            random.f64().powi(3),
            [0.0, 0.02, 0.1, 1.0][random.usize(..4)],
        );
        let swapped = random.bool();
        let row = (0..samples).map(|sample| match rows.last().map(|row| row[sample]) {
            Some(-1) if noise == 0.0 => -1,
            _ if noise > 0.0 && random.f64() < missing => -1,
            Some(call) if call >= 0 && random.f64() >= noise => {
                if swapped {
                    2 - call
                } else {
                    call
                }
            }
            _ => i8::from(random.f64() < frequency) + i8::from(random.f64() < frequency),
        });
        rows.push(row.collect());
    }
    rows
}

fn pack(calls: &Calls) -> Genotypes {
    Genotypes::from_dosages(calls[0].len(), calls.len(), |i, j| calls[j][i]).unwrap()
}

/// Runs `check` on shapes around the edges of words and tiles, as whole sets and as subsets.
fn for_each_case(check: impl Fn(&Calls, &Genotypes, &Stop)) {
    let shapes = [
        (1, 3),
        (5, 9),
        (32, 64),
        (63, 65),
        (65, 130),
        (300, 70),
        (2200, 30),
        (20, 4200),
    ];
    for (seed, (samples, variants)) in (0..).zip(shapes) {
        for missing in [0.0, 0.2] {
            let whole = calls(samples, variants, missing, seed);
            let keep: Vec<bool> = (0..samples).map(|i| i % 3 != 1 && i % 7 != 5).collect();
            let chosen: Vec<u32> = (0..variants as u32).filter(|j| j % 5 != 2).collect();
            let kept = |row: &Vec<i8>| {
                row.iter()
                    .zip(&keep)
                    .filter(|x| *x.1)
                    .map(|x| *x.0)
                    .collect()
            };
            let part: Calls = chosen.iter().map(|&j| kept(&whole[j as usize])).collect();
            for backend in Backend::available() {
                let genotypes = pack(&whole).with_backend(backend);
                check(&whole, &genotypes, &Stop::default());
                let view = genotypes
                    .take_variants(&chosen)
                    .unwrap()
                    .take_samples(&keep)
                    .unwrap();
                check(&part, &view, &Stop::default());
            }
        }
    }
}

fn shared(a: impl Iterator<Item = i8>, b: impl Iterator<Item = i8>) -> Vec<(f64, f64)> {
    let both = a.zip(b).filter(|&(x, y)| x >= 0 && y >= 0);
    both.map(|(x, y)| (f64::from(x), f64::from(y))).collect()
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        let same = (a - b).abs() <= tolerance * (1.0 + b.abs()) || (a.is_nan() && b.is_nan());
        assert!(same, "{a} is not {b}");
    }
}

#[test]
fn calls_come_back_and_are_counted() {
    for_each_case(|calls, genotypes, stop| {
        assert_eq!(
            genotypes.decoded(stop, |_| [2, -1, 1, 0]).unwrap(),
            calls.concat()
        );
        assert_eq!(
            genotypes.packed(stop).unwrap(),
            pack(calls).packed(stop).unwrap()
        );
        let by_rows = Genotypes::from_dosage_rows(&calls.concat(), calls[0].len()).unwrap();
        assert_eq!(
            by_rows.packed(stop).unwrap(),
            genotypes.packed(stop).unwrap()
        );
        let of_row =
            |row: &Vec<i8>| [0, 1, 2, -1].map(|k| row.iter().filter(|&&x| x == k).count() as u32);
        let by_variant: Vec<_> = calls.iter().flat_map(of_row).collect();
        assert_eq!(counts::by_variant(genotypes, stop).unwrap(), by_variant);
        let numbers: Vec<f32> = (0..calls[0].len()).map(|i| i as f32).collect();
        let lacking = |row: &Vec<i8>| {
            row.iter()
                .zip(&numbers)
                .filter(|x| *x.0 < 0)
                .map(|x| x.1)
                .sum()
        };
        let sums: Vec<f32> = calls.iter().map(lacking).collect();
        assert_eq!(
            counts::missing_sums(genotypes, &numbers, 1, stop).unwrap(),
            sums
        );
        let of_sample =
            |i: usize| [1, -1].map(|k| calls.iter().filter(|row| row[i] == k).count() as u32);
        let by_sample: Vec<_> = (0..calls[0].len()).flat_map(of_sample).collect();
        assert_eq!(counts::by_sample(genotypes, stop).unwrap(), by_sample);
    });
}

#[test]
fn buckets_hold_exactly_the_copies() {
    for_each_case(|calls, genotypes, stop| {
        let first_copy = |row: &Vec<i8>| {
            let swapped: Vec<i8> = row.iter().map(|&x| if x < 0 { x } else { 2 - x }).collect();
            calls
                .iter()
                .position(|other| other == row || *other == swapped)
                .unwrap() as u32
        };
        let first = dedup::first_in_bucket(&dedup::keys(genotypes, stop).unwrap());
        assert_eq!(first, calls.iter().map(first_copy).collect::<Vec<_>>());
        let p = calls.len();
        let same = dedup::identical(&genotypes.slice(0..p - 1), &genotypes.slice(1..p), stop);
        assert_eq!(
            same.unwrap(),
            first.windows(2).map(|w| w[0] == w[1]).collect::<Vec<_>>()
        );
    });
}

#[test]
fn ld_edges_are_the_pairs_that_pass() {
    for_each_case(|calls, genotypes, stop| {
        let starts: Vec<u32> = (0..calls.len() as u32)
            .map(|b| b.saturating_sub(19) / 3 * 3)
            .collect();
        let mut all = Vec::new();
        for (b, &start) in starts.iter().enumerate().skip(2) {
            for a in start as usize..b {
                let pairs = shared(calls[a].iter().copied(), calls[b].iter().copied());
                let sum = |f: fn(f64, f64) -> f64| pairs.iter().map(|&(x, y)| f(x, y)).sum::<f64>();
                let (n, x, y) = (pairs.len() as f64, sum(|x, _| x), sum(|_, y| y));
                let spreads = (n * sum(|x, _| x * x) - x * x) * (n * sum(|_, y| y * y) - y * y);
                all.push((
                    a as u32,
                    b as u32,
                    (n * sum(|x, y| x * y) - x * y).powi(2) / spreads,
                ));
            }
        }
        for min_r2 in [0.0, 0.5, 0.9, 1.0] {
            let mut edges = ld::edges(genotypes, &starts, 2, min_r2, usize::MAX, stop).unwrap();
            edges.sort_by_key(|edge| (edge.b, edge.a));
            let expected: Vec<_> = all
                .iter()
                .copied()
                .filter(|edge| edge.2 >= min_r2 - 1e-12)
                .collect();
            assert_eq!(
                edges.iter().map(|e| (e.a, e.b, e.r2)).collect::<Vec<_>>(),
                expected
            );
        }
    });
}

/// A variant's mean over its called samples, and its calls less that, with zero for a missing one.
fn centred(row: &[i8]) -> (f64, Vec<f64>) {
    let called = || row.iter().filter(|&&x| x >= 0).map(|&x| f64::from(x));
    let mean = called().sum::<f64>() / called().count().max(1) as f64;
    let value = |&x: &i8| if x < 0 { 0.0 } else { f64::from(x) - mean };
    (mean, row.iter().map(value).collect())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_band_is_that_of_the_gram_matrix() {
    for_each_case(|calls, genotypes, stop| {
        let x: Vec<_> = calls.iter().map(|row| centred(row).1).collect();
        let r = |a: &[f64], b: &[f64]| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1e-300);
        for width in [1, 21] {
            let entry = |at: usize| match (at / width).checked_sub(at % width + 1) {
                Some(a) => r(&x[a], &x[at / width]),
                None => 0.0,
            };
            let expected: Vec<_> = (0..x.len() * width).map(entry).collect();
            let band = ld::band(genotypes, width, stop).unwrap();
            let band: Vec<_> = band.into_iter().map(f64::from).collect();
            assert_close(&band, &expected, 1e-6);
        }
    });
}

#[test]
fn a_cap_names_an_instruction_set_in_any_case() {
    for backend in Backend::available() {
        let name = backend.name().to_uppercase();
        assert_eq!(Backend::capped(&name).unwrap(), backend);
    }
    assert_eq!(Backend::capped("").ok(), Backend::available().next());
    assert!(matches!(Backend::capped("sse"), Err(Error::Input(_))));
}

#[test]
fn kinship_follows_its_definition() {
    for_each_case(|calls, genotypes, stop| {
        let n = calls[0].len();
        if n > 300 {
            return;
        }
        let mut all = Vec::new();
        for b in 0..n {
            for a in 0..b {
                let between = |rows: &[Vec<i8>]| {
                    let pairs =
                        shared(rows.iter().map(|row| row[a]), rows.iter().map(|row| row[b]));
                    let sum = |f: fn(f64, f64) -> f64| {
                        pairs.iter().map(|&(x, y)| f(x, y)).sum::<f64>() as u32
                    };
                    let het = [
                        sum(|x, _| f64::from(x == 1.0)),
                        sum(|_, y| f64::from(y == 1.0)),
                    ];
                    [
                        pairs.len() as u32,
                        sum(|x, y| (x - y).powi(2)),
                        het[0],
                        het[1],
                    ]
                };
                all.push((a as u32, b as u32, between(calls)));
            }
        }
        let (a, b): (Vec<u32>, Vec<u32>) = all.iter().map(|pair| (pair.0, pair.1)).unzip();
        let listed = kinship::listed_pairs(genotypes, &a, &b, stop).unwrap();
        assert_eq!(listed, all.iter().map(|pair| pair.2).collect::<Vec<_>>());
        for (least, inbred) in [(0.1, None), (-0.2, None), (0.05, Some(0.7))] {
            let mut close =
                kinship::close_pairs(genotypes, least, inbred, usize::MAX, None, stop).unwrap();
            close.sort_by_key(|pair| (pair.1, pair.0));
            let expected = all
                .iter()
                .copied()
                .filter(|pair| kinship::king(pair.2, inbred) >= least);
            assert_eq!(close, expected.collect::<Vec<_>>());
            let screen = &calls[..calls.len().min(768)];
            let most = screen.len() / 25;
            close.retain(|&(a, b, _)| {
                let opposite =
                    |row: &&Vec<i8>| matches!((row[a as usize], row[b as usize]), (0, 2) | (2, 0));
                screen.iter().filter(opposite).count() <= most
            });
            let most = Some(most as u32);
            let mut screened =
                kinship::close_pairs(genotypes, least, inbred, usize::MAX, most, stop).unwrap();
            screened.sort_by_key(|pair| (pair.1, pair.0));
            assert_eq!(screened, close);
        }
    });
}

#[test]
fn hardy_weinberg_has_its_known_value() {
    assert!((hardy_weinberg::autosomal([12, 26, 62]) - 0.00304896).abs() < 1e-8);
    assert_eq!(hardy_weinberg::autosomal([0, 0, 0]), 1.0);
    assert_eq!(hardy_weinberg::autosomal([50_000, 0, 50_000]), 0.0);
}

#[test]
fn components_are_named_by_their_lowest_node() {
    assert_eq!(
        graph::components(6, &[5, 3, 4], &[3, 1, 2]).unwrap(),
        [0, 1, 2, 1, 2, 1]
    );
    assert!(graph::components(2, &[0], &[2]).is_err());
}

#[test]
fn files_read_as_memory_does_and_a_cut_file_is_an_error() {
    let (calls, stop) = (calls(2001, 900, 0.05, 9), &Stop::default());
    let path = std::env::temp_dir().join(format!("snpcore-kernels-{}.bed", std::process::id()));
    let bytes = [&BED_MAGIC[..], &pack(&calls).packed(stop).unwrap()].concat();
    std::fs::write(&path, &bytes).unwrap();
    let file = Genotypes::open_bed(&path, 2001, 900).unwrap();
    let joined = Genotypes::concat(&[file.clone(), file.slice(5..9), file.clone()]).unwrap();
    let rows = [899, 900, 3, 4, 4, 400, 904, 1803, 0];
    let expected = [899, 5, 3, 4, 4, 400, 0, 899, 0]
        .map(|j| calls[j].clone())
        .concat();
    let decoded = |genotypes: &Genotypes| genotypes.decoded(stop, |_| [2, -1, 1, 0]);
    assert_eq!(
        decoded(&joined.take_variants(&rows).unwrap()).unwrap(),
        expected
    );
    assert_eq!(decoded(&file).unwrap(), calls.concat());
    assert!(matches!(
        Genotypes::open_bed(&path, 2001, 901),
        Err(Error::Input(_))
    ));
    std::fs::write(&path, &bytes[..1000]).unwrap();
    assert!(matches!(decoded(&file), Err(Error::Input(_))));
    std::fs::remove_file(path).unwrap();
}

#[test]
fn a_raised_stop_ends_the_work() {
    let (genotypes, stop) = (pack(&calls(40, 40, 0.0, 1)), Stop::default());
    stop.raise();
    assert!(matches!(
        counts::by_variant(&genotypes, &stop),
        Err(Error::Stopped)
    ));
    assert!(matches!(
        ld::edges(&genotypes, &[0; 40], 0, 0.5, 999, &stop),
        Err(Error::Stopped)
    ));
}
