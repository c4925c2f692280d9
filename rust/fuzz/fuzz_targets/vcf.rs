#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snpcore_fuzz::check_variant_calls(input));
