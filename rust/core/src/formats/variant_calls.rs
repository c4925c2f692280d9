//! Converts a VCF or a BCF, whichever the bytes turn out to be.

use std::io::Read;

use memchr::memchr;

use super::bcf::{self, Bcf};
use super::calls::Rows;
pub use super::calls::{IN_DOSAGES, Summary, UNSCALED, hard_call};
use super::stream::{Piece, Stream, cut_off};
use super::vcf::{Vcf, sample_names};
use super::{Fault, MAX_RECORD_BYTES, Sink, pipeline, shown, without_bom};
use crate::simd::Backend;
use crate::{Error, Result, Stop};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// With it, GT comes before dosages, and a dosage farther than this from 0, 1 and 2 is a missing call.
    pub hard_call_threshold: Option<f32>,
    /// How much text a thread takes at a time. It should fit a core's own cache.
    pub piece_bytes: usize,
    pub backend: Backend,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hard_call_threshold: None,
            piece_bytes: 1 << 19,
            backend: Backend::best(),
        }
    }
}

/// Writes the .bed rows, .bim lines and dosage rows of `input`, and returns its samples.
/// `name` is for messages.
pub fn convert(
    name: &str,
    input: impl Read + Send,
    sinks: [Sink; 3],
    settings: Settings,
    stop: &Stop,
) -> Result<(Vec<String>, Summary)> {
    let mut head = Head {
        stream: Stream::new(input, settings.piece_bytes),
        piece: Piece::default(),
        bytes: Vec::new(),
        used: 0,
        lines: 0,
        more: true,
    };
    let at = |place: &str, cause| Error::Input(format!("{name}, {place}: {cause}"));
    let blank = |samples: &[String]| Rows::new(samples.len(), settings.hard_call_threshold);

    head.need(bcf::PREFIX_BYTES)
        .map_err(|cause| at("header", cause))?;
    let (samples, summary) = if head.bytes.starts_with(bcf::MAGIC) {
        let bcf = head
            .bcf(settings.backend)
            .map_err(|cause| at("header", cause))?;
        let summary = pipeline::run(name, head.rest(), &bcf, &blank(&bcf.samples), sinks, stop)?;
        (bcf.samples, summary)
    } else {
        let vcf = head.vcf(settings.backend, stop);
        stop.check()?;
        let vcf = vcf.map_err(|cause| at(&format!("line {}", head.lines), cause))?;
        let summary = pipeline::run(name, head.rest(), &vcf, &blank(&vcf.samples), sinks, stop)?;
        (vcf.samples, summary)
    };
    let tally = summary.tally;
    if tally.variants > 0 && tally.uncalled == tally.variants {
        return Err(at(
            "FORMAT column",
            "no record has genotypes (GT) or dosages (DS, HDS or GP)".into(),
        ));
    }
    Ok((samples, summary))
}

/// The start of a file, read until its header ends. The first `used` of `bytes` are dealt with.
struct Head<'a> {
    stream: Stream<'a>,
    piece: Piece,
    bytes: Vec<u8>,
    used: usize,
    lines: u64,
    more: bool,
}

impl<'a> Head<'a> {
    /// Reads on until `size` unused bytes are at hand. False if the file ends first.
    fn need(&mut self, size: usize) -> std::result::Result<bool, Fault> {
        if size > MAX_RECORD_BYTES / 4 {
            return Err(format!(
                "it is longer than the limit of {} MB",
                MAX_RECORD_BYTES >> 22
            ));
        }
        while self.more && self.bytes.len() - self.used < size {
            self.bytes.drain(..std::mem::take(&mut self.used));
            self.more = self.stream.fill(&mut self.piece)?;
            self.piece.unpack()?;
            self.bytes.extend_from_slice(self.piece.bytes());
        }
        Ok(self.bytes.len() - self.used >= size)
    }

    fn rest(mut self) -> (Stream<'a>, Vec<u8>) {
        (self.stream, self.bytes.split_off(self.used))
    }

    fn bcf(&mut self, backend: Backend) -> std::result::Result<Bcf, Fault> {
        let length = self.bytes.get(5..).and_then(|rest| rest.first_chunk());
        let end =
            bcf::PREFIX_BYTES + length.map_or(0, |&length| u32::from_le_bytes(length) as usize);
        if !self.need(end)? {
            return Err(cut_off("here"));
        }
        self.used = end;
        Bcf::new(&self.bytes[bcf::PREFIX_BYTES..end], backend)
    }

    fn line(&mut self) -> std::result::Result<Option<&[u8]>, Fault> {
        self.lines += 1;
        let mut searched = 0;
        let length = loop {
            if let Some(at) = memchr(b'\n', &self.bytes[self.used + searched..]) {
                break searched + at + 1;
            }
            searched = self.bytes.len() - self.used;
            if !self.need(searched + 1)? {
                break searched;
            }
        };
        self.used += length;
        Ok((length > 0)
            .then(|| without_bom(&self.bytes[self.used - length..self.used]).trim_ascii()))
    }

    fn vcf(&mut self, backend: Backend, stop: &Stop) -> std::result::Result<Vcf, Fault> {
        while stop.check().is_ok() {
            let first = self.lines == 0;
            let Some(line) = self.line()? else { break };
            if line
                .get(..6)
                .is_some_and(|start| start.eq_ignore_ascii_case(b"#CHROM"))
            {
                let (samples, header) = (sample_names(line)?, line.to_vec());
                return Ok(Vcf {
                    samples,
                    header,
                    header_line: self.lines,
                    backend,
                });
            }
            // A spreadsheet puts quotes around a meta line, and a description may run over two lines.
            let meta = line.is_empty() || line.starts_with(b"#") || line.starts_with(b"\"#");
            if !meta && (first || line.contains(&b'\t')) {
                return Err(format!(
                    "found {} before any #CHROM line; this is not a whole VCF",
                    shown(line)
                ));
            }
        }
        Err(match self.lines {
            1 => "the file is empty".into(),
            _ => cut_off("before its #CHROM line"),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const VCF: &[u8] = b"##x\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n\
        1\t5\tv\tA\tG\t.\t.\t.\tGT\t0/0\t1|0\t./.\n\
        1\t6\tw\tA\tG,T\t.\t.\t.\tDP:GT\t9:1/2\t9:2\t9\n";

    fn bed(input: &[u8], piece_bytes: usize, backend: Backend) -> Result<Vec<u8>> {
        let (mut files, path) = ([const { Vec::new() }; 3], Path::new("out"));
        let sinks = files.each_mut().map(|writer| Sink { path, writer });
        let settings = Settings {
            piece_bytes,
            backend,
            ..Settings::default()
        };
        convert("in.vcf", input, sinks, settings, &Stop::default())?;
        let [bed, ..] = files;
        Ok(bed)
    }

    #[test]
    fn every_backend_and_size_of_piece_gives_the_same_rows() {
        for backend in Backend::available() {
            for piece_bytes in 1..=VCF.len() {
                let rows = bed(VCF, piece_bytes, backend).unwrap();
                assert_eq!(rows, [0b01_10_11, 0b01_11_10, 0b01_00_10]);
            }
        }
    }

    #[test]
    fn a_fault_has_its_line_however_the_file_is_cut() {
        let broken = [VCF, b"1\t7\tx\tA\tG\t.\t.\t.\tGT\t0/0\n"].concat();
        for piece_bytes in 1..=broken.len() {
            let error = bed(&broken, piece_bytes, Backend::best()).unwrap_err();
            let expected = "in.vcf, line 5: found 1 genotypes, but the header names 3 samples";
            assert_eq!(error.to_string(), expected);
        }
    }
}
