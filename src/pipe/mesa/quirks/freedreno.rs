//! freedreno. These rows come from reading its source, and are tested on imitations.

use super::*;

quirks! {
    discards_fixed_buffers {
        kind: Bug,
        applies: |driver| driver.name == "freedreno",
        cause: "Writing a whole buffer behind a launch replaces its storage, and asserts.",
        effect: "Trefoil writes with `PIPE_MAP_DIRECTLY`.",
        check: Ladder("order.transfer-launch"),
    }
    reports_faults_of_others {
        kind: Bug,
        applies: |driver| driver.name == "freedreno",
        cause: "It reports a reset when any other context faults.",
        effect: "Trefoil ignores innocent resets.",
        check: Unchecked("A check would have to fault the GPU."),
    }
    fence_host_access {
        kind: Precaution,
        applies: any,
        cause: "freedreno, panfrost and nouveau treat a range that only kernels wrote as idle \
                and undefined.",
        effect: "Trefoil fences maps and uploads, and never maps a global buffer for writing.",
        check: LadderOn("order.write-after-launch", "their hardware"),
    }
}
