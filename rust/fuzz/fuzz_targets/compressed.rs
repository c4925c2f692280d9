//! The same reader as the `vcf` target, from seeds that are BGZF, gzip, a mixture, and whole BCF files.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snpcore_fuzz::check_variant_calls(input));
