//! Every link in the manual resolves, and so does every mention of one of its pages in the source.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const IGNORED: [&str; 5] = [".git", ".mypy_cache", ".ruff_cache", "build", "target"];

/// The files below `directory`, except those that tools generate.
fn files(directory: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if !entry.file_type().unwrap().is_dir() {
            found.push(entry.path());
        } else if !IGNORED.iter().any(|ignored| name == *ignored) {
            found.extend(files(&entry.path()));
        }
    }
    found
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// The anchors that GitHub and GitLab give to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut text = String::new();
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(text.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

/// The targets of a page's links within the repository.
fn links(page: &str) -> impl Iterator<Item = String> + '_ {
    Parser::new_ext(page, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains("://") => {
            Some(dest_url.into_string())
        }
        _ => None,
    })
}

/// Whether `target`, a path with an optional anchor, exists as seen from the file `from`.
fn resolves(from: &Path, target: &str) -> bool {
    let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = match path {
        "" => from.to_owned(),
        _ => from.with_file_name(path),
    };
    match anchor {
        "" => path.exists(),
        _ => fs::read_to_string(path).is_ok_and(|page| anchors(&page).iter().any(|a| a == anchor)),
    }
}

#[test]
fn links_and_mentions_of_pages_resolve() {
    let readme = Path::new(ROOT).join("README.md");
    let mention = regex_lite::Regex::new(r"\bdocs/[\w/-]+\.md(#[\w-]+)?").unwrap();
    let mut broken = Vec::new();
    for file in files(Path::new(ROOT)) {
        let Ok(text) = fs::read_to_string(&file) else {
            continue; // It is a binary file.
        };
        let mentions = mention.find_iter(&text).map(|found| found.as_str().into());
        let mut targets: Vec<String> = mentions
            .filter(|t: &String| !resolves(&readme, t))
            .collect();
        if is_page(&file) {
            targets.extend(links(&text).filter(|target| !resolves(&file, target)));
        }
        broken.extend(targets.iter().map(|t| format!("{}: {t}", file.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let listed: Vec<PathBuf> = links(&readme).map(|t| Path::new(ROOT).join(t)).collect();
    let mut pages = files(&Path::new(ROOT).join("docs"));
    assert!(pages.iter().any(|page| is_page(page)));
    pages.retain(|page| is_page(page) && !listed.contains(page));
    assert!(pages.is_empty(), "{pages:#?}");
}

#[test]
fn a_missing_file_or_anchor_does_not_resolve() {
    let readme = Path::new(ROOT).join("README.md");
    assert!(resolves(&readme, "CONTRIBUTING.md#glossary"));
    assert!(!resolves(&readme, "CONTRIBUTING.md#missing"));
    assert!(!resolves(&readme, "#missing"));
    assert!(!resolves(&readme, "MISSING.md"));
    assert_eq!(anchors("## 2. Run `./dev`\n```\n# no\n```"), ["2-run-dev"]);
}
