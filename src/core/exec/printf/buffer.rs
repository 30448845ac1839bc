//! The buffer that a queue's kernels print to.
//!
//! [`Input::PrintfBuffer`] has its format.
//!
//! The host touches only what kernels have written. So where the buffer is the host's memory, it
//! can be as large as the driver allows, and costs only the pages that are printed to.

use std::sync::Arc;

use super::Printed;
use crate::base::{ensure, Result};
use crate::core::exec::Executor;
use crate::core::memory::storage::staging_template;
use crate::core::Device;
use crate::pipe::*;

const SMALLEST: u32 = Device::MIN_PRINTF_BUFFER_SIZE;

/// The first map reads this much, which is all that most launches print.
const FIRST_READ: u32 = 64 << 10;

/// `nir/lower/printf.c` has the same offsets.
struct Header {
    /// Where the next record goes.
    next: u32,
    /// Where the records have to end.
    capacity: u32,
    /// The number of records that did not fit.
    lost: u32,
}

impl Header {
    const SIZE: u32 = 12;

    fn read(bytes: &[u8]) -> Self {
        let [next, capacity, lost] = bytemuck::pod_read_unaligned(&bytes[..Self::SIZE as usize]);
        Self {
            next,
            capacity,
            lost,
        }
    }

    fn dwords(&self) -> [u32; 3] {
        [self.next, self.capacity, self.lost]
    }
}

pub(in crate::core::exec) struct PrintfBuffer {
    pub resource: Resource,
    size: u32,
}

impl PrintfBuffer {
    fn new(device: &Device) -> PipeResult<Self> {
        let template = |size| staging_template(size, Bind::GLOBAL);
        let mut size = device.printf_buffer_size();
        // llvmpipe clears a buffer of its own, which touches every page. So it gets the host's
        // memory, and less of it if the host will not promise that much.
        if device.caps.synchronous || device.caps.system_svm {
            loop {
                let over_host =
                    HostMemory::zeroed(size as usize, HostMemory::ALIGN).and_then(|host| {
                        device
                            .screen
                            .resource_from_user_memory(&template(size), &host)
                    });
                if let Some(resource) = over_host {
                    return Ok(Self { resource, size });
                }
                if size <= SMALLEST || !device.caps.shares_host_memory() {
                    break;
                }
                size = SMALLEST.max(size / 4);
            }
        }
        let resource = device.screen.resource_create(&template(size))?;
        Ok(Self { resource, size })
    }

    fn capacity(&self) -> u32 {
        (self.size & !3) - 4
    }
}

impl Executor {
    /// An empty buffer, for [`Self::collect_printed`] to take back. After a failed launch its
    /// contents are unknown, so it is dropped instead.
    pub(in crate::core::exec) fn take_printf_buffer(&mut self) -> Result<PrintfBuffer> {
        if let Some(buffer) = self.printf_buffer.take() {
            return Ok(buffer);
        }
        let buffer = PrintfBuffer::new(&self.device)?;
        self.empty_printf_buffer(&buffer)?;
        Ok(buffer)
    }

    fn empty_printf_buffer(&mut self, buffer: &PrintfBuffer) -> Result<()> {
        let header = Header {
            next: Header::SIZE,
            capacity: buffer.capacity(),
            lost: 0,
        };
        self.unflushed = true;
        let dwords = header.dwords();
        let pipe = self.waiting_pipe();
        let result = pipe.buffer_subdata(&buffer.resource, 0, bytemuck::bytes_of(&dwords));
        self.device.watch(result)
    }

    /// Waits for the launch of `shader`, and keeps its records for the scheduler to print.
    pub(in crate::core::exec) fn collect_printed(
        &mut self,
        buffer: PrintfBuffer,
        shader: &Arc<Shader>,
    ) -> Result<()> {
        self.barrier_for_transfer(&buffer.resource, false, Access::ReadWrite);
        self.before_host_read()?;

        let (mut records, mut end, mut lost) = (Vec::new(), 0, 0);
        let first_end = FIRST_READ.min(buffer.size);
        self.read_printf_buffer(&buffer, 0..first_end, &mut |bytes| {
            let header = Header::read(bytes);
            end = header.next.clamp(Header::SIZE, buffer.capacity());
            lost = header.lost;
            records.extend(&bytes[Header::SIZE as usize..end.min(first_end) as usize]);
        })?;
        if end > first_end {
            let reserved = records.try_reserve_exact((end - first_end) as usize);
            ensure!(
                reserved.is_ok(),
                OutOfHostMemory,
                "there is no memory for the {end} bytes that the kernel has printed"
            );
            self.read_printf_buffer(&buffer, first_end..end, &mut |bytes| records.extend(bytes))?;
        }
        if !records.is_empty() {
            self.printed.push(Printed {
                shader: shader.clone(),
                records,
                lost,
            });
        }

        // Dropping a buffer gives back the pages that a long output has touched.
        if end <= SMALLEST {
            self.empty_printf_buffer(&buffer)?;
            self.printf_buffer = Some(buffer);
        } else {
            self.bindings.unbind_all();
        }
        Ok(())
    }

    fn read_printf_buffer(
        &mut self,
        buffer: &PrintfBuffer,
        range: std::ops::Range<u32>,
        read: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let region = Region::bytes(range.start, range.end - range.start);
        let mut read = |mapping: Mapping<&[u8]>| read(&mapping.bytes[..range.len()]);
        let pipe = self.waiting_pipe();
        let result = pipe.map_read(&buffer.resource, region, &mut read);
        self.device.watch(result)
    }
}
