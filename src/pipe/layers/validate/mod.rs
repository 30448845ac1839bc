//! A layer that checks Gallium's contract in both directions, and guards the ends of buffers.
//!
//! A call that breaks the contract does not reach the driver. An answer that breaks it is reported,
//! and passed on unless using it would be unsafe.

mod context;
mod launch;
mod resource;
mod rule;
#[cfg(all(test, feature = "mesa"))]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use resource::Tracked;
use rule::{require, Reporter, Rule};

use crate::base::sync::Lock;
use crate::pipe::layers::unfenced::BatchFence;
use crate::pipe::*;

pub(super) fn validate(
    screen: Arc<dyn PipeScreen>,
    sink: impl Fn(&str) + Send + Sync + 'static,
) -> Arc<dyn PipeScreen> {
    let report = Reporter {
        sink: Box::new(sink),
    };
    for problem in screen.caps().inconsistencies() {
        _ = report.broken(Rule::Caps, format_args!("{problem}"));
    }
    let shared = Arc::new(Shared {
        screen: screen.clone(),
        report,
        extents: Mutex::default(),
    });
    Arc::new(Screen {
        inner: screen,
        shared,
        clock: Mutex::new(0),
    })
}

/// What a screen's contexts and resources need of it.
struct Shared {
    screen: Arc<dyn PipeScreen>,
    report: Reporter,
    /// Where each live buffer that the driver allocated starts and ends, once that is known.
    extents: Mutex<BTreeMap<u64, u64>>,
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    shared: Arc<Shared>,
    /// The latest timestamp.
    clock: Mutex<u64>,
}

impl Screen {
    fn check_template(&self, template: &ResourceTemplate) -> PipeResult<()> {
        let caps = self.caps();
        let &ResourceTemplate {
            target,
            format,
            size,
            bind,
            ..
        } = template;
        let plane = caps.max_texture_2d_size;
        let layers = caps.max_texture_array_layers;
        let limits = match target {
            Target::Buffer => [caps.max_mem_alloc_size.try_into().unwrap_or(u32::MAX), 1, 1],
            Target::Texture1d => [plane, 1, 1],
            Target::Texture1dArray => [plane, 1, layers],
            Target::Texture2d => [plane, plane, 1],
            Target::Texture2dArray => [plane, plane, layers],
            Target::Texture3d => caps.max_texture_3d_extent(),
        };
        let fits = size
            .iter()
            .zip(limits)
            .all(|(size, limit)| (1..=limit).contains(size));
        require!(
            self.shared.report,
            Template,
            fits,
            "a {target:?} of {size:?} is empty or over {limits:?}"
        )?;
        let supported = format.map_or(target == Target::Buffer, |format| {
            self.is_format_supported(format, target, bind)
        });
        require!(
            self.shared.report,
            Template,
            supported,
            "a {target:?} of {format:?} is not supported for {bind:?}"
        )
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeScreen for Screen {
    forward!(caps, compiler, is_format_supported, survey);

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(context::Context::new(
            self.inner.context_create(priority)?,
            self.shared.clone(),
        )))
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        self.check_template(template)?;
        Tracked::create(&self.shared, template)
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        // If the application cannot tell the difference, prefer a buffer that has guard bands.
        self.check_template(template).ok()?;
        if memory.is_own() {
            return None;
        }
        Some(Tracked::unguarded(
            &self.shared,
            template,
            self.inner.resource_from_user_memory(template, memory)?,
        ))
    }

    fn resource_create_at_host_address(
        &self,
        template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        self.check_template(template).ok()?;
        let (buffer, memory) = self.inner.resource_create_at_host_address(template)?;
        Some((Tracked::unguarded(&self.shared, template, buffer), memory))
    }

    fn resource_get_address(&self, resource: &Resource) -> Option<u64> {
        let tracked: &Tracked = resource.get();
        let address = self.inner.resource_get_address(&tracked.inner)?;
        _ = tracked.found_at(address, "resource_get_address");
        Some(address.wrapping_add(tracked.front.into()))
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        let signalled = BatchFence::finish(&*self.inner, fence, timeout);
        _ = require!(
            self.shared.report,
            Fence,
            signalled || timeout.is_some(),
            "fence_finish failed with no timeout"
        );
        signalled
    }

    fn get_timestamp(&self) -> u64 {
        let mut clock = self.clock.locked();
        let before = *clock;
        let now = self.inner.get_timestamp();
        _ = require!(
            self.shared.report,
            Clock,
            now >= before,
            "get_timestamp went back from {before} to {now}"
        );
        *clock = now;
        now
    }
}
