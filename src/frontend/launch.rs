//! Launching kernels.

use super::enqueue::Enqueue;
use super::kernel::Kernel;
use super::prelude::*;
use super::queue::Queue;
use crate::core::RangeRequest;

pub(super) fn request<'a>(
    work_dim: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<RangeRequest<'a>> {
    ensure!(
        (1..=3).contains(&work_dim),
        InvalidWorkDimension,
        "a range has 1 to 3 dimensions, not {work_dim}"
    );
    let dims = work_dim as usize;
    // Since OpenCL 2.1 a null global size is an empty range.
    Ok(RangeRequest {
        global: global.slice(dims).unwrap_or(&[0; 3][..dims]),
        local: local.slice(dims),
        offset: offset.slice(dims),
    })
}

pub(super) fn clEnqueueNDRangeKernel(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    work_dim: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    enqueue.submit(
        CL_COMMAND_NDRANGE_KERNEL,
        kernel
            .core
            .launch(&queue.core, &request(work_dim, offset, global, local)?)?,
    )
}

pub(super) fn clEnqueueTask(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let one_item = RangeRequest {
        global: &[1],
        local: Some(&[1]),
        offset: None,
    };
    Enqueue::new(queue, count, waits, event)?
        .submit(CL_COMMAND_TASK, kernel.core.launch(&queue.core, &one_item)?)
}

pub(super) fn clGetKernelSuggestedLocalWorkSizeKHR(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    work_dim: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> Result<()> {
    let request = request(work_dim, offset, global, In::NULL)?;
    ensure!(
        !request.global.contains(&0),
        InvalidGlobalWorkSize,
        "the global size is null or empty"
    );
    ensure!(
        !suggested.is_null(),
        InvalidValue,
        "the suggestion's pointer is null"
    );
    let block = kernel.core.suggest_block(&queue.core, &request)?;
    (0..work_dim as usize).for_each(|axis| suggested.write_at(axis, block[axis] as usize));
    Ok(())
}
