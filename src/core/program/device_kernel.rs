//! One kernel on one device: its variants, each compiled when it is first needed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Result};
use crate::core::command::ndrange::NdRange;
use crate::core::{Context, DeferredDestroy, Device, Memory};
use crate::pipe::*;
use crate::settings::Lowerings;

/// A launch of fewer work-items than this is not worth a variant for its local size.
const SPECIALIZE_FROM_ITEMS: u64 = 4096;
/// An application that keeps changing the local size gets the generic variant after this many.
const MAX_SPECIALIZED: usize = 4;

/// A compiled variant.
pub(crate) struct Compiled {
    /// Never reused, so that queues can cache compute states by it.
    pub id: u64,
    variant: Variant,
    /// Whether it meets the limits that were reported to the application, which are the generic
    /// variant's.
    keeps_limits: bool,
    pub shader: Arc<Shader>,
    pub constant_data: Option<Arc<Memory>>,
}

/// A list of the variants that a driver with no variable block size has needed so far.
struct ForBlock {
    block: [u32; 3],
    compiled: Compiled,
    next: OnceLock<Box<ForBlock>>,
}

#[repr(align(64))] // See `Padded`.
pub(crate) struct DeviceKernel {
    pub context: Arc<Context>,
    pub device_index: usize,
    pub signature: Arc<Signature>,
    /// The program's global variables.
    pub globals: Option<Arc<Memory>>,
    pub spirv: Spirv,
    /// The text and the options that the program was built from, if it was.
    pub source: OnceLock<(Arc<[u8]>, String)>,
    /// Whether the device and the program both allow a range's last work-groups to be smaller.
    pub allows_non_uniform: bool,
    sees_only_global_ids: OnceLock<bool>,
    may_use_subgroups: OnceLock<bool>,
    generic: OnceLock<Compiled>,
    non_uniform: OnceLock<Compiled>,
    limits: OnceLock<ComputeStateInfo>,
    specialized: [OnceLock<Compiled>; MAX_SPECIALIZED],
    for_blocks: OnceLock<Box<ForBlock>>,
    /// Held while compiling, so that two threads do not compile the same variant.
    compiling: Mutex<()>,
}

impl DeviceKernel {
    pub fn new(
        context: &Arc<Context>,
        device_index: usize,
        spirv: &Spirv,
        signature: Arc<Signature>,
        globals: Option<Arc<Memory>>,
    ) -> Arc<Self> {
        let allows_non_uniform = context.devices[device_index].has(Features::NON_UNIFORM_GROUPS)
            && spirv.allows_non_uniform_groups();
        Arc::new(Self {
            context: context.clone(),
            device_index,
            signature,
            globals,
            spirv: spirv.clone(),
            source: OnceLock::new(),
            allows_non_uniform,
            sees_only_global_ids: OnceLock::new(),
            may_use_subgroups: OnceLock::new(),
            generic: OnceLock::new(),
            non_uniform: OnceLock::new(),
            limits: OnceLock::new(),
            specialized: Default::default(),
            for_blocks: OnceLock::new(),
            compiling: Mutex::new(()),
        })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.context.devices[self.device_index]
    }

    /// Whether its work-items cannot tell one range from several that add up to it.
    pub fn sees_only_global_ids(&self) -> bool {
        let ask = || self.spirv.sees_only_global_ids(&self.signature.name);
        let is_free =
            self.signature.required_block.is_none() && self.signature.required_subgroups.is_none();
        is_free && *self.sees_only_global_ids.get_or_init(ask)
    }

    pub(super) fn may_use_subgroups(&self) -> bool {
        let ask = || self.spirv.may_use_subgroups();
        *self.may_use_subgroups.get_or_init(ask)
    }

    /// The variant that serves any launch of full work-groups.
    pub fn generic(&self) -> Result<&Compiled> {
        self.fill(&self.generic, || {
            self.compile(if self.needs_fixed_block() {
                Launches::Block(self.signature.required_block.unwrap_or([1; 3]))
            } else {
                Launches::Uniform
            })
        })
    }

    fn needs_fixed_block(&self) -> bool {
        self.device().caps.lowerings.contains(Lowerings::BLOCK)
    }

