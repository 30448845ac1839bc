//! The buffer that holds a program's variables on one device.
//!
//! An initialiser may be another variable's address, so the buffer's own address must be known
//! before it is filled. A driver without `resource_get_address` reports addresses only through
//! `set_global_binding`, and does not promise to keep them. Drivers have no reason to move a buffer
//! that the host never writes again, so the address is asked for once, and each launch checks it.

use std::sync::Arc;

use crate::base::{bail, Result};
use crate::core::{Contents, Context, DeviceKernel, Memory};
use crate::pipe::{Access, Module, PipeError, PipeResult, Resource};

/// A buffer for the module's variables, if it has any. [`initialize`] fills it.
pub(super) fn allocate(context: &Arc<Context>, module: &Module) -> Result<Option<Arc<Memory>>> {
    let size = module.globals.len();
    if size == 0 {
        return Ok(None);
    }
    Memory::buffer(context, size, Access::ReadWrite, Contents::Undefined, false).map(Some)
}

/// Gives the buffer of `kernels` the module's initial values, with their pointers relocated.
pub(super) fn initialize(kernels: &[Arc<DeviceKernel>], mut module: Module) -> Result<()> {
    let Some(first) = kernels.first() else {
        return Ok(());
    };
    let Some(buffer) = &first.globals else {
        return Ok(());
    };
    if !module.global_pointers.is_empty() {
        let base = locate(buffer, kernels)?;
        let pointer_size = first.device().caps.abi.address_size();
        for &offset in &module.global_pointers {
            relocate(&mut module.globals[offset..][..pointer_size], base);
        }
    }
    let contents = Memory::stage(&module.globals)?;
    buffer
        .storage
        .initialize(first.device_index, &contents, [0; 2])
}

/// The address at which `kernels`, of which there is at least one, will see `buffer`.
fn locate(buffer: &Memory, kernels: &[Arc<DeviceKernel>]) -> Result<u64> {
    let device = kernels[0].device();
    let resource = &buffer.storage.copy_on(kernels[0].device_index)?.resource;
    if device.caps.fixed_addresses {
        return match device.screen.resource_get_address(resource) {
            Some(address) => Ok(address),
            None => bail!(
                OutOfResources,
                "the driver gave the program's variables no address"
            ),
        };
    }

    // Globals can be bound only with a compute state, and any kernel's will do.
    let compiled = kernels.iter().find_map(|kernel| kernel.generic().ok());
    let shader = &compiled.map_or_else(|| kernels[0].generic(), Ok)?.shader;
    let address = device.with_helper(|pipe| {
        let state = pipe.create_compute_state(shader, shader.shared_size)?;
        pipe.bind_compute_state(Some(&state));
        let mut handles = [0];
        let bound = pipe.set_global_binding(std::slice::from_ref(resource), &mut handles);
        let unbound = pipe.set_global_binding(&[], &mut []);
        pipe.bind_compute_state(None);
        pipe.delete_compute_state(state);
        bound.and(unbound).map(|()| handles[0])
    })?;
    Ok(*buffer.bound_address.get_or_init(|| address))
}

/// Fails if binding `resources` put a kernel's variables elsewhere than their pointers say.
#[inline]
pub(crate) fn check_address(
    kernel: &DeviceKernel,
    resources: &[Resource],
    addresses: &[u64],
) -> PipeResult<()> {
    let Some(buffer) = &kernel.globals else {
        return Ok(());
    };
    let Some(&expected) = buffer.bound_address.get() else {
        return Ok(());
    };
    let copy = buffer.storage.copy_on(kernel.device_index);
    let own = copy.ok().map(|copy| &copy.resource);
    for (resource, &address) in resources.iter().zip(addresses) {
        if Some(resource) == own && address != expected {
            return Err(PipeError::Failed(format!(
                "the driver moved the program's variables from {expected:#x} to {address:#x}, \
                 and they hold pointers"
            )));
        }
    }
    Ok(())
}

/// Adds `base` to a pointer of 4 or 8 bytes, in the host's byte order.
fn relocate(pointer: &mut [u8], base: u64) {
    if let Ok(narrow) = <&mut [u8; 4]>::try_from(&mut *pointer) {
        *narrow = u32::from_ne_bytes(*narrow)
            .wrapping_add(base as u32)
            .to_ne_bytes();
    } else {
        let offset: u64 = bytemuck::pod_read_unaligned(pointer);
        pointer.copy_from_slice(&offset.wrapping_add(base).to_ne_bytes());
    }
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use crate::{Context, Device, Settings};

    #[test]
    fn a_launch_fails_if_the_variables_have_moved() {
        let settings = Settings::default()
            .with("RUSTICL_ENABLE", "llvmpipe")
            .unwrap();
        let device = Device::new(crate::mesa_screens(&settings).remove(0), &settings).unwrap();
        let context = Context::new(&[&device]).unwrap();
        let queue = context.queue(&device).unwrap();
        let source = "int x = 3; kernel void k(global int *o) { *o = x++; }";
        let program = context.build(source, "-cl-std=CL3.0").unwrap();
        let mut kernel = program.kernel("k").unwrap().global([1]);
        let out = context.buffer(&[0]).unwrap();

        let variables = kernel.core.code_on(&device.0).unwrap().globals.as_ref();
        variables.unwrap().bound_address.set(0x1000).unwrap();
        let error = kernel.run(&queue, (&out,)).unwrap().wait().unwrap_err();
        assert!(
            error
                .to_string()
                .contains("moved the program's variables from 0x1000"),
            "{error}"
        );
        assert_eq!(queue.read(&out).unwrap(), [0]);
    }
}
