//! Moving bytes between the host and a discrete device's buffer.
//!
//! Left to itself, a driver allocates a staging buffer for each transfer, and has the host and the
//! device copy one after the other. Here a queue keeps two, and the host copies one piece while the
//! device copies the next.

use super::Executor;
use crate::base::bulk;
use crate::pipe::*;

/// The least upload worth staging. The driver's own uploader takes smaller ones without waiting.
pub(super) const UPLOAD_FROM: usize = 1 << 20;
const SMALLEST: u32 = 64 << 10;
const PIECE: usize = 8 << 20;

struct StagingBuffer {
    resource: Resource,
    size: u32,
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
    fence: Fence,
}

impl Executor {
    pub(super) fn staging_buffer(&self, size: u32, bind: Bind) -> PipeResult<Resource> {
        let template = ResourceTemplate {
            target: Target::Buffer,
            format: None,
            size: [size, 1, 1],
            bind,
            staging: true,
        };
        self.device.screen.resource_create(&template)
    }

    /// A piece's buffer, grown to hold it.
    fn stage(&mut self, piece: Piece) -> PipeResult<Resource> {
        let kept = self.staging.slots[piece.slot].as_ref();
        if let Some(buffer) = kept.filter(|buffer| buffer.size >= piece.len) {
            return Ok(buffer.resource.clone());
        }
        let size = piece.len.next_power_of_two().max(SMALLEST);
        let resource = self.staging_buffer(size, Bind::empty())?;
        self.staging.slots[piece.slot] = Some(StagingBuffer {
            resource: resource.clone(),
            size,
        });
        Ok(resource)
    }

    pub(super) fn upload_staged(
        &mut self,
        bytes: &[u8],
        buffer: &Resource,
        offset: usize,
    ) -> PipeResult<()> {
        for piece in pieces(bytes.len()) {
            let stage = self.stage(piece)?;
            let region = Region::bytes(0, piece.len);
            let source = &bytes[piece.start..][..piece.len as usize];
            let mut write = |mapped: Mapping<&mut [u8]>| bulk::copy(mapped.bytes, source);
            self.waiting_pipe().map_write(&stage, region, &mut write)?;
            let origin = [(offset + piece.start) as u32, 0, 0];
            self.pipe()
                .resource_copy_region(buffer, origin, &stage, region)?;
            if piece.start + source.len() < bytes.len() {
                self.submit()?;
            }
        }
        Ok(())
    }

    pub(super) fn download_staged(
        &mut self,
        buffer: &Resource,
        offset: usize,
        to: &HostMemory,
    ) -> PipeResult<()> {
        let mut previous = None;
        for piece in pieces(to.size()) {
            let stage = self.stage(piece)?;
            let region = Region::bytes((offset + piece.start) as u32, piece.len);
            self.pipe()
                .resource_copy_region(&stage, [0; 3], buffer, region)?;
            let fence = self.submit()?;
            if let Some(previous) = previous.replace(Download {
                piece,
                stage,
                fence,
            }) {
                self.collect(previous, to)?;
            }
        }
        previous.map_or(Ok(()), |last| self.collect(last, to))
    }

    fn collect(&mut self, download: Download, to: &HostMemory) -> PipeResult<()> {
        let Download {
            piece,
            stage,
            fence,
        } = download;
        // The map would wait too, but by sleeping.
        self.device.screen.fence_finish(&fence, None);
        let mut read = |mapped: Mapping<&[u8]>| to.write(piece.start, mapped.bytes);
        self.pipe()
            .map_read(&stage, Region::bytes(0, piece.len), &mut read)
    }
}
