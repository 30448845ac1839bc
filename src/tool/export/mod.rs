//! Writing a launch out as a test.

pub mod c;
pub mod kernel_test;
pub mod piglit;
