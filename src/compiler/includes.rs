//! Telling whether a source would compile to the same module again, without running clang.
//!
//! That depends on the files that it included, and on there still being no file of the same name
//! in a directory that clang would search first.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::pipe::Source;

/// A file that changed this shortly before a compile may change again and keep its times.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// With more paths than this to look at, running clang is no slower.
const MAX_PATHS: usize = 4096;

/// What changes whenever a file does.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Version {
    device: u64,
    inode: u64,
    size: u64,
    /// The time of the last change of any kind, which no program can set.
    changed: Duration,
}

impl Version {
    /// `None` if there is no regular file there.
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.size(),
            changed: Duration::new(file.ctime() as u64, file.ctime_nsec() as u32),
        })
    }
}

/// Each path that a compile may have looked at, and what was there.
#[derive(Serialize, Deserialize)]
pub(super) struct Includes(Vec<(PathBuf, Option<Version>)>);

impl Includes {
    /// For a compile that began at `start`, and read `files` from disk. `None` if its result might
    /// change although none of these paths does.
    pub fn record(source: &Source<'_>, files: &[PathBuf], start: SystemTime) -> Option<Self> {
        let headers = source.headers.iter().map(|(_, text)| &text[..]);
        let options = source.options.iter().map(String::as_bytes);
        if headers.chain(options).chain([source.text]).any(is_volatile) {
            return None;
        }
        for file in files {
            // A pipe cannot be read twice, and files in /proc change with no sign of it.
            let size = Version::of(file)?.size;
            let text = fs::read(file).ok()?;
            if text.len() as u64 != size || is_volatile(&text) {
                return None;
            }
        }

        let settled = (start - TIME_RESOLUTION).duration_since(SystemTime::UNIX_EPOCH);
        let settled = settled.ok()?;
        let record = |path: PathBuf| match Version::of(&path) {
            Some(version) if version.changed >= settled => None,
            version => Some((path, version)),
        };
        let paths = candidates(source.options, files)?;
        paths
            .into_iter()
            .map(record)
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn are_unchanged(&self) -> bool {
        self.0
            .iter()
            .all(|(path, version)| Version::of(path) == *version)
    }
}

/// Whether the text depends on the time, or on files that it does not include.
fn is_volatile(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["__has_include", "__DATE__", "__TIME"]
        .iter()
        .any(|name| text.contains(name))
}

/// Each name by which one of the files may have been included, in each directory that may have been
/// searched for it. Relative paths stay so, since the working directory may change too.
fn candidates(options: &[String], files: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
    let mut directories = BTreeSet::from([Path::new("")]);
    let mut words = options.iter();
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => directories.extend(words.next().map(Path::new)),
            directory => directories.extend(directory.map(Path::new)),
        }
    }
    directories.extend(files.iter().filter_map(|file| file.parent()));

    let mut paths = BTreeSet::new();
    for file in files {
        // clang's path is the directory as it was given, and then the name as it was written.
        for name in directories
            .iter()
            .flat_map(|&start| file.strip_prefix(start))
        {
            paths.extend(directories.iter().map(|directory| directory.join(name)));
        }
        if paths.len() > MAX_PATHS {
            return None;
        }
    }
    Some(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records a compile that read `file` well after every file was written.
    fn record(options: &[String], file: &Path) -> Option<Includes> {
        let source = Source {
            options,
            ..Source::new(b"")
        };
        let later = SystemTime::now() + 2 * TIME_RESOLUTION;
        Includes::record(&source, &[file.into()], later)
    }

    #[test]
    fn a_changed_file_or_one_that_now_hides_it_is_noticed() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| root.path().join(name));
        for directory in [&first, &second] {
            fs::create_dir_all(directory.join("lib")).unwrap();
        }
        let options = [
            "-I".into(),
            first.display().to_string(),
            format!("-I{}", second.display()),
        ];
        let header = second.join("lib/a.h");
        fs::write(&header, "1").unwrap();

        let includes = record(&options, &header).unwrap();
        fs::write(first.join("lib/b.h"), "2").unwrap();
        assert!(includes.are_unchanged());
        fs::write(first.join("lib/a.h"), "2").unwrap();
        assert!(!includes.are_unchanged());

        let includes = record(&options, &header).unwrap();
        fs::write(&header, "22").unwrap();
        assert!(!includes.are_unchanged());
    }

    #[test]
    fn nothing_is_recorded_of_what_may_change_unseen() {
        let root = tempfile::tempdir().unwrap();
        let header = root.path().join("a.h");
        fs::write(&header, "").unwrap();
        let files = [header.clone()];
        assert!(record(&[], &header).is_some());
        assert!(Includes::record(&Source::new(b""), &files, SystemTime::now()).is_none());

        fs::write(&header, "__TIME__").unwrap();
        assert!(record(&[], &header).is_none());
        assert!(record(&[], Path::new("/dev/null")).is_none());
        assert!(record(&[], Path::new("/proc/self/status")).is_none());
    }
}
