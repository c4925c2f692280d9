#![no_main]

use snpcore_core::formats::bgen::Header;
use snpcore_core::formats::records::{Codec, Record};
use snpcore_core::source::Bytes;
use snpcore_core::{Genotypes, Stop};
use snpcore_fuzz::{check_in_place, one_thread, rows};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    one_thread();
    let bytes = Bytes::Memory(input.to_vec());
    let Ok(header) = Header::read(&bytes) else {
        return;
    };
    let Ok(sites) = header.sites(&bytes, None, &Stop::default()) else {
        return;
    };
    assert_eq!(rows(&sites, 6), header.n_variants);
    let record = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let alleles = cells[5].split(',').count() as u16;
        Record {
            start: cells[0].parse().unwrap(),
            length: cells[1].parse().unwrap(),
            label: cells[3].parse().unwrap(),
            allele: alleles / 2,
            alleles,
            kind: 0,
        }
    };
    // The checks hold every row at once, which a reader never does.
    let most = (1 << 22) / header.n_samples;
    let sites = String::from_utf8_lossy(&sites);
    let table = sites.lines().take(most).map(record).collect();
    let codec = Codec::Bgen(header.flags);
    check_in_place(&Genotypes::from_records(bytes, codec, header.n_samples, table).unwrap());
});
