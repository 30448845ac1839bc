//! Splitting a string of options into words.
//!
//! Applications quote as they would for a shell, but they also paste in C and paths as those are.
//! So a backslash or an apostrophe has a shell's meaning only where it can hardly be anything else.

/// Options whose value may follow in the same word.
const JOINED: [&str; 3] = ["-D", "-U", "-I"];

fn is_space(character: char) -> bool {
    character.is_ascii_whitespace()
}

struct Splitter<'a> {
    rest: &'a str,
}

pub(super) fn split(options: &str) -> Result<Vec<String>, String> {
    let mut splitter = Splitter { rest: options };
    let mut words = Vec::<String>::new();
    while splitter.find_word() {
        let follows_define = words.last().is_some_and(|last| last == "-D");
        let word = splitter.word(follows_define || splitter.rest.starts_with("-D"));
        words.push(word.ok_or_else(|| format!("the options have an unclosed quote: {options}"))?);
    }
    Ok(words)
}

/// The character constant, such as `'a'` or `'\n'`, at the start of some C text.
fn character_constant(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('\'')?;
    let length = match inside.as_bytes() {
        [b'\\', b'x' | b'0'..=b'7', digits @ ..] => {
            2 + digits
                .iter()
                .take_while(|digit| digit.is_ascii_hexdigit())
                .count()
        }
        [b'\\', _, ..] => 2,
        [b'\'', ..] => return None,
        _ => 1,
    };
    text.get(..length + 2)
        .filter(|constant| constant.ends_with('\''))
}

/// What lies between the apostrophe that `text` starts with and the next, if they are quotes. They
/// are at the start of a value, and elsewhere if they hold a space but not the start of an option.
fn single_quoted(text: &str, starts_value: bool) -> Option<&str> {
    let (inside, _) = text.strip_prefix('\'')?.split_once('\'')?;
    let mut later_words = inside.split(is_space).skip(1).peekable();
    let joins_words =
        later_words.peek().is_some() && !later_words.any(|word| word.starts_with('-'));
    (starts_value || joins_words).then_some(inside)
}

impl Splitter<'_> {
    fn skip(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.skip(character.len_utf8());
        Some(character)
    }

    /// Skips spaces and comments, and returns whether anything is left.
    fn find_word(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start_matches(is_space);
            if self.rest.starts_with("\\\n") {
                self.skip(2);
            } else if self.rest.starts_with('#') {
                self.skip(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else {
                return !self.rest.is_empty();
            }
        }
    }

    /// None if a double quote is not closed.
    fn word(&mut self, is_macro: bool) -> Option<String> {
        let mut word = String::new();
        let mut follows_quote = false;
        while !self.rest.is_empty() && !self.rest.starts_with(is_space) {
            let equals = word.find('=').filter(|_| is_macro);
            let starts_value = follows_quote
                || word.is_empty()
                || JOINED.contains(&word.as_str())
                || equals == Some(word.len() - 1);
            let constant = character_constant(self.rest).filter(|_| equals.is_some());

            follows_quote = false;
            if let Some(constant) = constant {
                word += constant;
                self.skip(constant.len());
            } else if let Some(inside) = single_quoted(self.rest, starts_value) {
                word += inside;
                self.skip(inside.len() + 2);
                follows_quote = true;
            } else {
                follows_quote = self.rest.starts_with("\\'") || self.rest.starts_with('"');
                match self.next()? {
                    '"' => self.double_quoted(&mut word)?,
                    '\\' => self.escape(&mut word, "\"' \t"),
                    character => word.push(character),
                }
            }
        }
        Some(word)
    }

    fn double_quoted(&mut self, word: &mut String) -> Option<()> {
        loop {
            match self.next()? {
                '"' => return Some(()),
                '\\' => self.escape(word, "\""),
                character => word.push(character),
            }
        }
    }

    /// After a backslash, which stays unless one of `special` or a line's end is next.
    fn escape(&mut self, word: &mut String, special: &str) {
        match self.next() {
            Some('\n') => {}
            Some(character) if special.contains(character) => word.push(character),
            other => {
                word.push('\\');
                word.extend(other);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each row has options, and their words with `|` between them.
    fn check(rows: &[[&str; 2]]) {
        for [options, words] in rows {
            assert_eq!(&split(options).unwrap().join("|"), words, "{options}");
        }
    }

    #[test]
    fn a_shells_quoting_works() {
        check(&[
            [
                r#" -D F(x)=((x)+1)  -I "a b/inc" "#,
                "-D|F(x)=((x)+1)|-I|a b/inc",
            ],
            [
                r"-I 'a b' -I'c - d' -I e\ f -I /g/'h i'/j",
                "-I|a b|-Ic - d|-I|e f|-I|/g/h i/j",
            ],
            [
                r#"-DS=\"text\" -DT='"a b"' "-DU=\"c\"""#,
                r#"-DS="text"|-DT="a b"|-DU="c""#,
            ],
            [
                r"-DA='1 - 2' '-DB=3' -DC='42' -DD=\'d\'",
                "-DA=1 - 2|-DB=3|-DC=42|-DD='d'",
            ],
            [r#"-I 'it'\''s' -I 'it'"'"'s' -I ''"#, "-I|it's|-I|it's|-I|"],
            ["-DA \\\n -DB # -DC\n-DD", "-DA|-DB|-DD"],
        ]);
        assert!(split("-I \"a").unwrap_err().contains("unclosed quote"));
    }

    #[test]
    fn c_and_paths_arrive_as_written() {
        check(&[
            [r#"-DS=\"a\n\\\" -DT="\"\t\"""#, r#"-DS="a\n\\"|-DT="\t""#],
            [
                r"-I C:\kernels\new -I \\host\dir\",
                r"-I|C:\kernels\new|-I|\\host\dir\",
            ],
            ["-I /it's -I /Bob's -I 'tis", "-I|/it's|-I|/Bob's|-I|'tis"],
            [
                r"-DA='a' -D B=' ' -DC='\'' -DD='\x41'",
                r"-DA='a'|-D|B=' '|-DC='\''|-DD='\x41'",
            ],
            [
                r#"-DL={'a','"','\n'} -DS=\"it's\""#,
                r#"-DL={'a','"','\n'}|-DS="it's""#,
            ],
        ]);
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn a_quoted_path_arrives_whole(path in r#"[ '"\\#=\t\n\PC]{0,20}"#, gap in "[ \t\n]{1,3}") {
            let quoted = path.replace('\'', r"'\''");
            let words = split(&format!("{gap}-I{gap}'{quoted}'{gap}"));
            prop_assert_eq!(words.unwrap(), ["-I", &path]);
        }
    }
}
