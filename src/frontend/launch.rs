//! Launching kernels.

use super::enqueue::Enqueue;
use super::kernel::Kernel;
use super::prelude::*;
use super::queue::Queue;
use crate::core::RangeRequest;

/// A copy of an application's NDRange. Unused dimensions have offset 0 and size 1.
#[derive(Clone, Copy)]
pub(super) struct WorkSizes {
    pub work_dim: usize,
    pub offset: Option<[usize; 3]>,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl WorkSizes {
    pub fn read(
        work_dim: cl_uint,
        global_work_offset: In<usize>,
        global_work_size: In<usize>,
        local_work_size: In<usize>,
    ) -> Result<Self> {
        let work_dim = Self::check_work_dim(work_dim)?;
        // Since OpenCL 2.1 a null global size is an empty range.
        let empty = || std::array::from_fn(|axis| usize::from(axis >= work_dim));
        Ok(Self {
            work_dim,
            offset: global_work_offset.sizes(work_dim, 0),
            global: global_work_size.sizes(work_dim, 1).unwrap_or_else(empty),
            local: local_work_size.sizes(work_dim, 1),
        })
    }

    pub fn check_work_dim(work_dim: cl_uint) -> Result<usize> {
        ensure!(
            (1..=3).contains(&work_dim),
            InvalidWorkDimension,
            "a range has 1 to 3 dimensions, not {work_dim}"
        );
        Ok(work_dim as usize)
    }

    /// Whether these sizes leave the last work-groups full, as far as they are given.
    pub fn is_uniform(&self) -> bool {
        let divides = |(local, global): (usize, usize)| global.checked_rem(local).unwrap_or(0) == 0;
        let local = self.local.unwrap_or([1; 3]);
        local.into_iter().zip(self.global).all(divides)
    }

    pub fn request(&self) -> RangeRequest<'_> {
        RangeRequest {
            global: &self.global[..self.work_dim],
            local: self.local.as_ref().map(|local| &local[..self.work_dim]),
            offset: self.offset.as_ref().map(|offset| &offset[..self.work_dim]),
        }
    }
}

pub(super) fn clEnqueueNDRangeKernel(
    command_queue: &Held<Queue>,
    kernel: Ref<Kernel>,
    work_dim: cl_uint,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    local_work_size: In<usize>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let sizes = WorkSizes::read(
        work_dim,
        global_work_offset,
        global_work_size,
        local_work_size,
    )?;
    let mut command = kernel.core.launch(&command_queue.core, &sizes.request())?;
    if local_work_size.is_null() {
        command = command.with_full_groups();
    }
    enqueue.submit(CL_COMMAND_NDRANGE_KERNEL, command)
}

pub(super) fn clEnqueueTask(
    command_queue: &Held<Queue>,
    kernel: Ref<Kernel>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let one_work_item = RangeRequest {
        global: &[1],
        local: Some(&[1]),
        offset: None,
    };
    let command = kernel.core.launch(&command_queue.core, &one_work_item)?;
    enqueue.submit(CL_COMMAND_TASK, command)
}

pub(super) fn clGetKernelSuggestedLocalWorkSize(
    command_queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    work_dim: cl_uint,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    suggested_local_work_size: Out<usize>,
) -> Result<()> {
    let sizes = WorkSizes::read(work_dim, global_work_offset, global_work_size, In::NULL)?;
    ensure!(
        !sizes.global.contains(&0),
        InvalidGlobalWorkSize,
        "the global size is null or empty"
    );
    ensure!(
        !suggested_local_work_size.is_null(),
        InvalidValue,
        "the suggestion's pointer is null"
    );
    ensure!(
        !kernel.core.lacks_arguments(),
        InvalidKernelArgs,
        "an argument of kernel {} is not set",
        kernel.core.signature.name
    );
    let request = sizes.request();
    let block = kernel.core.suggest_block(&command_queue.core, &request)?;
    suggested_local_work_size.write_list(sizes.work_dim, block.map(|size| size as usize));
    Ok(())
}