    /// What replaces the generic variant, on a driver with no variable block size.
    #[cold]
    fn for_block(&self, block: [u32; 3]) -> Result<&Compiled> {
        if block == self.signature.required_block.unwrap_or([1; 3]) {
            return self.generic();
        }
        let mut cell = &self.for_blocks;
        loop {
            let entry = self.fill(cell, || {
                let compiled = self.compile(Launches::Block(block))?;
                let next = OnceLock::new();
                Ok(Box::new(ForBlock {
                    block,
                    compiled,
                    next,
                }))
            })?;
            if entry.block == block {
                return Ok(&entry.compiled);
            }
            cell = &entry.next;
        }
    }

    /// Only for a kernel that has been launched, and so has its generic variant.
    pub fn prints(&self) -> bool {
        self.generic
            .get()
            .is_some_and(|generic| !generic.shader.printf_formats.is_empty())
    }

    /// The best variant for a launch.
    #[inline]
    pub fn variant_for(&self, range: &NdRange) -> Result<&Compiled> {
        if !range.is_uniform() {
            return self.fill(&self.non_uniform, || self.compile(Launches::NonUniform));
        }
        let device = self.device();
        let worthwhile = range.items() >= SPECIALIZE_FROM_ITEMS && !device.settings.no_variants;
        if worthwhile {
            let launches = if range.is_plain(&device.caps) {
                Launches::PlainBlock(range.block)
            } else {
                Launches::Block(range.block)
            };
            for cell in &self.specialized {
                let compiled = self.fill(cell, || self.compile(launches))?;
                if compiled.variant.launches == launches {
                    if compiled.keeps_limits {
                        return Ok(compiled);
                    }
                    break;
                }
            }
        }
        if self.needs_fixed_block() {
            return self.for_block(range.block);
        }
        self.generic()
    }

    pub fn limits(&self) -> Result<ComputeStateInfo> {
        self.limits_from(|_| None)
    }

    /// A context takes long to create, so `ask` is given the chance to answer on one that exists.
    pub fn limits_from(
        &self,
        ask: impl FnOnce(&Compiled) -> Option<Result<ComputeStateInfo>>,
    ) -> Result<ComputeStateInfo> {
        let generic = self.generic()?;
        let caps = &self.device().caps;
        let limits = self.fill(&self.limits, || {
            let on_helper = || {
                self.with_state(&generic.shader, |pipe, state| {
                    pipe.get_compute_state_info(state)
                })
            };
            let info = ask(generic).unwrap_or_else(on_helper)?;
            let max_threads = info.max_threads.clamp(1, caps.max_threads_per_block);
            Ok(ComputeStateInfo {
                max_threads,
                preferred_simd_size: info.preferred_simd_size.max(1),
                ..info
            })
        });
        limits.copied()
    }

    /// The size of a sub-group, in work-groups of this shape.
    pub fn subgroup_size(&self, block: [u32; 3]) -> Result<u32> {
        match self.limits()?.simd_sizes {
            sizes if sizes.is_power_of_two() => Ok(sizes),
            _ => self.with_state(&self.generic()?.shader, |pipe, state| {
                pipe.get_compute_state_subgroup_size(state, block).max(1)
            }),
        }
    }

    /// A driver with several sub-group sizes may choose another once it knows the local size. This
    /// runs under `compiling`, after a launch has queried the generic variant's limits.
    fn keeps_limits(&self, shader: &Arc<Shader>, block: Option<[u32; 3]>) -> Result<bool> {
        let has_choice = self.device().caps.subgroup_sizes.count_ones() > 1;
        let Some(block) = block.filter(|_| has_choice) else {
            return Ok(true);
        };
        let promised = self.subgroup_size(block)?;
        self.with_state(shader, |pipe, state| {
            let info = pipe.get_compute_state_info(state);
            let size = match info.simd_sizes {
                size if size.is_power_of_two() => size,
                _ => pipe.get_compute_state_subgroup_size(state, block),
            };
            size == promised && info.max_threads >= block.iter().product()
        })
    }

