//! `trefoil fuzz`.

use crate::{run, Shell};

#[test]
fn each_driver_agrees_with_the_model() {
    for (driver, seed) in [
        ("llvmpipe", 0),
        ("zink", 100),
        ("softpipe", 200),
        ("virgl", 300),
    ] {
        let count = if driver == "llvmpipe" { 32 } else { 12 };
        run(&format!(
            "trefoil fuzz --driver {driver} --seed {seed} --count {count}"
        ))
        .expect(
            0,
            &[&format!(
                "{count} kernels from seed {seed} gave their results"
            )],
        );
    }
}

#[test]
fn a_failure_is_cut_down_and_can_be_repeated() {
    // Without its quirks, softpipe stores to a private array at another lane's index.
    let shell = Shell::new();
    shell
        .run("TREFOIL_DEBUG=no_quirks trefoil fuzz -d softpipe --count 50 >report")
        .expect(1, &[]);
    let report = shell.read("report");
    assert!(
        report.contains(" gave 0x") && report.lines().count() < 35,
        "{report}"
    );

    let (_, repeat) = report.rsplit_once("trefoil ").unwrap();
    let first_line = report.lines().next().unwrap();
    shell
        .run(&format!("TREFOIL_DEBUG=no_quirks trefoil {repeat}"))
        .expect(1, &[first_line]);
}
