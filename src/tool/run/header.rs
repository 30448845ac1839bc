//! The `// run:` lines that make a file of OpenCL C a test.
//!
//! The header is the `//` comments that the file starts with. A `run:` line has `trefoil run`'s
//! arguments after the file's name, quoted as for a shell. Comments that are indented further
//! continue it, within a word if the line before ends with a comma.

use crate::tool::Result;

const START: &str = "// run:";
const CONTINUATION: &str = "//  ";
const WIDTH: usize = 100;

/// The number of each `run:` line, and its words.
pub fn parse(source: &str) -> Result<Vec<(usize, Vec<String>)>> {
    let lines = source.trim_start_matches('\u{feff}').lines();
    let mut header = (1..)
        .zip(lines.take_while(|line| line.starts_with("//")))
        .peekable();
    let mut runs = Vec::new();
    while let Some((number, line)) = header.next() {
        let Some(mut text) = line.strip_prefix(START).map(|it| it.trim().to_string()) else {
            continue;
        };
        while let Some((_, next)) = header.next_if(|(_, next)| next.starts_with(CONTINUATION)) {
            if !text.ends_with(',') {
                text.push(' ');
            }
            text += next[CONTINUATION.len()..].trim();
        }
        let words = shlex::split(&text);
        let words = words.ok_or(format!("line {number} has a quote that is not closed"))?;
        runs.push((number, words));
    }
    Ok(runs)
}

/// A `run:` line with `first`, which is already quoted, and then with words that need no quotes.
pub fn line(first: &str, words: &[String]) -> String {
    let mut text = format!("{START} {first}");
    for word in words {
        text += &format!("\n{CONTINUATION} ");
        let mut column = CONTINUATION.len() + 1;
        for piece in word.split_inclusive(',') {
            if column + piece.len() > WIDTH && text.ends_with(',') {
                text += &format!("\n{CONTINUATION}   ");
                column = CONTINUATION.len() + 3;
            }
            text += piece;
            column += piece.len();
        }
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_wrapped_and_read_back() {
        let list = format!("{}7", "1234,".repeat(60));
        let text = line("k 'a b'", &[list.clone(), "2".into()]);
        assert!(text.lines().all(|line| line.len() <= WIDTH));
        let source = format!("// A note.\n{text}// Another.\n\n// run: too late\n");
        let words = ["k", "a b", &list, "2"].map(String::from);
        assert_eq!(parse(&source).unwrap(), [(2, words.into())]);
        assert!(parse("// run: k 'a").is_err());
    }
}
