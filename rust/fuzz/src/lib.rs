//! What the fuzz targets share. Beyond not panicking, a parser must write a .bed that fits its .bim, give
//! errors of one line, and give the same answer however its input is cut into pieces.

use std::io::Cursor;
use std::path::Path;
use std::sync::Once;

use snpcore_core::formats::Sink;
use snpcore_core::formats::pileup::Pileup;
use snpcore_core::formats::variant_calls::{self, Settings};
use snpcore_core::simd::Backend;
use snpcore_core::{Result, Stop};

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

pub fn check_variant_calls(input: &[u8]) {
    one_thread();
    let convert = |piece_bytes, backend| {
        let (mut bed, mut bim) = (Vec::new(), Vec::new());
        let settings = Settings {
            piece_bytes,
            backend,
            ..Settings::default()
        };
        let sinks = (sink(&mut bed), sink(&mut bim));
        let (samples, tally) = accepted(variant_calls::convert(
            "in",
            input,
            sinks,
            settings,
            &Stop::default(),
        ))?;
        assert_eq!(rows(&bim, 6) as u64, tally.variants);
        assert_eq!(
            bed.len() as u64,
            tally.variants * samples.len().div_ceil(4) as u64
        );
        Some((samples, tally, bed, bim))
    };
    let portable = Backend::available().last().unwrap();
    assert_eq!(
        convert(8192, Backend::best()),
        convert(1 + input.len() % 61, portable)
    );
}
