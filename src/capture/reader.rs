//! Reading a capture from its start, with one block in memory at a time.

use std::fs::File;
use std::io;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;

use super::block::{BlockKind, Header};
use super::{
    block, journal_hasher, volume, Data, HostTransfer, Record, HEADER_SIZE, JOURNAL_NUMBER,
    JOURNAL_STATE, MAGIC, VERSION,
};

/// The most bytes of a program's SPIR-V or source.
const MAX_PROGRAM: u64 = 256 << 20;

/// How a capture stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Ending {
    Complete,
    /// The application crashed, was killed, or is still running.
    Interrupted,
    /// The file is truncated.
    Truncated,
}

pub(crate) struct Reader {
    file: File,
    next_block: u64,
    record_blocks: u64,
    /// The number of blocks of records that come before the journal's.
    blocks_before_journal: u64,
    /// The journal's records, until they are reached.
    journal: Option<Vec<u8>>,
    /// The records being read.
    records: Vec<u8>,
    /// The offset of the next record in `records`.
    position: usize,
    has_ended: bool,
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

fn damaged(offset: u64) -> impl Fn(&str) -> io::Error {
    move |problem| {
        invalid(format!(
            "the capture is damaged near byte {offset}: {problem}"
        ))
    }
}

/// Turns a record of version 1 into today's.
fn migrate(record: Record) -> Record {
    let transfer = |at, extent, data| HostTransfer {
        at,
        extent,
        host_strides: [0; 2],
        data: vec![data],
    };
    match record {
        Record::WriteChunk { to, extent, data } => Record::Write(transfer(to, extent, data)),
        Record::ExpectChunk { at, extent, data } => Record::Expect(transfer(at, extent, data)),
        record => record,
    }
}

impl Reader {
    /// Whether a file starts as a capture does.
    pub fn recognizes(file: &File) -> bool {
        let mut magic = [0; MAGIC.len() - 1];
        file.read_exact_at(&mut magic, 0).is_ok() && MAGIC.starts_with(&magic)
    }

    pub fn new(file: File) -> io::Result<Self> {
        let mut header = [0; HEADER_SIZE];
        match file.read_exact_at(&mut header, 0) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            Ok(()) if header.starts_with(MAGIC) => {}
            Ok(()) if header.starts_with(&MAGIC[..7]) && header[7] == MAGIC[7] ^ 1 => {
                return Err(invalid(
                    "it was made on a machine of the other byte order, and a capture does not say \
                     which bytes of a buffer belong together"
                        .into(),
                ))
            }
            _ => return Err(invalid("this is not a Trefoil capture".into())),
        }
        let dword =
            |at: usize| u32::from_le_bytes(bytemuck::pod_read_unaligned(&header[at..at + 4]));
        let [version, capacity, len, checksum] =
            [8, 12, JOURNAL_STATE, JOURNAL_STATE + 4].map(dword);
        if !(1..=VERSION).contains(&version) {
            return Err(invalid(format!(
                "the capture has format version {version}, and this release reads 1 to {VERSION}"
            )));
        }
        if len > capacity || capacity as usize > block::MAX_SIZE {
            return Err(damaged(0)("the journal's size is wrong"));
        }

        let number = u64::from_le_bytes(bytemuck::pod_read_unaligned(
            &header[JOURNAL_NUMBER..JOURNAL_STATE],
        ));
        let mut journal = vec![0; capacity as usize];
        file.read_exact_at(&mut journal, HEADER_SIZE as u64)
            .map_err(|_| damaged(0)("the journal is cut off"))?;
        journal.truncate(len as usize);
        let mut hasher = journal_hasher(number);
        hasher.update(&journal);
        if (len, checksum) != (0, 0) && checksum != hasher.finalize() {
            return Err(damaged(HEADER_SIZE as u64)(
                "the journal's checksum is wrong",
            ));
        }
        let next_block = HEADER_SIZE as u64 + u64::from(capacity);
        Ok(Self {
            file,
            next_block,
            record_blocks: 0,
            blocks_before_journal: number,
            journal: Some(journal),
            records: Vec::new(),
            position: 0,
            has_ended: false,
        })
    }

