//! What the platform and its devices report, as `clinfo` sees it.

use std::path::Path;

use libtest_mimic::Trial;

use crate::process;
use crate::process::Output;

type Variables<'a> = &'a [(&'a str, &'a str)];

fn clinfo(args: &[&str], variables: Variables) -> Output {
    let output = process::run(Path::new("clinfo"), args, variables);
    assert!(output.status.success(), "{output}");
    output
}

/// The value of one query on each device.
fn device_property(name: &str, variables: Variables) -> Vec<String> {
    let key = format!(" {name} ");
    clinfo(&["--raw"], variables)
        .stdout
        .lines()
        .filter_map(|line| line.split_once(&key))
        .map(|(_, value)| value.trim().to_string())
        .collect()
}

fn runs_clean() {
    let Output { stdout, stderr, .. } = clinfo(&[], &[]);
    assert_eq!(stderr, "");
    assert!(stdout.contains("Trefoil"), "{stdout}");
    assert!(!stdout.contains(": error "), "{stdout}");
    assert!(!stdout.contains("<print"), "{stdout}");
}

fn variables_choose_the_devices() {
    let drivers = |variables| {
        device_property("CL_DEVICE_VERSION", variables)
            .join(", ")
            .replace("OpenCL 3.1 ", "")
    };
    assert!(drivers(&[]).ends_with("llvmpipe"));
    assert_eq!(
        drivers(&[("RUSTICL_ENABLE", "llvmpipe,zink")]),
        "zink, llvmpipe"
    );
    assert_eq!(
        drivers(&[("RUSTICL_ENABLE", "llvmpipe"), ("GALLIUM_DRIVER", "zink")]),
        "zink"
    );
    assert_eq!(drivers(&[("RUSTICL_ENABLE", "llvmpipe:1,iris")]), "");
}

fn variables_change_what_a_device_reports() {
    let variables = [
        ("RUSTICL_ENABLE", "lp"),
        ("RUSTICL_DEVICE_TYPE", "gpu"),
        ("RUSTICL_CL_VERSION", "1.2"),
        ("RUSTICL_FEATURES", "fp64"),
    ];
    assert_eq!(
        device_property("CL_DEVICE_TYPE", &variables),
        ["CL_DEVICE_TYPE_GPU"]
    );
    assert_eq!(
        device_property("CL_DEVICE_VERSION", &variables),
        ["OpenCL 1.2 llvmpipe"]
    );
    assert!(device_property("CL_DEVICE_EXTENSIONS", &variables)[0].contains("cl_khr_fp64"));
}

fn an_incomplete_driver_is_explained() {
    let stderr = clinfo(
        &["-l"],
        &[
            ("RUSTICL_ENABLE", "softpipe"),
            ("TREFOIL_LOWER", "no_global"),
        ],
    )
    .stderr;
    assert!(
        stderr.contains("softpipe lacks pipe_compute_caps::address_bits"),
        "{stderr}"
    );
}

pub fn trials() -> Vec<Trial> {
    macro_rules! trials {
        ($($test:ident),* $(,)?) => {
            vec![$(Trial::test(concat!("clinfo::", stringify!($test)), || {
                $test();
                Ok(())
            })),*]
        };
    }
    trials![
        runs_clean,
        variables_choose_the_devices,
        variables_change_what_a_device_reports,
        an_incomplete_driver_is_explained,
    ]
}
