//! Every quirk is still needed: with that row alone switched off, its check fails.
//! `docs/how-to/add-a-quirk.md` describes the kinds of check.

#![cfg(all(feature = "mesa", feature = "tool"))]

use std::process::{Command, Output};

use serde::Deserialize;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/quirks.cl");

#[derive(Deserialize)]
struct Device {
    device: String,
    works: bool,
    quirks: Vec<Quirk>,
}

#[derive(Deserialize)]
struct Quirk {
    name: String,
    kind: String,
    check: Option<String>,
    check_on: Option<String>,
    why_unchecked: Option<String>,
}

/// A driver, with the variables that it is opened with.
#[derive(Clone, Copy)]
struct Driver<'a>(&'a str, &'a [(&'a str, &'a str)]);

const LLVMPIPE: Driver<'_> = Driver("llvmpipe", &[]);
const NO_QUIRKS: &[(&str, &str)] = &[("TREFOIL_DEBUG", "no_quirks")];

impl Driver<'_> {
    fn run(self, switches: &str, arguments: &[&str]) -> Output {
        let Self(name, variables) = self;
        let mut command = Command::new(env!("CARGO_BIN_EXE_trefoil"));
        command.args(arguments).args(["--driver", name]);
        command.envs(variables.iter().copied());
        command.env("TREFOIL_QUIRKS", switches).output().unwrap()
    }

    fn doctor(self) -> Device {
        let file = tempfile::NamedTempFile::new().unwrap();
        let output = self.run("", &["doctor", "--json", file.path().to_str().unwrap()]);
        let report: serde_json::Value = serde_json::from_reader(file).unwrap();
        let device = Device::deserialize(&report["devices"][0]).unwrap();
        assert!(device.works, "{}", text(&output));
        device
    }

    fn passes(self, switches: &str, checks: &[&str]) -> bool {
        let output = self.run(switches, &[&["check"], checks].concat());
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        output.status.success()
    }
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

/// `also` switches off the rows that hide the features which other rows are about.
fn ladder_checks_need_their_rows(name: &str, also: &str) {
    let driver = Driver(name, &[]);
    let Device { device, quirks, .. } = driver.doctor();
    let shows_here = |row: &&Quirk| row.check_on.iter().all(|part| device.contains(part));
    let rows = quirks.iter().filter(shows_here);
    let mut rows = Vec::from_iter(rows.filter_map(|row| Some((&row.name, row.check.as_deref()?))));

    let checks = Vec::from_iter(rows.iter().map(|&(_, check)| check));
    assert!(!checks.is_empty());
    assert!(driver.passes("", &checks), "one of {checks:?} fails anyway");
    let hangs_or_fails =
        |row, check| !driver.passes(&format!("{also},no_{row}"), &["--timeout=20", check]);
    rows.retain(|&(row, check)| !hangs_or_fails(row, check));
    assert!(rows.is_empty(), "{name} no longer needs {rows:?}");
}

#[test]
fn llvmpipe_needs_each_row() {
    ladder_checks_need_their_rows("llvmpipe", "");
}

#[test]
fn zink_needs_each_row() {
    ladder_checks_need_their_rows("zink", "no_flushes_doubles_below");
}

#[test]
fn softpipe_needs_each_row() {
    ladder_checks_need_their_rows("softpipe", "");
}

#[test]
fn virgl_needs_each_row() {
    ladder_checks_need_their_rows("virgl", "");
}

#[test]
fn each_other_row_changes_its_kernel_on_llvmpipe() {
    let mut seen = Vec::new();
    for driver in [LLVMPIPE, Driver("llvmpipe", &[("TREFOIL_LOWER", "stage")])] {
        for row in driver.doctor().quirks {
            if row.check.is_some() || row.why_unchecked.is_some() || seen.contains(&row.name) {
                continue;
            }
            let options = format!("--options=-cl-std=CL3.0 -D{}", row.name);
            let dump = |switches: &str| driver.run(switches, &["dump", KERNELS, "k", &options]);
            let [with, without] = [dump(""), dump(&format!("no_{}", row.name))];
            let (name, log) = (&row.name, text(&with));
            assert!(with.status.success() || without.status.success(), "{log}");
            assert!(
                with.stdout != without.stdout,
                "{name} has no effect:\n{log}"
            );
            seen.push(row.name);
        }
    }
    assert!(seen.contains(&"compute_flushes_denormals".into()));
}

#[test]
fn llvmpipe_runs_none_of_2_to_the_32_workgroups_unless_they_are_split() {
    let launch = ["-g", "32768x32768x4", "-l", "1x1x1"];
    let arguments = [&["run", KERNELS, "store_one", "0"], &launch[..]].concat();
    let output = LLVMPIPE.run("no_signed_group_count", &arguments);
    assert_eq!(text(&output), "out = [0]\n");
}

#[test]
fn the_row_for_lavapipe_s_uniform_loads_can_replace_that_of_llvmpipe() {
    let switches = "no_unmasked_uniform_loads,unmasked_loads_below";
    assert!(LLVMPIPE.passes(switches, &["flow.guarded-load"]));
}

#[test]
fn the_row_for_turnip_s_conversions_gives_right_results_on_lavapipe() {
    assert!(Driver("zink", &[]).passes("converts_towards_zero", &["convert"]));
}

#[test]
fn an_unknown_name_is_refused() {
    let output = LLVMPIPE.run("no_limited_nests", &["check", "flow.deep-nest"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output).contains("'limited_nests' is not a quirk"));
}

#[test]
fn no_quirks_leaves_only_the_missing_caps() {
    for name in ["llvmpipe", "zink"] {
        let names = |rows: Vec<Quirk>| Vec::from_iter(rows.into_iter().map(|row| row.name));
        let mut all = Driver(name, &[]).doctor().quirks;
        assert!(all.iter().any(|row| row.kind == "bug"));
        all.retain(|row| row.kind == "missing cap");
        assert_eq!(names(Driver(name, NO_QUIRKS).doctor().quirks), names(all));
    }
}

/// A workaround that has no row would hide a driver's bug from the sweep of its opcode.
#[test]
fn without_quirks_each_sweep_gives_llvmpipe_its_opcode() {
    // llvmpipe's own NIR options lower these, or NIR prefers another spelling.
    const LOWERED: &str =
        "isub urol iadd_sat uadd_sat isub_sat usub_sat ihadd uhadd irhadd urhadd \
        ibitfield_extract ubitfield_extract bitfield_insert imul_2x32_64 umul_2x32_64 fsub fsat \
        fisfinite fisnormal pack_32_2x16_split unpack_32_2x16_split_x unpack_32_2x16_split_y";

    let driver = Driver("llvmpipe", NO_QUIRKS);
    let sweeps = text(&driver.run("", &["check", "--list", "*.op-*"]));
    let mut absent = Vec::new();
    for sweep in sweeps.lines() {
        let (_, opcode) = sweep.split_once(".op-").unwrap();
        let output = driver.run("", &["requirements", "--check", sweep]);
        assert!(output.status.success(), "{output:?}");
        let table = text(&output);
        let mut names = table.lines().map(|row| row.split_whitespace().nth(1));
        if !names.any(|name| name == Some(opcode)) {
            absent.push(opcode);
        }
    }
    assert_eq!(absent, Vec::from_iter(LOWERED.split_whitespace()));
}
