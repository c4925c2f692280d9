//! Where rows come from: memory, or a file that is read by position.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::formats::records::Records;

pub const BED_MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

pub enum Bytes {
    Memory(Vec<u8>),
    /// Read by position and never mapped: memory stays flat, and a file cut short is an error.
    File(PathBuf, File),
}

impl Bytes {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io(path))?;
        Ok(Self::File(path.to_owned(), file))
    }

    pub fn size(&self) -> Result<u64> {
        match self {
            Self::Memory(bytes) => Ok(bytes.len() as u64),
            Self::File(path, file) => Ok(file.metadata().map_err(Error::io(path))?.len()),
        }
    }

    /// An input error that starts with the file's name.
    pub fn fault(&self, rest: impl std::fmt::Display) -> Error {
        Error::Input(match self {
            Self::Memory(_) => format!("genotypes{rest}"),
            Self::File(path, _) => format!("{}{rest}", path.display()),
        })
    }
}

pub(crate) enum Layout {
    /// Rows of a .bed, which start after this many bytes.
    Calls(u64),
    /// Rows of a byte a sample.
    Dosages,
    Records(Records),
}

pub(crate) struct Source {
    pub bytes: Bytes,
    pub layout: Layout,
    pub n_samples: usize,
    pub n_variants: usize,
}

impl Source {
    pub fn has_dosages(&self) -> bool {
        match &self.layout {
            Layout::Calls(_) => false,
            Layout::Dosages => true,
            Layout::Records(records) => records.has_dosages(),
        }
    }

    /// The bytes that hold a row.
    #[inline]
    pub fn extent(&self, row: usize) -> Range<u64> {
        let (start, width) = match self.layout {
            Layout::Calls(start) => (start, self.n_samples.div_ceil(4) as u64),
            Layout::Dosages => (0, self.n_samples as u64),
            Layout::Records(ref records) => return records.table[row].extent(),
        };
        start + row as u64 * width..start + (row as u64 + 1) * width
    }
}

/// The part of a file that was read last.
#[derive(Default)]
pub(crate) struct Window {
    held: Range<u64>,
    buffer: Vec<u8>,
}

impl Window {
    pub fn clear(&mut self) {
        self.held = 0..0;
    }

    /// The `wanted` bytes. If they must be read, the read covers `around()`, which includes them.
    #[inline]
    pub fn get<'a>(
        &'a mut self,
        bytes: &'a Bytes,
        wanted: Range<u64>,
        around: impl FnOnce() -> Range<u64>,
    ) -> Result<&'a [u8]> {
        let length = (wanted.end - wanted.start) as usize;
        let cut_off = || {
            let end = wanted.end;
            bytes.fault(format_args!(
                ": the file is cut off before byte {end}; copy it again"
            ))
        };
        match bytes {
            Bytes::Memory(memory) => memory
                .get(wanted.start as usize..wanted.end as usize)
                .ok_or_else(cut_off),
            Bytes::File(path, file) => {
                if wanted.start < self.held.start || wanted.end > self.held.end {
                    let span = around();
                    let size = (span.end - span.start) as usize;
                    self.clear();
                    self.buffer.resize(size.max(self.buffer.len()), 0);
                    read_at(file, &mut self.buffer[..size], span.start).map_err(
                        |cause| match cause.kind() {
                            io::ErrorKind::UnexpectedEof => cut_off(),
                            _ => Error::io(path)(cause),
                        },
                    )?;
                    self.held = span;
                }
                Ok(&self.buffer[(wanted.start - self.held.start) as usize..][..length])
            }
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
        if read == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer = &mut buffer[read..];
        offset += read as u64;
    }
    Ok(())
}
