//! A file's bytes in pieces: plain, gzip, or BGZF, whose blocks any thread can unpack.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::mem;

use flate2::bufread::MultiGzDecoder;
use libdeflater::Decompressor;

use super::Fault;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const BLOCK_HEADER: usize = 18;
const MAX_BLOCK: usize = 1 << 16;

type Input<'a> = Box<dyn BufRead + Send + 'a>;

/// `bytes`, which were read to look at, and then the rest of `input`.
fn rejoined<'a>(bytes: Vec<u8>, input: impl Read + Send + 'a) -> Input<'a> {
    Box::new(BufReader::with_capacity(
        MAX_BLOCK,
        Cursor::new(bytes).chain(input),
    ))
}

fn read_up_to(input: &mut impl Read, most: usize, into: &mut Vec<u8>) -> Result<usize, Fault> {
    input.take(most as u64).read_to_end(into).map_err(explain)
}

pub fn explain(cause: io::Error) -> Fault {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => cut_off("inside its compressed data"),
        _ if cause.raw_os_error().is_some() => format!("cannot be read: {cause}"),
        _ => format!("the compressed data is damaged ({cause}); copy the file again"),
    }
}

pub fn cut_off(place: &str) -> Fault {
    format!("the file is cut off {place}; copy it again")
}

/// The text of a plain or gzip file, for a reader that takes it line by line.
pub fn text<'a>(mut input: impl Read + Send + 'a) -> Result<Input<'a>, Fault> {
    let mut start = Vec::new();
    read_up_to(&mut input, GZIP_MAGIC.len(), &mut start)?;
    let packed = start == GZIP_MAGIC;
    let input = rejoined(start, input);
    Ok(match packed {
        true => rejoined(Vec::new(), MultiGzDecoder::new(input)),
        false => input,
    })
}

/// Some of a file. Its bytes lie at `start..end` of `buffer`, after room for an unfinished record.
#[derive(Default)]
pub struct Piece {
    packed: Vec<u8>,
    /// The packed and unpacked size of each BGZF block in `packed`.
    blocks: Vec<(usize, usize)>,
    /// Where `packed` starts in the file.
    offset: u64,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    decompressor: Decompressor,
}

impl Piece {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    fn make_room(&mut self, size: usize) -> &mut [u8] {
        if self.buffer.len() < self.end + size {
            self.buffer.resize(self.end + size, 0);
        }
        &mut self.buffer[self.end..][..size]
    }

    /// Unpacks the BGZF blocks, if any. This is most of the work, and needs no lock.
    pub fn unpack(&mut self) -> Result<(), Fault> {
        self.make_room(self.blocks.iter().map(|block| block.1).sum());
        let mut at = 0;
        for &(packed, size) in &self.blocks {
            let block = &self.packed[at..][..packed];
            let room = &mut self.buffer[self.end..][..size];
            if self.decompressor.gzip_decompress(block, room) != Ok(size) {
                return Err(damaged_block(self.offset + at as u64));
            }
            at += packed;
            self.end += size;
        }
        Ok(())
    }

    /// Puts `carry` in front, and leaves in it what follows the first `whole(bytes)` bytes.
    pub fn exchange(&mut self, carry: &mut Vec<u8>, whole: impl FnOnce(&[u8]) -> usize) {
        if carry.len() <= self.start {
            self.start -= carry.len();
            self.buffer[self.start..][..carry.len()].copy_from_slice(carry);
        } else {
            // A record of many pieces grows in `carry`, so that it is copied once.
            carry.extend_from_slice(self.bytes());
            let size = whole(carry);
            self.end = self.start;
            if size > 0 {
                self.buffer = carry.split_off(size);
                mem::swap(&mut self.buffer, carry);
                (self.start, self.end) = (0, size);
            }
            return;
        }
        let cut = self.start + whole(self.bytes());
        carry.clear();
        carry.extend_from_slice(&self.buffer[cut..self.end]);
        self.end = cut;
    }
}

fn damaged_block(offset: u64) -> Fault {
    format!("the compressed block at byte {offset} is damaged; copy the file again")
}

pub struct Stream<'a> {
    input: Input<'a>,
    piece_bytes: usize,
    /// Whether BGZF blocks may come next. Otherwise `input` gives unpacked bytes.
    blocked: bool,
    offset: u64,
    /// BGZF ends with an empty block, which shows that the file was not cut between two others.
    last_block_full: bool,
}

impl<'a> Stream<'a> {
    pub fn new(input: impl Read + Send + 'a, piece_bytes: usize) -> Self {
        Self {
            input: rejoined(Vec::new(), input),
            piece_bytes: piece_bytes.max(1),
            blocked: true,
            offset: 0,
            last_block_full: false,
        }
    }

    /// Reads the next piece, which [`Piece::unpack`] then completes. False if it is the last.
    pub fn fill(&mut self, piece: &mut Piece) -> Result<bool, Fault> {
        piece.packed.clear();
        piece.blocks.clear();
        piece.offset = self.offset;
        (piece.start, piece.end) = (self.piece_bytes, self.piece_bytes);
        if self.blocked {
            return self.fill_blocks(piece);
        }
        let room = piece.make_room(self.piece_bytes);
        let mut size = 0;
        while size < room.len() {
            match self.input.read(&mut room[size..]) {
                Ok(0) => break,
                Ok(more) => size += more,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(explain(cause)),
            }
        }
        piece.end += size;
        Ok(size == self.piece_bytes)
    }

    fn fill_blocks(&mut self, piece: &mut Piece) -> Result<bool, Fault> {
        let mut unpacked = 0;
        while unpacked.max(piece.packed.len()) < self.piece_bytes {
            let at = piece.packed.len();
            read_up_to(&mut self.input, BLOCK_HEADER, &mut piece.packed)?;
            let size = match piece.packed[at..] {
                [] if self.last_block_full => return Err(cut_off("before its end-of-file block")),
                [] => return Ok(false),
                [
                    0x1f,
                    0x8b,
                    8,
                    4,
                    _,
                    _,
                    _,
                    _,
                    _,
                    _,
                    6,
                    0,
                    b'B',
                    b'C',
                    2,
                    0,
                    low,
                    high,
                ] => usize::from(u16::from_le_bytes([low, high])) + 1,
                _ => return self.leave_blocks(piece.packed.split_off(at)),
            };
            let rest = size.saturating_sub(BLOCK_HEADER);
            if read_up_to(&mut self.input, rest, &mut piece.packed)? < rest {
                return Err(cut_off("inside a compressed block"));
            }
            let length = piece
                .packed
                .last_chunk()
                .map_or(0, |&end| u32::from_le_bytes(end)) as usize;
            if rest < 8 || length > MAX_BLOCK {
                return Err(damaged_block(self.offset));
            }
            piece.blocks.push((size, length));
            unpacked += length;
            self.offset += size as u64;
            self.last_block_full = length > 0;
        }
        Ok(true)
    }

    /// Goes on as plain text or ordinary gzip, from `start`, which is not a BGZF header.
    fn leave_blocks(&mut self, start: Vec<u8>) -> Result<bool, Fault> {
        if self.offset > 0 && !start.starts_with(GZIP_MAGIC) {
            return Err(damaged_block(self.offset));
        }
        let rest = mem::replace(&mut self.input, Box::new(io::empty()));
        self.input = text(Cursor::new(start).chain(rest))?;
        self.blocked = false;
        Ok(true)
    }
}
