//! A layer that makes a driver fail on purpose, seem smaller than it is, or behave as another does.

mod caps;
mod maps;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::Arc;

use crate::pipe::*;
use crate::settings::fault::{Fault, Kind, Optional, KINDS};

pub(super) fn inject(screen: Arc<dyn PipeScreen>, faults: &[Fault]) -> Arc<dyn PipeScreen> {
    let screen = maps::imitate(screen, faults);
    let mut caps = screen.caps().clone();
    for fault in faults {
        caps::apply(fault, &mut caps);
    }
    let injector = Injector {
        faults: faults.into(),
        counts: Default::default(),
        lost: false.into(),
    };
    Arc::new(Screen {
        inner: screen,
        caps,
        injector: Arc::new(injector),
    })
}

/// Counts a device's calls, over all its contexts.
struct Injector {
    faults: Vec<Fault>,
    counts: [AtomicU64; KINDS.len()],
    lost: AtomicBool,
}

impl Injector {
    fn is_due(&self, kind: Kind) -> bool {
        let number = self.counts[kind as usize].fetch_add(1, Ordering::Relaxed) + 1;
        self.faults.iter().any(
            |fault| matches!(fault, Fault::Fail(own, due) if *own == kind && due.contains(&number)),
        )
    }

    fn check_alive(&self) -> PipeResult<()> {
        if self.lost.load(Ordering::Relaxed) {
            Err(PipeError::DeviceLost)
        } else {
            Ok(())
        }
    }

    /// Returns whether a call may go on to the driver.
    fn admit(&self, kind: Kind, hook: &'static str) -> PipeResult<()> {
        self.check_alive()?;
        if self.is_due(kind) | self.is_due(Kind::Any) {
            eprintln!("trefoil: fault: failing {hook}");
            return Err(PipeError::OutOfMemory(hook));
        }
        Ok(())
    }
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    injector: Arc<Injector>,
}

#[deny(clippy::missing_trait_methods)]
impl PipeScreen for Screen {
    forward!(
        survey,
        compiler,
        is_format_supported,
        resource_create_at_host_address,
        resource_get_address,
        fence_finish,
        get_timestamp
    );

    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        self.injector.admit(Kind::Alloc, "context_create")?;
        Ok(Box::new(Context {
            inner: self.inner.context_create(priority)?,
            injector: self.injector.clone(),
        }))
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        self.injector.admit(Kind::Alloc, "resource_create")?;
        self.inner.resource_create(template)
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        // Failing here is not an error, so buffers are left to `resource_create` if allocations are
        // to fail.
        let refuses = |fault: &Fault| match fault {
            Fault::Hide(hook) => *hook == Optional::ResourceFromUserMemory,
            Fault::Fail(kind, _) => {
                !matches!(kind, Kind::Compile | Kind::Launch | Kind::Lose) && memory.is_own()
            }
            Fault::Limit(..) | Fault::Imitate(_) => false,
        };
        if self.injector.faults.iter().any(refuses) {
            return None;
        }
        self.inner.resource_from_user_memory(template, memory)
    }
}

struct Context {
    inner: Box<dyn PipeContext>,
    injector: Arc<Injector>,
}

/// Implements hooks that pass a call on unless it is due to fail.
macro_rules! fallible {
    ($($kind:ident $name:ident($($arg:ident: $type:ty),* $(,)?) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($arg: $type),*) -> PipeResult<$result> {
            self.injector.admit(Kind::$kind, stringify!($name))?;
            self.inner.$name($($arg),*)
        }
    )*};
}

#[deny(clippy::missing_trait_methods)]
impl PipeContext for Context {
    forward!(
        label,
        bind_compute_state,
        delete_compute_state,
        get_compute_state_info,
        get_compute_state_subgroup_size
    );
    forward!(
        bind_sampler_states,
        delete_sampler_state,
        set_sampler_views,
        sampler_view_release,
        set_shader_images
    );
    forward!(memory_barrier, get_query_result);

    fallible! {
        Compile create_compute_state(shader: &Arc<Shader>, static_shared_mem: u32) -> ComputeState;
        Alloc create_sampler_state(sampler: Sampler) -> SamplerState;
        Alloc create_sampler_view(view: &View) -> SamplerView;
        Alloc query_timestamp() -> Query;
        Map map_read(
            resource: &Resource, region: Region, read: &mut dyn FnMut(Mapping<&[u8]>),
        ) -> ();
        Map map_write(
            resource: &Resource, region: Region, write: &mut dyn FnMut(Mapping<&mut [u8]>),
        ) -> ();
        Transfer buffer_subdata(buffer: &Resource, offset: u32, data: &[u8]) -> ();
        Transfer texture_subdata(texture: &Resource, region: Region, data: Mapping<&[u8]>) -> ();
        Transfer clear_buffer(buffer: &Resource, offset: u32, size: u32, pattern: &[u8]) -> ();
        Transfer clear_texture(texture: &Resource, region: Region, pixel: &[u8]) -> ();
        Transfer resource_copy_region(
            to: &Resource, origin: [u32; 3], from: &Resource, region: Region,
        ) -> ();
        Flush flush() -> Fence;
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        if !resources.is_empty() {
            self.injector.admit(Kind::Bind, "set_global_binding")?;
        }
        self.inner.set_global_binding(resources, handles)
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        if buffer.is_some() {
            self.injector.admit(Kind::Bind, "set_constant_buffer")?;
        }
        self.inner.set_constant_buffer(index, buffer)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        self.injector.admit(Kind::Launch, "launch_grid")?;
        if self.injector.is_due(Kind::Lose) {
            // As on hardware, the launch itself seems to go well.
            eprintln!("trefoil: fault: losing the device");
            self.injector.lost.store(true, Ordering::Relaxed);
            return Ok(());
        }
        self.inner.launch_grid(info)
    }

    fn get_device_reset_status(&mut self) -> PipeResult<()> {
        self.injector
            .check_alive()
            .and_then(|()| self.inner.get_device_reset_status())
    }
}
