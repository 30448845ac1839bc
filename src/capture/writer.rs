//! Writing a capture so that it is readable at every moment.
//!
//! A record must outlive a crash in the launch that it describes, and a system call for each would
//! cost more than the launch. So records go to a journal, a mapped part of the file, and from there
//! into a compressed block when it is full.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::io::Write;
use std::sync::atomic::{fence, Ordering};

use memmap2::{MmapMut, MmapOptions};

use super::block::BlockKind;
use super::{
    block, journal_hasher, Data, Record, CHUNK, HEADER_SIZE, JOURNAL_NUMBER, JOURNAL_STATE, MAGIC,
    VERSION,
};

/// Data up to this size goes into its record.
const INLINE: usize = 128;
/// At least this many of the latest chunks are searched for a duplicate.
const REMEMBERED: usize = 1 << 14;

pub(crate) struct Writer {
    file: File,
    end: u64,
    /// The file's header and its journal.
    head: MmapMut,
    journal_len: usize,
    journal_hasher: crc32fast::Hasher,
    record_blocks: u64,
    /// The offsets of the newest chunks, by their hashes.
    recent_chunks: HashMap<u128, u64>,
    /// What `recent_chunks` held when it was last full.
    older_chunks: HashMap<u128, u64>,
    scratch: Vec<u8>,
}

impl Writer {
    /// A journal that holds a few hundred launches.
    pub const JOURNAL: usize = 16 << 10;

    /// `file` is empty, and open for reading and writing.
    pub fn new(mut file: File, journal: usize) -> io::Result<Self> {
        let mut head = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &(journal as u32).to_le_bytes(),
        ]
        .concat();
        head.resize(HEADER_SIZE + journal, 0);
        file.write_all(&head)?;
        // SAFETY: these bytes have been written, so the disk has room for them, and the file is
        // ours alone: it is a new one, and a reader never changes it.
        let head = unsafe { MmapOptions::new().len(head.len()).map_mut(&file)? };
        Ok(Self {
            file,
            end: head.len() as u64,
            head,
            journal_len: 0,
            journal_hasher: journal_hasher(0),
            record_blocks: 0,
            recent_chunks: HashMap::new(),
            older_chunks: HashMap::new(),
            scratch: Vec::new(),
        })
    }

    /// Sets a field of the header with one store, after all earlier ones and before all later ones.
    fn publish(&mut self, at: usize, value: u64) {
        fence(Ordering::Release);
        *bytemuck::from_bytes_mut(&mut self.head[at..at + 8]) = value.to_le();
        fence(Ordering::Release);
    }

    fn append(&mut self, block: &[u8]) -> io::Result<u64> {
        self.file.write_all(block)?;
        self.end += block.len() as u64;
        Ok(self.end - block.len() as u64)
    }

    /// Adds a block that has the journal's records and then these, and empties the journal.
    fn seal(&mut self, more: &[u8]) -> io::Result<()> {
        let records = [&self.head[HEADER_SIZE..][..self.journal_len], more].concat();
        if records.len() > block::MAX_SIZE {
            return Err(io::Error::other(format!(
                "a record of {} bytes is too large",
                more.len()
            )));
        }
        self.append(&block::encode(BlockKind::Records, &records))?;
        self.record_blocks += 1;
        self.journal_len = 0;
        self.journal_hasher = journal_hasher(self.record_blocks);
        self.publish(JOURNAL_STATE, 0);
        self.publish(JOURNAL_NUMBER, self.record_blocks);
        Ok(())
    }

    pub fn record(&mut self, record: &Record) -> io::Result<()> {
        self.scratch.clear();
        let bytes = postcard::to_extend(record, std::mem::take(&mut self.scratch))
            .map_err(io::Error::other)?;
        match self.head[HEADER_SIZE + self.journal_len..].get_mut(..bytes.len()) {
            Some(free) => {
                free.copy_from_slice(&bytes);
                self.journal_len += bytes.len();
                self.journal_hasher.update(&bytes);
                let checksum = u64::from(self.journal_hasher.clone().finalize());
                self.publish(JOURNAL_STATE, checksum << 32 | self.journal_len as u64);
            }
            None => self.seal(&bytes)?,
        }
        self.scratch = bytes;
        Ok(())
    }

    /// Stores at most [`CHUNK`] bytes, unless the file has them already.
    fn data(&mut self, bytes: &[u8]) -> io::Result<Data> {
        if bytes.len() <= INLINE {
            return Ok(Data::Inline(bytes.into()));
        }
        let hash = xxhash_rust::xxh3::xxh3_128(bytes);
        let known = self
            .recent_chunks
            .get(&hash)
            .or_else(|| self.older_chunks.get(&hash));
        let offset = match known {
            Some(&offset) => offset,
            None => self.append(&block::encode(BlockKind::Data, bytes))?,
        };
        if self.recent_chunks.len() == REMEMBERED {
            std::mem::swap(&mut self.recent_chunks, &mut self.older_chunks);
            self.recent_chunks.clear();
        }
        self.recent_chunks.insert(hash, offset);
        Ok(Data::Stored(offset))
    }

    pub fn chunked(&mut self, bytes: &[u8]) -> io::Result<Vec<Data>> {
        bytes.chunks(CHUNK).map(|chunk| self.data(chunk)).collect()
    }
}
