//! The layers, under unchanged programs.

use serde_json::Value;

use crate::{run, Output, Shell};

const SOURCE: &str = "
    kernel void k(global const int *in, global int *out, int at) {
        out[at] = in[get_global_id(0)];
    }";

fn launch_in(shell: &Shell, variables: &str, arguments: &str) -> Output {
    let line = format!("{variables} trefoil run k.cl k {arguments}");
    shell.write("k.cl", SOURCE).run(&line)
}

fn launch(variables: &str, arguments: &str) -> Output {
    launch_in(&Shell::new(), variables, arguments)
}

#[test]
fn validate_names_a_write_beyond_either_end() {
    for driver in ["llvmpipe", "zink"] {
        let write_at = |at: i32| {
            launch(
                "TREFOIL_LAYERS=validate",
                &format!("-d {driver} 7 zeros:4 {at}"),
            )
        };
        let message = "[kernel-overrun] kernel k wrote bytes 20 to 23 of argument 1 \
            (global int* out), which has 16";
        write_at(5).expect(0, &[message]);
        write_at(-1).expect(0, &["wrote bytes -4 to -1 of argument 1"]);
        assert_eq!(write_at(3).expect(0, &["out = [0, 0, 0, 7]"]).err, "");
    }
}

#[test]
fn validate_names_each_thing_that_a_driver_can_get_wrong() {
    let page = include_str!("../../docs/reference/layers.md");
    let rows = page.lines().filter(|line| line.starts_with("| `driver-"));
    let ids: Vec<&str> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    assert!(!ids.is_empty());
    for id in ids {
        let (bug, check) = match id {
            "driver-handle" => ("handle-high-half-dropped", "global.store"),
            "driver-alignment" => ("buffers-misaligned", "global.store"),
            "driver-aliasing" => ("globals-share-a-slot", "global.copy-uint"),
            "driver-state-info" => ("subgroup-size-misreported", "launch.state"),
            "driver-mapping" => ("layer-stride-unset", "texture.map-3d"),
            "driver-overrun" => ("clear-rounds-up", "buffer.clear-4"),
            "driver-fence" => ("fence-fails", "fence.no-work"),
            "driver-clock" => ("clock-counts-down", "query.clock-rate"),
            "driver-caps" => ("block-size-overstated", "context.create"),
            _ => panic!("no planted bug breaks {id}"),
        };
        let line =
            format!("PLANTED_BUG={bug} TREFOIL_LAYERS=validate trefoil check -d planted {check}");
        run(&line).expect(1, &[&format!("trefoil: [{id}] ")]);
    }
}

#[test]
fn a_layer_s_variable_warns_without_its_layer() {
    let warning = "does nothing without";
    for (variable, layer) in [
        ("TREFOIL_FAULT=max_grid_size=2", "fault"),
        ("TREFOIL_TRACE=t", "trace"),
    ] {
        launch(variable, "7 0 0").expect(0, &[&format!("{warning} {layer}")]);
        let output = launch(&format!("{variable} TREFOIL_LAYERS={layer}"), "7 0 0");
        assert!(!output.expect(0, &[]).err.contains(warning));
    }
}

#[test]
fn a_trace_has_each_call_under_its_cause() {
    let shell = Shell::new();
    let line = "TREFOIL_LAYERS=trace TREFOIL_TRACE=t ./app held_launches_see_their_own_values";
    shell.compile("icd/arguments.c").run(line).expect(0, &[]);
    let trace = shell.read("t");
    let cause_of = |hook: &str| {
        let (before, _) = trace.split_once(&format!("\n  {hook}(")).expect(hook);
        before
            .lines()
            .rfind(|line| !line.starts_with("  "))
            .unwrap()
    };
    assert_eq!(cause_of("context_create"), "clCreateCommandQueue");
    assert_eq!(cause_of("resource_from_user_memory"), "clCreateBuffer");
    assert_eq!(cause_of("launch_grid"), "clEnqueueTask");
    launch("TREFOIL_LAYERS=trace", "7 0,0 1").expect(
        0,
        &["01 00 00 00                                      int at"],
    );
}

#[test]
fn a_timeline_nests_calls_and_times_kernels() {
    for driver in ["llvmpipe", "zink"] {
        let shell = Shell::new();
        let output = launch_in(
            &shell,
            "TREFOIL_LAYERS=trace TREFOIL_TRACE=t.json",
            &format!("-d {driver} 7 0 0"),
        );
        output.expect(0, &[]);
        let events: Vec<Value> = serde_json::from_str(&shell.read("t.json")).unwrap();
        let span = |name: &str| {
            let event = events
                .iter()
                .find(|event| event["name"] == name && event["ph"] == "X")
                .expect(name);
            let start = event["ts"].as_f64().unwrap();
            start..start + event["dur"].as_f64().unwrap()
        };
        let cause = span("trefoil run");
        let call = span("launch_grid");
        let kernel = span("k");
        assert!(
            cause.start < call.start && call.end < cause.end,
            "{cause:?} {call:?}"
        );
        assert!(!kernel.is_empty(), "{kernel:?}");
    }
}

#[test]
fn each_fault_becomes_an_error_and_leaves_the_contract_kept() {
    for kind in [
        "alloc", "compile", "map", "transfer", "bind", "launch", "flush",
    ] {
        let output = launch(
            &format!("TREFOIL_LAYERS=fault TREFOIL_FAULT={kind}=1+"),
            "-d zink 7 0 0",
        );
        assert!(
            (1..=2).contains(&output.status) && output.err.contains("could not allocate"),
            "{kind}: {}",
            output.err
        );
    }
    for number in 1.. {
        let output = launch(
            &format!("TREFOIL_LAYERS=fault,validate TREFOIL_FAULT=any={number}"),
            "7 0 0",
        );
        assert!(
            (0..=2).contains(&output.status) && !output.err.contains("trefoil: ["),
            "{number}: {}",
            output.err
        );
        if !output.err.contains("failing") {
            assert!(number > 8 && output.out == "out = [7]\n");
            break;
        }
    }
    launch("TREFOIL_LAYERS=fault TREFOIL_FAULT=lose=1", "7 0 0")
        .expect(1, &["the device was lost"]);
}

#[test]
fn smaller_caps_and_hidden_hooks_change_the_path_and_not_the_results() {
    let split = launch(
        "TREFOIL_LAYERS=fault,trace TREFOIL_FAULT=max_grid_size=2",
        "-g 5 -l 1 7,7,7,7,7 0 0",
    );
    assert_eq!(
        split
            .expect(0, &["out = [7]"])
            .err
            .matches("launch_grid")
            .count(),
        3
    );
    let faults = "hide=synchronous,hide=system_svm,hide=variable_shared_mem,hide=get_timestamp,\
        max_grid_size=3";
    let variables = format!("TREFOIL_LAYERS=fault,validate TREFOIL_FAULT={faults}");
    // The two checks of the hidden clock.
    run(&format!(
        "{variables} trefoil check grid shared query rebind"
    ))
    .expect(0, &[" 2 Skip"]);
}
