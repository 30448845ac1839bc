//! Kernels that fill and copy large buffers on a discrete device.
//!
//! A driver may give a copy to an engine that moves a fraction of what the shader cores do. It may
//! also fill on the host, as zink does with a pattern of more than a dword.

use std::sync::Arc;

use super::Executor;
use crate::base::Result;
use crate::core::command::arguments::{Arguments, Stored};
use crate::core::command::ndrange::NdRange;
use crate::core::command::Launch;
use crate::core::{Context, DeviceKernel, Location, Memory, Program, RangeRequest};
use crate::pipe::Access;

const SOURCE: &str = "
    kernel void trefoil_fill(global uint4 *to, uint4 value) {
        to[get_global_id(0)] = value;
    }
    kernel void trefoil_copy(global uint4 *to, global const uint4 *from) {
        to[get_global_id(0)] = from[get_global_id(0)];
    }
";
/// The bytes that each work-item moves.
const BYTES_PER_ITEM: usize = 16;
const WORK_GROUP_SIZE: usize = 256;
/// A smaller transfer would not repay building the kernels.
const WORTHWHILE_FROM: usize = 8 << 20;

#[derive(Default)]
pub(super) enum MetaKernels {
    #[default]
    Unbuilt,
    Built(Vec<Arc<DeviceKernel>>),
    /// The driver's own hooks will do.
    Unavailable,
}

/// The start of a row, as a buffer that a kernel may write whatever the application's flags say.
fn as_argument(location: &Location, len: usize) -> Option<Arc<Memory>> {
    match location {
        Location::Bytes(memory, layout)
            if (memory.offset + layout.offset) % BYTES_PER_ITEM == 0 =>
        {
            Some(Arc::new(memory.part(
                layout.offset,
                len,
                Access::ReadWrite,
                None,
            )))
        }
        _ => None,
    }
}

impl Executor {
    /// Fills the start of a row, if that pays. Gives the number of bytes that are done.
    pub(super) fn fill_by_kernel(
        &mut self,
        to: &Location,
        extent: [usize; 3],
        pattern: &[u8],
    ) -> Result<usize> {
        // A driver that clears with a pattern of some size repeats a shorter one to that size.
        let hook_is_quick = self.device.caps.hw_clear_buffer_sizes as usize >= pattern.len();
        if hook_is_quick || BYTES_PER_ITEM % pattern.len() != 0 {
            return Ok(0);
        }
        let len = self.bytes_for_kernel(extent);
        let Some(to) = len.and_then(|len| as_argument(to, len)) else {
            return Ok(0);
        };
        let value = pattern.repeat(BYTES_PER_ITEM / pattern.len());
        self.run_meta_kernel("trefoil_fill", to, Stored::Bytes(0..BYTES_PER_ITEM), value)
    }

    /// The same for a copy.
    pub(super) fn copy_by_kernel(
        &mut self,
        from: &Location,
        to: &Location,
        extent: [usize; 3],
    ) -> Result<usize> {
        let Some(len) = self.bytes_for_kernel(extent) else {
            return Ok(0);
        };
        let (Some(from), Some(to)) = (as_argument(from, len), as_argument(to, len)) else {
            return Ok(0);
        };
        self.run_meta_kernel("trefoil_copy", to, Stored::Memory(from, 0), Vec::new())
    }

    /// The bytes that make whole work-groups, if a kernel pays.
    fn bytes_for_kernel(&self, [len, rows, layers]: [usize; 3]) -> Option<usize> {
        let pays = self.is_discrete() && len >= WORTHWHILE_FROM && rows * layers == 1;
        pays.then(|| len - len % (BYTES_PER_ITEM * WORK_GROUP_SIZE))
    }

    fn run_meta_kernel(
        &mut self,
        name: &str,
        to: Arc<Memory>,
        from: Stored<Arc<Memory>>,
        bytes: Vec<u8>,
    ) -> Result<usize> {
        let len = to.size;
        let Some((code, range)) = self.meta_kernel(to.context(), name, len / BYTES_PER_ITEM) else {
            return Ok(0);
        };
        let arguments = Arguments {
            values: vec![Stored::Memory(to, 0), from],
            bytes,
            ..Arguments::default()
        };
        self.launch(&Launch {
            code,
            range,
            arguments: Box::new(arguments),
        })
        .map(|()| len)
    }

    /// `None` if the device cannot build it, or has no work-groups so large.
    fn meta_kernel(
        &mut self,
        context: &Arc<Context>,
        name: &str,
        work_items: usize,
    ) -> Option<(Arc<DeviceKernel>, NdRange)> {
        if matches!(self.meta_kernels, MetaKernels::Unbuilt) {
            let program = Program::from_source(context, SOURCE.as_bytes());
            let build = program
                .build(std::slice::from_ref(&self.device), "")
                .and_then(|()| program.build_on(&self.device));
            self.meta_kernels = build
                .ok()
                .and_then(|build| build.kernels)
                .map_or(MetaKernels::Unavailable, MetaKernels::Built);
        }
        let MetaKernels::Built(kernels) = &self.meta_kernels else {
            return None;
        };
        let code = kernels
            .iter()
            .find(|code| code.signature.name == name)?
            .clone();
        code.limits_from(|generic| Some(self.state_info(generic)))
            .ok()?;
        let request = RangeRequest {
            global: &[work_items],
            local: Some(&[WORK_GROUP_SIZE]),
            offset: None,
        };
        let range = NdRange::resolve(&request, &code).ok()?;
        Some((code, range))
    }
}
