//! Readers of genotype files. BGEN and .pgen are decoded where they lie. The others become rows of a
//! PLINK .bed, and of dosages, in bounded memory.

mod bcf;
pub mod bgen;
mod calls;
pub mod consumer;
mod fields;
pub mod names;
pub mod ped;
pub mod pgen;
pub mod pileup;
mod pipeline;
pub mod records;
pub mod sites;
mod stream;
pub mod variant_calls;
mod vcf;

use std::io::Write;
use std::path::Path;

use crate::{Error, Result};

/// The longest line or record. One of a million samples with every usual field takes a quarter of it.
const MAX_RECORD_BYTES: usize = 1 << 28;

/// The cause of a fault, in words. Whoever knows the file and the place adds them.
type Fault = String;

/// A writer, with the path that its errors name.
pub struct Sink<'a> {
    pub path: &'a Path,
    pub writer: &'a mut (dyn Write + Send),
}

impl Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).map_err(Error::io(self.path))
    }
}

/// Users' bytes as they go into a one-line message: quoted, escaped and short.
fn shown(bytes: &[u8]) -> String {
    let more = if bytes.len() > 30 { "..." } else { "" };
    format!("'{}{more}'", bytes[..bytes.len().min(30)].escape_ascii())
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// A whole number of at most 12 digits.
#[inline(always)]
fn digits(text: &[u8]) -> Option<u64> {
    (!text.is_empty() && text.len() <= 12 && text.iter().all(u8::is_ascii_digit))
        .then(|| text.iter().fold(0, |n, &d| 10 * n + u64::from(d - b'0')))
}
