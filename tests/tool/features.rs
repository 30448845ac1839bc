//! The features that `doctor` calls missing are exactly those that the device does not report.

use crate::run;

/// Each optional feature's title, with the names that it is reported by.
fn features() -> Vec<(&'static str, Vec<&'static str>)> {
    let page = include_str!("../../docs/reference/features.md");
    let (_, table) = page.split_once("<!-- generated: features -->").unwrap();
    let (table, _) = table.split_once("<!-- end -->").unwrap();
    let row = |line: &'static str| {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let title = *cells.get(1)?;
        let names = cells[3].split(['`', ' ']).chain([title]);
        let names: Vec<&str> = names.filter(|name| name.starts_with(['c', '_'])).collect();
        (!names.is_empty()).then_some((title, names))
    };
    table.lines().filter_map(row).collect()
}

#[test]
fn doctor_misses_what_the_device_does_not_report() {
    let features = features();
    assert!(features.len() > 30, "{features:?}");
    for (driver, variables) in [
        ("llvmpipe", "RUSTICL_FEATURES=intel"),
        ("llvmpipe", "TREFOIL_LOWER=all"),
        (
            "llvmpipe",
            "TREFOIL_LAYERS=fault TREFOIL_FAULT=hide=fp16,hide=system_svm",
        ),
        ("softpipe", ""),
        ("zink", ""),
    ] {
        let doctor = run(&format!("{variables} trefoil doctor -d {driver}"))
            .expect(0, &[])
            .out;
        let clinfo = run(&format!("{variables} RUSTICL_ENABLE={driver} clinfo --raw")).out;
        let reported: Vec<&str> = clinfo.split([' ', ':', '\n']).collect();
        for (title, names) in &features {
            let is_missing = doctor.contains(&format!("  {title}: "));
            for name in names {
                let case = format!("{name} on {driver} {variables}\n{doctor}");
                assert_eq!(is_missing, !reported.contains(name), "{case}");
            }
        }
    }
}
