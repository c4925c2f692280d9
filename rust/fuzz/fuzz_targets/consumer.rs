//! A zero byte lies between two people's files.
#![no_main]

use snpcore_core::Stop;
use snpcore_core::formats::consumer::Merger;
use snpcore_fuzz::{accepted, one_thread, pileup, rows, sink};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    one_thread();
    let mut merger = Merger::new(pileup());
    let added = input
        .split(|&byte| byte == 0)
        .filter_map(|text| accepted(merger.add("in", text)));
    let keep: Vec<bool> = added.map(|(last_autosome, _)| last_autosome != 7).collect();
    let (mut bed, mut bim) = (Vec::new(), Vec::new());
    merger
        .finish(&keep, (sink(&mut bed), sink(&mut bim)), &Stop::default())
        .unwrap();
    assert_eq!(
        bed.len(),
        rows(&bim, 6) * keep.iter().filter(|&&kept| kept).count().div_ceil(4)
    );
});