    /// The variant for smaller last work-groups has no fixed size, and so may allow fewer
    /// work-items than the kernel requires.
    fn check_required_block(&self, shader: &Arc<Shader>) -> Result<()> {
        let Some(block) = self.signature.required_block else {
            return Ok(());
        };
        let items: u32 = block.iter().product();
        let limit = self.with_state(shader, |pipe, state| {
            pipe.get_compute_state_info(state).max_threads
        })?;
        ensure!(
            items <= limit,
            OutOfResources,
            "kernel {} requires work-groups of {items} work-items, and the device runs at most \
             {limit} where the last is smaller",
            self.signature.name
        );
        Ok(())
    }

    fn with_state<T>(
        &self,
        shader: &Arc<Shader>,
        ask: impl FnOnce(&mut dyn PipeContext, &ComputeState) -> T,
    ) -> Result<T> {
        self.device().with_helper(|pipe| {
            let state = pipe.create_compute_state(shader, shader.shared_size)?;
            let answer = ask(pipe, &state);
            pipe.delete_compute_state(state);
            Ok(answer)
        })
    }

    /// A failure is not remembered, since it may come from a lack of memory.
    fn fill<'a, T>(
        &self,
        cell: &'a OnceLock<T>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<&'a T> {
        if let Some(value) = cell.get() {
            return Ok(value);
        }
        let _compiling = self.compiling.locked();
        match cell.get() {
            Some(value) => Ok(value),
            None => make().map(|value| cell.get_or_init(|| value)),
        }
    }

    fn compile(&self, launches: Launches) -> Result<Compiled> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let device = self.device();
        let compiler = device.screen.compiler();
        let name = &self.signature.name;
        let abi = device.caps.abi;
        let variant = Variant { abi, launches };
        // These take the place of the generic variant, so there is nothing to compare them with.
        let is_generic = matches!(launches, Launches::Block(_)) && self.needs_fixed_block();
        let block = variant.block().filter(|_| !is_generic);
        let shader = match compiler.lower(&self.spirv, &self.signature, &variant) {
            Ok(shader) => Arc::new(shader),
            Err(log) => bail!(
                OutOfResources,
                "kernel {name} did not compile: {}",
                log.trim_end()
            ),
        };
        if device.settings.dump_code {
            eprintln!("{}", compiler.disassemble(&shader));
        }
        check_bindings(name, &shader.layout, &device.caps)?;
        if launches == Launches::NonUniform {
            self.check_required_block(&shader)?;
        }
        Ok(Compiled {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            variant,
            keeps_limits: self.keeps_limits(&shader, block)?,
            constant_data: Memory::internal(&self.context, &shader.constant_data, Access::Read)?,
            shader,
        })
    }
}

fn check_bindings(kernel: &str, layout: &Layout, caps: &Caps) -> Result<()> {
    let check = |what: &str, used: usize, limit: u32| {
        ensure!(
            used <= limit as usize,
            OutOfResources,
            "kernel {kernel} uses {used} {what}, and the device has {limit}"
        );
        Ok(())
    };
    let usage = &layout.usage;
    let constant_slots = caps.max_const_buffers.saturating_sub(1);
    check(
        "bytes of arguments",
        layout.size,
        caps.max_const_buffer0_size,
    )?;
    check("constant buffers", layout.constants.len(), constant_slots)?;
    check(
        "read-only images",
        usage.sampler_views.len(),
        caps.max_sampler_views,
    )?;
    check(
        "writable images",
        usage.images.len(),
        caps.max_shader_images,
    )?;
    check("samplers", usage.samplers.len(), caps.max_texture_samplers)
}

impl Drop for DeviceKernel {
    fn drop(&mut self) {
        let variants = [&self.generic, &self.non_uniform]
            .into_iter()
            .chain(&self.specialized);
        let for_blocks = std::iter::successors(self.for_blocks.get(), |entry| entry.next.get());
        let for_blocks = for_blocks.map(|entry| &entry.compiled);
        for compiled in variants.filter_map(OnceLock::get).chain(for_blocks) {
            self.context
                .discard(self.device_index, DeferredDestroy::Shader(compiled.id));
        }
    }
}
