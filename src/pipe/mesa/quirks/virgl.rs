//! virgl, as it runs on `virgl_test_server`.

use super::*;

quirks! {
    loses_texture_bindings {
        kind: Bug,
        applies: virgl,
        cause: "An upload to one texture makes virglrenderer's next launch sample that instead.",
        effect: "Trefoil binds images again for each launch.",
        check: Ladder("stream.bound-memory"),
    }
    overstates_buffer_formats {
        kind: Bug,
        applies: virgl,
        cause: "It claims buffer images in formats that OpenGL lacks, and its server then fails.",
        effect: "Trefoil offers only OpenGL's.",
        check: Ladder("image.buffer-formats"),
    }
    stores_red_as_alpha {
        kind: Bug,
        applies: virgl,
        cause: "A store to an image that has only alpha writes the colour's red.",
        effect: "Trefoil offers no writable `CL_A` images.",
        check: Ladder("image.write-a-unorm16"),
    }
    reads_back_one_layer {
        kind: Bug,
        applies: virgl,
        cause: "A map of several layers shows the host's writes only in the first.",
        effect: "Trefoil maps each layer separately.",
        check: Ladder("image.write-3d"),
    }
    misreads_1d_array_clears {
        kind: Bug,
        applies: virgl,
        cause: "virglrenderer clears a 1D array with its layers along z, and drops the client.",
        effect: "Trefoil fills such a texture through a map.",
        check: Ladder("texture.clear-1d-array"),
    }
    compares_atomics_unsigned {
        kind: Bug,
        applies: virgl,
        cause: "virglrenderer takes a signed atomic minimum or maximum for an unsigned one.",
        effect: "Trefoil builds them from compare-and-swap.",
        check: Ladder("atomic.global-edges-32"),
    }
    misfolds_mul_high {
        kind: Bug,
        applies: virgl,
        cause: "On Mesa 22.3, its server misfolds the upper half of a product with -1, 0 or 1.",
        effect: "Trefoil works it out without multiplying.",
        check: Ladder("alu.op-imul_high"),
    }
    mistypes_ids {
        kind: Bug,
        applies: virgl,
        cause: "A signed shift of an id becomes GLSL that does not compile, and nothing runs.",
        effect: "Trefoil copies each id to a temporary.",
        check: Ladder("grid.signed-id"),
    }
    reads_next_counter {
        kind: Bug,
        applies: virgl,
        cause: "On Mesa 22.3, a `do` loop's last iteration can see its counter's next value.",
        effect: "Trefoil hides the constants that a loop starts from.",
        check: Unchecked("It needs one shape of loop, which `counter_after_its_loop.cl` has."),
    }
    shares_one_socket {
        kind: Bug,
        applies: virgl,
        cause: "Its threads share the test server's socket without a lock.",
        effect: "Trefoil calls it from one thread at a time.",
        check: RACE,
    }
}
