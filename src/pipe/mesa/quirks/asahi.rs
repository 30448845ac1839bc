//! asahi.

use super::*;

quirks! {
    refuses_image_buffers {
        kind: Bug,
        applies: |driver| driver.name == "asahi",
        cause: "It refuses a buffer with `PIPE_BIND_SHADER_IMAGE`, but adds that flag itself.",
        effect: "Trefoil omits it.",
        check: Ladder("global.offset"),
    }
}
