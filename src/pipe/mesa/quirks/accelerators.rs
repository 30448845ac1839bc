//! Drivers that have only compute. This row comes from reading earthqaic's source, and is tested on
//! an imitation.

use super::*;

quirks! {
    moves_globals {
        kind: Precaution,
        applies: |driver| driver.screen.caps.compute && driver.screen.resource_get_address.is_none(),
        cause: "Without `resource_get_address`, each binding may be a copy at a new address. \
                earthqaic also ignores a handle's offset, and keeps the blob in the compute state.",
        effect: "Trefoil binds each buffer once, adds offsets itself, and binds the blob again \
                 with each state.",
        check: Unchecked("tests/tool/accelerator.rs shows it on a stand-in."),
    }
}
