//! radeonsi.

use super::*;

quirks! {
    expects_opt_intrinsics {
        kind: Bug,
        applies: |driver| driver.name == "radeonsi",
        cause: "It asserts that `nir_opt_intrinsics` has nothing left to do.",
        effect: "Trefoil runs that pass first.",
        check: Ladder("atomic.exchange"),
    }
}
