//! The rungs that need no result from a kernel. All but the last call the hooks directly.

use std::time::Duration;

use super::fixture::{noise, Fixture, WorkSize};
use super::outcome::{equal, need, require, Outcome};
use super::Builder;
use crate::pipe::*;

pub(super) fn create_buffer(fx: &Fixture<'_>, size: u32, staging: bool) -> Outcome<Resource> {
    let template = ResourceTemplate {
        target: Target::Buffer,
        format: None,
        size: [size, 1, 1],
        bind: Bind::GLOBAL,
        staging,
    };
    Ok(fx.screen().resource_create(&template)?)
}

pub(super) fn read(
    pipe: &mut dyn PipeContext,
    buffer: &Resource,
    offset: u32,
    size: u32,
) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map_read(buffer, Region::bytes(offset, size), &mut |mapped| {
        bytes = mapped.bytes.into()
    })?;
    Ok(bytes)
}

/// A context, and a buffer that was filled through a map.
struct Filled {
    pipe: Box<dyn PipeContext>,
    buffer: Resource,
    /// What the buffer should hold.
    model: Vec<u8>,
}

impl Filled {
    fn new(fx: &Fixture<'_>, size: u32, staging: bool) -> Outcome<Self> {
        let mut pipe = fx.pipe()?;
        let buffer = create_buffer(fx, size, staging)?;
        let model = noise(size as usize);
        pipe.map_write(&buffer, Region::bytes(0, size), &mut |mapped| {
            mapped.bytes.copy_from_slice(&model)
        })?;
        Ok(Self {
            pipe,
            buffer,
            model,
        })
    }

    fn verify(mut self) -> Outcome {
        equal(
            &read(&mut *self.pipe, &self.buffer, 0, self.model.len() as u32)?,
            self.model,
        )
    }
}

pub(super) fn context(rung: &mut Builder) {
    rung.add("create", "context_create", |fx| fx.pipe().map(drop));
    rung.add("several", "context_create", |fx| {
        let _contexts = [fx.pipe()?, fx.pipe()?, fx.pipe()?];
        Ok(())
    });
    rung.add(
        "priorities",
        "context_create, context_priority_mask",
        |fx| {
            need(fx.caps().context_priorities, "context_priority_mask")?;
            Ok(fx.screen().context_create(Priority::Low).map(drop)?)
        },
    );
    rung.add("not-lost", "get_device_reset_status", |fx| {
        Ok(fx.pipe()?.get_device_reset_status()?)
    });
}

pub(super) fn buffer(rung: &mut Builder) {
    const MAP: &str = "resource_create, buffer_map";
    for (name, size) in [("map", 256), ("map-odd", 13), ("map-large", 3 << 20)] {
        rung.add(name, MAP, move |fx| Filled::new(fx, size, false)?.verify());
    }
    rung.add("map-staging", MAP, |fx| {
        Filled::new(fx, 256, true)?.verify()
    });
    rung.add("map-read-offset", "buffer_map", |fx| {
        let mut filled = Filled::new(fx, 8192, false)?;
        equal(
            &read(&mut *filled.pipe, &filled.buffer, 4099, 50)?,
            filled.model.drain(4099..4149),
        )
    });
    rung.add("map-write-keeps-rest", "buffer_map, buffer_unmap", |fx| {
        let mut filled = Filled::new(fx, 256, false)?;
        filled
            .pipe
            .map_write(&filled.buffer, Region::bytes(65, 100), &mut |mapped| {
                mapped.bytes[10..20].fill(1)
            })?;
        filled.model[75..85].fill(1);
        filled.verify()
    });
    rung.add("subdata", "buffer_subdata", |fx| {
        let mut filled = Filled::new(fx, 256, false)?;
        filled.pipe.buffer_subdata(&filled.buffer, 33, &[7; 21])?;
        filled.model[33..54].fill(7);
        filled.verify()
    });
    for len in [1, 2, 4, 8, 16] {
        rung.add(format!("clear-{len}"), "clear_buffer", move |fx| {
            let mut filled = Filled::new(fx, 256, false)?;
            let pattern = (1..=len as u8).collect::<Vec<_>>();
            filled
                .pipe
                .clear_buffer(&filled.buffer, 3 * len as u32, 5 * len as u32, &pattern)?;
            filled.model[3 * len..8 * len].copy_from_slice(&pattern.repeat(5));
            filled.verify()
        });
    }
    rung.add("clear-large", "clear_buffer", |fx| {
        let mut filled = Filled::new(fx, 3 << 19, false)?;
        for len in [1, 2, 4, 8, 16] {
            let pattern = Vec::from_iter((0..len as u8).map(|n| n + 2 * len as u8));
            let cleared = 3 * len..(1 << 20) / len + 5 * len;
            let (offset, size) = (cleared.start as u32, cleared.len() as u32);
            filled
                .pipe
                .clear_buffer(&filled.buffer, offset, size, &pattern)?;
            filled.model[cleared.clone()].copy_from_slice(&pattern.repeat(cleared.len() / len));
        }
        filled.verify()
    });
    rung.add("copy-large", "resource_copy_region", |fx| {
        let mut filled = Filled::new(fx, 3 << 20, false)?;
        let from = Region::bytes(5, (1 << 20) + 3);
        filled.pipe.resource_copy_region(
            &filled.buffer,
            [(3 << 19) + 2, 0, 0],
            &filled.buffer,
            from,
        )?;
        filled.model.copy_within(5..(1 << 20) + 8, (3 << 19) + 2);
        filled.verify()
    });
    rung.add("copy", "resource_copy_region", |fx| {
        let mut filled = Filled::new(fx, 256, false)?;
        let source = create_buffer(fx, 64, false)?;
        filled
            .pipe
            .buffer_subdata(&source, 0, &filled.model[..64])?;
        filled.pipe.resource_copy_region(
            &filled.buffer,
            [101, 0, 0],
            &source,
            Region::bytes(7, 41),
        )?;
        filled.model.copy_within(7..48, 101);
        filled.verify()
    });
    rung.add("copy-within", "resource_copy_region", |fx| {
        let mut filled = Filled::new(fx, 256, false)?;
        filled.pipe.resource_copy_region(
            &filled.buffer,
            [4, 0, 0],
            &filled.buffer,
            Region::bytes(128, 96),
        )?;
        filled.model.copy_within(128..224, 4);
        filled.verify()
    });
}

