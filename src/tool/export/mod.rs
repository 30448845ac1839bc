//! Writing a launch out as a test that runs without this command.

pub mod c;
pub mod piglit;
