//! Messages between a parent and a child. The program in `peer/` includes this file too.

use std::io;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::Serialize;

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

    /// Limits how long a send or a receive waits for the other end to make progress.
    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.stream.set_read_timeout(Some(timeout))?;
        self.stream.set_write_timeout(Some(timeout))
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
