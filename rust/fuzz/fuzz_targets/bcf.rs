//! The header ends at the first zero byte and is given its true length, so that changes to it get past that.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let length = input
        .iter()
        .position(|&byte| byte == 0)
        .map_or(input.len(), |at| at + 1) as u32;
    snpcore_fuzz::check_variant_calls(&[b"BCF\x02\x02", &length.to_le_bytes()[..], input].concat());
});
