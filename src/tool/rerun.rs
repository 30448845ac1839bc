//! Running a failure again with other variables, to learn more about it.

use std::path::Path;

use super::{indented, Result};

/// At most so many lines from the end of a trace are shown.
const TRACE_LINES: usize = 200;

/// The value of a variable that holds a list, with one more item.
pub fn with_item(variable: &str, item: &str) -> String {
    format!("{},{item}", std::env::var(variable).unwrap_or_default())
}

pub fn utf8(path: &Path) -> Result<&str> {
    Ok(path
        .to_str()
        .ok_or("the temporary directory's name is not UTF-8")?)
}

/// The pipe calls of the worker that `run` starts with the variables that it is given.
pub fn pipe_calls(run: impl FnOnce(&[(&str, &str)]) -> Result<()>) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    run(&[
        ("TREFOIL_LAYERS", &with_item("TREFOIL_LAYERS", "trace")),
        ("TREFOIL_TRACE", utf8(file.path())?),
    ])?;
    let text = std::fs::read_to_string(&file)?;
    let lines = Vec::from_iter(text.lines());
    let (skipped, shown) = lines.split_at(lines.len().saturating_sub(TRACE_LINES));
    let heading = match skipped.len() {
        0 => "It makes these pipe calls:".into(),
        count => format!("After {count} more lines, it makes these pipe calls:"),
    };
    Ok(format!("{heading}\n\n{}", indented(&shown.join("\n"), 4)))
}