    /// A block's header and payload, or `None` if the file ends before the block does.
    fn block(&self, offset: u64) -> io::Result<Option<(Header, Vec<u8>)>> {
        let read = || -> io::Result<_> {
            let mut header = [0; block::HEADER_SIZE];
            self.file
                .read_exact_at(&mut header, offset.min(i64::MAX as u64 / 2))?;
            let header = Header::decode(&header).map_err(damaged(offset))?;
            let mut payload = vec![0; header.stored_size];
            self.file
                .read_exact_at(&mut payload, offset + block::HEADER_SIZE as u64)?;
            Ok((header, payload))
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            result => result.map(Some),
        }
    }

    /// The records of the next block, or in the end of the journal.
    fn more_records(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some((header, payload)) = self.block(self.next_block)? {
            let blame = damaged(self.next_block);
            self.next_block += (block::HEADER_SIZE + payload.len()) as u64;
            match header.kind {
                BlockKind::Data => header.verify(&payload).map_err(blame)?,
                BlockKind::Records => {
                    self.record_blocks += 1;
                    return Ok(Some(header.unpack(payload).map_err(blame)?));
                }
            }
        }
        // If the file has more blocks than the journal follows, the last of them has the journal's
        // records. If it has fewer, some are lost.
        let is_next = self.blocks_before_journal == self.record_blocks;
        Ok(self.journal.take().filter(|_| is_next))
    }

    pub fn next(&mut self) -> io::Result<Option<Record>> {
        while self.position == self.records.len() {
            let Some(records) = self.more_records()? else {
                return Ok(None);
            };
            self.records = records;
            self.position = 0;
        }
        let (record, rest) = postcard::take_from_bytes(&self.records[self.position..])
            .map_err(|_| damaged(self.next_block)("a record is invalid"))?;
        self.position = self.records.len() - rest.len();
        let record = migrate(record);
        if self.has_lost_data_of(&record) {
            self.blocks_before_journal = u64::MAX;
            self.position = self.records.len();
            return Ok(None);
        }
        self.has_ended |= record == Record::End;
        Ok(Some(record))
    }

    /// The journal is at the file's start, so its records can outlive the data that they refer to.
    fn has_lost_data_of(&self, record: &Record) -> bool {
        let (Record::Write(transfer) | Record::Expect(transfer)) = record else {
            return false;
        };
        let is_lost = |data: &Data| matches!(*data, Data::Stored(at) if at >= self.next_block);
        self.journal.is_none() && transfer.data.iter().any(is_lost)
    }

    /// Known once every record has been read.
    pub fn ending(&self) -> Ending {
        if self.has_ended {
            Ending::Complete
        } else if self.blocks_before_journal > self.record_blocks {
            Ending::Truncated
        } else {
            Ending::Interrupted
        }
    }

    fn data(&self, data: &Data) -> io::Result<Vec<u8>> {
        match *data {
            Data::Inline(ref bytes) => Ok(bytes.clone()),
            Data::Stored(offset) => match self.block(offset)? {
                Some((header, payload)) if header.kind == BlockKind::Data => {
                    header.unpack(payload).map_err(damaged(offset))
                }
                _ => Err(damaged(offset)("a record's data is missing")),
            },
        }
    }

    fn joined(&self, chunks: &[Data], limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for chunk in chunks {
            bytes.extend(self.data(chunk)?);
            if bytes.len() as u64 > limit {
                return Err(damaged(self.next_block)("a record has too much data"));
            }
        }
        Ok(bytes)
    }

    /// A program's SPIR-V or source.
    pub fn chunked(&self, chunks: &[Data]) -> io::Result<Vec<u8>> {
        self.joined(chunks, MAX_PROGRAM)
    }

    /// Exactly as many bytes as the box has.
    pub fn contents(&self, transfer: &HostTransfer) -> io::Result<Vec<u8>> {
        let size = volume(transfer.extent);
        let bytes = self.joined(&transfer.data, size)?;
        if (bytes.len() as u64) < size {
            return Err(damaged(self.next_block)("a record has too little data"));
        }
        Ok(bytes)
    }
}
