//! The first byte is the number of alleles at every site. The .psam and .pvar are taken to fit the header.
#![no_main]

use snpcore_core::formats::pgen;
use snpcore_core::source::Bytes;
use snpcore_fuzz::{check_in_place, one_thread};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    one_thread();
    let Some((&alleles, file @ [_, _, _, p, _, _, _, low, high, ..])) = input.split_first() else {
        return;
    };
    let bytes = || Ok(Bytes::Memory(file.to_vec()));
    let alleles = vec![u16::from(alleles % 32).max(2); usize::from(*p)];
    let n_samples = u16::from_le_bytes([*low, high % 8]).into();
    if let Ok(Some(genotypes)) = pgen::open(bytes().unwrap(), bytes, n_samples, &alleles) {
        check_in_place(&genotypes);
    }
});
