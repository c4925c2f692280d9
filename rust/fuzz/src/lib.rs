//! What the fuzz targets share. Beyond not panicking, a parser must write a .bed that fits its .bim, give
//! errors of one line, and give the same answer however its input is cut into pieces.

use std::io::Cursor;
use std::path::Path;
use std::sync::Once;

use snpcore_core::formats::Sink;
use snpcore_core::formats::pileup::Pileup;
use snpcore_core::formats::variant_calls::{self, IN_DOSAGES, Settings};
use snpcore_core::simd::Backend;
use snpcore_core::{Genotypes, Result, Stop};

/// Keeps all work on the fuzzer's own thread, where it is fast and repeatable.
pub fn one_thread() {
    static POOL: Once = Once::new();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    POOL.call_once(|| pool.build_global().unwrap());
}

pub fn sink(bytes: &mut Vec<u8>) -> Sink<'_> {
    Sink {
        path: Path::new("out"),
        writer: bytes,
    }
}

pub fn pileup() -> Pileup<Cursor<Vec<u8>>> {
    Pileup::new(Cursor::default(), Path::new("scratch"))
}

/// The number of lines, each of which must have this many fields.
pub fn rows(text: &[u8], fields: usize) -> usize {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines
        .inspect(|line| assert_eq!(line.split(|&byte| byte == b'\t').count(), fields))
        .count()
}

/// The value, or `None` after checking that the error is one line that starts with the file's name.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    let message = |error| {
        assert!(format!("{error}").starts_with("in, ") && !format!("{error}").contains('\n'))
    };
    result.map_err(message).ok()
}

/// A file that is read in place must give dosages in range, and the same ones in either order of its rows.
pub fn check_in_place(genotypes: &Genotypes) {
    let stop = &Stop::default();
    let Ok(forward) = genotypes.dosage_bytes(stop) else {
        return;
    };
    let order: Vec<u32> = (0..genotypes.n_variants() as u32).rev().collect();
    let reversed = genotypes.take_variants(&order).unwrap();
    let portable = reversed.with_backend(Backend::available().last().unwrap());
    let (backward, n) = (portable.dosage_bytes(stop).unwrap(), genotypes.n_samples());
    assert!(forward.chunks(n).eq(backward.chunks(n).rev()));
    let copies = genotypes.copies(stop).unwrap();
    assert!((copies.iter()).all(|copies| copies.is_nan() || (0.0..=2.0).contains(copies)));
    genotypes.packed(stop).unwrap();
}

pub fn check_variant_calls(input: &[u8]) {
    one_thread();
    let convert = |piece_bytes, backend| {
        let (mut bed, mut bim, mut dosages) = (Vec::new(), Vec::new(), Vec::new());
        let settings = Settings {
            piece_bytes,
            backend,
            hard_call_threshold: input.len().is_multiple_of(3).then_some(0.1),
        };
        let sinks = [sink(&mut bed), sink(&mut bim), sink(&mut dosages)];
        let (samples, summary) = accepted(variant_calls::convert(
            "in",
            input,
            sinks,
            settings,
            &Stop::default(),
        ))?;
        let (flags, n) = (&summary.flags, samples.len());
        let soft = flags.iter().filter(|&flag| flag & IN_DOSAGES != 0).count();
        assert_eq!(rows(&bim, 6), flags.len());
        assert_eq!(bed.len(), (flags.len() - soft) * n.div_ceil(4));
        assert_eq!(dosages.len(), soft * n);
        Some((samples, summary, bed, bim, dosages))
    };
    let portable = Backend::available().last().unwrap();
    assert_eq!(
        convert(8192, Backend::best()),
        convert(1 + input.len() % 61, portable)
    );
}
