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

#[derive(Default)]
pub(super) struct Staging([Option<(Resource, u32)>; 2]);

/// Each piece of a transfer, as its turn among the two buffers, its start and its length.
fn pieces(len: usize) -> impl Iterator<Item = (usize, usize, u32)> {
    (0..len)
        .step_by(PIECE)
        .enumerate()
        .map(move |(index, start)| (index % 2, start, PIECE.min(len - start) as u32))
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

    /// One of the two buffers, grown to hold `len` bytes.
    fn stage(&mut self, turn: usize, len: u32) -> PipeResult<Resource> {
        if let Some((buffer, _)) = self.staging.0[turn]
            .as_ref()
            .filter(|(_, size)| *size >= len)
        {
            return Ok(buffer.clone());
        }
        let size = len.next_power_of_two().max(SMALLEST);
        let buffer = self.staging_buffer(size, Bind::empty())?;
        self.staging.0[turn] = Some((buffer.clone(), size));
        Ok(buffer)
    }

    pub(super) fn upload_staged(
        &mut self,
        bytes: &[u8],
        buffer: &Resource,
        offset: usize,
    ) -> PipeResult<()> {
        for (turn, start, len) in pieces(bytes.len()) {
            let (stage, region) = (self.stage(turn, len)?, Region::bytes(0, len));
            let piece = &bytes[start..][..len as usize];
            self.waiting_pipe()
                .map_write(&stage, region, &mut |mapped| {
                    bulk::copy(mapped.bytes, piece)
                })?;
            self.pipe().resource_copy_region(
                buffer,
                [(offset + start) as u32, 0, 0],
                &stage,
                region,
            )?;
            if start + piece.len() < bytes.len() {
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
        let collect =
            |executor: &mut Self, (fence, stage, start, len): (Fence, Resource, usize, u32)| {
                // The map would wait too, but by sleeping.
                executor.device.screen.fence_finish(&fence, None);
                executor
                    .pipe()
                    .map_read(&stage, Region::bytes(0, len), &mut |mapped| {
                        to.write(start, mapped.bytes)
                    })
            };
        let mut previous = None;
        for (turn, start, len) in pieces(to.size()) {
            let stage = self.stage(turn, len)?;
            self.pipe().resource_copy_region(
                &stage,
                [0; 3],
                buffer,
                Region::bytes((offset + start) as u32, len),
            )?;
            if let Some(previous) = previous.replace((self.submit()?, stage, start, len)) {
                collect(self, previous)?;
            }
        }
        previous.map_or(Ok(()), |last| collect(self, last))
    }
}
