//! v3d. This row comes from reading its source, and is tested on an imitation.

use super::*;

quirks! {
    state_info_binds {
        kind: Precaution,
        applies: any,
        cause: "v3d binds the state in `get_compute_state_info`.",
        effect: "Trefoil unbinds everything before asking.",
        check: LadderOn("rebind.launch-after-query", "v3d's hardware"),
    }
}
