//! Queues, transfers and events.

use std::sync::Arc;

use bytemuck::Pod;

use super::{Buffer, Image};
use crate::base::{ensure, Result};
use crate::core;
use crate::core::{Command, Location, Memory, Status, Strided};

/// An in-order queue. Its commands start without being flushed.
pub struct Queue(pub(crate) core::Queue);

/// The end of a command, or a signal from the program.
#[derive(Clone)]
pub struct Event(pub(crate) Arc<core::Event>);

impl Event {
    /// Waits for the event, and returns the command's error if it failed.
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Completes an event from [`Context::user_event`](super::Context::user_event).
    pub fn signal(&self) -> Result<()> {
        self.0.set_user_status(Status::COMPLETE)
    }
}

impl Queue {
    pub(crate) fn submit(
        &self,
        call: &'static str,
        command: Command,
        waits: &[Arc<core::Event>],
    ) -> Event {
        let event = self.0.new_event();
        self.0.enqueue(call, command, waits, Some(&event));
        Event(event)
    }

    fn whole(&self, buffer: &Arc<Memory>) -> Result<(Location, [usize; 3])> {
        buffer.check_usable_on(&self.0)?;
        buffer.everything()
    }

    /// Waits for the commands so far, and returns what a buffer or image holds, tightly packed.
    pub(crate) fn contents<T: Pod>(&self, memory: &Arc<Memory>) -> Result<Vec<T>> {
        memory.check_usable_on(&self.0)?;
        let (from, extent) = memory.everything()?;
        let host = Memory::scratch(extent.iter().product())?;
        let to = Location::Host(host.clone(), Strided::tight(extent));
        self.submit("Queue::read", Command::Copy { from, to, extent }, &[])
            .wait()?;
        Ok(host.with_bytes(0, host.size(), bytemuck::pod_collect_to_vec))
    }

    /// Waits for the commands so far, and returns a buffer's contents.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.contents(&buffer.0)
    }

    /// Waits for the commands so far, and returns an image's pixels with no gaps between rows.
    pub fn read_image<T: Pod>(&self, image: &Image) -> Result<Vec<T>> {
        self.contents(&image.0)
    }

    /// Replaces a buffer's contents with a copy of `data`.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) -> Result<Event> {
        let (to, extent) = self.whole(&buffer.0)?;
        ensure!(
            extent[0] == size_of_val(data),
            InvalidValue,
            "the buffer takes {} bytes, got {}",
            extent[0],
            size_of_val(data)
        );
        let from = Location::Host(Memory::stage(bytemuck::cast_slice(data))?, Strided::at(0));
        Ok(self.submit("Queue::write", Command::Copy { from, to, extent }, &[]))
    }

    /// Sets each element of a buffer, whose size must be a power of two up to 128 bytes.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, value: T) -> Result<Event> {
        let (to, extent) = self.whole(&buffer.0)?;
        Ok(self.submit(
            "Queue::fill",
            Command::fill(|| Ok(to), 0, extent[0], bytemuck::bytes_of(&value))?,
            &[],
        ))
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use crate::pipe::{Access, ChannelOrder, ChannelType, Format};
    use crate::{Context, Device, ErrorKind, Settings};

    #[test]
    fn an_image_is_read_only_on_a_device_that_can_have_it() {
        let plain = Settings::default()
            .with("RUSTICL_ENABLE", "llvmpipe")
            .unwrap();
        let layered = plain.clone().with("TREFOIL_LAYERS", "fault").unwrap();
        let no_images = layered
            .with("TREFOIL_FAULT", "hide=set_shader_images")
            .unwrap();
        let screen = crate::mesa_screens(&plain).remove(0);
        let able = Device::new(screen.clone(), &plain).unwrap();
        let unable = Device::new(screen, &no_images).unwrap();
        let context = Context::new(&[&able, &unable]).unwrap();
        let format = Format::new(ChannelOrder::R, ChannelType::Sint32);
        let image = context.image(format, [1, 1], Access::Read, &[7]).unwrap();

        let read_on = |device| context.queue(device).unwrap().read_image::<i32>(&image);
        assert_eq!(read_on(&able), Ok(vec![7]));
        assert_eq!(
            read_on(&unable).unwrap_err().kind(),
            ErrorKind::InvalidOperation
        );
    }
}
