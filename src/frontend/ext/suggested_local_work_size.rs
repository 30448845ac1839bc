//! `cl_khr_suggested_local_work_size`.

use super::Function;
use crate::frontend::ffi::returning;
use crate::frontend::kernel::Kernel;
use crate::frontend::launch::WorkSizes;
use crate::frontend::prelude::*;
use crate::frontend::queue::Queue;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clGetKernelSuggestedLocalWorkSizeKHR_fn = returning(clGetKernelSuggestedLocalWorkSizeKHR),
};

fn clGetKernelSuggestedLocalWorkSizeKHR(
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
    let request = sizes.request();
    let block = kernel.core.suggest_block(&command_queue.core, &request)?;
    suggested_local_work_size.write_list(sizes.work_dim, block.map(|size| size as usize));
    Ok(())
}
