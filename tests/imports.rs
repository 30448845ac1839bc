//! Imports run one way, as docs/internals/architecture.md draws them.

use std::fs;
use std::path::{Path, PathBuf};

/// Each folder of `src`, with the modules that it may name. The first row that fits a file counts.
const ALLOWED: &[(&str, &[&str])] = &[
    ("base", &[]),
    ("spirv", &["base"]),
    ("interpreter", &[]),
    ("settings", &["base"]),
    ("pipe/mesa", &["base", "settings", "spirv", "mesa_sys"]),
    ("pipe/features", &["base", "pipe", "settings", "mesa_sys"]),
    ("pipe", &["base", "settings", "spirv"]),
    ("compiler/spirv", &["base", "pipe", "spirv"]),
    (
        "compiler",
        &[
            "base",
            "interpreter",
            "pipe",
            "pipe::mesa",
            "settings",
            "spirv",
            "mesa_sys",
        ],
    ),
    ("capture", &["base", "pipe"]),
    ("core", &["base", "capture", "pipe", "settings", "spirv"]),
    ("api", &["base", "core", "pipe", "settings"]),
    ("frontend", &["base", "core", "pipe", "settings", "spirv"]),
    (
        "tool",
        &[
            "api",
            "base",
            "capture",
            "compiler",
            "core",
            "interpreter",
            "pipe",
            "settings",
            "spirv",
        ],
    ),
];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// The module that the text after `crate::` leads to, through the crate's re-exports too.
fn module_of(path: &str) -> &str {
    if path.starts_with("pipe::mesa") {
        return "pipe::mesa";
    }
    let mut words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
    match words.next().unwrap() {
        "Error" | "ErrorKind" | "Result" => "base",
        "Settings" => "settings",
        "forward" => "pipe",
        "linked_drivers" | "check_quirk_switches" | "harmless_quirks" => "tool",
        "export" | "export_icd" => "frontend",
        name if name.starts_with(char::is_lowercase) => name,
        _ => "api",
    }
}

/// The modules that a file names outside its comments and its unit tests.
fn imports(text: &str) -> Vec<&str> {
    let code = text.split("]\nmod tests {").next().unwrap();
    let mut modules = Vec::new();
    for line in code.lines().filter(|line| !line.trim().starts_with("//")) {
        modules.extend(line.split("crate::").skip(1).map(module_of));
        modules.extend(line.matches("mesa_sys"));
    }
    modules
}

#[test]
fn imports_run_one_way() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut strays = Vec::new();
    for path in rust_files(&src) {
        let file = path.strip_prefix(&src).unwrap();
        if file.parent() == Some(Path::new("")) || file.ends_with("tests.rs") {
            continue;
        }
        let row = ALLOWED.iter().find(|(folder, _)| file.starts_with(folder));
        let (folder, allowed) = row.unwrap_or_else(|| panic!("{} has no row", file.display()));
        for module in imports(&fs::read_to_string(&path).unwrap()) {
            if !allowed.contains(&module)
                && !Path::new(folder).starts_with(module.replace("::", "/"))
            {
                strays.push(format!("{} imports {module}", file.display()));
            }
        }
    }
    assert!(strays.is_empty(), "{strays:#?}");
}
