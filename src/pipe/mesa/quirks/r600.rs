//! r600.

use super::*;

quirks! {
    lacks_global_memory {
        kind: Bug,
        applies: |driver| {
            matches!(driver.name, "r600" | "svga")
                || zink(driver) && driver.screen.resource_get_address.is_none()
        },
        cause: "`set_global_binding` is there but not usable. r600 has only dword accesses, \
                svga's is empty, and zink's needs `VK_KHR_buffer_device_address`.",
        effect: "Trefoil takes the driver for one with only GL compute.",
        check: Unchecked("It needs such a device. tests/tool/lowerings.rs forces it on zink."),
    }
    loses_shared_addresses {
        kind: Bug,
        applies: |driver| driver.name == "r600",
        cause: "It loses the address of a shared store whose value is the same constant.",
        effect: "Trefoil computes each such address at run time.",
        check: Ladder("shared.own-address"),
    }
}
