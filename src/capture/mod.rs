//! The file format of captures. `docs/reference/file-formats.md` specifies it.
//!
//! This module knows nothing of OpenCL's objects: `core::recorder` writes records, and the
//! `trefoil` command acts on them.

mod block;
#[cfg(feature = "tool")]
mod reader;
mod record;
#[cfg(all(test, feature = "tool"))]
mod tests;
mod writer;

#[cfg(feature = "tool")]
pub(crate) use reader::Ending;
#[cfg(feature = "tool")]
pub(crate) use reader::Reader;
pub(crate) use record::*;
pub(crate) use writer::Writer;

/// Its last byte says whether the machine is big-endian, and so its buffers' contents are.
const MAGIC: &[u8; 8] = if cfg!(target_endian = "big") {
    b"TREFCAP\x01"
} else {
    b"TREFCAP\0"
};
const VERSION: u32 = 2;

/// Where the file's header has the journal's number and its state, and where the journal starts.
const JOURNAL_NUMBER: usize = 16;
const JOURNAL_STATE: usize = 24;
pub(crate) const HEADER_SIZE: usize = 32;

/// The most bytes in one [`Data`].
const CHUNK: usize = 256 << 10;

/// The start of the checksum of a journal that follows this many blocks of records.
fn journal_hasher(number: u64) -> crc32fast::Hasher {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&number.to_le_bytes());
    hasher
}
