//! A resource as the layer knows it: what it was made for, where it is, and its guard bands.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use super::rule::require;
use super::Shared;
use crate::base::sync::Lock;
use crate::pipe::*;

/// The bytes of each band. As an offset it keeps every alignment that a driver asks for.
const BAND: u32 = 4096;

/// No run of equal bytes or dwords matches it, so a stray fill of any value shows.
static FILLING: [u8; BAND as usize] = {
    let mut bytes = [0; BAND as usize];
    let mut at = 0;
    while at < bytes.len() {
        bytes[at] = 0x81 + (at % 113) as u8;
        at += 1;
    }
    bytes
};

pub(super) struct Tracked {
    pub inner: Resource,
    pub template: ResourceTemplate,
    /// The bytes before the buffer's first, which every offset is moved by.
    pub front: u32,
    /// Where each band starts in `inner`.
    bands: Vec<u32>,
    /// Whether the bands have been filled.
    armed: Mutex<bool>,
    is_user_memory: bool,
    /// Whether it has been bound as a global buffer, which some drivers do not count as a write.
    pub was_global: AtomicBool,
    /// The address of `inner`, as the driver first gave it.
    address: OnceLock<u64>,
    shared: Arc<Shared>,
}

impl Tracked {
    fn new(
        shared: &Arc<Shared>,
        template: &ResourceTemplate,
        inner: Resource,
        is_user_memory: bool,
    ) -> Self {
        Self {
            inner,
            template: *template,
            front: 0,
            bands: Vec::new(),
            armed: Mutex::new(false),
            is_user_memory,
            was_global: AtomicBool::new(false),
            address: OnceLock::new(),
            shared: shared.clone(),
        }
    }

    pub fn unguarded(
        shared: &Arc<Shared>,
        template: &ResourceTemplate,
        user_memory: Resource,
    ) -> Resource {
        Resource::new(Self::new(shared, template, user_memory, true))
    }

    pub fn create(shared: &Arc<Shared>, template: &ResourceTemplate) -> PipeResult<Resource> {
        let screen = &shared.screen;
        let size = template.size[0];
        let headroom = screen
            .caps()
            .max_mem_alloc_size
            .min(u32::MAX.into())
            .saturating_sub(size.into());
        if template.target != Target::Buffer || headroom < u64::from(2 * BAND) {
            return Ok(Resource::new(Self::new(
                shared,
                template,
                screen.resource_create(template)?,
                false,
            )));
        }
        // A constant buffer is bound whole, so nothing can come before it.
        let front = if template.bind.contains(Bind::CONSTANT_BUFFER) {
            0
        } else {
            BAND
        };
        let inner = screen.resource_create(&ResourceTemplate {
            size: [front + size + BAND, 1, 1],
            ..*template
        })?;
        let mut tracked = Self::new(shared, template, inner, false);
        tracked.front = front;
        if front != 0 {
            tracked.bands.push(0);
        }
        tracked.bands.push(front + size);
        Ok(Resource::new(tracked))
    }

    pub fn pixel_size(&self) -> usize {
        self.template.format.map_or(1, Format::pixel_size)
    }

    /// Checks a region, and returns it as the driver must see it.
    pub fn region(&self, hook: &str, Region { mut origin, extent }: Region) -> PipeResult<Region> {
        let size = self.template.size;
        let fits = (0..3)
            .all(|axis| (1..=size[axis].saturating_sub(origin[axis])).contains(&extent[axis]));
        require!(
            self.shared.report,
            Range,
            fits,
            "{hook}: {extent:?} at {origin:?} is empty or leaves {size:?}"
        )?;
        origin[0] += self.front;
        Ok(Region { origin, extent })
    }

    pub fn check_bind(&self, hook: &str, bind: Bind) -> PipeResult<()> {
        let own = self.template.bind;
        require!(
            self.shared.report,
            BindFlags,
            own.contains(bind),
            "{hook}: the resource has {own:?}, not {bind:?}"
        )
    }

    /// The addresses of the buffer's own bytes, once it has been bound.
    pub fn extent(&self) -> Option<Range<u64>> {
        let start = self.address.get()?.saturating_add(self.front.into());
        Some(start..start.saturating_add(self.template.size[0].into()))
    }

    /// Checks the address that a hook gave for the start of `inner`.
    pub fn found_at(&self, address: u64, hook: &str) -> PipeResult<()> {
        let report = &self.shared.report;
        let caps = self.shared.screen.caps();
        let end = address.saturating_add(u64::from(self.front) + u64::from(self.template.size[0]));
        let bits = caps.abi.address_bits;
        let is_valid = address != 0 && end < u64::MAX >> (64 - bits);
        require!(
            report,
            Handle,
            is_valid,
            "{hook} put a buffer at {address:#x}, which is not a {bits}-bit address"
        )?;
        if self.address.set(address).is_err() {
            let before = self.address.get().copied().unwrap_or(address);
            return require!(
                report,
                Handle,
                address == before,
                "{hook} put a buffer at {address:#x}, which was at {before:#x}"
            );
        }
        if self.is_user_memory {
            return Ok(());
        }

        let align = HostMemory::ALIGN as u64;
        _ = require!(
            report,
            Alignment,
            address % align == 0,
            "{hook} put a buffer at {address:#x}, which is not a multiple of {align}"
        );
        let mut extents = self.shared.extents.locked();
        let clash = extents
            .range(..end)
            .next_back()
            .map(|(&start, &end)| start..end)
            .filter(|other| other.end > address);
        extents.insert(address, end);
        require!(
            report,
            Aliasing,
            clash.is_none(),
            "{hook} put a buffer at {address:#x}, within another at {:#x?}",
            clash.unwrap_or_default()
        )
    }

    /// Fills the bands if that has not been done.
    pub fn arm(&self, pipe: &mut dyn PipeContext) -> PipeResult<()> {
        let mut armed = self.armed.locked();
        if !*armed && !self.bands.is_empty() {
            for &band in &self.bands {
                pipe.buffer_subdata(&self.inner, band, &FILLING)?;
            }
            // Another context may be the next to read them.
            self.shared.screen.fence_finish(&pipe.flush()?, None);
        }
        *armed = true;
        Ok(())
    }

    /// The range of changed bytes in each band, counted from the buffer's first byte.
    pub fn damage(&self, pipe: &mut dyn PipeContext) -> PipeResult<Vec<Range<i64>>> {
        let screen = &self.shared.screen;
        if !self.bands.is_empty() && !screen.caps().synchronous {
            screen.fence_finish(&pipe.flush()?, None);
        }
        let mut found = Vec::new();
        for &band in &self.bands {
            pipe.map_read(&self.inner, Region::bytes(band, BAND), &mut |mapped| {
                if mapped.bytes != FILLING {
                    let offsets = (i64::from(band) - i64::from(self.front)..)
                        .zip(mapped.bytes.iter().zip(&FILLING));
                    let mut changed = offsets
                        .filter(|(_, (now, then))| now != then)
                        .map(|(offset, _)| offset);
                    found.extend(
                        changed
                            .next()
                            .map(|first| first..changed.last().unwrap_or(first) + 1),
                    );
                }
            })?;
        }
        if !found.is_empty() {
            *self.armed.locked() = false;
        }
        Ok(found)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if let Some(address) = self.address.get().filter(|_| !self.is_user_memory) {
            self.shared.extents.locked().remove(address);
        }
    }
}
