//! The buffer that holds a program's variables on one device.

use std::sync::Arc;

use crate::base::{bail, Result};
use crate::core::{Contents, Context, Memory};
use crate::pipe::{Access, ByteOrder, Module};

/// Gives the buffer its first contents, which it takes from `module`, with their pointers made real.
pub(crate) fn allocate(
    context: &Arc<Context>,
    index: usize,
    module: &mut Module,
) -> Result<Option<Arc<Memory>>> {
    let (device, mut bytes) = (&context.devices[index], std::mem::take(&mut module.globals));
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
        let (pointer, mut wide) = (&mut bytes[at..][..device.caps.abi.address_size()], [0; 8]);
        let low = if ByteOrder::HOST == ByteOrder::Little {
            0..pointer.len()
        } else {
            8 - pointer.len()..8
        };
        wide[low.clone()].copy_from_slice(pointer);
        pointer.copy_from_slice(&base.wrapping_add(u64::from_ne_bytes(wide)).to_ne_bytes()[low]);
    }
    buffer
        .storage
        .initialize(index, &Memory::stage(&bytes)?, [0; 2])?;
    Ok(Some(buffer))
}
