//! What Trefoil knows about particular drivers that no cap tells it, a row each.
//!
//! The compiler reads [`Quirks`]. Core sees only the caps that `caps.rs` makes of them.
//! `docs/extending.md` says how to add a row.

use mesa_sys as sys;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A fact that Gallium has no cap for. `no_quirks` keeps these, and only these.
    MissingCap,
    /// The driver breaks Gallium's contract.
    Fault,
    /// One driver's fault, whose cure costs little and is legal anywhere, so every driver gets it.
    Precaution,
    /// Only speed depends on it.
    Tuning,
}

/// What a row's condition may look at.
pub(super) struct Driver<'a> {
    pub name: &'a str,
    pub screen: &'a sys::pipe_screen,
}

struct Quirk {
    kind: Kind,
    applies: fn(&Driver<'_>) -> bool,
    /// What the driver does.
    cause: &'static str,
    /// What Trefoil does about it.
    effect: &'static str,
    /// The check of the ladder that fails under `no_quirks`, for as long as the row is needed. If
    /// it fails on only some of the devices that get the row, " on " and their name follow.
    check: Option<&'static str>,
}

/// Declares [`Quirks`], with a field for each row.
macro_rules! quirks {
    ($($name:ident { $($column:tt)* })*) => {
        /// Which rows are in force. The default is what Gallium's documentation promises.
        #[derive(Clone, Copy, Default, Serialize, Deserialize)]
        pub(crate) struct Quirks {
            $(pub $name: bool,)*
        }

        impl Quirks {
            fn rows(&mut self) -> impl Iterator<Item = (Quirk, &mut bool)> {
                [$((Quirk { $($column)* }, &mut self.$name),)*].into_iter()
            }
        }
    };
}

quirks! {
    software {
        kind: Kind::MissingCap,
        applies: |driver| llvmpipe(driver) || softpipe(driver),
        cause: "it runs on the host's own cores, within each call",
        effect: "no fence is waited for",
        check: None,
    }
    int64_atomics {
        kind: Kind::MissingCap,
        applies: llvmpipe,
        cause: "it has 64-bit atomics, and no cap that says so",
        effect: "they are offered",
        check: None,
    }
    ieee_floats {
        kind: Kind::MissingCap,
        applies: llvmpipe,
        cause: "its floats are the host's, with denormals and exact division and square roots",
        effect: "those are reported",
        check: None,
    }
    neon_flushes_denormals {
        kind: Kind::MissingCap,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "arm"),
        cause: "the host's vectors flush denormal floats",
        effect: "those are not reported after all",
        check: None,
    }
    one_clock {
        kind: Kind::MissingCap,
        applies: on_gallivm,
        cause: "gallivm's shader clock is the host's, for every scope",
        effect: "all of the kernel clocks are offered",
        check: None,
    }
    private_memory_on_stack {
        kind: Kind::MissingCap,
        applies: on_gallivm,
        cause: "gallivm keeps a sub-group's private memory on a thread's stack",
        effect: "the stack's size limits it",
        check: None,
    }
    large_private_memory_on_heap {
        kind: Kind::MissingCap,
        applies: |driver| llvmpipe(driver) && sys::TREFOIL_LLVMPIPE_HAS_HEAP_SCRATCH != 0,
        cause: "it allocates a large private memory on the heap",
        effect: "wider sub-groups do not lower that limit",
        check: None,
    }
    compute_flushes_denormals {
        kind: Kind::MissingCap,
        applies: llvmpipe,
        cause: "it flushes denormal doubles in compute shaders, though not in kernels",
        effect: "doubles are not offered with TREFOIL_LOWER=stage",
        check: None,
    }
    signed_group_count {
        kind: Kind::Fault,
        applies: on_gallivm,
        cause: "llvmpipe counts a launch's workgroups in an int",
        effect: "large grids are split",
        // It would take minutes to pass, so tests/quirks.rs has only the failure.
        check: None,
    }
    unmasked_uniform_loads {
        kind: Kind::Fault,
        applies: llvmpipe,
        cause: "it runs a load from a uniform address even when no lane is active",
        effect: "such loads are guarded",
        check: Some("flow.guarded-load"),
    }
    unmasked_loads_below {
        kind: Kind::Fault,
        applies: zink_on_lavapipe,
        cause: "lavapipe runs a load from a uniform address even when no lane is active",
        effect: "it is not let see that an address is uniform",
        // No check fails without it over lavapipe 25.0, which `./dev` tests on.
        check: None,
    }
    misrounds_doubles {
        kind: Kind::Fault,
        applies: |driver| on_gallivm(driver) && !gallivm_rounds_doubles(driver),
        cause: "on this CPU, gallivm's trunc, floor and ceil leave a double above 2^24 as it \
                is",
        effect: "they are built from integers",
        check: Some("alu.fp64-trunc"),
    }
    miscompiles_half_reductions {
        kind: Kind::Fault,
        applies: on_gallivm,
        cause: "LLVM 15 makes a call to address zero of gallivm's minimum or maximum of a \
                sub-group's halves",
        effect: "they are reduced as floats",
        // Whether LLVM makes that call depends on its version and on what it knows of the values.
        // tests/icd/built_ins.c has calls on which LLVM 15 does.
        check: None,
    }
    folds_special_floats {
        kind: Kind::Fault,
        applies: on_gallivm,
        cause: "gallivm takes 0 / x for 0 and x / 0 for undefined, if the zero is a constant",
        effect: "it is not let see such a zero",
        check: Some("alu.op-fdiv"),
    }
    folds_zero_terms {
        kind: Kind::Fault,
        applies: |driver| on_gallivm(driver) && !llvmpipe(driver),
        cause: "the gallivm below it takes -0 + 0 for -0",
        effect: "it is not let see such a zero",
        check: Some("alu.op-fadd"),
    }
    lacks_float_instructions {
        kind: Kind::Fault,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "s390x"),
        cause: "LLVM's back end for s390x aborts on halves, and on atomic sums of floats",
        effect: "both are built from integers",
        check: Some("convert.load-half"),
    }
    misreads_handle_offsets {
        kind: Kind::Fault,
        applies: |driver| llvmpipe(driver) && cfg!(target_endian = "big"),
        cause: "set_global_binding reads a handle's first dword, which here is its upper half",
        effect: "the offset is added afterwards",
        check: Some("global.offset"),
    }
    assumes_aligned_globals {
        kind: Kind::Fault,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "arm"),
        cause: "it takes every global access for aligned, and ARM faults on some that are not",
        effect: "those are split",
        check: Some("global.unaligned"),
    }
    lacks_double_rounding {
        kind: Kind::Fault,
        applies: softpipe,
        cause: "it claims doubles, and aborts on their trunc, ceil and rint",
        effect: "they are built from integers",
        check: Some("alu.fp64-trunc"),
    }
    shares_store_indices {
        kind: Kind::Fault,
        applies: softpipe,
        cause: "it stores to an array at the first lane's index in all four",
        effect: "such a store becomes a search for its index",
        check: Some("scratch.uint-16"),
    }
    checks_loads_as_vectors {
        kind: Kind::Fault,
        applies: softpipe,
        cause: "it may take a dword's load for a vector's, and give 0 near the end of the memory",
        effect: "buffers and shared memory have a vector's room beyond their ends",
        check: Some("scratch.from-buffer-end"),
    }
    limited_nesting {
        kind: Kind::Fault,
        applies: on_gallivm,
        cause: "gallivm ignores an if that is nested more than 80 deep",
        effect: "deep nests are flattened",
        check: Some("flow.deep-nest"),
    }
    skips_dominating_branches {
        kind: Kind::Fault,
        applies: on_gallivm,
        cause: "gallivm makes invalid LLVM IR of a value that leaves an if whose other side jumps",
        effect: "the code that computes it is moved after the if",
        // What LLVM makes of invalid IR depends on the CPU, and is often right.
        check: None,
    }
    loses_callee_scratch {
        kind: Kind::Fault,
        applies: llvmpipe,
        cause: "after a barrier, private memory that only called functions use is a dead stack",
        effect: "such a kernel ends with a store to its private memory",
        // The patches hide it. tests/icd/barrier_calls.c has a case for pristine trees.
        check: None,
    }
    ignores_volatile {
        kind: Kind::Fault,
        applies: |driver| {
            zink(driver) || llvmpipe(driver) && sys::TREFOIL_LLVMPIPE_PINS_VOLATILE == 0
        },
        cause: "it does not tell the compiler below it that an access is volatile",
        effect: "each such access follows a memory barrier",
        // Only a race shows it. tests/icd/polling.c has those.
        check: None,
    }
    static_shared_only {
        kind: Kind::Fault,
        applies: |driver| zink(driver) || iris(driver),
        cause: "it misses a change of variable_shared_mem from one launch to the next",
        effect: "all shared memory is made static",
        check: Some("rebind.shared-size on NVIDIA"),
    }
    mistypes_double_zeros {
        kind: Kind::Fault,
        applies: zink,
        cause: "it makes invalid SPIR-V of a constant that is both a double and an index",
        effect: "such a double is built from a zero that NIR cannot see",
        check: Some("alu.fp64-zero"),
    }
    mistypes_float_atomics {
        kind: Kind::Fault,
        applies: zink,
        cause: "in global atomics it mixes floats and integers, without a cast",
        effect: "they are all on integers, and sums of floats are built from compare-and-swap",
        check: Some("atomic.global-fp32 on NVIDIA"),
    }
    misfolds_constants {
        kind: Kind::Fault,
        applies: zink_on_nvidia,
        cause: "it gets 0 from a swap of a short's bytes, and from some narrow divisions",
        effect: "it is not let see their constants",
        check: Some("alu.op-urol"),
    }
    broadcasts_only_dwords {
        kind: Kind::Fault,
        applies: |driver| zink(driver) && !on_gallivm(driver),
        cause: "it broadcasts values of any size with instructions that are for 32 bits",
        effect: "they are broadcast as dwords",
        check: Some("subgroup.broadcast-64"),
    }
    separates_shared_widths {
        kind: Kind::Fault,
        applies: zink_on_lavapipe,
        cause: "without explicit layouts in Vulkan, it has a shared memory for each width",
        effect: "a kernel that mixes widths reaches it in dwords",
        check: Some("shared.mixed-widths"),
    }
    normalizes_3d_depth {
        kind: Kind::Fault,
        applies: zink,
        cause: "it samples 3D images with unnormalised coordinates, which Vulkan forbids",
        effect: "kernels normalise them",
        check: Some("sampler.pixels-3d"),
    }
    overflows_coordinates {
        kind: Kind::Fault,
        // virgl's host may be one of those.
        applies: |driver| on_gallivm(driver) || softpipe(driver) || driver.name == "virgl",
        cause: "it converts a sampler's coordinates to integers before it clamps or wraps them",
        effect: "kernels replace huge coordinates by small ones that select the same texels",
        check: Some("sampler.huge-coordinates"),
    }
    shares_bind_counts {
        kind: Kind::Fault,
        applies: zink,
        cause: "it keeps a pointer to an image that another context has bound, past its release",
        effect: "images are bound only during a launch, and by one context at a time",
        // A race, which no check could be sure to lose.
        check: None,
    }
    recycles_batches {
        kind: Kind::Fault,
        applies: zink,
        cause: "any context's flush resets the batches that have ended, under a wait for one",
        effect: "no flush runs while a fence is first looked at",
        // A race, which no check could be sure to lose.
        check: None,
    }
    linear_images_need_modifiers {
        kind: Kind::Fault,
        applies: |driver| zink(driver) && driver.screen.query_dmabuf_modifiers.is_none(),
        cause: "it claims images from buffers, but aborts on one without format modifiers",
        effect: "they are not offered",
        check: Some("image.from-buffer"),
    }
    reads_back_one_layer {
        kind: Kind::Fault,
        applies: |driver| driver.name == "virgl",
        cause: "a map of several layers shows what the host wrote only in the first",
        effect: "each layer is mapped by itself",
        check: Some("image.write-3d"),
    }
    shares_one_socket {
        kind: Kind::Fault,
        applies: |driver| driver.name == "virgl",
        cause: "its threads share the socket to virgl_test_server with no lock",
        effect: "drivers are called by one thread at a time",
        // A race, which no check could be sure to lose.
        check: None,
    }
    discards_fixed_buffers {
        kind: Kind::Fault,
        applies: freedreno,
        cause: "it gives a buffer new storage, and asserts, when the whole of it is written \
                behind a launch",
        effect: "writes discard nothing",
        check: Some("order.transfer-launch"),
    }
    reports_faults_of_others {
        kind: Kind::Fault,
        applies: freedreno,
        cause: "it reports a reset when any other context has faulted",
        effect: "only a reset that is not innocent loses the device",
        // It would have to fault the GPU.
        check: None,
    }
    few_global_slots {
        kind: Kind::Fault,
        applies: iris,
        cause: "it overruns its context when more than 128 globals are bound",
        effect: "the rest go in pipe_grid_info::globals",
        check: Some("limit.indirect-buffers"),
    }
    drops_handle_offsets {
        kind: Kind::Fault,
        applies: nouveau,
        cause: "on nv50, set_global_binding overwrites a handle rather than add to it",
        effect: "the offset is added afterwards",
        check: Some("global.offset on nv50's hardware"),
    }
    compiles_only_dwords {
        kind: Kind::Fault,
        applies: nouveau,
        cause: "its back end aborts on many 8-, 16- and 64-bit integers, and on OpenCL's opcodes",
        effect: "those are supplied",
        check: Some("alu.int8"),
    }
    refuses_image_buffers {
        kind: Kind::Fault,
        applies: |driver| driver.name == "asahi",
        cause: "it cannot create a buffer with PIPE_BIND_SHADER_IMAGE, which it then adds itself",
        effect: "buffers are created without it",
        check: Some("global.offset"),
    }
    expects_opt_intrinsics {
        kind: Kind::Fault,
        applies: |driver| driver.name == "radeonsi",
        cause: "it asserts that nir_opt_intrinsics has nothing left to do",
        effect: "that pass runs first",
        check: Some("atomic.exchange"),
    }
    state_info_binds {
        kind: Kind::Precaution,
        applies: any,
        cause: "v3d binds the compute state that get_compute_state_info is asked about",
        effect: "everything is unbound before asking",
        check: Some("rebind.launch-after-query on v3d's hardware"),
    }
    keeps_trailing_images {
        kind: Kind::Precaution,
        applies: any,
        cause: "given no images, panfrost leaves the trailing slots that it unbinds in its \
                mask",
        effect: "such slots are counted as null images",
        check: Some("rebind.no-image-after-image on valhall"),
    }
    globals_in_compute_state {
        kind: Kind::Precaution,
        applies: any,
        cause: "llvmpipe keeps global bindings inside the compute state",
        effect: "they are unbound before the state changes",
        // Only memory is lost, until the state is deleted.
        check: None,
    }
    rebind_globals {
        kind: Kind::Precaution,
        applies: any,
        cause: "zink orders a global buffer only as it is bound, and ties it to a batch only \
                as its slot is cleared",
        effect: "globals are cleared and bound again after a flush or a transfer",
        // No check fails reliably without it, over lavapipe or on NVIDIA.
        check: None,
    }
    fence_host_access {
        kind: Kind::Precaution,
        applies: any,
        cause: "freedreno, panfrost and nouveau take a range that only kernels have used for \
                idle and undefined",
        effect: "maps and uploads follow a fence, and no global buffer is mapped for writing",
        check: Some("order.write-after-launch on their hardware"),
    }
    split_long_batches {
        kind: Kind::Precaution,
        applies: any,
        cause: "zink ends a very long batch by itself, and then forgets the bound globals",
        effect: "a batch has at most 4096 launches",
        // No check fails reliably without it, over lavapipe or on NVIDIA.
        check: None,
    }
    fences_need_context {
        kind: Kind::Precaution,
        applies: any,
        cause: "on zink, waiting for a fence or dropping one races with the next flush",
        effect: "fences are used only with their context held",
        // A race, which no check could be sure to lose.
        check: None,
    }
    needs_nonempty_memory {
        kind: Kind::Precaution,
        applies: any,
        cause: "zink and llvmpipe crash on an access to scratch or shared memory of no size",
        effect: "a kernel that has such an access has some memory",
        check: Some("scratch.none on zink"),
    }
    understated_compute_units {
        kind: Kind::Precaution,
        applies: any,
        cause: "zink reports one compute unit whatever the GPU",
        effect: "local sizes are chosen as for a large one",
        // Only speed depends on it.
        check: None,
    }
    serial_subgroups {
        kind: Kind::Tuning,
        applies: llvmpipe,
        cause: "it runs a workgroup on one thread, one sub-group after another",
        effect: "ids, barriers and loops are shaped for that",
        check: None,
    }
    hoists_every_constant {
        kind: Kind::Tuning,
        applies: on_gallivm,
        cause: "LLVM hoists all the constants of a long switch out of a loop, and compiles slowly",
        effect: "they are computed where they are used",
        check: None,
    }
    gathers_components {
        kind: Kind::Tuning,
        // NIR's passes over memory take it to be little-endian.
        applies: |driver| llvmpipe(driver) && cfg!(target_endian = "little"),
        cause: "it gathers or scatters each component of a vector by itself",
        effect: "vectors of bytes and shorts move as dwords",
        check: None,
    }
    moves_vectors_by_lane {
        kind: Kind::Tuning,
        applies: |driver| {
            llvmpipe(driver)
                && sys::TREFOIL_LLVMPIPE_HAS_LANEWISE_ACCESS != 0
                && cfg!(target_endian = "little")
        },
        cause: "it loads or stores a vector of dwords with one instruction for each lane",
        effect: "accesses to neighbouring elements are merged",
        check: None,
    }
    narrows_on_request {
        kind: Kind::Tuning,
        applies: |driver| llvmpipe(driver) && sys::TREFOIL_LLVMPIPE_NARROWS_ON_REQUEST != 0,
        cause: "it runs a kernel with eight lanes if the kernel asks for them",
        effect: "a kernel asks when that fits the rows of its workgroups better",
        check: None,
    }
    unrolls_shared_atomics {
        kind: Kind::Tuning,
        applies: on_gallivm,
        cause: "gallivm repeats a shared atomic for each lane, and many take long to compile",
        effect: "those of a kernel that has many share their code",
        check: None,
    }
    sets_lower_ffma_needlessly {
        kind: Kind::Tuning,
        applies: llvmpipe,
        cause: "its NIR options deny a fused ffma even when the CPU has FMA",
        effect: "shaders get a copy of those options that claims one",
        check: None,
    }
    reuses_blob {
        kind: Kind::Tuning,
        applies: llvmpipe,
        cause: "it has done with the blob when launch_grid returns",
        effect: "one mapped constant buffer stays bound, and is overwritten",
        check: None,
    }
}

