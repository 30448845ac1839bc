//! Host memory that a device without `system_svm` reaches at the host's own address, so that a
//! pointer means the same to both, wherever it is stored.
//!
//! One of the two chooses the address, and the other follows. A driver with `alloc_vm` is given the
//! address at which the host has mapped its buffer. Any other imports pages and chooses their
//! address, and they are then mapped there on the host too.

use super::{Bind, HostMemory, PipeScreen, Resource, ResourceTemplate};
use crate::base::pages::Pages;

/// A device's address may be taken on the host. Each attempt asks for another.
const ATTEMPTS: usize = 16;

pub(crate) struct Mirror {
    pub resource: Resource,
    pub template: ResourceTemplate,
    /// The buffer's bytes, at the address that kernels use.
    pub memory: HostMemory,
    /// The same bytes as a driver is to import them.
    original: HostMemory,
}

impl Mirror {
    /// At least `size` bytes of zeros.
    pub fn new(screen: &dyn PipeScreen, size: usize, bind: Bind) -> Option<Self> {
        // lavapipe's vector loads may run past the end.
        let size = Pages::round_up(size.checked_add(HostMemory::ALIGN)?)?;
        let template = ResourceTemplate {
            staging: true,
            ..ResourceTemplate::buffer(size.try_into().ok()?, bind)
        };
        Self::at_host_address(screen, template)
            .or_else(|| Self::at_device_address(screen, template))
    }

    /// Whether a device can have one, which only trying shows.
    pub fn works_on(screen: &dyn PipeScreen) -> bool {
        screen.caps().fixed_addresses && Self::new(screen, 1, Bind::GLOBAL).is_some()
    }

    fn at_host_address(screen: &dyn PipeScreen, template: ResourceTemplate) -> Option<Self> {
        let (resource, memory) = screen.resource_create_at_host_address(&template)?;
        memory.fill(0, memory.size(), &[0]);
        Some(Self {
            resource,
            template,
            original: memory.clone(),
            memory,
        })
    }

    fn at_device_address(screen: &dyn PipeScreen, template: ResourceTemplate) -> Option<Self> {
        let original = HostMemory::from_pages(Pages::new(template.size[0] as usize)?);
        // Holding these keeps the driver from giving their addresses again.
        let mut rejected = Vec::new();
        while rejected.len() < ATTEMPTS {
            let (resource, address) = import(screen, &template, &original)?;
            let memory = if address == original.address() {
                original.clone()
            } else if let Some(alias) = original.pages()?.alias_at(address) {
                HostMemory::from_pages(alias)
            } else {
                rejected.push(resource);
                continue;
            };
            return Some(Self {
                resource,
                template,
                memory,
                original,
            });
        }
        None
    }

    /// A buffer of another device over the same memory, if that gives it the same address.
    pub fn extend_to(&self, screen: &dyn PipeScreen) -> Option<Resource> {
        let (resource, address) = import(screen, &self.template, &self.original)?;
        (address == self.memory.address()).then_some(resource)
    }
}

fn import(
    screen: &dyn PipeScreen,
    template: &ResourceTemplate,
    memory: &HostMemory,
) -> Option<(Resource, usize)> {
    let resource = screen.resource_from_user_memory(template, memory)?;
    let address = screen.resource_get_address(&resource)?.try_into().ok()?;
    Some((resource, address))
}
