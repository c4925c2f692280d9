#![no_main]

use std::collections::HashSet;
use std::io::Cursor;

use snpcore_core::formats::names;

libfuzzer_sys::fuzz_target!(|bim: &[u8]| {
    let mut out = Vec::new();
    names::make_unique(&mut Cursor::new(bim), &mut out).unwrap();
    let mut ids = HashSet::new();
    for line in out.split_inclusive(|&byte| byte == b'\n') {
        assert!(ids.insert(line.split(|&byte| byte == b'\t').nth(1).unwrap()));
    }
    assert_eq!(
        ids.len(),
        bim.split_inclusive(|&byte| byte == b'\n').count()
    );
});