fn any(_: &Driver<'_>) -> bool {
    true
}

fn freedreno(driver: &Driver<'_>) -> bool {
    driver.name == "freedreno"
}

fn iris(driver: &Driver<'_>) -> bool {
    driver.name == "iris"
}

fn llvmpipe(driver: &Driver<'_>) -> bool {
    driver.name == "llvmpipe"
}

fn nouveau(driver: &Driver<'_>) -> bool {
    driver.name == "nouveau"
}

fn softpipe(driver: &Driver<'_>) -> bool {
    driver.name == "softpipe"
}

fn zink(driver: &Driver<'_>) -> bool {
    driver.name == "zink"
}

/// llvmpipe, or lavapipe below another driver.
fn on_gallivm(driver: &Driver<'_>) -> bool {
    driver.screen.caps.accelerated == 0 && !softpipe(driver)
}

fn zink_on_lavapipe(driver: &Driver<'_>) -> bool {
    zink(driver) && on_gallivm(driver)
}

fn zink_on_nvidia(driver: &Driver<'_>) -> bool {
    const NVIDIA: u32 = 0x10de;
    zink(driver) && driver.screen.caps.vendor_id == NVIDIA
}

fn gallivm_rounds_doubles(driver: &Driver<'_>) -> bool {
    let lanes = driver.screen.compute_caps.subgroup_sizes;
    // SAFETY: it only reads the host's features.
    unsafe { sys::trefoil_gallivm_rounds_doubles(llvmpipe(driver), lanes) }
}

impl Quirks {
    pub(super) fn of(driver: &Driver<'_>, no_quirks: bool) -> Self {
        let mut quirks = Self::default();
        for (row, in_force) in quirks.rows() {
            *in_force = (row.applies)(driver) && (!no_quirks || row.kind == Kind::MissingCap);
        }
        quirks
    }

    /// The bytes to add to a buffer, and to shared memory.
    pub(super) fn padding(&self) -> u32 {
        if self.checks_loads_as_vectors {
            16
        } else {
            0
        }
    }

    /// The rows in force, for people.
    pub(super) fn descriptions(mut self) -> Vec<String> {
        let describe = |row: Quirk| {
            let kind = match row.kind {
                Kind::MissingCap => "no cap",
                Kind::Fault => "fault",
                Kind::Precaution => "precaution",
                Kind::Tuning => "tuning",
            };
            let check = row
                .check
                .map(|check| format!(" (check {check})"))
                .unwrap_or_default();
            format!("{kind}: {}, so {}{check}", row.cause, row.effect)
        };
        self.rows()
            .filter_map(|(row, in_force)| in_force.then(|| describe(row)))
            .collect()
    }
}
