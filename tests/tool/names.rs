//! Names and paths stay plain text, whatever is in them.

use serde_json::Value;

use crate::{Shell, PLANTED};

/// The name of the kernel of `awkward_name` in `app.c`.
const KERNEL: &str = "é\"<b>&\\ %s */ ??/";
/// With an accent as a character of its own, as macOS saves it.
const DIRECTORY: &str = "e\u{301} \"<b>&\\ %s";

#[test]
fn a_kernel_s_name_in_a_timeline_and_in_exports() {
    let shell = Shell::new();
    let line =
        "TREFOIL_LAYERS=trace TREFOIL_TRACE=t.json trefoil capture -o c -- ./app awkward_name";
    shell.compile("tool/app.c").run(line).expect(0, &[]);
    let events: Vec<Value> = serde_json::from_str(&shell.read("t.json")).unwrap();
    assert!(events.iter().any(|event| event["name"] == KERNEL));

    let reduce = "PLANTED_BUG=block-depth-ignored trefoil reduce c -d planted -o small";
    shell
        .run(&format!(
            "{reduce} --c case.c && cc -Wall -Werror case.c -lOpenCL && ./a.out"
        ))
        .expect(0, &["PASS"]);
    shell
        .run(&format!("{reduce} --piglit case.cl"))
        .expect(2, &["piglit cannot express"]);
}

#[test]
fn a_path_in_a_build_log_and_in_reports() {
    let shell = Shell::new();
    shell
        .run(&format!(
            "mkdir '{DIRECTORY}' && ln -s '{PLANTED}' '{DIRECTORY}/t'"
        ))
        .expect(0, &[]);
    shell.write(&format!("{DIRECTORY}/h.h"), "\u{feff}#define SIX 6\r\n");
    shell.write(
        &format!("{DIRECTORY}/k.cl"),
        "#include \"h.h\"\r\nkernel void k(global int *o) { *o = SIX + N; }",
    );
    shell
        .run(&format!(
            "trefoil run '{DIRECTORY}/k.cl' k 0 --options -DN=1"
        ))
        .expect(0, &["o = [7]"]);
    shell
        .run(&format!("trefoil run '{DIRECTORY}/k.cl' k 0"))
        .expect(2, &[&format!("{DIRECTORY}/k.cl:2:43: error")]);

    // Each report has the command that repeats a failure.
    let check = "check -d planted grid.block-z --json j --junit x";
    shell
        .run(&format!(
            "PLANTED_BUG=block-depth-ignored '{DIRECTORY}/t' {check}"
        ))
        .expect(1, &[]);
    let json: Value = serde_json::from_str(&shell.read("j")).unwrap();
    let repeat = json["checks"][0]["repeat"].as_str().unwrap();
    assert_eq!(shlex::split(repeat).unwrap()[0], format!("{DIRECTORY}/t"));
    let read_failure =
        "import xml.etree.ElementTree as x; print(x.parse('x').find('*/failure').text)";
    shell
        .run(&format!("python3 -X utf8 -c \"{read_failure}\""))
        .expect(0, &[repeat]);
}
