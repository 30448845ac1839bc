//! Host memory that a device without SVM reaches at the host's own address.
//!
//! The driver imports the pages, and chooses their address on the device. They are then mapped at
//! that address on the host too, so a pointer means the same to both, wherever it is stored.

use std::sync::Arc;

use super::storage::{staging_template, Storage};
use crate::base::pages::Pages;
use crate::base::{bail, ensure, Result};
use crate::core::{Context, Device, Memory};
use crate::pipe::{Access, Bind, HostMemory, Resource, ResourceTemplate};

/// A device's address may be taken on the host. Each attempt asks for another.
const ATTEMPTS: usize = 16;

struct Import {
    resource: Resource,
    template: ResourceTemplate,
    address: u64,
}

fn import(device: &Device, pages: &HostMemory) -> Option<Import> {
    let template = staging_template(pages.size().try_into().ok()?, Bind::GLOBAL);
    let resource = device.screen.resource_from_user_memory(&template, pages)?;
    Some(Import {
        address: device.screen.resource_get_address(&resource)?,
        resource,
        template,
    })
}

/// New pages as they were imported, the same at the device's address, and the device's buffer.
fn mirror_on(device: &Device, size: usize) -> Option<(HostMemory, HostMemory, Import)> {
    // lavapipe's vector loads may run past the end.
    let pages = HostMemory::from_pages(Pages::new(size.checked_add(HostMemory::ALIGN)?)?);
    // Holding these keeps the driver from giving their addresses again.
    let mut rejected = Vec::new();
    while rejected.len() < ATTEMPTS {
        let imported = import(device, &pages)?;
        let address = usize::try_from(imported.address).ok()?;
        if address == pages.address() {
            return Some((pages.clone(), pages, imported));
        }
        if let Some(alias) = pages.pages()?.alias_at(address) {
            return Some((pages, HostMemory::from_pages(alias), imported));
        }
        rejected.push(imported);
    }
    None
}

/// Whether a device can, which only trying shows.
pub(crate) fn works_on(device: &Device) -> bool {
    device.caps.fixed_addresses && mirror_on(device, 1).is_some()
}

/// The memory, and for each of `devices` a buffer that a launch must bind in order to reach it.
pub(crate) fn allocate(
    context: &Arc<Context>,
    devices: &[usize],
    size: usize,
) -> Result<(HostMemory, Vec<Arc<Memory>>)> {
    let first = &context.devices[devices[0]];
    let Some((pages, memory, imported)) = mirror_on(first, size) else {
        bail!(
            OutOfResources,
            "{} could not share {size} bytes of host memory",
            first.caps.name
        );
    };
    let mut imports = vec![imported];
    for &index in &devices[1..] {
        let device = &context.devices[index];
        let imported = import(device, &pages).filter(|it| it.address == imports[0].address);
        ensure!(
            imported.is_some(),
            OutOfResources,
            "{} and {} cannot have host memory at one address",
            first.caps.name,
            device.caps.name
        );
        imports.extend(imported);
    }

    let buffer = |(&index, imported): (&usize, Import)| {
        let storage = Storage::adopt(context, index, imported.resource, imported.template);
        Arc::new(Memory::whole(storage, size, Access::ReadWrite, None))
    };
    let buffers = devices.iter().zip(imports).map(buffer).collect();
    Ok((memory.slice(0, size), buffers))
}
