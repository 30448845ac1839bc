//! Lists of skips and flakes, in the form of Mesa's CI: a regular expression to a line.

use std::path::PathBuf;

use regex_lite::Regex;

use crate::tool::{about, Result};

#[derive(Default)]
pub(super) struct List(Vec<Regex>);

impl List {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut list = Self::default();
        for path in paths {
            let bytes = std::fs::read(path).map_err(about(path))?;
            list.add(&String::from_utf8_lossy(&bytes))
                .map_err(about(path))?;
        }
        Ok(list)
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in super::baseline::lines(text) {
            let refusal = |error| format!("line {number}: '{line}': {error}");
            if [",Fail", ",Crash", ",Timeout"]
                .iter()
                .any(|end| line.ends_with(end))
            {
                return Err(format!(
                    "line {number}: '{line}' has a status, as only a baseline does"
                ));
            }
            self.0.push(Regex::new(&line).map_err(refusal)?);
        }
        Ok(())
    }

    /// An expression may match any part of the name.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|expression| expression.is_match(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_has_its_expressions() {
        let mut list = List::default();
        list.add("\u{feff}# Slow\r\n\r\n ^limit\\. # all\r\n-(8|16)$\r\n")
            .unwrap();
        assert!(list.has("limit.max_grid_size-x") && list.has("buffer.clear-16"));
        assert!(!list.has("buffer.clear-1"));
        assert!(list.add("\n(").unwrap_err().starts_with("line 2: '('"));
        assert!(list.add("a.b,Fail").unwrap_err().contains("baseline"));
    }
}
