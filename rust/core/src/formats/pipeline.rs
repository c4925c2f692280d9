//! Parses a stream of records on every thread, and writes their rows in order.
//!
//! A worker reads a piece, unpacks it, takes over the unfinished record of the piece before, and parses.
//! The piece stays in that core's cache all the way, and only reading, the hand-over and writing take turns.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::calls::{Output, Rows, Summary};
use super::stream::{Piece, Stream};
use super::{Fault, MAX_RECORD_BYTES, Sink};
use crate::{Error, Result, Stop};

pub trait Records: Sync {
    /// The place of the record that follows `done` others, for a message.
    fn place(&self, done: u64) -> String;

    /// The length of some whole records at the start of `bytes`. The first `seen` bytes were offered before.
    fn whole(&self, bytes: &[u8], seen: usize) -> usize;

    /// Adds the records in `bytes` to `rows`. Only the file's last may be unfinished.
    fn parse(&self, bytes: &[u8], rows: &mut Rows) -> std::result::Result<(), Fault>;
}

struct Reading<'a> {
    stream: Stream<'a>,
    next: u64,
    ended: bool,
}

struct HandOver {
    turn: u64,
    carry: Vec<u8>,
}

/// The outcome of one piece.
struct Parsed {
    rows: Output,
    fault: Option<Fault>,
}

struct Writing<'a> {
    sinks: [Sink<'a>; 3],
    next: u64,
    early: BTreeMap<u64, Parsed>,
    summary: Summary,
    error: Option<Error>,
}

impl Writing<'_> {
    /// Writes every piece whose turn has come, so the first fault in the file is the one reported.
    fn catch_up(&mut self, name: &str, records: &impl Records) -> Result<()> {
        while let Some(piece) = self.early.remove(&self.next) {
            self.summary.add(&piece.rows.summary);
            if let Some(cause) = piece.fault {
                let place = records.place(self.summary.tally.records);
                return Err(Error::Input(format!("{name}, {place}: {cause}")));
            }
            let Output {
                bed, bim, dosages, ..
            } = &piece.rows;
            for (sink, bytes) in self.sinks.iter_mut().zip([bed, bim, dosages]) {
                sink.write(bytes)?;
            }
            self.next += 1;
        }
        Ok(())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Converts `carry`, which was read with the header, and the rest of `stream`. `blank` is empty rows.
pub fn run(
    name: &str,
    (stream, carry): (Stream, Vec<u8>),
    records: &impl Records,
    blank: &Rows,
    sinks: [Sink; 3],
    stop: &Stop,
) -> Result<Summary> {
    let reading = Mutex::new(Reading {
        stream,
        next: 0,
        ended: false,
    });
    let (hand_over, handed) = (Mutex::new(HandOver { turn: 0, carry }), Condvar::new());
    let writing = Mutex::new(Writing {
        sinks,
        next: 0,
        early: BTreeMap::new(),
        summary: Summary::default(),
        error: None,
    });

    // A worker waits only for lower numbers, which running workers hold, so any number of threads will do.
    let work = || {
        let (mut piece, mut rows) = (Piece::default(), blank.clone());
        loop {
            let mut source = lock(&reading);
            if source.ended || stop.check().is_err() {
                return;
            }
            let (number, filled) = (source.next, source.stream.fill(&mut piece));
            source.next += 1;
            source.ended = filled != Ok(true);
            drop(source);

            let (unpacked, last) = (piece.unpack(), filled == Ok(false));
            let mut broken = unpacked.and(filled).err();
            let mut before = handed
                .wait_while(lock(&hand_over), |before| before.turn != number)
                .unwrap_or_else(PoisonError::into_inner);
            let (seen, last) = (before.carry.len(), last && broken.is_none());
            let seen = if number == 0 { 0 } else { seen };
            piece.exchange(&mut before.carry, |bytes| match last {
                true => bytes.len(),
                false => records.whole(bytes, seen),
            });
            if before.carry.len() > MAX_RECORD_BYTES {
                broken = Some(format!(
                    "it is longer than the limit of {} MB",
                    MAX_RECORD_BYTES >> 20
                ));
            }
            before.turn += 1;
            drop(before);
            handed.notify_all();

            let fault = records.parse(piece.bytes(), &mut rows).err().or(broken);
            let mut failed = fault.is_some();
            let rows = rows.take();
            let mut output = lock(&writing);
            output.early.insert(number, Parsed { rows, fault });
            if output.error.is_none() {
                output.error = output.catch_up(name, records).err();
            }
            failed |= output.error.is_some();
            drop(output);
            if failed {
                lock(&reading).ended = true;
            }
        }
    };
    rayon::scope(|scope| {
        for _ in 1..rayon::current_num_threads() {
            scope.spawn(|_| work());
        }
        work();
    });

    stop.check()?;
    let output = writing.into_inner().unwrap_or_else(PoisonError::into_inner);
    output.error.map_or(Ok(output.summary), Err)
}
