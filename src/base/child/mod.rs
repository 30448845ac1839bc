//! Starting a child process, and exchanging messages with it.

#![cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "it is for Mesa's compiler and the command")
)]

mod channel;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::Command;

pub(crate) use channel::Channel;

/// Under qemu-user a child needs the emulator too, which meson names for a cross build.
pub(crate) fn command_for(program: PathBuf) -> Command {
    let wrapper = std::env::var("MESON_EXE_WRAPPER").unwrap_or_default();
    let mut words: Vec<OsString> = shlex::Shlex::new(&wrapper).map(Into::into).collect();
    words.push(program.into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// A copy of a descriptor that stays open across `exec`.
pub(crate) struct Inherited(OwnedFd);

impl Inherited {
    pub fn new(file: &File) -> io::Result<Self> {
        // It must not take the place of a standard stream that the application has closed.
        // SAFETY: the call gives a new descriptor, or fails.
        unsafe { adopt(libc::fcntl(file.as_raw_fd(), libc::F_DUPFD, 3)) }.map(Self)
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

pub(crate) fn memory_file() -> io::Result<File> {
    let name = c"trefoil";
    // SAFETY: the call gives a new descriptor, or fails.
    unsafe { adopt(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC)) }.map(File::from)
}

/// # Safety
///
/// `result` is a descriptor with no other owner, or the -1 of a call that has just failed.
unsafe fn adopt(result: libc::c_int) -> io::Result<OwnedFd> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedFd::from_raw_fd(result) })
}
