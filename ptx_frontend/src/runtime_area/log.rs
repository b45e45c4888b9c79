//! The host's side of a segment: its header, and the records that kernels append.
//!
//! A record is its size, a stamp, and what [`format`] reads. The stamp tells it from what earlier
//! rounds have left there, and goes up by one when the record is complete.

use super::{Heap, format};

// The header's fields, as `support.ptx` lists them. It starts with the bytes asked for so far.
const CAPACITY: usize = 8;
const ASSERTIONS: usize = 48;
const STAMP: usize = 56;
const ASSERTION_FORMAT: usize = 64;
/// The bytes of the segment that come before its records.
pub const HEADER_BYTES: usize = 256;

/// One round of records in a segment.
pub struct Log {
    stamp: u32,
    /// For each record that has been seen, whether it has been made into text.
    is_rendered: Vec<bool>,
}

impl Log {
    /// No two rounds in a process have the same number.
    pub fn new(round: u64) -> Log {
        // Scattered, so that no argument of a `printf` is likely to look like it.
        let stamp = (round as u32).wrapping_mul(0x9e37_79b1) << 1;
        Log { stamp, is_rendered: Vec::new() }
    }

    /// Starts the round, with `capacity` bytes for records. `assertions` is a segment's address.
    pub fn header(&self, capacity: u64, heap: Heap, assertions: u64) -> [u8; HEADER_BYTES] {
        let format = b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n";
        let mut header = [0; HEADER_BYTES];
        header[ASSERTION_FORMAT..][..format.len()].copy_from_slice(format);
        for (field, value) in
            [(CAPACITY, capacity), (ASSERTIONS, assertions), (STAMP, self.stamp.into())]
        {
            header[field..][..8].copy_from_slice(&value.to_le_bytes());
        }
        heap.describe(&mut header);
        header
    }

    /// The text of the complete records that no earlier call has given. Kernels may have been
    /// writing when the records were copied, or have been ended in the middle of one.
    pub fn render(&mut self, mut records: &[u8]) -> Vec<u8> {
        let (mut text, mut index) = (Vec::new(), 0);
        while let Some(&start) = records.first_chunk()
            && let (size @ 8.., stamp) = halves(u64::from_le_bytes(start))
            && stamp & !1 == self.stamp
            && let Some(record) = records.split_off(..size as usize)
        {
            self.is_rendered.resize(self.is_rendered.len().max(index + 1), false);
            if stamp != self.stamp && !std::mem::replace(&mut self.is_rendered[index], true) {
                format::render(&record[8..], &mut text);
            }
            index += 1;
        }
        text
    }
}

fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_given_once_it_is_complete_and_only_in_its_round() {
        let (mut log, earlier) = (Log::new(2), Log::new(1).stamp + 1);
        let (begun, complete) = (log.stamp, log.stamp + 1);
        let records = |stamps: [u32; 3]| {
            let record = |(stamp, letter): (u32, u8)| [16, stamp, letter.into(), 0];
            let words = stamps.into_iter().zip(b'a'..).flat_map(record);
            Vec::from_iter(words.flat_map(u32::to_le_bytes))
        };
        assert_eq!(log.render(&records([begun, complete, earlier])), b"b");
        assert_eq!(log.render(&records([complete; 3])), b"ac");
    }
}
