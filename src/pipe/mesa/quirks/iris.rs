//! iris. This row comes from reading its source, and is tested on an imitation.

use super::*;

quirks! {
    few_global_slots {
        kind: Bug,
        applies: |driver| driver.name == "iris",
        cause: "Binding more than 128 globals overruns its context.",
        effect: "Trefoil passes the rest in `pipe_grid_info::globals`.",
        check: Ladder("limit.indirect-buffers"),
    }
}
