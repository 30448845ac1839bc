//! Tables in the manual that are generated from rows in the source, and kept current by a test.

use std::path::Path;

/// Formats a Markdown table.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut text = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    for row in rows {
        let cells = row.map(|cell| cell.replace('|', "\\|"));
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}

/// Fails unless `page` has exactly `text` between the lines `<!-- generated: NAME -->` and
/// `<!-- end -->`. With `TREFOIL_REGENERATE=1` it writes the text there instead.
///
/// The calling test must have `generated` in its name, so that one command runs them all.
pub(crate) fn check(page: &str, name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let old = std::fs::read_to_string(&path).expect(page);
    let (start, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->");
    let (before, rest) = old.split_once(&start).expect(&start);
    let (_, after) = rest.split_once(end).expect(end);
    let new = [before, &start, text, end, after].concat();
    if std::env::var_os("TREFOIL_REGENERATE").is_some_and(|value| value == "1") {
        return std::fs::write(&path, new).expect(page);
    }
    assert!(
        old == new,
        "{page} is out of date. To regenerate it, run: TREFOIL_REGENERATE=1 ./dev test --lib generated"
    );
}
