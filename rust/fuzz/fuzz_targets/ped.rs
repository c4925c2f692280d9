//! The first byte gives the number of variants in the .map.
#![no_main]

use snpcore_core::Stop;
use snpcore_core::formats::ped;
use snpcore_fuzz::{accepted, one_thread, pileup, rows, sink};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    one_thread();
    let Some((&n_sites, text)) = input.split_first() else {
        return;
    };
    let (n_sites, mut bed) = (usize::from(n_sites % 16), Vec::new());
    if let Some(ped) = accepted(ped::convert(
        "in",
        text,
        n_sites,
        pileup(),
        sink(&mut bed),
        &Stop::default(),
    )) {
        assert!(rows(&ped.alleles, 3) >= n_sites);
        assert_eq!(
            bed.len(),
            rows(&ped.alleles, 3) * rows(&ped.fam, 6).div_ceil(4)
        );
    }
});