fn signals(fx: &Fixture<'_>, fence: &Fence, timeout: Option<Duration>) -> Outcome {
    require(
        fx.screen().fence_finish(fence, timeout),
        "fence_finish gave the wrong answer",
        true,
        false,
    )
}

pub(super) fn fence(rung: &mut Builder) {
    rung.add("no-work", "flush, fence_finish", |fx| {
        let mut pipe = fx.pipe()?;
        let fence = pipe.flush()?;
        signals(fx, &fence, None)
    });
    rung.add("stays-signalled", "fence_finish", |fx| {
        let mut filled = Filled::new(fx, 1 << 20, false)?;
        filled
            .pipe
            .clear_buffer(&filled.buffer, 0, 1 << 20, &[1; 4])?;
        let fence = filled.pipe.flush()?;
        signals(fx, &fence, None)?;
        signals(fx, &fence, Some(Duration::ZERO))
    });
    rung.add("implies-earlier", "flush, fence_reference", |fx| {
        let mut filled = Filled::new(fx, 256, false)?;
        let mut fences = Vec::new();
        for value in 0..8 {
            filled
                .pipe
                .clear_buffer(&filled.buffer, 0, 256, &[value; 4])?;
            fences.push(filled.pipe.flush()?);
        }
        signals(fx, &fences[7], None)?;
        for fence in &fences {
            signals(fx, fence, Some(Duration::from_secs(5)))?;
        }
        Ok(())
    });
    rung.add("other-context", "flush, fence_finish", |fx| {
        let mut filled = Filled::new(fx, 1 << 20, false)?;
        filled
            .pipe
            .clear_buffer(&filled.buffer, 0, 1 << 20, &[9; 4])?;
        signals(fx, &filled.pipe.flush()?, None)?;
        equal(
            &read(&mut *fx.pipe()?, &filled.buffer, (1 << 20) - 64, 64)?,
            [9; 64],
        )
    });
}

pub(super) fn launch(rung: &mut Builder) {
    rung.add(
        "compile",
        "clang, LLVM and the SPIR-V translator that Mesa's clc is linked with",
        |fx| fx.kernel("", "").map(drop),
    );
    rung.add(
        "state",
        "finalize_nir, create_compute_state, get_compute_state_info",
        |fx| fx.limits(&fx.kernel("", "")?).map(drop),
    );
    rung.add("empty", "bind_compute_state, launch_grid", |fx| {
        fx.launch(&fx.kernel("", "")?, WorkSize::SINGLE, &[])
    });
    rung.add("again", "bind_compute_state, delete_compute_state", |fx| {
        for _ in 0..3 {
            fx.launch(&fx.kernel("", "")?, WorkSize::SINGLE, &[])?;
        }
        Ok(())
    });
}
