//! panfrost.

use super::*;

quirks! {
    lacks_64_bit_hadd {
        kind: Bug,
        applies: |driver| driver.name == "panfrost",
        cause: "Valhall has no 64-bit `hadd`, and does not set `lower_hadd64`.",
        effect: "Trefoil lowers it.",
        check: LadderOn("alu.op-ihadd", "valhall"),
    }
    keeps_trailing_images {
        kind: Precaution,
        applies: any,
        cause: "Given no images, panfrost keeps unbound trailing slots in its mask.",
        effect: "Trefoil binds null images instead.",
        check: LadderOn("rebind.no-image-after-image", "valhall"),
    }
}
