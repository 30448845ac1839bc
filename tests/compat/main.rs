//! Programs written against each release, which must keep compiling and passing unchanged.
//!
//! A folder is frozen with its release. New promises go in a new folder.

mod ea388aa {
    mod api;
    mod icd;
    #[rustfmt::skip]
    mod rust_driver;
    mod types;
}
