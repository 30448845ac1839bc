//! `trefoil fuzz`, and its kernels against the same text compiled by the host's C compiler.

use trefoil::{Context, Queue};

use crate::{run, Shell, TESTS};

const WORK_ITEMS: usize = 64;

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

fn on_device(context: &Context, queue: &Queue, source: &str, table: &[u32]) -> Vec<u64> {
    let out = context.buffer(&[0u64; WORK_ITEMS]).unwrap();
    let memory = context.buffer(&[[0u8; 256]; WORK_ITEMS]).unwrap();
    let table = context.buffer(table).unwrap();
    let kernel = context.build(source, "-w").unwrap().kernel("k").unwrap();
    let mut kernel = kernel.global([WORK_ITEMS]).local([32]);
    kernel.run(queue, (&out, &memory, &table, 3u32)).unwrap();
    queue.read(&out).unwrap()
}

#[test]
fn the_hosts_compiler_agrees_with_ours() {
    let shell = Shell::new();
    let devices = ["llvmpipe", "zink"].map(|driver| crate::mesa::open(driver, &[]));
    for seed in 1000..1024 {
        let flags = "-w -O1 -fno-strict-aliasing -ffp-contract=off -fsigned-char -I.";
        let host =
            format!("cc {flags} '{TESTS}/tool/host.c' -o host && ./host {WORK_ITEMS} >results");
        shell
            .run(&format!(
                "trefoil fuzz --seed {seed} --print >kernel.cl && {host}"
            ))
            .expect(0, &[]);
        let numbers = shell.read("results");
        let numbers: Vec<u64> = numbers.lines().map(|line| line.parse().unwrap()).collect();
        let (table, expected) = numbers.split_at(256);
        let table: Vec<u32> = table.iter().map(|&value| value as u32).collect();

        let source = shell.read("kernel.cl");
        for (context, queue) in &devices {
            assert_eq!(
                on_device(context, queue, &source, &table),
                expected,
                "{source}"
            );
        }
    }
}
