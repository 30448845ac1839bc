//! Moving bytes between the host and a buffer that is across a bus, or that is not to be mapped.
//!
//! Left to itself, a driver allocates a staging buffer for each transfer, and has the host and the
//! device copy one after the other. Here a queue keeps two, and the host copies one piece while the
//! device copies the next.

use super::{Executor, Submission};
use crate::base::bulk;
use crate::core::memory::storage::staging_template;
use crate::pipe::*;

/// The least upload worth staging. The driver's own uploader takes smaller ones without waiting.
pub(super) const UPLOAD_FROM: usize = 1 << 20;
const SMALLEST: u32 = 64 << 10;
const PIECE: usize = 8 << 20;

struct StagingBuffer {
    resource: Resource,
    size: u32,
    /// The batch that last read it, until that has been waited for.
    reader: Option<Submission>,
}

#[derive(Default)]
pub(super) struct Staging {
    slots: [Option<StagingBuffer>; 2],
}

#[derive(Clone, Copy)]
struct Piece {
    /// Which of the two buffers it goes through.
    slot: usize,
    start: usize,
    len: u32,
}

fn pieces(len: usize) -> impl Iterator<Item = Piece> {
    (0..len).step_by(PIECE).map(move |start| Piece {
        slot: start / PIECE % 2,
        start,
        len: PIECE.min(len - start) as u32,
    })
}

/// A piece that the device is copying into its staging buffer.
struct Download {
    piece: Piece,
    stage: Resource,
    submission: Submission,
}

impl Executor {
    pub(super) fn staging_buffer(&self, size: u32, bind: Bind) -> PipeResult<Resource> {
        self.device
            .screen
            .resource_create(&staging_template(size, bind))
    }

    /// A piece's buffer, idle and grown to hold it.
    fn stage(&mut self, piece: Piece) -> PipeResult<Resource> {
        if let Some(buffer) = &mut self.staging.slots[piece.slot] {
            if buffer.size >= piece.len {
                let resource = buffer.resource.clone();
                if let Some(reader) = buffer.reader.take() {
                    self.wait(reader)?;
                }
                return Ok(resource);
            }
        }
        let size = piece.len.next_power_of_two().max(SMALLEST);
        let resource = self.staging_buffer(size, Bind::empty())?;
        self.staging.slots[piece.slot] = Some(StagingBuffer {
            resource: resource.clone(),
            size,
            reader: None,
        });
        Ok(resource)
    }

    /// Forgets both buffers if a transfer has failed, since nothing then says when they are idle.
    fn with_staging(&mut self, work: impl FnOnce(&mut Self) -> PipeResult<()>) -> PipeResult<()> {
        work(self).inspect_err(|_| self.staging = Staging::default())
    }

    /// Uploads a few bytes through a buffer of their own, which the driver frees when it is done.
    pub(super) fn upload_queued(
        &mut self,
        bytes: &[u8],
        buffer: &Resource,
        offset: usize,
    ) -> PipeResult<()> {
        let len = bytes.len() as u32;
        let stage = self.staging_buffer(len, Bind::empty())?;
        let pipe = self.waiting_pipe();
        pipe.buffer_subdata(&stage, 0, bytes)?;
        pipe.resource_copy_region(buffer, [offset as u32, 0, 0], &stage, Region::bytes(0, len))
    }

    pub(super) fn upload_staged(
        &mut self,
        bytes: &[u8],
        buffer: &Resource,
        offset: usize,
    ) -> PipeResult<()> {
        self.with_staging(|executor| {
            for piece in pieces(bytes.len()) {
                let stage = executor.stage(piece)?;
                let region = Region::bytes(0, piece.len);
                let source = &bytes[piece.start..][..piece.len as usize];
                let mut write = |mapped: Mapping<&mut [u8]>| bulk::copy(mapped.bytes, source);
                let origin = [(offset + piece.start) as u32, 0, 0];
                let pipe = executor.waiting_pipe();
                pipe.map_write(&stage, region, &mut write)?;
                pipe.resource_copy_region(buffer, origin, &stage, region)?;
                let submission = executor.submit()?;
                if let Some(slot) = &mut executor.staging.slots[piece.slot] {
                    slot.reader = Some(submission);
                }
            }
            Ok(())
        })
    }

    pub(super) fn download_staged(
        &mut self,
        buffer: &Resource,
        offset: usize,
        to: &HostMemory,
    ) -> PipeResult<()> {
        self.with_staging(|executor| {
            let mut previous = None;
            for piece in pieces(to.size()) {
                let stage = executor.stage(piece)?;
                let region = Region::bytes((offset + piece.start) as u32, piece.len);
                executor
                    .pipe()
                    .resource_copy_region(&stage, [0; 3], buffer, region)?;
                let submission = executor.submit()?;
                if let Some(previous) = previous.replace(Download {
                    piece,
                    stage,
                    submission,
                }) {
                    executor.collect(previous, to)?;
                }
            }
            previous.map_or(Ok(()), |last| executor.collect(last, to))
        })
    }

    fn collect(&mut self, download: Download, to: &HostMemory) -> PipeResult<()> {
        let Download {
            piece,
            stage,
            submission,
        } = download;
        self.wait(submission)?;
        let mut read = |mapped: Mapping<&[u8]>| to.write(piece.start, mapped.bytes);
        self.pipe()
            .map_read(&stage, Region::bytes(0, piece.len), &mut read)
    }
}
