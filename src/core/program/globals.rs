//! The buffer that holds a program's variables on one device.

use std::sync::Arc;

use crate::base::{bail, Result};
use crate::core::{Contents, Context, Memory};
use crate::pipe::{Access, Module};

/// Takes the buffer's first contents from `module`, and relocates the pointers among them.
pub(crate) fn allocate(
    context: &Arc<Context>,
    index: usize,
    module: &mut Module,
) -> Result<Option<Arc<Memory>>> {
    let device = &context.devices[index];
    let mut bytes = std::mem::take(&mut module.globals);
    if module.global_pointers.is_empty() {
        return Memory::internal(context, &bytes, Access::ReadWrite);
    }

    let buffer = Memory::buffer(
        context,
        bytes.len(),
        Access::ReadWrite,
        Contents::Undefined,
        false,
    )?;
    let resource = &buffer.storage.copy_on(index)?.resource;
    let Some(base) = device
        .caps
        .fixed_addresses
        .then(|| device.screen.resource_get_address(resource))
        .flatten()
    else {
        bail!(
            OutOfResources,
            "a variable is initialised with an address, and the driver gives buffers none"
        );
    };
    for &at in &module.global_pointers {
        relocate(&mut bytes[at..][..device.caps.abi.address_size()], base);
    }
    buffer
        .storage
        .initialize(index, &Memory::stage(&bytes)?, [0; 2])?;
    Ok(Some(buffer))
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
