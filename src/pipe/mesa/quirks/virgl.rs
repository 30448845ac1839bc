//! virgl, as it runs on `virgl_test_server`.

use super::*;

quirks! {
    reads_back_one_layer {
        kind: Bug,
        applies: |driver| driver.name == "virgl",
        cause: "A map of several layers shows the host's writes only in the first.",
        effect: "Trefoil maps each layer separately.",
        check: Ladder("image.write-3d"),
    }
    shares_one_socket {
        kind: Bug,
        applies: |driver| driver.name == "virgl",
        cause: "Its threads share the test server's socket without a lock.",
        effect: "Trefoil calls it from one thread at a time.",
        check: RACE,
    }
}
