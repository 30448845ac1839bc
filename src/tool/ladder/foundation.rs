//! The rungs that need no result from a kernel. All but the last call the driver's hooks directly.

use std::time::Duration;

use super::fixture::{equal, need, noise, require, Fixture, Outcome, Shape};
use super::Builder;
use crate::pipe::*;

pub(super) fn create_buffer(b: &Fixture<'_>, size: u32, staging: bool) -> Outcome<Resource> {
    let template = ResourceTemplate {
        target: Target::Buffer,
        format: None,
        size: [size, 1, 1],
        bind: Bind::GLOBAL,
        staging,
    };
    Ok(b.screen().resource_create(&template)?)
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
    fn new(b: &Fixture<'_>, size: u32, staging: bool) -> Outcome<Self> {
        let (mut pipe, buffer, model) = (
            b.pipe()?,
            create_buffer(b, size, staging)?,
            noise(size as usize),
        );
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
    rung.add("create", "context_create", |b| b.pipe().map(drop));
    rung.add("several", "context_create", |b| {
        (0..3)
            .map(|_| b.pipe())
            .collect::<Outcome<Vec<_>>>()
            .map(drop)
    });
    rung.add("priorities", "context_create, context_priority_mask", |b| {
        need(b.caps().context_priorities, "context_priority_mask")?;
        Ok(b.screen().context_create(Priority::Low).map(drop)?)
    });
    rung.add("not-lost", "get_device_reset_status", |b| {
        Ok(b.pipe()?.get_device_reset_status()?)
    });
}

pub(super) fn buffer(rung: &mut Builder) {
    for (name, size, staging) in [
        ("map", 256, false),
        ("map-odd", 13, false),
        ("map-large", 3 << 20, false),
        ("map-staging", 256, true),
    ] {
        rung.add(name, "resource_create, buffer_map", move |b| {
            Filled::new(b, size, staging)?.verify()
        });
    }
    rung.add("map-read-offset", "buffer_map", |b| {
        let mut it = Filled::new(b, 8192, false)?;
        equal(
            &read(&mut *it.pipe, &it.buffer, 4099, 50)?,
            it.model.drain(4099..4149),
        )
    });
    rung.add("map-write-keeps-rest", "buffer_map, buffer_unmap", |b| {
        let mut it = Filled::new(b, 256, false)?;
        it.pipe
            .map_write(&it.buffer, Region::bytes(65, 100), &mut |mapped| {
                mapped.bytes[10..20].fill(1)
            })?;
        it.model[75..85].fill(1);
        it.verify()
    });
    rung.add("subdata", "buffer_subdata", |b| {
        let mut it = Filled::new(b, 256, false)?;
        it.pipe.buffer_subdata(&it.buffer, 33, &[7; 21])?;
        it.model[33..54].fill(7);
        it.verify()
    });
    for len in [1, 2, 4, 8, 16] {
        rung.add(format!("clear-{len}"), "clear_buffer", move |b| {
            let (mut it, pattern) = (
                Filled::new(b, 256, false)?,
                (1..=len as u8).collect::<Vec<_>>(),
            );
            it.pipe
                .clear_buffer(&it.buffer, 3 * len as u32, 5 * len as u32, &pattern)?;
            it.model[3 * len..8 * len].copy_from_slice(&pattern.repeat(5));
            it.verify()
        });
    }
    rung.add("copy", "resource_copy_region", |b| {
        let (mut it, source) = (Filled::new(b, 256, false)?, create_buffer(b, 64, false)?);
        it.pipe.buffer_subdata(&source, 0, &it.model[..64])?;
        it.pipe
            .resource_copy_region(&it.buffer, [101, 0, 0], &source, Region::bytes(7, 41))?;
        it.model.copy_within(7..48, 101);
        it.verify()
    });
    rung.add("copy-within", "resource_copy_region", |b| {
        let mut it = Filled::new(b, 256, false)?;
        it.pipe
            .resource_copy_region(&it.buffer, [4, 0, 0], &it.buffer, Region::bytes(128, 96))?;
        it.model.copy_within(128..224, 4);
        it.verify()
    });
}

fn signals(b: &Fixture<'_>, fence: &Fence, timeout: Option<Duration>) -> Outcome {
    require(
        b.screen().fence_finish(fence, timeout),
        "fence_finish gave the wrong answer",
        true,
        false,
    )
}

pub(super) fn fence(rung: &mut Builder) {
    rung.add("no-work", "flush, fence_finish", |b| {
        let mut pipe = b.pipe()?;
        let fence = pipe.flush()?;
        signals(b, &fence, None)
    });
    rung.add("stays-signalled", "fence_finish", |b| {
        let mut it = Filled::new(b, 1 << 20, false)?;
        it.pipe.clear_buffer(&it.buffer, 0, 1 << 20, &[1; 4])?;
        let fence = it.pipe.flush()?;
        signals(b, &fence, None).and_then(|()| signals(b, &fence, Some(Duration::ZERO)))
    });
    rung.add("implies-earlier", "flush, fence_reference", |b| {
        let mut it = Filled::new(b, 256, false)?;
        let fences = (0..8).map(|n| {
            it.pipe
                .clear_buffer(&it.buffer, 0, 256, &[n; 4])
                .and_then(|()| it.pipe.flush())
        });
        let fences = fences.collect::<PipeResult<Vec<_>>>()?;
        signals(b, &fences[7], None)?;
        fences
            .iter()
            .try_for_each(|fence| signals(b, fence, Some(Duration::from_secs(5))))
    });
    rung.add("other-context", "flush, fence_finish", |b| {
        let mut it = Filled::new(b, 1 << 20, false)?;
        it.pipe.clear_buffer(&it.buffer, 0, 1 << 20, &[9; 4])?;
        signals(b, &it.pipe.flush()?, None)?;
        equal(
            &read(&mut *b.pipe()?, &it.buffer, (1 << 20) - 64, 64)?,
            [9; 64],
        )
    });
}

pub(super) fn launch(rung: &mut Builder) {
    rung.add(
        "compile",
        "clang, LLVM and the SPIR-V translator that Mesa's clc is linked with",
        |b| b.kernel("", "").map(drop),
    );
    rung.add(
        "state",
        "finalize_nir, create_compute_state, get_compute_state_info",
        |b| b.limits(&b.kernel("", "")?).map(drop),
    );
    rung.add("empty", "bind_compute_state, launch_grid", |b| {
        b.launch(&b.kernel("", "")?, Shape::ONE, &[])
    });
    rung.add("again", "bind_compute_state, delete_compute_state", |b| {
        (0..3).try_for_each(|_| b.launch(&b.kernel("", "")?, Shape::ONE, &[]))
    });
}
