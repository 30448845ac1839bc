//! Starting a child process, and exchanging messages with it.

#![cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "it is for Mesa's compiler and the command")
)]

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::Serialize;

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

/// One end of a socket that carries messages, each as its length and its postcard encoding.
pub(crate) struct Channel {
    stream: UnixStream,
}

impl Channel {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream }
    }

    /// In a child, the socket that is its standard input.
    pub fn to_parent() -> io::Result<Self> {
        Ok(Self::new(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
        let len = frame.len() as u64 - 8;
        frame[..8].copy_from_slice(&len.to_le_bytes());

        let socket = self.stream.as_raw_fd();
        let mut rest = &frame[..];
        while !rest.is_empty() {
            // A plain write would raise SIGPIPE in the application if the child has died.
            // SAFETY: the call only reads those bytes.
            let sent =
                unsafe { libc::send(socket, rest.as_ptr().cast(), rest.len(), libc::MSG_NOSIGNAL) };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
                Ok(sent) => rest = &rest[sent..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        let mut stream = &self.stream;
        let mut len = [0; 8];
        let mut bytes = Vec::new();
        stream.read_exact(&mut len)?;
        stream
            .take(u64::from_le_bytes(len))
            .read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }

    /// Whether a message, or the end of the stream, comes within `timeout`. A signal may cut the
    /// wait short.
    pub fn is_ready_within(&self, timeout: Duration) -> bool {
        self.poll(libc::POLLIN, timeout.as_millis() as libc::c_int)
    }

    /// Waits until the other end is closed, and leaves any messages to [`Self::receive`].
    pub fn wait_until_closed(&self) {
        while !self.poll(libc::POLLRDHUP, -1) {}
    }

    /// Closes this end, even if a forked copy of this process still has its descriptor.
    pub fn close(&self) {
        _ = self.stream.shutdown(std::net::Shutdown::Both);
    }

    fn poll(&self, events: libc::c_short, milliseconds: libc::c_int) -> bool {
        let mut request = libc::pollfd {
            fd: self.stream.as_raw_fd(),
            events,
            revents: 0,
        };
        // SAFETY: the call reads and writes that one request.
        unsafe { libc::poll(&mut request, 1, milliseconds) > 0 }
    }
}
