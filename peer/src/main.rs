//! `trefoil-peer LIBRARY`: runs launches on any OpenCL library, as the command's reference.
//!
//! It is a program of its own so that the library meets neither Mesa nor another LLVM.

#[path = "../../src/base/child/channel.rs"]
#[allow(dead_code, reason = "the compile process uses the rest")]
mod channel;
mod library;

use std::io;

use channel::Channel;
use library::Library;
use trefoil_peer::Answer;

fn main() -> io::Result<()> {
    // A library that hangs would keep this process from seeing that the channel has closed.
    // SAFETY: the call takes plain values.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };

    let parent = Channel::to_parent()?;
    let mut library = Library::open(&std::env::args().nth(1).unwrap_or_default());
    while let Ok(launch) = parent.receive() {
        let answer: Answer = match &mut library {
            Ok(library) => library.run(launch),
            Err(reason) => Err(reason.clone()),
        };
        parent.send(&answer)?;
    }
    Ok(())
}
